//! Takes the samples of a watched run.

use super::processes::{ThreadActivity, Tracker};
use super::regions::Regions;
use crate::counters::{Meter, Reading};
use crate::machine::Root;
use crate::machine::load::{CpuTimes, thread_seconds};
use crate::machine::ports::{self, PortCounter};
use crate::record::timeline;
use crate::record::{Check, CoreGroup, CpuSet, Port, Sample, SocketSample, SocketTraffic, Topology};
use std::time::{Duration, Instant};

/// Five samples to a phase, each long enough for multiplexed counters.
const INTERVAL: Duration = Duration::from_millis(200);
/// Of one core, for each of the two looks at `/proc`, whose cost grows with the threads and the pages.
const COST: f64 = 0.003;

/// The processes whose descendants are the application.
#[derive(Clone, Copy)]
pub struct Roots<'a> {
    pub pids: &'a [u32],
    /// Whether they are memsats, whose own time is not the application's.
    pub are_wrappers: bool,
}

/// In each group.
#[derive(Clone, Default)]
struct BusyCores {
    own: Vec<f64>,
    foreign: Vec<f64>,
}

pub struct Sampler {
    pub check: Check,
    pub regions: Option<Regions>,
    meter: Meter,
    groups: Vec<CoreGroup>,
    sockets: Vec<u32>,
    ports: Vec<(PortCounter, Option<[u64; 2]>)>,
    tracker: Tracker,
    reading: Reading,
    cpu_times: CpuTimes,
    /// As of the last look at the threads.
    busy: BusyCores,
    threads_seen: Instant,
    threads_due: Instant,
    pub due: Instant,
    /// `None` on a node with one NUMA domain.
    pages_due: Option<Instant>,
}

impl Sampler {
    /// What the roots have done so far is left out.
    pub fn start(
        mut check: Check,
        topology: &Topology,
        mut meter: Meter,
        regions: Option<Regions>,
        roots: Roots,
    ) -> Self {
        let root = Root::live();
        let with_totals = |port: PortCounter| {
            let totals = port.read(&root);
            (port, totals)
        };
        let ports: Vec<_> = ports::discover(&root).into_iter().map(with_totals).collect();
        check.ports = ports
            .iter()
            .map(|(port, _)| Port { name: port.name.clone(), link_gbs: port.link_gbs, ..Port::default() })
            .collect();
        let mut tracker = Tracker::default();
        tracker.look(roots.pids, roots.are_wrappers);
        let (cpu_times, reading) = (CpuTimes::read(&root), meter.read());
        Self {
            check,
            regions,
            groups: topology.core_groups(),
            sockets: topology.packages.iter().map(|package| package.id).collect(),
            ports,
            tracker,
            busy: Default::default(),
            threads_seen: reading.at,
            threads_due: reading.at,
            due: reading.at + INTERVAL,
            pages_due: (topology.numa_nodes.len() > 1).then(|| reading.at + Duration::from_millis(500)),
            reading,
            cpu_times,
            meter,
        }
    }

    pub fn sample(&mut self, roots: Roots) {
        let reading = self.meter.read();
        let counted = self.meter.window(&self.reading, &reading).counted(0);
        if reading.at >= self.threads_due {
            self.look_at_threads(roots);
        }
        let BusyCores { own: own_cores, foreign } = self.busy.clone();
        let socket = |&id: &u32| SocketSample {
            traffic: counted
                .sockets
                .iter()
                .find(|it| it.socket == id)
                .cloned()
                .unwrap_or(SocketTraffic { socket: id, ..Default::default() }),
            peak_gbs: None,
            foreign_cores: self
                .groups
                .iter()
                .zip(&foreign)
                .filter(|(group, _)| group.socket == id)
                .map(|(_, cores)| cores)
                .sum(),
        };
        let sockets = self.sockets.iter().map(socket).collect();
        let ports_gbs = self.port_rates(counted.seconds);
        let sample = Sample { seconds: counted.seconds, sockets, core: counted.core, own_cores, ports_gbs };
        self.regions.iter_mut().for_each(|regions| regions.attribute(&sample));
        self.check.seconds += sample.seconds;
        timeline::push(&mut self.check.samples, sample);
        self.due = reading.at + INTERVAL;
        self.reading = reading;
        self.look_at_pages();
    }

    fn look_at_threads(&mut self, roots: Roots) {
        let cost_before = thread_seconds();
        let activity = self.tracker.look(roots.pids, roots.are_wrappers);
        // On a crowded node a look takes long, and the threads run on meanwhile.
        let now = Instant::now();
        self.busy = self.busy_cores(&activity, (now - self.threads_seen).as_secs_f64());
        let pause = (thread_seconds() - cost_before) / COST;
        (self.threads_seen, self.threads_due) = (now, now + Duration::from_secs_f64(pause));
        let check = &mut self.check;
        check.cpus_used = CpuSet::union([&check.cpus_used, &activity.seconds_by_cpu.into_keys().collect()]);
        check.resident_bytes = check.resident_bytes.max(Some(activity.resident_bytes).filter(|&bytes| bytes > 0));
        check.delegated_to = check.delegated_to.take().or(activity.delegated_to.map(String::from));
    }

    fn busy_cores(&mut self, activity: &ThreadActivity, seconds: f64) -> BusyCores {
        let earlier = std::mem::replace(&mut self.cpu_times, CpuTimes::read(&Root::live()));
        let placed = |group: &CoreGroup| {
            activity
                .seconds_by_cpu
                .iter()
                .filter(|(cpu, _)| group.cpus.contains(**cpu))
                .map(|(_, seconds)| seconds)
                .sum::<f64>()
        };
        let unexplained =
            |group: &CoreGroup| (self.cpu_times.busy_since(&earlier, &group.cpus) - placed(group)).max(0.0);
        // Time of threads that have ended is the application's, and was spent where nothing else explains the load.
        let ours = (activity.unplaced_seconds / self.groups.iter().map(unexplained).sum::<f64>().max(1e-9)).min(1.0);
        let cores = |cpu_seconds: f64| (100.0 * cpu_seconds / seconds.max(0.05)).round() / 100.0;
        BusyCores {
            own: self.groups.iter().map(|group| cores(placed(group) + ours * unexplained(group))).collect(),
            foreign: self.groups.iter().map(|group| cores((1.0 - ours) * unexplained(group))).collect(),
        }
    }

    fn port_rates(&mut self, seconds: f64) -> Vec<f64> {
        let rate = |((counter, last), port): (&mut (PortCounter, Option<[u64; 2]>), &mut Port)| {
            let now = counter.read(&Root::live());
            let pair = std::mem::replace(last, now).zip(now);
            let [received, sent] =
                pair.map_or([0; 2], |(before, now)| [0, 1].map(|way| now[way].saturating_sub(before[way])));
            port.received_bytes += received;
            port.sent_bytes += sent;
            received.max(sent) as f64 / seconds / 1e9
        };
        self.ports.iter_mut().zip(&mut self.check.ports).map(rate).collect()
    }

    /// At growing intervals, and never more often than its own cost allows.
    fn look_at_pages(&mut self) {
        if self.pages_due.is_some_and(|due| Instant::now() >= due) {
            let cost_before = thread_seconds();
            let pages = self.tracker.pages_by_node();
            let pause = (self.check.seconds / 2.0).max((thread_seconds() - cost_before) / COST);
            self.pages_due = Some(Instant::now() + Duration::from_secs_f64(pause));
            if pages.values().sum::<u64>() >= self.check.pages_by_node.values().sum() {
                self.check.pages_by_node = pages;
            }
        }
    }
}
