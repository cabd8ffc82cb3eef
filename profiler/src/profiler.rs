//! Captures a job's samples, turn by turn.

use crate::capture::{self, Faults, Regions, Taken, Timer, Timers, process};
use crate::code::Programs;
use crate::plan::{Selection, Selector, Thread, TimerChoice, faults, slowdown};
use crate::samples::{Batch, FaultSample, Hardware, Loss, Losses, Turn};
use crate::watcher::{Captured, Update, WatcherThread};
use std::collections::{BTreeSet, HashMap};

/// Of locked memory, for the samples of all timers together in a turn.
const TIMERS_BYTES: usize = 512 << 10;
const MOST_SAMPLES_OF_THREAD: usize = 64;
/// Enough for a few callers, and for those between a NumPy loop and its Python function.
const SAMPLE_BYTES: usize = 2 << 10;
const DEEP_SAMPLE_BYTES: usize = 16 << 10;
/// With more timers than this, each would get too few deep samples.
const MOST_DEEP_TIMERS: usize = 4;
/// The CPU time that a thread's samples must last for, if it runs all the time.
const LONG_TURN_SECONDS: f64 = 0.24;
/// Pointers that differ only in these bits tell the watcher the same.
const NEAR_BITS: u32 = 18;

pub struct Profiler {
    hardware: Hardware,
    random: fastrand::Rng,
    selector: Selector,
    programs: Programs,
    /// By process, as last seen.
    names: HashMap<u32, String>,
    /// By thread, as last seen.
    cpus: HashMap<u32, u32>,
    timers: Option<Timers>,
    faults: Option<Faults>,
    /// One for each timer, without samples yet.
    batches: Vec<Batch>,
    refused_share: f64,
    /// For how long the timers run, unless all through the turn.
    timer_seconds: Option<f64>,
    losses: Losses,
    regions: Option<Box<dyn Regions>>,
    watcher: Option<WatcherThread>,
    /// By thread, its CPU time and its switches when it last had a timer.
    switches: HashMap<u32, (f64, f64)>,
    /// What the last timer samples have to tell the watcher.
    slowdown_by_copies: Option<f64>,
    split_store_share: f64,
    pointers: BTreeSet<(u32, u64)>,
}

impl Profiler {
    pub fn new(hardware: Hardware, regions: Option<Box<dyn Regions>>) -> Self {
        Self {
            slowdown_by_copies: slowdown::by_copies(&hardware, &[]),
            split_store_share: 0.0,
            hardware,
            random: fastrand::Rng::new(),
            selector: Selector::default(),
            programs: Programs::default(),
            names: HashMap::new(),
            cpus: HashMap::new(),
            timers: None,
            faults: None,
            batches: Vec::new(),
            refused_share: 0.0,
            timer_seconds: None,
            losses: Losses::default(),
            regions,
            watcher: None,
            switches: HashMap::new(),
            pointers: BTreeSet::new(),
        }
    }

    fn name(&self, pid: u32) -> &str {
        self.names.get(&pid).map_or("", String::as_str)
    }

    /// Samples the page faults of a process that has just been started, since its first moments make its arrays.
    pub fn follow(&mut self, pid: u32) {
        self.faults = Faults::start(pid, pid).ok();
    }

    fn choose_faults(&mut self, threads: &[Thread], selection: &Selection, by_switches: f64) {
        let current = self.faults.as_ref().map(|faults| faults.thread);
        if !faults::are_affordable(&self.hardware, selection, by_switches) {
            self.faults = None;
        } else if let Some(thread) = faults::next_thread(threads, current) {
            // Its locked memory must be free first.
            self.faults = None;
            self.faults = Faults::start(thread.pid, thread.id).ok();
        }
    }

    fn take_faults(&mut self) -> Vec<FaultSample> {
        let Some(faults) = &mut self.faults else { return Vec::new() };
        let taken = faults.take();
        // The program may have changed since the last look at the threads, or may not have been seen at all.
        let name = (!taken.is_empty()).then(|| process::text(faults.pid, "comm")).flatten();
        name.map_or(Vec::new(), |name| self.programs.locate_faults(faults.pid, name.trim_end_matches('\n'), &taken))
    }

