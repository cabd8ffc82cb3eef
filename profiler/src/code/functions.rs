//! The functions that samples have fallen in, each with a number.

use super::demangle::LONGEST_NAME;
use super::files::{Files, Place};
use super::generated::NameFiles;
use super::lines::Line;
use super::mappings::Mappings;
use super::owner;
use crate::capture::RawSample;
use crate::samples::{Owner, Symbol};
use std::collections::{BTreeMap, HashMap};

const MOST_FUNCTIONS: usize = 4096;
/// Samples this near each other are in one loop.
const LOOP_BYTES: u64 = 256;
/// Generated code gets its names at the end, and until then counts in pieces of this size, up to so many functions.
const PIECE_BYTES: u64 = 128;
const MOST_WITH_PIECES: usize = 3072;
/// How far up the stack a Python function is looked for.
const CALLERS_TO_PYTHON: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    start: Place,
    /// That which is part of its name.
    caller: Option<Place>,
    /// Set if either is generated code, which each process has for itself.
    pid: Option<u32>,
}

struct Known {
    key: Key,
    symbol: Symbol,
    owner: Owner,
    /// One of its sampled addresses, and its lead over all others: a vote that the most frequent one wins.
    hottest: (u64, u32),
}

#[derive(Default)]
pub struct Functions {
    all: Vec<Known>,
    numbers: HashMap<Key, usize>,
}

/// The process that a sample is from.
#[derive(Clone, Copy)]
pub struct Process<'a> {
    pub pid: u32,
    pub mappings: &'a Mappings,
    /// Whether its Python calls each function through a piece of generated code, for profilers to see.
    pub has_trampolines: bool,
}

fn name_at(files: &Files, (file, address): Place) -> Option<String> {
    Some(files.all[file].image.as_ref()?.name(address)?.replacen("PMPI_", "MPI_", 1))
}

fn under(caller: Option<String>, own: String) -> String {
    Vec::from_iter(caller.into_iter().chain([own])).join(" > ").chars().take(LONGEST_NAME).collect()
}

/// The function that starts at a place.
pub fn symbol_at(files: &Files, place @ (file, start): Place) -> Symbol {
    let library = files.all[file].name.clone();
    let has_start = start != 0 && files.all[file].image.is_some();
    let name = name_at(files, place).unwrap_or_else(|| if has_start { format!("{start:#x}") } else { library.clone() });
    Symbol { name, library, ..Symbol::default() }
}

fn describe(files: &Files, key: Key) -> Known {
    let own = symbol_at(files, key.start);
    let owner = files.all[key.start.0].owner.of_function(&own.name);
    let name = under(key.caller.and_then(|caller| name_at(files, caller)), own.name);
    Known { key, symbol: Symbol { name, ..own }, owner, hottest: (0, 0) }
}

impl Known {
    /// The address that tells its name, if it or its caller is generated code.
    fn generated_address(&self, files: &Files) -> Option<u64> {
        let is_generated = |place: &Place| files.all[place.0].is_generated();
        let own = if self.hottest.0 > 0 { self.hottest.0 } else { self.key.start.1 + PIECE_BYTES / 2 };
        self.key.caller.filter(is_generated).map(|caller| caller.1).or(is_generated(&self.key.start).then_some(own))
    }

    fn renamed(&self, generated: &Symbol) -> Symbol {
        let name = match self.key.caller {
            Some(_) => under(Some(generated.name.clone()), self.symbol.name.clone()),
            None => generated.name.clone(),
        };
        Symbol { name, library: self.symbol.library.clone(), ..generated.clone() }
    }
}

impl Functions {
    fn number(&mut self, files: &Files, pid: u32, start: Place, caller: Option<Place>) -> Option<usize> {
        let is_generated = [start].iter().chain(&caller).any(|place| files.all[place.0].is_generated());
        let key = Key { start, caller, pid: is_generated.then_some(pid) };
        if !self.numbers.contains_key(&key) {
            if is_generated && self.all.len() >= MOST_WITH_PIECES && (start.1 != 0 || caller.is_some()) {
                return self.number(files, pid, if caller.is_some() { start } else { (start.0, 0) }, None);
            }
            (self.all.len() < MOST_FUNCTIONS).then(|| self.all.push(describe(files, key)))?;
            self.numbers.insert(key, self.all.len() - 1);
        }
        Some(self.numbers[&key])
    }

