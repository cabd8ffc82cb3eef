//! The code that a job's processes have mapped: which function and which instruction a sample lies in.
//!
//! This is read while the job runs, since a process may end or replace its code at any time.

mod arm;
mod demangle;
mod files;
mod frames;
mod functions;
mod image;
mod instruction;
mod lines;
mod mappings;
mod owner;
mod x86;

use crate::capture::RawSample;
use crate::samples::{Code, Hit, Symbol, TimerSample};
use files::{Files, Place};
use functions::Functions;
use mappings::Mappings;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};

const MOST_PROCESSES: usize = 1024;
/// Every so many samples, the stack is searched for callers whose file is not yet open.
const STACKS_APART: usize = 16;

#[derive(Default)]
pub struct Programs {
    /// By process and its name, which changes when it runs another program.
    processes: HashMap<(u32, String), Mappings>,
    files: Files,
    functions: Functions,
    functions_taken: usize,
    pub saw_likwid: bool,
}

fn hash(value: impl Hash) -> u64 {
    fnv::FnvBuildHasher::default().hash_one(value)
}

/// A file's number and an address in it say nothing of the program's data.
fn site(place: Place) -> u32 {
    hash(place) as u32
}

impl Programs {
    /// A process's mappings, with the files open that hold these instructions, or that its stack points into.
    fn take_mappings(&mut self, pid: u32, name: &str, addresses: &[u64], stack_words: &[u64]) -> Mappings {
        if self.processes.len() >= MOST_PROCESSES {
            self.processes.clear();
        }
        let mut mappings = self.processes.remove(&(pid, name.into())).unwrap_or_default();
        if !mappings.check(pid, addresses, |inode, path| self.files.open(pid, inode, path))
            || addresses.iter().any(|&address| mappings.at(address).is_none())
            || stack_words.iter().any(|&word| mappings.is_unopened(word))
        {
            mappings.renew(pid, &[addresses, stack_words].concat(), |inode, path| self.files.open(pid, inode, path));
            self.saw_likwid |= mappings.has_likwid;
        }
        mappings
    }

    fn locate_sample(&mut self, pid: u32, mappings: &Mappings, raw: RawSample) -> TimerSample {
        let mut sample = TimerSample {
            seconds: raw.seconds,
            address: raw.address,
            stack_hash: raw.stack.iter().fold(0, |sum: u64, word| sum.rotate_left(7) ^ word),
            ..Default::default()
        };
        if let Some(place) = self.files.place(mappings, raw.address) {
            let (function, owner) = self.functions.at(&self.files, mappings, place, &raw).unzip();
            // The decoders know no 32-bit code.
            let instruction =
                self.files.decode(pid, place).filter(|_| !raw.registers.is_empty()).unwrap_or_default().by_timer;
            sample.function = function;
            sample.owner = owner.unwrap_or_default();
            sample.pointer = instruction.pointer.and_then(|pointer| pointer.value(&raw.registers));
            sample.code = Code {
                site: site(place),
                function: self.functions.holding(&self.files, place),
                access: instruction.access,
            };
        }
        TimerSample { registers: raw.registers, ..sample }
    }

    pub fn locate_samples(&mut self, pid: u32, name: &str, samples: Vec<RawSample>) -> Vec<TimerSample> {
        self.files.tidy();
        let addresses = Vec::from_iter(samples.iter().map(|sample| sample.address));
        let stack_words =
            Vec::from_iter(samples.iter().step_by(STACKS_APART).flat_map(|sample| &sample.stack).copied());
        let mappings = self.take_mappings(pid, name, &addresses, &stack_words);
        let located = samples.into_iter().map(|raw| self.locate_sample(pid, &mappings, raw)).collect();
        self.processes.insert((pid, name.into()), mappings);
        located
    }

    /// Fills in the code of one process's hits.
    pub fn locate_hits(&mut self, pid: u32, name: &str, hits: &mut [Hit]) {
        let mappings = self.take_mappings(pid, name, &Vec::from_iter(hits.iter().map(|hit| hit.address)), &[]);
        for hit in hits {
            if let Some(place) = self.files.place(&mappings, hit.address) {
                let access = self.files.decode(pid, place).unwrap_or_default().by_watchpoint.access;
                hit.code = Code { site: site(place), function: self.functions.holding(&self.files, place), access };
            }
        }
        self.processes.insert((pid, name.into()), mappings);
    }

    /// Those that were first seen since the last call.
    pub fn take_new_functions(&mut self) -> Vec<Symbol> {
        let numbers = Vec::from_iter(self.functions_taken..self.functions.count());
        self.functions_taken = self.functions.count();
        self.symbols(&numbers, false)
    }

    /// Those with these numbers, with their source lines if asked.
    pub fn symbols(&self, numbers: &[usize], with_lines: bool) -> Vec<Symbol> {
        self.functions.symbols(&self.files, numbers, with_lines)
    }
}
