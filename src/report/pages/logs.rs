//! Other tools' logs, and users' own curves.

use crate::analysis::petsc::Change;
use crate::record::logs::{Curve, Log, LogKind, PetscEvent, Quantity, Rate};
use crate::record::{Knee, KneeReason, Shape, word};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::wording::{cell, decline, share_cell};
use crate::stats::{median, most};
use crate::text::{count, gbs, number};

/// The JSON has them all.
const ROWS_SHOWN: usize = 30;

/// What a curve's shape tells of how its threads were placed.
fn pattern(knee: &Knee) -> String {
    match (knee.domain_cores, knee.team_step) {
        (Some(cores), _) if matches!(knee.reason.found(), Some(KneeReason::FilledInOrder { .. })) => format!(
            " That is its first domain, of {cores} cores. Beyond them it rises only because the cores were filled in order, and each further domain or chiplet saturates in turn: spread the threads to need fewer."
        ),
        (Some(cores), _) => format!(
            " The cores were filled in order, and the first {cores} already saturate their own domain or chiplet: spread the threads to need fewer."
        ),
        (_, Some(step)) => format!(
            " It is a saw with its peaks at multiples of {step} cores, and only those count. In between the work is shared unevenly, as when one domain or chiplet has a thread more."
        ),
        _ => String::new(),
    }
}

fn knee_sentence(knee: &Knee) -> String {
    match (knee.verdict, knee.knee_cores) {
        (Shape::Saturates, Some(cores)) => {
            let plateau = knee
                .plateau_gbs
                .map(gbs)
                .or(knee.plateau_speedup.map(|speedup| format!("{}× one core", number(speedup))));
            let range = knee
                .knee_range
                .filter(|(least, most)| least != most)
                .map_or(String::new(), |(least, most)| format!(" (between {least} and {most})"));
            format!(
                "It saturates at {}{range}{}.",
                count(cores, "core"),
                plateau.map_or(String::new(), |plateau| format!(", on a plateau of {plateau}"))
            ) + &decline(knee)
                + &pattern(knee)
        }
        (Shape::Scales, _) => format!("It scales: {}.{}", knee.reason, pattern(knee)),
        _ => format!("Inconclusive: {}.{}", knee.reason, pattern(knee)),
    }
}

pub fn knee(curve: &Curve, knee: &Knee) -> Document {
    let mut document = Document::new("Knee");
    document.answer(knee_sentence(knee));
    if knee.verdict == Shape::Saturates && curve.quantity != Quantity::Bandwidth {
        document
            .text("A flat speedup alone does not show that memory is the limit; `memsat check --scale` tests that.");
    }
    let points = curve.points.iter().take(512).map(|(cores, values)| (*cores, median(values.iter().copied())));
    let shown = |value: f64| if curve.quantity == Quantity::Time { value.recip() } else { value };
    let header = ["Cores", if curve.quantity == Quantity::Bandwidth { "GB/s" } else { &curve.name }];
    let bars = points
        .clone()
        .map(|(cores, value)| (value.unwrap_or(0.0), if knee.knee_cores == Some(cores) { "← knee" } else { "" }))
        .collect();
    document.table(Table {
        bars,
        ..Table::new(&header, points.map(|(cores, value)| vec![cores.to_string(), cell(value.map(shown))]))
    });
    document
}

fn add_log(document: &mut Document, log: &Log) {
    let kind = match log.kind {
        LogKind::Stream => "STREAM",
        LogKind::Petsc => "PETSc",
        LogKind::Likwid => "LIKWID",
        LogKind::Perf => "perf stat",
        LogKind::Dimms => "DIMMs",
    };
    document.heading(format!(
        "{}: {kind}{}",
        log.file,
        log.ranks.map_or(String::new(), |ranks| format!(", {}", count(ranks as usize, "rank")))
    ));
    if let Some(peak) = &log.peak {
        return super::peak::add_in_detail(document, peak);
    }
    let triad = |best| {
        format!(
            "Triad reaches {} at best, in STREAM's counting: with regular stores the memory moves a third more.",
            gbs(best)
        )
    };
    let headline = [
        log.cut_off.then(|| "The log is cut off; this is what it has.".into()),
        most(log.rates.iter().filter(|rate| rate.metric == "Triad").map(|rate| rate.mbs / 1e3)).map(triad),
        log.memory_bandwidth_mbs.map(|mbs| format!("Memory bandwidth is {}.", gbs(mbs / 1e3))),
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
