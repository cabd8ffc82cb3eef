//! What the hot loops do: in each turn, a burst of timer samples of a few threads.

use super::budget::Budget;
use super::census::Worker;
use super::{Probe, Turn};
use crate::counters::timer::{Burst, PERIOD_SECONDS, Taken};
use crate::measure::loops::{self, Glimpse};
use crate::measure::programs::{Located, Owner, Programs};
use crate::record::{Check, CpuSet, Pattern, Topology, Usage};
use std::collections::BTreeSet;

/// So that the cost does not grow with the job.
const THREADS_AT_ONCE: usize = 4;
/// CPU time that may be spent ahead of the budget, on reading symbols and decoding loops for the first time.
const ADVANCE_SECONDS: f64 = 0.1;
/// Fewer show no pace.
const FEWEST_TICKS: usize = 20;
/// Of a thread's CPU time: timers that fire late lose this many samples without any time in the kernel.
const LATE_TIMERS: f64 = 0.03;
const UNKNOWN_CACHE_BYTES: f64 = 32e6;

/// The cache that one thread has.
#[derive(Clone, Copy)]
pub struct CacheShare {
    pub fair_bytes: f64,
    pub whole_bytes: f64,
}

struct Running {
    burst: Burst,
    worker: Worker,
    weight: f64,
    cache: CacheShare,
}

pub struct HotspotProbe {
    topology: Topology,
    programs: Programs,
    running: Vec<Running>,
    budget: Budget,
    is_finished: bool,
}

/// Some threads, each with the share of the work that it stands for. Those that work more are chosen more often.
fn choose(workers: &[Worker]) -> Vec<(&Worker, f64)> {
    let all: f64 = workers.iter().map(|worker| worker.seconds).sum();
    if workers.len() <= THREADS_AT_ONCE {
        return workers.iter().map(|worker| (worker, worker.seconds / all)).collect();
    }
    let mut position = fastrand::f64();
    let picks = workers.iter().map(|worker| {
        position = position.fract() + worker.seconds / all * THREADS_AT_ONCE as f64;
        (worker, position.floor() / THREADS_AT_ONCE as f64)
    });
    picks.filter(|&(_, weight)| weight > 0.0).collect()
}

/// One burst, with shares that add up to 1.
pub fn usage(Taken { ticks, periods }: &Taken, located: Vec<Located>, cache: CacheShare) -> Vec<Usage> {
    let owned_by = |owner| located.iter().filter(|it| it.owner == owner).count();
    let mostly_waits = owned_by(Owner::Runtime) > owned_by(Owner::Application);
    let places = Vec::from_iter(located.iter().map(|it| (it.symbol, it.owner)));
    let glimpses =
        Vec::from_iter(ticks.iter().zip(located).map(|(tick, it)| Glimpse { seconds: tick.seconds, view: it.view }));
    let sizes = [cache.fair_bytes, (2.0 * cache.fair_bytes).min(cache.whole_bytes), cache.fair_bytes / 2.0];
    let [fair, ample, scarce] =
        sizes.map(|bytes| if ticks.len() < FEWEST_TICKS { Vec::new() } else { loops::pace(&glimpses, bytes) });
    let in_kernel = Some(1.0 - ticks.len() as f64 / periods).filter(|&it| it > LATE_TIMERS).unwrap_or(0.0);
    let share = (1.0 - in_kernel) / fair.len() as f64;
    let of_sample = |(((sample, pace), (_, ample)), (_, scarce)): (
        (&(usize, loops::Pace), &(usize, loops::Pace)),
        &(usize, loops::Pace),
    )| {
        let (symbol, owner) = places[*sample];
        let waits = pace.loaded == 0.0 && (owner == Owner::Runtime || owner == Owner::System && mostly_waits);
        Usage {
            symbol,
            pattern: if waits { Pattern::Waiting } else { pace.pattern },
            share,
            loaded_gbs: pace.loaded / 1e9,
            low: ample.loaded.min(pace.loaded) / 1e9,
            high: scarce.loaded.max(pace.loaded) / 1e9,
            written_gbs: pace.written / 1e9,
        }
    };
    let mut all = Vec::from_iter(fair.iter().zip(&ample).zip(&scarce).map(of_sample));
    all.push(Usage {
        pattern: if mostly_waits { Pattern::Waiting } else { Pattern::Kernel },
        share: in_kernel,
        ..Usage::default()
    });
    all
}

