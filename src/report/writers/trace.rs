//! A trace in Chrome's event format: one process for each node, with its phases as slices and all else as counters.

use crate::record::{Check, Phase, Record, Sample};
use crate::report::wording;
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// For each node.
const MOST_FUNCTIONS: usize = 8;
const MOST_REGIONS: usize = 32;
/// Of all nodes together, which viewers can still open. Beyond that, a value is the mean of several samples.
const MOST_VALUES: usize = 500_000;

fn microseconds(seconds: f64) -> i64 {
    (1e6 * seconds).round() as i64
}

fn slice(phase: &Phase, check: &Check) -> Value {
    let name = match (phase.is_setup, &check.estimate) {
        (true, _) => "set-up".into(),
        (_, Some(_)) => phase.bound.to_string(),
        _ => wording::verdict(phase.verdict),
    };
    let start = microseconds(phase.start_seconds);
    json!({"ph": "X", "tid": 1, "cat": "phase", "name": name, "ts": start,
        "dur": microseconds(phase.start_seconds + phase.seconds) - start,
        "args": {"verdict": phase.verdict, "busy cores": phase.busy_cores, "GB/s loaded, estimated": phase.loaded_gbs}})
}

/// Each counter that has a value in a sample. One that has none keeps its last in a viewer, so an estimate comes with its upper end.
fn counters(record: &Record, check: &Check, sample: &Sample) -> Vec<(String, f64)> {
    let mut all = vec![("busy cores".into(), sample.busy_cores())];
    for traffic in sample.sockets.iter().map(|socket| &socket.traffic) {
        all.extend(
            traffic.total_gbs.map(|gbs| (format!("GB/s {}, socket {}", wording::counted(record), traffic.socket), gbs)),
        );
    }
    if let Some(estimate) = &sample.estimate {
        let of = |place: Option<usize>| {
            estimate.by_function.iter().filter(|it| place.is_none() || it.0 == place).map(|it| it.1).sum()
        };
        all.extend([("GB/s loaded, estimated".into(), of(None)), ("GB/s loaded, upper end".into(), estimate.high)]);
        let loading =
            check.functions.iter().enumerate().filter(|(_, it)| it.loaded_gbs > Some(0.0)).take(MOST_FUNCTIONS);
        all.extend(loading.map(|(place, it)| (format!("{}: GB/s loaded, estimated", it.symbol.name), of(Some(place)))));
    }
    all
}

fn events(record: &Record, check: &Check, most_values: usize) -> Vec<Value> {
    let modelled = if record.model.is_some() { " (modelled)" } else { "" };
    let mut events = vec![
        json!({"ph": "M", "name": "process_name", "args": {"name": format!("{}{modelled}", record.machine.host)}}),
        json!({"ph": "M", "tid": 1, "name": "thread_name", "args": {"name": format!("phases of {}", wording::program(check))}}),
    ];
    events.extend(check.phases.iter().map(|phase| slice(phase, check)));
    let was_timed =
        |number: u32| check.samples.iter().flat_map(|sample| &sample.region_seconds).any(|it| it.0 == number);
    let mut regions = Vec::from_iter(&check.regions);
    regions.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    regions.truncate(MOST_REGIONS);
    regions.retain(|region| region.number.is_some_and(was_timed));
    let values = |sample: &Sample| {
        let shares = regions.iter().map(|region| {
            let open = sample.region_seconds.iter().find(|it| Some(it.0) == region.number).map_or(0.0, |it| it.1);
            (format!("{}: share of time in the region", region.name), open / sample.seconds)
        });
        Vec::from_iter(counters(record, check, sample).into_iter().chain(shares).filter(|(_, value)| value.is_finite()))
    };
    let joined =
        (check.samples.len() * check.samples.first().map_or(0, |it| values(it).len())).div_ceil(most_values).max(1);
    let last = check
        .samples
        .chunks(joined)
        .next_back()
        .map(|samples| (samples, samples[0].start_seconds + samples.iter().map(|it| it.seconds).sum::<f64>()));
    for (samples, seconds) in
        check.samples.chunks(joined).map(|samples| (samples, samples[0].start_seconds)).chain(last)
    {
        let mut sums = BTreeMap::<String, [f64; 2]>::new();
        for (sample, (name, value)) in
            samples.iter().flat_map(|it| values(it).into_iter().map(move |value| (it, value)))
        {
            let [sum, seconds] = sums.entry(name).or_default();
            *sum += value * sample.seconds;
            *seconds += sample.seconds;
        }
        let counter = |(name, [sum, time]): (String, [f64; 2])| json!({"ph": "C", "name": name, "ts": microseconds(seconds), "args": {"value": sum / time}});
        events.extend(sums.into_iter().filter(|(_, [_, time])| *time > 0.0).map(counter));
    }
    events
}

/// Each node's time counts from the start of its own run.
pub fn write(records: &[Record]) -> String {
    let mut lines = Vec::new();
    for (pid, (record, check)) in
        (1_u32..).zip(records.iter().filter_map(|record| Some((record, record.check.as_ref()?))))
    {
        for mut event in events(record, check, MOST_VALUES.div_ceil(records.len())) {
            event["pid"] = pid.into();
            lines.push(event.to_string());
        }
    }
    format!("{{\"displayTimeUnit\": \"ms\", \"traceEvents\": [\n{}\n]}}\n", lines.join(",\n"))
}
