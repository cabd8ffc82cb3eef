//! Other tools' files. A new log format is a new file and a row in [`READERS`].

mod babelstream;
mod likwid;
mod lines;
mod mlc;
mod pcm;
mod perf;
mod petsc;
mod stream;
pub mod table;
#[cfg(test)]
pub mod tests;
mod unread;

use crate::machine::dimms;
use crate::record::Dimms;
use crate::record::logs::{Log, LogFinding, LogKind, Rate};
use crate::stats::most;
use crate::thresholds::IMPOSSIBLE_GBS;
use anyhow::{Context, Result, bail, ensure};
use lines::Lines;
use std::path::Path;

const SIZE_LIMIT: u64 = 256 << 20;
/// Of rates, events and intervals. A reader stops beyond it.
const ROW_LIMIT: usize = 200_000;

/// Gives `None` if the lines are not of its kind.
type Reader = fn(&Lines) -> Option<Log>;

/// Each with words of which a log of its kind has one, so that a large file is not read by all. A log that wraps
/// another's output comes before it.
const READERS: [(Reader, &[&str]); 8] = [
    (petsc::read, &["e+", "PETSc", "Using P", "Time (sec)", "MPI_Barrier()"]),
    (likwid::read, &["[MBytes/s]", "MByte/s:", "CPU name:", "LIKWID", "RDTSC"]),
    (perf::read, &["_", "/", "Performance counter", "counter-value"]),
    (pcm::read, &["(MB/s)", "Memory Channel"]),
    (mlc::read, &["Reads", "reads", "-triad", "Latency Checker", "Bandwidths between"]),
    (babelstream::read, &["unction", "FUNCTION", "BabelStream", "GPU-STREAM"]),
    (stream::read, &["riad", "TRIAD", "STREAM", "Function", "Rate (MB/s)"]),
    // Its words come in any letter case.
    (read_dimms, &[""]),
];

fn read_dimms(lines: &Lines) -> Option<Log> {
    let table = dimms::parse(lines.iter())?;
    Some(Log { kind: LogKind::Dimms, cut_off: table.cut_off, dimms: Some(table), ..Log::default() })
}

pub fn dimm_table(file: &Path) -> Result<Dimms> {
    let text = lines::make_plain(read_text(file)?);
    let table = dimms::parse(lines::of(&text).with_context(|| file.display().to_string())?.iter());
    table.with_context(|| format!("{} lists no memory devices; save the output of `sudo dmidecode`", file.display()))
}

pub fn read_text(path: &Path) -> Result<String> {
    crate::text::read(path, SIZE_LIMIT)
}

fn is_over_limit(log: &Log) -> bool {
    log.rates.len() + log.events.len() + log.findings.len() > ROW_LIMIT || log.has_too_many_intervals
}

fn has_figures(log: &Log) -> bool {
    !log.rates.is_empty() || !log.events.is_empty() || log.dimms.is_some() || log.counted_bytes.is_some()
}

pub fn log(text: String, file: &Path) -> Result<Log> {
    let (text, name) = (lines::make_plain(text), file.display());
    let lines = lines::of(&text).with_context(|| name.to_string())?;
    // A banner alone does not claim the file: it may only wrap another program's output.
    let mut without_figures = None;
    let candidates = READERS.iter().filter(|(_, marks)| marks.iter().any(|mark| lines.mention(mark)));
    for log in candidates.filter_map(|(read, _)| read(&lines)) {
        ensure!(
            !is_over_limit(&log),
            "{name} is over the limit of {ROW_LIMIT} rates, events or intervals; cut it down to the runs that matter"
        );
        if has_figures(&log) {
            return Ok(Log { file: name.to_string(), ..without_false_counts(log) });
        }
        without_figures = without_figures.or(Some(log));
    }
    unread::refuse(&text, &name.to_string())?;
    match without_figures {
        Some(log) => Ok(Log { file: name.to_string(), ..log }),
        None => bail!(
            "{name} is no log that memsat reads. It reads PETSc -log_view and -log_summary, STREAM and PETSc's `make streams`, \
             BabelStream, Intel MLC, LIKWID (likwid-perfctr and likwid-bench), perf stat with memory-controller events, pcm-memory, \
             and `sudo dmidecode`. A table of cores and rates is for `memsat knee`"
        ),
    }
}

/// Counters that do not work give zeros, or numbers near 2^64.
fn without_false_counts(mut log: Log) -> Log {
    let of_memory = |rate: &Rate| rate.counted && ["Memory", "DDR", "HBM"].iter().any(|it| rate.metric.contains(it));
    match most(log.rates.iter().filter(|rate| of_memory(rate)).map(|rate| rate.mbs)) {
        Some(0.0) => {
            log.note(LogFinding::CountersGaveNothing);
            log.rates.retain(|rate| !of_memory(rate));
            log.memory_bandwidth_mbs.take_if(|mbs| *mbs == 0.0);
        }
        Some(mbs) if mbs / 1e3 > IMPOSSIBLE_GBS => log.note(LogFinding::ImpossibleCounts),
        _ => {}
    }
    log
}

fn finite(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number: &f64| number.is_finite())
}

/// The first number after `key`.
fn number_after(line: &str, key: &str) -> Option<f64> {
    line.split_once(key)?.1.split([' ', '\t', ',', '=', ':']).find(|word| !word.is_empty()).and_then(finite)
}

/// The MB/s in the unit of bandwidth that a heading has.
fn mbs_in_unit(heading: &str) -> Option<f64> {
    table::bandwidth_unit(heading).map(|unit| unit.factor * 1e3)
}
