//! The verdict from counters, by phase and by socket.

use super::assessment::{Assessment, Doubt, assess};
use super::opinion::Opinion;
use super::path::Paths;
use crate::analysis::phases::{self, share_of_run};
use crate::record::timeline::join_all;
use crate::record::{Advice, Check, Criteria, Evidence, Lack, Sample, SocketResult, Traffic, Verdict};
use crate::thresholds::ABOVE_CEILING;
use std::collections::BTreeSet;

/// One socket, sample by sample.
struct SocketPhases {
    assessments: Vec<Assessment>,
    saturated: Vec<bool>,
    possibly: Vec<bool>,
}

fn verdict_from(saturated: f64, possibly: f64, criteria: &Criteria) -> Verdict {
    let enough = |share: f64| share > 0.0 && share >= criteria.run_share;
    match (enough(saturated), enough(possibly)) {
        (true, _) => Verdict::Saturated,
        (false, true) => Verdict::Inconclusive,
        (false, false) => Verdict::NotSaturated,
    }
}

fn judge_socket(paths: &Paths, check: &Check, index: usize, result: &mut SocketResult) -> SocketPhases {
    let (samples, criteria) = (&check.samples, &check.thresholds);
    let assessments: Vec<Assessment> = samples.iter().map(|sample| assess(paths, sample, index, criteria)).collect();
    let find = |part: fn(&Assessment) -> f64, seconds: f64| {
        phases::find(samples, &assessments.iter().map(part).collect::<Vec<_>>(), seconds, criteria.ceiling_share)
    };
    // A run shorter than a phase cannot be saturated, but it is cleared only if it stayed low.
    let at_most_the_run = criteria.phase_seconds.min(0.999 * check.seconds);
    let saturated = find(Assessment::certain, criteria.phase_seconds).inside;
    let possibly = find(|it| it.possible, at_most_the_run).inside;
    let weight = |index: usize| samples[index].seconds * assessments[index].share;
    let nearest =
        (0..samples.len()).max_by(|&a, &b| saturated[a].cmp(&saturated[b]).then(weight(a).total_cmp(&weight(b))));
    if let Some(path) = nearest.and_then(|index| assessments[index].path.as_ref()) {
        result.path = Some(path.name.clone().into());
        result.ceiling_gbs = Some(path.ceiling.high);
        result.peak_share = find(|it| it.share, at_most_the_run).peak;
    }
    if paths.trusted {
        let share = share_of_run(samples, |index| saturated[index]);
        result.verdict =
            verdict_from(share, share_of_run(samples, |index| saturated[index] || possibly[index]), criteria);
        result.saturated_share = Some(share);
    }
    SocketPhases { assessments, saturated, possibly }
}

pub fn judge(paths: &Paths, check: &mut Check) -> Option<Opinion> {
    let gbs = check.sockets.iter().filter_map(|socket| socket.traffic.total_gbs).reduce(|a, b| a + b)?;
    let traffic = Traffic::Counted { gbs, source: paths.record.counters.source };
    if let Some(lack) = paths.lack(true) {
        return Some(Opinion::unjudged(traffic, lack));
    }
    let mut results = std::mem::take(&mut check.sockets);
    let sockets: Vec<SocketPhases> =
        results.iter_mut().enumerate().map(|(index, result)| judge_socket(paths, check, index, result)).collect();
    check.sockets = results;
    if !paths.trusted {
        let is_unchecked = paths.record.counters.self_check.is_empty();
        return Some(Opinion::unjudged(
            traffic,
            if is_unchecked { Lack::UncheckedCounters } else { Lack::FailedCounters },
        ));
    }
    let share = share_of_run(&check.samples, |index| sockets.iter().any(|socket| socket.saturated[index]));
    let possibly = share_of_run(&check.samples, |index| {
        sockets.iter().any(|socket| socket.saturated[index] || socket.possibly[index])
    });
    let mut opinion = match verdict_from(share, possibly, &check.thresholds) {
        Verdict::Inconclusive => longest_doubt(check, &sockets),
        verdict => Opinion { verdict, ..Opinion::default() },
    };
    let mut order: Vec<&SocketResult> = check.sockets.iter().collect();
    order.sort_by_key(|socket| socket.verdict != Verdict::Saturated);
    opinion.evidence.extend(order.into_iter().filter_map(on_path));
    opinion.evidence.push(Evidence::Moved(traffic));
    if opinion.verdict == Verdict::Saturated {
        opinion.advice.extend(sockets.iter().find_map(|socket| spare_cores(paths, check, socket)));
    }
    Some(Opinion { saturated_share: Some(share), ..opinion })
}

