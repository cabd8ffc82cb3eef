//! Other tools' logs.

use super::curves::knee_sentence;
use crate::analysis::petsc::Change;
use crate::record::logs::{Log, LogKind, PetscEvent, Rate};
use crate::record::{Knee, word};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::wording::{cell, share_cell};
use crate::stats::most;
use crate::text::{count, gbs, number, volume};

/// The JSON has them all.
const ROWS_SHOWN: usize = 30;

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
    let triad = |best| match (&log.gpu, log.kind) {
        (Some(gpu), _) => format!("Triad reaches {} on the GPU ({gpu}). That is not the host's memory.", gbs(best)),
        (None, LogKind::Mlc) => {
            format!("Its triad-like mix reaches {}. MLC's rates are all that the memory moves.", gbs(best))
        }
        _ => format!(
            "Triad reaches {} at best, in STREAM's counting: with regular stores the memory moves a third more.",
            gbs(best)
        ),
    };
    let traffic = match (log.memory_bandwidth_mbs, log.counted_bytes) {
        (Some(mbs), _) if log.partial => {
            Some(format!("The part of the traffic that was counted is {}.", gbs(mbs / 1e3)))
        }
        (Some(mbs), _) if !log.phases.is_empty() => Some(format!("Memory bandwidth is {} on average.", gbs(mbs / 1e3))),
        (Some(mbs), _) => Some(format!("Memory bandwidth is {}.", gbs(mbs / 1e3))),
        (None, bytes) => bytes.filter(|&bytes| bytes > 0.0).map(|bytes| format!("The memory moved {}.", volume(bytes))),
    };
    let headline = [
        log.cut_off.then(|| "The log is cut off; this is what it has.".into()),
        most(log.rates.iter().filter(|rate| rate.metric == "Triad").map(|rate| rate.mbs / 1e3)).map(triad),
        traffic,
        log.knee.as_ref().map(|knee| format!("The runs form a curve. {}", knee_sentence(knee))),
    ];
    document.list(None, headline.into_iter().flatten().chain(log.findings.iter().map(ToString::to_string)));
    let rates: Vec<&Rate> = log.rates.iter().filter(|rate| log.knee.is_none() || rate.metric == "Triad").collect();
    let row = |it: &&Rate| {
        let source = if it.counted { "counted" } else { "bytes named in the code" };
        vec![
            it.name.clone(),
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

pub fn logs(logs: &[Log], changes: &[Change], joint_knee: Option<&Knee>) -> Document {
    let mut document = Document::new("Logs");
    logs.iter().for_each(|log| add_log(&mut document, log));
    if let Some(knee) = joint_knee {
        document.heading("The STREAM runs together");
        document.text(knee_sentence(knee));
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
