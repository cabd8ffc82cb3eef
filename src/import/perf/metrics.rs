//! `perf stat --metric-only`, which prints rates and no counts.

use super::row::{self, Head};
use crate::counters::event::Direction;

/// perf's metrics of memory bandwidth, all in MB/s.
const METRICS: [(&str, Direction); 6] = [
    ("memory_bandwidth_read", Direction::Read),
    ("memory_bandwidth_write", Direction::Write),
    ("memory_bandwidth_total", Direction::Both),
    ("umc_mem_read_bandwidth", Direction::Read),
    ("umc_mem_write_bandwidth", Direction::Write),
    ("umc_mem_bandwidth", Direction::Both),
];

/// For each column of values, its direction if it is memory's.
pub type Columns = Vec<Option<Direction>>;

fn direction(name: &str) -> Option<Direction> {
    METRICS.iter().find(|(known, _)| *known == name).map(|(_, direction)| *direction)
}

pub fn header(line: &str) -> Option<Columns> {
    let line = Some(line)
        .filter(|line| line.contains("_bandwidth") && !line.contains(|it: char| it.is_ascii_digit() || it == '{'))?;
    let is_name = |word: &&str| {
        !["", "#", "time", "socket", "node", "cpus", "ctrs", "cpu", "CPU"].contains(word) && !word.contains(['/', '%'])
    };
    let columns: Columns = line.split([' ', '\t', ',', ';']).filter(is_name).map(direction).collect();
    columns.iter().any(Option::is_some).then_some(columns)
}

/// A line's rates, in bytes a second.
pub fn rates<'a>(line: &'a str, columns: &Columns) -> Option<(Head<'a>, Vec<(Direction, f64)>)> {
    if line.starts_with('{') {
        let rate = |(name, direction): &(&str, Direction)| {
            Some((*direction, 1e6 * row::json_number(line, &format!("MB/s  {name}"))?))
        };
        return line.contains("MB/s").then(|| (row::json_head(line), METRICS.iter().filter_map(rate).collect()));
    }
    let separators: &[char] = if line.ends_with(',') { &[',', ' '] } else { &[' ', '\t', ';'] };
    let fields: Vec<&str> =
        Some(line).filter(|_| !columns.is_empty())?.split(separators).filter(|it| !it.is_empty()).collect();
    let (head, values) = row::split_head(&fields, columns.len());
    let values: Vec<f64> = values.iter().map(|value| row::count(value)).collect::<Option<_>>()?;
    let rates = columns.iter().zip(&values).filter_map(|(direction, mbs)| Some(((*direction)?, 1e6 * mbs)));
    (values.len() == columns.len()).then(|| (head, rates.collect()))
}
