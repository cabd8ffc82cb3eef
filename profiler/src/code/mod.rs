//! What a job's processes have mapped: the function, the loop and the instruction of a sample, and the array that it uses.
//!
//! This is read while the job runs, since a process may end or replace its code at any time.

mod arm;
mod arrays;
mod blocks;
mod control_flow;
mod debug_file;
mod demangle;
mod files;
mod frames;
mod functions;
mod generated;
mod image;
mod instruction;
mod iterations;
mod lines;
mod loops;
mod mappings;
mod operations;
mod owner;
mod stacks;
mod sweeps;
mod work;
mod x86;

pub use files::GENERATED;

use crate::capture::{RawFault, RawSample};
use crate::samples::{Code, FaultSample, Hit, Owner, Symbol, TimerSample, Turn};
use arrays::Arrays;
use files::{Files, Place};
use functions::{Functions, Process, symbol_at};
use generated::NameFiles;
use instruction::{Pointer, Reported};
use loops::Loops;
use mappings::Mappings;
use stacks::Stacks;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash};
use sweeps::Sweeps;
use work::Work;

const MOST_PROCESSES: usize = 1024;
/// Of the processes that generate code. Each takes a descriptor or two.
const MOST_GENERATING: usize = 64;
/// Every so many samples, the stack is searched for callers whose file is not yet open.
const STACKS_APART: usize = 16;
/// Every so many samples get their callers.
const CALLERS_APART: usize = 5;
/// Of the calls that led to a page fault.
const CALLS_TO_FAULT: usize = 6;

/// How many of each have been handed on.
#[derive(Default)]
struct Taken {
    functions: usize,
    arrays: usize,
    loops: usize,
}

#[derive(Default)]
pub struct Programs {
    /// By process and its name, which changes when it runs another program.
    processes: HashMap<(u32, String), Mappings>,
    files: Files,
    functions: Functions,
    loops: Loops,
    arrays: Arrays,
    stacks: Stacks,
    sweeps: Sweeps,
    work: Work,
    samples_seen: usize,
    name_files: HashMap<u32, NameFiles>,
    taken: Taken,
    pub saw_likwid: bool,
}

fn hash(value: impl Hash) -> u64 {
    fnv::FnvBuildHasher::default().hash_one(value)
}

/// A file's number and an address in it say nothing of the program's data.
fn site(place: Place) -> u32 {
    hash(place) as u32
}

fn stack_words<'a>(samples: impl Iterator<Item = &'a RawSample>) -> Vec<u64> {
    samples.step_by(STACKS_APART).flat_map(|sample| &sample.stack).copied().collect()
}

impl Programs {
    fn open_name_files(&mut self, pid: u32, mappings: &Mappings) {
        let mut files = mappings.opened().iter().map(|mapping| &self.files.all[mapping.file]);
        let is_wanted = !self.name_files.contains_key(&pid) && files.any(|it| it.is_generated() || it.is_python());
        if is_wanted && self.name_files.len() < MOST_GENERATING {
            self.name_files.extend(NameFiles::of(pid).map(|name_files| (pid, name_files)));
        }
        if let Some((name_files, path)) = self.name_files.get_mut(&pid).zip(mappings.jitdump.as_ref()) {
            name_files.note_jitdump(pid, path);
        }
    }

    fn runs_trampolines(&self, pid: u32, mappings: &Mappings) -> bool {
        mappings.opened().iter().any(|mapping| self.files.all[mapping.file].is_python())
            && self.name_files.get(&pid).is_some_and(|name_files| name_files.map().is_some())
    }

    /// Whether it is a Python that shows its functions on the stack.
    pub fn has_trampolines(&self, pid: u32, name: &str) -> bool {
        self.processes.get(&(pid, name.into())).is_some_and(|mappings| self.runs_trampolines(pid, mappings))
    }

