//! Entering what a step observed into the record, with its rates.

use super::schedule::Plan;
use super::sizing;
use super::step::{KernelRun, MatrixCell, Outcome, Step, Work};
use super::targets::Target;
use crate::analysis::rates;
use crate::record::{
    Concern, CpuSet, KernelResult, NumaCell, Point, Record, Reference, Roofs, SizeCurve, Source, Sweep, Timing,
};
use crate::stats::spread;
use crate::thresholds::ALIKE_CORES;
use memsat_stream::{Job, Kernel};

/// A step that is done again replaces its earlier result.
pub fn enter(record: &mut Record, plan: &Plan, step: &Step, outcome: Outcome) {
    let target = &step.target;
    match outcome {
        Outcome::Idle(view) => {
            record.counters.idle = view.traffic;
            // Under load the channels tell more; and resctrl's domains are caches, not channels.
            if plan.steps.len() == 1 && record.counters.source != Some(Source::Resctrl) {
                record.counters.channels = view.channels;
            }
        }
        Outcome::Placed(buffers) => record.buffers = buffers,
        Outcome::Curve { points, .. } if points.is_empty() => {}
        Outcome::Curve { job, mut points } => {
            let sockets = record.machine.topology.sockets_in(&target.allowed);
            rates::complete_points(&mut points, job.kernel == Kernel::Jacobi2d, &sockets);
            enter_curve(record, plan, step, job, points);
        }
        Outcome::Kernels(runs) => enter_kernels(record, target, runs),
        Outcome::Sizes(curve) => enter_sizes(record, curve),
        Outcome::Roofs(measured) => record.roofs = Some(Roofs { measured, ..Roofs::default() }),
        Outcome::Latency(latency) => record.latency = latency,
        Outcome::NumaMatrix(cells) => enter_matrix(record, cells),
        Outcome::Cores(cores) => record.cores = cores,
    }
}

fn reference_for<'a>(record: &'a mut Record, target: &Target) -> &'a mut Reference {
    let index = record.stream.iter().position(|it| it.domain == target.domain).unwrap_or(record.stream.len());
    if index == record.stream.len() {
        record.stream.push(blank_reference(target));
    }
    &mut record.stream[index]
}

fn blank_reference(target: &Target) -> Reference {
    Reference {
        domain: target.domain,
        allowed: target.allowed.clone(),
        domain_cores: target.domain_cores,
        ..Reference::default()
    }
}

/// Where the record holds the sweep of a step.
pub fn sweep_of(record: &Record, step: &Step) -> Option<usize> {
    let Work::Sweep { kernel, level, .. } = step.work else { return None };
    let is_it = |it: &Sweep| it.domain == step.target.domain && it.level == level && it.kernel == kernel.kernel.name();
    record.sweeps.iter().position(is_it)
}

fn enter_curve(record: &mut Record, plan: &Plan, step: &Step, job: Job, points: Vec<Point>) {
    let target = &step.target;
    let Work::Sweep { level, stands_for, .. } = &step.work else {
        reference_for(record, target).scan = points;
        return;
    };
    let sweep = Sweep {
        kernel: job.kernel.name().into(),
        stores: job.stores.map(Into::into),
        domain: target.domain,
        level: *level,
        placement: plan.placement,
        cpu_order: target.order.clone(),
        domain_cores: target.domain_cores,
        stands_for: stands_for.clone(),
        points,
        ..Sweep::default()
    };
    match sweep_of(record, step) {
        Some(index) => record.sweeps[index] = sweep,
        None => record.sweeps.push(sweep),
    }
}

pub fn enter_kernels(record: &mut Record, target: &Target, runs: Vec<KernelRun>) {
    let Some(first) = runs.first() else { return };
    let (cpus, array_bytes) = (first.workload.cpus.iter().copied().collect::<CpuSet>(), first.array_bytes);
    let sockets = record.machine.topology.sockets_in(&target.allowed);
    // Where domains differ by a core or two, equal work leaves a little of some arrays unused.
    let slack = if target.parts.len() > 1 && target.is_even { ALIKE_CORES } else { 1.0 };
    let out_of_cache = sizing::is_out_of_cache(&record.machine.topology, &cpus, (slack * array_bytes as f64) as u64);
    if let (&[socket], Some(load)) = (&sockets[..], runs.iter().find(|run| run.workload.job.kernel == Kernel::Load)) {
        enter_channels(record, socket, &cpus, load);
    }
    let result = |run: KernelRun| {
        let job = run.workload.job;
        rates::kernel_result(job.kernel.name(), job.stores.map(Into::into), run.timing, &sockets)
    };
    let reference = reference_for(record, target);
    reference.kernels = runs.into_iter().map(result).collect();
    reference.threads = cpus.len();
    reference.cpus = cpus;
    reference.array_bytes = array_bytes;
    reference.out_of_cache = out_of_cache;
}

