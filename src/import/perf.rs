//! `perf stat` with memory-controller events: plain or `-x`, with or without `-I`, `-A` or `--per-socket`.

use super::{finite, lines, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate};

/// Reads, then writes, as (event, umask) on Intel's servers.
const RAW_CODES: [&[(u64, u64)]; 2] = [
    &[(4, 0x03), (4, 0x0f), (5, 0xcf), (6, 0xcf), (3, 0x01)],
    &[(4, 0x0c), (4, 0x30), (5, 0xf0), (6, 0xf0), (3, 0x02)],
];
const NAMES: [&[&str]; 2] = [
    &[
        "cas_count_read",
        "cas_count.rd",
        "cas_count_sch0.rd",
        "cas_count_sch1.rd",
        "data_read",
        "/read/",
        "cas_cmd.rd",
        ".mem_read",
    ],
    &[
        "cas_count_write",
        "cas_count.wr",
        "cas_count_sch0.wr",
        "cas_count_sch1.wr",
        "data_write",
        "/write/",
        "cas_cmd.wr",
        ".mem_write",
    ],
];
const UNSPLIT_NAMES: [&str; 3] = ["cas_count.all", "data_total", "dram_channel_data_controller"];

/// 0 for reads, 1 for writes, 2 for both.
fn direction(event: &str) -> Option<usize> {
    let term = |key: &str| u64::from_str_radix(event.split_once(key)?.1.split([',', '/']).next()?, 16).ok();
    let code = term("event=0x").zip(term("umask=0x")).filter(|_| event.contains("imc"));
    let split = (0..2).find(|&way| {
        NAMES[way].iter().any(|name| event.contains(name)) || code.is_some_and(|code| RAW_CODES[way].contains(&code))
    });
    split.or(UNSPLIT_NAMES.iter().any(|name| event.contains(name)).then_some(2))
}

/// A count as perf prints it in any locale. Scaled counts have two decimals, and raw ones none.
fn count(word: &str) -> Option<f64> {
    word.chars().all(|letter| letter.is_ascii_digit() || ".,'".contains(letter)).then_some(())?;
    let decimals = word.rsplit_once(['.', ',']).map_or(0, |(_, tail)| if tail.len() == 3 { 0 } else { tail.len() });
    Some(finite(&word.replace(|letter: char| !letter.is_ascii_digit(), ""))? / 10f64.powi(decimals as i32))
}

struct CountLine {
    direction: usize,
    /// From a free-running PMU, which repeats the others' traffic.
    is_twin: bool,
    bytes: f64,
    stamp: Option<f64>,
    /// From the run-time column of `-x`, if the row is one counter's: perf adds up the times of those that it merges.
    running_seconds: Option<f64>,
}

fn row(line: &str) -> Option<CountLine> {
    let line = line.split('#').next().filter(|line| line.contains('_'))?.to_ascii_lowercase();
    let start = ["uncore_", "imc_free_running", "llc_misses.mem", "unc_m_", "amd_umc", "umc_cas", "dram_channel"]
        .iter()
        .filter_map(|prefix| line.find(prefix))
        .min()?;
    let (before, event) = line.split_at(start);
    let separator = before.chars().next_back()?;
    let is_csv = !separator.is_whitespace() || separator == '\t';
    let mut fields: Vec<&str> =
        if is_csv { before.split(separator).map(str::trim).collect() } else { before.split_whitespace().collect() };
    fields.retain(|field| !field.is_empty());
    let unit = fields
        .pop_if(|unit| ["mib", "bytes"].contains(unit))
        .map_or(64.0, |unit| if unit == "mib" { 1_048_576.0 } else { 1.0 });
    let bytes = count(fields.pop()?)? * unit;
    let is_one_unit = event.split('/').next().is_some_and(|pmu| pmu.ends_with(|it: char| it.is_ascii_digit()));
    let is_one_cpu = fields.last().is_some_and(|last| *last == "1" || last.starts_with("cpu"));
    let after_event = event
        .rsplit('/')
        .next()
        .filter(|_| is_csv && is_one_unit && is_one_cpu)
        .map(|rest| rest.split(separator).skip(1).filter_map(finite));
    let running_seconds =
        after_event.and_then(|mut numbers| Some(numbers.next()? / 1e9 / (numbers.next().unwrap_or(100.0) / 100.0)));
    let stamp = fields.first().filter(|first| first.contains('.')).and_then(|first| finite(first));
    Some(CountLine {
        direction: direction(event)?,
        is_twin: event.contains("free_running"),
        bytes,
        stamp,
        running_seconds,
    })
}

