//! A burst of samples of one thread, close enough together to follow its loops.

use super::census::{Worker, count};
use super::usage::{self, CacheShare};
use crate::counters::timer::{Burst, Schedule};
use crate::measure::loops::Siblings;
use crate::measure::programs::{Detail, Programs};
use crate::record::{CpuSet, Topology, Usage};

/// A core loads a few megabytes in one period, which is about its share of the cache.
const OWN: Schedule = Schedule { period_seconds: 250e-6, samples: 112 };
/// Of another thread of its process, in the same time.
const SIBLING: Schedule = Schedule { period_seconds: 3e-3, samples: 8 };
const UNKNOWN_CACHE_BYTES: f64 = 32e6;

pub struct Dense {
    own: Burst,
    sibling: Option<Burst>,
    threads: f64,
    cache: CacheShare,
}

fn cache_share(topology: &Topology, cpu: u32, workers: &[Worker]) -> CacheShare {
    let mut cache = CacheShare { fair_bytes: 0.0, whole_bytes: 0.0 };
    let instances = [2, 3].into_iter().flat_map(|level| topology.caches_at(level));
    for (cpus, bytes) in instances.filter(|(cpus, _): &(&CpuSet, _)| cpus.contains(cpu)) {
        cache.whole_bytes += bytes.unwrap_or(0) as f64;
        cache.fair_bytes += bytes.unwrap_or(0) as f64 / count(workers, |it| cpus.contains(it.cpu)).max(1.0);
    }
    if cache.whole_bytes > 0.0 {
        return cache;
    }
    CacheShare { fair_bytes: UNKNOWN_CACHE_BYTES / workers.len() as f64, whole_bytes: UNKNOWN_CACHE_BYTES }
}

impl Dense {
    /// What a burst takes from the job. A sample costs about 10 µs in a virtual machine.
    pub const INTERRUPT_SECONDS: f64 = (OWN.samples + SIBLING.samples) as f64 * 10e-6;

    pub fn start(worker: &Worker, workers: &[Worker], topology: &Topology, shortest_period: f64) -> Option<Self> {
        let is_sibling =
            |it: &&Worker| it.pid == worker.pid && it.thread != worker.thread && it.seconds > worker.seconds / 2.0;
        let sibling = fastrand::choice(Vec::from_iter(workers.iter().filter(is_sibling)));
        Some(Self {
            own: Burst::start(
                worker.thread,
                Schedule { period_seconds: OWN.period_seconds.max(shortest_period), ..OWN },
            )
            .ok()?,
            sibling: sibling.and_then(|sibling| Burst::start(sibling.thread, SIBLING).ok()),
            threads: count(workers, |it| it.pid == worker.pid),
            cache: cache_share(topology, worker.cpu, workers),
        })
    }

    /// For each function and pattern, with shares of the burst.
    pub fn paces(self, programs: &mut Programs, worker: &Worker) -> Vec<Usage> {
        let (own, sibling) = (self.own.finish().ticks, self.sibling.map(|it| it.finish().ticks).unwrap_or_default());
        let [located, others] =
            [&own, &sibling].map(|ticks| programs.locate(worker.pid, &worker.name, ticks, Detail::Loops));
        let views = Vec::from_iter(others.into_iter().filter_map(|it| it.view));
        Usage::add_up(usage::of_loops(&own, located, Siblings { views: &views, threads: self.threads }, self.cache))
    }
}
