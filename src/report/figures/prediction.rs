//! The scaling curve that a check predicts.

use super::{Inputs, labelled, series};
use crate::text::count;
use memsat_plots::{Axis, Figure, Guide, Panel, Scale, Style};

pub fn scaling(inputs: &Inputs) -> Option<Figure> {
    let checks = inputs.records.iter().filter_map(|(owner, record)| Some((owner, record.check.as_ref()?)));
    let checks = Vec::from_iter(checks.filter(|(_, check)| check.scaling.len() > 1));
    let mut all = Vec::new();
    for (owner, check) in &checks {
        let end = |name: &str, value: fn(f64, f64) -> f64| {
            let points = check.scaling.iter().map(|it| (it.cores as f64, Some(value(it.low, it.high)), None));
            series(labelled(owner, name), Style::Curve, points)
        };
        let is_upper_bound = check.estimate.as_ref().is_some_and(|estimate| estimate.scaling_is_upper_bound);
        all.extend([end("at most", f64::max)].into_iter().chain((!is_upper_bound).then(|| end("at least", f64::min))));
    }
    let most = checks.iter().filter_map(|(_, check)| Some(check.scaling.last()?.cores)).max()? as f64;
    all.push(series("ideal".into(), Style::Ideal, [1.0, most].map(|cores| (cores, Some(cores), None))));
    let now = checks[0].1.estimate.as_ref().filter(|_| checks.len() == 1);
    let panel = Panel::Lines {
        x: Axis("Cores".into(), Scale::Whole),
        y: Axis("Speedup (× one core)".into(), Scale::Linear),
        series: all,
        guides: Vec::from_iter(
            now.map(|it| Guide::Vertical(it.cores as f64, format!("this run: {}", count(it.cores, "core")))),
        ),
    };
    let method = "Estimated from one run's traffic and the node's reference, filling one NUMA domain after the other; no other count was run.";
    Some(Figure::new("Predicted scaling on this node", inputs.caption(method), vec![panel]))
}