/// The time that the rows cover. Several intervals may be cut from the middle of a run.
fn seconds_covered(rows: &[CountLine]) -> Option<f64> {
    let mut stamps: Vec<f64> = rows.iter().filter_map(|row| row.stamp).collect();
    stamps.dedup();
    let running = rows.iter().filter_map(|row| row.running_seconds).reduce(f64::max);
    match stamps[..] {
        [] => running,
        [only] => running.or(Some(only).filter(|&only| only < 10.5)),
        [first, second, ..] if first > 1.5 * (second - first) => Some(stamps.last()? - first + (second - first)),
        [.., last] => Some(last),
    }
}

/// The seconds of a `duration_time` row that covers the whole run.
fn duration(line: &str) -> Option<f64> {
    let before = line.split_once("duration_time").map(|it| it.0).filter(|before| !before.contains('.'))?;
    let mut fields = before.split(|it: char| it.is_whitespace() || ",;".contains(it) && !before.contains(' '));
    Some(count(fields.rfind(|field| !["", "ns"].contains(field))?)? / 1e9)
}

pub fn read(text: &str) -> Option<Log> {
    let (mut rows, mut elapsed, mut lines) = (Vec::new(), None, lines(text));
    for line in lines.by_ref() {
        if line.contains("seconds time elapsed") {
            elapsed = line.split_whitespace().next().and_then(|seconds| finite(&seconds.replace(',', ".")));
            // Only the first run with memory events counts.
            if !rows.is_empty() {
                break;
            }
            elapsed = None;
        }
        elapsed = duration(line).or(elapsed);
        rows.extend(row(line));
    }
    let has_more = lines.any(|line| row(line).is_some());
    let mut log = Log { kind: LogKind::Perf, ..Log::default() };
    if rows.is_empty() {
        let was_refused = text.contains("<not counted>") || text.contains("<not supported>");
        log.note(if was_refused { LogFinding::PerfCouldNotCount } else { LogFinding::NoMemoryEvents });
        return (text.contains("Performance counter stats") && number_after(text, "Triad:").is_none()).then_some(log);
    }
    for is_repeat in [|row: &CountLine| row.is_twin, |row: &CountLine| row.direction == 2] {
        if !rows.iter().all(is_repeat) {
            rows.retain(|row| !is_repeat(row));
        }
    }
    let Some(seconds) = elapsed.or(seconds_covered(&rows)).filter(|seconds| seconds.is_normal() && *seconds > 0.0)
    else {
        log.note(LogFinding::NoElapsedTime);
        return Some(Log { cut_off: true, ..log });
    };
    for (direction, metric) in
        ["Memory read bandwidth", "Memory write bandwidth", "Memory bandwidth"].into_iter().enumerate()
    {
        let bytes = rows
            .iter()
            .filter(|row| direction == 2 || row.direction == direction)
            .map(|row| row.bytes)
            .reduce(|a, b| a + b);
        log.rates.extend(bytes.map(|bytes| Rate {
            name: "whole run".into(),
            metric: metric.into(),
            threads: None,
            mbs: bytes / seconds / 1e6,
            counted: true,
        }));
    }
    log.memory_bandwidth_mbs = log.rates.last().map(|total| total.mbs);
    if log.rates.len() == 2 {
        log.note(LogFinding::OneDirection);
    }
    if has_more {
        log.note(LogFinding::OnlyFirstRead(LogKind::Perf));
    }
    Some(log)
}
