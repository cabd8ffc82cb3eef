//! Which threads get timers and watchpoints. Their numbers are bounded, so the cost does not grow with the job.
//!
//! The threads of a process that share a last-level cache form a team, and are watched together, since each may load
//! lines for the others.

use super::words::item_at;
use crate::samples::Hardware;
use fastrand::Rng;
use std::collections::BTreeMap;

const MOST_TEAMS: usize = 4;
/// Each takes five descriptors and two pages of locked memory.
const MOST_WATCHED_THREADS: usize = 64;
/// A choice among more teams or threads than that stands for this long.
const HELD_SECONDS: f64 = 2.0;
/// Threads that share their cores get more timers, since each runs for only a part of the time.
const FEWEST_TIMERS: usize = 4;
const MOST_TIMERS: usize = 16;
/// Of a CPU, which must be idle to count as spare.
const SPARE_CPU: f64 = 0.75;
/// Times the busy cores.
const THREADS_TO_SPARE: f64 = 3.0;
/// Between the samples of all timers together. It is no divisor of the scheduler's ticks.
const PERIOD_SECONDS: f64 = 4.3e-3;
/// However little the chosen threads ran before, in case that they now run all the time.
const SHORTEST_PERIOD_SECONDS: f64 = 1e-3;
const SAMPLES_OF_BRIEF_TIMER: f64 = 8.0;

/// A thread of the job that has worked lately.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub pid: u32,
    pub id: u32,
    /// The name of its process, which changes when that runs another program.
    pub program: String,
    pub cpu: u32,
    /// The share of a core that it has had.
    pub utilisation: f64,
    /// Its page faults in that time.
    pub faults: u64,
}

/// A process, and a place in the list of caches.
pub type TeamId = (u32, Option<usize>);

#[derive(Clone)]
pub struct Team {
    pub id: TeamId,
    /// For how many like them its threads stand.
    weight: f64,
    pub threads: Vec<Thread>,
    /// Their share of the caches.
    pub cache_bytes: f64,
}

#[derive(Clone, Default)]
pub struct Selection {
    pub teams: Vec<Team>,
    /// Whether the job has more threads.
    pub is_partial: bool,
    /// Whether it leaves a CPU free for the profiler.
    pub has_spare_cpu: bool,
}

pub struct TimerChoice {
    pub thread: Thread,
    /// One over its chance of being chosen.
    pub weight: f64,
    pub period_seconds: f64,
}

#[derive(Default)]
pub struct Selector {
    /// Each with the share of the work that it stands for.
    held: Vec<(TeamId, f64)>,
    held_until: f64,
    /// From 0 to 1: where in a team's work the watched threads lie, if it has too many.
    rotation: f64,
}

/// Systematic sampling in proportion to size. Each pick comes with the share of the whole that it stands for.
fn pick(sizes: &[f64], count: usize, random: &mut Rng) -> Vec<(usize, f64)> {
    let all: f64 = sizes.iter().sum();
    if sizes.len() <= count {
        return sizes.iter().map(|size| size / all).enumerate().collect();
    }
    let mut position = random.f64();
    let shares = sizes.iter().map(|size| {
        position = position.fract() + size / all * count as f64;
        position.floor() / count as f64
    });
    shares.enumerate().filter(|&(_, share)| share > 0.0).collect()
}

fn utilisation<'a>(threads: impl IntoIterator<Item = &'a Thread>) -> f64 {
    threads.into_iter().map(|thread| thread.utilisation).sum()
}

/// By CPU, the cache that falls to each whole core of work there.
fn cache_for_work(hardware: &Hardware, threads: &[Thread]) -> BTreeMap<u32, f64> {
    let mut work = BTreeMap::<u32, f64>::new();
    threads.iter().for_each(|thread| *work.entry(thread.cpu).or_default() += thread.utilisation);
    // A helper thread that hardly runs does not fill a cache of its own.
    let least_work = utilisation(threads).min(1.0);
    let mut shares = BTreeMap::new();
    for cache in &hardware.caches {
        let sharing: f64 = cache.cpus.iter().filter_map(|cpu| work.get(cpu)).sum();
        for &cpu in cache.cpus.iter().filter(|cpu| work.contains_key(cpu)) {
            *shares.entry(cpu).or_default() += cache.bytes as f64 / sharing.max(least_work);
        }
    }
    shares
}

impl Selector {
    /// The watched threads lie around one that is chosen by its work.
    fn first_watched(&self, threads: &[&Thread]) -> usize {
        let shares = Vec::from_iter(threads.iter().map(|thread| thread.utilisation));
        item_at(&shares, self.rotation * shares.iter().sum::<f64>()) + threads.len() - MOST_WATCHED_THREADS / 2
    }

