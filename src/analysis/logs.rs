//! What the logs of benchmarks and counters show beyond their figures.

use super::{ceiling, peak, phases, runs};
use crate::record::logs::{Interval, Log, LogFinding, LogKind, LogSeries, Rate};
use crate::record::{Domain, Knee, Record};
use crate::stats::{least, mean, most};
use crate::thresholds::{PHASE_OVER_MEAN, PHASE_SECONDS, SAME_RATE, SATURATED, UNEVEN_SOCKET};
use std::ops::RangeInclusive;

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

/// Whether a reference says anything about this log. A benchmark's rates are not judged by another's.
pub fn takes_a_reference(log: &Log) -> bool {
    log.kind == LogKind::Petsc || log.memory_bandwidth_mbs.is_some() && log.rates.iter().all(|rate| rate.counted)
}

/// Sets a whole node's counted traffic, at its busiest, beside the ceiling of a fit reference.
pub fn set_against(log: &mut Log, reference: &Record) {
    if !takes_a_reference(log) {
        return;
    }
    let ceiling = reference.fit_reference(Domain::Node).and_then(|node| ceiling::for_mix(node, &[], false, None));
    let mbs = most(log.phases.iter().map(|phase| phase.mbs)).or(log.memory_bandwidth_mbs);
    if reference.stream.is_empty() && log.events.iter().all(|event| event.gpu_gbs.is_none()) {
        log.note(LogFinding::ReferenceOfGpu);
    } else if log.partial {
        log.note(LogFinding::PartHasNoCeiling);
    } else if let Some((mbs, ceiling)) = mbs.zip(ceiling) {
        log.note(LogFinding::AgainstCeiling { gbs: mbs / 1e3, ceiling });
    }
}

fn busiest_socket(log: &Log) -> Option<LogFinding> {
    let traffic = *log.sockets.iter().max_by(|a, b| a.mbs.total_cmp(&b.mbs))?;
    let share = traffic.mbs / log.sockets.iter().map(|socket| socket.mbs).sum::<f64>();
    let is_uneven = share * log.sockets.len() as f64 >= UNEVEN_SOCKET;
    (is_uneven && !log.partial).then_some(LogFinding::BusiestSocket { traffic, share })
}

/// From the lowest rate of a metric to the highest, or their mean alone if they are the same.
fn range(rates: &[Rate], metric: &str) -> Option<RangeInclusive<f64>> {
    let own = rates.iter().filter(|rate| rate.metric == metric).map(|rate| rate.mbs);
    let low = least(own.clone())?;
    let high = most(own.clone())?;
    let mean = mean(own)?;
    Some(if high <= SAME_RATE * low { mean..=mean } else { low..=high })
}

/// One finding for each run of MLC that has a matrix.
fn numa_matrices(log: &Log) -> Vec<LogFinding> {
    let runs = Vec::from_iter(log.rates.chunk_by(|a, b| a.settings == b.settings));
    let matrix = |rates: &&[Rate]| {
        let options = rates[0].settings.as_ref()?.variant.clone().filter(|_| runs.len() > 1);
        let local = range(rates, Rate::LOCAL);
        let remote = range(rates, Rate::REMOTE);
        (local.is_some() || remote.is_some()).then_some(LogFinding::NumaMatrix { options, local, remote })
    };
    runs.iter().filter_map(matrix).collect()
}

/// The knee of the one series that can show the memory's.
pub fn main_knee(series: &[LogSeries]) -> Option<Knee> {
    let curves = Vec::from_iter(series.iter().map(|series| series.curve.clone()));
    series[runs::main_curve(&curves)?].knee.clone()
}

/// The curves that the runs of several logs form together.
pub fn joint_series(logs: &[Log]) -> Vec<LogSeries> {
    let has_threads = |log: &&Log| log.series.iter().any(|series| series.most_threads.is_some());
    let valid = Vec::from_iter(logs.iter().filter(has_threads).filter(|log| !log.has(&LogFinding::FailedValidation)));
    if valid.len() < 2 {
        return Vec::new();
    }
    let mut series = runs::series(valid.iter().flat_map(|log| &log.rates));
    series.retain(|series| series.knee.is_some());
    series
}

/// Adds the peak of a table of DIMMs, the phases and the sockets of counts, and the series of a benchmark's runs.
pub fn conclude(log: &mut Log) {
    log.peak = log.dimms.as_ref().map(peak::of_table);
    log.peak_gbs = log.peak.as_ref().and_then(|peak| peak.peak_gbs);
    add_phases(log);
    let hbm = log.rates.iter().find(|rate| rate.is_of_hbm());
    if let Some(mbs) = hbm.map(|rate| rate.mbs).filter(|&mbs| mbs > 0.0 && Some(mbs) != log.memory_bandwidth_mbs) {
        log.note(LogFinding::BesideHbm(mbs));
    }
    log.findings.extend(busiest_socket(log).map(Into::into));
    log.findings.splice(..0, numa_matrices(log).into_iter().map(Into::into));
    log.series = runs::series(&log.rates);
    log.knee = main_knee(&log.series);
    log.array_bytes = log.rates.iter().filter_map(|rate| rate.settings.as_ref()?.array_bytes).min();
    if let [only] = &log.series[..] {
        log.findings.extend(only.findings.clone());
    }
}
