//! The code that an application's processes have mapped: which function and which loop a sample lies in.

mod frames;
mod image;

use crate::counters::timer::Tick;
use crate::machine::Root;
use crate::measure::loops::{Isa, Loops, State, View};
use crate::record::Symbol;
use frames::Frame;
use image::Image;
use std::collections::HashMap;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// These bound the memory that a long run of ever new programs can take.
const MOST_PROCESSES: usize = 1024;
const MOST_FILES: usize = 256;
const MOST_FUNCTIONS: usize = 4096;
const MOST_INSTRUCTIONS: usize = 100_000;
const LONGEST_NAME: usize = 200;
/// How far up from a function without a name one with a name is looked for.
const CALLERS: usize = 4;
const GENERATED: &str = "[generated code]";
/// The libraries of MPI, of the transports under it, and of OpenMP.
const RUNTIMES: [&str; 20] = [
    "libmpi",
    "libopen-pal",
    "libopen-rte",
    "mca_",
    "libmca_",
    "libpmi",
    "libuc",
    "libfabric",
    "libpsm",
    "libibverbs",
    "libmlx",
    "libcxi",
    "libhcoll",
    "libevent",
    "libgomp",
    "libomp",
    "libiomp",
    "libnvomp",
    "libcraymp",
    "libtbb",
];
/// The same in a program that was linked statically, and other ways to wait.
const RUNTIME_FUNCTIONS: [&str; 14] = [
    "sched_yield",
    "__sched_yield",
    "pthread_spin",
    "blas_thread_server",
    "exec_blas_async_wait",
    "gomp_",
    "__kmp_",
    "kmp_",
    "MPI_",
    "PMPI_",
    "MPID",
    "MPIR_",
    "opal_",
    "ompi_",
];
/// What those call while they wait.
const SYSTEM: [&str; 5] = ["libc.so", "libc-", "libpthread", "librt", "[vdso]"];

struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    file: usize,
}

struct CodeFile {
    name: String,
    /// `None` for code that is only in the process.
    image: Option<Image>,
    loops: Loops,
}

/// A file, and an address in it.
type Place = (usize, u64);

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Application,
    Runtime,
    System,
}

struct Known {
    symbol: Symbol,
    owner: Owner,
    file: usize,
    /// One of its sampled addresses, and its lead over all others: a vote that the most frequent one wins.
    hottest: (u64, u32),
}

pub struct Located {
    pub symbol: Option<usize>,
    pub owner: Owner,
    pub view: Option<View>,
}

#[derive(Default)]
pub struct Programs {
    /// By process and its name, which changes when it runs another program.
    mappings: HashMap<(u32, String), Vec<Mapping>>,
    files: Vec<CodeFile>,
    file_numbers: HashMap<String, usize>,
    functions: Vec<Known>,
    /// By their start, and that of the caller which gives them a name.
    function_numbers: HashMap<(Place, Option<Place>), usize>,
}

fn own_isa() -> Isa {
    if cfg!(target_arch = "x86_64") {
        return Isa::X86;
    }
    Isa::Arm(Root::live().value("proc/sys/abi/sve_default_vector_length").unwrap_or(16))
}

fn code_in_process(pid: u32, address: u64, count: u64) -> Vec<u8> {
    let mut bytes = vec![0; count as usize];
    let read = std::fs::File::open(format!("/proc/{pid}/mem")).and_then(|memory| memory.read_at(&mut bytes, address));
    bytes.truncate(read.unwrap_or(0));
    bytes
}

fn place_in(mappings: &[Mapping], files: &[CodeFile], address: u64) -> Option<Place> {
    let mapping = mappings.iter().find(|mapping| mapping.addresses.contains(&address))?;
    let Some(image) = &files[mapping.file].image else { return Some((mapping.file, address)) };
    Some((mapping.file, image.address_of(address - mapping.addresses.start + mapping.offset)?))
}

impl Programs {
    fn file_number(&mut self, pid: u32, inode: &str, path: &str) -> Option<usize> {
        let key = format!("{inode} {path}");
        if !self.file_numbers.contains_key(&key) && self.files.len() < MOST_FILES {
            let image =
                path.starts_with('/').then(|| Image::open(format!("/proc/{pid}/root{path}").as_ref())).flatten();
            let name = path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(GENERATED).into();
            self.file_numbers.insert(key.clone(), self.files.len());
            self.files.push(CodeFile { name, image, loops: Loops::new(own_isa()) });
        }
        self.file_numbers.get(&key).copied()
    }

    /// The mappings that hold any of these addresses.
    fn read_mappings(&mut self, pid: u32, addresses: &[u64]) -> Vec<Mapping> {
        let mapping = |line: &str| {
            let &[range, permissions, offset, _, inode, path] = &Vec::from_iter(line.splitn(6, ' '))[..] else {
                return None;
            };
            let (hex, (from, to)) = (|text| u64::from_str_radix(text, 16).ok(), range.split_once('-')?);
            let range = hex(from)?..hex(to)?;
            (permissions.contains('x') && addresses.iter().any(|address| range.contains(address))).then_some(())?;
            Some(Mapping { addresses: range, offset: hex(offset)?, file: self.file_number(pid, inode, path.trim())? })
        };
        Root::live().text(format!("proc/{pid}/maps")).unwrap_or_default().lines().filter_map(mapping).collect()
    }

