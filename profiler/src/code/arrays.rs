//! The arrays that samples have pointed into, each with a number and the code that first touched it.

use super::blocks::{self, Block, Stretch};
use super::files::{Files, Place};
use super::functions::{Process, symbol_at};
use super::lines::Line;
use crate::capture::{now, process, thread_seconds};
use crate::samples::{Array, ArrayKind, Owner, Symbol};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

const MOST_ARRAYS: usize = 4096;
const MOST_PROCESSES: usize = 256;
/// For each process: blocks, with those that are gone, and faults that lie in no known block yet.
const MOST_BLOCKS: usize = 8192;
const MOST_FAULTS: usize = 2048;
/// Of one core, for looking at the blocks. The first looks are free, since arrays are made at the start.
const BUDGET: f64 = 0.002;
const ADVANCE_SECONDS: f64 = 0.02;
/// Between looks at a process that shows no sign of new memory.
const QUIET_SECONDS: f64 = 2.0;

/// The instruction that faulted, and its callers.
pub type Origin = Rc<[Place]>;

/// Ranks of one program allocate alike, so this is the same in each.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    program: String,
    kind: ArrayKind,
    name: Option<String>,
    bytes: u64,
    /// Among the process's blocks of that size.
    ordinal: usize,
}

struct Known {
    block: Block,
    ordinal: usize,
    origin: Option<Origin>,
    number: Option<usize>,
}

#[derive(Default)]
struct Layout {
    stretches: Vec<Stretch>,
    /// By their start. One that was freed stays until another takes its place, since a hit may be older than the look.
    blocks: BTreeMap<u64, Known>,
    /// In order of time.
    faults: Vec<(u64, Origin)>,
    looked_at: f64,
}

#[derive(Default)]
pub struct Arrays {
    layouts: HashMap<(u32, String), Layout>,
    all: Vec<(Key, Option<Origin>)>,
    /// By their file and their start in it.
    variables: HashMap<Place, Option<usize>>,
    /// When the looks so far are paid for.
    paid_at: f64,
}

impl Layout {
    fn at(&mut self, address: u64) -> Option<&mut Known> {
        self.blocks
            .range_mut(..=address)
            .next_back()
            .map(|(_, known)| known)
            .filter(|it| address < it.block.addresses.end)
    }

    fn enter(&mut self, block: Block) {
        let addresses = block.addresses.clone();
        if self.blocks.get(&addresses.start).is_some_and(|known| known.block == block) {
            return;
        }
        let overlapping =
            self.blocks.range(..addresses.end).rev().take_while(|(_, it)| it.block.addresses.end > addresses.start);
        Vec::from_iter(overlapping.map(|(&start, _)| start)).iter().for_each(|start| _ = self.blocks.remove(start));
        self.blocks.insert(addresses.start, Known { block, ordinal: 0, origin: None, number: None });
    }

    fn look(&mut self, pid: u32) -> Option<()> {
        let stretches = blocks::stretches(&process::text(pid, "maps").filter(|maps| !maps.is_empty())?);
        let reader = process::Reader::open(pid);
        if self.blocks.len() > MOST_BLOCKS {
            self.blocks.clear();
            self.stretches.clear();
        }
        let earlier = std::mem::take(&mut self.stretches);
        let is_new = |stretch: &&Stretch| {
            let place = earlier.binary_search_by_key(&stretch.addresses().start, |it| it.addresses().start);
            place.map_or(true, |place| earlier[place] != **stretch)
        };
        for stretch in stretches.iter().filter(is_new) {
            stretch.blocks(&reader, rustix::param::page_size() as u64).into_iter().for_each(|block| self.enter(block));
        }
        // Later mappings lie lower, so counting from the top leaves the earlier ones their numbers.
        let mut counts = HashMap::<u64, usize>::new();
        for known in self.blocks.values_mut().rev() {
            let count = counts.entry(known.block.addresses.end - known.block.addresses.start).or_default();
            known.ordinal = std::mem::replace(count, *count + 1);
        }
        self.stretches = stretches;
        for (address, origin) in std::mem::take(&mut self.faults) {
            if let Some(known) = self.at(address).filter(|it| it.origin.is_none() && it.block.kind != ArrayKind::File) {
                known.origin = Some(origin);
                known.number = None;
            }
        }
        Some(())
    }
}

