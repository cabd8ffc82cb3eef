//! `likwid-perfctr` and `likwid-mpirun` tables, drawn or as CSV, and `likwid-bench`.

use super::{finite, lines, number_after};
use crate::record::logs::{Log, LogFinding, LogKind, Rate};
use crate::thresholds;

const UNIT: &str = " [MBytes/s]";
/// Also as LIKWID 3 and Knights Landing have it.
const MEMORY: [&str; 3] = ["Memory bandwidth", "Memory BW", "DDR Memory bandwidth"];
const BENCH: &str = "likwid-bench";
const BENCH_IN_CACHE: &str = "likwid-bench, in cache";

/// The metric, whether it is a STAT row, its value over all threads, and the number of threads.
fn bandwidth_row(line: &str) -> Option<(&str, bool, f64, usize)> {
    let (name, rest) = line.split_at(line.find(UNIT)? + UNIT.len());
    let metric = name.rsplit(['|', ',']).next()?.trim().trim_end_matches(UNIT);
    let mut cells = rest.split(['|', ',']).map(str::trim);
    let is_stat = cells.next()? == "STAT";
    // A socket's counters sit on one of its threads and the others show 0, so only the sum means the node.
    let values: Vec<f64> = cells.filter_map(finite).take(if is_stat { 1 } else { usize::MAX }).collect();
    (!values.is_empty()).then(|| (metric, is_stat, values.iter().sum(), values.len()))
}

fn region(line: &str) -> Option<&str> {
    let name = line.strip_prefix("TABLE,").unwrap_or(line).strip_prefix("Region")?.trim_start_matches([' ', ':']);
    name.split(',').next().filter(|&name| name != "Info" && !name.is_empty())
}

pub fn read(text: &str) -> Option<Log> {
    let mut log = Log { kind: LogKind::Likwid, ..Log::default() };
    let (mut name, mut test, mut threads, mut seen) = ("whole run", BENCH, None, false);
    let mut bench = BENCH;
    // Where the last table of single threads starts, for its STAT table to replace it.
    let mut table_start = 0;
    for line in lines(text) {
        if line.contains("Runtime (RDTSC)") && !line.contains("STAT") {
            (seen, table_start) = (true, log.rates.len());
        }
        if let Some((metric, is_stat, mbs, columns)) = bandwidth_row(line) {
            let mut table = log.rates.iter_mut().skip(table_start).rev().take(64);
            match table.find(|rate| is_stat && rate.counted && rate.metric == metric && rate.name == name) {
                Some(rate) => rate.mbs = mbs,
                None => log.rates.push(Rate {
                    name: name.into(),
                    metric: metric.into(),
                    threads: (!is_stat).then_some(columns),
                    mbs,
                    counted: true,
                }),
            }
        } else if let Some(mbs) = line.starts_with("MByte/s:").then(|| number_after(line, "MByte/s")).flatten() {
            log.rates.push(Rate { name: test.into(), metric: bench.into(), threads, mbs, counted: false });
            log.cut_off = false;
        } else if line.contains("LIKWID MICRO BENCHMARK") || line.starts_with("CPU name:") {
            (seen, log.cut_off) = (true, line.contains("LIKWID"));
        } else if let Some(bytes) = number_after(line, "Size (Byte)") {
            bench = if bytes < thresholds::BENCH_IN_CACHE as f64 { BENCH_IN_CACHE } else { BENCH };
        } else if let Some(kernel) = line.strip_prefix("Test:") {
            test = kernel.trim();
        } else if line.starts_with("Using") && line.ends_with("threads") {
            threads = number_after(line, "Using").map(|count| count as usize);
        } else {
            name = region(line).unwrap_or(name);
        }
    }
    let last = lines(text).last().unwrap_or("");
    log.cut_off |= last.starts_with('|') || seen && !text.contains("Runtime (RDTSC)") && log.rates.is_empty();
    let first = |metrics: &[&str]| log.rates.iter().find(|it| metrics.contains(&it.metric.as_str())).map(|it| it.mbs);
    log.memory_bandwidth_mbs = first(&[BENCH]).or(first(&MEMORY));
    log.findings.extend(remarks(&log).map(Into::into));
    // A banner alone does not claim the file: it may only wrap a STREAM run.
    (!log.rates.is_empty() || seen && !text.contains("Triad:")).then_some(log)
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