    /// Threads seldom change their node, so the one where each was last seen will do.
    fn find_remote_pages(&self, batch: &mut Batch) {
        let Some(&node) = self.cpus.get(&batch.thread).and_then(|cpu| self.hardware.numa_of_cpu.get(cpu)) else {
            return;
        };
        let addresses = Vec::from_iter(batch.samples.iter().filter_map(|sample| sample.operand));
        let samples = batch.samples.iter_mut().filter(|sample| sample.operand.is_some());
        for (sample, page_node) in samples.zip(process::page_nodes(batch.pid, &addresses)) {
            // A node without CPUs, such as HBM or CXL, is near to no thread, wherever that is pinned.
            let page_node = page_node.filter(|node| self.hardware.numa_of_cpu.values().any(|it| it == node));
            sample.is_remote = page_node.map(|page_node| page_node != node);
        }
    }

    fn start_timer(&mut self, choice: &TimerChoice, count: usize) -> Result<Timer, Loss> {
        let &TimerChoice { ref thread, weight, mut period_seconds } = choice;
        let is_deep = count <= MOST_DEEP_TIMERS && self.programs.has_trampolines(thread.pid, self.name(thread.pid));
        let sample_bytes = if is_deep { DEEP_SAMPLE_BYTES } else { SAMPLE_BYTES };
        let most_samples = (TIMERS_BYTES / count.next_power_of_two() / sample_bytes).min(MOST_SAMPLES_OF_THREAD);
        if is_deep {
            period_seconds = period_seconds.max(LONG_TURN_SECONDS * thread.utilisation / most_samples as f64);
        }
        let timer = Timer::start(thread.id, period_seconds, most_samples, sample_bytes).map_err(|error| {
            if error.raw_os_error() == Some(libc::ESRCH) { Loss::ThreadEnded } else { Loss::TimerRefused }
        })?;
        let start_seconds = capture::now();
        let batch =
            Batch { pid: thread.pid, thread: thread.id, start_seconds, period_seconds, weight, ..Batch::default() };
        self.batches.push(batch);
        Ok(timer)
    }

    /// For each second of CPU time, since these threads last had a timer, or since they started.
    fn switch_rate(&mut self, choices: &[TimerChoice]) -> f64 {
        let earlier = std::mem::take(&mut self.switches);
        let mut cpu_seconds = 0.0;
        let mut count = 0.0;
        for thread in choices.iter().map(|choice| &choice.thread) {
            let Some(now) = process::switches(thread.pid, thread.id) else { continue };
            let before = earlier.get(&thread.id).copied().unwrap_or_default();
            cpu_seconds += now.0 - before.0;
            count += now.1 - before.1;
            self.switches.insert(thread.id, now);
        }
        if cpu_seconds > 0.0 { count / cpu_seconds } else { 0.0 }
    }

    /// Returns the share of the job's time that events on all selected threads would take when those are switched.
    fn start_timers(&mut self, selection: &Selection) -> f64 {
        let mut choices = selection.choose_timers(&mut self.random);
        let switch_rate = self.switch_rate(&choices);
        let timed_cores = choices.iter().map(|choice| choice.thread.utilisation).sum();
        let limit = slowdown::timer_seconds(slowdown::by_switches(&self.hardware, switch_rate, timed_cores));
        limit.into_iter().for_each(|seconds| choices.iter_mut().for_each(|choice| choice.fit_into(seconds)));
        let work = |choice: &TimerChoice| choice.weight * choice.thread.utilisation;
        let mut timers = Vec::new();
        for choice in &choices {
            match self.start_timer(choice, choices.len()) {
                Ok(timer) => timers.push(timer),
                Err(loss) => {
                    self.losses.count(loss);
                    if loss == Loss::TimerRefused {
                        self.refused_share += work(choice) / choices.iter().map(work).sum::<f64>();
                    }
                }
            }
        }
        self.timer_seconds = limit;
        self.timers = Some(match limit {
            Some(seconds) => Timers::limited(timers, seconds),
            None => Timers::Running(timers),
        });
        slowdown::by_switches(&self.hardware, switch_rate, selection.busy_cores())
    }

