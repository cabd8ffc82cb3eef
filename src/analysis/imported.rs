//! A benchmark's log as a reference.

use crate::record::logs::{Log, LogFinding, LogKind, LogSeries};
use crate::record::{
    CpuSet, Domain, Flaw, Gpu, GpuKernel, KernelResult, Knee, KneeReason, Machine, Record, Reference, Stores,
};
use crate::series::SERIES_LIMIT;
use crate::thresholds::BEYOND_CACHE;

fn triads(log: &Log) -> impl Iterator<Item = &LogSeries> {
    log.series.iter().filter(|series| series.rates[0].metric == "Triad" && series.best_mbs > 0.0).take(SERIES_LIMIT)
}

fn is_out_of_cache(series: &LogSeries, machine: &Machine) -> bool {
    match (series.settings.array_bytes, machine.topology.cache_bytes(3, &machine.topology.online)) {
        (None, _) => true,
        (Some(bytes), 0) => !series.curve.caveats.contains(&LogFinding::SmallArrays { bytes }),
        (Some(bytes), cache) => bytes / BEYOND_CACHE >= cache,
    }
}

/// Where the log does not say, ranks that just fill the machine's cores or its hardware threads are taken to be on it.
fn is_of_one_node(series: &LogSeries, machine: &Machine) -> bool {
    let topology = &machine.topology;
    let fills_it = series.most_threads.is_some_and(|it| [topology.cores.len(), topology.online.len()].contains(&it));
    series.curve.caveats.iter().all(|caveat| match caveat {
        LogFinding::SumOverNodes(_) => false,
        LogFinding::MaySpanNodes { .. } => fills_it,
        _ => true,
    })
}

/// The series that shows best what the host's memory can do: the fastest parallel one on one node and out of cache.
pub fn host_series<'a>(log: &'a Log, machine: &Machine) -> Option<&'a LogSeries> {
    let all = Vec::from_iter(triads(log).filter(|series| series.settings.gpu.is_none()));
    let is_fit = |series: &LogSeries| is_of_one_node(series, machine) && is_out_of_cache(series, machine);
    // If the same runs are slower on larger arrays, the cache helped these.
    let has_larger_twin = |series: &LogSeries| {
        all.iter().any(|other| {
            other.settings.array_bytes > series.settings.array_bytes
                && other.most_threads >= series.most_threads
                && other.settings.model == series.settings.model
                && other.settings.variant == series.settings.variant
                && is_fit(other)
        })
    };
    let rank = |series: &LogSeries| {
        (series.most_threads > Some(1), is_fit(series), !has_larger_twin(series), series.best_mbs as u64)
    };
    all.iter().copied().max_by_key(|series| rank(series))
}

/// The log's GPU, unless it has runs on several kinds or one that failed.
fn gpu(log: &Log) -> Option<Gpu> {
    let on_gpus = Vec::from_iter(triads(log).filter(|series| series.settings.gpu.is_some()));
    let best = on_gpus.iter().max_by_key(|series| (series.settings.array_bytes, series.best_mbs as u64))?;
    let is_one_kind = on_gpus.iter().all(|series| series.settings.gpu == best.settings.gpu);
    let name = best.settings.gpu.clone().filter(|_| is_one_kind && !log.has(&LogFinding::FailedValidation))?;
    let triad = GpuKernel { name: "triad".into(), best_gbs: best.best_mbs / 1e3, ..GpuKernel::default() };
    Some(Gpu { name, is_gpu: true, kernels: vec![triad], ..Gpu::default() })
}

/// A concluded log as the reference of `machine`'s memory, of its GPU, or of both.
pub fn as_reference(log: &Log, machine: &Machine) -> Option<Record> {
    let stream = host_series(log, machine).map(|series| references(log, series, machine)).unwrap_or_default();
    let gpus = Vec::from_iter(gpu(log));
    let has_any = !stream.is_empty() || !gpus.is_empty();
    has_any.then(|| Record { stream, gpus, complete: true, ..Record::new(machine.clone()) })
}

/// The best triad of a series, shared evenly among the domains of the machine's cores.
fn references(log: &Log, series: &LogSeries, machine: &Machine) -> Vec<Reference> {
    let best = series.rates.iter().find(|rate| rate.mbs == series.best_mbs).unwrap_or(&series.rates[0]);
    let topology = &machine.topology;
    let mut flaws = Vec::new();
    if log.has(&LogFinding::FailedValidation) {
        flaws.push(Flaw::NotValidated);
    }
    if log.has(&LogFinding::RateOfOneProcess) {
        flaws.push(Flaw::OneProcess);
    }
    if log.findings.iter().any(|finding| matches!(finding.found(), Some(LogFinding::NarrowedBy(_)))) {
        flaws.push(Flaw::Narrowed);
    }
    if !is_of_one_node(series, machine) {
        flaws.push(Flaw::SeveralNodes);
    }
    let out_of_cache = is_out_of_cache(series, machine);
    // Too many threads make a peak as well as a full memory does.
    let knee = series.knee.clone().filter(|knee| !matches!(knee.reason.found(), Some(KneeReason::Peak { .. })));
    let reference = |domain: Domain, cpus: CpuSet| {
        let share = if domain == Domain::Node { 1.0 } else { cpus.len() as f64 / topology.online.len() as f64 };
        let gbs = share * best.mbs / 1e3;
        let knee = knee.clone().unwrap_or_default();
        let part = |count: usize| (count as f64 * share).ceil() as usize;
        let kernel = |name: &str, stores, gbs| KernelResult {
            name: name.into(),
            stores,
            best_gbs: gbs,
            mean_gbs: gbs,
            model_gbs: gbs,
            ..Default::default()
        };
        let mut kernels = vec![kernel("triad", (log.kind == LogKind::Mlc).then_some(Stores::Nontemporal), gbs)];
        let reads = log
            .rates
            .iter()
            .filter(|rate| rate.metric == "All reads" && rate.settings == best.settings)
            .map(|rate| rate.mbs);
        kernels.extend(crate::stats::most(reads).map(|mbs| kernel("load", None, share * mbs / 1e3)));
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
            kernels,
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
    stream
}
