//! Other tools' logs.

use super::curves::knee_sentence;
use crate::analysis::petsc::Change;
use crate::record::logs::{Log, LogKind, LogSeries, PetscEvent, Rate};
use crate::record::word;
use crate::report::Document;
use crate::report::document::Table;
use crate::report::wording::{cell, share_cell};
use crate::text::{count, gbs, number, volume};

/// The JSON has them all.
const ROWS_SHOWN: usize = 30;

/// What a series reaches, and how that is to be understood.
fn best_rate(series: &LogSeries, kind: LogKind) -> String {
    let best = gbs(series.best_mbs / 1e3);
    match (&series.settings.gpu, kind) {
        (Some(gpu), _) => format!("Triad reaches {best} on the GPU ({gpu}). That is not the host's memory."),
        (None, LogKind::Mlc) => {
            format!("Its triad-like mix reaches {best}. MLC's rates are all that the memory moves.")
        }
        (None, LogKind::Likwid) => format!("It reaches {best} at best."),
        _ => format!(
            "Triad reaches {best} at best, in STREAM's counting: with regular stores the memory moves a third more."
        ),
    }
}

/// One of several series, in one item of a list.
fn series_item(series: &LogSeries, all: &[LogSeries]) -> String {
    let best = gbs(series.best_mbs / 1e3);
    let place = match &series.settings.gpu {
        Some(gpu) if series.name.contains(gpu) => ", on the GPU".into(),
        Some(gpu) => format!(", on the GPU ({gpu})"),
        None if all.iter().any(|other| other.settings.gpu.is_some()) => ", on the host unless it was offloaded".into(),
        None => String::new(),
    };
    let rate = format!("{}: {best} at best{place}.", series.name);
    let findings = series.findings.iter().map(ToString::to_string);
    Vec::from_iter([rate].into_iter().chain(series.knee.as_ref().map(knee_sentence)).chain(findings)).join(" ")
}

fn series_items(log: &Log) -> Vec<String> {
    let as_curve =
        |series: &LogSeries| series.knee.as_ref().map(|knee| format!("The runs form a curve. {}", knee_sentence(knee)));
    match &log.series[..] {
        [] => Vec::new(),
        // The line about the memory's bandwidth gives that one rate.
        [only] if log.kind == LogKind::Likwid && only.rates.len() == 1 => Vec::new(),
        [only] => [best_rate(only, log.kind)].into_iter().chain(as_curve(only)).collect(),
        all => {
            let rates = match log.kind {
                LogKind::Likwid => "their kernels' rates",
                LogKind::Mlc => "the rates of the triad-like mix",
                _ => "triad's rates, in STREAM's counting",
            };
            let lead = format!("The runs differ in their settings, and form {} series. These are {rates}.", all.len());
            [lead].into_iter().chain(all.iter().take(ROWS_SHOWN).map(|series| series_item(series, all))).collect()
        }
    }
}

/// The rates for the table, each with what it is of. Many runs get one row each.
fn named_rates(log: &Log) -> Vec<(&str, &Rate)> {
    if log.series.len() < 2 && log.knee.is_none() {
        return log.rates.iter().map(|rate| (rate.name.as_str(), rate)).collect();
    }
    let runs = log.series.iter().flat_map(|series| series.rates.iter().map(|rate| (series.name.as_str(), rate)));
    runs.chain(log.rates.iter().filter(|rate| rate.counted).map(|rate| (rate.name.as_str(), rate))).collect()
}

