//! The node: what it is, how it is laid out, and how it is set up.

use super::cpuset::CpuSet;
use super::declare::{choices, data};
use super::dimms::Dimms;
use super::domain::Domain;
use super::setting::{Hardware, Setting};

data! {
    pub struct Machine {
        pub host: String,
        pub kernel: Option<String>,
        pub cpu: CpuIdentity,
        pub topology: Topology,
        pub settings: Settings,
        pub dimms: Option<Dimms>,
    }

    pub struct CpuIdentity {
        pub name: String,
        /// `GenuineIntel`, `AuthenticAMD`, `Arm`, `IBM`, …
        pub vendor: String,
        /// The implementer on Arm.
        pub family: Option<u32>,
        /// The part on Arm, and the PVR version on POWER.
        pub model: Option<u32>,
    }

    pub struct Topology {
        pub online: CpuSet,
        pub offline: CpuSet,
        /// What the affinity mask, the cpuset and `--cpus` leave.
        pub allowed: CpuSet,
        pub packages: Vec<Package>,
        pub numa_nodes: Vec<NumaNode>,
        /// Data and unified caches.
        pub caches: Vec<CacheKind>,
        /// The hardware threads of each core.
        pub cores: Vec<CpuSet>,
        /// The kinds of core, fastest first; more than one on hybrid CPUs.
        pub core_kinds: Vec<CpuSet>,
        /// True if sysfs was hidden, so that one socket with one thread per core is assumed.
        pub assumed: bool,
    }

    pub struct Package {
        pub id: u32,
        pub cpus: CpuSet,
    }

    pub struct NumaNode {
        pub id: u32,
        /// Empty for memory-only nodes.
        pub cpus: CpuSet,
        pub memory_bytes: Option<u64>,
        /// Of a memory-only node, where the kernel tells.
        pub kind: Option<MemoryKind>,
    }

    /// The caches of one level and size.
    pub struct CacheKind {
        pub level: u8,
        pub bytes: Option<u64>,
        /// The CPUs that share each one.
        pub instances: Vec<CpuSet>,
    }

    pub struct Settings {
        pub governor: Option<String>,
        /// Transparent huge pages: `always`, `madvise` or `never`.
        pub huge_pages: Option<String>,
        pub numa_balancing: Option<bool>,
        pub smt: bool,
        /// Above 1 with SNC or NPS.
        pub numa_nodes_per_socket: usize,
        /// The cgroup's CPU quota, in cores.
        pub cpu_quota: Option<f64>,
        /// The NUMA nodes that the cpuset allows memory on.
        pub allowed_memory_nodes: Option<CpuSet>,
        pub virtual_machine: bool,
        pub container: bool,
        pub perf_event_paranoid: Option<i32>,
    }
}

choices! {
    pub enum MemoryKind {
        Hbm,
        Cxl,
        Persistent,
        Gpu,
    }
}

/// Cores that share a socket, a NUMA node and an L3 cache: the smallest unit with a path to memory of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct CoreGroup {
    pub socket: u32,
    pub numa: u32,
    pub cpus: CpuSet,
}

impl Topology {
    /// Its sockets, NUMA nodes, L3 caches, cores and hardware threads.
    pub fn counts(&self) -> [usize; 5] {
        [self.packages.len(), self.numa_nodes.len(), self.caches_at(3).count(), self.cores.len(), self.online.len()]
    }

    pub fn socket_of(&self, cpu: u32) -> Option<u32> {
        self.packages.iter().find(|package| package.cpus.contains(cpu)).map(|package| package.id)
    }

    pub fn sockets_in(&self, cpus: &CpuSet) -> Vec<u32> {
        self.packages.iter().filter(|package| package.cpus.meets(cpus)).map(|package| package.id).collect()
    }

    pub fn cores_in(&self, cpus: &CpuSet) -> usize {
        self.cores.iter().filter(|core| core.meets(cpus)).count()
    }

    /// How many of these CPUs' cores are of the fastest kind among them.
    pub fn fast_cores_in(&self, cpus: &CpuSet) -> usize {
        let fastest = self.core_kinds.iter().find(|kind| kind.meets(cpus));
        self.cores_in(&fastest.map_or(cpus.clone(), |kind| kind.and(cpus)))
    }