    /// Where a sample's function starts and, if that has no name, its nearest caller that has.
    fn function_at(&self, mappings: &[Mapping], place: Place, state: &State) -> (Place, Option<Place>) {
        let named = |(file, address): Place| Some((file, self.files[file].image.as_ref()?.named_start(address)?));
        let unwind =
            |(file, address): Place, frame| frames::unwind(self.files[file].image.as_ref()?, address, frame, state);
        if let Some(start) = named(place) {
            return (start, None);
        }
        let Some(own) = unwind(place, Frame::innermost(state)) else { return ((place.0, 0), None) };
        // A return address may be the first of the next function.
        let call_site =
            |(address, frame): (u64, Frame)| Some((place_in(mappings, &self.files, address.checked_sub(1)?)?, frame));
        let callers = std::iter::successors(own.caller.and_then(call_site), |&(site, frame)| {
            call_site(unwind(site, frame)?.caller?)
        });
        ((place.0, own.function_start), callers.take(CALLERS).find_map(|(site, _)| named(site)))
    }

    fn describe(&self, (file, start): Place, caller: Option<Place>) -> Known {
        let name_at = |(file, address): Place| self.files[file].image.as_ref()?.name(address);
        let library = self.files[file].name.clone();
        let name = name_at((file, start)).unwrap_or_else(|| match (start, caller.and_then(name_at)) {
            (0, _) => library.clone(),
            (_, Some(caller)) => format!("{caller} > {start:#x}"),
            (_, None) => format!("{start:#x}"),
        });
        let begins = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
        let owner = if begins(&library, &RUNTIMES) || begins(&name, &RUNTIME_FUNCTIONS) {
            Owner::Runtime
        } else if begins(&library, &SYSTEM) {
            Owner::System
        } else {
            Owner::Application
        };
        let symbol = Symbol { name: name.chars().take(LONGEST_NAME).collect(), library, ..Symbol::default() };
        Known { symbol, owner, file, hottest: (0, 0) }
    }

    fn locate(&mut self, pid: u32, mappings: &[Mapping], tick: &Tick) -> Option<Located> {
        let (file, address) = place_in(mappings, &self.files, tick.address)?;
        let state = State { registers: &tick.registers, stack: &tick.stack };
        let key = self.function_at(mappings, (file, address), &state);
        if !self.function_numbers.contains_key(&key) && self.functions.len() < MOST_FUNCTIONS {
            self.function_numbers.insert(key, self.functions.len());
            self.functions.push(self.describe(key.0, key.1));
        }
        let symbol = self.function_numbers.get(&key).copied();
        if let Some((hottest, lead)) = symbol.map(|number| &mut self.functions[number].hottest) {
            (*hottest, *lead) = match *lead {
                0 => (address, 1),
                _ if address.abs_diff(*hottest) < 256 => (*hottest, lead.saturating_add(1)),
                _ => (*hottest, *lead - 1),
            };
        }
        let CodeFile { image, loops, .. } = &mut self.files[file];
        let code = |from, count| {
            image.as_ref().map_or_else(|| code_in_process(pid, from, count), |it| it.bytes(from, count).into())
        };
        let mut view = loops.view(address, &state, &code).filter(|_| !tick.registers.is_empty());
        // Two files may have a loop at one address.
        view.iter_mut().for_each(|view| view.head = view.head.wrapping_add(tick.address.wrapping_sub(address)));
        Some(Located { symbol, owner: symbol.map_or(Owner::Application, |number| self.functions[number].owner), view })
    }

    /// One for each tick of a burst.
    pub fn locate_all(&mut self, pid: u32, name: &str, ticks: &[Tick]) -> Vec<Located> {
        if self.mappings.len() >= MOST_PROCESSES {
            self.mappings.clear();
        }
        if self.files.iter().map(|file| file.loops.size()).sum::<usize>() > MOST_INSTRUCTIONS {
            self.files.iter_mut().for_each(|file| file.loops = Loops::new(own_isa()));
        }
        let key = (pid, name.to_string());
        let mut mappings = self.mappings.remove(&key).unwrap_or_default();
        let is_mapped = |address: &u64| mappings.iter().any(|mapping| mapping.addresses.contains(address));
        let mut unmapped = Vec::from_iter(ticks.iter().map(|tick| tick.address).filter(|address| !is_mapped(address)));
        if let Some(tick) = ticks.iter().find(|tick| !is_mapped(&tick.address)) {
            // Its callers' files may give it a name.
            unmapped.extend(
                tick.stack.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).filter(|word| !is_mapped(word)),
            );
            mappings.extend(self.read_mappings(pid, &unmapped));
        }
        let nowhere = || Located { symbol: None, owner: Owner::Application, view: None };
        let located = ticks.iter().map(|tick| self.locate(pid, &mappings, tick).unwrap_or_else(nowhere)).collect();
        self.mappings.insert(key, mappings);
        located
    }

    /// Those with these numbers, with their source lines if asked.
    pub fn symbols(&self, numbers: &[usize], with_lines: bool) -> Vec<Symbol> {
        let mut symbols = Vec::from_iter(numbers.iter().map(|&number| self.functions[number].symbol.clone()));
        for (file, CodeFile { image, .. }) in self.files.iter().enumerate().filter(|_| with_lines) {
            let places =
                Vec::from_iter((0..numbers.len()).filter(|&place| self.functions[numbers[place]].file == file));
            let addresses = Vec::from_iter(places.iter().map(|&place| self.functions[numbers[place]].hottest.0));
            let lines = image.as_ref().filter(|_| !places.is_empty()).and_then(|image| image.lines(&addresses));
            for (place, line) in places.into_iter().zip(lines.unwrap_or_default()) {
                (symbols[place].file, symbols[place].line) = line.unzip();
            }
        }
        symbols
    }
}
