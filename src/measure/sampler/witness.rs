//! Whether memory is crowded: a short burst of reads in the place of one of the application's threads gets only its share.

use super::{Probe, Turn};
use crate::machine::load::thread_seconds;
use crate::record::{Check, CoreGroup, Topology};
use crate::stats::median;
use memsat_stream::{CpuMask, Memory, current_cpus};

/// A millisecond or two on a full memory.
const BYTES: usize = 4 << 20;
const EVERY_SECONDS: f64 = 0.9;
const BURSTS_ALONE: usize = 7;

struct Stand {
    numa: u32,
    cpu: u32,
    memory: Memory,
}

impl Stand {
    fn read_gbs(&mut self) -> Option<f64> {
        let own_cpus = current_cpus().ok()?;
        CpuMask::new([self.cpu]).apply().ok()?;
        self.memory.evict();
        // By CPU time, since the application's thread wants its core back.
        let before = thread_seconds();
        self.memory.read();
        let seconds = thread_seconds() - before;
        CpuMask::new(own_cpus).apply().ok()?;
        Some(BYTES as f64 / seconds / 1e9).filter(|gbs| gbs.is_finite())
    }
}

pub struct WitnessProbe {
    groups: Vec<CoreGroup>,
    stand: Option<Stand>,
    last_burst: f64,
    alone_gbs: Option<f64>,
}

impl WitnessProbe {
    pub fn new(topology: &Topology) -> Self {
        Self { groups: topology.core_groups(), stand: None, last_burst: f64::MIN, alone_gbs: None }
    }

    /// On the NUMA domain with the most work. It moves only for one with clearly more.
    fn take_stand(&mut self, turn: &Turn) -> Option<&mut Stand> {
        let on = |numa: u32| {
            let groups = Vec::from_iter(self.groups.iter().filter(|group| group.numa == numa));
            turn.workers.iter().filter(move |worker| groups.iter().any(|group| group.cpus.contains(worker.cpu)))
        };
        let current = self.stand.as_ref().map(|stand| stand.numa);
        let work =
            |&numa: &u32| on(numa).map(|it| it.seconds).sum::<f64>() * if Some(numa) == current { 1.2 } else { 1.0 };
        let numa = self.groups.iter().map(|group| group.numa).max_by(|a, b| work(a).total_cmp(&work(b)))?;
        let cpu = on(numa).max_by(|a, b| a.seconds.total_cmp(&b.seconds))?.cpu;
        let memory = self
            .stand
            .take()
            .filter(|stand| stand.numa == numa)
            .map(|stand| stand.memory)
            .or_else(|| Memory::map(BYTES).ok())?;
        Some(self.stand.insert(Stand { numa, cpu, memory }))
    }
}

impl Probe for WitnessProbe {
    fn observe(&mut self, turn: &mut Turn) {
        // A forced turn may come after the application's end.
        let is_working = turn.workers.iter().any(|it| crate::machine::processes::is_running(turn.root, it.pid));
        if !turn.is_skipped && turn.now - self.last_burst >= EVERY_SECONDS && is_working {
            self.last_burst = turn.now;
            turn.newest().witness_gbs = self.take_stand(turn).and_then(Stand::read_gbs);
        }
    }

    fn finish(&mut self) {
        self.alone_gbs =
            self.stand.as_mut().and_then(|stand| median((0..BURSTS_ALONE).filter_map(|_| stand.read_gbs())));
    }

    fn report(&self, check: &mut Check) {
        check.sampling.get_or_insert_default().witness_alone_gbs = self.alone_gbs;
    }
}