    /// Allowed or not. A link has none of its own.
    pub fn cpus_of(&self, domain: Domain) -> Option<CpuSet> {
        match domain {
            Domain::Node => Some(self.online.clone()),
            Domain::Socket(id) => self.packages.iter().find(|package| package.id == id).map(|it| it.cpus.clone()),
            Domain::Numa(id) => self.domains().into_iter().find(|node| node.id == id).map(|node| node.cpus),
            Domain::Link(_) => None,
        }
    }

    /// The first allowed hardware thread of each core.
    pub fn one_thread_per_core(&self) -> Vec<u32> {
        self.cores.iter().filter_map(|core| core.and(&self.allowed).first()).collect()
    }

    /// The CPUs and the size of each cache of a level.
    pub fn caches_at(&self, level: u8) -> impl Iterator<Item = (&CpuSet, Option<u64>)> {
        let kinds = self.caches.iter().filter(move |kind| kind.level == level);
        kinds.flat_map(|kind| kind.instances.iter().map(|cpus| (cpus, kind.bytes)))
    }

    /// The summed size of the caches of a level that these CPUs reach.
    pub fn cache_bytes(&self, level: u8, cpus: &CpuSet) -> u64 {
        let reached = self.caches_at(level).filter(|(shared, _)| shared.meets(cpus));
        reached.filter_map(|(_, bytes)| bytes).fold(0, u64::saturating_add)
    }

    /// All the cache that could hold these CPUs' data. L2 counts too, as most servers' L3 holds only its victims.
    pub fn cache_reach(&self, cpus: &CpuSet) -> u64 {
        (2..=4).map(|level| self.cache_bytes(level, cpus)).fold(0, u64::saturating_add)
    }

    /// The NUMA nodes that have CPUs. CPUs that no node lists get one node for each package.
    pub fn domains(&self) -> Vec<NumaNode> {
        let mut domains: Vec<_> = self.numa_nodes.iter().filter(|node| !node.cpus.is_empty()).cloned().collect();
        let listed = CpuSet::union(domains.iter().map(|node| &node.cpus));
        let free_ids = (0..).filter(|&id| self.numa_nodes.iter().all(|node| node.id != id));
        let strays = self.packages.iter().map(|package| package.cpus.without(&listed)).filter(|cpus| !cpus.is_empty());
        domains.extend(free_ids.zip(strays).map(|(id, cpus)| NumaNode { id, cpus, ..NumaNode::default() }));
        domains
    }

    pub fn core_groups(&self) -> Vec<CoreGroup> {
        let mut groups = Vec::new();
        for domain in self.domains() {
            for package in self.packages.iter().filter(|package| package.cpus.meets(&domain.cpus)) {
                let cpus = package.cpus.and(&domain.cpus);
                let mut parts: Vec<CpuSet> = self.caches_at(3).map(|(shared, _)| shared.and(&cpus)).collect();
                parts.push(cpus.without(&CpuSet::union(&parts)));
                parts.retain(|part| !part.is_empty());
                groups.extend(parts.into_iter().map(|cpus| CoreGroup { socket: package.id, numa: domain.id, cpus }));
            }
        }
        groups
    }
}

impl Machine {
    /// What a reference depends on besides the CPU set: equal lists mean comparable nodes.
    pub fn traits(&self) -> Vec<Setting> {
        let (topology, settings) = (&self.topology, &self.settings);
        let memory_bytes = topology.numa_nodes.iter().filter_map(|node| node.memory_bytes).reduce(u64::saturating_add);
        vec![
            Setting::Cpu(self.cpu.name.clone()),
            Setting::Sockets(topology.packages.len()),
            Setting::Cores(topology.cores.len()),
            Setting::NumaDomains(topology.numa_nodes.len()),
            Setting::Smt(settings.smt),
            Setting::MemoryGib(memory_bytes.map(|bytes| (bytes as f64 / f64::from(1 << 30)).round() as u64)),
            Setting::Governor(settings.governor.clone()),
            Setting::HugePages(settings.huge_pages.clone()),
            Setting::NumaBalancing(settings.numa_balancing),
            Setting::QuotaMillicores(settings.cpu_quota.map(|cores| (1000.0 * cores).round() as u64)),
            Setting::Kernel(self.kernel.clone()),
        ]
    }

    pub fn hardware(&self) -> Hardware {
        let topology = &self.topology;
        Hardware { sockets: topology.packages.len().max(1), cpu: self.cpu.name.clone(), cores: topology.cores.len() }
    }
}