    pub fn select(&mut self, hardware: &Hardware, threads: &[Thread], now: f64, random: &mut Rng) -> Selection {
        let working = Vec::from_iter(threads.iter().filter(|thread| thread.utilisation > 0.0));
        let mut teams = BTreeMap::<TeamId, Vec<&Thread>>::new();
        for &thread in &working {
            teams.entry((thread.pid, hardware.last_level(thread.cpu))).or_default().push(thread);
        }
        let largest = teams.values().map(Vec::len).max().unwrap_or(1);
        let count = (MOST_WATCHED_THREADS / largest).clamp(1, MOST_TEAMS);
        let is_due = now >= self.held_until;
        if is_due {
            self.held_until = now + HELD_SECONDS;
            self.rotation = random.f64();
        }
        if is_due || teams.len() <= count || self.held.iter().any(|(id, _)| !teams.contains_key(id)) {
            let ids = Vec::from_iter(teams.keys().copied());
            let sizes = Vec::from_iter(teams.values().map(|threads| utilisation(threads.iter().copied())));
            self.held = pick(&sizes, count, random).into_iter().map(|(index, share)| (ids[index], share)).collect();
            // A choice of all teams says nothing of those that come later.
            self.held_until =
                if teams.len() <= count && largest <= MOST_WATCHED_THREADS { now } else { self.held_until };
        }
        let cache_for_work = cache_for_work(hardware, threads);
        let team = |&(id, share): &(TeamId, f64)| {
            let all = &teams[&id];
            let first = if all.len() > MOST_WATCHED_THREADS { self.first_watched(all) } else { 0 };
            let watched = all.iter().cycle().skip(first).take(all.len().min(MOST_WATCHED_THREADS));
            let watched = Vec::from_iter(watched.map(|&thread| thread.clone()));
            let cache = |thread: &Thread| Some(cache_for_work.get(&thread.cpu)? * thread.utilisation);
            Team {
                id,
                weight: share * utilisation(threads) / utilisation(&watched),
                cache_bytes: watched.iter().filter_map(cache).sum(),
                threads: watched,
            }
        };
        let teams = Vec::from_iter(self.held.iter().map(team));
        let is_partial = teams.iter().map(|team| team.threads.len()).sum::<usize>() < working.len();
        Selection { teams, is_partial, has_spare_cpu: utilisation(threads) + SPARE_CPU <= hardware.cpu_count as f64 }
    }
}

impl TimerChoice {
    /// For a timer that runs only this long.
    pub fn fit_into(&mut self, seconds: f64) {
        let period_seconds = seconds * self.thread.utilisation / SAMPLES_OF_BRIEF_TIMER;
        self.period_seconds = period_seconds.min(self.period_seconds).max(SHORTEST_PERIOD_SECONDS);
    }
}

impl Selection {
    pub fn threads(&self) -> impl Iterator<Item = &Thread> + Clone {
        self.teams.iter().flat_map(|team| &team.threads)
    }

    pub fn busy_cores(&self) -> f64 {
        utilisation(self.threads())
    }

    /// Threads that wait for each other all lose what one of them loses, unless there are others to take over its core.
    pub fn cores_sharing_delays(&self) -> f64 {
        Some(self.busy_cores())
            .filter(|&cores| self.threads().count() as f64 >= THREADS_TO_SPARE * cores)
            .unwrap_or(1.0)
            .max(1.0)
    }

    /// Threads that work more are chosen more often.
    pub fn choose_timers(&self, random: &mut Rng) -> Vec<TimerChoice> {
        let candidates = Vec::from_iter(self.threads());
        let sizes = self.teams.iter().flat_map(|team| team.threads.iter().map(|it| team.weight * it.utilisation));
        let sizes = Vec::from_iter(sizes);
        let busiest = candidates.iter().map(|thread| thread.utilisation).fold(0.0, f64::max);
        let picks = pick(&sizes, ((1.0 / busiest) as usize).clamp(FEWEST_TIMERS, MOST_TIMERS), random);
        // Threads that wait for each other all lose what one of them loses.
        let busy_cores = utilisation(picks.iter().map(|&(index, _)| candidates[index]));
        let period_seconds = (PERIOD_SECONDS * busy_cores).max(SHORTEST_PERIOD_SECONDS);
        let all: f64 = sizes.iter().sum();
        let choice = |(index, share): (usize, f64)| TimerChoice {
            thread: candidates[index].clone(),
            weight: share * all / candidates[index].utilisation,
            period_seconds,
        };
        picks.into_iter().map(choice).collect()
    }
}
