//! An application over time.

use super::{Inputs, has_values, labelled, series};
use crate::record::{Check, Estimate, Sample, SampleEstimate, Verdict};
use crate::report::sentences::estimate::title_of;
use crate::report::wording;
use crate::text::{gbs, percent};
use memsat_plots::{Axis, Figure, Guide, Panel, Scale, Series, Style};

const FUNCTIONS_DRAWN: usize = 5;
const BROAD_STEPS: f64 = 16.0;
const MOST_BROAD_STEPS: f64 = 100.0;

/// A sample is a mean over its time, so it is drawn as a step.
fn steps(label: String, check: &Check, value: impl Fn(&Sample) -> Option<f64>) -> Series {
    let step = |sample: &Sample| [0.0, sample.seconds].map(|after| (sample.start_seconds + after, value(sample), None));
    series(label, Style::Line, check.samples.iter().flat_map(step))
}

/// The same in means over several samples, since each catches only a part of an application's iteration.
fn broad_steps(label: String, check: &Check, value: impl Fn(&SampleEstimate) -> f64) -> Series {
    let width = (check.seconds / BROAD_STEPS).min(1.0).max(check.seconds / MOST_BROAD_STEPS);
    let step = |samples: &[Sample]| {
        let seconds: f64 = samples.iter().map(|sample| sample.seconds).sum();
        let mean = samples.iter().map(|it| Some(value(it.estimate.as_ref()?) * it.seconds / seconds)).sum();
        [0.0, seconds].map(|after| (samples[0].start_seconds + after, mean, None))
    };
    let belong = |a: &Sample, b: &Sample| (a.start_seconds / width).floor() == (b.start_seconds / width).floor();
    series(label, Style::Line, check.samples.chunk_by(belong).flat_map(step))
}

/// The estimated loads, stacked by function, under the upper end of its range.
fn by_function(check: &Check) -> Vec<Series> {
    let mut top = Vec::from_iter(check.functions.iter().enumerate().filter(|(_, it)| it.loaded_gbs > Some(0.0)));
    top.sort_by(|(_, a), (_, b)| b.loaded_gbs.unwrap_or(0.0).total_cmp(&a.loaded_gbs.unwrap_or(0.0)));
    top.truncate(FUNCTIONS_DRAWN);
    let layer = |place: Option<usize>| top.iter().position(|&(own, _)| Some(own) == place).unwrap_or(top.len());
    let area = |highest: usize| {
        let label =
            top.get(highest).map_or(if top.is_empty() { "estimated" } else { "all others" }, |(_, it)| &it.symbol.name);
        let sum = |estimate: &SampleEstimate| {
            estimate.by_function.iter().filter(|it| layer(it.0) <= highest).map(|it| it.1).sum()
        };
        Series { style: Style::Area, ..broad_steps(label.into(), check, sum) }
    };
    let upper_end = broad_steps("upper end of the estimate".into(), check, |estimate| estimate.high);
    (0..=top.len()).rev().map(area).chain([upper_end]).collect()
}

/// The part of the ceiling that its writes leave for loads.
fn ceiling_of_loads(estimate: &Estimate) -> Option<f64> {
    let read_share = estimate.loaded_gbs.zip(estimate.written_gbs).map(|(loaded, written)| loaded / (loaded + written));
    Some(estimate.ceiling_gbs? * read_share.filter(|&share| share > 0.0).unwrap_or(1.0))
}

pub fn timeline(inputs: &Inputs) -> Option<Figure> {
    let (mut traffic, mut busy, mut guides, mut sources) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (owner, record, check) in
        inputs.records.iter().filter_map(|(owner, record)| Some((owner, record, record.check.as_ref()?)))
    {
        if inputs.records.len() == 1 {
            traffic.extend(by_function(check));
        } else {
            traffic.push(broad_steps(labelled(owner, "estimated"), check, |it| {
                it.by_function.iter().map(|it| it.1).sum()
            }));
        }
        for (index, socket) in check.sockets.iter().enumerate() {
            let label = labelled(owner, &format!("socket {}, {}", socket.traffic.socket, wording::counted(record)));
            traffic.push(steps(label, check, |sample| sample.sockets.get(index)?.traffic.total_gbs));
        }
        if !check.is_counted() {
            traffic.push(steps(labelled(owner, "last-level misses, a lower bound"), check, |sample| {
                sample.core.as_ref()?.memory_reads_gbs
            }));
        }
        let nearest =
            check.sockets.iter().max_by(|a, b| a.peak_share.unwrap_or(0.0).total_cmp(&b.peak_share.unwrap_or(0.0)));
        let counted = nearest.and_then(|socket| socket.ceiling_gbs).map(|gbs| (gbs, "ceiling for its mix"));
        let estimated = check.estimate.as_ref().and_then(ceiling_of_loads).map(|gbs| (gbs, "ceiling for its loads"));
        if let Some((ceiling, name)) = counted.or(estimated).filter(|_| guides.is_empty()) {
            let share = check.thresholds.ceiling_share;
            guides = vec![
                Guide::Horizontal(ceiling, format!("{name}: {}", gbs(ceiling))),
                Guide::Horizontal(share * ceiling, format!("{} of it", percent(share))),
            ];
        }
        busy.push(steps(labelled(owner, "busy cores"), check, |sample| Some(sample.busy_cores())));
        sources.extend(record.counters.source);
    }
    let panel = |y: &str, mut series: Vec<Series>, guides| {
        series.retain(has_values);
        (!series.is_empty()).then(|| Panel::Lines {
            x: Axis("Time (s)".into(), Scale::Linear),
            y: Axis(y.into(), Scale::Linear),
            series,
            guides,
        })
    };
    let axis = if sources.is_empty() { "Loaded from memory (GB/s)" } else { "Memory traffic (GB/s)" };
    let panels: Vec<Panel> = panel(axis, traffic, guides)
        .into_iter()
        .chain(panel("Cores that the application keeps busy", busy, Vec::new()))
        .collect();
    let is_estimated =
        inputs.records.iter().flat_map(|(_, record)| &record.check).any(|check| check.estimate.is_some());
    let method = match (sources.first(), is_estimated) {
        (Some(source), true) => format!("Traffic is {source}; the loads of functions are estimated from samples."),
        (Some(source), false) => format!("Traffic is {source}."),
        (None, true) => {
            "Loads are estimated from samples; time that was not measured shows only in the upper end.".into()
        }
        (None, false) => "No counters were available, so traffic is not shown.".into(),
    };
    let check = inputs.records.iter().find_map(|(_, record)| record.check.as_ref())?;
    let title = if inputs.records.len() == 1 {
        let bound = check.estimate.as_ref().map(|it| format!("{}; ", title_of(check.bound, it))).unwrap_or_default();
        let verdict = if check.verdict == Verdict::Inconclusive && !bound.is_empty() { "saturation " } else { "" };
        format!("{}: {bound}{verdict}{}", wording::program(check), wording::verdict(check.verdict))
    } else {
        "Runs over time".into()
    };
    (!panels.is_empty()).then(|| Figure::new(title, inputs.caption(&method), panels))
}
