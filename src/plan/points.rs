//! Which core counts to measure: balanced ones, dense near the knee and sparse on the plateau.

use super::options::{Depth, Options};
use super::targets::Target;
use crate::analysis::{knee, rates};
use crate::record::{FillOrder, Point};

/// The most counts that are added near a knee after the first round.
pub const REFINEMENTS: usize = 4;
/// The most that follow once all rounds are done.
pub const LATE_REFINEMENTS: usize = 3;
/// A scan takes every count only on so few cores, and leaves the rest to refinement.
const DENSE_SCAN: usize = 4;

/// All of `choices` if they are at most `dense`; otherwise steps of about a half, and three in the last third.
fn thin_out(choices: &[usize], dense: usize) -> Vec<usize> {
    let Some(&most) = choices.last().filter(|_| choices.len() > dense) else { return choices.to_vec() };
    let last_third = (2 * most).div_ceil(3);
    let growing = std::iter::successors(Some(1), |&count: &usize| Some(count + (count / 2).max(1)));
    let wanted = growing.take_while(|&count| 10 * count < 9 * last_third);
    let wanted = wanted.chain([last_third, (5 * most).div_ceil(6), most]);
    let mut counts: Vec<usize> = wanted.filter_map(|count| choices.iter().copied().find(|&it| it >= count)).collect();
    counts.dedup();
    counts
}

/// The fast cores get a curve of their own, since the slow ones may only drag it down.
fn first_counts(target: &Target, dense: usize) -> Vec<usize> {
    let (fast, with_slow) = target.balanced.split_at(target.balanced.partition_point(|&it| it <= target.fast_cores));
    let mut counts = thin_out(fast, dense);
    counts.extend(thin_out(&target.balanced, dense).into_iter().filter(|count| with_slow.contains(count)));
    counts
}

pub fn scan_counts(target: &Target) -> Vec<usize> {
    first_counts(target, DENSE_SCAN)
}

pub fn sweep_counts(target: &Target, options: &Options) -> Vec<usize> {
    let dense = if options.depth == Depth::Full { 16 } else { 8 };
    if options.order.is_some() {
        return thin_out(&Vec::from_iter(1..=target.order.len()), dense);
    }
    let mut counts = first_counts(target, dense);
    if options.placement == FillOrder::Smt {
        counts.extend([target.cores.midpoint(target.order.len()), target.order.len()]);
        counts.dedup();
    }
    counts
}

/// The balanced count that halves the gap below the knee of these raw points, if there is a gap.
pub fn next_count(target: &Target, mut points: Vec<Point>) -> Option<usize> {
    rates::complete_points(&mut points, false, &[]);
    let knee = knee::timed(&points, target.fast_cores).knee_cores?;
    let below = points.iter().map(|point| point.threads).filter(|&count| count < knee).max()?;
    let between: Vec<usize> = target.balanced.iter().copied().filter(|&count| below < count && count < knee).collect();
    between.get(between.len() / 2).copied().filter(|&count| points.iter().all(|point| point.threads != count))
}

/// The timing of `memsat cores`.
#[derive(Clone, Copy, Debug)]
pub struct CoreSchedule {
    cores: usize,
    pub rounds: usize,
    pub alone_seconds: f64,
    pub together_seconds: f64,
}

impl CoreSchedule {
    pub fn new(cores: usize) -> Self {
        let alone_seconds = (3.0 / cores as f64).clamp(0.01, 0.15);
        Self { cores, rounds: 7, alone_seconds, together_seconds: 0.25 }
    }

    /// With a millisecond to start each visit's thread.
    pub fn seconds(&self) -> f64 {
        self.rounds as f64 * (self.cores as f64 * (self.alone_seconds + 0.001) + self.together_seconds)
    }
}
