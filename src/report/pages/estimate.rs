//! The tables that samples add to the page of a check.

use super::Detail;
use crate::record::{ArrayTraffic, Check, Function, Gain, PredictedSpeedup};
use crate::report::Document;
use crate::report::document::{MISSING, Table};
use crate::report::sentences::estimate::{in_a_word, rough};
use crate::report::wording::{self, share_cell, speedups};
use crate::text::{percent, volume};

/// The record has more. On one screen, each gain takes the place of a function.
const FUNCTIONS_IF_BRIEF: usize = 8;
const MOST_SHOWN: usize = 20;
const LEAST_SHARE: f64 = 0.01;
const UNNAMED: &str = "0x… is where a function starts in a file without symbols; an unstripped build names it. A > B is B, called from A.";

fn amount(value: Option<f64>) -> String {
    value.map_or(MISSING.into(), rough)
}

pub fn add_functions(document: &mut Document, functions: &[Function], gains: usize, detail: Detail) {
    let most = if detail == Detail::Full { MOST_SHOWN } else { FUNCTIONS_IF_BRIEF.saturating_sub(gains) };
    let shown = Vec::from_iter(functions.iter().take(most).filter(|function| function.share >= LEAST_SHARE));
    let row = |it: &&Function| {
        let bound = in_a_word(it.bound).into();
        vec![
            it.symbol.name.clone(),
            percent(it.share),
            amount(it.loaded_gb),
            amount(it.running_gbs),
            it.flops.running_gflops.filter(|_| detail == Detail::Full).map_or(MISSING.into(), wording::two_digits),
            bound,
            wording::place(&it.symbol),
        ]
    };
    let rest = Some(1.0 - shown.iter().map(|function| function.share).sum::<f64>())
        .filter(|&it| it >= LEAST_SHARE && !shown.is_empty());
    let rows = shown.iter().map(row).chain(rest.map(|share| vec!["the rest".into(), percent(share)]));
    let table =
        Table::new(&["Function", "Time", "GB loaded", "GB/s a core", "Gflop/s a core", "Bound by", "Where"], rows);
    document.table(Table { names: &["Function", "Where"], ..table });
    if detail == Detail::Full && shown.iter().any(|it| it.symbol.is_unnamed()) {
        document.text(UNNAMED);
    }
}

pub fn add_gains(document: &mut Document, gains: &[Gain]) {
    let rows = gains.iter().map(|gain| vec![speedups(gain.low, gain.high), gain.change.to_string()]);
    document.table(Table { wraps: true, ..Table::new(&["Gain (est.)", "Change"], rows) });
}

pub fn add_arrays(document: &mut Document, arrays: &[ArrayTraffic]) {
    let row = |it: &ArrayTraffic| {
        let remote = share_cell(it.remote_share.filter(|_| arrays.iter().any(|array| array.remote_share > Some(0.0))));
        let rates = [it.loaded_gb, it.loaded_gbs].map(amount);
        let user = it.functions.first().cloned().unwrap_or_default();
        [&[it.name.to_string(), volume(it.bytes as f64)][..], &rates, &[share_cell(it.line_use), remote, user]].concat()
    };
    if !arrays.is_empty() {
        document.heading("Arrays, by their symbol or the line that first touched them (estimated)");
        let header = ["Array", "Size", "GB loaded", "GB/s", "Line use", "Remote", "Mostly in"];
        document.table(Table {
            names: &["Array", "Mostly in"],
            ..Table::new(&header, arrays.iter().take(MOST_SHOWN).map(row))
        });
    }
}

pub fn add_scaling(document: &mut Document, check: &Check) {
    if check.scaling.len() < 2 {
        return;
    }
    let is_upper_bound = check.estimate.as_ref().is_some_and(|estimate| estimate.scaling_is_upper_bound);
    document.heading(if is_upper_bound {
        "An upper bound on its speedup (estimated)"
    } else {
        "Its speedup on this node (estimated)"
    });
    let step = check.scaling.len().div_ceil(MOST_SHOWN);
    let shown = Vec::from_iter(check.scaling.iter().skip((check.scaling.len() - 1) % step).step_by(step));
    let row = |it: &&PredictedSpeedup| vec![it.cores.to_string(), speedups(it.low, it.high)];
    let table = Table::new(&["Cores", "Over one core"], shown.iter().map(row)).folded("By cores");
    document.table(Table { bars: shown.iter().map(|it| (it.high, "")).collect(), ..table });
}
