//! Verdicts on marked regions.

use super::assessment::assess;
use super::declared;
use super::footprint::Footprint;
use super::opinion::Opinion;
use super::path::{Mix, Paths};
use crate::record::{Caveat, Check, Criteria, Evidence, Region, RegionFlag, Sample, Traffic, Verdict};
use crate::thresholds::{NEARLY_ALL, REGION_COVERED, REGION_KNOWN_WITHIN, REGION_SECONDS};

/// A region that declares its bytes.
struct Declaring {
    /// The usual thread's time inside it.
    seconds: f64,
    overlaps: bool,
    opinion: Opinion,
}

/// The share of its open time that the usual thread spends inside. Threads that take turns keep it open throughout.
fn attendance(region: &Region) -> f64 {
    region.thread_seconds.map_or(1.0, |seconds| (seconds / region.seconds).min(1.0))
}

/// A region is judged by its mean, whatever its peaks.
fn by_counts(paths: &Paths, check: &Check, sample: &Sample) -> Verdict {
    let criteria = Criteria { phase_seconds: f64::INFINITY, ..check.thresholds };
    // The samples that it filled lie somewhere from its first one on.
    let since = check.samples.partition_point(|it| it.start_seconds + it.seconds <= sample.start_seconds);
    let pages = paths.pages.during(&check.samples[since..]);
    let footprint = Footprint { groups: &paths.groups, own_cores: sample.own_cores.clone(), pages };
    let sockets: Vec<_> =
        (0..sample.sockets.len()).map(|index| assess(paths, &footprint, sample, index, &criteria)).collect();
    if !paths.trusted {
        Verdict::Inconclusive
    } else if sockets.iter().any(|socket| socket.certain() >= criteria.ceiling_share) {
        Verdict::Saturated
    } else if sockets.iter().all(|socket| socket.possible < criteria.near_share()) {
        Verdict::NotSaturated
    } else {
        Verdict::Inconclusive
    }
}

fn by_declared_bytes(paths: &Paths, check: &Check, region: &Region, gbs: f64) -> Opinion {
    let has = |flag| region.flags.contains(&flag);
    // Beside another region, or left open, its own bytes are only part of what the memory did in its time.
    let clearing = if has(RegionFlag::Overlaps) || has(RegionFlag::Unbalanced) { 0.0 } else { attendance(region) };
    let reservation = has(RegionFlag::BriefCalls).then_some(Caveat::BriefCalls);
    let traffic = Traffic::DeclaredForRegion { name: region.name.clone(), gbs };
    let mix = Mix::declared(region.declared_bytes.unwrap_or(0), region.declared_write_bytes);
    declared::against_ceiling(paths, check, traffic, mix, clearing, reservation)
}

/// A record without these times has only the flags.
fn flag_times(region: &mut Region, run_seconds: f64) {
    let Some((overlap, most)) = region.overlap_seconds.zip(region.most_seconds) else { return };
    let found = [
        (overlap > (1.0 - NEARLY_ALL) * region.seconds, RegionFlag::Overlaps),
        (region.flags.contains(&RegionFlag::Unbalanced), RegionFlag::Unbalanced),
        (region.threads > 1 && most.min(run_seconds) > REGION_KNOWN_WITHIN * region.seconds, RegionFlag::BriefCalls),
    ];
    region.flags = found.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
}

fn judge_region(paths: &Paths, check: &Check, region: &mut Region) -> Option<Declaring> {
    flag_times(region, check.seconds);
    let overlaps = region.flags.contains(&RegionFlag::Overlaps);
    let covered =
        region.covered.as_ref().filter(|it| it.seconds >= REGION_SECONDS.max(REGION_COVERED * region.seconds));
    region.flags.retain(|&flag| flag != RegionFlag::TooShort);
    if covered.is_none() && check.is_counted() {
        region.flags.push(RegionFlag::TooShort);
    }
    (region.verdict, region.gbs) = match covered {
        Some(sample) if !overlaps && sample.total_gbs().is_some() => {
            (by_counts(paths, check, sample), sample.total_gbs())
        }
        _ => (Verdict::Inconclusive, None),
    };
    region.bytes = region.declared_bytes.map(|bytes| bytes as f64).or(region.gbs.map(|gbs| gbs * 1e9 * region.seconds));
    if region.seconds <= 0.0 {
        return None;
    }
    let gbs = region.declared_bytes? as f64 / region.seconds / 1e9;
    let opinion = by_declared_bytes(paths, check, region, gbs);
    region.gbs = Some(gbs);
    if region.verdict == Verdict::Inconclusive {
        region.verdict = opinion.verdict;
    }
    Some(Declaring { seconds: region.seconds * attendance(region), overlaps, opinion })
}

/// Regions that overlap cannot be added up.
fn seconds_with(regions: &[Declaring], verdict: Verdict) -> f64 {
    let alike = || regions.iter().filter(|region| region.opinion.verdict == verdict);
    let apart: f64 = alike().filter(|region| !region.overlaps).map(|region| region.seconds).sum();
    alike().map(|region| region.seconds).fold(apart, f64::max)
}

/// Judges every region. Those that declare their bytes may also decide for the run.
pub fn judge(paths: &Paths, check: &mut Check) -> Option<Opinion> {
    let mut regions = std::mem::take(&mut check.regions);
    let mut declaring: Vec<Declaring> = regions.iter_mut().filter_map(|it| judge_region(paths, check, it)).collect();
    check.regions = regions;
    declaring.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let (saturated, criteria) = (seconds_with(&declaring, Verdict::Saturated), check.thresholds);
    let verdict = if saturated > 0.0 && saturated >= criteria.phase_seconds.max(criteria.run_share * check.seconds) {
        Verdict::Saturated
    } else if seconds_with(&declaring, Verdict::NotSaturated) >= NEARLY_ALL * check.seconds {
        Verdict::NotSaturated
    } else {
        Verdict::Inconclusive
    };
    let saturated_share = (verdict != Verdict::Inconclusive).then(|| (saturated / check.seconds).min(1.0));
    let telling = declaring.iter().position(|region| region.opinion.verdict == verdict).unwrap_or(0);
    let mut opinion = declaring.into_iter().nth(telling)?.opinion;
    if opinion.verdict != verdict {
        opinion.evidence.push(Evidence::RegionsCoverTooLittle);
    }
    Some(Opinion { verdict, saturated_share, ..opinion })
}
