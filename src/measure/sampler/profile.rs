//! The functions' time and the watchpoints' hits, from the profiler.

use super::budget::Budget;
use super::census::Worker;
use super::coverage::Coverage;
use super::{Probe, Turn};
use crate::record::raw_samples::Writer;
use crate::record::{Check, Record, Usage};
use memsat_profiler::analysis::Reducer;
use memsat_profiler::samples::{self, Hardware};
use memsat_profiler::{Profiler, Regions, Thread};
use std::fs::File;
use std::time::Instant;

/// Of one core. A turn that is not sampled stays unknown.
const BUDGET: f64 = 0.01;
/// CPU time that may be spent ahead of the budget, on reading symbols for the first time.
const ADVANCE_SECONDS: f64 = 0.2;
/// Where the job leaves most CPUs free, memsat's own time does not delay it, and counts for this much.
const WEIGHT_ON_IDLE_NODE: f64 = 0.05;

pub struct ProfileProbe {
    profiler: Profiler,
    reducer: Reducer,
    writer: Option<Writer>,
    coverage: Coverage,
    budget: Budget,
    cpu_count: usize,
    /// When the last turn ended, in the run's time and by the clock.
    run_seconds: f64,
    last_turn: Instant,
}

fn thread(worker: &Worker) -> Thread {
    Thread {
        pid: worker.pid,
        id: worker.thread,
        program: worker.program.clone(),
        faults: worker.faults,
        cpu: worker.cpu,
        utilisation: worker.utilisation,
    }
}

impl ProfileProbe {
    pub fn new(
        record: &Record,
        hardware: Hardware,
        regions: Option<Box<dyn Regions>>,
        samples_file: Option<&File>,
    ) -> Self {
        Self {
            writer: samples_file.and_then(|file| Writer::start(file, record, &hardware)),
            cpu_count: hardware.cpu_count,
            reducer: Reducer::new(hardware.clone()),
            profiler: Profiler::new(hardware, regions),
            coverage: Coverage::default(),
            budget: Budget::of(BUDGET),
            run_seconds: 0.0,
            last_turn: Instant::now(),
        }
    }

    fn take(&mut self, captured: &samples::Turn) -> Vec<Usage> {
        self.writer = self.writer.take().and_then(|writer| writer.add(captured));
        for batch in &captured.batches {
            self.coverage.add_sampled(batch.thread, batch.weighted_seconds());
        }
        Usage::of_shares(&self.reducer.take(captured))
    }
}

impl Probe for ProfileProbe {
    fn follow(&mut self, pid: u32) {
        self.profiler.follow(pid);
    }

    fn observe(&mut self, turn: &mut Turn) {
        let started = turn.clock.cost_seconds();
        self.run_seconds = turn.now;
        self.last_turn = Instant::now();
        let captured = self.profiler.end_turn(turn.now, turn.clock.seconds() - turn.clock_seconds);
        turn.newest().usage = self.take(&captured);
        self.coverage.settle(turn);
        self.coverage.add_candidates(turn.workers);
        let workers = if self.budget.allows(turn.now, ADVANCE_SECONDS) { &turn.workers[..] } else { &[] };
        self.profiler.start_turn(&Vec::from_iter(workers.iter().map(thread)));
        let busy_cores: f64 = turn.workers.iter().map(|worker| worker.utilisation).sum();
        let weight = if 2.0 * busy_cores < self.cpu_count as f64 - 1.0 { WEIGHT_ON_IDLE_NODE } else { 1.0 };
        self.budget.charge(weight * (turn.clock.cost_seconds() - started));
    }

    fn finish(&mut self) {
        let captured = self.profiler.finish(self.run_seconds, self.last_turn.elapsed().as_secs_f64());
        self.take(&captured);
        self.writer.take().into_iter().for_each(Writer::finish);
    }

    fn report(&self, check: &mut Check) {
        check.set_profile(&self.reducer);
        check.sampling.get_or_insert_default().saw_likwid = self.profiler.saw_likwid();
    }
}
