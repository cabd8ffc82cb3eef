//! Whether memory is crowded: a short read in the place of one of the application's threads gets only its share.

use super::{Probe, Turn};
use crate::machine::load::thread_seconds;
use crate::record::{Check, CoreGroup, TimedRead, Topology};
use crate::stats::{median, most};
use memsat_stream::{CpuMask, Memory, current_cpus};
use std::collections::BTreeMap;

/// About a millisecond on a full memory.
const BYTES: usize = 2 << 20;
const EVERY_SECONDS: f64 = 0.9;
const READS_ALONE: usize = 7;

struct Reader {
    cpu: u32,
    memory: Memory,
}

impl Reader {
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

pub struct ContentionProbe {
    groups: Vec<CoreGroup>,
    /// By NUMA domain.
    readers: BTreeMap<u32, Reader>,
    reads: usize,
    last_read: f64,
    alone_gbs: Option<f64>,
}

impl ContentionProbe {
    pub fn new(topology: &Topology) -> Self {
        Self {
            groups: topology.core_groups(),
            readers: BTreeMap::new(),
            reads: 0,
            last_read: f64::MIN,
            alone_gbs: None,
        }
    }

    /// On each busy NUMA domain in turn, since they may run different work.
    fn next_reader(&mut self, turn: &Turn) -> Option<(u32, &mut Reader)> {
        let mut by_domain: BTreeMap<u32, (f64, u32)> = BTreeMap::new();
        for worker in turn.workers.iter() {
            let group = self.groups.iter().find(|group| group.cpus.contains(worker.cpu));
            group
                .into_iter()
                .for_each(|group| by_domain.entry(group.numa).or_insert((0.0, worker.cpu)).0 += worker.seconds);
        }
        let busiest = most(by_domain.values().map(|&(seconds, _)| seconds))?;
        by_domain.retain(|_, (seconds, _)| *seconds >= busiest / 2.0);
        self.reads += 1;
        let (&numa, &(_, cpu)) = by_domain.iter().nth(self.reads % by_domain.len())?;
        let memory = self.readers.remove(&numa).map(|reader| reader.memory).or_else(|| Memory::map(BYTES).ok())?;
        Some((numa, self.readers.entry(numa).or_insert(Reader { cpu, memory })))
    }
}

impl Probe for ContentionProbe {
    fn observe(&mut self, turn: &mut Turn) {
        // A forced turn may come after the application's end.
        let is_working = turn.workers.iter().any(|it| crate::machine::processes::is_running(turn.root, it.pid));
        if !turn.is_skipped && turn.now - self.last_read >= EVERY_SECONDS && is_working {
            self.last_read = turn.now;
            turn.newest().contention =
                self.next_reader(turn).and_then(|(numa, reader)| Some(TimedRead { numa, gbs: reader.read_gbs()? }));
        }
    }

    fn finish(&mut self) {
        self.alone_gbs = self
            .readers
            .values_mut()
            .next()
            .and_then(|reader| median((0..READS_ALONE).filter_map(|_| reader.read_gbs())));
    }

    fn report(&self, check: &mut Check) {
        check.sampling.get_or_insert_default().contention_alone_gbs = self.alone_gbs;
    }
}
