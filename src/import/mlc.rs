//! Intel's Memory Latency Checker: its peak bandwidths, and the matrix of bandwidths between NUMA nodes.

use super::{Lines, finite, is_over_limit};
use crate::record::logs::{Log, LogFinding, LogKind, Rate, Settings};

/// These choose the CPUs or the size of the buffers.
const NARROWING_OPTIONS: [&str; 4] = ["-k", "-m", "-b", "-o"];

fn row(line: &str) -> Option<Rate> {
    let (label, value) = line.rsplit_once(':').filter(|(label, _)| label.len() < 30)?;
    let metric = match label.trim().to_lowercase() {
        label if label.starts_with("stream-triad") => "Triad".into(),
        label if label.starts_with("all reads") => "All reads".into(),
        label => Some(label).filter(|it| it.contains("write") && (it.starts_with("all ") || it.contains(":1 read")))?,
    };
    Some(Rate { name: "MLC".into(), metric, mbs: finite(value.split_whitespace().next()?)?, ..Rate::default() })
}

/// The NUMA nodes that head the columns of a matrix.
fn matrix_header(line: &str) -> Option<Vec<u32>> {
    let (words, nodes) = line.split_at(line.find(|letter: char| letter.is_ascii_digit())?);
    let is_header = ["Numa node", "Socket"].contains(&words.trim());
    nodes.split_whitespace().map(|node| node.parse().ok()).collect::<Option<_>>().filter(|_| is_header)
}

/// The rates of one NUMA node's cores from the memory of each node in `columns`.
fn matrix_row(line: &str, columns: &[u32]) -> Vec<Rate> {
    let mut cells = line.split_whitespace();
    let Some(cores) = cells.next().and_then(|node| node.parse::<u32>().ok()) else { return Vec::new() };
    let rate = |(&memory, cell): (&u32, &str)| {
        Some(Rate {
            name: format!("cores of node {cores}, memory of node {memory}"),
            metric: if memory == cores { Rate::LOCAL } else { Rate::REMOTE }.into(),
            mbs: finite(cell).filter(|&mbs| mbs > 0.0)?,
            ..Rate::default()
        })
    };
    columns.iter().zip(cells).filter_map(rate).collect()
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Mlc, ..Log::default() };
    let mut settings = Settings::default();
    // The matrix of latencies looks the same, so only the title tells.
    let mut is_in_matrix = false;
    let mut columns = Vec::new();
    for line in lines.iter() {
        let mut rates = Vec::from_iter(row(line));
        if let Some(options) = line.strip_prefix("Command line parameters:") {
            settings.variant = Some(format!("{:.80}", options.trim()));
        } else if line.contains("Memory Latency Checker") {
            settings = Settings::default();
        } else if line.starts_with("Measuring") {
            is_in_matrix = line.contains("Bandwidths between");
            columns.clear();
        } else if let Some(header) = matrix_header(line).filter(|_| is_in_matrix) {
            columns = header;
            is_in_matrix = false;
        } else if line.starts_with(|letter: char| letter.is_ascii_digit()) {
            rates.extend(matrix_row(line, &columns));
        } else {
            columns.clear();
        }
        log.rates.extend(rates.into_iter().map(|rate| Rate { settings: Some(settings.clone()), ..rate }));
        if is_over_limit(&log) {
            break;
        }
    }
    log.triad_mbs = log.rates.iter().find(|rate| rate.metric == "Triad").map(|rate| rate.mbs);
    if log.rates.iter().any(|rate| rate.name == "MLC") {
        log.cut_off = log.triad_mbs.is_none();
    } else {
        log.note(LogFinding::NoPeakRows);
    }
    if log.rates.is_empty() {
        return lines.mention("Memory Latency Checker").then_some(log);
    }
    let mut options =
        lines.iter().filter_map(|line| line.strip_prefix("Command line parameters:")).flat_map(str::split_whitespace);
    if let Some(option) = options.find(|word| NARROWING_OPTIONS.iter().any(|option| word.starts_with(option))) {
        log.note(LogFinding::NarrowedBy(format!("{option:.40}")));
    }
    Some(log)
}
