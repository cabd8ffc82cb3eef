//! Which cores the application keeps busy, and which others do.
//!
//! Each CPU's busy time is cheap to read, and tells when work was done. A look at every thread is dear, and tells
//! whose it was, for all samples since the look before.

use super::budget::Budget;
use super::census::{Census, Tracker};
use super::{Probe, Residence, Turn};
use crate::machine::load::CpuTimes;
use crate::machine::{Root, memory};
use crate::record::timeline::SLIVER_SECONDS;
use crate::record::{Check, CoreGroup, CpuSet, Crowding, Sample, Topology};
use crate::thresholds::{CHANGED_LOAD, RESIZED, SOME_PAGES};
use std::collections::BTreeMap;

/// CPU time that may be spent ahead of the budget, on looks that a change calls for.
const ADVANCE_SECONDS: f64 = 0.25;
const MOST_PROGRAMS: usize = 8;

/// The node as a whole.
#[derive(Clone, Copy, Default)]
struct NodeState {
    busy_cores: f64,
    held_bytes: u64,
}

#[derive(Default)]
pub struct ThreadProbe {
    groups: Vec<CoreGroup>,
    online: CpuSet,
    tracker: Tracker,
    budget: Budget,
    cpu_times: CpuTimes,
    /// For each unfinished sample, each group's CPU time.
    busy_seconds: Vec<Vec<f64>>,
    at_last_look: NodeState,
    resident_bytes: u64,
    largest_resident_bytes: u64,
    /// The largest resident size of each process that still runs, and the sum for those that have ended.
    peaks: BTreeMap<u32, u64>,
    ended_peaks_bytes: u64,
    /// At the first look and at the last.
    hint_faults: Option<[u64; 2]>,
    most_huge_bytes: Option<u64>,
    cpus_used: CpuSet,
    delegated_to: Option<String>,
    seconds_by_program: BTreeMap<String, f64>,
    stopped_seconds: f64,
    crowding: Option<Crowding>,
}

/// One group's CPU time between two looks.
struct Owners {
    own: f64,
    foreign: f64,
}

impl ThreadProbe {
    pub fn new(topology: &Topology) -> Self {
        Self { groups: topology.core_groups(), online: topology.online.clone(), ..Self::default() }
    }

    fn note_node(&mut self, turn: &mut Turn) -> NodeState {
        let earlier = std::mem::replace(&mut self.cpu_times, CpuTimes::read(turn.root));
        let busy: Vec<f64> = self.groups.iter().map(|group| self.cpu_times.busy_since(&earlier, &group.cpus)).collect();
        let busy_cores = if turn.is_skipped { 0.0 } else { busy.iter().sum::<f64>() / turn.newest().seconds };
        self.busy_seconds.push(busy);
        let held = memory::held(turn.root);
        self.most_huge_bytes = self.most_huge_bytes.max(held.huge_bytes);
        NodeState { busy_cores, held_bytes: held.bytes }
    }

    fn busy_since_look(&self, group: usize) -> f64 {
        self.busy_seconds.iter().map(|busy| busy[group]).sum()
    }

    fn owners(&self, census: &Census) -> Vec<Owners> {
        let in_group = |by_cpu: &BTreeMap<u32, f64>, group: usize| -> f64 {
            by_cpu.iter().filter(|(cpu, _)| self.groups[group].cpus.contains(**cpu)).map(|(_, seconds)| seconds).sum()
        };
        let placed = |group| in_group(&census.seconds_by_cpu, group);
        let unexplained = |group| {
            (self.busy_since_look(group) - placed(group) - in_group(&census.wrappers_seconds_by_cpu, group)).max(0.0)
        };
        // Time of threads that have ended is the application's, and was spent where nothing else explains the load.
        let ours = (census.unplaced_seconds / (0..self.groups.len()).map(unexplained).sum::<f64>().max(1e-9)).min(1.0);
        let owners = |group| Owners {
            own: placed(group) + ours * unexplained(group),
            foreign: (1.0 - ours) * unexplained(group),
        };
        (0..self.groups.len()).map(owners).collect()
    }

    /// Each sample gets as much of a group's time as the group was busy in it.
    fn share_out(&self, census: &Census, samples: &mut [Sample]) {
        let all_seconds: f64 = samples.iter().map(|sample| sample.seconds).sum();
        for (group, owners) in self.owners(census).into_iter().enumerate() {
            let all_busy = self.busy_since_look(group);
            for (sample, busy) in samples.iter_mut().zip(&self.busy_seconds) {
                let weight =
                    if all_busy > 0.0 { busy[group] / all_busy } else { sample.seconds / all_seconds.max(1e-9) };
                let seconds = sample.seconds.max(SLIVER_SECONDS);
                let cores = |cpu_seconds: f64| (100.0 * weight * cpu_seconds / seconds).round() / 100.0;
                sample.own_cores.push(cores(owners.own));
                if let Some(socket) =
                    sample.sockets.iter_mut().find(|it| it.traffic.socket == self.groups[group].socket)
                {
                    socket.foreign_cores += cores(owners.foreign);
                }
            }
        }
    }

