//! The sentences that a check's report leads with, and those that qualify them.

use super::Detail;
use crate::record::{Advice, Bound, Check, Domain, Estimated, Evidence, Record, Sampling, UnknownShare, Verdict};
use crate::report::Document;
use crate::report::sentences::estimate::{headline, prediction, rough, scaling};
use crate::report::wording;
use crate::stats::most;
use crate::text::{count, number, percent};
use memsat_profiler::GENERATED;

/// Of the CPU time, from which something unknown or unnamed is worth a line.
const LEAST_UNKNOWN: f64 = 0.05;
const LEAST_UNKNOWN_IF_BRIEF: f64 = 0.15;
const NAMING_GENERATED: &str = "To name generated code, give Java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, \
    or Node --perf-basic-prof. Any perf map or jitdump will do.";

/// Whether the verdict rests on more than samples.
fn has_better_evidence(check: &Check) -> bool {
    check.is_counted()
        || check.scale.is_some()
        || check.declared_bytes.is_some()
        || check.regions.iter().any(|it| it.declared_bytes.is_some())
}

/// What all of the node's cores moved, if they were too few to show the memory's own limit.
fn limit_of_cores(record: &Record, check: &Check) -> Option<String> {
    let cores = record.machine.topology.cores.len();
    let node =
        record.fit_reference(Domain::Node).filter(|it| record.machine.topology.cores_in(&it.allowed) == cores)?;
    if record.stream.iter().any(|reference| reference.domain.is_numa() && reference.knee.saturates()) {
        return None;
    }
    let estimate = check.estimate.as_ref();
    let most_gbs = estimate.and_then(|it| it.ceiling_gbs).or(most(node.scan.iter().map(|point| point.model_gbs)))?;
    let own = estimate.and_then(|it| Some(it.loaded_gbs? + it.written_gbs?));
    let own = own.map_or(String::new(), |gbs| format!("; it moves {}", rough(gbs)));
    Some(format!("The node's {} can move {} GB/s with writes (modelled){own}.", count(cores, "core"), rough(most_gbs)))
}

/// Whether it only says that samples cannot settle the verdict.
fn is_only_doubt(evidence: &Evidence) -> bool {
    matches!(evidence, Evidence::AtOwnLimit(_) | Evidence::Estimated(Estimated::Wide { .. }) | Evidence::PhasesTooShort)
}

