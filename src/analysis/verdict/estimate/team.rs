//! How many cores a job occupies, and how much of their time goes to serial code and to waiting.

use super::super::path::Paths;
use super::moments::{Moment, Part};
use super::profile::Profile;
use crate::record::{Check, Pattern};
use crate::thresholds::{
    AWAKE_CORES, NOISE_ERRORS, ONE_THREAD, OVERSUBSCRIBED, RUN_SHARE, SEEN_WAITING, SHARED_WORK, TEAM_TIME,
    WAKING_CORES,
};
use memsat_profiler::analysis::Tally;
use std::collections::BTreeMap;

/// Waiting for a GPU is no imbalance between cores.
const GPU_LIBRARIES: [&str; 4] = ["libcuda", "libhsa-runtime", "libamdhip", "libze_"];

#[derive(Default)]
pub struct Team {
    /// Those that it has in its parallel part, at work or waiting. At least 1.
    pub cores: f64,
    /// The same, with the hardware threads of one core as one.
    pub physical_cores: f64,
    /// The time for which it was awake, and the CPU time of its own code in that.
    pub seconds: f64,
    pub working_seconds: f64,
    /// By function, the wall time that it would save if it ran on all cores, where it runs on one while others are idle.
    pub serial: BTreeMap<usize, f64>,
    /// The wall time that would be saved if the other waiting were gone.
    pub waiting_seconds: f64,
    /// The wall time that it spins for a GPU.
    pub gpu_seconds: f64,
    /// The time for which far more threads want a CPU than it has.
    pub oversubscribed_seconds: f64,
}

/// The least that a function's busiest thread had of it.
pub fn surely_busiest_seconds(tally: &Tally) -> f64 {
    (tally.busiest_thread_seconds - NOISE_ERRORS * tally.busiest_thread_error).max(0.0)
}

fn waits(profile: &Profile, part: &Part) -> bool {
    let library = part.symbol.and_then(|it| profile.symbols.get(it)).map_or("", |symbol| &symbol.library);
    part.pattern == Pattern::Waiting && !GPU_LIBRARIES.iter().any(|name| library.starts_with(name))
}

/// Whether a fair part of the work is in functions that several threads run.
fn shares_work(profile: &Profile) -> bool {
    let of_others: f64 = profile.tallies.values().map(|it| it.cpu_seconds - it.busiest_thread_seconds).sum();
    of_others > SHARED_WORK * profile.tallies.values().map(|tally| tally.cpu_seconds).sum::<f64>()
}

/// The threads that wait for another. One that is woken again and again seems to want a CPU, though nothing keeps it from one.
fn blocked_threads(moment: &Moment, is_short_of_cpus: bool) -> f64 {
    let waking = (moment.runnable_threads as f64 - moment.cores).max(0.0);
    moment.blocked_threads
        + if is_short_of_cpus || moment.has_other_load || waking < WAKING_CORES { 0.0 } else { waking }
}

/// The most cores that it occupies for a fair part of the time.
fn occupied_cores(moments: &[&Moment], blocked: impl Fn(&Moment) -> f64) -> f64 {
    let mut by_cores = Vec::from_iter(moments.iter().map(|it| (it.working_cores() + blocked(it), it.seconds)));
    by_cores.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut left = TEAM_TIME * moments.iter().map(|moment| moment.seconds).sum::<f64>();
    let reached = by_cores.into_iter().find(|(_, seconds)| {
        left -= seconds;
        left <= 0.0
    });
    reached.map_or(0.0, |(cores, _)| cores)
}

impl Team {
    pub fn of(paths: &Paths, check: &Check, profile: &Profile) -> Self {
        let awake = Vec::from_iter(profile.work.iter().map(|it| it.0).filter(|it| it.working_cores() >= AWAKE_CORES));
        let topology = &paths.record.machine.topology;
        // One rank of a job knows only its own binding.
        let cpus = topology.allowed.len().max(check.cpus_used.len());
        let is_crowded = check.crowding.as_ref().is_some_and(|it| it.seconds > RUN_SHARE * check.seconds);
        let is_short_of_cpus =
            is_crowded || paths.record.machine.settings.cpu_quota.is_some_and(|quota| quota < cpus as f64);
        // A library's idle pool sleeps as a waiting thread does.
        let shares_work = shares_work(profile);
        let blocked = |moment: &Moment| if shares_work { blocked_threads(moment, is_short_of_cpus) } else { 0.0 };
        let cores = occupied_cores(&awake, blocked).min(cpus as f64).round().max(1.0);
        // A function that was hardly sampled is always seen on one thread.
        let is_serial = |symbol: &usize| {
            profile.tallies.get(symbol).is_some_and(|it| {
                it.busiest_thread_seconds >= ONE_THREAD * it.cpu_seconds && surely_busiest_seconds(it) > 0.0
            })
        };
        let physical_cores =
            Some(topology.cores_in(&check.cpus_used) as f64).filter(|&used| used > 0.0 && used < cores);
        let mut team = Self { cores, physical_cores: physical_cores.unwrap_or(cores), ..Self::default() };
        let mut idle_seconds = 0.0;
        let mut seen_waiting_seconds = 0.0;
        for moment in awake {
            let cores_of =
                |parts: &mut dyn Iterator<Item = &Part>| moment.cores * parts.map(|it| it.share).sum::<f64>();
            let spinning = cores_of(&mut moment.parts.iter().filter(|part| waits(profile, part)));
            let working = moment.working_cores() - spinning;
            let in_kernel = cores_of(&mut moment.parts.iter().filter(|part| part.pattern == Pattern::Kernel));
            let idle_share = (1.0 - working / cores).max(0.0);
            let on_gpu = moment.parts.iter().filter(|part| part.pattern == Pattern::Waiting && !waits(profile, part));
            team.gpu_seconds += on_gpu.map(|part| part.share).sum::<f64>() * moment.seconds;
            team.seconds += moment.seconds;
            if moment.runnable_threads >= OVERSUBSCRIBED * cpus {
                team.oversubscribed_seconds += moment.seconds;
            }
            team.working_seconds += (working - in_kernel) * moment.seconds;
            idle_seconds += idle_share * moment.seconds;
            seen_waiting_seconds += (spinning + blocked(moment)) / cores * moment.seconds;

            let own = moment.working_parts().filter(|part| !waits(profile, part));
            let serial = Vec::from_iter(
                own.filter_map(|part| Some((part.symbol.filter(is_serial)?, part.share * moment.cores))),
            );
            let serial_cores: f64 = serial.iter().map(|(_, cores)| cores).sum();
            let saved_seconds = (serial_cores * (1.0 - 1.0 / cores)).min(idle_share) * moment.seconds;
            for (symbol, own_cores) in serial.into_iter().filter(|_| saved_seconds > 0.0) {
                *team.serial.entry(symbol).or_default() += saved_seconds * own_cores / serial_cores;
            }
        }
        let waiting_seconds =
            if seen_waiting_seconds >= SEEN_WAITING * idle_seconds { idle_seconds } else { seen_waiting_seconds };
        team.waiting_seconds = (waiting_seconds - team.serial.values().sum::<f64>()).max(0.0);
        team
    }

    /// The wall time in serial code.
    pub fn serial_seconds(&self) -> f64 {
        if self.cores > 1.0 { self.serial.values().sum::<f64>() / (1.0 - 1.0 / self.cores) } else { 0.0 }
    }
}
