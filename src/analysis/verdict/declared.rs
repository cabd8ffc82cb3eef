//! The verdict from bytes that the user declares.

use super::opinion::Opinion;
use super::path::{Mix, Paths};
use super::relief;
use crate::record::{Advice, Caveat, Check, Evidence, Lack, Traffic, Verdict};
use crate::thresholds::ABOVE_CEILING;

/// Judges a declared rate. It clears the code only below `clearing` times the share that is near the limit, and does
/// not convict it if there is a `reservation`.
pub fn against_ceiling(
    paths: &Paths,
    check: &Check,
    traffic: Traffic,
    mix: Mix,
    clearing: f64,
    reservation: Option<Caveat>,
) -> Opinion {
    let footprint = paths.run_footprint();
    let Some(path) = paths.overall(&footprint, mix) else {
        return Opinion::unjudged(traffic, paths.lack(false).unwrap_or(Lack::OutsideReference));
    };
    let (gbs, ceiling, threshold) = (traffic.gbs(), path.ceiling, check.thresholds.ceiling_share);
    let evidence = |caveat| Evidence::Declared { traffic: traffic.clone(), path: path.name.clone(), ceiling, caveat };
    let near_gbs = check.thresholds.near_share() * ceiling.low;
    let caveat = if gbs < clearing * near_gbs {
        return Opinion::new(Verdict::NotSaturated, evidence(None));
    } else if gbs < near_gbs {
        Caveat::OnlyAMean
    } else if gbs > ABOVE_CEILING * ceiling.high || paths.fits_in_cache(check) {
        Caveat::CacheServed
    } else if gbs < threshold * ceiling.low {
        Caveat::NearLimit
    } else if gbs < threshold * ceiling.high {
        Caveat::MixUnknown
    } else if !path.is_limit {
        let mut opinion = Opinion::at_own_limit(paths, &path.name);
        opinion.evidence.push(evidence(None));
        return opinion;
    } else if let Some(caveat) = reservation {
        caveat
    } else {
        let advice =
            [relief::fewer_cores(&path, footprint.busy_cores(|_| true)), relief::idle_sockets(paths, &check.samples)];
        return Opinion {
            advice: advice.into_iter().flatten().collect(),
            ..Opinion::new(Verdict::Saturated, evidence(None))
        };
    };
    let advice = match caveat {
        Caveat::OnlyAMean if matches!(traffic, Traffic::DeclaredForRegion { .. }) => Advice::CountersOrScale,
        Caveat::OnlyAMean => Advice::DeclareInARegion,
        Caveat::CacheServed => Advice::DeclareOnlyMemoryBytes,
        Caveat::NearLimit => Advice::TryFewerCores,
        Caveat::MixUnknown if mix.read_share.is_none() => Advice::DeclareTheMix,
        Caveat::MixUnknown => Advice::CountersOrScale,
        Caveat::ShorterThanAPhase => Advice::CheckALongerRun,
        Caveat::BriefCalls => Advice::MarkALongerLoop,
    };
    Opinion::undecided(evidence(Some(caveat)), advice)
}

pub fn judge(paths: &Paths, check: &Check, is_whole: bool) -> Option<Opinion> {
    let (bytes, mix) = (check.declared_bytes? as f64, Mix::declared(check.declared_bytes?, check.declared_write_bytes));
    if !is_whole {
        return Some(Opinion::new(Verdict::Inconclusive, Evidence::DeclaredButEndedEarly));
    }
    let traffic = Traffic::DeclaredForRun { bytes, gbs: bytes / check.seconds / 1e9 };
    let reservation = (check.seconds < check.thresholds.phase_seconds).then_some(Caveat::ShorterThanAPhase);
    Some(against_ceiling(paths, check, traffic, mix, check.thresholds.run_share, reservation))
}