/// Whether the memory is full, and what more cores would do.
fn outlook(record: &Record, check: &Check) -> Option<String> {
    let estimate = check.estimate.as_ref()?;
    let topology = &record.machine.topology;
    let is_news = check.scale.is_none() && !check.gains.iter().any(|gain| gain.kind.is_between_threads());
    let fills = estimate
        .domain
        .filter(|_| !estimate.scaling_is_upper_bound || estimate.fills_range.is_none())
        .and_then(|domain| {
            Some(prediction(estimate, topology.cores_in(&topology.cpus_of(domain)?), &wording::domain(record, domain)))
        });
    let last = check.scaling.last().filter(|last| last.cores as f64 >= estimate.busy_cores + 0.5 && is_news);
    let sentences =
        Vec::from_iter(fills.into_iter().chain(last.map(|&last| scaling(last, estimate.scaling_is_upper_bound))));
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn remarks(record: &Record, check: &Check, detail: Detail) -> Vec<String> {
    let Some(estimate) = &check.estimate else { return Vec::new() };
    let side_by_side = estimate.counted_gbs.zip(estimate.loaded_gbs).map(|(counted, loaded)| {
        let shared = if estimate.shares_out_counts { " The functions' bytes are shares of the first." } else { "" };
        let source = wording::counted(record);
        format!("Reads: {} GB/s {source}, and {} GB/s estimated from samples.{shared}", number(counted), rough(loaded))
    });
    let fallback = check.sampling.as_ref().and_then(Sampling::fallback).map(|it| it.to_string());
    let has_setup = detail == Detail::Full && estimate.setup_seconds >= check.thresholds.phase_seconds / 2.0;
    let setup = has_setup.then(|| {
        format!(
            "The estimate leaves out {} s of set-up, spent largely asleep or in the kernel.",
            number(estimate.setup_seconds)
        )
    });
    let least = if detail == Detail::Full { LEAST_UNKNOWN } else { LEAST_UNKNOWN_IF_BRIEF };
    let is_unnamed = check.functions.iter().any(|it| it.symbol.name == GENERATED && it.share >= least);
    // Where the answer is unknown, the main reason is given, however small its share.
    let is_shown =
        |&(index, it): &(usize, &UnknownShare)| it.share >= least || index == 0 && check.bound == Bound::Unknown;
    let unknown = estimate.unknown.iter().enumerate().filter(is_shown);
    let unknown = unknown.map(|(_, it)| format!("{} of its CPU time is unknown: {}.", percent(it.share), it.reason));
    unknown
        .chain([side_by_side, fallback, setup, is_unnamed.then(|| NAMING_GENERATED.into())].into_iter().flatten())
        .collect()
}

pub fn add(document: &mut Document, record: &Record, check: &Check, detail: Detail) {
    let (gaps, evidence): (Vec<_>, Vec<_>) = check
        .evidence
        .iter()
        .partition(|it| check.estimate.is_some() && matches!(it.found(), Some(Evidence::NotSeenWhole(_))));
    let bound = check.estimate.as_ref().map(|estimate| headline(&wording::program(check), check.bound, estimate));
    let leads_with_bound = bound.is_some() && !has_better_evidence(check);
    let word = wording::capitalised(&wording::verdict(check.verdict));
    let main = evidence.first().map_or(String::new(), ToString::to_string);
    let is_doubt = evidence.first().and_then(|it| it.found()).is_some_and(is_only_doubt) && gaps.is_empty();
    let is_cleared =
        evidence.first().is_some_and(|it| matches!(it.found(), Some(Evidence::Estimated(Estimated::Under { .. }))));
    let (verdict, is_main_said) = match (check.verdict, limit_of_cores(record, check).filter(|_| is_doubt)) {
        (Verdict::Inconclusive, Some(limit)) if leads_with_bound => (limit, false),
        (Verdict::Inconclusive, Some(limit)) => (format!("{main} {limit}"), true),
        (Verdict::Inconclusive, None) if leads_with_bound && is_cleared => (String::new(), false),
        (Verdict::Inconclusive, None) if leads_with_bound => (main, true),
        (Verdict::NotSaturated, _) if leads_with_bound && is_cleared => (format!("{word}."), false),
        _ => (format!("{word}. {main}"), true),
    };
    let outlook = outlook(record, check).unwrap_or_default();
    let answers = match leads_with_bound {
        true => [bound.unwrap_or_default(), format!("{verdict} {outlook}")],
        false => [verdict, format!("{} {outlook}", bound.unwrap_or_default())],
    };
    answers.iter().map(|answer| answer.trim()).filter(|answer| !answer.is_empty()).for_each(|it| document.answer(it));

    let others = evidence.iter().skip(usize::from(is_main_said || detail == Detail::Brief));
    let notes = gaps.iter().chain(others).map(ToString::to_string);
    notes.chain(remarks(record, check, detail)).for_each(|note| document.text(note));
}

/// Whether it would do for any program that samples leave undecided.
fn is_general(advice: &Advice) -> bool {
    matches!(
        advice,
        Advice::CountersOrScale
            | Advice::CheckARunThatEndsWell
            | Advice::TryScale
            | Advice::DeclareBytes
            | Advice::GetCounters(_)
            | Advice::LengthenRunOrLowerPhase
    )
}

/// The brief report gives one way to a verdict, and only where it has no other answer.
pub fn advice(check: &Check, detail: Detail) -> Vec<String> {
    let mut general_left = match detail {
        Detail::Full => usize::MAX,
        Detail::Brief => usize::from(check.bound == Bound::Unknown),
    };
    let mut shown = Vec::new();
    for advice in &check.advice {
        let is_general = advice.found().is_some_and(is_general);
        if (!is_general || general_left > 0) && !shown.contains(&advice.to_string()) {
            general_left -= usize::from(is_general);
            shown.push(advice.to_string());
        }
    }
    shown
}
