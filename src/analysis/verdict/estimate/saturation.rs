//! The verdict from an estimate: not saturated if even its upper end is low, and saturated only if our own read slowed too.

use super::super::opinion::Opinion;
use super::super::path::Paths;
use super::super::{relief, stretches};
use super::contention;
use super::moments::Moment;
use super::run::Moments;
use crate::analysis::phases::{self, share_of_run};
use crate::record::{Advice, Check, Criteria, Estimated, Evidence, Lack, Traffic, Verdict};
use crate::thresholds::{CROWDED, CROWDING_CORES, RUN_SHARE, UNMEASURED_CLEARS};

/// One sample against its ceiling.
struct Standing<'a> {
    moment: &'a Moment,
    /// The estimate over the highest that the ceiling can be.
    share: f64,
    /// Its upper end over the lowest.
    possible: f64,
    is_crowded: bool,
    /// Crowded beyond doubt, by cores enough to be the cause.
    is_suspect: bool,
    /// Much of it was not measured, on cores enough to matter.
    is_blind: bool,
}

impl Standing<'_> {
    /// The share that the contention probe vouches for.
    fn confirmed(&self) -> f64 {
        if self.is_crowded && !self.moment.has_other_load && self.moment.limit().is_some() { self.share } else { 0.0 }
    }
}

fn standings<'a>(paths: &Paths, moments: &'a Moments) -> Vec<Standing<'a>> {
    let (core, when_full) = (moments.core, contention::slowdown_when_full(paths));
    let standing = |moment: &'a Moment| {
        // Without a reference, the memory gives at least what one core has read from it.
        let (low, high) = moment.path.as_ref().map_or((core.gbs, f64::MAX), |it| (it.ceiling.low, it.ceiling.high));
        let could_fill = moment.limit().map_or(moment.cores >= CROWDING_CORES, |_| moment.cores * core.gbs >= low);
        let looks_full = moment.slowdown.is_some_and(|it| it.worst >= when_full.max(CROWDED));
        let possible = moment.rate.traffic_range()[1] / low;
        Standing {
            is_blind: moment.unmeasured_share(core) > RUN_SHARE && possible >= UNMEASURED_CLEARS,
            moment,
            share: moment.rate.traffic() / high,
            possible,
            is_crowded: moment.slowdown.is_some_and(|it| it.usual >= when_full),
            is_suspect: looks_full && could_fill && !moment.has_other_load,
        }
    };
    moments.all.iter().map(standing).collect()
}

/// The one in the middle of their time, by this measure.
fn typical<'a>(
    standings: impl Iterator<Item = &'a Standing<'a>>,
    by: fn(&Standing) -> f64,
) -> Option<&'a Standing<'a>> {
    let mut sorted = Vec::from_iter(standings);
    sorted.sort_by(|a, b| by(a).total_cmp(&by(b)));
    let mut left = sorted.iter().map(|it| it.moment.seconds).sum::<f64>() / 2.0;
    sorted.into_iter().find(|it| {
        left -= it.moment.seconds;
        left <= 0.0
    })
}

fn cleared(standing: &Standing, moments: &Moments) -> Estimated {
    match (&standing.moment.path, moments.core.of_probe) {
        (Some(path), _) => {
            Estimated::Under { path: path.name.clone(), ceiling: path.ceiling, share: standing.possible }
        }
        (None, Some(core_gbs)) => Estimated::UnderOneCore { gbs: standing.moment.rate.traffic_range()[1], core_gbs },
        (None, None) => Estimated::HardlyRuns,
    }
}

fn doubt(paths: &Paths, standing: &Standing, near_share: f64) -> Opinion {
    let rate = standing.moment.rate;
    let Some(path) = &standing.moment.path else {
        return Opinion::unjudged(
            Traffic::Estimated { gbs: rate.traffic() },
            paths.lack(false).unwrap_or(Lack::OutsideReference),
        );
    };
    let (name, slowdown) = (path.name.clone(), standing.moment.slowdown);
    let (finding, advice) = if standing.possible < near_share {
        (Estimated::Unexplained { slowdown: slowdown.map_or(0.0, |it| it.worst) }, Advice::TryFewerCores)
    } else if standing.share < near_share {
        let low = rate.traffic_range()[0] / path.ceiling.high;
        (
            Estimated::Wide { path: name, low, high: standing.possible.min(1.0) },
            if path.is_limit { Advice::TryFewerCores } else { Advice::CountersOrScale },
        )
    } else if !path.is_limit {
        return Opinion::at_own_limit(paths, &name);
    } else if standing.moment.has_other_load {
        (Estimated::BesideOtherLoad, Advice::RepeatOnAnIdleNode)
    } else if standing.is_crowded {
        return Opinion::undecided(Evidence::PhasesTooShort, Advice::LengthenRunOrLowerPhase);
    } else {
        (
            Estimated::Unconfirmed { path: name, share: standing.share, slowdown: slowdown.map(|it| it.usual) },
            Advice::TryFewerCores,
        )
    };
    Opinion::undecided(Evidence::Estimated(finding), advice)
}

