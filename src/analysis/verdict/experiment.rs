//! The verdict from `--scale`. A flat speedup alone proves nothing: serial parts and locks flatten it too.

use super::opinion::Opinion;
use super::path::Paths;
use super::startup::{self, Startup};
use crate::analysis::knee::{self, CurvePoint};
use crate::analysis::load;
use crate::record::{Advice, Check, Evidence, Impossible, Objection, OtherLimit, ScalePoint, Scaling, Shape, Verdict};
use crate::stats::{least, most, spread};
use crate::thresholds::{BUSY, CLEARING_SLOPE, COPIES_MATCH, IDLE_CORES, IMPOSSIBLE_SPEEDUP};
use crate::thresholds::{RERUN_JITTER, SAME_WORK, SLOWER};

/// Disturbances only ever lengthen a run.
fn shortest(seconds: &[f64]) -> Option<f64> {
    least(seconds.iter().copied())
}

fn find_knee(scaling: &mut Scaling) {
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

/// With the speedups and the knee of what follows it, where that is timed apart.
fn startup_of(scaling: &Scaling) -> Startup {
    let mut startup = startup::of(scaling);
    if let Startup::Apart(work) = &mut startup {
        find_knee(work);
    }
    startup
}

/// Fills in the speedups and their knee.
pub fn complete(scaling: &mut Scaling) {
    if !scaling.loads.is_empty() {
        scaling.disturbed = scaling.loads.iter().any(load::disturbs);
    }
    find_knee(scaling);
    scaling.points.iter_mut().for_each(|point| point.work_speedup = None);
    if let Startup::Apart(work) = startup_of(scaling) {
        scaling.points.iter_mut().zip(&work.points).for_each(|(point, work)| point.work_speedup = work.speedup);
    }
}

/// The share of the watched run's time that even the slowest rerun took, if that is too little for the same work.
pub(super) fn lesser_reruns(check: &Check) -> Option<f64> {
    let slowest = most(check.scale.as_ref()?.points.iter().filter_map(|point| shortest(&point.seconds)))?;
    (slowest + RERUN_JITTER < SAME_WORK * check.seconds).then(|| slowest / check.seconds)
}

/// The cores that the copies fill.
fn copies_cores(scaling: &Scaling) -> usize {
    let cores = scaling.points.last().map_or(0, |point| point.cores).max(scaling.cpu_order.len());
    cores - cores % scaling.base_cores()
}

fn impossible_speedup(scaling: &Scaling) -> Option<Impossible> {
    scaling.points.iter().find_map(|point| {
        let most = IMPOSSIBLE_SPEEDUP * point.cores as f64 / scaling.base_cores() as f64;
        Some(Impossible::Speedup { cores: point.cores, speedup: point.speedup.filter(|&speedup| speedup > most)? })
    })
}

/// Why the speedup curve alone clears the code, if it does.
pub fn cleared_by_curve(scaling: &Scaling) -> Option<Evidence> {
    let last = scaling.points.last()?;
    // On a crowded core, a busy code gets little time too.
    let idle = if scaling.disturbed { IDLE_CORES / 4.0 } else { IDLE_CORES };
    if scaling.points.iter().all(|point| point.busy_cores < idle) {
        Some(Evidence::Sleeps { busy_cores: last.busy_cores })
    } else if impossible_speedup(scaling).is_some() || (last.cores as f64) < BUSY * copies_cores(scaling) as f64 {
        None
    } else if scaling.knee.verdict == Shape::Scales && scaling.knee.tail_slope? >= CLEARING_SLOPE {
        Some(Evidence::StillScales { base: scaling.base_cores(), cores: last.cores, speedup: last.speedup? })
    } else {
        None
    }
}

/// How much longer a run on the fewest cores takes than beside cores that only compute.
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

    fn impossible(&self) -> Option<Impossible> {
        let fastest = self.beside_memory.min(self.beside_copies);
        (fastest * SLOWER < 1.0).then_some(Impossible::FasterUnderLoad(1.0 / fastest))
    }
}

fn copies_slow_each_other(scaling: &Scaling) -> bool {
    Slowdowns::of(scaling).is_some_and(|slowdowns| slowdowns.beside_copies >= SLOWER)
}

