//! The path to memory that an application occupies, and its ceiling.

use super::coreless;
use super::footprint::{Footprint, PageHistory, PageShares};
pub use super::memory_path::{MemoryPath, Mix};
use crate::analysis::ceiling;
use crate::analysis::references::deciding_knee;
use crate::record::Sample;
use crate::record::timeline::join_all;
use crate::record::{Ceiling, Check, CoreGroup, CpuSet, Domain, Flaw, Knee, Lack, PathName, Record, Reference};
use std::collections::BTreeSet;

pub struct Paths<'a> {
    pub record: &'a Record,
    pub groups: Vec<CoreGroup>,
    pub pages: PageHistory,
    /// Over the whole run, which each of thousands of regions asks for.
    run_cores: Vec<f64>,
    run_pages: PageShares,
    /// Whether the counters' word can be taken.
    pub trusted: bool,
    is_foreign: bool,
}

impl<'a> Paths<'a> {
    pub fn new(record: &'a Record, check: &Check) -> Self {
        let pages = PageHistory::of(check);
        let checked: Vec<u32> = record.counters.self_check.iter().map(|it| it.socket).collect();
        Self {
            record,
            groups: record.machine.topology.core_groups(),
            run_cores: join_all(&check.samples).unwrap_or_default().own_cores,
            run_pages: pages.during(&check.samples),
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

    pub fn footprint(&self, samples: &[Sample]) -> Footprint<'_> {
        let own_cores = join_all(samples).unwrap_or_default().own_cores;
        Footprint { groups: &self.groups, own_cores, pages: self.pages.during(samples) }
    }

    pub fn run_footprint(&self) -> Footprint<'_> {
        Footprint { groups: &self.groups, own_cores: self.run_cores.clone(), pages: self.run_pages.clone() }
    }

    /// Whether the reference had every core of the node, so that allowing more is no way on.
    pub fn reference_has_all_cores(&self) -> bool {
        let (topology, cpus) = (&self.record.machine.topology, self.reference_cpus());
        topology.cores_in(&cpus) == topology.cores.len()
    }

    fn reference_cpus(&self) -> CpuSet {
        CpuSet::union(self.record.stream.iter().map(|reference| &reference.allowed))
    }

    fn of_domain(&self, domain: Domain, used: &[&CoreGroup], mix: Mix) -> Option<MemoryPath> {
        let reference = self.fit_reference(domain, mix.counted)?;
        let sockets = self.record.machine.topology.sockets_in(&reference.allowed);
        let counted = mix.counted && reference.kernels.iter().any(|result| result.measured_gbs.is_some());
        let ceiling = ceiling::for_mix(reference, &sockets, counted, mix.read_share)?;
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

    pub fn has_memory_on(&self, socket: u32, footprint: &Footprint) -> bool {
        let is_here = |&node: &u32| coreless::socket_of(self.record, &self.groups, node) == Some(socket);
        !footprint.domains(socket).is_empty() || footprint.coreless_nodes().iter().any(is_here)
    }

    /// The tightest of the limits between the application's cores and one socket's memory.
    pub fn on_socket(&self, socket: u32, footprint: &Footprint, mix: Mix) -> Option<MemoryPath> {
        let occupied = footprint.occupied();
        let of = |domain: Domain| self.of_domain(domain, &occupied, mix);
        let mut parts = Vec::new();
        for node in footprint.coreless_nodes() {
            if coreless::socket_of(self.record, &self.groups, node)? == socket {
                parts.push((
                    coreless::path(self.record, node, mix, |domain| self.fit_reference(domain, false))?,
                    footprint.load_on(node),
                ));
            }
        }
        let (domains, dimms) = (footprint.domains(socket), self.dimms_of(socket, footprint, of));
        if !parts.is_empty() && !domains.is_empty() {
            parts.push((dimms.clone()?, domains.into_iter().map(|numa| footprint.load_on(numa)).sum()));
        }
        let memory = MemoryPath::unlike(parts).or(dimms)?;
        let Some(link) = self.record.stream.iter().find(|reference| reference.domain.is_link()) else {
            return Some(memory);
        };
        let Some(links) = self.links_of(socket, footprint, &of(link.domain)?) else { return Some(memory) };
        let low = links.ceiling.low.min(memory.ceiling.low);
        let tighter = if links.ceiling.high < memory.ceiling.high { links } else { memory };
        Some(MemoryPath { ceiling: Ceiling { low, ..tighter.ceiling }, ..tighter })
    }

    fn dimms_of(
        &self,
        socket: u32,
        footprint: &Footprint,
        of: impl Fn(Domain) -> Option<MemoryPath>,
    ) -> Option<MemoryPath> {
        let all: BTreeSet<u32> = self.groups.iter().filter(|it| it.socket == socket).map(|it| it.numa).collect();
        let mut used = footprint.domains(socket);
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
        Some(path.shared_by(&Vec::from_iter(used.into_iter().map(|numa| footprint.load_on(numa)))))
    }

    /// The links of the socket's L3 groups that run the application, each of which is like `link`.
    fn links_of(&self, socket: u32, footprint: &Footprint, link: &MemoryPath) -> Option<MemoryPath> {
        let local = footprint.occupied().into_iter().filter(|group| group.socket == socket);
        let loads: Vec<f64> = local.map(|group| footprint.busy_cores(|other| other == group)).collect();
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
    pub fn overall(&self, footprint: &Footprint, mix: Mix) -> Option<MemoryPath> {
        let topology = &self.record.machine.topology;
        let mut sockets = topology.sockets_in(&topology.online);
        sockets.retain(|&socket| self.has_memory_on(socket, footprint));
        if sockets.is_empty() {
            sockets = topology.sockets_in(&self.reference_cpus());
        }
        let loads: Vec<f64> = sockets.iter().map(|&id| footprint.busy_cores(|it| it.socket == id)).collect();
        let paths = sockets.into_iter().map(|socket| self.on_socket(socket, footprint, mix));
        Some(MemoryPath::side_by_side(paths)?.shared_by(&loads))
    }

    /// Whether the application's data is small enough to live in the caches of the cores that it used.
    pub fn fits_in_cache(&self, check: &Check) -> bool {
        let topology = &self.record.machine.topology;
        let cpus = if check.cpus_used.is_empty() { &topology.allowed } else { &check.cpus_used };
        check.resident_bytes.is_some_and(|bytes| bytes / 2 < topology.cache_reach(cpus))
    }
}
