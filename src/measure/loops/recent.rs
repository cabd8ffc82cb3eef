//! A cache of address ranges: what a thread has swept lately costs no traffic when it is swept again.

use std::ops::Range;

/// Sweeps that touch only a part of their range each have a lane, since they need not touch the same part.
pub type Lane = u64;
pub const DENSE: Lane = u64::MAX;

/// One value for each size that the cache may have, the likeliest first.
pub type BySize = [f64; 3];

#[derive(Clone, Copy)]
struct Swept {
    lane: Lane,
    start: u64,
    end: u64,
    /// The bytes that had come into the cache by then.
    when: f64,
}

pub struct Recent {
    capacities: BySize,
    /// By lane and address.
    ranges: Vec<Swept>,
    loaded: f64,
}

impl Recent {
    pub fn new(capacities: BySize) -> Self {
        Self { capacities, ranges: Vec::new(), loaded: 0.0 }
    }

    /// Their places in `ranges`.
    fn overlapping(&self, lane: Lane, range: &Range<u64>) -> Range<usize> {
        let first = self.ranges.partition_point(|it| (it.lane, it.end) <= (lane, range.start));
        first..first + self.ranges[first..].iter().take_while(|it| it.lane == lane && it.start < range.end).count()
    }

    fn held_bytes(&self, lane: Lane, range: &Range<u64>) -> BySize {
        let overlapping = &self.ranges[self.overlapping(lane, range)];
        self.capacities.map(|capacity| {
            let held = overlapping.iter().filter(|it| self.loaded - it.when < capacity);
            held.map(|it| it.end.min(range.end) - it.start.max(range.start)).sum::<u64>() as f64
        })
    }

    /// Other data comes into the cache.
    pub fn age(&mut self, bytes: f64) {
        self.loaded += bytes;
    }

    /// Returns the bytes that come into the cache, if this share of the range is touched.
    pub fn sweep(&mut self, lane: Lane, range: Range<u64>, share: f64) -> BySize {
        if range.is_empty() {
            return BySize::default();
        }
        let (own, dense) = (self.held_bytes(lane, &range), self.held_bytes(DENSE, &range));
        let missed: BySize =
            std::array::from_fn(|size| share * ((range.end - range.start) as f64 - own[size].max(dense[size])));
        self.loaded += missed[0];
        let places = self.overlapping(lane, &range);
        let before = self.ranges[places.clone()].first().map(|&it| Swept { end: range.start, ..it });
        let after = self.ranges[places.clone()].last().map(|&it| Swept { start: range.end, ..it });
        let new = Swept { lane, start: range.start, end: range.end, when: self.loaded };
        self.ranges.splice(places, [before, Some(new), after].into_iter().flatten().filter(|it| it.start < it.end));
        missed
    }
}
