//! Bandwidth against size, latency under load, and the NUMA matrix.

use super::rounds::{go_round, unvisited, was_visited};
use super::session::Session;
use crate::plan::{BufferPlan, Effort, Extent, KernelRun, Loop, MatrixCell, Target, Workload, tuning};
use crate::record::{CpuSet, Domain, Latency, LatencyPoint, NumaCell, SizeCurve, SizePoint};
use crate::stats::median;
use crate::thresholds::LOCAL_PAGES;
use anyhow::Result;

const SIZE_EFFORT: Effort = Effort::new(5, 2, 0.03);
const MATRIX_EFFORT: Effort = Effort::new(1, 3, 0.1);
/// The shares of their time for which the other cores read.
const DUTIES: [f64; 9] = [0.0, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0];
const LATENCY_ROUNDS: usize = 3;

pub fn size_curve(session: &mut Session, target: &Target) -> Result<SizeCurve> {
    let cpus = &target.order[..target.cores];
    let largest = target.array_bytes as usize / 8 / cpus.len();
    let lengths = (0..).flat_map(|power| [256 << power, 384 << power]).take_while(|&len: &usize| len < largest);
    let job = tuning::plain(Loop::TRIAD);
    let run = |len| unvisited(Workload { job, cpus: cpus.to_vec(), extent: Extent::ElementsPerThread(len) });
    let mut runs: Vec<KernelRun> = lengths.chain([largest]).map(run).collect();
    go_round(session, &mut runs, SIZE_EFFORT, session.seconds())?;
    let point = |run: KernelRun| SizePoint {
        bytes_per_core: 3 * run.array_bytes / cpus.len() as u64,
        timing: run.timing,
        ..SizePoint::default()
    };
    let per_core = |level| session.topology.cache_bytes(level, &cpus.iter().copied().collect()) / cpus.len() as u64;
    Ok(SizeCurve {
        domain: target.domain,
        threads: cpus.len(),
        cache_bytes_per_core: (1..=4).map(per_core).take_while(|&bytes| bytes > 0).collect(),
        start_and_join_seconds: median(session.bench.start_and_join(cpus)?).unwrap_or(0.0),
        points: runs.into_iter().filter(was_visited).map(point).collect(),
        ..SizeCurve::default()
    })
}

fn numa_id(target: &Target) -> u32 {
    if let Domain::Numa(id) = target.domain { id } else { 0 }
}

/// The samples at one duty.
#[derive(Default)]
struct Loaded {
    readers_gbs: Vec<f64>,
    samples_ns: Vec<f64>,
}

pub fn latency(session: &mut Session, target: &Target) -> Result<Option<Latency>> {
    let (own, others) = target.order[..target.cores].split_at(1);
    let (numa, cpus, array_bytes) = (numa_id(target), target.allowed.clone(), target.array_bytes);
    let plan = BufferPlan { numa, cpus, array_bytes, touchers: own.to_vec(), bind: false };
    let pages = session.bench.place_chain(&plan)?;
    let duties = if others.is_empty() { &DUTIES[..1] } else { &DUTIES };
    let mut steps: Vec<Loaded> = duties.iter().map(|_| Loaded::default()).collect();
    for _ in 0..LATENCY_ROUNDS {
        for (&duty, step) in duties.iter().zip(&mut steps) {
            if !session.goes_on() {
                return Ok(None);
            }
            let chase = session.bench.chase(own[0], if duty > 0.0 { others } else { &[] }, duty)?;
            step.readers_gbs.push(chase.readers_gbs);
            step.samples_ns.extend(chase.samples_ns);
        }
    }
    let point = |Loaded { readers_gbs, samples_ns }: Loaded| {
        Some(LatencyPoint { load_gbs: median(readers_gbs)?, ns: median(samples_ns.iter().copied())?, samples_ns })
    };
    let points: Vec<LatencyPoint> = steps.into_iter().filter_map(point).collect();
    let Some(idle_ns) = points.first().map(|idle| idle.ns) else { return Ok(None) };
    let (domain, huge_page_share) = (target.domain, pages.huge_share);
    Ok(Some(Latency { domain, chain_bytes: plan.chain_bytes(), huge_page_share, idle_ns, points }))
}

/// From each domain's cores to each node's memory.
pub fn numa_matrix(session: &mut Session, domains: &[Target], memory_nodes: &[u32]) -> Result<Vec<MatrixCell>> {
    let array_bytes = domains.iter().map(|domain| domain.array_bytes).max().unwrap_or(0);
    let everywhere = CpuSet::union(domains.iter().map(|domain| &domain.allowed));
    let mut cells = Vec::new();
    for &numa in memory_nodes {
        // Where a sandbox forbids binding, a domain's own cores still place its pages by touching them.
        let local = domains.iter().find(|domain| domain.domain == Domain::Numa(numa));
        let Some(toucher) = local.or(domains.first()) else { break };
        let touchers = toucher.order[..toucher.cores].to_vec();
        let plan = BufferPlan { numa, cpus: everywhere.clone(), array_bytes, touchers, bind: true };
        let arrays = session.bench.place(std::slice::from_ref(&plan))?.remove(0);
        let chain = session.bench.place_chain(&plan)?;
        let pages_on_node = arrays.on_node.zip(chain.on_node).map(|(arrays, chain)| arrays.min(chain));
        let is_placed = pages_on_node.map_or(arrays.bound || local.is_some(), |share| share >= LOCAL_PAGES);
        for domain in domains {
            let mut cell =
                NumaCell { cpu_node: numa_id(domain), memory_node: numa, pages_on_node, ..Default::default() };
            let mut timing = None;
            if is_placed {
                let (job, cpus) = (tuning::plain(Loop::LOAD), domain.order[..domain.cores].to_vec());
                let mut run = unvisited(Workload { job, cpus, extent: Extent::WHOLE });
                go_round(session, std::slice::from_mut(&mut run), MATRIX_EFFORT, session.seconds())?;
                if !was_visited(&run) {
                    return Ok(cells);
                }
                timing = Some(run.timing);
                cell.latency_ns = median(session.bench.chase(domain.order[0], &[], 0.0)?.samples_ns);
            }
            cells.push(MatrixCell { cell, timing });
        }
    }
    Ok(cells)
}
