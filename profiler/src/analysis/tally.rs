//! What the samples show of each function over the whole run, apart from its time and its traffic.

use super::flops::LoopTally;
use super::sharing::SharedLines;
use super::time::Activity;
use crate::samples::{Access, Batch, FaultSample};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// For each function. Further ones count as if each had next to none of its time.
const MOST_THREADS: usize = 64;
const MOST_ARRAYS: usize = 32;
const MOST_STACKS: usize = 8;
/// Of all functions together. Time at further ones counts at none.
const MOST_SITES: usize = 100_000;
/// A sweep meets a huge page in its first or its last few bytes.
const EDGE_BYTES: u64 = 4096;
/// Standard errors, by which the faults at edges must exceed those due to chance.
const CHANCE_ERRORS: f64 = 3.0;

/// One function's samples, over the whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Tally {
    /// Its place in `sampling.symbols`.
    pub symbol: usize,
    /// Without the kernel's, and without waiting.
    pub cpu_seconds: f64,
    /// The most of that which one thread had, and its standard error, which is large where few of the threads are sampled.
    pub busiest_thread_seconds: f64,
    pub busiest_thread_error: f64,
    /// The part at cache lines that threads take turns to write, and the part of that at atomic operations.
    pub shared_seconds: f64,
    pub atomic_seconds: f64,
    /// The place in `sampling.arrays` of those lines' array.
    pub shared_array: Option<usize>,
    /// The arrays that its samples pointed into most, the first most of all.
    pub arrays: Vec<ArrayTally>,
    /// Its arithmetic, the longest loop first.
    pub loops: Vec<LoopTally>,
    /// Those that were sampled most often, the first most of all.
    pub stacks: Vec<StackTally>,
    /// The page faults of the sampled thread: in files, and on small and huge anonymous pages.
    pub file_faults: f64,
    pub small_faults: f64,
    pub huge_faults: f64,
}

/// The CPU time of a function's samples that pointed into one array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ArrayTally {
    /// Its place in `sampling.arrays`.
    pub array: usize,
    pub seconds: f64,
    /// The parts whose pages were on the thread's own NUMA node, and on another. Both are 0 where there is one node.
    pub local_seconds: f64,
    pub remote_seconds: f64,
}

/// One way in which a function was called, as far up as a sample's stack reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct StackTally {
    /// The outermost first.
    pub callers: Vec<String>,
    /// Of the function's time.
    pub share: f64,
}

/// One thread's time in one function.
#[derive(Clone, Copy, Default)]
struct ThreadTime {
    seconds: f64,
    variance: f64,
    /// The turn in which the thread was last chosen anew, and its time since.
    chosen_in: usize,
    seconds_since: f64,
}

#[derive(Default)]
struct Sums {
    tally: Tally,
    /// Of `huge_faults` if all pages were small, and the most faults that one sample stood for.
    huge_variance: f64,
    largest_fault_weight: f64,
    by_thread: BTreeMap<u32, ThreadTime>,
    shared_by_array: BTreeMap<usize, f64>,
    by_array: BTreeMap<usize, ArrayTally>,
    by_stack: BTreeMap<usize, f64>,
}

#[derive(Default)]
pub struct Tallies {
    by_function: BTreeMap<usize, Sums>,
    /// By function and instruction.
    by_site: BTreeMap<(usize, u32), f64>,
    turns: usize,
    /// Of the last turn.
    untimed_share: f64,
    /// For each thread of the last turn, the turn since which it has had a timer.
    chosen_in: BTreeMap<u32, usize>,
}

fn add_to<K: Ord>(sums: &mut BTreeMap<K, f64>, parts: impl IntoIterator<Item = (K, f64)>) {
    parts.into_iter().for_each(|(key, value)| *sums.entry(key).or_default() += value);
}

fn largest<K: Copy>(sums: &BTreeMap<K, f64>) -> Option<(K, f64)> {
    sums.iter().map(|(&key, &value)| (key, value)).max_by(|a, b| a.1.total_cmp(&b.1))
}

impl ThreadTime {
    /// All samples that follow from one choice of the thread stand or fall with that choice.
    fn add(&mut self, seconds: f64, weight: f64, chosen_in: usize) {
        let before = if self.chosen_in == chosen_in { self.seconds_since } else { 0.0 };
        self.variance += seconds * seconds + 2.0 * before * seconds * (1.0 - 1.0 / weight).max(0.0);
        self.seconds += seconds;
        self.seconds_since = before + seconds;
        self.chosen_in = chosen_in;
    }
}

