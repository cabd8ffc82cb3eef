//! Intel's `pcm-memory`, drawn or as CSV: the rates of the system and of each socket, sample after sample.

use super::{Lines, finite, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate, SocketTraffic};
use crate::stats::{mean, most};
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// pcm's word for each, and our metric.
const DIRECTIONS: [(&str, &str); 3] =
    [("Read", "Memory read bandwidth"), ("Write", "Memory write bandwidth"), ("Memory", "Memory bandwidth")];

/// The samples of a log, in MB/s.
struct Samples {
    /// For each of [`DIRECTIONS`].
    system: [Vec<f64>; 3],
    sockets: BTreeMap<u32, Vec<f64>>,
    /// pcm prints -1 for a channel that it has no count of, and leaves it out of the sums.
    lacks_a_channel: bool,
}

fn drawn(lines: &Lines) -> Samples {
    static SOCKET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:NODE|SKT) *([0-9]{1,3}) Memory \(MB/s\) *: *([0-9.]+)").expect("a valid pattern")
    });
    static NEGATIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:Reads|Writes) *\(MB/s\) *: *-[0-9]").expect("a valid pattern"));
    let system = DIRECTIONS.map(|(direction, _)| {
        let key = format!("System {direction} Throughput(MB/s)");
        let rate = |line: &str| number_after(line[line.find("System ")?..].trim_end_matches("--|"), &key);
        lines.iter().filter_map(rate).collect()
    });
    let mut sockets: BTreeMap<u32, Vec<f64>> = BTreeMap::new();
    for found in lines.iter().flat_map(|line| SOCKET.captures_iter(line)) {
        if let Ok(socket) = found[1].parse() {
            sockets.entry(socket).or_default().extend(finite(&found[2]));
        }
    }
    Samples { system, sockets, lacks_a_channel: lines.iter().any(|line| NEGATIVE.is_match(line)) }
}

fn from_csv(lines: &Lines) -> Option<Samples> {
    fn cells(line: &str) -> impl Iterator<Item = &str> {
        line.trim_end_matches([',', ';']).split([',', ';', '\t']).map(|cell| cell.trim_matches([' ', '"']))
    }
    let header = lines.iter().find(|line| cells(line).next() == Some("Date") && line.contains("Memory (MB/s)"))?;
    let names: Vec<&str> = cells(header).collect();
    let whole_rows = Vec::from_iter(lines.iter().filter(|line| cells(line).count() == names.len()));
    let column = |index: usize| Vec::from_iter(whole_rows.iter().filter_map(|line| finite(cells(line).nth(index)?)));
    // The system's columns are the last to bear the bare words, and the sockets come in their order.
    let system = DIRECTIONS.map(|(direction, _)| names.iter().rposition(|name| *name == direction).map(column));
    let sockets = (0..names.len()).filter(|&index| names[index] == "Memory (MB/s)").take(64).map(column);
    let is_negative = |(name, cell): (&&str, &str)| name.starts_with("Ch") && finite(cell).is_some_and(|it| it < 0.0);
    Some(Samples {
        system: system.map(Option::unwrap_or_default),
        sockets: (0..).zip(sockets).collect(),
        lacks_a_channel: whole_rows.iter().any(|line| names.iter().zip(cells(line)).any(is_negative)),
    })
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Pcm, ..Log::default() };
    let Samples { system, sockets, lacks_a_channel } = from_csv(lines).unwrap_or_else(|| drawn(lines));
    for ((direction, metric), samples) in DIRECTIONS.into_iter().zip(system) {
        let Some((mbs, highest_mbs)) = mean(samples.iter().copied()).zip(most(samples.iter().copied())) else {
            continue;
        };
        log.rates.push(Rate { name: "whole run".into(), metric: metric.into(), mbs, counted: true, ..Rate::default() });
        if direction == "Memory" {
            log.memory_bandwidth_mbs = Some(mbs);
            if samples.len() > 1 {
                log.note(LogFinding::MeanOfSamples { samples: samples.len(), highest_mbs });
            }
        }
    }
    let traffic = |(socket, samples): (u32, Vec<f64>)| Some(SocketTraffic { socket, mbs: mean(samples)? });
    log.sockets = sockets.into_iter().filter_map(traffic).collect();
    if lacks_a_channel {
        log.partial = true;
        log.note(LogFinding::ChannelNotCounted);
    }
    log.cut_off = log.memory_bandwidth_mbs.is_none();
    (!log.rates.is_empty() || lines.mention("Memory Channel Monitoring")).then_some(log)
}
