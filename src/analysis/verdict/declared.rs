//! The verdict from bytes that the user declares.

use super::opinion::Opinion;
use super::path::Paths;
use crate::record::timeline::join_all;
use crate::record::{Advice, Caveat, Check, Evidence, Lack, Traffic, Verdict};
use crate::thresholds::ABOVE_CEILING;

/// Judges a declared rate. It clears the code only below `clearing` times the threshold, and does not convict it if
/// there is a `reservation`.
pub fn against_ceiling(
    paths: &Paths,
    check: &Check,
    traffic: Traffic,
    clearing: f64,
    reservation: Option<Caveat>,
) -> Opinion {
    let own_cores = join_all(&check.samples).unwrap_or_default().own_cores;
    let Some(path) = paths.overall(&own_cores) else {
        return Opinion::unjudged(traffic, paths.lack(false).unwrap_or(Lack::OutsideReference));
    };
    let (gbs, ceiling, threshold) = (traffic.gbs(), path.ceiling, check.thresholds.ceiling_share);
    let evidence = |caveat| Evidence::Declared { traffic: traffic.clone(), path: path.name.clone(), ceiling, caveat };
    let caveat = if gbs < clearing * threshold * ceiling.low {
        return Opinion::new(Verdict::NotSaturated, evidence(None));
    } else if gbs < threshold * ceiling.low {
        Caveat::OnlyAMean
    } else if gbs > ABOVE_CEILING * ceiling.high || paths.fits_in_cache(check) {
        Caveat::CacheServed
    } else if gbs < threshold * ceiling.high {
        Caveat::MixUnknown
    } else if !path.is_limit {
        let mut opinion = Opinion::at_own_limit(&path.name);
        opinion.evidence.push(evidence(None));
        return opinion;
    } else if let Some(caveat) = reservation {
        caveat
    } else {
        return Opinion::new(Verdict::Saturated, evidence(None));
    };
    let advice = match caveat {
        Caveat::OnlyAMean => Advice::DeclareInARegion,
        Caveat::CacheServed => Advice::DeclareOnlyMemoryBytes,
        Caveat::MixUnknown => Advice::CountersOrScale,
        Caveat::ShorterThanAPhase => Advice::CheckALongerRun,
        Caveat::BriefCalls => Advice::MarkALongerLoop,
    };
    Opinion::undecided(evidence(Some(caveat)), advice)
}

pub fn judge(paths: &Paths, check: &Check) -> Option<Opinion> {
    let bytes = check.declared_bytes? as f64;
    if check.exit_status.is_some_and(|status| status != 0) {
        return Some(Opinion::new(Verdict::Inconclusive, Evidence::DeclaredButEndedEarly));
    }
    let traffic = Traffic::DeclaredForRun { bytes, gbs: bytes / check.seconds / 1e9 };
    let reservation = (check.seconds < check.thresholds.phase_seconds).then_some(Caveat::ShorterThanAPhase);
    Some(against_ceiling(paths, check, traffic, check.thresholds.run_share, reservation))
}
