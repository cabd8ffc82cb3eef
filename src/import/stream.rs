//! STREAM's output in its C, MPI, Fortran and HPC Challenge forms, and PETSc's `make streams`.

use super::{Lines, finite, is_over_limit, mbs_in_unit, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate};

const KERNELS: [&str; 4] = ["Copy", "Scale", "Add", "Triad"];

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', '|']).filter(|cell| !cell.is_empty())
}

/// Which number of a row is the best rate, in the variants that draw a table and give other rates too.
fn best_column(header: &str) -> usize {
    let names = header.split('|').map(str::trim).filter(|name| !name.is_empty());
    names.skip(1).position(|name| name.contains("Best")).unwrap_or(0)
}

/// A kernel's row. Only under a header may its name lack the colon.
fn row(line: &str, column: Option<usize>) -> Option<(&'static str, f64)> {
    let mut words = cells(line);
    let kernel = words.by_ref().take(if line.contains(':') { 3 } else { 1 }).find_map(|word| {
        let name = word.strip_suffix(':').or(column.map(|_| word))?;
        KERNELS.into_iter().find(|kernel| name.eq_ignore_ascii_case(kernel))
    })?;
    Some((kernel, finite(words.nth(column.unwrap_or(0))?)?))
}

/// PETSc's newer rows: `4  57341.67  Rate (MB/s) 3.88`.
fn numbered_row(line: &str) -> Option<(usize, f64)> {
    let mut words = line.split_once("Rate (MB/s)")?.0.split_whitespace();
    Some((words.next()?.parse().ok()?, finite(words.next()?)?))
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Stream, ..Log::default() };
    let (mut ranks, mut threads, mut unit, mut seen) = (None, None, 1.0, false);
    // Whether the counts belong to a run whose table has been read.
    let (mut has_ended, mut column) = (false, None);
    for line in lines.iter() {
        if is_over_limit(&log) {
            break;
        }
        let count = |key| number_after(line, key).map(|count| count as usize);
        if line.contains("STREAM version") && has_ended {
            (ranks, threads, has_ended) = (None, None, false);
        }
        if line.contains("Running streams with") && !log.rates.is_empty() {
            log.note(LogFinding::OnlyFirstRead(LogKind::Stream));
            break;
        }
        if line.contains("STREAM version") {
            (seen, log.cut_off) = (true, true);
        } else if line.contains("Function") && line.contains("B/s") {
            (unit, column) = (mbs_in_unit(line).unwrap_or(1.0), Some(best_column(line)));
            (seen, log.cut_off) = (true, true);
        } else if line.contains("Number of Threads") {
            has_ended = false;
            threads = line.rsplit_once('=').and_then(|(_, count)| count.trim().parse::<usize>().ok()).or(threads);
        } else if let Some(count) = count("Number of MPI processes").or(count("distributed across")) {
            (ranks, has_ended) = (Some(count), false);
        } else if let Some(elements) = count("Array size =") {
            log.array_bytes = log.array_bytes.into_iter().chain([(elements as u64).saturating_mul(8)]).min();
        } else if line.contains("Failed Validation") && !log.has(&LogFinding::FailedValidation) {
            log.note(LogFinding::FailedValidation);
        } else if let Some((kernel, rate)) = row(line, column).or(numbered_row(line).map(|(_, rate)| ("Triad", rate))) {
            ranks = numbered_row(line).map(|(count, _)| count).or(ranks);
            let total = (ranks.is_some() || threads.is_some())
                .then(|| ranks.unwrap_or(1usize).saturating_mul(threads.unwrap_or(1)));
            log.rates.push(Rate {
                name: "STREAM".into(),
                metric: kernel.into(),
                threads: total,
                mbs: rate * unit,
                counted: false,
            });
            if kernel == "Triad" {
                has_ended = true;
                (log.triad_mbs, log.cut_off) = (log.triad_mbs.or(Some(rate * unit)), false);
            }
        }
    }
    if unit > 1.0 && lines.mention("StarSTREAM") {
        log.note(LogFinding::RateOfOneProcess);
    }
    log.over_ranks = ranks.is_some() && !lines.mention("Aggregate Array size");
    (seen || log.triad_mbs.is_some()).then_some(log)
}
