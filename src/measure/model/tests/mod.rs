//! The real plan, analysis and report on modelled nodes.

mod answers;
mod applications;
mod disturbances;
mod health;
mod truth;

use crate::record::{Domain, Record, Saturation};
use crate::report::{pages, writers::terminal};

fn models_in_data() -> Vec<super::ModelNode> {
    let folder = std::fs::read_dir(std::env::var("MEMSAT_DATA").unwrap() + "/models").unwrap();
    let files = folder.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "json"));
    let nodes =
        Vec::from_iter(files.map(|file| super::ModelNode::parse(&std::fs::read_to_string(file).unwrap()).unwrap()));
    assert!(nodes.len() >= 12);
    nodes
}

fn entry(record: &Record, domain: Domain) -> &Saturation {
    record.summary.saturation.iter().find(|entry| entry.domain == domain).unwrap()
}

/// The report with its line breaks taken out.
fn text(record: &Record) -> String {
    terminal::write(&pages::record_in_full(record)).split_whitespace().collect::<Vec<_>>().join(" ")
}
