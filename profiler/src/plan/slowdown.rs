//! What share of a job's time timers and watchpoints take while they are on, apart from their samples and hits.

use crate::analysis::kernel_share;
use crate::samples::{Batch, Hardware};

/// Of the time of a hit, which a thread's timer or its watchpoints add each time that it gets a CPU.
const SWITCH_OF_HIT: f64 = 0.5;
/// Where no hit was timed, as in a virtual machine.
const USUAL_HIT_SECONDS: f64 = 6e-6;
/// Of the run's time, which timers may take in that way.
const TIMERS_SHARE: f64 = 0.005;
const USUAL_TURN_SECONDS: f64 = 0.2;
/// From these loads of a core on, slowed stores cost nothing. It and the square were fitted to eight codes on Ice Lake.
const HIDING_BYTES_A_SECOND: f64 = 8.5e9;
/// Enough for a few samples.
const SHORTEST_TIMER_SECONDS: f64 = 0.0045;

/// `switch_rate` is for each second of CPU time, and `busy_cores` is what the threads with events keep busy.
pub fn by_switches(hardware: &Hardware, switch_rate: f64, busy_cores: f64) -> f64 {
    let hit_seconds = hardware.watchpoints.map_or(USUAL_HIT_SECONDS, |costs| costs.hit_seconds);
    // Threads that seldom have a CPU lose little of the run's time, however often they wake.
    let added = switch_rate * busy_cores.min(1.0) * SWITCH_OF_HIT * hit_seconds;
    added / (1.0 + added)
}

/// For how long timers may run in a turn, unless they can run all through it.
pub fn timer_seconds(slowdown: f64) -> Option<f64> {
    (slowdown > TIMERS_SHARE).then(|| (USUAL_TURN_SECONDS * TIMERS_SHARE / slowdown).max(SHORTEST_TIMER_SECONDS))
}

/// The kernel clears and copies pages with string instructions too. `None` if there is no sample to tell.
pub fn by_copies(hardware: &Hardware, batches: &[Batch]) -> Option<f64> {
    let Some(costs) = hardware.watchpoints.filter(|_| hardware.slows_copies()) else { return Some(0.0) };
    let slowed = |batch: &Batch| {
        let strings = batch.samples.iter().filter(|sample| sample.code.access.is_string()).count();
        let in_kernel = kernel_share(batch);
        in_kernel + (1.0 - in_kernel) * strings as f64 / batch.samples.len().max(1) as f64
    };
    let all: f64 = batches.iter().map(Batch::weighted_seconds).sum();
    let share = batches.iter().map(|batch| batch.weighted_seconds() * slowed(batch)).sum::<f64>() / all;
    (all > 0.0).then(|| share * (1.0 - 1.0 / costs.copy_slowdown))
}

/// The share of the job's time at stores that watchpoints slow.
pub fn at_split_stores(hardware: &Hardware, batches: &[Batch]) -> f64 {
    let seconds = |batch: &Batch| {
        batch.weight * batch.period_seconds * batch.samples.iter().filter(|it| it.is_split_store).count() as f64
    };
    let all: f64 = batches.iter().map(Batch::weighted_seconds).sum();
    if hardware.slows_split_stores() && all > 0.0 { batches.iter().map(seconds).sum::<f64>() / all } else { 0.0 }
}

/// What the job loses of that time while they are armed. A core that loads much would have waited for the memory anyway.
pub fn lost_at_split_stores(loaded_bytes: f64, cpu_seconds: f64) -> f64 {
    1.0 - (loaded_bytes / cpu_seconds.max(1e-9) / HIDING_BYTES_A_SECOND).min(1.0).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{Access, Code, TimerSample, WatchpointCosts};

    #[test]
    fn timers_on_a_few_of_many_threads_that_share_a_core_run_all_the_time() {
        let limit = |busy_cores| timer_seconds(by_switches(&Hardware::default(), 5000.0, busy_cores));
        assert!(limit(0.125).is_none() && limit(1.0).is_some() && limit(64.0) == limit(1.0));
    }

    #[test]
    fn string_instructions_and_the_kernel_count_only_where_copies_are_slowed() {
        let sample = |access| TimerSample { code: Code { access, ..Code::default() }, ..TimerSample::default() };
        // Half of its four samples are missing.
        let samples = vec![sample(Access::Copy), sample(Access::Load)];
        let batches = [Batch { cpu_seconds: 4.5, period_seconds: 1.0, weight: 1.0, samples, ..Batch::default() }];
        let with = |copy_slowdown| Hardware {
            watchpoints: Some(WatchpointCosts { copy_slowdown, ..WatchpointCosts::default() }),
            ..Hardware::default()
        };
        assert_eq!(
            [by_copies(&with(1.0), &batches), by_copies(&with(4.0), &batches), by_copies(&with(4.0), &[])],
            [Some(0.0), Some(0.5625), None]
        );
    }
}
