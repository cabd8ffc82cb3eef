//! Timing a set of workloads in turns, so that drift spreads over all of them.

use super::bench::{Counting, Stopwatch};
use super::session::Session;
use crate::plan::{Effort, KernelRun, Workload, tuning};
use crate::record::{ElementBytes, Timing, Visit};
use anyhow::Result;

/// The warm-up must last this long to tell the time of a pass.
const WARM_UP_SECONDS: f64 = 0.004;

/// A workload with no samples yet.
pub fn unvisited(workload: Workload) -> KernelRun {
    let traffic = workload.job.traffic();
    let timing = Timing {
        variant: tuning::variant(workload.job.tuning),
        element_bytes: ElementBytes {
            read: traffic.read,
            write_allocate: traffic.write_allocate,
            write: traffic.write,
        },
        ..Timing::default()
    };
    KernelRun { workload, timing, array_bytes: 0, channels: Vec::new() }
}

pub fn was_visited(run: &KernelRun) -> bool {
    !run.timing.visits.is_empty()
}

/// Visits each run as often as `effort` wants, in a step that began at `begun`. Odd rounds go backwards.
pub fn go_round(session: &mut Session, runs: &mut [KernelRun], effort: Effort, begun: f64) -> Result<()> {
    for round in 0..effort.rounds {
        // A round that has begun is finished, so that all points have met the same drift.
        let seconds_taken = session.seconds() - begun;
        for turn in 0..runs.len() {
            let run = &mut runs[if round % 2 == 0 { turn } else { runs.len() - 1 - turn }];
            if !effort.wants_visit(&run.timing, round, seconds_taken) {
                continue;
            }
            if !session.goes_on() {
                return Ok(());
            }
            visit(session, run, effort)?;
        }
    }
    Ok(())
}

/// Returns the seconds of one pass.
fn warm_up(stopwatch: &mut dyn Stopwatch, mut pass: f64) -> f64 {
    let mut passes = 1;
    while pass * (passes as f64) < WARM_UP_SECONDS {
        passes = (1.5 * WARM_UP_SECONDS / pass).ceil() as u64;
        pass = stopwatch.sample(1, passes)[0];
    }
    pass
}

fn take_samples(stopwatch: &mut dyn Stopwatch, effort: Effort) -> (Vec<f64>, Option<Counting>) {
    let (first, counting) = stopwatch.sample_counted(1, 1);
    if effort.is_long_pass(first[0], 3.0 * stopwatch.array_bytes() as f64) {
        let is_whole = counting.as_ref().is_none_or(Counting::is_whole);
        return if is_whole { (first, counting) } else { stopwatch.sample_counted(2, 1) };
    }
    let sampling = effort.sampling(warm_up(stopwatch, first[0]));
    stopwatch.sample_counted(sampling.samples, sampling.passes_each)
}

pub fn visit(session: &mut Session, run: &mut KernelRun, effort: Effort) -> Result<()> {
    let KernelRun { workload, timing, array_bytes, channels } = run;
    let mut samples = 0;
    session.bench.time(workload, &mut |stopwatch| {
        let (seconds, counting) = take_samples(stopwatch, effort);
        samples = seconds.len();
        timing.seconds.extend(seconds);
        timing.elements = stopwatch.elements();
        timing.clock_ghz.extend(stopwatch.clock_ghz());
        *array_bytes = stopwatch.array_bytes();
        if let Some(counting) = counting {
            timing.counted.push(counting.counted);
            *channels = counting.channels;
        }
    })?;
    timing.visits.push(Visit { samples, load: session.look() });
    Ok(())
}