fn convicted(
    paths: &Paths,
    check: &Check,
    standing: &Standing,
    verdicts: &[Verdict],
    saturated_share: f64,
) -> Option<Opinion> {
    let (path, slowdown) = (standing.moment.limit()?, standing.moment.slowdown?.usual);
    let finding = Estimated::Full {
        path: path.name.clone(),
        ceiling: path.ceiling,
        share: standing.share,
        slowdown,
        saturated_share,
    };
    let samples = Vec::from_iter(
        check.samples.iter().zip(verdicts).filter(|(_, it)| **it == Verdict::Saturated).map(|(it, _)| it.clone()),
    );
    let advice = [
        relief::when_it_ran(check, &stretches::by_verdict(check, verdicts)),
        relief::fewer_cores(path, standing.moment.cores),
        relief::idle_sockets(paths, &samples),
    ];
    Some(Opinion {
        advice: advice.into_iter().flatten().collect(),
        ..Opinion::new(Verdict::Saturated, Evidence::Estimated(finding))
    })
}

/// The share of the run that was not measured, if a saturated phase could hide in it.
fn blind_share(standings: &[Standing], criteria: &Criteria, run_seconds: f64) -> Option<f64> {
    let seconds: f64 = standings.iter().filter(|it| it.is_blind).map(|it| it.moment.seconds).sum();
    let fewest = criteria.phase_seconds.min(run_seconds / 2.0).max(criteria.run_share * run_seconds);
    (seconds >= fewest && seconds > 0.0).then_some(seconds / run_seconds)
}

pub fn judge(paths: &Paths, check: &Check, moments: &Moments) -> Opinion {
    let (standings, criteria) = (standings(paths, moments), &check.thresholds);
    let near_share = criteria.near_share();
    let find = |part: &dyn Fn(&Standing) -> f64, seconds: f64| {
        phases::find(&check.samples, &Vec::from_iter(standings.iter().map(part)), seconds, near_share).inside
    };
    let saturated =
        find(&|it| if it.possible >= criteria.ceiling_share { it.confirmed() } else { 0.0 }, criteria.phase_seconds);
    let possibly = find(
        &|it| if it.is_suspect { 1.0 } else { it.possible.min(1.0) },
        criteria.phase_seconds.min(0.999 * check.seconds),
    );
    let blind_share = blind_share(&standings, criteria, check.seconds);
    let may_be = |index: usize| possibly[index] || blind_share.is_some() && standings[index].is_blind;
    let verdicts = Vec::from_iter((0..standings.len()).map(|it| Verdict::from_findings(saturated[it], may_be(it))));
    let share_of = |wanted: &[Verdict]| share_of_run(&check.samples, |index| wanted.contains(&verdicts[index]));
    let saturated_share = share_of(&[Verdict::Saturated]);
    let verdict = criteria.verdict(saturated_share, share_of(&[Verdict::Saturated, Verdict::Inconclusive]));

    let with =
        |wanted: Verdict| standings.iter().zip(&verdicts).filter(move |(_, it)| **it == wanted).map(|(it, _)| it);
    let opinion = match verdict {
        Verdict::Saturated => typical(with(verdict).filter(|it| it.confirmed() > 0.0), |it| it.share)
            .and_then(|standing| convicted(paths, check, standing, &verdicts, saturated_share)),
        Verdict::Inconclusive => {
            let doubtful = with(verdict).filter(|it| it.is_suspect || it.is_blind || it.possible >= near_share);
            typical(doubtful, |it| it.share).map(|standing| match blind_share {
                Some(share) if standing.is_blind && !standing.is_suspect && standing.share < near_share => {
                    Opinion::new(verdict, Evidence::Estimated(Estimated::Unmeasured { share }))
                }
                _ => doubt(paths, standing, near_share),
            })
        }
        Verdict::NotSaturated => typical(with(verdict), |it| it.possible)
            .map(|standing| Opinion::new(verdict, Evidence::Estimated(cleared(standing, moments)))),
    };
    let opinion =
        opinion.unwrap_or_else(|| Opinion::undecided(Evidence::PhasesTooShort, Advice::LengthenRunOrLowerPhase));
    Opinion {
        saturated_share: (opinion.verdict != Verdict::Inconclusive).then_some(saturated_share),
        by_sample: verdicts,
        ..opinion
    }
}
