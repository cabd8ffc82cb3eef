//! The layout of a node.

use crate::record::{CpuSet, Machine, NumaNode, Peak};
use crate::report::Document;
use crate::report::document::{MISSING, Table};
use crate::text::{count, size};

/// `counts` are hwloc's own.
pub fn hwloc_remark(agrees: bool, counts: impl std::fmt::Display) -> String {
    if agrees { "hwloc agrees.".into() } else { format!("hwloc differs: {counts}.") }
}

pub fn page(machine: &Machine, peak: &Peak) -> Document {
    let topology = &machine.topology;
    let mut document = Document::new("Topology");
    let names = ["socket", "NUMA node", "L3 cache", "core", "hardware thread"];
    let parts = Vec::from_iter(topology.counts().into_iter().zip(names).map(|(number, name)| count(number, name)));
    document.answer(format!("{}: {}.", machine.cpu.name, parts.join(", ")));
    let row = |name: String, cpus: &CpuSet, bytes: Option<u64>| {
        let listed = if cpus.is_empty() { "none: memory only".into() } else { cpus.to_string() };
        vec![name, topology.cores_in(cpus).to_string(), bytes.map_or(MISSING.into(), size), format!(" {listed}")]
    };
    let mut rows: Vec<_> =
        topology.packages.iter().map(|package| row(format!("socket{}", package.id), &package.cpus, None)).collect();
    let name =
        |node: &NumaNode| format!("numa{}{}", node.id, node.kind.map_or(String::new(), |kind| format!(" ({kind})")));
    rows.extend(topology.numa_nodes.iter().map(|node| row(name(node), &node.cpus, node.memory_bytes)));
    rows.extend(topology.caches_at(3).map(|(cpus, bytes)| row("L3 group".into(), cpus, bytes)));
    let kinds = topology.core_kinds.iter().enumerate().filter(|_| topology.core_kinds.len() > 1);
    rows.extend(
        kinds.map(|(rank, cpus)| row(if rank == 0 { "fast cores" } else { "slower cores" }.into(), cpus, None)),
    );
    rows.extend((!topology.offline.is_empty()).then(|| row("offline".into(), &topology.offline, None)));
    rows.push(row("allowed".into(), &topology.allowed, None));
    document.table(Table::new(&["Part", "Cores", "Size", " CPUs"], rows));
    let settings = &machine.settings;
    let notes = [
        (settings.numa_nodes_per_socket > 1).then(|| {
            format!("Each socket is split into {} NUMA domains (SNC or NPS).", settings.numa_nodes_per_socket)
        }),
        settings.cpu_quota.map(|quota| format!("A CPU quota allows {quota} cores.")),
        settings
            .allowed_memory_nodes
            .as_ref()
            .filter(|nodes| nodes.len() < topology.numa_nodes.len())
            .map(|nodes| format!("The cpuset allows memory on nodes {nodes}.")),
        topology.assumed.then(|| "sysfs is hidden, so this layout is assumed.".into()),
    ];
    document.list(None, notes.into_iter().flatten());
    super::peak::add_in_detail(&mut document, peak);
    document
}
