//! The code that an application's processes have mapped: which function and which loop a sample lies in.

mod demangle;
mod files;
mod frames;
mod functions;
mod image;
mod lines;
mod mappings;
mod owner;

pub use owner::Owner;

use crate::counters::timer::Tick;
use crate::measure::loops::{State, View};
use crate::record::Symbol;
use files::Files;
use functions::Functions;
use mappings::Mappings;
use std::collections::HashMap;

const MOST_PROCESSES: usize = 1024;
/// Every so many samples, the stack is searched for callers whose file is not yet open.
const STACKS_APART: usize = 16;

#[derive(Default)]
pub struct Located {
    pub symbol: Option<usize>,
    pub owner: Owner,
    pub view: Option<View>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// The first look at a process in each turn, which also checks that its code is where it was.
    Functions,
    Loops,
}

#[derive(Default)]
pub struct Programs {
    /// By process and its name, which changes when it runs another program.
    processes: HashMap<(u32, String), Mappings>,
    files: Files,
    functions: Functions,
    pub saw_likwid: bool,
}

impl Programs {
    /// One for each tick.
    pub fn locate(&mut self, pid: u32, name: &str, ticks: &[Tick], detail: Detail) -> Vec<Located> {
        let Self { processes, files, functions, saw_likwid } = self;
        if processes.len() >= MOST_PROCESSES {
            processes.clear();
        }
        files.tidy();
        let mappings = processes.entry((pid, name.into())).or_default();
        let stacks = ticks.iter().step_by(STACKS_APART).flat_map(|tick| tick.stack.as_chunks().0);
        let words = stacks.map(|&word| u64::from_le_bytes(word));
        let addresses = Vec::from_iter(ticks.iter().map(|tick| tick.address));
        if detail == Detail::Functions && !mappings.check(pid, &addresses, |inode, path| files.open(pid, inode, path))
            || addresses.iter().any(|&address| mappings.at(address).is_none())
            || words.clone().any(|it| mappings.is_unopened(it))
        {
            let wanted = Vec::from_iter(addresses.into_iter().chain(words));
            mappings.renew(pid, &wanted, |inode, path| files.open(pid, inode, path));
            *saw_likwid |= mappings.has_likwid;
        }
        let mut locate = |tick: &Tick| {
            let (place, state) =
                (files.place(mappings, tick.address)?, State { registers: &tick.registers, stack: &tick.stack });
            let (symbol, owner) = functions.at(files, mappings, place, &state).unzip();
            let has_loop = detail == Detail::Loops && !tick.registers.is_empty();
            let mut view = has_loop.then(|| files.view(pid, place, &state)).flatten();
            // Two files may have a loop at one address.
            view.iter_mut().for_each(|view| view.head = view.head.wrapping_add(tick.address.wrapping_sub(place.1)));
            Some(Located { symbol, owner: owner.unwrap_or_default(), view })
        };
        ticks.iter().map(|tick| locate(tick).unwrap_or_default()).collect()
    }

    /// Those with these numbers, with their source lines if asked.
    pub fn symbols(&self, numbers: &[usize], with_lines: bool) -> Vec<Symbol> {
        self.functions.symbols(&self.files, numbers, with_lines)
    }
}
