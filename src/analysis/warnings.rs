//! The warnings that follow from a record's own contents.

use super::{channels, load, staleness};
use crate::record::{Concern, Finding, Flaw, Machine, Point, Record, Warning, WarningKind};
use crate::stats::{median, most};
use crate::thresholds::{CLOCK_SHARE, HUGE_PAGES, LOCAL_PAGES, NOISY};

/// Whether a warning of this kind follows from the record. The others tell of events that only they hold.
fn is_derived(kind: WarningKind, record: &Record) -> bool {
    use WarningKind::*;
    match kind {
        InCache | PartialDomain | PagesNotPlaced | NoMarkers | LeftoverProcesses | RegionsDropped | OneRankCounted
        | EvidenceMissing | NotCached | MarkersNotLoaded => false,
        OtherLoad | StealTime | Throttled => record.load.is_some(),
        Modelled | TopologyAssumed | VirtualMachine | Governor | HugePagesOff | NumaBalancing | CpuQuota
        | DeadChannel | UnevenChannels | SocketsDiffer | SelfCheckFailed | RemotePages | SmallPages | Noise | Clock
        | UnfitReference | ReferenceOutdated => true,
    }
}

pub fn renew(record: &mut Record) {
    let mut found = of_counters(record);
    if record.model.is_some() {
        found.push(Concern::Modelled);
    }
    if record.check.is_none() {
        found.extend(of_settings(&record.machine));
        found.extend(of_load(record));
        found.extend(of_pages(record));
        found.extend(of_samples(record));
    }
    found.extend(of_flaws(record));
    found.extend(staleness::of_given_reference(record).map(|speed| Concern::ReferenceOutdated { speed }));
    let mut warnings = std::mem::take(&mut record.warnings);
    warnings.retain(|warning| warning.of_reference || !is_derived(warning.kind, record));
    warnings.extend(found.into_iter().map(Warning::from));
    warnings.sort_by_key(|warning| warning.kind);
    record.warnings = warnings;
}

/// Settings that spoil results.
pub fn of_settings(machine: &Machine) -> Vec<Concern> {
    let (settings, topology) = (&machine.settings, &machine.topology);
    let mut found = Vec::new();
    if topology.assumed {
        found.push(Concern::TopologyAssumed);
    }
    if settings.virtual_machine {
        found.push(Concern::VirtualMachine);
    }
    if let Some(name) = settings.governor.clone().filter(|name| name != "performance") {
        found.push(Concern::Governor { name });
    }
    if settings.huge_pages.as_deref() == Some("never") {
        found.push(Concern::HugePagesOff);
    }
    if settings.numa_balancing == Some(true) && topology.domains().len() > 1 {
        found.push(Concern::NumaBalancing);
    }
    if let Some(cores) = settings.cpu_quota.filter(|&cores| cores < topology.allowed.len() as f64) {
        found.push(Concern::CpuQuota { cores });
    }
    found
}

fn of_counters(record: &Record) -> Vec<Concern> {
    let mut found = channels::concerns(&record.counters.channels);
    let failed = record.counters.self_check.iter().filter(|check| check.finding != Finding::Right);
    found.extend(failed.map(|check| Concern::SelfCheckFailed { diagnosis: check.text.clone() }));
    found
}

/// Over the whole run, or else over the visits that spoilt a result: a short burst vanishes in the run's mean.
fn of_load(record: &Record) -> Vec<Concern> {
    let spoilt = record.timings().filter(|timing| load::is_spoilt(timing));
    let loads = record.load.iter().chain(spoilt.flat_map(|timing| &timing.visits).map(|visit| &visit.load));
    let made_good = record.timings().next().is_some() && !load::held_back(record, record.timings());
    let mut found = Vec::new();
    if let Some(load) = loads.clone().find(|load| load::is_crowded(load)) {
        found.push(Concern::OtherLoad { cores: load.other_cores, made_good });
    }
    if let Some(load) = loads.clone().find(|load| load::is_stolen(load)) {
        found.push(Concern::StealTime { share: load.stolen_share, made_good });
    }
    if loads.clone().any(|load| load.throttled) {
        found.push(Concern::Throttled { made_good });
    }
    found
}

fn of_pages(record: &Record) -> Vec<Concern> {
    let mut found = Vec::new();
    for buffer in &record.buffers {
        if let Some(local_share) = buffer.local_share.filter(|&share| share < LOCAL_PAGES) {
            found.push(Concern::RemotePages { numa: buffer.numa, local_share });
        }
    }
    let huge_share = median(record.buffers.iter().filter_map(|buffer| buffer.huge_page_share));
    if let Some(huge_share) = huge_share.filter(|&share| share < HUGE_PAGES) {
        found.push(Concern::SmallPages { huge_share });
    }
    found
}

fn of_samples(record: &Record) -> Vec<Concern> {
    let kernels = record.stream.iter().flat_map(|reference| &reference.kernels).filter_map(|result| result.spread);
    let points = record.sweeps.iter().flat_map(|sweep| &sweep.points).filter_map(|point| point.spread);
    let mut found = Vec::new();
    if let Some(spread) = most(median(kernels).into_iter().chain(median(points))).filter(|&spread| spread > NOISY) {
        found.push(Concern::Noise { spread });
    }
    found.extend(record.sweeps.iter().find_map(|sweep| falling_clock(&sweep.points)));
    found
}

/// From few cores to many, or from the first round to the last.
fn falling_clock(points: &[Point]) -> Option<Concern> {
    let of_point = |point: Option<&Point>| most(point?.timing.clock_ghz.iter().copied());
    let of_round =
        |pick: fn(&[f64]) -> Option<&f64>| median(points.iter().filter_map(|it| pick(&it.timing.clock_ghz).copied()));
    let pairs =
        [of_point(points.first()).zip(of_point(points.last())), of_round(<[f64]>::first).zip(of_round(<[f64]>::last))];
    let (from_ghz, to_ghz) = pairs.into_iter().flatten().find(|(from, to)| *to < CLOCK_SHARE * from)?;
    Some(Concern::Clock { from_ghz, to_ghz })
}

fn of_flaws(record: &Record) -> Vec<Concern> {
    let mut flaws: Vec<Flaw> = record.stream.iter().flat_map(|reference| reference.flaws.clone()).collect();
    flaws.sort();
    flaws.dedup();
    let concern = |flaw: Flaw| {
        let flawed = record.stream.iter().filter(|it| it.same_as.is_none() && it.flaws.contains(&flaw));
        Concern::UnfitReference { flaw, domains: flawed.map(|reference| reference.domain).collect() }
    };
    flaws.into_iter().map(concern).collect()
}
