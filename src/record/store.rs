//! Loading and saving records.

use super::{Check, FORMAT, Flaw, Record, WarningKind, Worded};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};

pub const FILE_NAME: &str = "record.json";
/// The folder in a job's that holds its nodes' references.
pub const REFERENCE_FOLDER: &str = "reference";
/// A record of a 1,000-CPU node takes a few MB.
const SIZE_LIMIT: u64 = 64 << 20;
/// Of sockets, NUMA nodes and L3 caches. Analysis crosses these lists with each other.
const GROUP_LIMIT: usize = 1024;
/// Analysis crosses these with each other too. memsat saves half as many at most.
const WINDOW_LIMIT: usize = 1024;
/// Of a check's functions, arrays and loops, each. Names are set against each other.
const NAME_LIMIT: usize = 4096;

/// Reads a record, or the one in a folder.
pub fn load(path: &Path) -> Result<Record> {
    let file = if path.is_dir() { path.join(FILE_NAME) } else { path.into() };
    parse(&crate::text::read(&file, SIZE_LIMIT)?, &file)
}

pub fn parse(text: &str, file: &Path) -> Result<Record> {
    decode(text).with_context(|| file.display().to_string())
}

fn decode(text: &str) -> Result<Record> {
    ensure!(text.len() as u64 <= SIZE_LIMIT, "it is over the limit of {} for a record", crate::text::size(SIZE_LIMIT));
    #[derive(serde::Deserialize)]
    struct Header {
        format: u32,
        #[serde(rename = "machine")]
        _machine: serde::de::IgnoredAny,
    }
    let header: Header =
        serde_json::from_str(text).context("not a whole memsat record; `memsat run --out DIR` saves one")?;
    match header.format {
        FORMAT => {}
        0 => bail!("not a memsat record: there is no format 0"),
        newer => bail!("the record has format {newer}, and this memsat reads up to {FORMAT}; install a newer memsat"),
    }
    let mut record: Record = serde_json::from_str(text).context("the record is damaged")?;
    let topology = &record.machine.topology;
    let most = topology.packages.len().max(topology.numa_nodes.len()).max(topology.caches_at(3).count());
    ensure!(most <= GROUP_LIMIT, "the record lists over {GROUP_LIMIT} sockets, NUMA nodes or L3 caches");
    let windows = record.check.iter().flat_map(|check| &check.sampling).flat_map(|sampling| &sampling.windows);
    ensure!(windows.count() <= WINDOW_LIMIT, "the record lists over {WINDOW_LIMIT} windows of watchpoints");
    let sampling = record.check.as_ref().and_then(|check| check.sampling.as_ref());
    let names = sampling.map_or(0, |it| it.symbols.len().max(it.arrays.len()).max(it.loops.len()));
    ensure!(names <= NAME_LIMIT, "the record lists over {NAME_LIMIT} functions, arrays or loops");
    upgrade_check(&mut record);
    record.check.iter_mut().for_each(date_samples);
    Ok(record)
}

/// Checks saved before `flaws` and `of_reference` existed hold the same facts in other ways.
fn upgrade_check(record: &mut Record) {
    let Some(origin) = record.check.as_ref().and_then(|check| check.reference.as_ref()) else { return };
    if origin.differences.iter().any(|it| matches!(it, Worded::Saved(text) if text.starts_with("load:"))) {
        record.stream.iter_mut().for_each(|reference| reference.flaws.push(Flaw::Disturbed));
    }
    // A check itself places no arrays, and reads no channels.
    let never_its_own = [WarningKind::InCache, WarningKind::PartialDomain, WarningKind::DeadChannel];
    for warning in record.warnings.iter_mut().filter(|warning| never_its_own.contains(&warning.kind)) {
        warning.of_reference = true;
    }
}

/// Samples saved without start times follow each other without gaps.
fn date_samples(check: &mut Check) {
    if check.samples.iter().all(|sample| sample.start_seconds == 0.0) {
        let mut now = 0.0;
        for sample in &mut check.samples {
            sample.start_seconds = now;
            now += sample.seconds;
        }
    }
}

/// The folders under `dir`, in order, as a job's nodes write them.
pub fn host_folders(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    let mut folders: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    Ok(folders)
}

pub fn save(record: &Record, file: &Path) -> Result<()> {
    crate::saving::write_whole(file, &serde_json::to_vec(record)?)
}