impl Sums {
    fn include(&mut self, other: &Self) {
        self.tally.cpu_seconds += other.tally.cpu_seconds;
        self.tally.shared_seconds += other.tally.shared_seconds;
        self.tally.atomic_seconds += other.tally.atomic_seconds;
        self.tally.file_faults += other.tally.file_faults;
        self.tally.small_faults += other.tally.small_faults;
        self.tally.huge_faults += other.tally.huge_faults;
        self.huge_variance += other.huge_variance;
        self.largest_fault_weight = self.largest_fault_weight.max(other.largest_fault_weight);
        for (&thread, part) in &other.by_thread {
            let sum = self.by_thread.entry(thread).or_default();
            sum.seconds += part.seconds;
            sum.variance += part.variance;
        }
        add_to(&mut self.shared_by_array, other.shared_by_array.clone());
        add_to(&mut self.by_stack, other.by_stack.clone());
        other.by_array.values().for_each(|&part| self.add_array(part));
    }

    /// One sample that meets an edge by chance would stand for gigabytes.
    fn huge_faults(&self) -> f64 {
        let by_chance = self.largest_fault_weight + CHANCE_ERRORS * self.huge_variance.sqrt();
        if self.tally.huge_faults > by_chance { self.tally.huge_faults } else { 0.0 }
    }

    fn add_array(&mut self, part: ArrayTally) {
        let sum = self.by_array.entry(part.array).or_insert(ArrayTally { array: part.array, ..ArrayTally::default() });
        sum.seconds += part.seconds;
        sum.local_seconds += part.local_seconds;
        sum.remote_seconds += part.remote_seconds;
    }

    fn main_stacks(&self, names: &[Vec<String>]) -> Vec<StackTally> {
        let all: f64 = self.by_stack.values().sum();
        let tally = |(&stack, seconds): (&usize, &f64)| {
            let callers = names.get(stack)?.iter().map(|name| crate::names::short(name)).collect();
            Some(StackTally { callers, share: seconds / all })
        };
        let mut stacks = Vec::from_iter(self.by_stack.iter().filter_map(tally));
        stacks.sort_by(|a, b| b.share.total_cmp(&a.share));
        stacks.truncate(MOST_STACKS);
        stacks
    }

    fn main_arrays(&self) -> Vec<ArrayTally> {
        let mut arrays = Vec::from_iter(self.by_array.values().copied());
        arrays.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        arrays.truncate(MOST_ARRAYS);
        arrays
    }
}

impl Tallies {
    pub fn begin_turn(&mut self, batches: &[Batch], untimed_share: f64) {
        self.untimed_share = untimed_share;
        if !batches.is_empty() {
            self.turns += 1;
            let chosen_in = |it: &Batch| (it.thread, self.chosen_in.get(&it.thread).copied().unwrap_or(self.turns));
            self.chosen_in = batches.iter().map(chosen_in).collect();
        }
    }

    pub fn add_batch(&mut self, batch: &Batch, activities: &[Activity], shared_lines: &SharedLines) {
        let seconds = batch.weight * batch.period_seconds / (1.0 - self.untimed_share);
        for (sample, &activity) in batch.samples.iter().zip(activities) {
            let works = !matches!(activity, Activity::Waiting | Activity::Spare);
            let Some(function) = sample.function.filter(|_| works) else { continue };
            let sums = self.by_function.entry(function).or_default();
            sums.tally.cpu_seconds += seconds;
            add_to(&mut sums.by_stack, sample.stack.map(|stack| (stack, seconds)));
            let has_room = self.by_site.len() < MOST_SITES || self.by_site.contains_key(&(function, sample.code.site));
            add_to(&mut self.by_site, [((function, if has_room { sample.code.site } else { 0 }), seconds)]);
            if sums.by_thread.len() < MOST_THREADS || sums.by_thread.contains_key(&batch.thread) {
                sums.by_thread.entry(batch.thread).or_default().add(
                    seconds,
                    batch.weight,
                    self.chosen_in[&batch.thread],
                );
            }
            if shared_lines.hold(batch.pid, sample) {
                sums.tally.shared_seconds += seconds;
                sums.tally.atomic_seconds += if sample.code.access == Access::Atomic { seconds } else { 0.0 };
                add_to(&mut sums.shared_by_array, sample.array.map(|array| (array, seconds)));
            } else if let Some(array) = sample.array {
                let [local_seconds, remote_seconds] =
                    [false, true].map(|it| if sample.is_remote == Some(it) { seconds } else { 0.0 });
                sums.add_array(ArrayTally { array, seconds, local_seconds, remote_seconds });
            }
        }
    }