/// Only a load on all of a socket's NUMA domains reaches all of its channels.
fn enter_channels(record: &mut Record, socket: u32, cpus: &CpuSet, load: &KernelRun) {
    let groups = record.machine.topology.core_groups();
    let is_loaded = |numa: u32| groups.iter().any(|group| group.numa == numa && group.cpus.meets(cpus));
    let reaches_all = groups.iter().all(|group| group.socket != socket || is_loaded(group.numa));
    let counters = &mut record.counters;
    if reaches_all && counters.source != Some(Source::Resctrl) {
        counters.channels.retain(|view| view.socket != socket);
        counters.channels.extend(load.channels.iter().filter(|view| view.socket == socket).cloned());
        counters.channels.sort_by_key(|view| view.socket);
    }
}

fn enter_sizes(record: &mut Record, mut curve: SizeCurve) {
    for point in &mut curve.points {
        point.gbs = rates::named_gbs(&point.timing);
        point.spread = spread(&rates::samples(&point.timing));
    }
    record.sizes = Some(curve);
}

fn enter_matrix(record: &mut Record, cells: Vec<MatrixCell>) {
    for column in cells.chunk_by(|a, b| a.cell.memory_node == b.cell.memory_node) {
        if column.iter().all(|it| it.timing.is_none()) {
            record.warnings.push(Concern::PagesNotPlaced { node: column[0].cell.memory_node }.into());
        }
    }
    let with_rate = |it: MatrixCell| NumaCell { gbs: it.timing.as_ref().map(rates::named_gbs), ..it.cell };
    record.numa_matrix = cells.into_iter().map(with_rate).collect();
}

/// Adds the references that need no measuring of their own, and puts all in order.
pub fn complete_references(record: &mut Record, plan: &Plan) {
    record.stream.retain(|reference| !reference.kernels.is_empty());
    for target in &plan.sums {
        record.stream.extend(sum_of_parts(record, target));
    }
    for alias in &plan.aliases {
        if let Some(same) = record.reference(alias.of).cloned() {
            let (domain, domain_cores) = (alias.target.domain, alias.target.domain_cores);
            record.stream.push(Reference { domain, same_as: Some(alias.of), domain_cores, ..same });
        }
    }
    record.stream.sort_by_key(|reference| reference.domain);
}

pub fn sum_of_parts(record: &Record, target: &Target) -> Option<Reference> {
    let parts: Vec<&Reference> = target.parts.iter().map(|&part| record.reference(part)).collect::<Option<_>>()?;
    let summed = |first: &KernelResult| {
        let is_same = |other: &&KernelResult| other.name == first.name && other.stores == first.stores;
        let each: Vec<&KernelResult> = parts.iter().map(|it| it.kernels.iter().find(is_same)).collect::<Option<_>>()?;
        Some(KernelResult {
            name: first.name.clone(),
            stores: first.stores,
            best_gbs: each.iter().map(|result| result.best_gbs).sum(),
            mean_gbs: each.iter().map(|result| result.mean_gbs).sum(),
            model_gbs: each.iter().map(|result| result.model_gbs).sum(),
            measured_gbs: each.iter().map(|result| result.measured_gbs).sum(),
            spread: None,
            timing: Timing {
                variant: first.timing.variant.clone(),
                element_bytes: first.timing.element_bytes,
                ..Timing::default()
            },
        })
    };
    Some(Reference {
        sum_of: target.parts.clone(),
        threads: parts.iter().map(|part| part.threads).sum(),
        cpus: CpuSet::union(parts.iter().map(|part| &part.cpus)),
        array_bytes: parts.iter().map(|part| part.array_bytes).sum(),
        out_of_cache: parts.iter().all(|part| part.out_of_cache),
        kernels: parts.first()?.kernels.iter().filter_map(summed).collect(),
        ..blank_reference(target)
    })
}
