//! Takes the samples of `check` and `watch`. Each [`Probe`] fills in its own part of them.

mod budget;
mod census;
mod contention;
mod coverage;
mod method;
mod pages;
mod ports;
mod profile;
mod regions;
#[cfg(test)]
mod tests;
mod threads;
mod touched;
mod traffic;

pub use method::{choose_method, estimating_probes};
pub use regions::RegionProbe;
pub use traffic::TrafficProbe;

use crate::counters::Meter;
use crate::machine::Root;
use crate::machine::load::thread_seconds;
use crate::record::{Check, Sample, SocketSample, SocketTraffic, Topology, timeline};
use std::time::Instant;

pub trait Clock {
    fn seconds(&self) -> f64;
    /// The CPU time that sampling has taken.
    fn cost_seconds(&self) -> f64;
}

impl Clock for Instant {
    fn seconds(&self) -> f64 {
        self.elapsed().as_secs_f64()
    }

    fn cost_seconds(&self) -> f64 {
        thread_seconds()
    }
}

/// The processes whose descendants are the application.
#[derive(Clone, Copy, Default)]
pub struct Roots<'a> {
    pub pids: &'a [u32],
    /// Whether they are memsats, whose own time is not the application's.
    pub are_wrappers: bool,
}

/// What is known in this turn of the application's resident size.
#[derive(Default)]
pub enum Residence {
    /// Each process's bytes.
    Seen(Vec<(u32, u64)>),
    AsLastSeen,
    #[default]
    Unknown,
}

/// The probes' turn at the end of a sample. They take it in order.
pub struct Turn<'a> {
    pub root: &'a Root,
    pub clock: &'a dyn Clock,
    pub roots: Roots<'a>,
    /// Those that may still change. The last has just ended.
    pub samples: &'a mut [Sample],
    /// The run's time so far.
    pub now: f64,
    /// The same moment by the clock.
    pub clock_seconds: f64,
    /// The last sample is no part of the run, and will be dropped.
    pub is_skipped: bool,
    /// A later look would come too late.
    pub is_forced: bool,
    /// Set by a probe that will fill these samples in later.
    pub is_unfinished: bool,
    pub residence: Residence,
    /// Over all of `samples`, if this turn has looked at every thread.
    pub worked: Option<census::Worked>,
    /// As last seen.
    pub workers: &'a mut Vec<census::Worker>,
}

impl Turn<'_> {
    fn newest(&mut self) -> &mut Sample {
        self.samples.last_mut().expect("a turn has a sample")
    }
}

pub trait Probe {
    /// The first turn is a skipped one, in which to note the running totals.
    fn observe(&mut self, turn: &mut Turn);
    /// The application has just been started as this process.
    fn follow(&mut self, _pid: u32) {}
    /// Shows it each sample of the run, in order, once that is final.
    fn settle(&mut self, _: &Sample) {}
    /// The run is over, and the application has ended.
    fn finish(&mut self) {}
    /// Adds what it has seen besides samples.
    fn report(&self, _: &mut Check) {}
}

/// The probes that any application gets, in the order of their turns.
pub fn application_probes(root: &Root, topology: &Topology, meter: Meter) -> Vec<Box<dyn Probe>> {
    let mut probes: Vec<Box<dyn Probe>> = vec![
        Box::new(TrafficProbe::new(meter, false)),
        Box::new(ports::PortProbe::new(root)),
        Box::new(threads::ThreadProbe::new(topology)),
    ];
    if topology.numa_nodes.len() > 1 {
        probes.push(Box::new(pages::PageProbe::default()));
    }
    probes
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Regular,
    Forced,
    Skipped,
}

pub struct Sampler {
    root: Root,
    clock: Box<dyn Clock>,
    probes: Vec<Box<dyn Probe>>,
    sockets: Vec<u32>,
    /// By the clock.
    last_turn: f64,
    run_seconds: f64,
    workers: Vec<census::Worker>,
    unfinished: Vec<Sample>,
    samples: Vec<Sample>,
}

impl Sampler {
    /// What the roots have done so far is left out.
    pub fn start(
        root: Root,
        clock: Box<dyn Clock>,
        topology: &Topology,
        probes: Vec<Box<dyn Probe>>,
        roots: Roots,
    ) -> Self {
        let mut sampler = Self {
            last_turn: clock.seconds(),
            root,
            clock,
            probes,
            sockets: topology.packages.iter().map(|package| package.id).collect(),
            run_seconds: 0.0,
            workers: Vec::new(),
            unfinished: Vec::new(),
            samples: Vec::new(),
        };
        sampler.skip(roots);
        sampler
    }

    /// Since the last sample ended.
    pub fn open_seconds(&self) -> f64 {
        self.clock.seconds() - self.last_turn
    }

    /// About 1, and another for each sample, so that samples do not fall in step with the application's iterations.
    pub fn jitter(&self) -> f64 {
        0.85 + 0.3 * fastrand::Rng::with_seed(self.last_turn.to_bits()).f64()
    }

    pub fn sample(&mut self, roots: Roots) {
        self.turn(roots, Occasion::Regular);
    }

    /// The same with every look taken, before a root goes away or the job pauses.
    pub fn sample_fully(&mut self, roots: Roots) {
        self.turn(roots, Occasion::Forced);
    }

    /// Leaves the time since the last sample out of the run.
    pub fn skip(&mut self, roots: Roots) {
        self.turn(roots, Occasion::Skipped);
    }

    fn turn(&mut self, roots: Roots, occasion: Occasion) {
        let seconds = self.open_seconds();
        self.last_turn += seconds;
        let blank = |&socket: &u32| SocketSample {
            traffic: SocketTraffic { socket, ..SocketTraffic::default() },
            ..SocketSample::default()
        };
        let sockets = self.sockets.iter().map(blank).collect();
        self.unfinished.push(Sample { start_seconds: self.run_seconds, seconds, sockets, ..Sample::default() });
        let is_skipped = occasion == Occasion::Skipped;
        if !is_skipped {
            self.run_seconds += seconds;
        }
        let mut turn = Turn {
            root: &self.root,
            clock: &*self.clock,
            roots,
            samples: &mut self.unfinished,
            now: self.run_seconds,
            clock_seconds: self.last_turn,
            is_skipped,
            is_forced: occasion != Occasion::Regular,
            is_unfinished: false,
            residence: Residence::default(),
            worked: None,
            workers: &mut self.workers,
        };
        self.probes.iter_mut().for_each(|probe| probe.observe(&mut turn));
        if turn.is_unfinished {
            return;
        }
        if is_skipped {
            self.unfinished.pop();
        }
        for sample in self.unfinished.drain(..) {
            self.probes.iter_mut().for_each(|probe| probe.settle(&sample));
            timeline::push(&mut self.samples, sample);
        }
    }

    pub fn follow(&mut self, pid: u32) {
        self.probes.iter_mut().for_each(|probe| probe.follow(pid));
    }

    pub fn finish(&mut self) {
        self.probes.iter_mut().for_each(|probe| probe.finish());
    }

    /// The final samples since the last call.
    pub fn take_samples(&mut self) -> Vec<Sample> {
        std::mem::take(&mut self.samples)
    }

    /// The run up to its last final sample.
    pub fn report(&self, check: &mut Check) {
        check.samples.clone_from(&self.samples);
        check.seconds = self.unfinished.first().map_or(self.run_seconds, |sample| sample.start_seconds);
        self.probes.iter().for_each(|probe| probe.report(check));
    }
}