    /// A sample does not give its page's size, so faults at the edge of a huge page count as such, less those due to chance.
    pub fn add_faults(&mut self, faults: &[FaultSample], huge_page_bytes: Option<u64>) {
        for fault in faults {
            let Some(function) = fault.function else { continue };
            let sums = self.by_function.entry(function).or_default();
            if fault.is_in_file {
                sums.tally.file_faults += fault.weight;
                continue;
            }
            let mut huge_share = 0.0;
            if let Some(bytes) = huge_page_bytes.filter(|&bytes| bytes > 2 * EDGE_BYTES) {
                let is_at_edge = fault.address.wrapping_add(EDGE_BYTES) % bytes < 2 * EDGE_BYTES;
                let chance = (2 * EDGE_BYTES) as f64 / bytes as f64;
                huge_share = (f64::from(is_at_edge) - chance) / (1.0 - chance);
                sums.huge_variance += fault.weight.powi(2) * chance / (1.0 - chance);
                sums.largest_fault_weight = sums.largest_fault_weight.max(fault.weight);
            }
            sums.tally.huge_faults += fault.weight * huge_share;
            sums.tally.small_faults += fault.weight * (1.0 - huge_share);
        }
    }

    /// Each function and instruction, with its CPU time.
    pub fn sites(&self) -> impl Iterator<Item = (usize, u32, f64)> {
        self.by_site.iter().map(|(&(function, site), &seconds)| (function, site, seconds))
    }

    pub fn summarise(&self, stacks: &[Vec<String>], new_number: impl Fn(usize) -> Option<usize>) -> Vec<Tally> {
        let mut joined = BTreeMap::<usize, Sums>::new();
        for (number, sums) in self.by_function.iter().filter_map(|(&number, sums)| Some((new_number(number)?, sums))) {
            joined.entry(number).or_default().include(sums);
        }
        let tally = |(symbol, sums): (usize, Sums)| {
            let busiest =
                sums.by_thread.values().copied().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap_or_default();
            Tally {
                symbol,
                busiest_thread_seconds: busiest.seconds,
                busiest_thread_error: busiest.variance.sqrt(),
                shared_array: largest(&sums.shared_by_array).map(|(array, _)| array),
                arrays: sums.main_arrays(),
                stacks: sums.main_stacks(stacks),
                huge_faults: sums.huge_faults(),
                ..sums.tally
            }
        };
        joined.into_iter().map(tally).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::TimerSample;

    /// The error as a share of the busiest thread's time, in 100 turns of ten samples.
    fn error(thread_of_turn: fn(u32) -> u32, weight: f64) -> f64 {
        let mut tallies = Tallies::default();
        for turn in 0..100 {
            let samples = vec![TimerSample { function: Some(0), ..TimerSample::default() }; 10];
            let batches =
                [Batch { thread: thread_of_turn(turn), weight, period_seconds: 0.01, samples, ..Batch::default() }];
            tallies.begin_turn(&batches, 0.0);
            tallies.add_batch(
                &batches[0],
                &[Activity::Running; 10],
                &super::super::sharing::shared_lines(&batches, 64),
            );
        }
        let tally = &tallies.summarise(&[], Some)[0];
        tally.busiest_thread_error / tally.busiest_thread_seconds
    }

    #[test]
    fn faults_are_of_huge_pages_only_if_more_are_at_their_edges_than_by_chance() {
        let huge_faults = |at_edge: u64| {
            let address = |number: u64| (number << 21) + if number < at_edge { 0 } else { 1 << 20 };
            let fault = |it| FaultSample { weight: 1e3, function: Some(0), address: address(it), is_in_file: false };
            let mut tallies = Tallies::default();
            tallies.add_faults(&Vec::from_iter((0..370).map(fault)), Some(1 << 21));
            tallies.summarise(&[], Some)[0].huge_faults.round()
        };
        assert_eq!([0, 4, 370].map(huge_faults), [0.0, 0.0, 370e3]);
    }

    #[test]
    fn a_threads_time_is_as_sure_as_the_number_of_times_that_it_was_chosen() {
        assert!(error(|_| 1, 1.0) < 0.04);
        assert!((0.15..0.2).contains(&error(|turn| turn % 4, 4.0)));
        assert!(error(|turn| turn / 25, 16.0) > 0.95);
    }
}
