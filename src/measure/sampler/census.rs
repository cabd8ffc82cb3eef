//! One look at all of an application's processes and threads.

use super::Roots;
use crate::machine::Root;
use crate::machine::load::ticks_to_seconds;
use crate::machine::processes::{Lineage, Process, Stat, allowed_cpus, waits_for_thread};
use crate::record::{CpuSet, Crowding};
use std::collections::{BTreeMap, HashMap};

/// Programs that have a daemon or another host start the work, which is then no descendant of ours.
const DELEGATING: [&str; 8] = ["srun", "sbatch", "aprun", "jsrun", "flux", "ssh", "pbs_tmrsh", "docker"];

/// Working threads for each CPU, from which others may be working unseen.
const CROWD: usize = 4;
/// Of the work, which those others are then expected to do at most.
const RESTING_SHARE: f64 = 0.2;
/// Of the CPU time of its process's busiest thread so far. A thread with less is a helper, which has no work to wait for.
const TEAM_SHARE: f64 = 0.04;
/// Of the sleeping threads, which are asked what they wait for.
const MOST_ASKED: usize = 8;

#[derive(Clone, Copy)]
struct ThreadId {
    pid: u32,
    thread: u32,
}

/// A thread that has worked since the last look.
#[derive(Clone)]
pub struct Worker {
    pub pid: u32,
    pub thread: u32,
    /// The name of its process.
    pub program: String,
    pub cpu: u32,
    pub seconds: f64,
    pub faults: u64,
    /// The share of a core that it has had.
    pub utilisation: f64,
}

/// A thread's running totals.
#[derive(Clone, Copy, Default)]
struct Totals {
    ticks: u64,
    faults: u64,
}

/// The application's CPU time between two looks.
pub struct Worked {
    pub seconds: f64,
    /// Of the threads that still exist.
    pub by_thread: BTreeMap<u32, f64>,
}

/// How many of the workers these are, each counting for as much as it works.
pub fn count(workers: &[Worker], is_wanted: impl Fn(&Worker) -> bool) -> f64 {
    let busiest = workers.iter().map(|worker| worker.seconds).fold(0.0, f64::max);
    workers.iter().filter(|worker| is_wanted(worker)).map(|worker| worker.seconds / busiest).sum()
}

/// What the application did since the last look. CPU time goes to the CPU that a thread last ran on.
#[derive(Default)]
pub struct Census {
    pub seconds_by_cpu: BTreeMap<u32, f64>,
    /// Of the memsats around it.
    pub wrappers_seconds_by_cpu: BTreeMap<u32, f64>,
    /// Of threads and processes that have ended since.
    pub unplaced_seconds: f64,
    pub resident_bytes: Vec<(u32, u64)>,
    pub delegated_to: Option<String>,
    /// By the name of their process, the CPU time of the threads that still exist.
    pub seconds_by_program: BTreeMap<String, f64>,
    pub workers: Vec<Worker>,
    /// They have had less than a tick since the last look.
    resting_workers: Vec<Worker>,
    pub has_stopped_process: bool,
    /// The page faults of the threads that still exist.
    pub faults: u64,
    /// The threads that have had a part of the work and sleep now, and how many of them wait for another thread.
    sleeping: Vec<ThreadId>,
    pub blocked_threads: f64,
    /// The threads that have worked, and want a CPU now.
    runnable_by_cpu: BTreeMap<u32, Vec<ThreadId>>,
}

impl Census {
    pub fn worked(&self) -> Worked {
        let by_thread = BTreeMap::from_iter(self.workers.iter().map(|worker| (worker.thread, worker.seconds)));
        Worked { seconds: by_thread.values().sum::<f64>() + self.unplaced_seconds, by_thread }
    }

    /// Where hundreds of threads share a few cores, many of those that work get no tick between two looks.
    pub fn include_resting_workers(&mut self, cpus: usize) {
        let seconds: f64 = self.workers.iter().map(|worker| worker.seconds).sum();
        if self.workers.len() > CROWD * cpus {
            let each = RESTING_SHARE * seconds / self.resting_workers.len().max(self.workers.len()) as f64;
            self.workers.extend(self.resting_workers.drain(..).map(|worker| Worker { seconds: each, ..worker }));
        }
    }

    pub fn count_blocked_threads(&mut self, root: &Root) {
        let asked = fastrand::choose_multiple(&self.sleeping, MOST_ASKED);
        let blocked = asked.iter().filter(|it| waits_for_thread(root, it.pid, it.thread)).count();
        self.blocked_threads = (blocked * self.sleeping.len()) as f64 / asked.len().max(1) as f64;
    }