fn add_log(document: &mut Document, log: &Log) {
    let kind = match log.kind {
        LogKind::Stream => "STREAM",
        LogKind::Petsc => "PETSc",
        LogKind::Likwid => "LIKWID",
        LogKind::Perf => "perf stat",
        LogKind::Dimms => "DIMMs",
        LogKind::Babelstream => "BabelStream",
        LogKind::Mlc => "Intel MLC",
        LogKind::Pcm => "pcm-memory",
    };
    document.heading(format!(
        "{}: {kind}{}",
        log.file,
        log.ranks.map_or(String::new(), |ranks| format!(", {}", count(ranks as usize, "rank")))
    ));
    if let Some(peak) = &log.peak {
        return super::peak::add_in_detail(document, peak);
    }
    let runs: usize = log.series.iter().map(|series| series.rates.len()).sum();
    let traffic = match (log.memory_bandwidth_mbs, log.counted_bytes) {
        // The first of several runs does not stand for them.
        _ if runs > 1 => None,
        (Some(mbs), _) if log.partial => {
            Some(format!("The part of the traffic that was counted is {}.", gbs(mbs / 1e3)))
        }
        (Some(mbs), _) if !log.phases.is_empty() => Some(format!("Memory bandwidth is {} on average.", gbs(mbs / 1e3))),
        (Some(mbs), _) => Some(format!("Memory bandwidth is {}.", gbs(mbs / 1e3))),
        (None, bytes) => bytes.filter(|&bytes| bytes > 0.0).map(|bytes| format!("The memory moved {}.", volume(bytes))),
    };
    let cut_off = log.cut_off.then(|| "The log is cut off; this is what it has.".into());
    let findings = log.findings.iter().map(ToString::to_string);
    document.list(None, cut_off.into_iter().chain(series_items(log)).chain(traffic).chain(findings));
    let rates = named_rates(log);
    let row = |&(name, it): &(&str, &Rate)| {
        let source = if it.counted { "counted" } else { "bytes named in the code" };
        vec![
            name.into(),
            it.metric.clone(),
            it.threads.map_or(String::new(), |threads| threads.to_string()),
            number(it.mbs / 1e3),
            source.into(),
        ]
    };
    document.table(Table::new(&["Of", "Metric", "Threads", "GB/s", "Source"], rates.iter().take(ROWS_SHOWN).map(row)));
    let mut events: Vec<&PetscEvent> = log
        .events
        .iter()
        .filter(|it| {
            it.gbs.is_some() || it.imbalance.is_some() || it.gpu_mflops > Some(0.0) || log.events.len() <= ROWS_SHOWN
        })
        .collect();
    events.sort_by(|a, b| b.seconds.unwrap_or(0.0).total_cmp(&a.seconds.unwrap_or(0.0)));
    let row = |it: &&PetscEvent| {
        let rate =
            if it.gbs == it.gbs_high { cell(it.gbs) } else { format!("{}–{}", cell(it.gbs), cell(it.gbs_high)) };
        let notes = [
            (it.fits_in_cache == Some(true)).then(|| "in cache".into()),
            it.imbalance.map(|kind| word(kind).replace('_', " ")),
        ];
        let ratios =
            [it.time_ratio, it.flop_ratio].map(|ratio| ratio.map_or(String::new(), |ratio| format!("{ratio:.1}")));
        let lead = [it.name.clone(), it.stage.clone().unwrap_or_default(), cell(it.seconds)];
        [
            &lead[..],
            &ratios,
            &[
                cell(it.mflops),
                cell(it.gpu_mflops),
                rate,
                share_cell(it.reference_share),
                notes.into_iter().flatten().collect::<Vec<_>>().join("; "),
            ],
        ]
        .concat()
    };
    let header = [
        "Event",
        "Stage",
        "Seconds",
        "Time ratio",
        "Flop ratio",
        "Mflop/s",
        "GPU Mflop/s",
        "GB/s computed",
        "Of reference",
        "Cache, imbalance",
    ];
    document.table(Table::new(&header, events.iter().take(ROWS_SHOWN).map(row)));
    if rates.len().max(events.len()) > ROWS_SHOWN {
        document.text("--json gives every row.");
    }
}

pub fn logs(logs: &[Log], changes: &[Change], joint: &[LogSeries]) -> Document {
    let mut document = Document::new("Logs");
    logs.iter().for_each(|log| add_log(&mut document, log));
    if !joint.is_empty() {
        document.heading("The runs of all the logs together");
        document.list(None, joint.iter().take(ROWS_SHOWN).map(|series| series_item(series, joint)));
    }
    if !changes.is_empty() {
        document.heading("The second PETSc log against the first, largest change first");
        let row = |it: &Change| {
            let ratio = Some(it.seconds[1] / it.seconds[0]).filter(|ratio| ratio.is_finite());
            vec![
                it.name.clone(),
                it.stage.clone().unwrap_or_default(),
                number(it.seconds[0]),
                number(it.seconds[1]),
                cell(ratio),
                cell(it.mflops[0]),
                cell(it.mflops[1]),
            ]
        };
        document.table(Table::new(
            &["Event", "Stage", "Seconds", "Then", "Ratio", "Mflop/s", "Then"],
            changes.iter().take(ROWS_SHOWN).map(row),
        ));
    }
    document
}
