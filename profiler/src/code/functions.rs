//! The functions that samples have fallen in, each with a number.

use super::demangle::LONGEST_NAME;
use super::files::{Files, Place};
use super::lines;
use super::mappings::Mappings;
use super::owner;
use crate::capture::RawSample;
use crate::samples::{Owner, Symbol};
use std::collections::HashMap;

const MOST_FUNCTIONS: usize = 4096;
/// Samples this near each other are in one loop.
const LOOP_BYTES: u64 = 256;

struct Known {
    symbol: Symbol,
    owner: Owner,
    file: usize,
    /// One of its sampled addresses, and its lead over all others: a vote that the most frequent one wins.
    hottest: (u64, u32),
}

#[derive(Default)]
pub struct Functions {
    all: Vec<Known>,
    /// By their start, and that of the caller which is part of their name.
    numbers: HashMap<(Place, Option<Place>), usize>,
}

fn describe(files: &Files, place @ (file, start): Place, caller: Option<Place>) -> Known {
    let name_at =
        |(file, address): Place| Some(files.all[file].image.as_ref()?.name(address)?.replacen("PMPI_", "MPI_", 1));
    let own = name_at(place);
    let caller = caller.and_then(name_at);
    let library = files.all[file].name.clone();
    let owner = files.all[file].owner.of_function(own.as_deref().unwrap_or_default());
    let own = own.unwrap_or_else(|| if start == 0 { library.clone() } else { format!("{start:#x}") });
    let name = Vec::from_iter(caller.into_iter().chain([own])).join(" > ").chars().take(LONGEST_NAME).collect();
    Known { symbol: Symbol { name, library, ..Symbol::default() }, owner, file, hottest: (0, 0) }
}

impl Functions {
    fn number(&mut self, files: &Files, start: Place, caller: Option<Place>) -> Option<usize> {
        if !self.numbers.contains_key(&(start, caller)) && self.all.len() < MOST_FUNCTIONS {
            self.numbers.insert((start, caller), self.all.len());
            self.all.push(describe(files, start, caller));
        }
        self.numbers.get(&(start, caller)).copied()
    }

    fn vote(&mut self, number: usize, address: u64) {
        let (hottest, lead) = self.all[number].hottest;
        self.all[number].hottest = match lead {
            0 => (address, 1),
            _ if address.abs_diff(hottest) < LOOP_BYTES => (hottest, lead.saturating_add(1)),
            _ => (hottest, lead - 1),
        };
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The function that holds an instruction, whoever called it.
    pub fn holding(&mut self, files: &Files, place: Place) -> Option<usize> {
        let unnamed = || (place.0, files.rule(place).map_or(0, |rule| rule.function_start));
        self.number(files, files.named_start(place).unwrap_or_else(unnamed), None)
    }

    /// The function that a sample's time goes to.
    pub fn at(
        &mut self,
        files: &Files,
        mappings: &Mappings,
        place: Place,
        sample: &RawSample,
    ) -> Option<(usize, Owner)> {
        let mut callers = files.callers(mappings, place, sample).peekable();
        let owner = files.all[place.0].owner;
        // A kernel without a symbol goes by the name of the routine that it is part of.
        let routine = || callers.next_if(|&(file, _)| owner == Owner::Blas && file == place.0);
        let (start, caller) = match (files.named_start(place).or_else(routine), owner) {
            (Some(start), Owner::Blas) => {
                (start, callers.find(|&(file, _)| files.all[file].owner == Owner::Application))
            }
            (Some(start), _) => (start, None),
            (None, owner) => {
                let is_telling = |&(file, _): &Place| files.all[file].owner != Owner::System || owner == Owner::System;
                ((place.0, files.rule(place).map_or(0, |rule| rule.function_start)), callers.next().filter(is_telling))
            }
        };
        let mut number = self.number(files, start, caller)?;
        self.vote(number, place.1);
        if matches!(self.all[number].owner, Owner::Runtime | Owner::System) {
            for start in files.callers(mappings, place, sample) {
                let caller = self.number(files, start, None);
                number = caller.filter(|&it| owner::names_its_callees(&self.all[it].symbol.name)).unwrap_or(number);
            }
        }
        Some((number, self.all[number].owner))
    }

    /// Those with these numbers, with their source lines if asked. The C library's would take long, and tell little.
    pub fn symbols(&self, files: &Files, numbers: &[usize], with_lines: bool) -> Vec<Symbol> {
        let wanted = Vec::from_iter(numbers.iter().map(|&number| &self.all[number]));
        let mut symbols = Vec::from_iter(wanted.iter().map(|known| known.symbol.clone()));
        for (file, code) in files.all.iter().enumerate().filter(|(_, code)| with_lines && code.owner != Owner::System) {
            let places =
                Vec::from_iter((0..wanted.len()).filter(|&it| wanted[it].file == file && wanted[it].hottest.0 > 0));
            let addresses = Vec::from_iter(places.iter().map(|&place| wanted[place].hottest.0));
            let lines = code
                .unchanged_image()
                .filter(|_| !places.is_empty())
                .and_then(|it| lines::find(it.with_symbols(), &addresses));
            for (place, line) in places.into_iter().zip(lines.unwrap_or_default()) {
                (symbols[place].file, symbols[place].line) = line.unzip();
            }
        }
        symbols
    }
}
