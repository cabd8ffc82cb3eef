//! `perf stat` with memory events, in all its forms. The platform table says which events those are.

mod metrics;
mod row;
mod run;

use super::{Lines, finite, is_over_limit};
use crate::counters;
use crate::counters::event::Direction;
use crate::record::logs::{Interval, Log, LogFinding, LogKind, Rate};
use row::{Head, Row};
use run::{EventSet, Run};
use std::collections::HashMap;

/// Of different events. A node has a few hundred.
const EVENT_LIMIT: usize = 10_000;

struct MemoryEvent {
    set: EventSet,
    bytes_per_count: f64,
    channel: Option<String>,
    covers_socket: bool,
}

#[derive(Default)]
struct Reader<'a> {
    log: Log,
    run: Run,
    runs: usize,
    events: HashMap<(&'a str, Option<&'a str>), Option<MemoryEvent>>,
    metric_columns: metrics::Columns,
    has_old_xeon_codes: bool,
}

/// Whether channels that are named one by one cannot be all: there is only one, or their numbers have gaps.
fn are_a_part(channels: &[String]) -> bool {
    let numbers: Vec<usize> =
        channels.iter().filter_map(|name| name.rsplit(|it: char| !it.is_ascii_digit()).next()?.parse().ok()).collect();
    channels.len() == 1 || numbers.iter().any(|&number| number >= channels.len() && number < 64)
}

impl<'a> Reader<'a> {
    /// Says whether a row belongs to the run. Those without a stamp after the intervals only sum them up.
    fn enter(&mut self, head: Head) -> bool {
        if head.stamp.is_some()
            && !self.run.is_empty()
            && (head.stamp < self.run.last_stamp() || self.run.last_stamp().is_none())
        {
            self.finish_run();
        }
        head.stamp.is_some() || self.run.last_stamp().is_none()
    }

    fn add_row(&mut self, row: Row<'a>) {
        if !self.enter(row.head) {
            return;
        }
        if row.event.starts_with("duration_time") {
            self.run.seconds =
                self.run.seconds.or(row.count.map(|nanoseconds| nanoseconds / 1e9).filter(|&seconds| seconds > 0.0));
            return;
        }
        let key = (row.event, row.pmu);
        if self.events.len() < EVENT_LIMIT {
            self.events.entry(key).or_insert_with(|| {
                let known = counters::recognise(row.event, row.pmu)?;
                let known = if self.has_old_xeon_codes { known.on_old_xeon(row.event) } else { known };
                Some(MemoryEvent {
                    set: EventSet { name: known.set, direction: known.direction, is_hbm: known.is_hbm, is_rate: false },
                    bytes_per_count: known.bytes_per_count,
                    channel: known.channel,
                    covers_socket: known.covers_socket,
                })
            });
        }
        let Some(Some(MemoryEvent { set, bytes_per_count, channel, .. })) = self.events.get(&key) else { return };
        let Some(count) = row.count else {
            self.run.has_refusals = true;
            return;
        };
        let bytes = count * row.unit_bytes.map_or(*bytes_per_count, |bytes| bytes.copysign(*bytes_per_count));
        self.run.add(row.head, key, set, channel.as_ref(), bytes);
        if channel.is_some() && row.head.is_one_cpu {
            self.run.seconds = self.run.seconds.or(row.enabled_seconds);
        }
    }

    fn add_rates(&mut self, head: Head, rates: Vec<(Direction, f64)>) {
        for (direction, rate) in rates {
            if self.enter(head) {
                self.run.add(
                    head,
                    ("", None),
                    &EventSet { name: String::new(), direction, is_hbm: false, is_rate: true },
                    None,
                    rate,
                );
            }
        }
    }

