//! How much of the application's CPU time its samples stand for.
//!
//! A probe chooses among the threads that worked before, so it knows nothing of those that have started or woken since.

use super::Turn;
use super::census::Worker;
use crate::record::{Pattern, Usage};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Coverage {
    /// The threads that could be chosen, each with the CPU time that its own samples stand for.
    candidates: BTreeMap<u32, f64>,
}

impl Coverage {
    pub fn add_candidates(&mut self, workers: &[Worker]) {
        workers.iter().for_each(|worker| _ = self.candidates.entry(worker.thread).or_default());
    }

    /// This counts for a thread that ends before the next look at all threads.
    pub fn add_sampled(&mut self, thread: u32, cpu_seconds: f64) {
        *self.candidates.entry(thread).or_default() += cpu_seconds;
    }

    /// After a look at all threads, marks the others' share of each sample as unsampled.
    pub fn settle(&mut self, turn: &mut Turn) {
        let Some(worked) = &turn.worked else { return };
        let candidates = std::mem::take(&mut self.candidates);
        let covered_seconds: f64 =
            candidates.iter().map(|(thread, own)| worked.by_thread.get(thread).unwrap_or(own)).sum();
        let covered = covered_seconds / worked.seconds;
        if covered < 1.0 {
            let unsampled = Usage { pattern: Pattern::Unsampled, share: 1.0, ..Usage::default() };
            for sample in turn.samples.iter_mut().filter(|sample| !sample.usage.is_empty()) {
                let sampled = sample.usage.iter().map(|usage| (covered, usage));
                sample.usage = Usage::blend(sampled.chain([(1.0 - covered, &unsampled)]));
            }
        }
    }
}
