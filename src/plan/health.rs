//! What `health` measures, and what it measures again, within a health checker's five seconds.

use super::options::{Loop, Options};
use super::sizing::{self, BufferPlan, Extent};
use super::step::{KernelRun, Workload};
use super::targets::{Target, targets};
use super::{Effort, results, tuning};
use crate::analysis::references::are_twins;
use crate::analysis::{derive, health};
use crate::machine::memory::Room;
use crate::record::{CpuSet, Domain, Flaw, Load, Machine, Record, Topology};
use crate::thresholds::{CONFIRMING_ROUNDS, LOAD_SECONDS};
use anyhow::Result;

/// No further round ends later than this. Freeing the arrays follows.
const LAST_ROUND_SECONDS: f64 = 3.2;

/// A socket, or a NUMA domain of one that is alone or unevenly allowed.
pub struct Part {
    target: Target,
    pub whole: Workload,
    /// `None` where halving would not tell the memory's limit from that of the L3 groups' links.
    half: Option<Workload>,
}

pub struct HealthPlan {
    pub buffers: Vec<BufferPlan>,
    pub parts: Vec<Part>,
    /// The sum of the parts, by which records are compared.
    node: Target,
    /// In the order in which a team has them. Empty in a virtual machine, whose CPUs may share their cores unseen.
    pub cores: Vec<u32>,
}

/// Half of each domain's L3 groups, or half of the cores that share the socket's one.
fn half(topology: &Topology, cpus: &[u32]) -> Option<Vec<u32>> {
    let all = CpuSet::from_iter(cpus.iter().copied());
    if topology.caches_at(3).filter(|(shared, _)| shared.meets(&all)).count() <= 1 {
        return Some(cpus[..cpus.len() / 2].to_vec()).filter(|half| !half.is_empty());
    }
    let groups = Vec::from_iter(topology.core_groups().into_iter().filter(|group| group.cpus.meets(&all)));
    let halves =
        groups.chunk_by(|a, b| a.numa == b.numa).map(|groups| (groups.len() > 1).then(|| &groups[..groups.len() / 2]));
    let kept = CpuSet::union(halves.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(|group| &group.cpus));
    Some(cpus.iter().copied().filter(|&cpu| kept.contains(cpu)).collect())
}

impl Part {
    /// With a baseline, on as many threads and with the same code as there.
    fn new(topology: &Topology, target: Target, baseline: Option<&Record>) -> Self {
        let earlier = baseline
            .and_then(|it| it.reference(target.domain))
            .filter(|it| are_twins(topology, &it.allowed, &target.allowed));
        let mut job = tuning::plain(Loop::LOAD);
        let variant = earlier.and_then(|it| it.best("load")).map(|load| &load.timing.variant);
        job.tuning = variant.and_then(|it| tuning::named(job.kernel, it)).unwrap_or(job.tuning);
        let threads = earlier.map_or(target.fast_cores, |it| it.threads).clamp(1, target.order.len());
        let on = |cpus: Vec<u32>| Workload { job, cpus, extent: Extent::WHOLE };
        let cpus = &target.order[..threads];
        Self { whole: on(cpus.to_vec()), half: half(topology, cpus).map(on), target }
    }

    pub fn domain(&self) -> Domain {
        self.target.domain
    }
}

impl HealthPlan {
    /// Long enough for other processes to show.
    pub const IDLE_SECONDS: f64 = LOAD_SECONDS;
    pub const CORES_SECONDS: f64 = 0.05;
    pub const EFFORT: Effort = Effort::new(1, 3, 0.15);

    pub fn new(machine: &Machine, room: Room, array_bytes: Option<u64>, baseline: Option<&Record>) -> Result<Self> {
        let (topology, options) = (&machine.topology, Options { array_bytes, ..Options::default() });
        let buffers = sizing::buffers(machine, room, &options)?.plans;
        let all = targets(machine, &buffers, &options);
        let sockets = all.iter().filter(|target| target.domain.is_socket());
        // One team on unequal domains would wait for the fullest.
        let is_split = |socket: &&Target| !socket.is_even || topology.packages.len() == 1 && socket.parts.len() > 1;
        let domains = Vec::from_iter(sockets.clone().filter(is_split).flat_map(|socket| socket.parts.clone()));
        let even = sockets.filter(|socket| socket.is_even);
        let wanted = even.chain(all.iter().filter(|target| domains.contains(&target.domain))).cloned();
        let parts = Vec::from_iter(wanted.map(|target| Part::new(topology, target, baseline)));
        let mut node = all.last().cloned().unwrap_or_default();
        let is_inner =
            |part: &&Part| parts.iter().any(|it| it.domain().is_socket() && it.target.parts.contains(&part.domain()));
        node.parts = parts.iter().filter(|part| !is_inner(part)).map(Part::domain).collect();
        let has_own_cores = !machine.settings.virtual_machine;
        let cores = sizing::cores_by_domain(topology, &buffers).into_iter().filter(|_| has_own_cores).collect();
        Ok(Self { buffers, parts, node, cores })
    }

    /// Enters what the baseline leads one to expect. Returns false if it has nothing for these cores.
    pub fn enter_baseline(&self, record: &mut Record, baseline: &Record) -> bool {
        let expected = |part: &Part| health::expected(baseline, part.domain(), &part.target.allowed);
        let health = record.health.get_or_insert_default();
        health.baseline = self.parts.iter().filter_map(expected).collect();
        !health.baseline.is_empty()
    }

    /// `runs` are those of the parts, with all of their rounds so far.
    pub fn enter(&self, record: &mut Record, runs: &[KernelRun]) {
        self.parts
            .iter()
            .zip(runs)
            .for_each(|(part, run)| results::enter_kernels(record, &part.target, vec![run.clone()]));
        record.stream.retain(|reference| reference.domain != Domain::Node);
        record.stream.extend(results::sum_of_parts(record, &self.node));
        derive(record);
    }

    /// The parts to be timed on half their cores, which tells a slow memory from too few cores.
    pub fn wanted_halves(&self, record: &Record) -> Vec<(Domain, Workload)> {
        let is_timed = |domain| record.health.iter().flat_map(|it| &it.halves).any(|half| half.domain == domain);
        let halves = self.parts.iter().filter_map(|part| Some((part.domain(), part.half.clone()?)));
        halves.filter(|&(domain, _)| health::is_far_below_peak(record, domain) && !is_timed(domain)).collect()
    }

    pub fn can_test_beside(idle: &Load) -> bool {
        !health::is_busy(idle)
    }

    pub fn is_doubtful(record: &Record) -> bool {
        let is_unsettled = |found| !health::suspicions(record, found).is_empty();
        record.health.as_ref().is_some_and(is_unsettled)
            || record.stream.iter().any(|it| it.flaws.contains(&Flaw::Disturbed))
    }

    /// A doubtful result is measured for as long as there is time, since a disturbance may pass.
    pub fn wants_round(record: &Record, rounds: usize, elapsed: f64, round_seconds: f64) -> bool {
        rounds < CONFIRMING_ROUNDS
            || Self::is_doubtful(record) && elapsed + Self::IDLE_SECONDS + round_seconds < LAST_ROUND_SECONDS
    }
}