fn on_path(socket: &SocketResult) -> Option<Evidence> {
    Some(Evidence::OnPath {
        path: socket.path.as_ref()?.found()?.clone(),
        ceiling_gbs: socket.ceiling_gbs?,
        peak_share: socket.peak_share?,
        saturated_share: socket.saturated_share.filter(|&share| share > 0.0),
    })
}

fn longest_doubt(check: &Check, sockets: &[SocketPhases]) -> Opinion {
    let with = |doubt: Doubt| {
        let all = sockets.iter().flat_map(|socket| socket.assessments.iter().zip(&check.samples));
        all.filter(move |(assessment, _)| assessment.doubt == Some(doubt))
    };
    let seconds = |doubt: Doubt| with(doubt).map(|(_, sample)| sample.seconds).sum::<f64>();
    let doubts = [Doubt::Unmeasured, Doubt::NoReference, Doubt::Foreign, Doubt::LowerBound, Doubt::Range];
    let longest =
        doubts.into_iter().filter(|&doubt| seconds(doubt) > 0.0).max_by(|&a, &b| seconds(a).total_cmp(&seconds(b)));
    let path = longest.and_then(|doubt| with(doubt).find_map(|(assessment, _)| assessment.path.as_ref()));
    match (longest, path) {
        (Some(Doubt::Unmeasured), _) => Opinion::undecided(Evidence::CountersGaveOut, Advice::StopOtherCounting),
        (Some(Doubt::NoReference), _) => {
            Opinion::undecided(Evidence::MemoryOutsideReference, Advice::MeasureCorelessMemory)
        }
        (Some(Doubt::Foreign), _) => Opinion::undecided(Evidence::ForeignTraffic, Advice::RepeatOnAnIdleNode),
        (Some(Doubt::LowerBound), Some(path)) => Opinion::at_own_limit(&path.name),
        (Some(Doubt::Range), Some(path)) => {
            Opinion::undecided(Evidence::NearCeiling(path.ceiling), Advice::SpreadOrMark)
        }
        _ => Opinion::undecided(Evidence::PhasesTooShort, Advice::LengthenRunOrLowerPhase),
    }
}

fn spare_cores(paths: &Paths, check: &Check, socket: &SocketPhases) -> Option<Advice> {
    let saturated = || (0..check.samples.len()).filter(|&index| socket.saturated[index]);
    let during = join_all(saturated().map(|index| &check.samples[index]))?;
    let path = socket.assessments[saturated().next()?].path.as_ref()?;
    let sockets_used: BTreeSet<u32> = paths.occupied(&during.own_cores).iter().map(|group| group.socket).collect();
    let busy = (during.own_cores.iter().sum::<f64>() / sockets_used.len().max(1) as f64).round() as usize;
    let enough = path.knee_cores?;
    Some(if enough < busy {
        Advice::UseFewerCores { path: path.name.clone(), enough, busy }
    } else {
        Advice::MoreCoresWillNotHelp
    })
}

/// Last-level misses are a lower bound: they can convict, never clear.
pub fn judge_core_misses(paths: &Paths, check: &Check) -> Option<Opinion> {
    if check.sockets.iter().any(|socket| socket.traffic.total_gbs.is_some()) {
        return None;
    }
    let misses = |sample: &Sample| sample.core.as_ref()?.memory_reads_gbs;
    let gbs = misses(&join_all(check.samples.iter().filter(|sample| misses(sample).is_some()))?)?;
    let share = |sample: &Sample| {
        let path = paths.overall(&sample.own_cores).filter(|path| path.is_limit)?;
        Some(misses(sample)? / path.ceiling.high).filter(|&share| share < ABOVE_CEILING)
    };
    let shares: Vec<f64> = check.samples.iter().map(|sample| share(sample).unwrap_or(0.0)).collect();
    let criteria = &check.thresholds;
    let inside = phases::find(&check.samples, &shares, criteria.phase_seconds, criteria.ceiling_share).inside;
    let saturated = share_of_run(&check.samples, |index| inside[index]);
    let verdict = verdict_from(saturated, 1.0, criteria);
    let saturated_share = (verdict == Verdict::Saturated).then_some(saturated);
    Some(Opinion { saturated_share, ..Opinion::new(verdict, Evidence::CoreMisses { gbs, saturated_share }) })
}
