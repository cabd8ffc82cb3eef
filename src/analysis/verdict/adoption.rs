//! Giving a check the reference that it is judged against.

use super::path::Paths;
use super::{estimate, experiment};
use crate::record::{
    Check, Difference, MissingEvidence, Record, ReferenceOrigin, ReferenceSource, Warning, WarningKind, Worded,
};

/// The warnings of a reference's run that bear on a verdict from it.
const TELLING: [WarningKind; 9] = {
    use WarningKind::*;
    [Modelled, InCache, PartialDomain, OtherLoad, StealTime, Throttled, DeadChannel, RemotePages, Noise]
};

/// `reference` has been derived. Derive `record` again afterwards.
pub fn adopt_reference(record: &mut Record, reference: &Record, from: ReferenceSource) {
    let pairs = record.machine.traits().into_iter().zip(reference.machine.traits());
    let differences: Vec<Difference> =
        pairs.filter(|(here, there)| here != there).map(|(here, there)| Difference { here, there }).collect();
    record.stream = reference.stream.clone();
    record.sweeps = reference.sweeps.clone();
    record.numa_matrix = reference.numa_matrix.clone();
    record.roofs = reference.roofs.clone().or(record.roofs.take());
    let is_checked = record.counters.counts_like(&reference.counters);
    record.counters.self_check = if is_checked { reference.counters.self_check.clone() } else { Vec::new() };
    record.warnings.retain(|it| !it.of_reference && it.missing_evidence() != Some(MissingEvidence::Reference));
    let telling = reference.warnings.iter().filter(|warning| TELLING.contains(&warning.kind));
    record.warnings.extend(telling.map(|warning| Warning { of_reference: true, ..warning.clone() }));
    record.check.get_or_insert_default().reference = Some(ReferenceOrigin {
        from,
        tested: None,
        created: reference.created.clone(),
        foreign: differences.iter().any(|difference| difference.here.is_hardware()),
        differences: differences.into_iter().map(Worded::from).collect(),
    });
}

/// Whether the application used memory without cores, which only the NUMA matrix measures.
pub fn uses_coreless_memory(record: &Record) -> bool {
    record.check.as_ref().is_some_and(|check| !Paths::new(record, check).run_footprint().coreless_nodes().is_empty())
}

/// Whether a watched run has flops to set under a roof.
pub fn needs_roofs(check: &Check) -> bool {
    let mut loops = check.sampling.iter().flat_map(|sampling| &sampling.tallies).flat_map(|tally| &tally.loops);
    loops.any(|it| it.gigaflops > 0.0) && estimate::needs_reference(check)
        || check.declared_flops.is_some()
        || check.regions.iter().any(|region| region.declared_flops.is_some())
}

pub fn declares_bytes(check: &Check) -> bool {
    check.declared_bytes.is_some() || check.regions.iter().any(|region| region.declared_bytes.is_some())
}

/// Whether a watched run has evidence that only a reference can make sense of.
pub fn needs_reference(record: &Record) -> bool {
    let Some(check) = record.check.as_ref().filter(|check| check.start_error.is_none()) else { return false };
    let is_sensitive = check.scale.as_ref().is_some_and(experiment::needs_reference);
    record.counters.source.is_some()
        || declares_bytes(check)
        || needs_roofs(check)
        || is_sensitive
        || estimate::needs_reference(check)
}
