//! What the logs of STREAM, LIKWID and perf show beyond their figures, and a STREAM log as a reference.

use super::{knee, peak};
use crate::record::logs::{Curve, Log, LogFinding, LogKind, Quantity};
use crate::record::{CpuSet, Domain, Flaw, KernelResult, Knee, Machine, Record, Reference};
use crate::thresholds::{BEYOND_CACHE, CACHE_PER_THREAD};
use std::collections::BTreeMap;

/// Adds the peak of a table of DIMMs; the knee of a STREAM log's runs, and a doubt about small arrays.
pub fn conclude(log: &mut Log) {
    log.peak = log.dimms.as_ref().map(peak::of_table);
    log.peak_gbs = log.peak.as_ref().and_then(|peak| peak.peak_gbs);
    if log.kind != LogKind::Stream {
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
    (points.len() > 1).then(|| Curve { name: "STREAM triad".into(), quantity: Quantity::Bandwidth, points })
}

/// A concluded log's best triad as the reference of `machine`, shared evenly among its cores' domains.
pub fn as_reference(log: &Log, machine: &Machine) -> Option<Record> {
    let triads = log.rates.iter().filter(|rate| rate.metric == "Triad" && rate.mbs > 0.0);
    let best = triads.max_by(|a, b| a.mbs.total_cmp(&b.mbs))?;
    let topology = &machine.topology;
    let mut flaws = Vec::new();
    if log.has(&LogFinding::FailedValidation) {
        flaws.push(Flaw::NotValidated);
    }
    if log.has(&LogFinding::RateOfOneProcess) {
        flaws.push(Flaw::OneProcess);
    }
    let out_of_cache = match (log.array_bytes, topology.cache_bytes(3, &topology.online)) {
        (None, _) => true,
        (Some(bytes), 0) => !log.has(&LogFinding::SmallArrays { bytes }),
        (Some(bytes), cache) => {
            let copies = if log.over_ranks { best.threads.unwrap_or(1) as u64 } else { 1 };
            bytes.saturating_mul(copies) / BEYOND_CACHE >= cache
        }
    };
    let reference = |domain: Domain, cpus: CpuSet| {
        let share = if domain == Domain::Node { 1.0 } else { cpus.len() as f64 / topology.online.len() as f64 };
        let (gbs, knee) = (share * best.mbs / 1e3, log.knee.clone().unwrap_or_default());
        let part = |count: usize| (count as f64 * share).ceil() as usize;
        let triad =
            KernelResult { name: "triad".into(), best_gbs: gbs, mean_gbs: gbs, model_gbs: gbs, ..Default::default() };
        // The knee of a socket filled in order counts the cores of its first domain alone.
        let knee_cores = if knee.domain_cores.is_some() { None } else { knee.knee_cores.map(part) };
        // If the runs stopped before the last domain was full, the best rate is not the node's.
        let is_whole = knee.domain_cores.is_none() || best.threads >= Some(topology.cores.len());
        Reference {
            domain,
            threads: part(best.threads.unwrap_or(0)),
            domain_cores: topology.cores_in(&cpus),
            out_of_cache,
            imported: true,
            kernels: vec![triad],
            knee: if is_whole {
                Knee { verdict: knee.verdict, knee_cores, reason: knee.reason, ..Knee::default() }
            } else {
                Knee::default()
            },
            allowed: cpus,
            flaws: flaws.clone(),
            ..Reference::default()
        }
    };
    let mut stream = vec![reference(Domain::Node, topology.online.clone())];
    stream.extend(topology.packages.iter().map(|it| reference(Domain::Socket(it.id), it.cpus.clone())));
    stream.extend(topology.domains().into_iter().map(|it| reference(Domain::Numa(it.id), it.cpus)));
    Some(Record { stream, complete: true, ..Record::new(machine.clone()) })
}
