//! What the logs of benchmarks and counters show beyond their figures.

use super::{ceiling, knee, peak, phases};
use crate::record::curves::{Curve, Quantity, Reading};
use crate::record::logs::{Interval, Log, LogFinding, LogKind};
use crate::record::{Domain, Record};
use crate::thresholds::{BEYOND_CACHE, CACHE_PER_THREAD, PHASE_OVER_MEAN, PHASE_SECONDS, SATURATED};
use std::collections::BTreeMap;

/// The stretches near the highest traffic that lasts a second, unless that is hardly above the mean.
fn busy_phases(intervals: &[Interval], mean_mbs: f64) -> Vec<Interval> {
    /// perf's intervals of a second are a little longer or shorter.
    const NEARLY: f64 = 0.95;
    let (lengths, rates): (Vec<f64>, Vec<f64>) = intervals.iter().map(|it| (it.seconds, it.mbs)).unzip();
    let above = |mbs: f64| phases::of_lengths(&lengths, &rates, NEARLY * PHASE_SECONDS, mbs);
    let Some(peak) = above(f64::INFINITY).peak.filter(|&peak| peak > PHASE_OVER_MEAN * mean_mbs) else {
        return Vec::new();
    };
    let (inside, mut found, mut start) = (above(SATURATED * peak).inside, Vec::new(), 0);
    for stretch in inside.chunk_by(|a, b| a == b) {
        let own = &intervals[start..start + stretch.len()];
        start += stretch.len();
        // A window reaches the threshold with a quiet interval or two at its ends.
        let is_busy = |interval: &Interval| interval.mbs >= peak / 2.0;
        if let (true, Some(first), Some(last)) =
            (stretch[0], own.iter().position(is_busy), own.iter().rposition(is_busy))
        {
            let (busy, start_s) = (&own[first..=last], own[first].start_s);
            let seconds = busy.iter().map(|it| it.seconds).sum();
            found.push(Interval { start_s, seconds, mbs: Interval::mean_mbs(busy) });
        }
    }
    found
}

fn add_phases(log: &mut Log) {
    /// The report and the JSON are no place for more.
    const KEPT: usize = 1000;
    log.phases = busy_phases(&std::mem::take(&mut log.intervals), log.memory_bandwidth_mbs.unwrap_or(0.0));
    if let Some(&phase) = log.phases.iter().max_by(|a, b| a.mbs.total_cmp(&b.mbs)) {
        log.findings.insert(0, LogFinding::BusiestPhase { phase, phases: log.phases.len() }.into());
    }
    log.phases.truncate(KEPT);
}

/// Gives counts their rate, where the user knows the time that the log lacks.
pub fn set_seconds(log: &mut Log, seconds: f64) {
    if log.has(&LogFinding::NoElapsedTime) {
        log.findings.retain(|finding| finding.found() != Some(&LogFinding::NoElapsedTime));
        log.memory_bandwidth_mbs = log.counted_bytes.map(|bytes| bytes / seconds / 1e6);
    }
}

/// Sets a whole node's counted traffic, at its busiest, beside the ceiling of a fit reference.
pub fn set_against(log: &mut Log, reference: &Record) {
    let is_counted = !log.partial && log.rates.iter().all(|rate| rate.counted);
    let node = reference.fit_reference(Domain::Node).filter(|_| is_counted);
    let mbs = crate::stats::most(log.phases.iter().map(|phase| phase.mbs)).or(log.memory_bandwidth_mbs);
    if let Some((mbs, ceiling)) = mbs.zip(node.and_then(|node| ceiling::for_mix(node, &[], false, None))) {
        log.note(LogFinding::AgainstCeiling { gbs: mbs / 1e3, ceiling });
    }
}

/// Adds the peak of a table of DIMMs, the phases of counts, the knee of STREAM runs, and a doubt about small arrays.
pub fn conclude(log: &mut Log) {
    log.peak = log.dimms.as_ref().map(peak::of_table);
    log.peak_gbs = log.peak.as_ref().and_then(|peak| peak.peak_gbs);
    add_phases(log);
    let hbm = log.rates.iter().find(|rate| rate.is_of_hbm());
    if let Some(mbs) = hbm.map(|rate| rate.mbs).filter(|&mbs| mbs > 0.0 && Some(mbs) != log.memory_bandwidth_mbs) {
        log.note(LogFinding::BesideHbm(mbs));
    }
    if ![LogKind::Stream, LogKind::Babelstream].contains(&log.kind) {
        return;
    }
    let threads = log.rates.iter().filter_map(|rate| rate.threads).max().unwrap_or(1) as u64;
    // Even one thread has a whole L3 in reach.
    let is_small = |bytes: u64| !log.over_ranks && bytes / threads.max(BEYOND_CACHE) < CACHE_PER_THREAD;
    if let Some(bytes) = log.array_bytes.filter(|&bytes| is_small(bytes)) {
        log.note(LogFinding::SmallArrays { bytes });
    }
    log.knee = stream_curve([&*log]).as_ref().map(knee::of_curve);
}

/// Triad against threads over these logs' runs, if they have more than one thread count.
pub fn stream_curve<'a>(logs: impl IntoIterator<Item = &'a Log>) -> Option<Curve> {
    let mut points: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for rate in logs.into_iter().flat_map(|log| &log.rates).filter(|rate| rate.metric == "Triad") {
        if let Some(threads) = rate.threads {
            points.entry(threads).or_default().push(rate.mbs / 1e3);
        }
    }
    let reading = Reading {
        unit: Some("MB/s".into()),
        rows: points.values().map(Vec::len).sum(),
        ..Reading::new("threads", "Triad", Quantity::Bandwidth)
    };
    (points.len() > 1).then(|| Curve { name: "STREAM triad".into(), points, reading })
}
