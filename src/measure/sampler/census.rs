//! One look at all of an application's processes and threads.

use super::Roots;
use crate::machine::Root;
use crate::machine::load::ticks_to_seconds;
use crate::machine::processes::{Lineage, Process, Stat, allowed_cpus};
use crate::record::{CpuSet, Crowding};
use std::collections::{BTreeMap, HashMap};

/// Programs that have a daemon or another host start the work, which is then no descendant of ours.
const DELEGATING: [&str; 8] = ["srun", "sbatch", "aprun", "jsrun", "flux", "ssh", "pbs_tmrsh", "docker"];

/// Working threads for each CPU, from which others may be working unseen.
const CROWD: usize = 4;
/// Of the work, which those others are then expected to do at most.
const RESTING_SHARE: f64 = 0.2;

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
    pub name: String,
    pub cpu: u32,
    pub seconds: f64,
    /// The share of a core that it has had.
    pub utilisation: f64,
}

impl Worker {
    fn of(pid: u32, thread: u32, stat: Stat, seconds: f64) -> Self {
        Self { pid, thread, name: stat.name, cpu: stat.cpu, seconds, utilisation: 1.0 }
    }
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
    thread_ticks: HashMap<u32, u64>,
    /// By root, its own and its descendants'.
    total_ticks: HashMap<u32, u64>,
    /// By how much the threads' times were ahead of their processes' at the last look, since each is rounded apart.
    rounding_seconds: f64,
}

impl Tracker {
    pub fn look(&mut self, root: &Root, roots: Roots) -> Census {
        let (mut census, lineage, mut new_ticks) = (Census::default(), Lineage::new(root), 0);
        let earlier = std::mem::take(&mut self.thread_ticks);
        for &ancestor in roots.pids {
            let mut total = 0;
            for process in lineage.tree(ancestor) {
                let Some(stat) = Stat::of_process(root, process.pid) else { continue };
                let is_wrapper = roots.are_wrappers && process.pid == ancestor;
                let known_workers = census.workers.len();
                self.look_at_threads(root, &process, is_wrapper, &earlier, &mut census);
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
        self.rounding_seconds = (-unplaced).clamp(0.0, ticks_to_seconds(2 * self.thread_ticks.len() as u64));
        census
    }

    fn look_at_threads(
        &mut self,
        root: &Root,
        process: &Process,
        is_wrapper: bool,
        earlier: &HashMap<u32, u64>,
        census: &mut Census,
    ) {
        for &thread in &process.threads {
            let Some(stat) = Stat::of_thread(root, process.pid, thread) else { continue };
            self.thread_ticks.insert(thread, stat.ticks);
            let ticks = stat.ticks.saturating_sub(earlier.get(&thread).copied().unwrap_or(0));
            if ticks == 0 {
                census.resting_workers.extend((!is_wrapper).then(|| Worker::of(process.pid, thread, stat, 0.0)));
                continue;
            }
            let by_cpu = if is_wrapper { &mut census.wrappers_seconds_by_cpu } else { &mut census.seconds_by_cpu };
            *by_cpu.entry(stat.cpu).or_default() += ticks_to_seconds(ticks);
            if stat.state == 'R' && !is_wrapper {
                census.runnable_by_cpu.entry(stat.cpu).or_default().push(ThreadId { pid: process.pid, thread });
            }
            if !is_wrapper {
                census.workers.push(Worker::of(process.pid, thread, stat, ticks_to_seconds(ticks)));
            }
        }
    }
}