    /// Does something with the files open that hold these instructions of a process, or that its stack points into.
    fn with_process<T>(
        &mut self,
        (pid, name): (u32, &str),
        addresses: &[u64],
        stack_words: &[u64],
        work: impl FnOnce(&mut Self, Process) -> T,
    ) -> T {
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
            self.open_name_files(pid, &mappings);
        }
        let has_trampolines = self.runs_trampolines(pid, &mappings);
        let result = work(self, Process { pid, mappings: &mappings, has_trampolines });
        self.processes.insert((pid, name.into()), mappings);
        result
    }

    fn locate_sample(&mut self, process: Process, name: &str, raw: RawSample) -> TimerSample {
        let mut sample = TimerSample {
            seconds: raw.seconds,
            address: raw.address,
            stack_hash: raw.stack.iter().fold(0, |sum: u64, word| sum.rotate_left(7) ^ word),
            ..Default::default()
        };
        if let Some(place) = self.files.place(process.mappings, raw.address) {
            let (function, owner) = self.functions.at(&self.files, process, place, &raw).unzip();
            // The decoders know no 32-bit code.
            let decoded = self.files.decode(process.pid, place).filter(|_| !raw.registers.is_empty());
            let Reported { by_timer: instruction, next_pointer, .. } = decoded.unwrap_or_default();
            let value = |pointer: Pointer| pointer.value(raw.address, &raw.registers);
            if decoded.is_some() {
                self.work.note_sample(place, &raw);
            }
            if self.samples_seen.is_multiple_of(CALLERS_APART) && !self.files.are_frames_dear {
                sample.stack = self.stacks.number(self.files.callers(process.mappings, place, &raw).collect());
            }
            self.samples_seen += 1;
            sample.function = function;
            sample.owner = owner.unwrap_or_default();
            let narrow = instruction.pointer.filter(|_| !instruction.is_wide);
            sample.pointer = narrow.and_then(value);
            let sweep = narrow.and_then(|it| self.sweeps.at(&self.files, place, it, &raw.registers));
            sample.is_in_sweep = sweep.is_some();
            sample.is_strided = sweep == Some(sweeps::Sweep::Strided);
            sample.operand = instruction.pointer.or(next_pointer).and_then(value);
            sample.is_split_store = sample.operand.is_some_and(|address| instruction.splits_line(address));
            sample.array = sample.operand.and_then(|address| self.arrays.at(&self.files, process, name, address));
            sample.code = Code {
                site: site(place),
                function: self.functions.holding(&self.files, process.pid, place),
                access: instruction.access,
                in_loop: None,
            };
        }
        TimerSample { registers: raw.registers, ..sample }
    }

    pub fn locate_samples(&mut self, pid: u32, name: &str, samples: Vec<RawSample>) -> Vec<TimerSample> {
        self.files.tidy();
        self.work.begin_batch();
        self.arrays.refresh(pid, name, &[]);
        let addresses = Vec::from_iter(samples.iter().map(|sample| sample.address));
        self.with_process((pid, name), &addresses, &stack_words(samples.iter()), |this, process| {
            samples.into_iter().map(|raw| this.locate_sample(process, name, raw)).collect()
        })
    }

    /// Fills in the code and the array of one process's hits.
    pub fn locate_hits(&mut self, pid: u32, name: &str, hits: &mut [Hit]) {
        self.arrays.refresh(pid, name, &Vec::from_iter(hits.iter().map(|hit| hit.word_address).filter(|&it| it != 0)));
        self.with_process((pid, name), &Vec::from_iter(hits.iter().map(|hit| hit.address)), &[], |this, process| {
            for hit in hits {
                hit.array = this.arrays.at(&this.files, process, name, hit.word_address);
                let Some(place) = this.files.place(process.mappings, hit.address) else { continue };
                hit.code = Code {
                    site: site(place),
                    function: this.functions.holding(&this.files, pid, place),
                    access: this.files.decode(pid, place).unwrap_or_default().by_watchpoint.access,
                    in_loop: this.loops.at(&this.files, place),
                };
            }
        });
    }

    fn locate_fault(&mut self, process: Process, name: &str, raw: &RawFault) -> FaultSample {
        let place = self.files.place(process.mappings, raw.sample.address);
        let chain = place.into_iter().flat_map(|place| self.files.call_chain(process.mappings, place, &raw.sample));
        let chain = Vec::from_iter(chain.take(CALLS_TO_FAULT));
        let own = chain.iter().find(|place| self.files.all[place.0].owner != Owner::System).or(chain.first());
        let function = own.and_then(|&place| self.functions.holding(&self.files, process.pid, place));
        self.arrays.note_fault(process.pid, name, raw.data_address, chain.into());
        FaultSample { weight: raw.weight, function, address: raw.data_address, is_in_file: false }
    }

    /// Returns those that stand for others.
    pub fn locate_faults(&mut self, pid: u32, name: &str, faults: &[RawFault]) -> Vec<FaultSample> {
        let addresses = Vec::from_iter(faults.iter().map(|fault| fault.sample.address));
        let stack_words = stack_words(faults.iter().map(|fault| &fault.sample));
        let mut located = self.with_process((pid, name), &addresses, &stack_words, |this, process| {
            Vec::from_iter(faults.iter().map(|raw| this.locate_fault(process, name, raw)))
        });
        self.arrays.refresh(pid, name, &[]);
        located.retain(|fault| fault.weight > 0.0);
        located.iter_mut().for_each(|fault| fault.is_in_file = self.arrays.is_in_file(pid, name, fault.address));
        located
    }

    fn loop_symbols(&self, first: usize, lines: &HashMap<Place, lines::Line>) -> Vec<Symbol> {
        let symbol = |place: Place| {
            let (file, line) = lines.get(&place).cloned().unzip();
            Symbol { file, line, ..symbol_at(&self.files, self.files.start(place)) }
        };
        self.loops.ends().skip(first).map(symbol).collect()
    }

    /// Adds the functions, arrays and loops that were first seen since the last call.
    pub fn add_new_names(&mut self, turn: &mut Turn) {
        turn.functions = self.functions.symbols().skip(self.taken.functions).cloned().collect();
        turn.arrays = self.arrays.described(self.taken.arrays, &self.files, &HashMap::new());
        turn.loops = self.loop_symbols(self.taken.loops, &HashMap::new());
        self.taken.functions += turn.functions.len();
        self.taken.arrays += turn.arrays.len();
        self.taken.loops += turn.loops.len();
    }

    /// Adds all of them, with their source lines and their arithmetic. That takes too long to be done while the job runs.
    pub fn add_final_names(&mut self, turn: &mut Turn) {
        turn.parts = self.work.parts(&self.files, &mut self.loops);
        turn.stacks = self.stacks.names(&self.files);
        let places = self.functions.hottest_places().chain(self.arrays.origins()).chain(self.loops.ends());
        let lines = self.files.lines(&Vec::from_iter(places));
        turn.functions = self.functions.final_symbols(&self.files, &lines, &self.name_files);
        turn.arrays = self.arrays.described(0, &self.files, &lines);
        turn.loops = self.loop_symbols(0, &lines);
        turn.renames = true;
    }
}