    fn vote(&mut self, number: usize, address: u64) {
        let (hottest, lead) = self.all[number].hottest;
        self.all[number].hottest = match lead {
            0 => (address, 1),
            _ if address.abs_diff(hottest) < LOOP_BYTES => (hottest, lead.saturating_add(1)),
            _ => (hottest, lead - 1),
        };
    }

    /// The function that holds an instruction, whoever called it.
    pub fn holding(&mut self, files: &Files, pid: u32, place @ (file, address): Place) -> Option<usize> {
        let piece = (file, address - address % PIECE_BYTES);
        self.number(files, pid, if files.all[file].is_generated() { piece } else { files.start(place) }, None)
    }

    /// The Python function that led to a place, alone if the place is in the interpreter.
    fn under_python(&mut self, files: &Files, process: Process, place: Place, sample: &RawSample) -> Option<usize> {
        let mut chain = files.call_chain(process.mappings, place, sample).take(CALLERS_TO_PYTHON);
        let call = chain.find(|&(file, _)| files.all[file].is_generated()).filter(|&call| call != place)?;
        if !files.all[place.0].is_python() {
            return self.number(files, process.pid, files.start(place), Some(call));
        }
        let number = self.number(files, process.pid, call, None)?;
        self.vote(number, call.1);
        Some(number)
    }

    /// The function that a sample's time goes to.
    pub fn at(&mut self, files: &Files, process: Process, place: Place, sample: &RawSample) -> Option<(usize, Owner)> {
        let Process { pid, mappings, has_trampolines } = process;
        if let Some(number) = has_trampolines.then(|| self.under_python(files, process, place, sample)).flatten() {
            return Some((number, self.all[number].owner));
        }
        let mut callers = files.callers(mappings, place, sample).peekable();
        let owner = files.all[place.0].owner;
        // A kernel without a symbol goes by the name of the routine that it is part of.
        let routine = || callers.next_if(|&(file, _)| owner == Owner::Blas && file == place.0);
        let mut number = match (files.named_start(place).or_else(routine), owner) {
            (Some(start), Owner::Blas) => {
                self.number(files, pid, start, callers.find(|&(file, _)| files.all[file].owner == Owner::Application))
            }
            (None, owner) if files.all[place.0].image.is_some() => {
                let is_telling = |&(file, _): &Place| files.all[file].owner != Owner::System || owner == Owner::System;
                self.number(files, pid, files.start(place), callers.next().filter(is_telling))
            }
            _ => self.holding(files, pid, place),
        }?;
        self.vote(number, place.1);
        if matches!(self.all[number].owner, Owner::Runtime | Owner::System) {
            for start in files.callers(mappings, place, sample) {
                let caller = self.number(files, pid, start, None);
                number = caller.filter(|&it| owner::names_its_callees(&self.all[it].symbol.name)).unwrap_or(number);
            }
        }
        Some((number, self.all[number].owner))
    }

    /// As they are known while the job runs.
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = &Symbol> {
        self.all.iter().map(|known| &known.symbol)
    }

    /// The places whose lines [`Self::final_symbols`] wants.
    pub fn hottest_places(&self) -> impl Iterator<Item = Place> {
        self.all.iter().filter(|known| known.hottest.0 > 0).map(|known| (known.key.start.0, known.hottest.0))
    }

    /// With their source lines, and the names of generated code.
    pub fn final_symbols(
        &self,
        files: &Files,
        lines: &HashMap<Place, Line>,
        name_files: &HashMap<u32, NameFiles>,
    ) -> Vec<Symbol> {
        let of_process = |(&pid, name_files): (&u32, &NameFiles)| {
            let own = self.all.iter().filter(|known| known.key.pid == Some(pid));
            (pid, name_files.names(own.filter_map(|known| known.generated_address(files))))
        };
        let names = BTreeMap::from_iter(name_files.iter().map(of_process));
        let generated =
            |known: &Known| Some(known.renamed(names.get(&known.key.pid?)?.get(&known.generated_address(files)?)?));
        let with_line = |known: &Known| {
            let (file, line) = lines.get(&(known.key.start.0, known.hottest.0)).cloned().unzip();
            Symbol { file, line, ..known.symbol.clone() }
        };
        self.all.iter().map(|known| generated(known).unwrap_or_else(|| with_line(known))).collect()
    }
}
