//! What the memory of a NUMA node without cores is.

use super::Root;
use crate::record::{CpuIdentity, MemoryKind, NumaNode};

/// The NUMA nodes that these entries of a folder name in a file.
fn listed(root: &Root, dir: &str, prefix: &str, node_of: impl Fn(&str) -> Vec<u32>) -> Vec<u32> {
    root.names(dir)
        .iter()
        .filter(|name| name.starts_with(prefix))
        .flat_map(|name| node_of(&format!("{dir}/{name}")))
        .collect()
}

pub fn name_kinds(root: &Root, cpu: &CpuIdentity, nodes: &mut [NumaNode]) {
    if nodes.iter().all(|node| !node.cpus.is_empty()) {
        return;
    }
    let target = |dir: &str| Vec::from_iter(root.value(format!("{dir}/target_node")));
    let of_gpus = listed(root, "proc/driver/nvidia/gpus", "", |gpu| {
        Vec::from_iter(root.field(format!("{gpu}/numa_status"), "Node:"))
    });
    let persistent = listed(root, "sys/bus/nd/devices", "region", target);
    let over_cxl = listed(root, "sys/bus/cxl/devices", "dax_region", |region| listed(root, region, "dax", target));
    // The firmware's rated figure, where it has an HMAT.
    let rated =
        |id: u32| root.value::<u64>(format!("sys/devices/system/node/node{id}/access0/initiators/read_bandwidth"));
    let of_dram = nodes.iter().filter(|node| !node.cpus.is_empty()).filter_map(|node| rated(node.id)).max();
    let has_hbm = ["Xeon Phi", "Xeon CPU Max", "Xeon Max"].iter().any(|name| cpu.name.contains(name));
    for node in nodes.iter_mut().filter(|node| node.cpus.is_empty()) {
        let is_faster = rated(node.id).zip(of_dram).map(|(own, dram)| own > dram);
        let kinds = [
            (of_gpus.contains(&node.id), MemoryKind::Gpu),
            (persistent.contains(&node.id), MemoryKind::Persistent),
            (over_cxl.contains(&node.id), MemoryKind::Cxl),
            (is_faster.unwrap_or(has_hbm), MemoryKind::Hbm),
        ];
        node.kind = kinds.into_iter().find(|(applies, _)| *applies).map(|(_, kind)| kind);
    }
}
