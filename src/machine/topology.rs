//! The topology, from sysfs.

use super::{Root, cgroup, identity};
use crate::record::{CacheKind, CpuSet, NumaNode, Package, Topology};
use anyhow::{Result, ensure};
use std::collections::{BTreeMap, BTreeSet};

const CPUS: &str = "sys/devices/system/cpu";
const NODES: &str = "sys/devices/system/node";
/// Cores whose top speeds differ by less than this are of one kind; turbo bins differ by a few percent.
const SAME_KIND: f64 = 0.87;

pub fn read(root: &Root) -> Result<Topology> {
    let affinity: Option<CpuSet> = match root.field("proc/self/status", "Cpus_allowed_list:") {
        _ if root.is_live() => memsat_stream::current_cpus().ok().map(CpuSet::from_iter),
        listed => listed,
    };
    let present: CpuSet = root.numbered(CPUS, "cpu").into_iter().filter(|&cpu| cpu < CpuSet::LIMIT).collect();
    let switched_on = |&cpu: &u32| root.value(format!("{CPUS}/cpu{cpu}/online")) != Some(0);
    let mut online: CpuSet = present.iter().filter(switched_on).collect();
    if let Some(listed) = root.value::<CpuSet>(format!("{CPUS}/online")) {
        online = online.and(&listed);
    }
    if let Some(cpus) = affinity.as_ref().filter(|_| online.is_empty() && root.is_live()) {
        return Ok(assumed(cpus));
    }
    ensure!(!online.is_empty(), "no online CPUs are listed in {CPUS} under this root");
    let limits = [affinity, cgroup::cpuset(root, "cpus")];
    Ok(Topology {
        offline: present.without(&online),
        allowed: limits.iter().flatten().fold(online.clone(), |allowed, limit| allowed.and(limit)),
        packages: packages(root, &online),
        numa_nodes: numa_nodes(root, &online),
        caches: caches(root, &online),
        cores: partition(&online, |cpu| siblings(root, cpu, "thread_siblings")),
        core_kinds: core_kinds(root, &online),
        assumed: false,
        online,
    })
}

fn assumed(cpus: &CpuSet) -> Topology {
    let singles: Vec<CpuSet> = cpus.iter().map(|cpu| CpuSet::from_iter([cpu])).collect();
    let cache = |(level, bytes)| {
        let instances = if level < 3 { singles.clone() } else { vec![cpus.clone()] };
        CacheKind { level, bytes: Some(bytes), instances }
    };
    Topology {
        online: cpus.clone(),
        offline: CpuSet::default(),
        allowed: cpus.clone(),
        packages: vec![Package { id: 0, cpus: cpus.clone() }],
        numa_nodes: vec![NumaNode { id: 0, cpus: cpus.clone(), ..NumaNode::default() }],
        caches: identity::cache_sizes().into_iter().map(cache).collect(),
        cores: singles,
        core_kinds: vec![cpus.clone()],
        assumed: true,
    }
}

fn siblings(root: &Root, cpu: u32, name: &str) -> Option<CpuSet> {
    let mask = format!("{CPUS}/cpu{cpu}/topology/{name}");
    root.cpus(format!("{mask}_list"), mask)
}

/// Splits the CPUs into the groups that `group_of` gives; a CPU without one stands alone.
fn partition(online: &CpuSet, group_of: impl Fn(u32) -> Option<CpuSet>) -> Vec<CpuSet> {
    let mut left: BTreeSet<u32> = online.iter().collect();
    let mut groups = Vec::new();
    while let Some(cpu) = left.pop_first() {
        let others = group_of(cpu).unwrap_or_default().and(online);
        groups.push(others.iter().filter(|other| left.remove(other)).chain([cpu]).collect());
    }
    groups
}

