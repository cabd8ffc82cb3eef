//! What the hot loops do: in each turn, timer samples of a few threads.

use super::budget::Budget;
use super::census::Worker;
use super::coverage::Coverage;
use super::dense::Dense;
use super::usage;
use super::{Clock, Probe, Turn};
use crate::counters::timer::{Burst, Schedule};
use crate::measure::programs::{Detail, Programs};
use crate::record::{Check, Pattern, Topology, Usage};
use std::collections::BTreeSet;

/// So that the cost does not grow with the job.
const THREADS_AT_ONCE: usize = 4;
/// CPU time that may be spent ahead of the budgets, on reading symbols and on decoding loops for the first time.
const SPARSE_ADVANCE_SECONDS: f64 = 0.2;
const DENSE_ADVANCE_SECONDS: f64 = 0.03;
/// The same while functions with this share of the time have no pace yet.
const SEEKING_ADVANCE_SECONDS: f64 = 0.1;
const UNPACED_SHARE: f64 = 0.05;
/// Between the sparse samples of all chosen threads together. It is no divisor of the scheduler's ticks.
const SPARSE_PERIOD_SECONDS: f64 = 4.3e-3;
/// However little the chosen threads ran before, in case that they now run all the time.
const SHORTEST_PERIOD_SECONDS: f64 = 1e-3;
/// Of one core. A turn that is not sampled stays unknown, and the cost of one does not grow with the job.
const SPARSE_BUDGET: f64 = 0.01;
/// They last through a turn.
const SPARSE_SAMPLES: usize = 64;

struct Running {
    /// One thread in each turn has it.
    dense: Option<Dense>,
    sparse: Burst,
    worker: Worker,
    /// For how many threads like it it stands: one over its chance of being chosen.
    weight: f64,
}

#[derive(Default)]
pub struct HotspotProbe {
    topology: Topology,
    programs: Programs,
    running: Vec<Running>,
    /// The share of the work that was expected of the chosen threads which could not be sampled.
    refused_share: f64,
    coverage: Coverage,
    /// The functions that a burst has shown.
    paced: BTreeSet<usize>,
    dense_budget: Budget,
    sparse_budget: Budget,
    is_finished: bool,
}

/// Some threads, each with the share of the work that it is expected to stand for. Those that work more are chosen more often.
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

impl HotspotProbe {
    pub fn new(topology: &Topology) -> Self {
        Self { topology: topology.clone(), sparse_budget: Budget::of(SPARSE_BUDGET), ..Self::default() }
    }

    /// What each running thread did, with the CPU time that it stands for.
    fn collect(&mut self, clock: &dyn Clock) -> Vec<(f64, Usage)> {
        let Self { running, programs, dense_budget, sparse_budget, coverage, .. } = self;
        let mut parts = Vec::new();
        for Running { dense, sparse, worker, weight } in running.drain(..) {
            let (sparse, functions) = sparse_budget.spend(clock, || {
                let sparse = sparse.finish();
                let functions = programs.locate(worker.pid, &worker.name, &sparse.ticks, Detail::Functions);
                (sparse, functions)
            });
            let paces =
                dense_budget.spend(clock, || dense.map(|dense| dense.paces(programs, &worker)).unwrap_or_default());
            let cpu_seconds = weight * sparse.cpu_seconds;
            coverage.add_sampled(worker.thread, cpu_seconds);
            parts.extend(usage::over_time(&sparse, &functions, &paces).into_iter().map(|it| (cpu_seconds, it)));
        }
        parts
    }

    /// A long set-up must not use up the bursts that the work's functions need.
    fn dense_advance(&mut self, usage: &[Usage]) -> f64 {
        self.paced.extend(usage.iter().filter(|it| it.pattern != Pattern::Unseen).filter_map(|it| it.symbol));
        let unpaced = usage.iter().filter(|it| it.symbol.is_some_and(|symbol| !self.paced.contains(&symbol)));
        if unpaced.map(|it| it.share).sum::<f64>() > UNPACED_SHARE {
            SEEKING_ADVANCE_SECONDS
        } else {
            DENSE_ADVANCE_SECONDS
        }
    }

    fn begin(&mut self, turn: &Turn, advance: f64) {
        let mut chosen = choose(turn.workers);
        fastrand::shuffle(&mut chosen);
        // Threads that hardly work come last.
        chosen.sort_by_key(|&(_, weight)| weight < 0.5 / THREADS_AT_ONCE as f64);
        let mut wants_dense = self.dense_budget.allows(turn.now, advance);
        // Threads that wait for each other all lose what one of them loses.
        let busy_cores: f64 = chosen.iter().map(|(worker, _)| worker.utilisation).sum();
        let period_seconds = (SPARSE_PERIOD_SECONDS * busy_cores).max(SHORTEST_PERIOD_SECONDS);
        let schedule = Schedule { period_seconds, samples: SPARSE_SAMPLES };
        let all_seconds: f64 = turn.workers.iter().map(|worker| worker.seconds).sum();
        for (worker, share) in chosen {
            let sparse = match self.sparse_budget.spend(turn.clock, || Burst::start(worker.thread, schedule)) {
                Ok(sparse) => sparse,
                Err(error) => {
                    let has_ended = error.raw_os_error() == Some(libc::ESRCH);
                    self.refused_share += if has_ended { 0.0 } else { share };
                    continue;
                }
            };
            let weight = share * all_seconds / worker.seconds;
            let start =
                || Dense::start(worker, turn.workers, &self.topology, super::gauges::shortest_period(turn.root));
            let dense = std::mem::take(&mut wants_dense).then(|| self.dense_budget.spend(turn.clock, start)).flatten();
            self.dense_budget.charge(dense.as_ref().map_or(0.0, |_| Dense::INTERRUPT_SECONDS));
            self.running.push(Running { dense, sparse, worker: worker.clone(), weight });
        }
    }
}

impl Probe for HotspotProbe {
    fn observe(&mut self, turn: &mut Turn) {
        let parts = self.collect(turn.clock);
        let refused = std::mem::take(&mut self.refused_share);
        let all: f64 = parts.iter().map(|(cpu_seconds, it)| cpu_seconds * it.share).sum();
        // What the shares lack of 1 was not sampled.
        turn.newest().usage =
            Usage::blend(parts.iter().map(|(cpu_seconds, it)| ((1.0 - refused) * cpu_seconds / all, it)));
        self.coverage.settle(turn);
        self.coverage.add_candidates(turn.workers);
        let advance = self.dense_advance(&turn.newest().usage);
        if self.sparse_budget.allows(turn.now, SPARSE_ADVANCE_SECONDS) {
            self.begin(turn, advance);
        }
    }

    fn finish(&mut self) {
        self.running.clear();
        self.is_finished = true;
    }

    /// Only the functions that the samples still name are kept.
    fn report(&self, check: &mut Check) {
        let usages = Vec::from_iter(check.samples.iter_mut().flat_map(|sample| &mut sample.usage));
        let numbers = Vec::from_iter(BTreeSet::from_iter(usages.iter().filter_map(|usage| usage.symbol)));
        for usage in usages {
            usage.symbol = usage.symbol.and_then(|number| numbers.binary_search(&number).ok());
        }
        let sampling = check.sampling.get_or_insert_default();
        sampling.symbols = self.programs.symbols(&numbers, self.is_finished);
        sampling.saw_likwid = self.programs.saw_likwid;
    }
}
