//! What the steps of one run share: the bench, the observer, and the code variants chosen so far.

use super::bench::{Bench, Totals};
use crate::plan::Loop;
use crate::record::{Domain, Load, Task, Topology};
use crate::thresholds::LOAD_SECONDS;
use memsat_stream::Tuning;
use std::collections::{HashMap, VecDeque};

/// What is being done.
#[derive(Clone, Copy, Debug)]
pub enum Activity {
    Step { task: Task, domain: Domain, again: bool },
    Rerun { round: usize, cores: usize },
    BesideCompute,
    BesideMemoryLoad,
    Copies(usize),
    Gpu(usize),
}

/// Is told of progress, and can stop the run.
pub trait Observer {
    /// Called between measurements, never during one.
    fn progress(&mut self, activity: Activity, seconds_left: f64);
    fn interrupted(&self) -> bool;
}

/// One core is bound by latency and many by the memory, so each has its own best variant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Trial {
    pub kernel: Loop,
    pub on_one_thread: bool,
}

pub struct Session<'a> {
    pub bench: &'a mut dyn Bench,
    pub topology: &'a Topology,
    pub winners: HashMap<Trial, Tuning>,
    observer: &'a mut dyn Observer,
    activity: Activity,
    expected_end: f64,
    /// Recent looks at the load, the oldest first.
    looks: VecDeque<Totals>,
}

impl<'a> Session<'a> {
    pub fn new(bench: &'a mut dyn Bench, topology: &'a Topology, observer: &'a mut dyn Observer) -> Self {
        let activity = Activity::Step { task: Task::Idle, domain: Domain::Node, again: false };
        let looks = VecDeque::from([bench.totals()]);
        Self { bench, topology, winners: HashMap::new(), observer, activity, expected_end: 0.0, looks }
    }

    /// The time of the last look.
    pub fn seconds(&self) -> f64 {
        self.looks.back().map_or(0.0, |look| look.seconds)
    }

    /// The load since the last look, or since an earlier one where that is too short a time to show any.
    pub fn look(&mut self) -> Load {
        let now = self.bench.totals();
        while self.looks.get(1).is_some_and(|look| now.seconds - look.seconds >= LOAD_SECONDS) {
            self.looks.pop_front();
        }
        let load = now.since(&self.looks[0]);
        self.looks.push_back(now);
        load
    }

    pub fn begin(&mut self, activity: Activity, seconds_left: f64) {
        self.activity = activity;
        self.expected_end = self.seconds() + seconds_left;
    }

    /// The place between two measurements where the run can be stopped. Returns whether it goes on.
    pub fn goes_on(&mut self) -> bool {
        self.observer.progress(self.activity, (self.expected_end - self.seconds()).max(0.0));
        !self.is_stopped()
    }

    pub fn is_stopped(&self) -> bool {
        self.observer.interrupted()
    }
}
