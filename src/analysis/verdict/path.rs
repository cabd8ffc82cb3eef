//! The path to memory that an application occupies, and its ceiling.

use crate::analysis::ceiling;
use crate::analysis::references::deciding_knee;
use crate::record::{Ceiling, Check, CoreGroup, CpuSet, Domain, Flaw, Knee, Lack, PathName, Record, Reference};
use crate::stats::most;
use crate::thresholds::{IDLE_CORES, NEARLY_ALL, PRESENT, SOME_PAGES};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone)]
pub struct MemoryPath {
    pub name: PathName,
    pub ceiling: Ceiling,
    /// False if the reference did not saturate, so that the ceiling is only a lower bound.
    pub is_limit: bool,
    pub knee_cores: Option<usize>,
}

impl MemoryPath {
    fn beside(self, other: Self) -> Self {
        Self {
            name: PathName::Both(Box::new(self.name), Box::new(other.name)),
            ceiling: self.ceiling.plus(other.ceiling),
            is_limit: self.is_limit && other.is_limit,
            knee_cores: self.knee_cores.zip(other.knee_cores).map(|(a, b)| a.saturating_add(b)),
        }
    }

    /// `None` if there is none, or one of them is not known.
    fn side_by_side(paths: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let paths: Vec<Self> = paths.into_iter().collect::<Option<_>>()?;
        paths.into_iter().reduce(Self::beside)
    }

    /// Under uneven loads, the busiest of the parts that it joins can be full at a lower total.
    fn shared_by(mut self, loads: &[f64]) -> Self {
        if let Some(busiest) = most(loads.iter().copied()).filter(|&busiest| busiest > 0.0) {
            self.ceiling.low *= loads.iter().sum::<f64>() / busiest / loads.len() as f64;
        }
        self
    }
}

pub struct Paths<'a> {
    pub record: &'a Record,
    pub groups: Vec<CoreGroup>,
    /// Each NUMA node's share of the application's pages; empty if unknown.
    pub pages: BTreeMap<u32, f64>,
    /// Whether the counters' word can be taken.
    pub trusted: bool,
    is_foreign: bool,
}

impl<'a> Paths<'a> {
    pub fn new(record: &'a Record, check: &Check) -> Self {
        let bytes = check.pages_by_node.values().copied().fold(0, u64::saturating_add);
        let mut pages = BTreeMap::new();
        if bytes >= SOME_PAGES {
            pages.extend(check.pages_by_node.iter().map(|(&node, &on_node)| (node, on_node as f64 / bytes as f64)));
        }
        let checked: Vec<u32> = record.counters.self_check.iter().map(|it| it.socket).collect();
        Self {
            record,
            groups: record.machine.topology.core_groups(),
            pages,
            trusted: check.trust_counters || record.counters.passed_on(&checked),
            is_foreign: check.reference.as_ref().is_some_and(|origin| origin.foreign),
        }
    }

    /// Counts are of the memory's traffic whatever the timings say, so they excuse the flaws of timings alone.
    fn flaw(&self, reference: &Reference, counted: bool) -> Option<Flaw> {
        let has_counts = counted && reference.kernels.iter().any(|result| result.measured_gbs.is_some());
        let is_excused = |flaw: Flaw| match flaw {
            Flaw::InCache => has_counts,
            Flaw::Beaten => has_counts && self.record.sweeps.iter().all(|sweep| !sweep.reference_counted),
            _ => false,
        };
        reference.flaws.iter().copied().find(|&flaw| !is_excused(flaw))
    }

