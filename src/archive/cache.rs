//! References kept between runs, in a folder that a whole cluster may share.
//!
//! A file's name holds the host, a hash of the hardware and settings, and a hash of the CPU set, and files are only
//! ever replaced whole. So nodes and concurrent runs need no locks, which network file systems handle badly.

use super::{host_folder, record};
use crate::analysis::{is_better_reference, is_fit};
use crate::machine::cache_folder;
use crate::record::{Counters, Machine, Record, store};
use crate::saving;
use crate::text::stable_hash;
use anyhow::{Context, Result};
use serde::Serialize;
use std::path::{Path, PathBuf};

fn hash(value: impl Serialize) -> String {
    stable_hash(&serde_json::to_vec(&value).unwrap_or_default())
}

fn prefix(machine: &Machine) -> String {
    format!("{}-{}-", host_folder(&machine.host), hash((env!("CARGO_PKG_VERSION"), machine.traits())))
}

fn file(machine: &Machine) -> Option<PathBuf> {
    let cpus_and_memory = hash((&machine.topology.allowed, &machine.settings.allowed_memory_nodes));
    Some(cache_folder()?.join(format!("{}{cpus_and_memory}.json", prefix(machine))))
}

/// A later analysis may find a flaw in what an earlier one kept.
fn fit(file: &Path) -> Option<Record> {
    record(file).ok().filter(is_fit)
}

/// The reference for exactly this CPU set. Counts are judged against counts, so it must have counted the same events.
pub fn exact(machine: &Machine, counters: &Counters) -> Option<Record> {
    fit(&file(machine)?).filter(|cached| counters.source.is_none() || counters.counts_like(&cached.counters))
}

/// This node's reference with the most CPUs, for a rank that is bound to a few of them.
pub fn widest(machine: &Machine) -> Option<Record> {
    let prefix = prefix(machine);
    let entries = std::fs::read_dir(cache_folder()?).ok()?.flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
    ours.filter_map(|entry| fit(&entry.path())).max_by_key(|record| record.machine.topology.allowed.len())
}

/// For a reference that no longer describes the node, and that would otherwise stay for being the faster one.
pub fn forget(machine: &Machine) {
    let _ = file(machine).map(std::fs::remove_file);
}

/// Keeps a measured reference if it is fit to judge by, and no better one is there.
pub fn offer(record: &Record) -> Result<()> {
    if record.model.is_some() || !is_fit(record) {
        return Ok(());
    }
    let (folder, file) = cache_folder().zip(file(&record.machine)).context("neither XDG_CACHE_HOME nor HOME is set")?;
    let adds = |kept: &Record| {
        kept.numa_matrix.is_empty() && !record.numa_matrix.is_empty()
            || kept.created == record.created && kept.roofs.is_none()
    };
    if fit(&file).is_some_and(|kept| is_better_reference(&kept, record) && !adds(&kept)) {
        return Ok(());
    }
    saving::create_guarded_folder(&folder)?;
    store::save(record, &file)
}
