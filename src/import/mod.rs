//! Other tools' files. A new log format is a new file and a row in [`READERS`].

pub mod curves;
mod likwid;
mod perf;
mod petsc;
mod stream;
#[cfg(test)]
pub mod tests;

use crate::machine::dimms;
use crate::record::Dimms;
use crate::record::logs::{Log, LogFinding, LogKind, Rate};
use crate::stats::most;
use crate::thresholds::IMPOSSIBLE_GBS;
use anyhow::{Context, Result, bail};
use std::path::Path;

const SIZE_LIMIT: u64 = 256 << 20;
/// No line that we read is longer; a CSV row of LIKWID's has a column for each hardware thread.
const LINE_LIMIT: usize = 64 << 10;

/// Gives `None` if the text is not of its kind.
type Reader = fn(&str) -> Option<Log>;

/// A log that wraps another's output comes before it.
const READERS: [Reader; 5] = [petsc::read, likwid::read, perf::read, stream::read, read_dimms];

fn read_dimms(text: &str) -> Option<Log> {
    let table = dimms::parse(lines(text))?;
    Some(Log { kind: LogKind::Dimms, cut_off: table.cut_off, dimms: Some(table), ..Log::default() })
}

/// Terminals add colour codes, mail adds no-break spaces, and some locales group digits with narrow ones.
fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string().replace('\u{a0}', " ").replace('\u{202f}', "")
}

pub fn dimm_table(file: &Path) -> Result<Dimms> {
    let table = dimms::parse(lines(&plain(&read_text(file)?)));
    table.with_context(|| format!("{} lists no memory devices; save the output of `sudo dmidecode`", file.display()))
}

pub fn read_text(path: &Path) -> Result<String> {
    crate::text::read(path, SIZE_LIMIT)
}

pub fn log(text: &str, file: &Path) -> Result<Log> {
    let text = plain(text);
    match READERS.iter().find_map(|read| read(&text)) {
        Some(log) => Ok(Log { file: file.display().to_string(), ..without_false_counts(log) }),
        None => bail!(
            "{} is no log that memsat reads. It reads PETSc -log_view and -log_summary, STREAM and PETSc's `make streams`, \
             LIKWID (likwid-perfctr and likwid-bench), perf stat with memory-controller events, and `sudo dmidecode`. A table of cores and rates is for `memsat knee`",
            file.display()
        ),
    }
}

/// Counters that do not work give zeros, or numbers near 2^64.
fn without_false_counts(mut log: Log) -> Log {
    let of_memory = |rate: &Rate| rate.counted && rate.metric.contains("Memory");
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

/// The lines that are not blank, without mail quoting and surrounding white space.
fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let short = text.split(['\n', '\r']).filter(|line| line.len() <= LINE_LIMIT);
    short
        .map(|line| line.trim_start_matches(|letter: char| letter == '>' || letter.is_whitespace()).trim_end())
        .filter(|line| !line.is_empty())
}

fn finite(word: &str) -> Option<f64> {
    word.parse().ok().filter(|number: &f64| number.is_finite())
}

/// The first number after `key`.
fn number_after(line: &str, key: &str) -> Option<f64> {
    line.split_once(key)?.1.split([' ', '\t', ',', '=', ':']).find(|word| !word.is_empty()).and_then(finite)
}
