//! `likwid-perfctr` and `likwid-mpirun` tables, drawn or as CSV, and `likwid-bench`.

use super::{Lines, finite, is_over_limit, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate, Settings};
use crate::thresholds;
use std::collections::BTreeSet;

const UNIT: &str = " [MBytes/s]";
/// Also as LIKWID 3 and CPUs with HBM have it.
const MEMORY: [&str; 4] = ["Memory bandwidth", "Memory BW", "DDR Memory bandwidth", "DDR bandwidth"];
/// Zen 3 has too few counters for all its channels, so each of two groups counts half.
const SOME_CHANNELS: &str = "Memory bandwidth (channels ";
const BENCH: &str = "likwid-bench";
const BENCH_IN_CACHE: &str = "likwid-bench, in cache";

struct BandwidthRow<'a> {
    metric: &'a str,
    is_stat: bool,
    /// Over all threads. `None` if no cell has a number.
    mbs: Option<f64>,
    columns: usize,
}

fn bandwidth_row(line: &str) -> Option<BandwidthRow<'_>> {
    let (name, rest) = line.split_at(line.find(UNIT)? + UNIT.len());
    let metric = name.rsplit(['|', ',']).next()?.trim().trim_end_matches(UNIT);
    let mut cells = rest.split(['|', ',']).map(str::trim);
    let is_stat = cells.next()? == "STAT";
    // A socket's counters sit on one of its threads and the others show 0, so only the sum means the node.
    let values: Vec<f64> = cells.filter_map(finite).take(if is_stat { 1 } else { usize::MAX }).collect();
    let mbs = (!values.is_empty()).then(|| values.iter().sum());
    (metric.len() < 100 && rest.contains(['|', ','])).then_some(BandwidthRow {
        metric,
        is_stat,
        mbs,
        columns: values.len(),
    })
}

fn region(line: &str) -> Option<&str> {
    let name = line.strip_prefix("TABLE,").unwrap_or(line).strip_prefix("Region")?.trim_start_matches([' ', ':']);
    name.split(',').next().filter(|&name| name != "Info" && (1..200).contains(&name.len()))
}

