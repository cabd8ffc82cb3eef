//! Loops whose iterations are dealt out to a process's threads as they come, so that each skips the others' parts.

use super::motion::Sighting;
use super::replay::View;
use crate::stats::median;

const FEWEST_SIGHTINGS: usize = 3;
/// Of the other thread's sightings, which must lie in this one's way. With fixed parts, only those at an edge do.
const IN_THE_WAY: f64 = 0.75;

/// Another thread of the same process, at the same time.
#[derive(Clone, Copy, Default)]
pub struct Siblings<'a> {
    pub views: &'a [View],
    /// How many of its threads work.
    pub threads: f64,
}

impl Siblings<'_> {
    fn writes_in_the_way(&self, head: u64, own: &[Sighting]) -> bool {
        let steps = own.windows(2).map(|pair| pair[0].operand.address.abs_diff(pair[1].operand.address) as f64);
        let reach = median(steps).unwrap_or(0.0) / 2.0;
        let operands = self.views.iter().filter(|view| view.head == head).flat_map(|view| &view.operands);
        let theirs = Vec::from_iter(operands.filter(|it| it.site == own[0].operand.site && it.is_written));
        let is_near = |address: u64| own.iter().any(|it| (it.operand.address.abs_diff(address) as f64) < reach);
        let near = theirs.iter().filter(|operand| is_near(operand.address)).count();
        near >= FEWEST_SIGHTINGS && near as f64 >= IN_THE_WAY * theirs.len() as f64
    }

    /// The most that one thread touches of what this loop sweeps. All may read the same data, but not write it.
    pub fn own_share(&self, head: u64, operands: &[&Vec<Sighting>]) -> f64 {
        if operands.iter().any(|own| self.writes_in_the_way(head, own)) { 1.0 / self.threads.max(1.0) } else { 1.0 }
    }
}
