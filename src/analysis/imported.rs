//! A benchmark's log as a reference.

use crate::record::logs::{Log, LogFinding, LogKind};
use crate::record::{CpuSet, Domain, Flaw, Gpu, GpuKernel, KernelResult, Knee, Machine, Record, Reference, Stores};
use crate::thresholds::BEYOND_CACHE;

/// A concluded log's best triad as the reference of `machine`, shared evenly among its cores' domains.
pub fn as_reference(log: &Log, machine: &Machine) -> Option<Record> {
    let triads = log.rates.iter().filter(|rate| rate.metric == "Triad" && rate.mbs > 0.0);
    let best = triads.max_by(|a, b| a.mbs.total_cmp(&b.mbs))?;
    if let Some(name) = log.gpu.clone() {
        let triad = GpuKernel { name: "triad".into(), best_gbs: best.mbs / 1e3, ..GpuKernel::default() };
        let gpu = Gpu { name, is_gpu: true, kernels: vec![triad], ..Gpu::default() };
        let record = Record { gpus: vec![gpu], complete: true, ..Record::new(machine.clone()) };
        return Some(record).filter(|_| !log.has(&LogFinding::FailedValidation));
    }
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
        let kernel = |name: &str, stores, gbs| KernelResult {
            name: name.into(),
            stores,
            best_gbs: gbs,
            mean_gbs: gbs,
            model_gbs: gbs,
            ..Default::default()
        };
        let mut kernels = vec![kernel("triad", (log.kind == LogKind::Mlc).then_some(Stores::Nontemporal), gbs)];
        let reads = log.rates.iter().filter(|rate| rate.metric == "All reads").map(|rate| rate.mbs);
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
    Some(Record { stream, complete: true, ..Record::new(machine.clone()) })
}
