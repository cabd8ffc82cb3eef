//! The real plan, analysis and report on modelled nodes.

mod answers;
mod disturbances;
mod truth;

use crate::record::{Domain, Record, Saturation};
use crate::report::{pages, writers::terminal};

fn entry(record: &Record, domain: Domain) -> &Saturation {
    record.summary.saturation.iter().find(|entry| entry.domain == domain).unwrap()
}

/// The report with its line breaks taken out.
fn text(record: &Record) -> String {
    terminal::write(&pages::record_in_full(record)).split_whitespace().collect::<Vec<_>>().join(" ")
}
