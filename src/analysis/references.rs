//! What each reference's scan shows: whether it saturates, and what regular stores cost.

use super::{knee, load, rates};
use crate::record::{
    CpuSet, Flaw, KernelResult, Knee, KneeReason, Level, Point, Record, Reference, Shape, Stores, Topology,
    WriteAllocate,
};
use crate::stats::quantile;
use crate::thresholds::{ALIKE_CORES, BEATS_REFERENCE, KNEE_SHARE, PARTLY_ALLOCATING, SAME_RATE};

/// Whether two counts of cores are as good as equal.
pub fn are_alike(a: usize, b: usize) -> bool {
    a == b || (a.max(b) as f64) < ALIKE_CORES * a.min(b) as f64
}

/// Whether these CPUs of two domains are laid out alike, so that one's curve stands for the other's.
pub fn are_twins(topology: &Topology, a: &CpuSet, b: &CpuSet) -> bool {
    let groups = topology.core_groups();
    let layout = |cpus: &CpuSet| -> Vec<usize> {
        let parts = groups.iter().map(|group| &group.cpus).filter(|group| group.meets(cpus));
        parts.chain(&topology.core_kinds).map(|part| topology.cores_in(&part.and(cpus))).collect()
    };
    let (a, b) = (layout(a), layout(b));
    a.len() == b.len() && a.iter().zip(&b).all(|(&a, &b)| are_alike(a, b))
}

/// The point of a scan that the kernels are run at: the last, unless an earlier one is better beyond the noise.
pub fn best_point(scan: &[Point]) -> Option<&Point> {
    let last = scan.last()?;
    let error = |point: &Point| rates::error(&point.timing).unwrap_or(0.0);
    let is_better = |point: &&Point| {
        let margin = SAME_RATE + 3.0 * error(point).hypot(error(last));
        // The counted ceiling of every mix comes from this thread count, so the counters must not speak against it.
        let counts_agree = point.measured_gbs.zip(last.measured_gbs).is_none_or(|(own, all)| own >= KNEE_SHARE * all);
        point.model_gbs > margin * last.model_gbs && counts_agree
    };
    Some(scan.iter().filter(is_better).max_by(|a, b| a.model_gbs.total_cmp(&b.model_gbs)).unwrap_or(last))
}

/// The scan's own kernel, as it was measured again among the others.
pub fn scanned_kernel(reference: &Reference) -> Option<&KernelResult> {
    let bytes = reference.scan.first()?.timing.element_bytes;
    reference.kernels.iter().find(|result| result.name == "triad" && result.timing.element_bytes == bytes)
}

/// Whether triad ever moved clearly more than this plateau. A neighbouring guest lowers rates, and shows in no load.
fn is_contradicted(reference: &Reference, knee: &Knee, counted: bool) -> bool {
    let Some(plateau) = knee.plateau_gbs.filter(|_| knee.domain_cores.is_none()) else { return false };
    let of_scan = reference.scan.iter().map(|point| if counted { point.measured_gbs } else { Some(point.model_gbs) });
    let later = scanned_kernel(reference).map(|it| if counted { it.measured_gbs } else { Some(it.model_gbs) });
    of_scan.chain(later).flatten().any(|gbs| gbs > BEATS_REFERENCE * plateau)
}

/// Whether the counts on these CPUs' sockets passed their self-check.
pub fn counts_are_checked(record: &Record, cpus: &CpuSet) -> bool {
    record.counters.passed_on(&record.machine.topology.sockets_in(cpus))
}

/// The knee to go by: counts decide where they can be trusted.
pub fn deciding_knee(reference: &Reference, trust_counts: bool) -> &Knee {
    match &reference.counted_knee {
        Some(counted) if trust_counts => counted,
        _ => &reference.knee,
    }
}

pub fn find_knees(record: &mut Record) {
    // A domain's knee may rest on an earlier one's, and a socket's or the node's on the domains'.
    let mut order: Vec<usize> = (0..record.stream.len()).filter(|&index| !record.stream[index].imported).collect();
    order.sort_by_key(|&index| !record.stream[index].domain.is_numa());
    for index in order {
        let reference = &record.stream[index];
        let (timed, counted) = (knee_of(record, reference, false), knee_of(record, reference, true));
        record.stream[index].knee = timed.unwrap_or_default();
        record.stream[index].counted_knee = counted;
    }
}

fn knee_of(record: &Record, reference: &Reference, counted: bool) -> Option<Knee> {
    let parts = stand_ins(record, reference);
    let fast_cores = record.machine.topology.fast_cores_in(&reference.allowed);
    let knee = if !parts.is_empty() {
        from_parts(record, reference, &parts, counted)?
    } else if counted {
        knee::counted(&reference.scan, fast_cores)?
    } else {
        knee::timed(&reference.scan, fast_cores)
    };
    // Cores that other work takes bend a curve just as the memory does.
    if load::held_back(record, reference.scan.iter().map(|point| &point.timing)) {
        return Some(Knee { tail_slope: knee.tail_slope, ..Knee::undecided(KneeReason::Disturbed) });
    }
    if is_contradicted(reference, &knee, counted) {
        return Some(Knee::undecided(KneeReason::Contradicted));
    }
    Some(knee)
}