impl HotspotProbe {
    pub fn new(topology: &Topology) -> Self {
        let (topology, budget) = (topology.clone(), Budget::default());
        Self { topology, programs: Programs::default(), running: Vec::new(), budget, is_finished: false }
    }

    fn cache_share(&self, cpu: u32, workers: &[Worker]) -> CacheShare {
        let busiest = workers.iter().map(|worker| worker.seconds).fold(0.0, f64::max);
        let mut cache = CacheShare { fair_bytes: 0.0, whole_bytes: 0.0 };
        let instances = [2, 3].into_iter().flat_map(|level| self.topology.caches_at(level));
        for (cpus, bytes) in instances.filter(|(cpus, _): &(&CpuSet, _)| cpus.contains(cpu)) {
            let sharers: f64 =
                workers.iter().filter(|worker| cpus.contains(worker.cpu)).map(|it| it.seconds / busiest).sum();
            cache.whole_bytes += bytes.unwrap_or(0) as f64;
            cache.fair_bytes += bytes.unwrap_or(0) as f64 / sharers.max(1.0);
        }
        if cache.whole_bytes > 0.0 {
            return cache;
        }
        CacheShare { fair_bytes: UNKNOWN_CACHE_BYTES / workers.len() as f64, whole_bytes: UNKNOWN_CACHE_BYTES }
    }

    fn collect(&mut self) -> Vec<Usage> {
        let mut parts = Vec::new();
        for Running { burst, worker, weight, cache } in std::mem::take(&mut self.running) {
            let taken = burst.finish();
            let located = self.programs.locate_all(worker.pid, &worker.name, &taken.ticks);
            // It has slept, or ended before its code was known.
            let has_gone = !taken.ticks.is_empty() && located.iter().all(|it| it.symbol.is_none());
            if taken.periods >= FEWEST_TICKS as f64 && !has_gone {
                parts.extend(usage(&taken, located, cache).into_iter().map(|it| (weight, it)));
            }
        }
        let all: f64 = parts.iter().map(|(weight, it)| weight * it.share).sum();
        Usage::blend(parts.iter().map(|(weight, it)| (weight / all, it)))
    }

    fn begin(&mut self, workers: &[Worker]) {
        for (worker, weight) in choose(workers) {
            let cache = self.cache_share(worker.cpu, workers);
            self.running.extend(Burst::start(worker.thread, PERIOD_SECONDS).map(|burst| Running {
                burst,
                worker: worker.clone(),
                weight,
                cache,
            }));
        }
    }
}

impl Probe for HotspotProbe {
    fn observe(&mut self, turn: &mut Turn) {
        let mut budget = std::mem::take(&mut self.budget);
        // Twice the usual share of a core.
        let goes_on = budget.allows(2.0 * turn.now, ADVANCE_SECONDS);
        turn.newest().usage = budget.spend(turn.clock, || self.collect());
        if goes_on {
            budget.spend(turn.clock, || self.begin(turn.workers));
        }
        self.budget = budget;
    }

    fn finish(&mut self) {
        self.running.clear();
        self.is_finished = true;
    }

    /// Only the functions that the samples still name are kept.
    fn report(&self, check: &mut Check) {
        let covered = check.regions.iter_mut().flat_map(|region| &mut region.covered);
        covered.for_each(|sample| sample.usage.clear());
        let usages = Vec::from_iter(check.samples.iter_mut().flat_map(|sample| &mut sample.usage));
        let numbers = Vec::from_iter(BTreeSet::from_iter(usages.iter().filter_map(|usage| usage.symbol)));
        for usage in usages {
            usage.symbol = usage.symbol.and_then(|number| numbers.binary_search(&number).ok());
        }
        check.sampling.get_or_insert_default().symbols = self.programs.symbols(&numbers, self.is_finished);
    }
}
