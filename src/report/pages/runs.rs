//! Two checks, side by side.

use super::application::WIDTH;
use crate::analysis::before_after::{Bytes, BytesGate, Comparison, FunctionChange, GateOutcome, Side};
use crate::record::{Bound, Check, Record};
use crate::report::Document;
use crate::report::document::{MISSING, Table};
use crate::report::figures::{Inputs, Kind};
use crate::report::sentences::estimate::{in_a_word, rough, title_of};
use crate::report::wording;
use crate::text::{number, percent};

const FUNCTIONS_SHOWN: usize = 10;
/// Of the longer run.
const LEAST_SHARE: f64 = 0.01;
const NOISE: &str = "~";

fn row(name: &str, check: &Check) -> Vec<String> {
    let estimate = check.estimate.as_ref();
    vec![
        name.into(),
        wording::program(check),
        number(check.seconds),
        estimate.map_or(MISSING.into(), |it| format!("{:.1}", it.setup_seconds)),
        estimate.and_then(|it| it.loaded_gbs).map_or(MISSING.into(), rough),
        estimate.filter(|_| check.bound != Bound::Unknown).map_or(MISSING, |it| title_of(check.bound, it)).into(),
    ]
}

fn bytes_sentence(bytes: Bytes) -> String {
    let (verb, source) = if bytes.counted { ("moved", "counted") } else { ("loaded", "estimated") };
    let change = match bytes.after_gb / bytes.before_gb - 1.0 {
        _ if bytes.is_noise() => "the same within the noise".into(),
        change if !change.is_finite() => "more".into(),
        change => format!("{} {}", percent(change.abs()), if change < 0.0 { "less" } else { "more" }),
    };
    format!("It {verb} {} GB against {} ({source}), which is {change}.", rough(bytes.after_gb), rough(bytes.before_gb))
}

fn gate_sentence(gate: &BytesGate, bytes: Option<Bytes>) -> String {
    let tolerance = percent(gate.tolerance);
    let noise = rough(bytes.map_or(0.0, |bytes| bytes.noise_gb));
    match gate.outcome {
        GateOutcome::Within => {
            format!("Passed: its bytes did not grow by over {tolerance}, beyond a noise of {noise} GB.")
        }
        GateOutcome::Over => format!("Failed: its bytes grew by over {tolerance}, beyond a noise of {noise} GB."),
        GateOutcome::TooNoisy => format!("Failed: a noise of {noise} GB could hide a large growth. Check longer runs."),
        GateOutcome::Unknown => {
            "Failed: the bytes of both runs are not known. `memsat report` says why for each.".into()
        }
    }
}

fn function_row(change: &FunctionChange) -> Vec<String> {
    let both = |value: fn(&Side) -> Option<String>| {
        [&change.before, &change.after].map(|side| side.as_ref().and_then(value).unwrap_or(MISSING.into()))
    };
    let marked = |[before, after]: [String; 2], is_noise| {
        [before, if is_noise == Some(true) { format!("{NOISE}{after}") } else { after }]
    };
    let seconds = marked(both(|side| Some(format!("{:.2}", side.seconds))), change.seconds_are_noise);
    let loaded = marked(both(|side| side.loaded_gb.map(rough)), change.loaded_is_noise);
    let mut bounds =
        Vec::from_iter([&change.before, &change.after].into_iter().flatten().map(|side| in_a_word(side.bound)));
    bounds.dedup();
    [&[change.name.clone()][..], &seconds, &loaded, &[bounds.join(" → ")]].concat()
}

fn add_functions(document: &mut Document, functions: &[FunctionChange], run_seconds: f64) {
    let is_long = |it: &&FunctionChange| {
        [&it.before, &it.after].into_iter().flatten().any(|side| side.seconds >= LEAST_SHARE * run_seconds)
    };
    let rows = Vec::from_iter(functions.iter().filter(is_long).take(FUNCTIONS_SHOWN).map(function_row));
    let has_noise = rows.iter().any(|row| row[1..].iter().any(|cell| cell.starts_with(NOISE)));
    let header = ["Function", "s before", "s after", "GB before", "GB after", "Bound by"];
    document.table(Table { names: &["Function"], ..Table::new(&header, rows) });
    if has_noise {
        document.text(format!("{NOISE} marks what differs only by noise."));
    }
}

pub fn comparison(records: &[Record], runs: &Comparison) -> Document {
    let mut document = Document { width: Some(WIDTH), ..Document::new("Runs compared") };
    let inputs = Inputs::of(records);
    let names = Vec::from_iter(inputs.records.iter().map(|(name, _)| name.as_str()));
    let noise = if runs.speedup_is_noise == Some(true) { ", which is within the noise" } else { "" };
    document.answer(match runs.speedup {
        Some(speedup) => {
            format!("The second run was {}× as fast as the first, timed once each{noise}.", number(speedup))
        }
        None => {
            "There is no speedup to give, since not both commands were watched from start to end and ended well.".into()
        }
    });
    if let Some(speedup) = runs.node_speedup {
        let speedup = number(speedup);
        document.answer(format!("The node's own triad was {speedup}× as fast then, so the times are hard to compare."));
    }
    runs.bytes.into_iter().for_each(|bytes| document.answer(bytes_sentence(bytes)));
    runs.bytes_gate.iter().for_each(|gate| document.answer(gate_sentence(gate, runs.bytes)));
    let checks = || records.iter().flat_map(|record| &record.check);
    let rows = names.iter().zip(checks()).map(|(name, check)| row(name, check));
    document.table(Table {
        names: &["Program"],
        ..Table::new(&["Run", "Program", "Seconds", "Of them set-up", "Then GB/s loaded", "Bound"], rows)
    });
    add_functions(&mut document, &runs.functions, checks().map(|check| check.seconds).fold(0.0, f64::max));
    document.figure("roofline", Kind::Roofline.draw(&inputs));
    document.figure("timeline", Kind::Timeline.draw(&inputs));
    document
}
