//! A second opinion on the topology, from an hwloc XML file.

use anyhow::{Context, Result, ensure};
use hwloc2::ObjectType;
use std::path::Path;

const SIZE_LIMIT: u64 = 64 << 20;

/// Packages, NUMA nodes, L3 caches, cores and hardware threads.
///
/// # Safety
/// It sets environment variables, so no other thread may exist.
pub unsafe fn counts(xml: &Path) -> Result<[usize; 5]> {
    let text = crate::text::read(xml, SIZE_LIMIT)?;
    let unreadable = || format!("{} is not an hwloc topology; write one with `lstopo --of xml`", xml.display());
    ensure!(text.contains("<topology"), unreadable());
    // SAFETY: the caller's contract. The binding has no other way to name a file, and without `stop` a bad
    // one would silently give this host's topology.
    unsafe {
        std::env::set_var("HWLOC_XMLFILE", xml);
        std::env::set_var("HWLOC_COMPONENTS", "xml,stop");
    }
    let flags = vec![hwloc2::TopologyFlag::IncludeDisallowed];
    let topology = hwloc2::Topology::with_flags(flags).with_context(unreadable)?;
    let count = |kind| topology.objects_with_type(&kind).map_or(0, |objects| objects.len());
    // Listing NUMA nodes panics in this binding; the root's node set has them all.
    let nodes = topology.object_at_root().nodeset().map_or(0, |nodes| nodes.weight().max(0) as usize);
    Ok([count(ObjectType::Package), nodes, count(ObjectType::L3Cache), count(ObjectType::Core), count(ObjectType::PU)])
}