    /// Adds a run's rates to the log, and for the first run all that is to be said about it.
    fn finish_run(&mut self) {
        let mut run = std::mem::take(&mut self.run);
        if run.is_empty() {
            return;
        }
        self.runs += 1;
        let is_unfinished = run.drop_unfinished_interval();
        let (memory, hbm) = (run.choose(false), run.choose(true));
        let main = if memory.total.is_empty() { &hbm.total } else { &memory.total };
        let lengths = run.lengths(&run.amounts(main)).or(run.has_rates(main).then(|| vec![1.0]));
        let lengths = lengths.filter(|lengths| lengths.iter().all(|seconds| seconds.is_normal() && *seconds > 0.0));
        if let Some(lengths) = &lengths {
            let parts = [
                ("Memory read bandwidth", memory.read.as_slice()),
                ("Memory write bandwidth", memory.write.as_slice()),
                ("Memory bandwidth", &memory.total),
                ("HBM bandwidth", &hbm.total),
            ];
            for (metric, sets) in parts.into_iter().filter(|(_, sets)| !sets.is_empty()) {
                let mbs = Interval::mean_mbs(&run.intervals(sets, lengths));
                self.log.rates.push(Rate {
                    name: format!("run {}", self.runs),
                    metric: metric.into(),
                    mbs,
                    counted: true,
                    ..Rate::default()
                });
            }
        }
        if self.runs > 1 {
            return;
        }
        let log = &mut self.log;
        log.cut_off = is_unfinished;
        log.counted_bytes = (!run.has_rates(main)).then(|| run.amounts(main).iter().sum());
        match lengths {
            Some(lengths) => {
                log.intervals = run.intervals(main, &lengths);
                let mbs = Interval::mean_mbs(&log.intervals);
                log.memory_bandwidth_mbs = Some(mbs);
                log.sockets = run.by_socket(main, mbs);
            }
            None => log.note(LogFinding::NoElapsedTime),
        }
        let channels: Vec<String> = run.channels(main).into_iter().cloned().collect();
        let are_sockets = self.events.values().flatten().all(|event| event.covers_socket);
        let are_a_part = !are_sockets && are_a_part(&channels);
        log.partial = run.has_refusals || run.is_one_direction(main) || are_a_part;
        let findings = [
            (!channels.is_empty()).then_some(LogFinding::NamedChannels { channels, are_a_part }),
            run.is_one_direction(main).then_some(LogFinding::OneDirection),
            run.has_refusals.then_some(LogFinding::SomeNotCounted),
            (run.has_rates(main) && log.intervals.len() > 1).then_some(LogFinding::MetricsOverIntervals),
            run.has_repeats.then_some(LogFinding::EventRepeated),
        ];
        findings.into_iter().flatten().for_each(|finding| log.note(finding));
    }

    fn add_line(&mut self, line: &'a str) {
        if line.contains("seconds time elapsed") {
            if self.run.last_stamp().is_none() {
                let seconds = line.split_whitespace().next().and_then(|seconds| finite(&seconds.replace(',', ".")));
                self.run.seconds = seconds.or(self.run.seconds);
            }
            self.finish_run();
        } else if line.starts_with("# started on")
            || line.contains("Performance counter stats") && self.run.last_stamp().is_none()
        {
            self.finish_run();
        } else if let Some(row) = row::parse(line) {
            self.add_row(row);
        } else if let Some(columns) = metrics::header(line) {
            self.metric_columns = columns;
        } else if let Some((head, rates)) = metrics::rates(line, &self.metric_columns) {
            self.add_rates(head, rates);
        }
    }
}

pub fn read(lines: &Lines) -> Option<Log> {
    let has_old_xeon_codes = lines.mention("umask=") && lines.iter().any(counters::has_old_xeon_code);
    let mut reader = Reader { has_old_xeon_codes, ..Reader::default() };
    for line in lines.iter() {
        reader.add_line(line);
        reader.log.has_too_many_intervals = reader.run.size() > super::ROW_LIMIT;
        if is_over_limit(&reader.log) {
            return Some(reader.log);
        }
    }
    let is_text = lines.mention("Performance counter stats");
    let has_no_end = is_text && !lines.mention("seconds time elapsed") && reader.run.last_stamp().is_none();
    reader.finish_run();
    let mut log = Log { kind: LogKind::Perf, ..reader.log };
    match reader.runs {
        0 => {
            let was_refused = lines.mention("<not counted>") || lines.mention("<not supported>");
            log.note(if was_refused { LogFinding::PerfCouldNotCount } else { LogFinding::NoMemoryEvents });
            let has_rows =
                lines.mention("\"counter-value\"") || lines.mention("# started on") && !reader.events.is_empty();
            return (is_text || has_rows || reader.events.values().any(Option::is_some)).then_some(log);
        }
        1 => log.rates.iter_mut().for_each(|rate| rate.name = "whole run".into()),
        _ => log.note(LogFinding::SeveralRuns),
    }
    log.cut_off |= has_no_end;
    if lines.mention("Performance counter stats for 'CPU(s)") {
        log.partial = true;
        log.note(LogFinding::SomeSockets);
    }
    Some(log)
}