    fn note_memory(&mut self, root: &Root, census: &Census) {
        self.resident_bytes = census.resident_bytes.iter().map(|&(_, bytes)| bytes).sum();
        self.largest_resident_bytes = self.largest_resident_bytes.max(self.resident_bytes);
        let mut earlier = std::mem::take(&mut self.peaks);
        let peak = |&(pid, bytes): &(u32, u64)| (pid, bytes.max(earlier.remove(&pid).unwrap_or(0)));
        self.peaks = census.resident_bytes.iter().map(peak).collect();
        self.ended_peaks_bytes += earlier.values().sum::<u64>();
        self.hint_faults = memory::numa_hint_faults(root).map(|now| [self.hint_faults.map_or(now, |it| it[0]), now]);
    }

    fn look(&mut self, turn: &mut Turn) {
        let (mut census, crowding) = self.budget.spend(turn.clock, || {
            let mut census = self.tracker.look(turn.root, turn.roots);
            census.count_blocked_threads(turn.root);
            let crowding = census.crowding(turn.root, &self.online);
            (census, crowding)
        });
        self.share_out(&census, turn.samples);
        self.note_memory(turn.root, &census);
        let runnable_threads = census.runnable_threads();
        self.busy_seconds.clear();
        let seconds = turn.now - turn.samples[0].start_seconds;
        turn.worked = Some(census.worked());
        census.include_resting_workers(self.online.len());
        census.workers.iter_mut().for_each(|worker| worker.utilisation = (worker.seconds / seconds).min(1.0));
        if let Some(crowding) = crowding {
            let so_far = self.crowding.as_ref().map_or(0.0, |earlier| earlier.seconds);
            self.crowding = Some(Crowding { seconds: so_far + seconds, ..crowding });
        }
        // Where memsat saw the pause begin, it is forced to look, and counts the pause itself.
        if census.has_stopped_process && !turn.is_forced {
            self.stopped_seconds += seconds;
        }
        if seconds > 0.0 {
            self.cpus_used = CpuSet::union([&self.cpus_used, &census.seconds_by_cpu.into_keys().collect()]);
        }
        self.delegated_to = self.delegated_to.take().or(census.delegated_to);
        for (name, seconds) in census.seconds_by_program {
            *self.seconds_by_program.entry(name).or_default() += seconds;
        }
        for sample in turn.samples.iter_mut() {
            sample.resident_bytes = self.resident_bytes;
            sample.runnable_threads = runnable_threads;
            sample.blocked_threads = census.blocked_threads;
            sample.faults = (census.faults as f64 * sample.seconds / seconds.max(1e-9)).round();
        }
        if !census.workers.is_empty() {
            *turn.workers = census.workers;
        }
        turn.residence = Residence::Seen(census.resident_bytes);
    }
}

impl Probe for ThreadProbe {
    fn observe(&mut self, turn: &mut Turn) {
        let (node, before) = (self.note_node(turn), self.at_last_look);
        let is_resized =
            node.held_bytes.abs_diff(before.held_bytes) as f64 > RESIZED * self.resident_bytes.max(SOME_PAGES) as f64;
        let load_changed = (node.busy_cores - before.busy_cores).abs() > (CHANGED_LOAD * before.busy_cores).max(1.0);
        let advance = if is_resized || load_changed { ADVANCE_SECONDS } else { 0.0 };
        if turn.is_forced || self.budget.allows(turn.now, advance) {
            self.at_last_look = node;
            self.look(turn);
        } else {
            turn.is_unfinished = true;
            turn.residence = if is_resized { Residence::Unknown } else { Residence::AsLastSeen };
        }
    }

    fn report(&self, check: &mut Check) {
        check.node_huge_bytes = self.most_huge_bytes;
        check.cpus_used = self.cpus_used.clone();
        check.resident_bytes = Some(self.largest_resident_bytes).filter(|&bytes| bytes > 0);
        check.summed_resident_bytes =
            check.resident_bytes.map(|_| self.ended_peaks_bytes + self.peaks.values().sum::<u64>());
        check.numa_hint_faults = self.hint_faults.map(|[first, last]| last.saturating_sub(first));
        check.delegated_to.clone_from(&self.delegated_to);
        let mut programs = Vec::from_iter(&self.seconds_by_program);
        programs.sort_by(|a, b| b.1.total_cmp(a.1));
        check.programs = programs.into_iter().take(MOST_PROGRAMS).map(|(name, _)| name.clone()).collect();
        check.disruptions.paused_seconds = self.stopped_seconds;
        check.crowding.clone_from(&self.crowding);
    }
}