/// The NUMA domains whose curves stand for a reference that was scanned at a count or two only.
fn stand_ins<'a>(record: &'a Record, reference: &Reference) -> Vec<&'a Reference> {
    if reference.scan.len() > 2 {
        return Vec::new();
    }
    let domains = record.stream.iter().filter(|other| other.domain.is_numa());
    let inside: Vec<&Reference> = domains.clone().filter(|other| other.allowed.is_within(&reference.allowed)).collect();
    if !reference.domain.is_numa() {
        let is_covered = CpuSet::union(inside.iter().map(|other| &other.allowed)) == reference.allowed;
        return if is_covered { inside } else { Vec::new() };
    }
    let is_twin = |other: &&Reference| are_twins(&record.machine.topology, &other.allowed, &reference.allowed);
    domains.filter(|other| other.scan.len() > 2).filter(is_twin).take(1).collect()
}

/// A domain that repeats another or joins several saturates if they all do.
fn from_parts(record: &Record, reference: &Reference, parts: &[&Reference], counted: bool) -> Option<Knee> {
    let knees = parts.iter().map(|part| if counted { part.counted_knee.as_ref() } else { Some(&part.knee) });
    let knees: Vec<&Knee> = knees.collect::<Option<_>>()?;
    if let [same] = parts
        && same.allowed == reference.allowed
    {
        return Some(knees[0].clone());
    }
    if let Some(&open) = knees.iter().find(|knee| !knee.saturates()) {
        let all_agree = knees.iter().all(|knee| knee.verdict == open.verdict);
        return Some(if all_agree { open.clone() } else { Knee::undecided(KneeReason::PartsDiffer) });
    }
    let knee_cores = knees.iter().filter_map(|knee| knee.knee_cores).fold(0, usize::saturating_add);
    let plateau_gbs = if reference.sum_of.is_empty() {
        // Every thread gets the same work, so the smallest domain bounds what the others can add.
        let smallest = parts.iter().map(|part| record.machine.topology.cores_in(&part.allowed)).min()?;
        if knee_cores > reference.scan.last()?.cores.min(parts.len() * smallest) {
            return Some(Knee::undecided(KneeReason::TooFewThreads));
        }
        let best = best_point(&reference.scan)?;
        if counted { best.measured_gbs } else { Some(best.model_gbs) }
    } else {
        knees.iter().map(|knee| knee.plateau_gbs).sum()
    };
    Some(Knee {
        verdict: Shape::Saturates,
        knee_cores: Some(knee_cores),
        plateau_gbs,
        reason: KneeReason::PartsSaturate.into(),
        ..Knee::default()
    })
}

/// On a full path every kernel moves the same traffic, so regular copy's pace tells how much its stores read.
fn write_allocate(reference: &Reference) -> Option<WriteAllocate> {
    let copy = reference.kernels.iter().find(|it| it.name == "copy" && it.stores == Some(Stores::Regular))?;
    let certain = reference.kernels.iter().filter(|result| {
        let bytes = result.timing.element_bytes;
        !bytes.allocates() && bytes.write > 0 && bytes.read > 0
    });
    let traffic = quantile(certain.map(|result| result.model_gbs), 0.75)?;
    let bytes = copy.timing.element_bytes;
    let share = (traffic / rates::named_gbs(&copy.timing) - 1.0) * bytes.named() / f64::from(bytes.write_allocate);
    Some(if share < *PARTLY_ALLOCATING.start() {
        WriteAllocate::Never
    } else if PARTLY_ALLOCATING.contains(&share) {
        WriteAllocate::Partly
    } else {
        WriteAllocate::Always
    })
}

/// Also takes write-allocate out of the modelled traffic where the CPU does without it.
pub fn find_write_allocate(record: &mut Record) {
    let can_tell = |reference: &&Reference| {
        let was_quiet = !load::held_back(record, reference.timings()) && !reference.flaws.contains(&Flaw::Disturbed);
        reference.domain.is_numa() && reference.knee.saturates() && reference.out_of_cache && was_quiet
    };
    // It is the CPU's habit, so the most thoroughly measured domain speaks for all.
    let found = record.stream.iter().find(can_tell).and_then(write_allocate);
    for reference in &mut record.stream {
        reference.write_allocate = found;
    }
    if found != Some(WriteAllocate::Never) {
        return;
    }
    let measured = record.stream.iter_mut().filter(|reference| reference.sum_of.is_empty());
    for result in measured.flat_map(|reference| &mut reference.kernels) {
        result.model_gbs = rates::named_gbs(&result.timing);
    }
    let in_memory = record.sweeps.iter_mut().filter(|sweep| sweep.level == Level::Memory);
    for point in in_memory.flat_map(|sweep| &mut sweep.points) {
        point.model_gbs = rates::named_gbs(&point.timing);
    }
}
