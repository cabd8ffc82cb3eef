//! The domains that get a reference, and the teams that each can be measured with.

use super::options::Options;
use super::sizing::{self, BufferPlan};
use crate::analysis::references::{are_alike, are_twins};
use crate::record::{CoreGroup, CpuSet, Domain, FillOrder, Machine, Topology};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub domain: Domain,
    pub allowed: CpuSet,
    /// N threads use the first N: one on each core, then the SMT siblings. A CPU quota cuts it short.
    pub order: Vec<u32>,
    /// How many cores `order` covers.
    pub cores: usize,
    /// How many of those, at its start, are of the fastest kind.
    pub fast_cores: usize,
    /// The counts up to `cores` that load its domains and L3 groups evenly.
    pub balanced: Vec<usize>,
    /// Allowed or not.
    pub domain_cores: usize,
    /// Of each array, in each NUMA domain.
    pub array_bytes: u64,
    /// What is enough for one thread, two, …, where fewer threads reach less cache.
    enough_bytes: Vec<u64>,
    /// The NUMA domains that it lies in.
    pub parts: Vec<Domain>,
    /// Whether those have as good as equal numbers of cores.
    pub is_even: bool,
    /// The earlier NUMA domain that it is identical to.
    pub twin_of: Option<Domain>,
}

impl Target {
    /// One core goes through the arrays of a whole chiplet CPU so slowly that it would take most of a run.
    pub fn array_bytes_for(&self, threads: usize) -> u64 {
        self.enough_bytes.get(threads.wrapping_sub(1)).copied().unwrap_or(self.array_bytes)
    }
}

/// With equal work a team waits for its fullest unit, so each unit in use has that many threads, or all of its cores.
fn balanced_counts(order: &[u32], groups: &[CoreGroup]) -> Vec<usize> {
    let group_of = |cpu: &u32| groups.iter().position(|group| group.cpus.contains(*cpu)).unwrap_or(0);
    let by_group: Vec<usize> = order.iter().map(group_of).collect();
    let first_of_domain = |&index: &usize| groups.iter().position(|it| it.numa == groups[index].numa).unwrap_or(0);
    let by_domain: Vec<usize> = by_group.iter().filter(|_| !groups.is_empty()).map(first_of_domain).collect();
    let is_even = |units: &[usize], count: usize| {
        let mut threads = vec![0; groups.len().max(1)];
        units.iter().take(count).for_each(|&unit| threads[unit] += 1);
        let fullest = threads.iter().copied().max().unwrap_or(0);
        units.iter().skip(count).all(|&unit| threads[unit] == 0 || threads[unit] == fullest)
    };
    (1..=order.len()).filter(|&count| is_even(&by_group, count) && is_even(&by_domain, count)).collect()
}

struct Site<'a> {
    machine: &'a Machine,
    groups: Vec<CoreGroup>,
    buffers: &'a [BufferPlan],
    options: &'a Options,
}

impl Site<'_> {
    /// `None` if none of its CPUs is allowed.
    fn target(&self, domain: Domain, cpus: &CpuSet) -> Option<Target> {
        let (topology, options) = (&self.machine.topology, self.options);
        let allowed = cpus.and(&topology.allowed);
        let buffers: Vec<&BufferPlan> = self.buffers.iter().filter(|buffer| buffer.cpus.meets(&allowed)).collect();
        let array_bytes = buffers.iter().map(|buffer| buffer.array_bytes).max()?;
        let mut order = match &options.order {
            Some(order) => order.iter().copied().filter(|&cpu| allowed.contains(cpu)).collect(),
            None => options.placement.arrange(topology, &allowed),
        };
        order.truncate(self.machine.settings.cpu_quota.map_or(usize::MAX, |quota| (quota as usize).max(1)));
        let used: CpuSet = order.iter().copied().collect();
        let cores = topology.cores_in(&used);
        let is_our_order = options.order.is_none() && options.placement != FillOrder::Compact;
        let sizes = buffers.iter().map(|buffer| topology.cores_in(&buffer.cpus.and(&allowed)));
        Some(Target {
            domain,
            cores,
            fast_cores: if is_our_order { topology.fast_cores_in(&used) } else { cores },
            balanced: if is_our_order { balanced_counts(&order[..cores], &self.groups) } else { (1..=cores).collect() },
            domain_cores: topology.cores_in(cpus),
            array_bytes,
            enough_bytes: Vec::new(),
            parts: buffers.iter().map(|buffer| Domain::Numa(buffer.numa)).collect(),
            is_even: are_alike(sizes.clone().min()?, sizes.max()?),
            twin_of: None,
            allowed,
            order,
        })
    }

    /// A size that the user gave holds for every team.
    fn with_sizes(&self, mut target: Target) -> Target {
        if self.options.array_bytes.is_none() {
            let topology = &self.machine.topology;
            let enough = |threads: usize| {
                let cpus = target.order[..threads].iter().copied().collect();
                sizing::out_of_cache_bytes(topology, &cpus).min(target.array_bytes)
            };
            target.enough_bytes = (1..=target.order.len()).map(enough).collect();
        }
        target
    }

    /// One L3 group of a domain that has several.
    fn link(&self, numa: u32, allowed: &CpuSet) -> Option<Target> {
        let chiplets: Vec<&CoreGroup> = self.groups.iter().filter(|group| group.cpus.meets(allowed)).collect();
        if chiplets.len() < 2 {
            return None;
        }
        let mut links = chiplets.iter().filter_map(|group| self.target(Domain::Link(numa), &group.cpus));
        Some(self.with_sizes(links.find(|link| link.cores > 1)?))
    }
}

fn is_twin(topology: &Topology, a: &Target, b: &Target) -> bool {
    let has_memory = |target: &Target| {
        topology.numa_nodes.iter().all(|node| Domain::Numa(node.id) != target.domain || node.memory_bytes != Some(0))
    };
    // A domain that is allowed whole must not stand for one that is not.
    let is_whole = |target: &Target| topology.cores_in(&target.allowed) == target.domain_cores;
    are_twins(topology, &a.allowed, &b.allowed) && has_memory(a) == has_memory(b) && is_whole(a) == is_whole(b)
}

/// NUMA domains first, then a chiplet's link, sockets and the node.
pub fn targets(machine: &Machine, buffers: &[BufferPlan], options: &Options) -> Vec<Target> {
    let topology = &machine.topology;
    let site = Site { machine, groups: topology.core_groups(), buffers, options };
    let (mut all, mut link): (Vec<Target>, _) = (Vec::new(), None);
    for node in topology.domains() {
        let Some(target) = site.target(Domain::Numa(node.id), &node.cpus) else { continue };
        let twin_of = all.iter().find(|it| it.twin_of.is_none() && is_twin(topology, it, &target)).map(|it| it.domain);
        if link.is_none() {
            link = site.link(node.id, &target.allowed);
        }
        all.push(if twin_of.is_some() { Target { twin_of, ..target } } else { site.with_sizes(target) });
    }
    all.extend(link);
    all.extend(topology.packages.iter().filter_map(|package| site.target(Domain::Socket(package.id), &package.cpus)));
    all.extend(site.target(Domain::Node, &topology.online));
    all
}
