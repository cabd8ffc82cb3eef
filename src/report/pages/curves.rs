//! A user's own curve, and its knee.

use crate::record::curves::{Curve, Doubt, Quantity};
use crate::record::{Knee, KneeReason, Shape};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::wording::{cell, decline};
use crate::text::{count, gbs, number, percent};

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
    let plateau = knee.plateau_gbs.map(gbs).or(knee.plateau_speedup.map(|it| format!("{}× one core", number(it))));
    let is_peak = matches!(knee.reason.found(), Some(KneeReason::Peak { .. }));
    match (knee.verdict, knee.knee_cores) {
        (Shape::Saturates, Some(cores)) if is_peak => format!(
            "It is best at {}{}, and then falls{}.",
            count(cores, "core"),
            plateau.map_or(String::new(), |peak| format!(", with {peak}")),
            knee.end_share.map_or(String::new(), |share| format!(" to {} of that", percent(share)))
        ),
        (Shape::Inconclusive, _) if is_peak => {
            format!("Inconclusive: {}, but only one point follows to show it.", knee.reason)
        }
        (Shape::Saturates, Some(cores)) => {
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
    document.table(points(curve, knee));
    document
}

fn points(curve: &Curve, knee: &Knee) -> Table {
    let (reading, points) = (&curve.reading, curve.medians().take(512));
    let name = match reading.quantity {
        Quantity::Bandwidth => "GB/s".into(),
        _ if reading.per_core => format!("{} × cores", reading.value_column),
        _ => reading.value_column.clone(),
    };
    // The bars show speed, which a time is not.
    let first = points.clone().next().filter(|_| reading.quantity == Quantity::Time).map(|(_, speed, _)| speed);
    let row = |(cores, speed, _): (usize, f64, _)| {
        let shown = if first.is_some() { speed.recip() } else { speed };
        vec![cores.to_string(), number(shown), cell(first.map(|first| speed / first))]
    };
    let bar = |(cores, speed, _)| (speed, if knee.knee_cores == Some(cores) { "← knee" } else { "" });
    Table { bars: points.clone().map(bar).collect(), ..Table::new(&["Cores", &name, "Speedup"], points.map(row)) }
}