/// Only a code whose copies slow each other is set against the reference.
pub(super) fn needs_reference(scaling: &Scaling) -> bool {
    let in_work = matches!(startup::of(scaling), Startup::Apart(work) if copies_slow_each_other(&work));
    !scaling.disturbed && (in_work || copies_slow_each_other(scaling))
}

pub(super) fn judge(paths: &Paths, check: &Check) -> Option<Opinion> {
    let scaling = check.scale.as_ref()?;
    let mut opinion = judge_reruns(paths, check, scaling)?;
    if !scaling.refused_cores.is_empty() && !scaling.points.is_empty() {
        opinion.evidence.push(Evidence::CountsRefused(scaling.refused_cores.clone()));
        opinion.advice.extend((opinion.verdict == Verdict::Inconclusive).then_some(Advice::GiveCounts));
    }
    Some(opinion)
}

fn judge_reruns(paths: &Paths, check: &Check, whole: &Scaling) -> Option<Opinion> {
    if let Some(error) = whole.failure.clone() {
        return Some(Opinion::undecided(Evidence::ExperimentStopped { error }, Advice::MakeTheCommandRepeatable));
    }
    if let Some(evidence) = cleared_by_curve(whole) {
        return Some(Opinion::new(Verdict::NotSaturated, evidence));
    }
    if whole.disturbed {
        return Some(Opinion::undecided(Evidence::ExperimentDisturbed, Advice::RepeatOnAnIdleNode));
    }
    let startup = startup_of(whole);
    let scaling = if let Startup::Apart(work) = &startup { work } else { whole };
    if let Some(impossible) =
        [whole, scaling].into_iter().find_map(|it| impossible_speedup(it).or_else(|| Slowdowns::of(it)?.impossible()))
    {
        return Some(Opinion::undecided(Evidence::ExperimentVoid(impossible), Advice::SteadyTheRuns));
    }
    let (last, base) = (scaling.points.last()?, scaling.base_cores());
    let (Some(slowdowns), Some(speedup)) = (Slowdowns::of(scaling), last.speedup) else {
        return Some(Opinion::undecided(Evidence::ExperimentWithoutRoom { base }, Advice::AllowCores(2 * base)));
    };
    let mut opinion = if slowdowns.beside_copies >= SLOWER {
        weigh(paths, check, scaling, &slowdowns).unwrap_or_else(|objection| object(paths, scaling, objection))
    } else if copies_slow_each_other(whole) {
        object(paths, scaling, Objection::OnlyInStartup)
    } else if let Startup::Dominant(share) = startup {
        Opinion::undecided(Evidence::MostlyStartup { share }, Advice::LengthenTheWork)
    } else if control_is_doubtful(scaling) {
        Opinion::undecided(Evidence::SlowBesideAnything, Advice::RepeatThreeTimes)
    } else {
        let limit = other_limit(last, speedup * base as f64);
        Opinion::new(Verdict::NotSaturated, Evidence::CopiesDoNotSlow { copies: copies_cores(scaling) / base, limit })
    };
    let Slowdowns { beside_memory, beside_copies } = slowdowns;
    let (cores, busy_cores) = (last.cores, last.busy_cores);
    opinion.evidence.push(Evidence::Reruns { base, cores, speedup, busy_cores, beside_memory, beside_copies });
    if matches!(startup, Startup::Apart(_)) {
        opinion.evidence.extend(shortest(&last.startup_seconds).map(|seconds| Evidence::StartupLeftOut { seconds }));
    }
    Some(opinion)
}

fn object(paths: &Paths, scaling: &Scaling, objection: Objection) -> Opinion {
    let topology = &paths.record.machine.topology;
    let has_all_cores =
        topology.cpus_of(scaling.domain).is_some_and(|cpus| copies_cores(scaling) >= topology.cores_in(&cpus));
    let advice = match objection {
        Objection::NoPlateau | Objection::ReferenceNotSaturated if has_all_cores => Advice::DeclareBytesOrCount,
        _ => Advice::Answer(objection),
    };
    Opinion::undecided(Evidence::Sensitive(objection), advice)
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
    let predicted_slowdown = (copies_cores(scaling) / scaling.base_cores()) as f64 / last.speedup.unwrap_or(0.0);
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
