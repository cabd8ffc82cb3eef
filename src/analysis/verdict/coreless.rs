//! The ceiling of memory without cores (HBM, CXL), from the NUMA matrix.

use super::memory_path::{MemoryPath, Mix};
use crate::analysis::ceiling;
use crate::record::{Ceiling, CoreGroup, Domain, NumaCell, PathName, Record, Reference};
use crate::thresholds::NEAR_REFERENCE;

/// From the domain that reads it fastest.
fn best_cell(record: &Record, node: u32) -> Option<&NumaCell> {
    let cells = record.numa_matrix.iter().filter(|cell| cell.memory_node == node && cell.gbs > Some(0.0));
    cells.max_by(|a, b| a.gbs.unwrap_or(0.0).total_cmp(&b.gbs.unwrap_or(0.0)))
}

/// The socket that it is attached to.
pub fn socket_of(record: &Record, groups: &[CoreGroup], node: u32) -> Option<u32> {
    let cell = best_cell(record, node)?;
    groups.iter().find(|group| group.numa == cell.cpu_node).map(|group| group.socket)
}

/// What the domain's cores would draw if nothing were shared. Each draws less from memory that answers later.
fn demand_gbs(reference: &Reference, cell: &NumaCell, local: Option<&NumaCell>) -> Option<f64> {
    let fewest = reference.scan.first()?;
    let nearness = (local?.latency_ns? / cell.latency_ns?).min(1.0);
    let read_gbs = fewest.model_gbs * fewest.timing.element_bytes.read_share();
    Some(nearness * read_gbs * reference.threads as f64 / fewest.threads as f64)
}

/// `None` if it was not measured, or the counters cannot see it.
pub fn path<'a>(
    record: &Record,
    node: u32,
    mix: Mix,
    fit_reference: impl Fn(Domain) -> Option<&'a Reference>,
) -> Option<MemoryPath> {
    let cell = best_cell(record, node)?;
    let (read_gbs, reference) = (cell.gbs?, fit_reference(Domain::Numa(cell.cpu_node))?);
    let own_memory = |read_share| ceiling::for_mix(reference, &[], false, read_share);
    let local_read_gbs = own_memory(Some(1.0))?.high;
    // No counter of ours sees CXL, which is the one that is slower than the DIMMs.
    if mix.counted && !(mix.counts_hbm && read_gbs > local_read_gbs) {
        return None;
    }
    // The matrix only reads. Writes may cost as much as they do on the DIMMs.
    let with_writes = (own_memory(mix.read_share)?.low / local_read_gbs).min(1.0);
    let local = record.numa_matrix.iter().find(|it| it.cpu_node == cell.cpu_node && it.memory_node == cell.cpu_node);
    Some(MemoryPath {
        name: PathName::Coreless(
            node,
            record.machine.topology.numa_nodes.iter().find(|it| it.id == node).and_then(|it| it.kind),
        ),
        ceiling: Ceiling { low: with_writes * read_gbs, high: read_gbs },
        is_limit: demand_gbs(reference, cell, local).is_some_and(|demand| read_gbs < NEAR_REFERENCE * demand),
        knee_cores: None,
    })
}
