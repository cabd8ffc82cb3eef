//! Which steps are worth doing again.

use super::results::sweep_of;
use super::step::{Outcome, Step, Work};
use crate::analysis::load;
use crate::analysis::references::best_point;
use crate::record::{Flaw, Level, Record, Repeat, Timing};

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
    let flaws = &record.reference(step.target.domain)?.flaws;
    // In the cache the kernels differ widely, however often they are run.
    let is_beaten = flaws.contains(&Flaw::Beaten) && !flaws.contains(&Flaw::InCache);
    let is_reference = matches!(step.work, Work::Scan(_) | Work::Kernels { .. });
    (is_beaten && is_reference).then_some(Repeat::Contradiction)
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
