//! Which regions were open at a time that has just passed.

use super::board::{Board, LastCall, Slot};
use memsat_profiler::Regions;
use memsat_profiler::samples::Membership;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// Going through more for each hit would take the watchpoints' whole budget.
const MOST_SLOTS: usize = 8192;

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Place {
    Outside,
    Unsure,
    Inside,
}

fn place(slot: &Slot, last: &LastCall, nanos: u64) -> Place {
    if (1..=nanos).contains(&slot.started.load(Acquire)) {
        Place::Inside
    } else if nanos > last.stopped.load(Acquire) {
        Place::Outside
    } else if nanos >= last.started.load(Relaxed) {
        Place::Inside
    } else {
        Place::Unsure
    }
}

pub struct MarkedRegions(pub &'static Board);

impl Regions for MarkedRegions {
    fn are_used(&self) -> bool {
        (1..=MOST_SLOTS).contains(&(self.0.slots_used.load(Relaxed) as usize))
    }

    /// A thread that marks a region goes by its own calls, and any other by those of its process.
    fn open_at(&self, pid: u32, thread: u32, seconds: f64) -> Membership {
        let board = self.0;
        let used = if self.are_used() { board.slots_used.load(Relaxed) as usize } else { 0 };
        let mut places = BTreeMap::new();
        for (slot, last) in board.slots.iter().zip(&board.last_calls).take(used) {
            if let Some(region) = slot.region.load(Acquire).checked_sub(1).filter(|_| last.pid.load(Relaxed) == pid) {
                let found = (last.thread.load(Relaxed) == thread, place(slot, last, (1e9 * seconds) as u64));
                places.entry(region).and_modify(|known| *known = found.max(*known)).or_insert(found);
            }
        }
        let with =
            |wanted| places.iter().filter(|(_, (_, place))| *place == wanted).map(|(&region, _)| region).collect();
        Membership { inside: with(Place::Inside), unsure: with(Place::Unsure) }
    }
}
