//! Each domain's read rate against its twin, its baseline and its peak. Noise only lowers a rate, so the best round counts.

use crate::analysis::references::{are_alike, are_twins};
use crate::analysis::{channels, rates};
use crate::record::{CpuSet, Domain, DomainHealth, Expected, Fault, Health, Record, Reference, Sign};
use crate::thresholds::{FAULT_OF_PEAK, HALF_FILLS};

fn read_gbs(reference: &Reference) -> Option<f64> {
    rates::best_round_gbs(&reference.best("load")?.timing)
}

/// What a baseline holds for a domain, if it was measured well and on cores like these.
pub fn expected(baseline: &Record, domain: Domain, cpus: &CpuSet) -> Option<Expected> {
    let topology = &baseline.machine.topology;
    let reference =
        baseline.reference(domain).filter(|it| it.flaws.is_empty() && are_twins(topology, &it.allowed, cpus))?;
    let counted = baseline.counters.channels.iter().find(|it| Domain::Socket(it.socket) == domain);
    let live_channels = counted.and_then(channels::live).map(|live| live.len());
    Some(Expected { domain, read_gbs: reference.best("load")?.mean_gbs, live_channels })
}

fn fastest_twin(record: &Record, own: &Reference) -> Option<(Domain, f64)> {
    let is_twin = |other: &&Reference| {
        let is_same_level = other.domain.is_socket() == own.domain.is_socket();
        other.domain != own.domain && is_same_level && are_twins(&record.machine.topology, &other.allowed, &own.allowed)
    };
    let twins = record.stream.iter().filter(is_twin).filter_map(|other| Some((other.domain, read_gbs(other)?)));
    twins.max_by(|a, b| a.1.total_cmp(&b.1))
}

fn of_domain(record: &Record, health: &Health, reference: &Reference) -> Option<DomainHealth> {
    let (domain, read_gbs) = (reference.domain, read_gbs(reference)?);
    let peak = record.peak.sockets.iter().find(|peak| Domain::Socket(peak.socket) == domain);
    Some(DomainHealth {
        domain,
        read_gbs,
        of_peak: peak.filter(|peak| peak.share.is_some()).map(|peak| read_gbs / peak.peak_gbs),
        of_twin: fastest_twin(record, reference).map(|(_, gbs)| read_gbs / gbs),
        of_baseline: health.baseline.iter().find(|it| it.domain == domain).map(|it| read_gbs / it.read_gbs),
    })
}

pub fn of_domains(record: &Record, health: &Health) -> Vec<DomainHealth> {
    record.stream.iter().filter_map(|reference| of_domain(record, health, reference)).collect()
}

/// Whether all of a socket's cores read so little that either they or the memory must be weak.
pub fn is_far_below_peak(record: &Record, domain: Domain) -> bool {
    let is_whole = |it: &Reference| are_alike(record.machine.topology.cores_in(&it.allowed), it.domain_cores);
    let mut sockets = record.peak.sockets.iter().filter(|peak| Domain::Socket(peak.socket) == domain);
    let is_other_kind = record.peak.kind.is_some() && !record.peak.is_ddr();
    !is_other_kind
        && record.reference(domain).is_some_and(is_whole)
        && sockets.any(|peak| peak.share.is_some_and(|share| share < FAULT_OF_PEAK))
}

pub fn faults(record: &Record, health: &Health) -> Vec<Fault> {
    let mut faults = Vec::new();
    for DomainHealth { domain, read_gbs: gbs, of_peak, of_twin, of_baseline } in of_domains(record, health) {
        let short = |share: Option<f64>| share.filter(|&share| share < 1.0 - health.tolerance);
        let twin = record.reference(domain).and_then(|own| fastest_twin(record, own));
        let half = health.halves.iter().find(|half| half.domain == domain);
        let is_full = half.is_some_and(|half| rates::named_gbs(&half.timing) >= HALF_FILLS * gbs);
        // The baseline may show that the two were built unlike.
        let usual = |domain| health.baseline.iter().find(|it| it.domain == domain).map(|it| it.read_gbs);
        let by_design = twin.and_then(|(twin, _)| Some((usual(domain)? / usual(twin)?).min(1.0))).unwrap_or(1.0);
        let below_twin = of_twin.filter(|share| short(Some(share / by_design)).is_some());
        let signs = [
            below_twin.zip(twin).map(|(share, (twin, _))| Sign::BelowTwin { gbs, twin, share }),
            short(of_baseline).map(|share| Sign::BelowBaseline { gbs, share }),
            of_peak
                .filter(|_| is_full && is_far_below_peak(record, domain))
                .map(|share| Sign::BelowPeak { gbs, share }),
        ];
        faults.extend(signs.into_iter().flatten().map(|sign| Fault { domain, sign }));
    }
    faults
}
