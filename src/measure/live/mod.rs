//! The node that memsat runs on, as a [`Bench`].

mod allocator;
mod arrays;
mod chain;
mod cores;
mod stopwatch;

pub use allocator::share_one_arena;

use super::bench::{Bench, Chase, Counting, Pages, Stopwatch, Totals};
use crate::counters::Meter;
use crate::machine::load::{self, CpuTimes};
use crate::machine::{Root, cgroup};
use crate::plan::{BufferPlan, Extent, Loop, Workload, tuning};
use crate::record::{CoreSample, CpuSet, Topology};
use anyhow::{Context, Result};
use arrays::DomainArrays;
use chain::Chaser;
use memsat_stream::{PeakKernel, Pressure, Team};
use std::time::{Duration, Instant};
use stopwatch::LiveStopwatch;

pub struct LiveBench {
    meter: Meter,
    arrays: DomainArrays,
    chaser: Option<Chaser>,
    /// Where the last probe of a single core stopped reading, for each domain.
    positions: Vec<usize>,
    started: Instant,
    allowed: CpuSet,
    /// The CPUs of the sockets in use, and their cores.
    sharing: CpuSet,
    sharing_cores: usize,
}

impl LiveBench {
    pub fn new(topology: &Topology, meter: Meter) -> Self {
        let our_sockets = topology.packages.iter().filter(|package| package.cpus.meets(&topology.allowed));
        let sharing = CpuSet::union(our_sockets.map(|package| &package.cpus));
        Self {
            meter,
            arrays: DomainArrays::default(),
            chaser: None,
            positions: Vec::new(),
            started: Instant::now(),
            allowed: topology.allowed.clone(),
            sharing_cores: topology.cores_in(&sharing),
            sharing,
        }
    }

    /// Runs `foreground` while a team on `cpus` presses. Also returns the GB/s that the team read.
    pub fn beside<T>(&mut self, cpus: &[u32], pressure: Pressure, foreground: impl FnOnce() -> T) -> Result<(T, f64)> {
        let (team, shares) = self.arrays.team(cpus, Extent::WHOLE)?;
        Ok(team.press(shares, tuning::plain(Loop::LOAD).tuning, pressure, foreground))
    }
}

impl Bench for LiveBench {
    fn totals(&self) -> Totals {
        let (root, boot) = (Root::live(), CpuTimes::default());
        let (times, own_seconds) = (CpuTimes::read(&root), load::own_seconds());
        Totals {
            seconds: self.started.elapsed().as_secs_f64(),
            cores: self.sharing_cores,
            own_seconds,
            other_seconds: times.busy_since(&boot, &self.sharing) - own_seconds,
            stolen_seconds: times.stolen_since(&boot, &self.allowed),
            throttled_periods: cgroup::throttled_periods(&root),
        }
    }

    fn counts_sockets(&self) -> bool {
        self.meter.sees_sockets()
    }

    fn idle(&mut self, seconds: f64) -> Option<Counting> {
        let sees_sockets = self.meter.sees_sockets();
        let window = self.meter.sample_for(Duration::from_secs_f64(seconds));
        sees_sockets.then(|| Counting { counted: window.counted(0), channels: window.channels(false) })
    }

    fn place(&mut self, plans: &[BufferPlan]) -> Result<Vec<Pages>> {
        self.chaser = None;
        self.positions = vec![0; plans.len()];
        self.arrays.place(plans)
    }

    fn time(&mut self, workload: &Workload, timing: &mut dyn FnMut(&mut dyn Stopwatch)) -> Result<()> {
        let (team, shares) = self.arrays.team(&workload.cpus, workload.extent)?;
        let (array_bytes, meter) = (shares.iter().map(|share| 8 * share.len as u64).sum(), &mut self.meter);
        Ok(team.measure(shares, workload.job, |timer| {
            timing(&mut LiveStopwatch { team: &team, timer, meter, array_bytes })
        })?)
    }

    fn start_and_join(&mut self, cpus: &[u32]) -> Result<Vec<f64>> {
        let team = Team::new(cpus)?;
        Ok((0..9).map(|_| team.start_and_join_seconds(100)).collect())
    }

    fn compute(&mut self, cpus: &[u32], kernel: PeakKernel, samples: usize, runs: usize) -> Result<Vec<f64>> {
        Ok(Team::new(cpus)?.peak_gflops(kernel, samples, runs)?)
    }

    fn place_chain(&mut self, plan: &BufferPlan) -> Result<Pages> {
        self.chaser = None;
        let (chaser, pages) = Chaser::link(plan)?;
        self.chaser = Some(chaser);
        Ok(pages)
    }

    fn chase(&mut self, cpu: u32, readers: &[u32], duty: f64) -> Result<Chase> {
        let (chaser, follower) = (self.chaser.take().context("no chain has been linked")?, Team::new(&[cpu])?);
        let (samples_ns, readers_gbs) = match readers {
            [] => (chaser.follow(&follower), 0.0),
            _ => self.beside(readers, Pressure::Memory(duty), || chaser.follow(&follower))?,
        };
        self.chaser = Some(chaser);
        Ok(Chase { samples_ns, readers_gbs })
    }

    fn probe_cores(&mut self, cpus: &[u32], seconds: f64) -> Result<Vec<CoreSample>> {
        // A core alone reads on from where its domain's last one stopped, so that the cache never serves it.
        let domain = if let [cpu] = cpus { self.arrays.domain_of(*cpu) } else { None };
        let position = domain.map_or(0, |domain| self.positions[domain]);
        let (job, (team, shares)) = (tuning::plain(Loop::LOAD), self.arrays.team(cpus, Extent::WHOLE)?);
        let probes = team.measure(shares, job, |timer| {
            timer.each_reading(|read| cores::probe(read, job.tuning.isa(), position, seconds))
        })?;
        if let Some(domain) = domain {
            self.positions[domain] += probes[0].elements_read;
        }
        Ok(probes.into_iter().map(|probe| probe.sample).collect())
    }
}