    /// Starts a turn on some of these threads.
    pub fn start_turn(&mut self, threads: &[Thread]) {
        let selection = self.selector.select(&self.hardware, threads, capture::now(), &mut self.random);
        let by_switches = self.start_timers(&selection);
        if !threads.is_empty() {
            self.names = threads.iter().map(|thread| (thread.pid, thread.program.clone())).collect();
            self.cpus = selection.threads().map(|thread| (thread.id, thread.cpu)).collect();
            self.choose_faults(threads, &selection, by_switches);
        }
        // Where copies would be slowed, the timers must first show how much the job copies.
        let Some(by_copies) = self.slowdown_by_copies.filter(|_| self.hardware.watchpoints.is_some()) else { return };
        let update = Update {
            selection,
            slowdown: (by_copies + by_switches).min(1.0),
            split_store_share: self.split_store_share,
            pointers: std::mem::take(&mut self.pointers).into_iter().collect(),
        };
        match &self.watcher {
            Some(watcher) => watcher.update(update),
            None if threads.is_empty() => {}
            None => match WatcherThread::start(self.hardware.clone(), self.regions.take(), update) {
                Ok(watcher) => self.watcher = Some(watcher),
                Err(_) => self.losses.count(Loss::WatchpointRefused),
            },
        }
    }

    fn locate_batches(&mut self, taken: Vec<Taken>) -> Vec<Batch> {
        let batches = std::mem::take(&mut self.batches);
        let locate = |((samples, cpu_seconds), batch): ((Vec<_>, f64), Batch)| {
            let name = self.names.get(&batch.pid).map_or("", String::as_str);
            Batch { samples: self.programs.locate_samples(batch.pid, name, samples), cpu_seconds, ..batch }
        };
        taken.into_iter().zip(batches).map(locate).collect()
    }

    fn turn_with(&mut self, captured: Captured, run_seconds: f64, late_seconds: f64) -> Turn {
        let Captured { mut hits, windows, mut losses } = captured;
        let clock_seconds = capture::now();
        let timers = self.timers.take().map(Timers::finish).unwrap_or_default();
        let faults = self.take_faults();
        let mut batches = self.locate_batches(timers);
        batches.iter_mut().for_each(|batch| self.find_remote_pages(batch));
        hits.sort_by_key(|hit| hit.pid);
        for of_process in hits.chunk_by_mut(|a, b| a.pid == b.pid) {
            let pid = of_process[0].pid;
            self.programs.locate_hits(pid, self.names.get(&pid).map_or("", String::as_str), of_process);
        }
        self.slowdown_by_copies = slowdown::by_copies(&self.hardware, &batches).or(self.slowdown_by_copies);
        self.split_store_share = slowdown::at_split_stores(&self.hardware, &batches);
        self.pointers.clear();
        for batch in &batches {
            let values = batch.samples.iter().flat_map(|sample| sample.registers.iter().chain(&sample.pointer));
            self.pointers.extend(values.map(|value| (batch.thread, value >> NEAR_BITS << NEAR_BITS)));
        }
        losses.include(&std::mem::take(&mut self.losses));
        let refused_share = std::mem::take(&mut self.refused_share);
        let timed_share =
            self.timer_seconds.zip(batches.first()).map(|(seconds, it)| seconds / (clock_seconds - it.start_seconds));
        Turn {
            untimed_share: timed_share.map_or(0.0, |share| (1.0 - share).max(0.0)),
            clock_seconds,
            run_seconds,
            late_seconds,
            batches,
            refused_share,
            hits,
            windows,
            faults,
            losses,
            ..Turn::default()
        }
    }

    /// Ends the turn at a time of the run that lies so long ago. A window that is open goes on.
    pub fn end_turn(&mut self, run_seconds: f64, late_seconds: f64) -> Turn {
        let captured = self.watcher.as_ref().map(WatcherThread::take).unwrap_or_default();
        let mut turn = self.turn_with(captured, run_seconds, late_seconds);
        self.programs.add_new_names(&mut turn);
        turn
    }

    /// The same with the window ended too. Nothing is left on the job's threads.
    pub fn finish(&mut self, run_seconds: f64, late_seconds: f64) -> Turn {
        let captured = self.watcher.take().map(WatcherThread::finish).unwrap_or_default();
        let mut turn = self.turn_with(captured, run_seconds, late_seconds);
        self.faults = None;
        self.programs.add_final_names(&mut turn);
        turn
    }

    /// Whether a sampled process had loaded LIKWID's own library.
    pub fn saw_likwid(&self) -> bool {
        self.programs.saw_likwid
    }
}
