//! STREAM's output in its C, MPI, Fortran and HPC Challenge forms, and PETSc's `make streams`.

use super::{finite, lines, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate};

const KERNELS: [&str; 4] = ["Copy", "Scale", "Add", "Triad"];

/// A kernel's row, which may follow a launcher's prefix.
fn row(line: &str) -> Option<(&'static str, f64)> {
    let mut words = line.split_whitespace();
    let kernel = words.by_ref().take(3).find_map(|word| {
        KERNELS.into_iter().find(|kernel| word.strip_suffix(':').is_some_and(|it| it.eq_ignore_ascii_case(kernel)))
    })?;
    Some((kernel, finite(words.next()?)?))
}

/// PETSc's newer rows: `4  57341.67  Rate (MB/s) 3.88`.
fn numbered_row(line: &str) -> Option<(usize, f64)> {
    let mut words = line.split_once("Rate (MB/s)")?.0.split_whitespace();
    Some((words.next()?.parse().ok()?, finite(words.next()?)?))
}

pub fn read(text: &str) -> Option<Log> {
    let mut log = Log { kind: LogKind::Stream, ..Log::default() };
    let (mut ranks, mut threads, mut unit, mut seen) = (None, None, 1.0, false);
    // Whether the counts belong to a run whose table has been read.
    let mut has_ended = false;
    for line in lines(text) {
        let count = |key| number_after(line, key).map(|count| count as usize);
        if line.contains("STREAM version") && has_ended {
            (ranks, threads, has_ended) = (None, None, false);
        }
        if line.contains("Running streams with") && !log.rates.is_empty() {
            log.note(LogFinding::OnlyFirstRead(LogKind::Stream));
            break;
        }
        if line.contains("STREAM version") || line.contains("Function") && line.contains("Rate") && line.contains("B/s")
        {
            unit = if line.contains("GB/s") { 1e3 } else { 1.0 };
            (seen, log.cut_off) = (true, true);
        } else if line.contains("Number of Threads") {
            has_ended = false;
            threads = line.rsplit_once('=').and_then(|(_, count)| count.trim().parse::<usize>().ok()).or(threads);
        } else if let Some(count) = count("Number of MPI processes").or(count("distributed across")) {
            (ranks, has_ended) = (Some(count), false);
        } else if let Some(elements) = count("Array size =") {
            log.array_bytes = log.array_bytes.into_iter().chain([(elements as u64).saturating_mul(8)]).min();
        } else if line.contains("Failed Validation") {
            log.note(LogFinding::FailedValidation);
        } else if let Some((kernel, rate)) = row(line).or(numbered_row(line).map(|(_, rate)| ("Triad", rate))) {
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
    if unit > 1.0 && text.contains("StarSTREAM") {
        log.note(LogFinding::RateOfOneProcess);
    }
    log.over_ranks = ranks.is_some();
    (seen || log.triad_mbs.is_some()).then_some(log)
}
