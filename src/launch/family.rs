//! The processes that memsat starts, and everything that they start in turn.

use super::command::{Ended, Launch};
use super::front::{self, Front, Half};
use super::inheritance::{self, Inherited};
use super::relay::{self, Arrival, Message, Unpaired};
use super::signals::{self, ENDING, STOPPING, SignalSet};
use super::stage::{SharedStage, Stage};
use super::unwatched::{self, Unwatched};
use crate::machine::Root;
use crate::machine::load::children_usage;
use crate::machine::processes::{Stat, ignores_signal};
use crate::record::Disruptions;
use anyhow::{Context, Result, ensure};
use rustix::process::{WaitOptions, getpgrp, getpid, set_child_subreaper, wait};
use std::time::{Duration, Instant};

/// How long memsat waits for processes that outlive the application, which may only be tidying up.
pub const GRACE: Duration = Duration::from_secs(2);
/// Processes that end within this many seconds, or use less CPU time than that, were only tidying up.
const TIDYING_SECONDS: f64 = 0.1;
/// A wait that overruns by this much was frozen with the job, as a scheduler does to suspend it.
const FROZEN: Duration = Duration::from_secs(2);

/// The process in which [`Family::found`] has returned.
pub enum Side {
    Watcher(Box<Family>),
    Front(Box<Unwatched>),
}

pub struct Family {
    shared: &'static SharedStage,
    inherited: Inherited,
    front: Front,
    unpaired: Unpaired,
    running: Vec<u32>,
    /// For the caller to take.
    pub ended: Vec<Ended>,
    /// A signal has asked the job to end.
    pub interrupted: bool,
    /// The pauses that are over.
    pub paused: Duration,
    stopped_at: Option<Instant>,
    last_awake: Instant,
    has_children: bool,
}

impl Family {
    /// Goes on in a new process, the watcher, and in this one only if that crashes. No thread may have been started.
    pub fn found(starts_job: bool) -> Result<Side> {
        let inherited = Inherited::take_over();
        let shared = SharedStage::new()?;
        let strangers = unwatched::descendants();
        let front = match front::split(shared, starts_job) {
            Half::Watcher(front) => front,
            Half::Front(watcher_status) => {
                return Ok(Side::Front(Box::new(Unwatched {
                    inherited,
                    strangers,
                    stage: shared.get(),
                    watcher_status,
                })));
            }
        };
        // Orphans then become our children, so that they are still watched.
        let _ = set_child_subreaper(Some(getpid()));
        Ok(Side::Watcher(Box::new(Self {
            shared,
            inherited,
            front,
            unpaired: Unpaired::default(),
            running: Vec::new(),
            ended: Vec::new(),
            interrupted: false,
            paused: Duration::ZERO,
            stopped_at: None,
            last_awake: Instant::now(),
            has_children: false,
        })))
    }

    /// Returns the new process.
    pub fn start(&mut self, launch: &Launch) -> Result<u32> {
        self.wait(Duration::ZERO);
        ensure!(!self.interrupted, "it was interrupted");
        let mut command = launch.command(self.inherited)?;
        // A repeat is memsat's own experiment, and not the job whose status counts.
        let enter = |stage| (!launch.repeat).then(|| self.shared.set(stage));
        self.front.tie_watcher(true);
        enter(Stage::Starting);
        let child = command.spawn().inspect_err(|_| self.front.tie_watcher(self.is_running()));
        let errno = child.as_ref().err().and_then(std::io::Error::raw_os_error);
        if !launch.is_one_of_many
            && errno.is_some_and(|errno| [libc::EAGAIN, libc::EMFILE, libc::ENOMEM].contains(&errno))
        {
            // memsat has used up what a limit leaves. The front can still become the job, which takes nothing more.
            enter(Stage::NotStarted);
            std::process::exit(1);
        }
        let child = child.with_context(|| launch.cannot_start())?;
        enter(Stage::Running { pid: child.id() });
        self.running.push(child.id());
        self.has_children = true;
        if !launch.is_one_of_many {
            inheritance::let_go_of_streams();
        }
        Ok(child.id())
    }

    /// Whether a process that we started ourselves still runs.
    pub fn is_running(&self) -> bool {
        !self.running.is_empty()
    }

    /// The same, or with `wait_children` any process that it has left.
    pub fn is_at_work(&self, wait_children: bool) -> bool {
        self.is_running() || wait_children && self.has_children && !self.interrupted
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped_at.is_some()
    }

    pub fn disruptions(&self, leftover_processes: usize) -> Disruptions {
        Disruptions { interrupted: self.interrupted, paused_seconds: self.paused.as_secs_f64(), leftover_processes }
    }

