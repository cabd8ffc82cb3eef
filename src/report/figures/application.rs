//! An application over time.

use super::{Inputs, has_values, labelled, series};
use crate::record::{Check, Sample};
use crate::report::wording;
use crate::text::{gbs, percent};
use memsat_plots::{Axis, Figure, Guide, Panel, Scale, Series, Style};

/// A sample is a mean over its time, so it is drawn as a step.
fn steps(label: String, check: &Check, value: impl Fn(&Sample) -> Option<f64>) -> Series {
    let step = |sample: &Sample| [0.0, sample.seconds].map(|after| (sample.start_seconds + after, value(sample), None));
    series(label, Style::Line, check.samples.iter().flat_map(step))
}

pub fn timeline(inputs: &Inputs) -> Option<Figure> {
    let (mut traffic, mut busy, mut guides, mut sources) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (owner, record, check) in
        inputs.records.iter().filter_map(|(owner, record)| Some((owner, record, record.check.as_ref()?)))
    {
        for (index, socket) in check.sockets.iter().enumerate() {
            let label = labelled(owner, &format!("socket {}, {}", socket.traffic.socket, wording::counted(record)));
            traffic.push(steps(label, check, |sample| sample.sockets.get(index)?.traffic.total_gbs));
        }
        if check.sockets.iter().all(|socket| socket.traffic.total_gbs.is_none()) {
            traffic.push(steps(labelled(owner, "last-level misses, a lower bound"), check, |sample| {
                sample.core.as_ref()?.memory_reads_gbs
            }));
        }
        let nearest =
            check.sockets.iter().max_by(|a, b| a.peak_share.unwrap_or(0.0).total_cmp(&b.peak_share.unwrap_or(0.0)));
        if let Some(ceiling) = nearest.and_then(|socket| socket.ceiling_gbs).filter(|_| guides.is_empty()) {
            let share = check.thresholds.ceiling_share;
            guides = vec![
                Guide::Horizontal(ceiling, format!("reference: {}", gbs(ceiling))),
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
            y: y.into(),
            series,
            guides,
        })
    };
    let panels: Vec<Panel> = panel("Memory traffic (GB/s)", traffic, guides)
        .into_iter()
        .chain(panel("Cores that the application keeps busy", busy, Vec::new()))
        .collect();
    let method = sources.first().map_or("No counters were available, so traffic is not shown.".into(), |source| {
        format!("Traffic is {source}.")
    });
    let check = inputs.records.iter().find_map(|(_, record)| record.check.as_ref())?;
    let title = if inputs.records.len() == 1 {
        format!("{}: {}", check.command.join(" "), wording::verdict(check.verdict))
    } else {
        "Runs over time".into()
    };
    (!panels.is_empty()).then(|| Figure::new(title, inputs.caption(&method), panels))
}
