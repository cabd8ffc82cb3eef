//! The verdict from counters, by phase and by socket.

use super::assessment::{Assessment, Doubt, assess};
use super::footprint::Footprint;
use super::opinion::Opinion;
use super::path::{Mix, Paths};
use super::{relief, stretches};
use crate::analysis::phases::{self, share_of_run};
use crate::record::timeline::join_all;
use crate::record::{Advice, Check, Evidence, Lack, Sample, SocketResult, Traffic, Verdict};
use crate::stats::most;
use crate::thresholds::ABOVE_CEILING;

/// One socket, sample by sample.
struct SocketPhases {
    assessments: Vec<Assessment>,
    saturated: Vec<bool>,
    possibly: Vec<bool>,
}

fn judge_socket(
    paths: &Paths,
    check: &Check,
    footprints: &[Footprint],
    index: usize,
    result: &mut SocketResult,
) -> SocketPhases {
    let (samples, criteria) = (&check.samples, &check.thresholds);
    let assessments: Vec<Assessment> = samples
        .iter()
        .zip(footprints)
        .map(|(sample, footprint)| assess(paths, footprint, sample, index, criteria))
        .collect();
    let find = |part: fn(&Assessment) -> f64, seconds: f64, threshold: f64| {
        phases::find(samples, &assessments.iter().map(part).collect::<Vec<_>>(), seconds, threshold)
    };
    // A run shorter than a phase cannot be saturated, but it is cleared only if it stayed low.
    let at_most_the_run = criteria.phase_seconds.min(0.999 * check.seconds);
    let saturated = find(Assessment::certain, criteria.phase_seconds, criteria.ceiling_share).inside;
    let possibly = find(|it| it.possible, at_most_the_run, criteria.near_share()).inside;
    let weight = |index: usize| samples[index].seconds * assessments[index].share;
    let nearest = (0..samples.len())
        .filter(|&index| assessments[index].path.is_some())
        .max_by(|&a, &b| saturated[a].cmp(&saturated[b]).then(weight(a).total_cmp(&weight(b))));
    if let Some(path) = nearest.and_then(|index| assessments[index].path.as_ref()) {
        result.path = Some(path.name.clone().into());
        result.ceiling_gbs = Some(path.ceiling.high);
        result.peak_share = find(|it| it.share, at_most_the_run, criteria.ceiling_share).peak;
    }
    if paths.trusted {
        let share = share_of_run(samples, |index| saturated[index]);
        result.verdict = criteria.verdict(share, share_of_run(samples, |index| saturated[index] || possibly[index]));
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
    let footprints: Vec<Footprint> = check.samples.chunks(1).map(|sample| paths.footprint(sample)).collect();
    let mut results = std::mem::take(&mut check.sockets);
    let sockets: Vec<SocketPhases> = results
        .iter_mut()
        .enumerate()
        .map(|(index, result)| judge_socket(paths, check, &footprints, index, result))
        .collect();
    check.sockets = results;
    if !paths.trusted {
        let is_unchecked = paths.record.counters.self_check.is_empty();
        return Some(Opinion::unjudged(
            traffic,
            if is_unchecked { Lack::UncheckedCounters } else { Lack::FailedCounters },
        ));
    }
    let is_saturated = |index: usize| sockets.iter().any(|socket| socket.saturated[index]);
    let may_be = |index: usize| is_saturated(index) || sockets.iter().any(|socket| socket.possibly[index]);
    let (share, possibly) = (share_of_run(&check.samples, is_saturated), share_of_run(&check.samples, may_be));
    let by_sample =
        Vec::from_iter((0..check.samples.len()).map(|it| Verdict::from_findings(is_saturated(it), may_be(it))));
    let mut opinion = match check.thresholds.verdict(share, possibly) {
        Verdict::Inconclusive => longest_doubt(paths, check, &sockets),
        verdict => Opinion { verdict, ..Opinion::default() },
    };
    let mut order: Vec<&SocketResult> = check.sockets.iter().collect();
    order.sort_by_key(|socket| socket.verdict != Verdict::Saturated);
    opinion.evidence.extend(order.into_iter().filter_map(on_path));
    opinion.evidence.push(Evidence::Moved(traffic));
    if opinion.verdict == Verdict::Saturated {
        let saturated: Vec<Sample> = (0..check.samples.len())
            .filter(|&index| is_saturated(index))
            .map(|index| check.samples[index].clone())
            .collect();
        opinion.advice.extend(relief::when_it_ran(check, &stretches::by_verdict(check, &by_sample)));
        opinion.advice.extend(sockets.iter().find_map(|socket| spare_cores(paths, check, socket)));
        opinion.advice.extend(relief::idle_sockets(paths, &saturated));
    }
    Some(Opinion { saturated_share: Some(share), by_sample, ..opinion })
}

fn on_path(socket: &SocketResult) -> Option<Evidence> {
    Some(Evidence::OnPath {
        path: socket.path.as_ref()?.found()?.clone(),
        ceiling_gbs: socket.ceiling_gbs?,
        peak_share: socket.peak_share?,
        saturated_share: socket.saturated_share.filter(|&share| share > 0.0),
    })
}

fn longest_doubt(paths: &Paths, check: &Check, sockets: &[SocketPhases]) -> Opinion {
    let with = |doubt: Doubt| {
        let all = sockets.iter().flat_map(|socket| socket.assessments.iter().zip(&check.samples).zip(&socket.possibly));
        let all = all.filter_map(|(assessed, &possibly)| possibly.then_some(assessed));
        all.filter(move |(assessment, _)| assessment.doubt == Some(doubt))
    };
    let seconds = |doubt: Doubt| with(doubt).map(|(_, sample)| sample.seconds).sum::<f64>();
    let doubts = [Doubt::Unmeasured, Doubt::NoReference, Doubt::Foreign, Doubt::LowerBound, Doubt::Range, Doubt::Near];
    let longest =
        doubts.into_iter().filter(|&doubt| seconds(doubt) > 0.0).max_by(|&a, &b| seconds(a).total_cmp(&seconds(b)));
    let path = longest.and_then(|doubt| with(doubt).find_map(|(assessment, _)| assessment.path.as_ref()));
    match (longest, path) {
        (Some(Doubt::Unmeasured), _) => Opinion::undecided(Evidence::CountersGaveOut, Advice::StopOtherCounting),
        (Some(Doubt::NoReference), _) => {
            Opinion::undecided(Evidence::MemoryOutsideReference, Advice::MeasureCorelessMemory)
        }
        (Some(Doubt::Foreign), _) => Opinion::undecided(Evidence::ForeignTraffic, Advice::RepeatOnAnIdleNode),
        (Some(Doubt::LowerBound), Some(path)) => Opinion::at_own_limit(paths, &path.name),
        (Some(Doubt::Near), Some(path)) => {
            let share = most(with(Doubt::Near).map(|(assessment, _)| assessment.share)).unwrap_or(0.0);
            Opinion::undecided(Evidence::NearLimit { path: path.name.clone(), share }, Advice::TryFewerCores)
        }
        (Some(Doubt::Range), Some(path)) => {
            Opinion::undecided(Evidence::NearCeiling(path.ceiling), Advice::SpreadOrMark)
        }
        _ => Opinion::undecided(Evidence::PhasesTooShort, Advice::LengthenRunOrLowerPhase),
    }
}

fn spare_cores(paths: &Paths, check: &Check, socket: &SocketPhases) -> Option<Advice> {
    let saturated = || (0..check.samples.len()).filter(|&index| socket.saturated[index]);
    let during = paths.footprint(&Vec::from_iter(saturated().map(|index| check.samples[index].clone())));
    let path = saturated().filter_map(|index| socket.assessments[index].path.as_ref()).next_back()?;
    let topology = &paths.record.machine.topology;
    let sockets_used = topology.packages.iter().filter(|socket| paths.has_memory_on(socket.id, &during)).count();
    relief::fewer_cores(path, during.busy_cores(|_| true) / sockets_used.max(1) as f64)
}

/// Last-level misses are a lower bound: they can convict, never clear.
pub fn judge_core_misses(paths: &Paths, check: &Check) -> Option<Opinion> {
    if check.is_counted() {
        return None;
    }
    let misses = |sample: &Sample| sample.core.as_ref()?.memory_reads_gbs;
    let gbs = misses(&join_all(check.samples.iter().filter(|sample| misses(sample).is_some()))?)?;
    let share = |sample: &Sample| {
        let path = paths
            .overall(&paths.footprint(std::slice::from_ref(sample)), Mix::default())
            .filter(|path| path.is_limit)?;
        Some(misses(sample)? / path.ceiling.high).filter(|&share| share < ABOVE_CEILING)
    };
    let shares: Vec<f64> = check.samples.iter().map(|sample| share(sample).unwrap_or(0.0)).collect();
    let criteria = &check.thresholds;
    let inside = phases::find(&check.samples, &shares, criteria.phase_seconds, criteria.ceiling_share).inside;
    let saturated = share_of_run(&check.samples, |index| inside[index]);
    let verdict = criteria.verdict(saturated, 1.0);
    let saturated_share = (verdict == Verdict::Saturated).then_some(saturated);
    Some(Opinion { saturated_share, ..Opinion::new(verdict, Evidence::CoreMisses { gbs, saturated_share }) })
}
