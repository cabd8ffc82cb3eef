//! One value for each of many nodes.

use super::{Inputs, series};
use crate::analysis::fleet;
use crate::analysis::job::Merged;
use crate::record::Record;
use crate::report::wording;
use crate::stats::median;
use memsat_plots::{Axis, Bar, Figure, Guide, Panel, Scale, Style};

/// More nodes than this are drawn as dots.
const MOST_BARS: usize = 24;

struct Entry {
    host: String,
    /// Gives its colour.
    class: String,
    value: Option<f64>,
    named: bool,
}

fn panel(axis: &str, nodes: Vec<Entry>, level: Option<(f64, &str)>) -> Panel {
    if nodes.len() <= MOST_BARS {
        let bars = nodes.into_iter().map(|node| Bar {
            category: node.host,
            series: node.class,
            value: node.value,
            spread: None,
        });
        return Panel::Bars { axis: axis.into(), bars: bars.collect() };
    }
    let numbered = || (1..).map(f64::from).zip(&nodes);
    let mut classes: Vec<(bool, &String)> = nodes.iter().map(|node| (node.named, &node.class)).collect();
    classes.sort();
    classes.dedup();
    let dots = |(_, class): (bool, &String)| {
        series(
            class.clone(),
            Style::Dots,
            numbered().filter(|(_, node)| node.class == *class).map(|(x, node)| (x, node.value, None)),
        )
    };
    let names =
        numbered().filter(|(_, node)| node.named).take(8).map(|(x, node)| Guide::Vertical(x, node.host.clone()));
    let guides = names.chain(level.map(|(y, label)| Guide::Horizontal(y, label.into()))).collect();
    Panel::Lines {
        x: Axis("Node".into(), Scale::Whole),
        y: Axis(axis.into(), Scale::Linear),
        series: classes.into_iter().map(dots).collect(),
        guides,
    }
}

pub fn references(inputs: &Inputs) -> Option<Figure> {
    let records: Vec<&Record> = inputs.records.iter().map(|(_, record)| *record).collect();
    let standings = fleet::compare(&records, None);
    standings.iter().any(|node| node.triad_gbs.is_some()).then_some(())?;
    let node = |it: fleet::NodeStanding| Entry {
        class: if it.outlier { "outlier".into() } else { it.hardware.to_string() },
        host: it.host,
        value: it.triad_gbs,
        named: it.outlier,
    };
    let panels = vec![panel("Triad (GB/s)", standings.into_iter().map(node).collect(), None)];
    Some(Figure::new(
        "Memory bandwidth by node",
        inputs.caption("A tuned variant of STREAM on each whole node; best sample, in STREAM's counting."),
        panels,
    ))
}

pub fn job(merged: &Merged, inputs: &Inputs) -> Option<Figure> {
    let counted = merged.bandwidth_gbs.is_some();
    let node = |it: &crate::analysis::job::NodeSummary| {
        Some(Entry {
            host: it.host.clone(),
            class: wording::verdict(it.verdict?),
            value: if counted { it.total_gbs } else { it.seconds },
            named: false,
        })
    };
    let mut nodes: Vec<Entry> =
        Some(merged.nodes.iter().filter_map(node).collect()).filter(|nodes: &Vec<Entry>| !nodes.is_empty())?;
    nodes.extend(merged.missing.iter().map(|host| Entry {
        host: host.clone(),
        class: "did not report".into(),
        value: None,
        named: true,
    }));
    let reference = median(merged.nodes.iter().filter_map(|node| node.reference_gbs))
        .filter(|_| counted)
        .map(|gbs| (gbs, "reference"));
    let records = inputs.records.iter().map(|(_, record)| *record);
    let (axis, method) = if counted {
        ("Memory traffic (GB/s)", format!("Traffic, {}, as a mean over the run.", wording::counted_on(records)))
    } else {
        ("Run time (s)", "No node had memory counters.".into())
    };
    Some(Figure::new("The job by node", inputs.caption(&method), vec![panel(axis, nodes, reference)]))
}
