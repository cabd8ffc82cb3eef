//! On which NUMA nodes the application's pages are, and for which stretch of the run that holds.

use super::budget::Budget;
use super::{Probe, Residence, Turn};
use crate::machine::processes::pages_by_node;
use crate::record::{Check, PagePlacement};
use crate::thresholds::{PAGES_MOVED, PAGES_SEEN, RESIZED, SOME_PAGES};
use std::collections::{BTreeMap, BTreeSet};

/// CPU time that may be spent ahead of the budget, on processes whose pages are not known.
const ADVANCE_SECONDS: f64 = 1.0;
/// In one turn, so that the next sample is not late.
const TURN_SECONDS: f64 = 0.05;
const MOST_PLACEMENTS: usize = 64;

type BytesByNode = BTreeMap<u32, u64>;

struct Look {
    at: f64,
    bytes: BytesByNode,
}

/// A process since its size or its pages last changed.
struct Steady {
    since: f64,
    resident_bytes: u64,
    look: Option<Look>,
}

#[derive(Default)]
pub struct PageProbe {
    budget: Budget,
    processes: BTreeMap<u32, Steady>,
    placements: Vec<PagePlacement>,
}

fn have_moved(before: &BytesByNode, after: &BytesByNode) -> bool {
    let share = |bytes: &BytesByNode, node: &u32| {
        bytes.get(node).copied().unwrap_or(0) as f64 / bytes.values().sum::<u64>().max(1) as f64
    };
    let nodes: BTreeSet<&u32> = before.keys().chain(after.keys()).collect();
    nodes.into_iter().map(|node| (share(after, node) - share(before, node)).max(0.0)).sum::<f64>() > PAGES_MOVED
}

impl PageProbe {
    fn note_sizes(&mut self, sizes: &[(u32, u64)], now: f64) {
        let mut earlier = std::mem::take(&mut self.processes);
        for &(pid, resident_bytes) in sizes {
            let is_alike = |known: &Steady| {
                known.resident_bytes.abs_diff(resident_bytes) as f64 <= RESIZED * resident_bytes.max(SOME_PAGES) as f64
            };
            let steady = earlier.remove(&pid).filter(is_alike);
            self.processes.insert(pid, steady.unwrap_or(Steady { since: now, resident_bytes, look: None }));
        }
    }

    /// One that has kept its size for a turn; failing that, one whose pages the kernel may have moved by now.
    fn next_to_look_at(&self, now: f64) -> Option<u32> {
        let unseen = self.processes.iter().filter(|(_, it)| it.look.is_none() && it.since < now);
        if let Some((&pid, _)) = unseen.max_by_key(|(_, it)| it.resident_bytes) {
            return Some(pid).filter(|_| self.budget.allows(now, ADVANCE_SECONDS));
        }
        let is_old = |it: &Steady| it.look.as_ref().is_some_and(|look| now > 1.5 * look.at + 1.0);
        let (&pid, _) = self.processes.iter().find(|(_, it)| is_old(it))?;
        Some(pid).filter(|_| self.budget.allows(now, 0.0))
    }

    fn look_at(&mut self, pid: u32, turn: &Turn) {
        let bytes = self.budget.spend(turn.clock, || pages_by_node(turn.root, pid));
        let Some(process) = self.processes.get_mut(&pid) else { return };
        let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) else {
            // It has ended, or is another user's.
            (process.since, process.look) = (f64::INFINITY, None);
            return;
        };
        let earlier = process.look.take().filter(|look| have_moved(&look.bytes, &bytes));
        if let Some(earlier) = earlier.filter(|_| process.resident_bytes >= SOME_PAGES) {
            process.since = turn.now;
            if let Some(last) = self.placements.last_mut() {
                last.end_seconds = last.end_seconds.min(earlier.at).max(last.start_seconds);
            }
        }
        process.look = Some(Look { at: turn.now, bytes });
    }

    /// `None` unless nearly all pages have been seen.
    fn placement(&self, now: f64) -> Option<PagePlacement> {
        let all_bytes: u64 = self.processes.values().map(|process| process.resident_bytes).sum();
        let (mut placement, mut seen_bytes) = (PagePlacement { end_seconds: now, ..PagePlacement::default() }, 0);
        for process in self.processes.values() {
            let Some(look) = &process.look else { continue };
            seen_bytes += process.resident_bytes;
            placement.start_seconds = placement.start_seconds.max(process.since);
            for (&node, &bytes) in &look.bytes {
                *placement.bytes_by_node.entry(node).or_default() += bytes;
            }
        }
        Some(placement).filter(|_| seen_bytes > 0 && seen_bytes as f64 >= PAGES_SEEN * all_bytes as f64)
    }

    fn enter(&mut self, mut placement: PagePlacement, last_turn: f64) {
        if let Some(last) = self.placements.last_mut() {
            let follows = last.end_seconds >= placement.start_seconds;
            if follows && !have_moved(&last.bytes_by_node, &placement.bytes_by_node) {
                *last = PagePlacement { start_seconds: last.start_seconds, ..placement };
                return;
            }
            if follows {
                // A process has ended, which makes no other one's look newer.
                placement.start_seconds = last.end_seconds.max(last_turn);
            }
        }
        if self.placements.len() == MOST_PLACEMENTS {
            let seconds = |index: &usize| self.placements[*index].end_seconds - self.placements[*index].start_seconds;
            let shortest = (0..MOST_PLACEMENTS).min_by(|a, b| seconds(a).total_cmp(&seconds(b))).unwrap_or(0);
            self.placements.remove(shortest);
        }
        self.placements.push(placement);
    }
}

impl Probe for PageProbe {
    fn observe(&mut self, turn: &mut Turn) {
        match &turn.residence {
            Residence::Seen(sizes) => self.note_sizes(sizes, turn.now),
            Residence::AsLastSeen => {}
            Residence::Unknown => return,
        }
        let turn_ends = turn.clock.cost_seconds() + TURN_SECONDS;
        while let Some(pid) = self.next_to_look_at(turn.now).filter(|_| turn.clock.cost_seconds() < turn_ends) {
            self.look_at(pid, turn);
        }
        if let Some(placement) = self.placement(turn.now) {
            self.enter(placement, turn.newest().start_seconds);
        }
    }

    fn report(&self, check: &mut Check) {
        let all = self.placements.iter().map(|placement| &placement.bytes_by_node);
        check.pages_by_node = all.max_by_key(|bytes| bytes.values().sum::<u64>()).cloned().unwrap_or_default();
        check.placements = Some(self.placements.clone());
    }
}
