//! The one rule for a run that was not seen whole: it is never cleared, nor is any socket or region of it.

use super::experiment;
use super::opinion::Opinion;
use crate::record::{Advice, Check, Evidence, Gap, Record, Verdict, WarningKind};

/// The reasons to think that some of the application's work went unseen, the gravest first.
pub fn all(record: &Record, check: &Check) -> impl Iterator<Item = Gap> {
    let failed_rank =
        check.ranks().iter().find_map(|it| Some((it.rank, it.exit_status.filter(|&status| status != 0)?)));
    let lost_rank =
        check.ranks().iter().find(|rank| rank.exit_status.is_none()).filter(|_| check.exit_status.is_some());
    let disruptions = &check.disruptions;
    let has_leftovers = disruptions.leftover_processes > 0 || record.warns_of(WarningKind::LeftoverProcesses);
    let gaps = [
        failed_rank.map(|(rank, status)| Gap::Failed { rank: Some(rank), status }),
        check.exit_status.filter(|&status| status != 0).map(|status| Gap::Failed { rank: None, status }),
        disruptions.interrupted.then_some(Gap::Interrupted),
        lost_rank.map(|rank| Gap::RankLost(rank.rank)),
        (!record.complete).then_some(Gap::CutOff),
        (disruptions.paused_seconds > 0.0).then_some(Gap::Paused { seconds: disruptions.paused_seconds }),
        has_leftovers.then_some(Gap::WorkLeftOver),
        check.delegated_to.clone().map(|program| Gap::Delegated { program }),
        experiment::lesser_reruns(check).map(|share| Gap::RerunsDidLess { share }),
    ];
    gaps.into_iter().flatten().filter(|_| check.start_error.is_none())
}

/// Takes back whatever was cleared.
pub fn withhold(check: &mut Check) {
    let sockets = check.sockets.iter_mut().map(|socket| &mut socket.verdict);
    let regions = check.regions.iter_mut().map(|region| &mut region.verdict);
    for verdict in sockets.chain(regions).chain([&mut check.verdict]).filter(|it| **it == Verdict::NotSaturated) {
        *verdict = Verdict::Inconclusive;
    }
}

pub fn opinion(gap: Gap) -> Opinion {
    let advice = match gap {
        Gap::Failed { .. } | Gap::RankLost(_) | Gap::Interrupted | Gap::CutOff => Advice::CheckARunThatEndsWell,
        Gap::Paused { .. } => Advice::CheckARunWithoutPause,
        Gap::WorkLeftOver => Advice::WaitForChildren,
        Gap::Delegated { .. } => Advice::GoInsideTheLauncher,
        Gap::RerunsDidLess { .. } => Advice::MakeRerunsDoTheWork,
    };
    Opinion::undecided(Evidence::NotSeenWhole(gap), advice)
}
