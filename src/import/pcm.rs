//! Intel's `pcm-memory`, drawn or as CSV: the whole system's rates, sample after sample.

use super::{Lines, finite, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate};
use crate::stats::{mean, most};

/// pcm's word for each, and our metric.
const DIRECTIONS: [(&str, &str); 3] =
    [("Read", "Memory read bandwidth"), ("Write", "Memory write bandwidth"), ("Memory", "Memory bandwidth")];

fn drawn(lines: &Lines, direction: &str) -> Vec<f64> {
    let key = format!("System {direction} Throughput(MB/s)");
    lines.iter().filter_map(|line| number_after(line[line.find("System ")?..].trim_end_matches("--|"), &key)).collect()
}

/// The system's columns are the last to bear the bare words.
fn from_csv(lines: &Lines, direction: &str) -> Option<Vec<f64>> {
    fn cells(line: &str) -> impl Iterator<Item = &str> {
        line.trim_end_matches([',', ';']).split([',', ';']).map(str::trim)
    }
    let header = lines.iter().find(|line| line.starts_with("Date") && line.contains("Memory (MB/s)"))?;
    let names: Vec<&str> = cells(header).collect();
    let column = names.iter().rposition(|name| *name == direction)?;
    let whole_rows = lines.iter().filter(|line| cells(line).count() == names.len());
    Some(whole_rows.filter_map(|line| finite(cells(line).nth(column)?)).collect())
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Pcm, ..Log::default() };
    for (direction, metric) in DIRECTIONS {
        let samples = from_csv(lines, direction).unwrap_or_else(|| drawn(lines, direction));
        let Some((mbs, highest_mbs)) = mean(samples.iter().copied()).zip(most(samples.iter().copied())) else {
            continue;
        };
        log.rates.push(Rate { name: "whole run".into(), metric: metric.into(), threads: None, mbs, counted: true });
        if direction == "Memory" {
            log.memory_bandwidth_mbs = Some(mbs);
            if samples.len() > 1 {
                log.note(LogFinding::MeanOfSamples { samples: samples.len(), highest_mbs });
            }
        }
    }
    log.cut_off = log.memory_bandwidth_mbs.is_none();
    (!log.rates.is_empty() || lines.mention("Memory Channel Monitoring")).then_some(log)
}
