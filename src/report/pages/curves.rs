//! A user's own curve, and its knee.

use crate::record::curves::{Curve, Doubt, Quantity};
use crate::record::{Knee, KneeReason, Shape};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::wording::{cell, decline};
use crate::text::{count, gbs, number};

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

pub fn knee_sentence(knee: &Knee) -> String {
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

pub fn knee(curve: &Curve, knee: &Knee, doubts: &[Doubt]) -> Document {
    let mut document = Document::new("Knee");
    document.answer(knee_sentence(knee));
    document.list(None, doubts.iter().map(ToString::to_string));
    document.text(curve.reading.to_string());
    if knee.verdict == Shape::Saturates && curve.reading.quantity != Quantity::Bandwidth {
        document
            .text("A flat speedup alone does not show that memory is the limit; `memsat check --scale` tests that.");
    }
    let points = curve.medians().take(512).map(|(cores, value, _)| (cores, Some(value)));
    let shown = |value: f64| if curve.reading.quantity == Quantity::Time { value.recip() } else { value };
    let header = match &curve.reading {
        reading if reading.quantity == Quantity::Bandwidth => ["Cores".into(), "GB/s".into()],
        reading if reading.per_core => ["Cores".into(), format!("{} × cores", reading.value_column)],
        reading => ["Cores".to_string(), reading.value_column.clone()],
    };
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
