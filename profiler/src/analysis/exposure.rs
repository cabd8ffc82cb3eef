//! What the watched threads did during a window, from the timer samples of the same time.

use super::thresholds::{FEWEST_IN_WINDOW, NEAREST_SAMPLES, RECENT_SECONDS};
use super::time::{Activity, kernel_share};
use super::window::Exposure;
use crate::samples::{Batch, Code, Hit, WatchedTeam};
use std::collections::HashMap;
use std::ops::Range;

struct RecentSample {
    seconds: f64,
    /// The CPU time that it stands for.
    cpu_seconds: f64,
    function: Option<usize>,
    /// The function that holds its instruction.
    holder: Option<usize>,
    is_slowed_copy: bool,
    is_split_store: bool,
}

struct RecentBatch {
    times: Range<f64>,
    cpu_seconds: f64,
    kernel_share: f64,
}

#[derive(Default)]
struct RecentProcess {
    samples: Vec<RecentSample>,
    batches: Vec<RecentBatch>,
}

#[derive(Default)]
pub struct Recent(HashMap<u32, RecentProcess>);

impl RecentProcess {
    /// The CPU time that its batches stand for in these times, and the kernel's part of that.
    fn cpu_seconds_during(&self, times: &Range<f64>) -> (f64, f64) {
        let during = |batch: &RecentBatch| {
            let overlap = batch.times.end.min(times.end) - batch.times.start.max(times.start);
            batch.cpu_seconds * (overlap / (batch.times.end - batch.times.start)).max(0.0)
        };
        (self.batches.iter().map(during).sum(), self.batches.iter().map(|it| during(it) * it.kernel_share).sum())
    }

    /// The kernel's time in all batches that reach into these times.
    fn kernel_seconds_around(&self, times: &Range<f64>) -> f64 {
        let around = self.batches.iter().filter(|it| it.times.start < times.end && times.start < it.times.end);
        around.map(|it| it.cpu_seconds * it.kernel_share).sum()
    }

    fn nearest(&self, seconds: f64) -> Vec<&RecentSample> {
        let mut nearest = Vec::from_iter(&self.samples);
        nearest.sort_by(|a, b| (a.seconds - seconds).abs().total_cmp(&(b.seconds - seconds).abs()));
        nearest.truncate(NEAREST_SAMPLES);
        nearest
    }
}

impl Recent {
    pub fn add(&mut self, batch: &Batch, activities: &[Activity], end_seconds: f64) {
        let process = self.0.entry(batch.pid).or_default();
        let cpu_seconds = batch.weighted_seconds();
        process.batches.push(RecentBatch {
            times: batch.start_seconds..end_seconds,
            cpu_seconds,
            kernel_share: kernel_share(batch),
        });
        process.samples.extend(batch.samples.iter().zip(activities).map(|(sample, activity)| RecentSample {
            seconds: sample.seconds,
            cpu_seconds: batch.weight * batch.period_seconds,
            function: sample.function,
            holder: sample.code.function,
            is_split_store: sample.is_split_store,
            is_slowed_copy: matches!(activity, Activity::Copying { .. } | Activity::CopyingUnsteadily),
        }));
    }

    pub fn forget_before(&mut self, now: f64) {
        for process in self.0.values_mut() {
            process.samples.retain(|sample| now - sample.seconds < RECENT_SECONDS);
            process.batches.retain(|batch| now - batch.times.end < RECENT_SECONDS);
        }
        self.0.retain(|_, process| !process.batches.is_empty());
    }

    /// A hit has no stack, so it takes the caller of the nearest timer sample in the same function.
    pub fn with_caller(&self, hit: &Hit) -> Code {
        let samples = self.0.get(&hit.pid).map_or(&[][..], |process| &process.samples);
        let alike = samples.iter().filter(|sample| sample.holder == hit.code.function);
        let nearest = alike.min_by(|a, b| (a.seconds - hit.seconds).abs().total_cmp(&(b.seconds - hit.seconds).abs()));
        Code { function: nearest.map_or(hit.code.function, |sample| sample.function), ..hit.code }
    }

    /// Each part with whether it was at a store that crosses a line. `None` if the process has no recent samples.
    pub fn exposure(
        &self,
        watched: &WatchedTeam,
        times: &Range<f64>,
        slows_kernel: bool,
    ) -> Option<Vec<(Exposure, bool)>> {
        let process = self.0.get(&watched.pid).filter(|process| !process.samples.is_empty())?;
        let inside = Vec::from_iter(process.samples.iter().filter(|sample| times.contains(&sample.seconds)));
        let (all_seconds, kernel_seconds) = process.cpu_seconds_during(times);
        let total = |samples: &[&RecentSample]| samples.iter().map(|sample| sample.cpu_seconds).sum::<f64>();
        let user_share = match kernel_seconds {
            0.0 => 1.0,
            // The kernel took more of the window than of the rest of its turns, but no more than it had in them.
            _ if slows_kernel => {
                (total(&inside).max(all_seconds - process.kernel_seconds_around(times)) / all_seconds).min(1.0)
            }
            _ => 1.0 - kernel_seconds / all_seconds,
        };
        let profile =
            if inside.len() >= FEWEST_IN_WINDOW { inside } else { process.nearest(times.start.midpoint(times.end)) };
        let scale = watched.cpu_seconds * user_share / total(&profile);
        let exposure = |sample: &&RecentSample| Exposure {
            symbol: sample.function,
            cpu_seconds: (scale * sample.cpu_seconds) as f32,
        };
        Some(
            profile
                .iter()
                .filter(|sample| !sample.is_slowed_copy)
                .map(|it| (exposure(it), it.is_split_store))
                .collect(),
        )
    }
}
