//! What samples add to the page of a check.

use crate::record::{Bound, Check, Function, Record, Sampling, UnknownShare};
use crate::report::Document;
use crate::report::document::{MISSING, Table};
use crate::report::sentences::estimate::{headline, prediction, rough};
use crate::report::wording;
use crate::text::{number, percent};

/// The record has more.
const FUNCTIONS_SHOWN: usize = 10;
const LEAST_SHARE: f64 = 0.01;
const LEAST_UNKNOWN: f64 = 0.05;
const LONGEST_NAME: usize = 60;
const UNNAMED: &str = "0x… is where a function starts in a file without symbols; an unstripped build names it. A > B is B, called from A.";

/// What bounds it, and how many cores would fill the memory.
pub fn answer(record: &Record, check: &Check) -> Option<String> {
    let estimate = check.estimate.as_ref()?;
    let prediction = estimate.domain.map(|domain| prediction(estimate, &wording::domain(record, domain)));
    Some(Vec::from_iter([headline(check.bound, estimate)].into_iter().chain(prediction)).join(" "))
}

pub fn remarks(record: &Record, check: &Check) -> Vec<String> {
    let Some(estimate) = &check.estimate else { return Vec::new() };
    let side_by_side = estimate.counted_gbs.zip(estimate.loaded_gbs).map(|(counted, loaded)| {
        format!(
            "Reads: {} GB/s {}, and {} GB/s estimated from samples.",
            number(counted),
            wording::counted(record),
            rough(loaded)
        )
    });
    let fallback = check.sampling.as_ref().and_then(Sampling::fallback).map(|it| it.to_string());
    let setup = (estimate.setup_seconds >= check.thresholds.phase_seconds / 2.0).then(|| {
        format!(
            "The estimate leaves out {} s of set-up, spent largely asleep or in the kernel.",
            number(estimate.setup_seconds)
        )
    });
    // Where the answer is unknown, the main reason is given, however small its share.
    let is_shown = |&(index, it): &(usize, &UnknownShare)| {
        it.share >= LEAST_UNKNOWN || index == 0 && check.bound == Bound::Unknown
    };
    let unknown = estimate.unknown.iter().enumerate().filter(is_shown);
    let unknown = unknown.map(|(_, it)| format!("{} of its CPU time is unknown: {}.", percent(it.share), it.reason));
    unknown.chain([side_by_side, fallback, setup].into_iter().flatten()).collect()
}

pub fn add_functions(document: &mut Document, functions: &[Function], are_counted: bool) {
    let row = |it: &Function| {
        let mut name: String = it.symbol.name.chars().take(LONGEST_NAME).collect();
        name.extend((name.len() < it.symbol.name.len()).then_some('…'));
        let line = it.symbol.file.as_ref().zip(it.symbol.line).map(|(file, line)| format!("{file}:{line}"));
        let place = Vec::from_iter([it.symbol.library.clone()].into_iter().chain(line)).join(", ");
        vec![name, percent(it.share), it.loaded_gbs.map_or(MISSING.into(), rough), it.bound.to_string(), place]
    };
    let shown = functions.iter().take(FUNCTIONS_SHOWN).filter(|function| function.share >= LEAST_SHARE);
    let rate = if are_counted { "GB/s, of the counted" } else { "GB/s, estimated" };
    document.table(Table::new(&["Function", "Time", rate, "Bound by", "In"], shown.clone().map(row)));
    if shown.clone().any(|it| it.symbol.name.rsplit(' ').next().is_some_and(|last| last.starts_with("0x"))) {
        document.text(UNNAMED);
    }
}