/// A process whose faults were not sampled takes the origin of the same array in one whose were.
fn number(all: &mut Vec<(Key, Option<Origin>)>, key: Key, origin: Option<Origin>) -> Option<usize> {
    all.iter().position(|known| known.0 == key && (origin.is_none() || known.1 == origin)).or_else(|| {
        (all.len() < MOST_ARRAYS).then(|| all.push((key, origin)))?;
        Some(all.len() - 1)
    })
}

/// The first of the places that has a line, or failing that the first in the application.
fn describe(origin: &[Place], files: &Files, lines: &HashMap<Place, Line>) -> Option<Symbol> {
    // The interpreter's own lines say nothing of a Python program.
    let origin = || origin.iter().filter(|place| !files.all[place.0].is_python());
    let in_application = || origin().find(|place| files.all[place.0].owner != Owner::System);
    let place = origin().find(|place| lines.contains_key(place)).or_else(in_application)?;
    let (file, line) = lines.get(place).cloned().unzip();
    Some(Symbol { file, line, ..symbol_at(files, files.start(*place)) })
}

impl Arrays {
    fn layout(&mut self, pid: u32, program: &str) -> &mut Layout {
        let key = (pid, program.into());
        if self.layouts.len() >= MOST_PROCESSES && !self.layouts.contains_key(&key) {
            self.layouts.clear();
        }
        self.layouts.entry(key).or_default()
    }

    pub fn note_fault(&mut self, pid: u32, program: &str, address: u64, origin: Origin) {
        let faults = &mut self.layout(pid, program).faults;
        faults.extend((faults.len() < MOST_FAULTS).then_some((address, origin)));
    }

    /// Reads a process's blocks again, if it may have new ones and the budget allows.
    pub fn refresh(&mut self, pid: u32, program: &str, wanted: &[u64]) {
        let now = now();
        let is_affordable = self.paid_at - now < ADVANCE_SECONDS / BUDGET;
        let layout = self.layout(pid, program);
        let has_news = !layout.faults.is_empty() || wanted.iter().any(|&address| layout.at(address).is_none());
        if is_affordable && (has_news || now - layout.looked_at > QUIET_SECONDS) {
            let before = thread_seconds();
            layout.look(pid);
            layout.looked_at = now;
            self.paid_at = self.paid_at.max(now) + (thread_seconds() - before) / BUDGET;
        }
    }

    fn variable(&mut self, files: &Files, process: Process, address: u64) -> Option<usize> {
        process.mappings.opened().iter().find_map(|mapping| {
            let image = files.all[mapping.file].image.as_ref()?;
            let in_image =
                address.wrapping_sub(mapping.addresses.start).wrapping_add(image.address_of(mapping.offset)?);
            let addresses = image.variable(in_image)?;
            *self.variables.entry((mapping.file, addresses.start)).or_insert_with(|| {
                let key = Key {
                    program: files.all[mapping.file].name.clone(),
                    kind: ArrayKind::Static,
                    name: image.variable_name(in_image),
                    bytes: addresses.end - addresses.start,
                    ordinal: 0,
                };
                number(&mut self.all, key, None)
            })
        })
    }

    pub fn at(&mut self, files: &Files, process: Process, program: &str, address: u64) -> Option<usize> {
        self.variable(files, process, address).or_else(|| {
            let known = self.layouts.get_mut(&(process.pid, program.into()))?.at(address)?;
            known.number = known.number.or_else(|| {
                let Block { addresses, kind, file_name: name } = known.block.clone();
                let key = Key {
                    program: program.into(),
                    kind,
                    name,
                    bytes: addresses.end - addresses.start,
                    ordinal: known.ordinal,
                };
                number(&mut self.all, key, known.origin.clone())
            });
            known.number
        })
    }

    pub fn is_in_file(&mut self, pid: u32, program: &str, address: u64) -> bool {
        self.layout(pid, program).at(address).is_some_and(|known| known.block.kind == ArrayKind::File)
    }

    /// The places whose lines [`Self::described`] wants.
    pub fn origins(&self) -> impl Iterator<Item = Place> {
        self.all.iter().flat_map(|(_, origin)| origin.as_deref().unwrap_or_default()).copied()
    }

    /// From this number on.
    pub fn described(&self, first: usize, files: &Files, lines: &HashMap<Place, Line>) -> Vec<Array> {
        let array = |(key, origin): &(Key, Option<Origin>)| Array {
            kind: key.kind,
            name: key.name.clone(),
            bytes: key.bytes,
            origin: origin.as_ref().and_then(|origin| describe(origin, files, lines)),
        };
        self.all[first..].iter().map(array).collect()
    }
}
