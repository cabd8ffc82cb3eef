//! Each sweep's knee, and what it is the knee of.

use super::references::counts_are_checked;
use super::{ceiling, knee, load};
use crate::record::{CpuSet, Knee, KneeReason, Level, Limit, Record, Sweep, WarningKind};
use crate::stats::median;
use crate::thresholds::{FALLEN, NEAR_REFERENCE};

pub fn conclude(record: &mut Record) {
    let mut sweeps = std::mem::take(&mut record.sweeps);
    for sweep in &mut sweeps {
        find_knees(sweep, record);
        relate_to_reference(sweep, record);
        sweep.plateau_share = sweep.knee.knee_cores.and_then(|knee| plateau_share(sweep, knee));
        sweep.limit = limit(sweep, record);
    }
    record.sweeps = sweeps;
}

fn find_knees(sweep: &mut Sweep, record: &Record) {
    let cpus: CpuSet = sweep.cpu_order.iter().copied().collect();
    let fast_cores = record.machine.topology.fast_cores_in(&cpus);
    sweep.knee = knee::timed(&sweep.points, fast_cores);
    sweep.counted_knee = if sweep.level == Level::Memory { knee::counted(&sweep.points, fast_cores) } else { None };
    if load::held_back(record, sweep.points.iter().map(|point| &point.timing)) {
        for knee in std::iter::once(&mut sweep.knee).chain(&mut sweep.counted_knee) {
            *knee = Knee { tail_slope: knee.tail_slope, ..Knee::undecided(KneeReason::Disturbed) };
        }
    }
}

/// Sets a memory sweep against its domain's reference, counted against counted or model against model.
fn relate_to_reference(sweep: &mut Sweep, record: &Record) {
    let (Some(reference), Some(point)) = (record.reference(sweep.domain), sweep.points.first()) else { return };
    if sweep.level != Level::Memory {
        return;
    }
    sweep.reference_counted = sweep.counted_knee.is_some() && counts_are_checked(record, &reference.allowed);
    sweep.reference_gbs = if sweep.reference_counted {
        let sockets = record.machine.topology.sockets_in(&reference.allowed);
        let read_share = ceiling::counted_read_share(&point.timing, &sockets);
        ceiling::for_mix(reference, &sockets, true, Some(read_share)).map(|ceiling| ceiling.high)
    } else {
        ceiling::modelled_alike(reference, point.timing.element_bytes)
    };
    for point in &mut sweep.points {
        let gbs = if sweep.reference_counted { point.measured_gbs } else { Some(point.model_gbs) };
        point.reference_share = gbs.zip(sweep.reference_gbs).map(|(gbs, reference)| gbs / reference);
    }
}

fn plateau_share(sweep: &Sweep, knee: usize) -> Option<f64> {
    let plateau = sweep.knee.plateau_gbs?;
    // Not those after a fall, nor those that a further domain has raised.
    let on_plateau = sweep
        .points
        .iter()
        .filter(|point| point.cores >= knee && (FALLEN..=1.0 / FALLEN).contains(&(point.model_gbs / plateau)));
    median(on_plateau.filter_map(|point| point.reference_share))
}

/// Whether its arrays were too small to be sure that it measured the memory.
fn may_be_in_cache(sweep: &Sweep, record: &Record) -> bool {
    match record.reference(sweep.domain) {
        _ if sweep.level != Level::Memory => true,
        _ if sweep.reference_counted => false,
        Some(reference) => !reference.out_of_cache,
        None => record.warns_of(WarningKind::InCache),
    }
}

fn limit(sweep: &Sweep, record: &Record) -> Option<Limit> {
    if !sweep.knee.saturates() {
        None
    } else if may_be_in_cache(sweep, record) {
        Some(Limit::Cache)
    } else if sweep.plateau_share.is_some_and(|share| share < NEAR_REFERENCE) {
        Some(Limit::Other)
    } else {
        Some(Limit::Memory)
    }
}
