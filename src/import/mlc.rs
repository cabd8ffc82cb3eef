//! Intel's Memory Latency Checker: the peak bandwidths of `mlc`, `--max_bandwidth` and `--peak_injection_bandwidth`.

use super::{Lines, finite, is_over_limit};
use crate::record::logs::{Log, LogFinding, LogKind, Rate};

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

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Mlc, ..Log::default() };
    for rate in lines.iter().filter_map(row) {
        log.rates.push(rate);
        if is_over_limit(&log) {
            break;
        }
    }
    if log.rates.is_empty() {
        log.note(LogFinding::NoPeakRows);
        return lines.mention("Memory Latency Checker").then_some(log);
    }
    log.triad_mbs = log.rates.iter().find(|rate| rate.metric == "Triad").map(|rate| rate.mbs);
    log.cut_off = log.triad_mbs.is_none();
    let mut options =
        lines.iter().filter_map(|line| line.strip_prefix("Command line parameters:")).flat_map(str::split_whitespace);
    if let Some(option) = options.find(|word| NARROWING_OPTIONS.iter().any(|option| word.starts_with(option))) {
        log.note(LogFinding::NarrowedBy(format!("{option:.40}")));
    }
    Some(log)
}
