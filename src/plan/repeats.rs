//! Which steps are worth doing again.

use super::results::sweep_of;
use super::step::{Outcome, Step, Work};
use crate::analysis::load;
use crate::analysis::references::best_point;
use crate::record::{Flaw, KneeReason, Level, Limit, Record, Reference, Repeat, Shape, Timing};
use crate::stats::most;
use crate::thresholds::BEATS_REFERENCE;

/// The timings that the record holds from a step.
fn timings<'a>(record: &'a Record, step: &Step) -> Vec<&'a Timing> {
    let reference = record.reference(step.target.domain);
    let points = match &step.work {
        Work::Kernels { .. } => return reference.iter().flat_map(|it| &it.kernels).map(|it| &it.timing).collect(),
        Work::Scan(_) => reference.map(|reference| &reference.scan),
        _ => sweep_of(record, step).map(|index| &record.sweeps[index].points),
    };
    points.into_iter().flatten().map(|point| &point.timing).collect()
}

fn new_timings(outcome: &Outcome) -> Vec<&Timing> {
    match outcome {
        Outcome::Curve { points, .. } => points.iter().map(|point| &point.timing).collect(),
        Outcome::Kernels(runs) => runs.iter().map(|run| &run.timing).collect(),
        _ => Vec::new(),
    }
}

fn spoilt(timings: Vec<&Timing>) -> usize {
    timings.into_iter().filter(|timing| load::is_spoilt(timing)).count()
}

/// Whether a step's second result should take the place of its first.
pub fn is_no_worse(record: &Record, step: &Step, outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Idle(view) => !load::disturbs(&view.load),
        _ => spoilt(new_timings(outcome)) <= spoilt(timings(record, step)),
    }
}

/// Whether other work may still be going on after a step.
pub fn leaves_doubt(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Idle(view) => load::disturbs(&view.load),
        _ => new_timings(outcome).iter().filter_map(|timing| timing.visits.last()).any(|it| load::disturbs(&it.load)),
    }
}

/// Why a step that the derived `record` holds should be done again.
pub fn cause(record: &Record, step: &Step) -> Option<Repeat> {
    if spoilt(timings(record, step)) > 0 {
        return Some(Repeat::Disturbance);
    }
    let reference = record.reference(step.target.domain)?;
    // In the cache the kernels differ widely, however often they are run.
    if reference.flaws.contains(&Flaw::InCache) {
        return None;
    }
    let is_beaten = reference.flaws.contains(&Flaw::Beaten);
    let is_contradicted = match step.work {
        Work::Scan(_) => {
            let is_contradicted = reference.knee.reason.found() == Some(&KneeReason::Contradicted);
            is_beaten || is_contradicted || falls_short(record, step) || was_too_brief(reference)
        }
        Work::Kernels { .. } => is_beaten,
        _ => {
            let levels_off = sweep_of(record, step).is_some_and(|it| record.sweeps[it].limit == Some(Limit::Memory));
            levels_off && reference.knee.verdict == Shape::Scales
        }
    };
    is_contradicted.then_some(Repeat::Contradiction)
}

/// Whether a curve that was gone round only once has no clear shape. Noise may be the cause.
fn was_too_brief(reference: &Reference) -> bool {
    let is_one_round = reference.scan.iter().all(|point| point.timing.visits.len() == 1);
    reference.scan.len() > 2 && is_one_round && reference.knee.verdict == Shape::Inconclusive
}

/// Whether a scan moved clearly less for each core than that of another domain. It may be right, but is in doubt.
fn falls_short(record: &Record, step: &Step) -> bool {
    let topology = &record.machine.topology;
    let per_core = |it: &Reference| Some(best_point(&it.scan)?.model_gbs / topology.cores_in(&it.allowed) as f64);
    let is_whole = |it: &&Reference| !it.domain.is_link() && topology.cores_in(&it.allowed) == it.domain_cores;
    let best = most(record.stream.iter().filter(is_whole).filter_map(per_core));
    let own = record.reference(step.target.domain).filter(is_whole).and_then(per_core);
    own.zip(best).is_some_and(|(own, best)| best > BEATS_REFERENCE * own)
}

/// Whether the kernels ran at a thread count that only a disturbed scan had found best.
pub fn has_stale_threads(record: &Record, step: &Step) -> bool {
    let Some(reference) = record.reference(step.target.domain) else { return false };
    let is_stale = best_point(&reference.scan).is_some_and(|best| best.threads != reference.threads);
    matches!(step.work, Work::Kernels { .. }) && is_stale
}

/// The thread count at which a sweep of the step's domain moved the most.
pub fn sweeps_best_threads(record: &Record, step: &Step) -> Option<usize> {
    let sweeps = record.sweeps.iter().filter(|it| it.domain == step.target.domain && it.level == Level::Memory);
    let points = sweeps.flat_map(|sweep| &sweep.points);
    Some(points.max_by(|a, b| a.model_gbs.total_cmp(&b.model_gbs))?.threads)
}
