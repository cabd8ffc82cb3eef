//! The one rule for whether a reference is fit to judge by: whole, validated, out of cache, on local pages, quiet,
//! and not beaten by the sweep.

use super::references::{counts_are_checked, scanned_kernel};
use super::{load, staleness};
use crate::record::{Domain, Flaw, Level, Record, Reference, Sweep};
use crate::thresholds::{BEATS_REFERENCE, LOCAL_PAGES, SAME_RATE, STALE_DAYS};
use std::time::Duration;

pub fn find_flaws(record: &mut Record) {
    for index in 0..record.stream.len() {
        record.stream[index].flaws = flaws(record, &record.stream[index]);
    }
    // A sum has no samples of its own, and is as good as its parts.
    for index in 0..record.stream.len() {
        let parts = record.stream[index].sum_of.iter().filter_map(|&part| record.reference(part));
        let inherited: Vec<Flaw> = parts.flat_map(|part| part.flaws.clone()).collect();
        let flaws = &mut record.stream[index].flaws;
        flaws.extend(inherited);
        flaws.sort();
        flaws.dedup();
    }
}

fn flaws(record: &Record, reference: &Reference) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if record.check.is_some() || reference.imported {
        // The run or the log that it came from is not at hand, so what was found there stands.
        flaws.clone_from(&reference.flaws);
    } else if !record.complete {
        flaws.push(Flaw::Incomplete);
    }
    // Counts that match the known traffic show that the cache served none of it.
    if !reference.out_of_cache && !counts_are_checked(record, &reference.allowed) {
        flaws.push(Flaw::InCache);
    }
    if staleness::is_outdated(record) {
        flaws.push(Flaw::Outdated);
    }
    if has_remote_pages(record, reference) {
        flaws.push(Flaw::RemotePages);
    }
    if load::held_back(record, reference.timings()) {
        flaws.push(Flaw::Disturbed);
    }
    let is_its_own = |sweep: &&Sweep| record.reference(sweep.domain).is_some_and(|it| it.allowed == reference.allowed);
    if record.sweeps.iter().filter(is_its_own).any(beats_reference) || scan_beats_kernels(reference) {
        flaws.push(Flaw::Beaten);
    }
    flaws
}

fn has_remote_pages(record: &Record, reference: &Reference) -> bool {
    let remote = record.buffers.iter().filter(|buffer| buffer.local_share.is_some_and(|local| local < LOCAL_PAGES));
    let mut cpus = remote.filter_map(|buffer| record.machine.topology.cpus_of(Domain::Numa(buffer.numa)));
    cpus.any(|cpus| cpus.meets(&reference.allowed))
}

/// Only a plateau is steady enough to hold the kernels to.
fn scan_beats_kernels(reference: &Reference) -> bool {
    scanned_kernel(reference).is_some_and(|triad| reference.knee.plateau_gbs > Some(BEATS_REFERENCE * triad.model_gbs))
}

fn beats_reference(sweep: &Sweep) -> bool {
    sweep.level == Level::Memory && sweep.points.iter().any(|point| point.reference_share > Some(BEATS_REFERENCE))
}

/// Whether all of a derived record's references can be judged by.
pub fn is_fit(record: &Record) -> bool {
    !record.stream.is_empty() && record.stream.iter().all(|reference| reference.flaws.is_empty())
}

/// Whether the fit reference `kept` should stay in the place of the later `new`. Noise only ever lowers a rate.
pub fn is_better_reference(kept: &Record, new: &Record) -> bool {
    let age = || {
        let [kept, new] = [kept, new].map(|record| humantime::parse_rfc3339(&record.created).ok());
        new?.duration_since(kept?).ok()
    };
    let is_recent = age().is_some_and(|age| age < Duration::from_secs(STALE_DAYS * 24 * 3600));
    // Counts are judged against counts of the same events.
    let is_same_kind = kept.counters.counts_like(&new.counters);
    let (Some(kept), Some(new)) = (kept.reference(Domain::Node), new.reference(Domain::Node)) else { return false };
    let triad = |node: &Reference| node.best("triad").map_or(0.0, |triad| triad.model_gbs);
    let is_better = match (kept.knee.saturates(), new.knee.saturates()) {
        (true, false) => SAME_RATE * triad(kept) > triad(new),
        _ => triad(kept) > SAME_RATE * triad(new),
    };
    is_recent && is_same_kind && is_better
}
