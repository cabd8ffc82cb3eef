//! The verdict from `--scale`. A flat speedup alone proves nothing: serial parts and locks flatten it too.

use super::opinion::Opinion;
use super::path::Paths;
use crate::analysis::knee::{self, CurvePoint};
use crate::record::{Advice, Check, Evidence, Objection, OtherLimit, ScalePoint, Scaling, Shape, Verdict};
use crate::stats::{least, spread};
use crate::thresholds::{BUSY, CLEARING_SLOPE, COPIES_MATCH, IDLE_CORES, SLOWER};

/// Disturbances only ever lengthen a run.
fn shortest(seconds: &[f64]) -> Option<f64> {
    least(seconds.iter().copied())
}

/// Fills in the speedups and their knee.
pub fn complete(scaling: &mut Scaling) {
    let single = scaling.points.first().and_then(|point| shortest(&point.seconds));
    let mut curve = Vec::new();
    for point in &mut scaling.points {
        point.speedup = single.zip(shortest(&point.seconds)).map(|(single, own)| single / own);
        if let Some(value) = point.speedup {
            curve.push(CurvePoint { cores: point.cores, value, error: spread(&point.seconds).map(|it| it / 2.0) });
        }
    }
    scaling.knee = knee::find(&curve, false);
}

/// Why the speedup curve alone clears the code, if it does.
pub fn cleared_by_curve(scaling: &Scaling) -> Option<Evidence> {
    let last = scaling.points.last()?;
    // On a crowded core, a busy code gets little time too.
    let idle = if scaling.disturbed { IDLE_CORES / 4.0 } else { IDLE_CORES };
    if scaling.points.iter().all(|point| point.busy_cores < idle) {
        Some(Evidence::Sleeps { busy_cores: last.busy_cores })
    } else if scaling.knee.verdict == Shape::Scales && scaling.knee.tail_slope? >= CLEARING_SLOPE {
        Some(Evidence::StillScales { cores: last.cores, speedup: last.speedup? })
    } else {
        None
    }
}

/// How much longer a one-core run takes than beside cores that only compute.
struct Slowdowns {
    beside_memory: f64,
    beside_copies: f64,
}

impl Slowdowns {
    fn of(scaling: &Scaling) -> Option<Self> {
        let control = shortest(&scaling.beside_compute)?;
        Some(Self {
            beside_memory: shortest(&scaling.beside_memory)? / control,
            beside_copies: shortest(&scaling.beside_copies)? / control,
        })
    }
}

/// Only a code whose copies slow each other is set against the reference.
pub(super) fn needs_reference(scaling: &Scaling) -> bool {
    !scaling.disturbed && Slowdowns::of(scaling).is_some_and(|slowdowns| slowdowns.beside_copies >= SLOWER)
}

pub(super) fn judge(paths: &Paths, check: &Check) -> Option<Opinion> {
    let scaling = check.scale.as_ref()?;
    if let Some(error) = scaling.failure.clone() {
        return Some(Opinion::undecided(Evidence::ExperimentStopped { error }, Advice::MakeTheCommandRepeatable));
    }
    if let Some(evidence) = cleared_by_curve(scaling) {
        return Some(Opinion::new(Verdict::NotSaturated, evidence));
    }
    if scaling.disturbed {
        return Some(Opinion::undecided(Evidence::ExperimentDisturbed, Advice::RepeatOnAnIdleNode));
    }
    let last = scaling.points.last()?;
    let (Some(slowdowns), Some(speedup)) = (Slowdowns::of(scaling), last.speedup) else {
        return Some(Opinion::undecided(Evidence::ExperimentOnOneCore, Advice::AllowTwoCores));
    };
    let mut opinion = if slowdowns.beside_copies >= SLOWER {
        match weigh(paths, check, scaling, &slowdowns) {
            Ok(conviction) => conviction,
            Err(objection) => Opinion::undecided(Evidence::Sensitive(objection), Advice::Answer(objection)),
        }
    } else if control_is_doubtful(scaling) {
        Opinion::undecided(Evidence::SlowBesideAnything, Advice::RepeatThreeTimes)
    } else {
        let limit = other_limit(last, speedup);
        Opinion::new(Verdict::NotSaturated, Evidence::CopiesDoNotSlow { cores: last.cores, limit })
    };
    let Slowdowns { beside_memory, beside_copies } = slowdowns;
    let (cores, busy_cores) = (last.cores, last.busy_cores);
    opinion.evidence.push(Evidence::Reruns { cores, speedup, busy_cores, beside_memory, beside_copies });
    Some(opinion)
}

/// One disturbed control run would make any slowdown vanish.
fn control_is_doubtful(scaling: &Scaling) -> bool {
    let alone = scaling.points.first().and_then(|point| shortest(&point.seconds));
    let copies_are_slower = shortest(&scaling.beside_copies).zip(alone).is_some_and(|(it, alone)| it >= SLOWER * alone);
    scaling.beside_compute.len() < 2 && copies_are_slower
}

fn other_limit(last: &ScalePoint, speedup: f64) -> Option<OtherLimit> {
    let most_cores = BUSY * last.cores as f64;
    if last.busy_cores < most_cores {
        Some(OtherLimit::IdleCores)
    } else if speedup < most_cores {
        Some(OtherLimit::BusyWithoutGain)
    } else {
        None
    }
}

/// Convicts a code whose copies slow each other, unless something speaks against it.
fn weigh(paths: &Paths, check: &Check, scaling: &Scaling, slowdowns: &Slowdowns) -> Result<Opinion, Objection> {
    if paths.fits_in_cache(check) {
        return Err(Objection::FitsInCache);
    }
    let (Some(cores), Some(last)) = (scaling.knee.knee_cores, scaling.points.last()) else {
        return Err(Objection::NoPlateau);
    };
    let reference = paths.fit_reference(scaling.domain, false);
    let Some(reference_cores) = reference.and_then(|reference| paths.knee(reference).knee_cores) else {
        return Err(Objection::ReferenceNotSaturated);
    };
    let predicted_slowdown = last.cores as f64 / last.speedup.unwrap_or(0.0);
    let matching = slowdowns.beside_copies / predicted_slowdown;
    if last.busy_cores < BUSY * last.cores as f64 {
        Err(Objection::IdleCores)
    } else if cores < reference_cores {
        Err(Objection::LevelsOffEarly { cores, reference_cores })
    } else if slowdowns.beside_memory < SLOWER {
        Err(Objection::IgnoresMemoryLoad)
    } else if !COPIES_MATCH.contains(&matching) {
        Err(Objection::CopiesMismatch(matching))
    } else {
        Ok(Opinion {
            advice: vec![Advice::EnoughCores { enough: cores, cores: last.cores }],
            ..Opinion::new(Verdict::Saturated, Evidence::LevelsOffWithReference { cores, reference_cores })
        })
    }
}