    pub fn fit_reference(&self, domain: Domain, counted: bool) -> Option<&'a Reference> {
        self.record.reference(domain).filter(|reference| !self.is_foreign && self.flaw(reference, counted).is_none())
    }

    /// Why there is no ceiling anywhere.
    pub fn lack(&self, counted: bool) -> Option<Lack> {
        if self.record.stream.is_empty() {
            return Some(Lack::NoReference);
        }
        if self.is_foreign {
            return Some(Lack::ForeignReference);
        }
        let domains = self.record.stream.iter().filter(|reference| !reference.domain.is_link());
        let flaws: Vec<Flaw> = domains.map(|reference| self.flaw(reference, counted)).collect::<Option<_>>()?;
        flaws.first().copied().map(Lack::UnfitReference)
    }

    pub fn knee(&self, reference: &'a Reference) -> &'a Knee {
        deciding_knee(reference, self.trusted)
    }

    fn of_domain(
        &self,
        domain: Domain,
        used: &[&CoreGroup],
        counted: bool,
        read_share: Option<f64>,
    ) -> Option<MemoryPath> {
        let reference = self.fit_reference(domain, counted)?;
        let sockets = self.record.machine.topology.sockets_in(&reference.allowed);
        let counted = counted && reference.kernels.iter().any(|result| result.measured_gbs.is_some());
        let ceiling = ceiling::for_mix(reference, &sockets, counted, read_share)?;
        let inside: Vec<&CoreGroup> = self.groups.iter().filter(|group| group.cpus.meets(&reference.allowed)).collect();
        let in_domain =
            |group: &CoreGroup| inside.iter().any(|other| (other.numa, other.socket) == (group.numa, group.socket));
        // A reference on some of a domain's chiplets has met only their links' limit.
        let unreached = |group: &CoreGroup| !domain.is_link() && in_domain(group) && !inside.contains(&group);
        let name = if self.groups.iter().any(unreached) {
            PathName::MeasuredLinks { groups: inside.len(), domain }
        } else {
            PathName::Whole(domain)
        };
        let knee = self.knee(reference);
        let is_limit = knee.saturates() && !used.iter().any(|group| unreached(group));
        Some(MemoryPath { name, ceiling, is_limit, knee_cores: knee.knee_cores })
    }

    pub fn occupied(&self, own_cores: &[f64]) -> Vec<&CoreGroup> {
        let floor = (PRESENT * own_cores.iter().sum::<f64>() / self.groups.len().clamp(1, 8) as f64).max(IDLE_CORES);
        self.groups.iter().zip(own_cores).filter(|(_, cores)| **cores >= floor).map(|(group, _)| group).collect()
    }

    /// The NUMA domains of a socket that hold the application's pages or, failing that, its threads.
    pub fn domains(&self, socket: u32, occupied: &[&CoreGroup]) -> BTreeSet<u32> {
        let floor = PRESENT / (self.pages.len() as f64 / 4.0).max(1.0);
        let holds = |group: &&CoreGroup| {
            if self.pages.is_empty() { occupied.contains(group) } else { self.pages.get(&group.numa) >= Some(&floor) }
        };
        self.groups.iter().filter(|group| group.socket == socket).filter(holds).map(|group| group.numa).collect()
    }

    pub fn busy_cores(&self, own_cores: &[f64], wanted: impl Fn(&CoreGroup) -> bool) -> f64 {
        self.groups.iter().zip(own_cores).filter(|(group, _)| wanted(group)).map(|(_, cores)| cores).sum()
    }

    /// The tightest of the limits between the application's cores and one socket's memory.
    pub fn on_socket(
        &self,
        socket: u32,
        own_cores: &[f64],
        counted: bool,
        read_share: Option<f64>,
    ) -> Option<MemoryPath> {
        // Memory without cores (HBM, CXL) has no reference.
        let has_cores = |node: u32| self.groups.iter().any(|group| group.numa == node);
        let coreless: f64 = self.pages.iter().filter(|(node, _)| !has_cores(**node)).map(|(_, share)| share).sum();
        if coreless > 1.0 - NEARLY_ALL {
            return None;
        }
        let occupied = self.occupied(own_cores);
        let of = |domain: Domain| self.of_domain(domain, &occupied, counted, read_share);
        let memory = self.memory_of(socket, own_cores, of)?;
        let Some(link) = self.record.stream.iter().find(|reference| reference.domain.is_link()) else {
            return Some(memory);
        };
        let Some(links) = self.links_of(socket, own_cores, &of(link.domain)?) else { return Some(memory) };
        let low = links.ceiling.low.min(memory.ceiling.low);
        let tighter = if links.ceiling.high < memory.ceiling.high { links } else { memory };
        Some(MemoryPath { ceiling: Ceiling { low, ..tighter.ceiling }, ..tighter })
    }

    fn memory_of(
        &self,
        socket: u32,
        own_cores: &[f64],
        of: impl Fn(Domain) -> Option<MemoryPath>,
    ) -> Option<MemoryPath> {
        let all: BTreeSet<u32> = self.groups.iter().filter(|it| it.socket == socket).map(|it| it.numa).collect();
        let mut used = self.domains(socket, &self.occupied(own_cores));
        if used.is_empty() {
            used.clone_from(&all);
        }
        let sizes = all.iter().filter_map(|&numa| Some(self.record.reference(Domain::Numa(numa))?.allowed.len()));
        let is_whole = sizes.clone().count() == all.len();
        // A socket's reference gives each thread the same work, which understates domains of unequal size.
        let path = match of(Domain::Socket(socket)) {
            Some(path) if used == all && sizes.clone().min() == sizes.max() => {
                MemoryPath { is_limit: path.is_limit && is_whole, ..path }
            }
            _ => MemoryPath::side_by_side(used.iter().map(|&numa| of(Domain::Numa(numa))))?,
        };
        let load = |&numa: &u32| {
            if self.pages.is_empty() {
                self.busy_cores(own_cores, |group| group.numa == numa)
            } else {
                self.pages.get(&numa).copied().unwrap_or(0.0)
            }
        };
        Some(path.shared_by(&used.iter().map(load).collect::<Vec<_>>()))
    }

    /// The links of the socket's L3 groups that run the application, each of which is like `link`.
    fn links_of(&self, socket: u32, own_cores: &[f64], link: &MemoryPath) -> Option<MemoryPath> {
        let local = self.occupied(own_cores).into_iter().filter(|group| group.socket == socket);
        let loads: Vec<f64> = local.map(|group| self.busy_cores(own_cores, |other| other == group)).collect();
        let mut all = std::iter::repeat_n(link.clone(), loads.len()).reduce(MemoryPath::beside)?.shared_by(&loads);
        // Up to Zen 2, and on Bergamo and Siena, two groups share a die and its link.
        let cpu = &self.record.machine.cpu;
        if cpu.vendor == "AuthenticAMD"
            && matches!((cpu.family, cpu.model), (Some(0x17), _) | (Some(0x19), Some(0xa0..=0xaf)))
        {
            all.ceiling.low = link.ceiling.low.max(all.ceiling.low / 2.0);
        }
        Some(MemoryPath { name: PathName::UsedLinks { groups: loads.len(), socket }, ..all })
    }

    /// The sockets' paths side by side, for traffic that is known only as a total.
    pub fn overall(&self, own_cores: &[f64]) -> Option<MemoryPath> {
        let (topology, occupied) = (&self.record.machine.topology, self.occupied(own_cores));
        let mut sockets = topology.sockets_in(&topology.online);
        sockets.retain(|&socket| !self.domains(socket, &occupied).is_empty());
        if sockets.is_empty() {
            sockets =
                topology.sockets_in(&CpuSet::union(self.record.stream.iter().map(|reference| &reference.allowed)));
        }
        let loads: Vec<f64> = sockets.iter().map(|&id| self.busy_cores(own_cores, |it| it.socket == id)).collect();
        let paths = sockets.into_iter().map(|socket| self.on_socket(socket, own_cores, false, None));
        Some(MemoryPath::side_by_side(paths)?.shared_by(&loads))
    }

    /// Whether the application's data is small enough to live in the caches of the cores that it used.
    pub fn fits_in_cache(&self, check: &Check) -> bool {
        let topology = &self.record.machine.topology;
        let cpus = if check.cpus_used.is_empty() { &topology.allowed } else { &check.cpus_used };
        check.resident_bytes.is_some_and(|bytes| bytes / 2 < topology.cache_reach(cpus))
    }
}