pub fn read(lines: &Lines) -> Option<Log> {
    let mut log = Log { kind: LogKind::Likwid, ..Log::default() };
    let (mut name, mut test, mut threads, mut seen) = ("whole run", BENCH, None, false);
    let mut bench = BENCH;
    let mut settings = Settings::default();
    // Where the last table of single threads starts, for its STAT table to replace it.
    let mut table_start = 0;
    let mut without_value = BTreeSet::new();
    for line in lines.iter() {
        if is_over_limit(&log) {
            break;
        }
        if line.contains("Runtime (RDTSC)") && !line.contains("STAT") {
            (seen, table_start) = (true, log.rates.len());
        }
        if let Some(BandwidthRow { metric, is_stat, mbs, columns }) = bandwidth_row(line) {
            let Some(mbs) = mbs else {
                without_value.insert(metric);
                continue;
            };
            let mut table = log.rates.iter_mut().skip(table_start).rev().take(64);
            match table.find(|rate| is_stat && rate.counted && rate.metric == metric && rate.name == name) {
                Some(rate) => rate.mbs = mbs,
                None => log.rates.push(Rate {
                    name: name.into(),
                    metric: metric.into(),
                    threads: (!is_stat).then_some(columns),
                    mbs,
                    counted: true,
                    settings: None,
                }),
            }
        } else if let Some(mbs) = line.starts_with("MByte/s:").then(|| number_after(line, "MByte/s")).flatten() {
            let settings = Some(std::mem::take(&mut settings));
            log.rates.push(Rate { name: test.into(), metric: bench.into(), threads, mbs, counted: false, settings });
            log.cut_off = false;
        } else if line.contains("LIKWID MICRO BENCHMARK") || line.starts_with("CPU name:") {
            (seen, log.cut_off) = (true, line.contains("LIKWID"));
        } else if let Some(bytes) = number_after(line, "Size (Byte)") {
            bench = if bytes < thresholds::BENCH_IN_CACHE as f64 { BENCH_IN_CACHE } else { BENCH };
            settings.array_bytes = Some(bytes as u64);
        } else if line.starts_with("Using") && line.ends_with("work groups") {
            settings.work_groups = number_after(line, "Using").map(|count| count as usize);
        } else if let Some(kernel) = line.strip_prefix("Test:").filter(|kernel| kernel.len() < 200) {
            test = kernel.trim();
        } else if line.starts_with("Using") && line.ends_with("threads") {
            threads = number_after(line, "Using").map(|count| count as usize);
        } else {
            name = region(line).unwrap_or(name);
        }
    }
    let last = lines.all.last().unwrap_or(&"");
    log.cut_off |= last.starts_with('|') || seen && !lines.mention("Runtime (RDTSC)") && log.rates.is_empty();
    let first = |metrics: &[&str]| log.rates.iter().find(|it| metrics.contains(&it.metric.as_str())).map(|it| it.mbs);
    let (memory, hbm) =
        (first(&MEMORY).filter(|&mbs| mbs > 0.0), log.rates.iter().find(|it| it.is_of_hbm()).map(|it| it.mbs));
    log.memory_bandwidth_mbs = first(&[BENCH]).or(memory).or(hbm).or(first(&MEMORY));
    if log.memory_bandwidth_mbs.is_none() {
        add_up_channels(&mut log);
    }
    log.findings.extend(remarks(&log).filter(|_| without_value.is_empty() || !log.rates.is_empty()).map(Into::into));
    if has_several_runs(&log) {
        log.note(LogFinding::SeveralRuns);
    }
    if !without_value.is_empty() {
        log.note(LogFinding::NoValue(without_value.into_iter().take(20).map(String::from).collect()));
    }
    (!log.rates.is_empty() || seen).then_some(log)
}

/// The first region's traffic, from the groups that each count some of the channels.
fn add_up_channels(log: &mut Log) {
    let mut parts = log.rates.iter().filter(|rate| rate.metric.starts_with(SOME_CHANNELS));
    let Some(first) = parts.next() else { return };
    let second = parts.find(|rate| rate.name == first.name && rate.metric != first.metric);
    log.memory_bandwidth_mbs = Some(first.mbs + second.map_or(0.0, |rate| rate.mbs));
    log.partial = second.is_none();
    if log.partial {
        let channels = vec![first.metric["Memory bandwidth (".len()..].trim_end_matches(')').into()];
        log.note(LogFinding::NamedChannels { channels, are_a_part: true });
    }
}

/// Whether the first region's traffic was counted more than once.
fn has_several_runs(log: &Log) -> bool {
    let mut counts = log.rates.iter().filter(|rate| MEMORY.contains(&rate.metric.as_str()));
    let Some(first) = counts.next() else { return false };
    log.memory_bandwidth_mbs == Some(first.mbs)
        && counts.any(|rate| rate.name == first.name && rate.metric == first.metric)
}

fn remarks(log: &Log) -> Option<LogFinding> {
    let regions = log.rates.iter().filter(|rate| MEMORY.contains(&rate.metric.as_str()));
    let (first, highest) = (regions.clone().next(), regions.max_by(|a, b| a.mbs.total_cmp(&b.mbs)));
    if let Some((first, highest)) = first.zip(highest).filter(|(first, highest)| first.name != highest.name) {
        Some(LogFinding::BusiestRegion { first: first.name.clone(), busiest: highest.name.clone(), mbs: highest.mbs })
    } else if log.rates.iter().any(|rate| rate.metric == BENCH_IN_CACHE) {
        Some(LogFinding::SmallWorkingSet { under_bytes: thresholds::BENCH_IN_CACHE })
    } else {
        log.rates.is_empty().then_some(LogFinding::NoBandwidthRows)
    }
}