    pub fn runnable_threads(&self) -> usize {
        self.runnable_by_cpu.values().map(Vec::len).sum()
    }

    /// Threads that outnumber the CPUs to which they are bound, while the node has more.
    pub fn crowding(&self, root: &Root, online: &CpuSet) -> Option<Crowding> {
        let fullest = self.runnable_by_cpu.values().filter(|threads| threads.len() > 1).max_by_key(|it| it.len())?;
        let bindings: Vec<CpuSet> =
            fullest.iter().take(8).filter_map(|it| allowed_cpus(root, it.pid, it.thread)).collect();
        let cpus = CpuSet::union(&bindings);
        let threads: usize = cpus.iter().filter_map(|cpu| self.runnable_by_cpu.get(&cpu)).map(Vec::len).sum();
        if threads > cpus.len() && !online.is_within(&cpus) {
            return Some(Crowding { threads, cpus, seconds: 0.0 });
        }
        None
    }
}

/// The running totals of the last look.
#[derive(Default)]
pub struct Tracker {
    by_thread: HashMap<u32, Totals>,
    /// By root, its own and its descendants'.
    total_ticks: HashMap<u32, u64>,
    /// By how much the threads' times were ahead of their processes' at the last look, since each is rounded apart.
    rounding_seconds: f64,
}

impl Tracker {
    pub fn look(&mut self, root: &Root, roots: Roots) -> Census {
        let (mut census, lineage, mut new_ticks) = (Census::default(), Lineage::new(root), 0);
        let earlier = std::mem::take(&mut self.by_thread);
        for &ancestor in roots.pids {
            let mut total = 0;
            for process in lineage.tree(ancestor) {
                let Some(stat) = Stat::of_process(root, process.pid) else { continue };
                let is_wrapper = roots.are_wrappers && process.pid == ancestor;
                let known_workers = census.workers.len();
                self.look_at_threads(root, &process, (!is_wrapper).then_some(&stat.name), &earlier, &mut census);
                total += stat.children_ticks;
                if is_wrapper {
                    continue;
                }
                total += stat.ticks;
                for worker in &census.workers[known_workers..] {
                    *census.seconds_by_program.entry(stat.name.clone()).or_default() += worker.seconds;
                }
                census.resident_bytes.push((process.pid, stat.resident_bytes));
                census.has_stopped_process |= stat.state == 'T';
                if DELEGATING.contains(&stat.name.as_str()) {
                    census.delegated_to = Some(stat.name);
                }
            }
            new_ticks += total.saturating_sub(self.total_ticks.insert(ancestor, total).unwrap_or(0));
        }
        let unplaced =
            ticks_to_seconds(new_ticks) - census.seconds_by_cpu.values().sum::<f64>() - self.rounding_seconds;
        census.unplaced_seconds = unplaced.max(0.0);
        self.rounding_seconds = (-unplaced).clamp(0.0, ticks_to_seconds(2 * self.by_thread.len() as u64));
        census
    }

    /// A wrapper has no `program`.
    fn look_at_threads(
        &mut self,
        root: &Root,
        process: &Process,
        program: Option<&String>,
        earlier: &HashMap<u32, Totals>,
        census: &mut Census,
    ) {
        let pid = process.pid;
        let stats =
            Vec::from_iter(process.threads.iter().filter_map(|&it| Some((it, Stat::of_thread(root, pid, it)?))));
        let most_ticks = stats.iter().map(|(_, stat)| stat.ticks).max().unwrap_or(0);
        for (thread, stat) in stats {
            self.by_thread.insert(thread, Totals { ticks: stat.ticks, faults: stat.faults });
            let before = earlier.get(&thread).copied().unwrap_or_default();
            let seconds = ticks_to_seconds(stat.ticks.saturating_sub(before.ticks));
            let Some(program) = program.cloned() else {
                *census.wrappers_seconds_by_cpu.entry(stat.cpu).or_default() += seconds;
                continue;
            };
            let faults = stat.faults.saturating_sub(before.faults);
            census.faults += faults;
            if stat.state == 'S' && stat.ticks as f64 > TEAM_SHARE * most_ticks as f64 {
                census.sleeping.push(ThreadId { pid, thread });
            }
            let worker = Worker { pid, thread, program, cpu: stat.cpu, seconds, faults, utilisation: 1.0 };
            if seconds == 0.0 {
                census.resting_workers.push(worker);
                continue;
            }
            *census.seconds_by_cpu.entry(stat.cpu).or_default() += seconds;
            if stat.state == 'R' {
                census.runnable_by_cpu.entry(stat.cpu).or_default().push(ThreadId { pid, thread });
            }
            census.workers.push(worker);
        }
    }
}
