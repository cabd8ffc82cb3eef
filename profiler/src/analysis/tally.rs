//! What the samples show of each function over the whole run, apart from its time and its traffic.

use super::sharing::SharedLines;
use super::time::Activity;
use crate::samples::{Access, Batch, FaultSample};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// For each function. Further ones count as if each had next to none of its time.
const MOST_THREADS: usize = 64;
const MOST_ARRAYS: usize = 32;
/// A sweep meets a huge page in its first or its last few bytes.
const EDGE_BYTES: u64 = 4096;

/// One function's samples, over the whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Tally {
    /// Its place in `sampling.symbols`.
    pub symbol: usize,
    /// Without the kernel's, and without waiting.
    pub cpu_seconds: f64,
    /// The most of that which one thread had.
    pub busiest_thread_seconds: f64,
    /// The part at cache lines that threads take turns to write, and the part of that at atomic operations.
    pub shared_seconds: f64,
    pub atomic_seconds: f64,
    /// The place in `sampling.arrays` of those lines' array.
    pub shared_array: Option<usize>,
    /// The arrays that its samples pointed into most, the first most of all.
    pub arrays: Vec<ArrayTally>,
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

#[derive(Default)]
struct Sums {
    tally: Tally,
    by_thread: BTreeMap<u32, f64>,
    shared_by_array: BTreeMap<usize, f64>,
    by_array: BTreeMap<usize, ArrayTally>,
}

#[derive(Default)]
pub struct Tallies(BTreeMap<usize, Sums>);

fn add_to<K: Ord>(sums: &mut BTreeMap<K, f64>, parts: impl IntoIterator<Item = (K, f64)>) {
    parts.into_iter().for_each(|(key, value)| *sums.entry(key).or_default() += value);
}

fn largest<K: Copy>(sums: &BTreeMap<K, f64>) -> Option<(K, f64)> {
    sums.iter().map(|(&key, &value)| (key, value)).max_by(|a, b| a.1.total_cmp(&b.1))
}

impl Sums {
    fn include(&mut self, other: &Self) {
        self.tally.cpu_seconds += other.tally.cpu_seconds;
        self.tally.shared_seconds += other.tally.shared_seconds;
        self.tally.atomic_seconds += other.tally.atomic_seconds;
        self.tally.file_faults += other.tally.file_faults;
        self.tally.small_faults += other.tally.small_faults;
        self.tally.huge_faults += other.tally.huge_faults;
        add_to(&mut self.by_thread, other.by_thread.clone());
        add_to(&mut self.shared_by_array, other.shared_by_array.clone());
        other.by_array.values().for_each(|&part| self.add_array(part));
    }

    fn add_array(&mut self, part: ArrayTally) {
        let sum = self.by_array.entry(part.array).or_insert(ArrayTally { array: part.array, ..ArrayTally::default() });
        sum.seconds += part.seconds;
        sum.local_seconds += part.local_seconds;
        sum.remote_seconds += part.remote_seconds;
    }

    fn main_arrays(&self) -> Vec<ArrayTally> {
        let mut arrays = Vec::from_iter(self.by_array.values().copied());
        arrays.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        arrays.truncate(MOST_ARRAYS);
        arrays
    }
}

impl Tallies {
    pub fn add_batch(&mut self, batch: &Batch, activities: &[Activity], shared_lines: &SharedLines) {
        let seconds = batch.weight * batch.period_seconds;
        for (sample, &activity) in batch.samples.iter().zip(activities) {
            let works = !matches!(activity, Activity::Waiting | Activity::Spare);
            let Some(function) = sample.function.filter(|_| works) else { continue };
            let sums = self.0.entry(function).or_default();
            sums.tally.cpu_seconds += seconds;
            if sums.by_thread.len() < MOST_THREADS || sums.by_thread.contains_key(&batch.thread) {
                add_to(&mut sums.by_thread, [(batch.thread, seconds)]);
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
            let tally = &mut self.0.entry(function).or_default().tally;
            if fault.is_in_file {
                tally.file_faults += fault.weight;
                continue;
            }
            let huge_share = huge_page_bytes.filter(|&bytes| bytes > 2 * EDGE_BYTES).map_or(0.0, |bytes| {
                let is_at_edge = fault.address.wrapping_add(EDGE_BYTES) % bytes < 2 * EDGE_BYTES;
                let chance = (2 * EDGE_BYTES) as f64 / bytes as f64;
                (f64::from(is_at_edge) - chance) / (1.0 - chance)
            });
            tally.huge_faults += fault.weight * huge_share;
            tally.small_faults += fault.weight * (1.0 - huge_share);
        }
    }

    pub fn summarise(&self, new_number: impl Fn(usize) -> Option<usize>) -> Vec<Tally> {
        let mut joined = BTreeMap::<usize, Sums>::new();
        for (number, sums) in self.0.iter().filter_map(|(&number, sums)| Some((new_number(number)?, sums))) {
            joined.entry(number).or_default().include(sums);
        }
        let tally = |(symbol, sums): (usize, Sums)| Tally {
            symbol,
            busiest_thread_seconds: largest(&sums.by_thread).map_or(0.0, |(_, seconds)| seconds),
            shared_array: largest(&sums.shared_by_array).map(|(array, _)| array),
            arrays: sums.main_arrays(),
            huge_faults: sums.tally.huge_faults.max(0.0),
            ..sums.tally
        };
        joined.into_iter().map(tally).collect()
    }
}
