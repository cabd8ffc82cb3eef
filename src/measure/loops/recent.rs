//! A cache of address ranges: what a thread has swept lately costs no traffic when it is swept again.

use std::collections::BTreeMap;
use std::ops::Range;

/// Sweeps that touch only a part of their range each have a lane, since they need not touch the same part.
pub type Lane = u64;
pub const DENSE: Lane = u64::MAX;

pub struct Recent {
    capacity: f64,
    /// By lane and start: the end, and the moment at which it was swept.
    ranges: BTreeMap<(Lane, u64), (u64, usize)>,
    /// The bytes loaded up to the end of each moment that is over.
    loaded: Vec<f64>,
}

impl Recent {
    pub fn new(capacity: f64) -> Self {
        Self { capacity, ranges: BTreeMap::new(), loaded: Vec::new() }
    }

    fn overlapping(&self, lane: Lane, range: &Range<u64>) -> Vec<(Range<u64>, usize)> {
        let earlier = self.ranges.range((lane, 0)..(lane, range.end)).rev();
        earlier
            .map(|(&(_, start), &(end, moment))| (start..end, moment))
            .take_while(|(it, _)| it.end > range.start)
            .collect()
    }

    fn held_bytes(&self, lane: Lane, range: &Range<u64>) -> u64 {
        let is_held = |moment: usize| self.loaded.get(moment).is_none_or(|then| self.total() - then < self.capacity);
        let held = self.overlapping(lane, range).into_iter().filter(|&(_, moment)| is_held(moment));
        held.map(|(it, _)| it.end.min(range.end) - it.start.max(range.start)).sum()
    }

    fn total(&self) -> f64 {
        self.loaded.last().copied().unwrap_or(0.0)
    }

    /// Returns how much of the range was not held.
    pub fn sweep(&mut self, lane: Lane, range: Range<u64>) -> u64 {
        if range.is_empty() {
            return 0;
        }
        let held = self.held_bytes(lane, &range).max(self.held_bytes(DENSE, &range));
        for (old, moment) in self.overlapping(lane, &range) {
            self.ranges.remove(&(lane, old.start));
            for rest in [old.start..range.start, range.end..old.end].into_iter().filter(|rest| !rest.is_empty()) {
                self.ranges.insert((lane, rest.start), (rest.end, moment));
            }
        }
        self.ranges.insert((lane, range.start), (range.end, self.loaded.len()));
        range.end - range.start - held
    }

    /// Ends a moment, in which this many bytes came into the cache.
    pub fn pass(&mut self, bytes: f64) {
        self.loaded.push(self.total() + bytes);
    }
}