fn packages(root: &Root, online: &CpuSet) -> Vec<Package> {
    let id = |cpu: u32| root.value::<u32>(format!("{CPUS}/cpu{cpu}/topology/physical_package_id"));
    let mut groups: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    let Some(ids) = online.iter().map(id).collect::<Option<Vec<u32>>>() else {
        // Some firmware gives -1 throughout.
        let groups = partition(online, |cpu| siblings(root, cpu, "core_siblings").or(Some(online.clone())));
        return (0..).zip(groups).map(|(id, cpus)| Package { id, cpus }).collect();
    };
    ids.into_iter().zip(online.iter()).for_each(|(id, cpu)| groups.entry(id).or_default().push(cpu));
    // Arm firmware gives table offsets, such as 36 and 8442, which no user would know a socket by.
    let renumber = groups.keys().all(|&id| id as usize >= groups.len().max(16));
    let package =
        |(index, (id, cpus))| Package { id: if renumber { index } else { id }, cpus: CpuSet::from_iter(cpus) };
    (0..).zip(groups).map(package).collect()
}

fn numa_nodes(root: &Root, online: &CpuSet) -> Vec<NumaNode> {
    let total = |path: String| root.kib(path, "MemTotal:");
    let mut unclaimed = online.clone();
    let mut node = |id: u32| {
        let listed = root.cpus(format!("{NODES}/node{id}/cpulist"), format!("{NODES}/node{id}/cpumap"));
        let cpus = listed.unwrap_or_default().and(&unclaimed);
        unclaimed = unclaimed.without(&cpus);
        NumaNode { id, cpus, memory_bytes: total(format!("{NODES}/node{id}/meminfo")), kind: None }
    };
    let nodes: Vec<NumaNode> = root.numbered(NODES, "node").into_iter().map(&mut node).collect();
    if nodes.is_empty() {
        vec![NumaNode { id: 0, cpus: online.clone(), memory_bytes: total("proc/meminfo".into()), kind: None }]
    } else {
        nodes
    }
}

fn caches(root: &Root, online: &CpuSet) -> Vec<CacheKind> {
    let mut kinds: BTreeMap<(u8, Option<u64>), BTreeSet<CpuSet>> = BTreeMap::new();
    for cpu in online.iter() {
        for index in root.numbered(format!("{CPUS}/cpu{cpu}/cache"), "index") {
            let file = |name: &str| format!("{CPUS}/cpu{cpu}/cache/index{index}/{name}");
            let shared = root.cpus(file("shared_cpu_list"), file("shared_cpu_map")).unwrap_or_default().and(online);
            if shared.first().is_some_and(|first| first != cpu)
                || root.text(file("type")).as_deref() == Some("Instruction")
            {
                continue;
            }
            let Some(level) = root.value(file("level")) else { continue };
            let size = root.text(file("size")).and_then(|size| format!("{size}iB").parse::<bytesize::ByteSize>().ok());
            let shared = if shared.is_empty() { CpuSet::from_iter([cpu]) } else { shared };
            kinds.entry((level, size.map(|size| size.0))).or_default().insert(shared);
        }
    }
    let kind = |((level, bytes), instances)| CacheKind { level, bytes, instances: Vec::from_iter(instances) };
    kinds.into_iter().map(kind).collect()
}

fn core_kinds(root: &Root, online: &CpuSet) -> Vec<CpuSet> {
    if let Some(small) = root.value::<CpuSet>("sys/devices/cpu_atom/cpus") {
        return [online.without(&small), online.and(&small)].into_iter().filter(|kind| !kind.is_empty()).collect();
    }
    let by = |file: &str| {
        let speed = |cpu: u32| Some((root.value::<u64>(format!("{CPUS}/cpu{cpu}/{file}"))?, cpu));
        let mut speeds: Vec<(u64, u32)> = online.iter().map(speed).collect::<Option<_>>()?;
        speeds.sort_unstable_by(|a, b| b.cmp(a));
        let kinds = speeds.chunk_by(|&(faster, _), &(slower, _)| slower as f64 >= SAME_KIND * faster as f64);
        Some(kinds.map(|kind| kind.iter().map(|&(_, cpu)| cpu).collect()).collect::<Vec<CpuSet>>())
    };
    let files = ["cpu_capacity", "cpufreq/cpuinfo_max_freq"];
    files.into_iter().filter_map(by).find(|kinds| kinds.len() > 1).unwrap_or_else(|| vec![online.clone()])
}
