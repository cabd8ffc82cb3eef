//! One page for each kind of result.

mod answer;
mod application;
mod bandwidth;
mod binding;
pub mod curves;
pub mod doctor;
mod estimate;
pub mod fleet;
mod functions;
mod gpu;
mod headline;
pub mod health;
pub mod logs;
mod peak;
mod profile;
pub mod runs;
mod summary;
pub mod topology;

use super::figures::{Inputs, Kind};
use super::{Block, Document, Sources, wording};
use crate::record::{Advice, Record, Source};
use clap::ValueEnum;

fn add_figure(document: &mut Document, record: &Record, kind: Kind) {
    let name = kind.to_possible_value().map_or(String::new(), |value| value.get_name().into());
    document.figure(&name, kind.draw(&Inputs::of(std::slice::from_ref(record))));
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// A check then fits one screen.
    Brief,
    Full,
}

/// For a terminal, the answer first. Warnings are left to the caller.
pub fn record(record: &Record) -> Document {
    with_detail(record, Detail::Brief, &Sources::default())
}

fn with_detail(record: &Record, detail: Detail, sources: &Sources) -> Document {
    let mut document = Document::new(format!("Memory bandwidth of {}", record.machine.host));
    if let Some(model) = &record.model {
        document.text(format!("The modelled node '{model}', in its own time: none of this is a measurement."));
    }
    if let Some(check) = &record.check {
        application::add(&mut document, record, check, detail, sources);
    } else if let Some(found) = &record.health {
        document.answer(health::line(record, found));
        document.text(wording::machine(record));
        peak::add(&mut document, &record.peak);
    } else {
        profile::add_core_answer(&mut document, record);
        headline::add(&mut document, record);
        gpu::add_answer(&mut document, record);
        if !record.stream.is_empty() {
            peak::add(&mut document, &record.peak);
        }
        document.text(wording::machine(record));
        bandwidth::add_sweeps(&mut document, record);
        bandwidth::add_references(&mut document, record);
        bandwidth::add_effort(&mut document, record);
        profile::add(&mut document, record);
        gpu::add(&mut document, record);
    }
    // A check names the cause itself.
    if !record.complete && (record.check.is_none() || detail == Detail::Full) {
        document.answer("This run is incomplete: it was interrupted or failed part-way.");
    }
    if record.cores.is_empty() && (record.check.is_none() || detail == Detail::Full) {
        add_counters(&mut document, record);
    }
    document
}

/// With what is needed to trust it later, for a page that stands alone.
pub fn record_in_full(record: &Record) -> Document {
    record_with_sources(record, &Sources::default())
}

pub fn record_with_sources(record: &Record, sources: &Sources) -> Document {
    let mut document = with_detail(record, Detail::Full, sources);
    let summary = Some(summary::table(record)).filter(|table| !table.rows.is_empty());
    let after_caveat = usize::from(record.model.is_some());
    document.blocks.splice(after_caveat..after_caveat, summary.map(Block::Table));
    document.list(Some("Read with care"), record.warnings.iter().map(ToString::to_string));
    document.heading("Machine and settings");
    let traits = crate::analysis::fleet::traits(record).into_iter().map(|it| vec![it.name().into(), it.to_string()]);
    document.table(super::document::Table::new(
        &["Setting", "Value"],
        traits.chain([vec!["measured".into(), record.created.clone()]]),
    ));
    document
}

fn add_counters(document: &mut Document, record: &Record) {
    let counters = &record.counters;
    if counters.source.is_none() && counters.obstacle.is_none() {
        return;
    }
    document.heading("Counters");
    if let Some(obstacle) = &counters.obstacle {
        let instead = match counters.source {
            Some(Source::Resctrl) => "traffic is estimated by resctrl",
            _ if record.check.is_some() => "traffic was not counted",
            _ => "traffic is modelled",
        };
        let mut advice = record.check.iter().flat_map(|check| &check.advice);
        let is_advised = advice.any(|advice| matches!(advice.found(), Some(Advice::GetCounters(_))));
        let fix = if is_advised { String::new() } else { format!(" To get them: {}.", obstacle.fix) };
        document.text(format!("No memory-controller counters, so {instead}: {}.{fix}", obstacle.cause));
    } else if let Some(source) = counters.source {
        let platform = counters.platform.as_ref().map_or(String::new(), |platform| format!(" ({platform})"));
        document.text(format!("Traffic is {source}{platform}."));
    }
    doctor::add_counts(document, counters, false);
}