    /// Sleeps until a signal comes or a child changes, at most for `timeout`. Signals are passed on.
    pub fn wait(&mut self, timeout: Duration) {
        let asleep = Instant::now();
        let timeout =
            self.unpaired.next_deadline().map_or(timeout, |it| timeout.min(it.saturating_duration_since(asleep)));
        let mut received = SignalSet::all().wait(timeout);
        if self.front.is_gone() {
            // Whoever killed the front took it for the application.
            self.running.iter().chain([&std::process::id()]).for_each(|&pid| _ = signals::send(pid, libc::SIGKILL));
        }
        let was_frozen = asleep.elapsed() > timeout + FROZEN;
        while let Some(signal) = received.or_else(|| SignalSet::all().wait(Duration::ZERO)) {
            Arrival::of(&signal, self.front.pid).into_iter().for_each(|arrival| self.take(arrival));
            received = None;
        }
        self.unpaired.take_expired(Instant::now()).into_iter().for_each(|arrival| self.pass_on(arrival));
        if was_frozen && self.is_running() && !self.is_stopped() {
            self.end_pause();
        }
        self.reap();
        self.last_awake = Instant::now();
    }

    fn take(&mut self, arrival: Arrival) {
        let (root, signal) = (Root::live(), arrival.signal);
        if ENDING.contains(&signal) {
            let is_ignored_by_job = self.running.iter().all(|&pid| ignores_signal(&root, pid, signal));
            // A program may ignore a signal only while it waits for a child that does not.
            self.interrupted |= !(is_ignored_by_job && signals::is_ignored(signal));
        }
        if !self.unpaired.add(arrival, Instant::now()) {
            return;
        }
        if STOPPING.contains(&signal) && !self.has_children && !signals::is_ignored(signal) {
            signals::act_by_default(signal);
        }
        // Alone, a program that makes itself a group's leader would still have been in the group that we lead.
        if getpgrp().as_raw_pid() as u32 == self.front.pid {
            let leads = |pid: &&u32| Stat::of_process(&root, **pid).is_some_and(|stat| stat.group == **pid);
            self.running.iter().filter(leads).for_each(|&pid| signals::send_to_group(pid, signal));
        }
    }

    fn pass_on(&self, arrival: Arrival) {
        if !arrival.at_front && self.running.contains(&arrival.sender) {
            signals::send(self.front.parent, arrival.signal);
        } else {
            self.running.iter().for_each(|&pid| _ = signals::send(pid, arrival.signal));
        }
    }

    /// Where no stop was seen, we were stopped too.
    fn end_pause(&mut self) {
        self.paused += self.stopped_at.take().unwrap_or(self.last_awake).elapsed();
        self.last_awake = Instant::now();
        signals::send(self.front.pid, libc::SIGCONT);
    }

    fn reap(&mut self) {
        self.has_children = loop {
            let (pid, status) = match wait(WaitOptions::NOHANG | WaitOptions::UNTRACED | WaitOptions::CONTINUED) {
                Ok(Some((pid, status))) => (pid.as_raw_pid() as u32, status),
                Ok(None) => break true,
                Err(_) => break false,
            };
            if !self.running.contains(&pid) {
                continue;
            }
            if let Some(signal) = status.stopping_signal() {
                self.stopped_at.get_or_insert_with(Instant::now);
                relay::tell(self.front.pid, Message { signal, pid });
                continue;
            }
            if status.continued() || self.is_stopped() {
                self.end_pause();
            }
            let signal = status.terminating_signal();
            if let Some(status) = signals::shell_status(status) {
                self.running.retain(|&running| running != pid);
                self.ended.push(Ended::now(status, signal));
                if self.shared.get() == (Stage::Running { pid }) {
                    self.shared.set(signal.map_or(Stage::Exited { code: status }, |signal| Stage::Killed { signal }));
                }
                self.front.tie_watcher(self.is_running());
            }
        };
    }

    /// Lets Ctrl-Z stop memsat itself, for work in which it does not [`wait`](Self::wait).
    pub fn allow_stops(&self) {
        SignalSet::of(&STOPPING).release();
    }

    /// Gives the processes that outlive the application a moment to end, and otherwise leaves them running, as a shell
    /// would. Returns how many went on working unwatched.
    pub fn count_leftovers(&mut self) -> usize {
        if !self.has_children {
            return 0;
        }
        let since = Instant::now();
        let cpu_before = children_usage().cpu_seconds;
        let outliving = unwatched::descendants().len();
        let deadline = self.ended.last().map_or(since, |ended| ended.at) + GRACE;
        while self.has_children && Instant::now() < deadline {
            self.wait(Duration::from_millis(20));
        }
        if self.has_children {
            return unwatched::descendants().len().max(1);
        }
        let cpu_seconds = children_usage().cpu_seconds - cpu_before;
        if since.elapsed().as_secs_f64().min(cpu_seconds) > TIDYING_SECONDS { outliving } else { 0 }
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        if !std::thread::panicking() && !self.is_running() {
            self.shared.set_watcher_done();
        }
    }
}
