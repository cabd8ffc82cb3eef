//! Saved results, opened with today's analysis: records, other tools' logs, and the cache of references.

pub mod cache;
mod replay;
pub mod written;

use crate::analysis::{derive, imported, logs};
use crate::import;
use crate::record::logs::Log;
use crate::record::{Machine, Record, store};
use anyhow::{Context, Result, ensure};
use std::path::Path;

fn derived(mut record: Record) -> Record {
    derive(&mut record);
    record
}

/// Reads a record, or the one in a folder.
pub fn record(path: &Path) -> Result<Record> {
    store::load(path).map(derived)
}

/// The same, with the samples that were saved beside it analysed afresh.
pub fn replayed(path: &Path) -> Result<Record> {
    let mut record = store::load(path)?;
    replay::replay(&mut record, path)?;
    Ok(derived(record))
}

pub fn record_from_text(text: &str, file: &Path) -> Result<Record> {
    store::parse(text, file).map(derived)
}

pub fn log_from_text(text: String, file: &Path) -> Result<Log> {
    log_of_nodes(text, file, None)
}

/// `nodes` is how many nodes the user says that the log's ranks ran on.
pub fn log_of_nodes(text: String, file: &Path, nodes: Option<usize>) -> Result<Log> {
    let mut log = import::log(text, file)?;
    if let Some(nodes) = nodes {
        log.set_nodes(nodes);
    }
    logs::conclude(&mut log);
    Ok(log)
}

/// Whether the text is meant as a record, which may be damaged, and not hyperfine's or perf's JSON.
pub fn is_record(text: &str) -> bool {
    let start = text.trim_start().chars().take(200).collect::<String>();
    start.starts_with('{') && !start.contains("\"results\"") && !start.contains("\"counter-value\"")
}

/// A host's name, safe as one part of a path.
pub fn host_folder(host: &str) -> String {
    let safe = host.replace(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter), "_");
    if safe.trim_matches('.').is_empty() { "host".into() } else { safe }
}

pub fn is_job_folder(path: &Path) -> bool {
    path.is_dir() && !path.join(store::FILE_NAME).exists()
}

/// What `machine` should reach: a whole record of the same hardware, or that host's in a folder of hosts.
pub fn baseline(path: &Path, machine: &Machine) -> Result<Record> {
    ensure!(
        path.exists(),
        "the baseline {0} does not exist; `memsat health --out {0}` on a good node saves it",
        path.display()
    );
    let found = reference(path, machine)?;
    let (name, theirs) = (path.display(), found.machine.hardware());
    ensure!(found.complete, "{name} is incomplete, so it is no baseline; measure it again");
    ensure!(theirs == machine.hardware(), "{name} is of other hardware ({theirs}), so it is no baseline for this node");
    Ok(found)
}

/// The reference for `machine`'s own memory.
pub fn reference(path: &Path, machine: &Machine) -> Result<Record> {
    let found = any_reference(path, machine)?.record;
    ensure!(!found.stream.is_empty(), "{} is of a GPU, and says nothing of the host's memory", path.display());
    Ok(found)
}

pub struct OpenedReference {
    pub record: Record,
    /// Which series of a log stands for the host's memory, if it has several.
    pub series: Option<String>,
}

/// Of its memory or its GPUs: a record, a benchmark's log, or that host's in a folder of hosts.
pub fn any_reference(path: &Path, machine: &Machine) -> Result<OpenedReference> {
    let mut series = None;
    let found = if is_job_folder(path) {
        record(&path.join(host_folder(&machine.host)).join(store::FILE_NAME))?
    } else if path.is_dir() {
        record(path)?
    } else {
        let text = import::read_text(path)?;
        if is_record(&text) {
            record_from_text(&text, path)?
        } else {
            let log = log_from_text(text, path)?;
            series = imported::host_series(&log, machine).filter(|_| log.series.len() > 1).map(|it| it.name.clone());
            let lacking = || {
                format!(
                    "{} has no valid triad rate of the host or of one kind of GPU to serve as a reference; `memsat explain` shows what it has",
                    path.display()
                )
            };
            derived(imported::as_reference(&log, machine).with_context(lacking)?)
        }
    };
    let has_gpu = found.gpus.iter().any(|gpu| gpu.triad_gbs.is_some());
    ensure!(
        !found.stream.is_empty() || has_gpu,
        "{} holds no reference; `memsat run --out DIR` measures one",
        path.display()
    );
    Ok(OpenedReference { record: found, series })
}
