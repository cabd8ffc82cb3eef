//! The runs in benchmarks' logs as series, by the rule in [`crate::series`].

use super::{doubts, knee};
use crate::record::curves::{Curve, Doubt, Quantity, Reading};
use crate::record::logs::{LogFinding, LogSeries, Rate, Settings};
use crate::series::{self, Attribute, Kind};
use crate::text::{count, size};
use crate::thresholds::{BEYOND_CACHE, CACHE_PER_THREAD, SAME_SIZE};
use std::collections::{BTreeMap, BTreeSet};

/// One run of a benchmark: the rate that stands for it, and how it was set up.
#[derive(Clone, Copy)]
struct Run<'a> {
    rate: &'a Rate,
    settings: &'a Settings,
}

/// Each size as the largest that it is nearly equal to, since a benchmark may round its size to suit its threads.
fn rounded(sizes: &[Option<u64>]) -> Vec<Option<u64>> {
    let mut distinct = Vec::from_iter(sizes.iter().flatten().copied());
    distinct.sort_unstable_by(|a, b| b.cmp(a));
    distinct.dedup_by(|smaller, larger| SAME_SIZE * *smaller as f64 >= *larger as f64);
    let nearest = |bytes: u64| distinct[distinct.partition_point(|&other| other >= bytes) - 1];
    sizes.iter().map(|bytes| bytes.map(nearest)).collect()
}

/// The runs' sizes, as a whole or, where that is what was held fixed, for each thread.
fn size_labels(runs: &[Run]) -> Vec<String> {
    let per_thread = |run: &Run| run.settings.array_bytes?.checked_div(run.rate.threads.unwrap_or(1) as u64);
    let whole = rounded(&Vec::from_iter(runs.iter().map(|run| run.settings.array_bytes)));
    let each = rounded(&Vec::from_iter(runs.iter().map(per_thread)));
    let distinct = |sizes: &[Option<u64>], model: &Option<String>| {
        let own = sizes.iter().zip(runs).filter(|(_, run)| run.settings.model == *model);
        BTreeSet::from_iter(own.map(|(bytes, _)| bytes)).len()
    };
    let mut scaled_models =
        BTreeSet::from_iter(runs.iter().filter(|run| run.rate.threads.is_some()).map(|run| &run.settings.model));
    scaled_models.retain(|model| distinct(&each, model) < distinct(&whole, model));
    let label = |(index, run): (usize, &Run)| match whole[index].zip(each[index]) {
        Some((_, bytes)) if scaled_models.contains(&run.settings.model) => format!("{} a thread", size(bytes)),
        Some((bytes, _)) => size(bytes),
        None => "size not given".into(),
    };
    runs.iter().enumerate().map(label).collect()
}

fn attributes(runs: &[Run]) -> Vec<Attribute> {
    let attribute = |name: &str, kind, label: &dyn Fn(&Run) -> Option<String>| {
        Attribute::new(name, kind, runs.iter().map(|run| label(run).unwrap_or_default()))
    };
    // Where the ranks stay the same, it is their threads that make the curve.
    let ranks = Vec::from_iter(runs.iter().filter_map(|run| run.settings.ranks));
    let ranks_vary = ranks.iter().any(|count| *count != ranks[0]);
    let threads_per_rank = |run: &Run| {
        let threads = run.rate.threads?.checked_div(run.settings.ranks.filter(|_| ranks_vary)?)?;
        Some(format!("{} a rank", count(threads, "thread")))
    };
    // One rank is on one node, whatever the others span, and it belongs to their curve if that is not known.
    let knows_all_nodes = runs.iter().all(|run| run.settings.nodes.is_some());
    let nodes =
        |run: &Run| run.settings.nodes.filter(|&nodes| knows_all_nodes || nodes > 1).map(|it| count(it, "node"));
    vec![
        attribute("kernel", Kind::Setting, &|run| Some(run.rate.name.clone())),
        attribute("model", Kind::Setting, &|run| run.settings.model.clone()),
        attribute("device", Kind::Setting, &|run| run.settings.gpu.clone()),
        attribute("threads", Kind::Setting, &threads_per_rank),
        attribute("nodes", Kind::Setting, &nodes),
        attribute("variant", Kind::Setting, &|run| run.settings.variant.clone()),
        attribute("groups", Kind::Label, &|run| run.settings.work_groups.map(|it| count(it, "work group"))),
        Attribute::new("size", Kind::Setting, size_labels(runs)),
    ]
}

/// What limits the meaning of these runs' rates. `widest` is the one with the most threads.
fn caveats(runs: &[Run], widest: Run) -> Vec<LogFinding> {
    let threads = widest.rate.threads.unwrap_or(1) as u64;
    // Even one thread has a whole L3 in reach.
    let is_small = |bytes: &u64| bytes / threads.max(BEYOND_CACHE) < CACHE_PER_THREAD;
    let small = widest.settings.array_bytes.filter(is_small).map(|bytes| LogFinding::SmallArrays { bytes });
    let ranks_on_unknown_nodes =
        runs.iter().filter(|run| run.settings.nodes.is_none()).filter_map(|run| run.settings.ranks);
    let nodes = match widest.settings.nodes {
        Some(nodes) if nodes > 1 => Some(LogFinding::SumOverNodes(nodes)),
        _ => ranks_on_unknown_nodes.max().map(|ranks| LogFinding::MaySpanNodes { ranks }),
    };
    small.into_iter().chain(nodes).collect()
}

fn conclude(runs: &[Run], labels: Vec<String>) -> Option<LogSeries> {
    let best = runs.iter().max_by(|a, b| a.rate.mbs.total_cmp(&b.rate.mbs))?;
    let widest = *runs.iter().max_by_key(|run| run.rate.threads)?;
    let name = if labels.is_empty() { best.rate.name.clone() } else { labels.join(", ") };
    let mut points: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for run in runs {
        if let Some(threads) = run.rate.threads {
            points.entry(threads).or_default().push(run.rate.mbs / 1e3);
        }
    }
    let column = if best.rate.metric == "Triad" { "Triad" } else { "MByte/s" };
    let reading = Reading {
        unit: Some("MB/s".into()),
        rows: points.values().map(Vec::len).sum(),
        series: labels,
        ..Reading::new("threads", column, Quantity::Bandwidth)
    };
    let curve = Curve { name: name.clone(), points, reading, caveats: caveats(runs, widest) };
    let unlike_repeats = doubts::find(&curve).into_iter().find_map(|doubt| match doubt {
        Doubt::RepeatsDiffer { factor } => Some(LogFinding::RunsDiffer { factor }),
        _ => None,
    });
    Some(LogSeries {
        name,
        best_mbs: best.rate.mbs,
        most_threads: widest.rate.threads,
        settings: widest.settings.clone(),
        knee: (curve.points.len() > 1).then(|| knee::of_curve(&curve)),
        findings: curve.caveats.iter().cloned().chain(unlike_repeats).map(Into::into).collect(),
        rates: runs.iter().map(|run| run.rate.clone()).collect(),
        curve,
    })
}

/// The series among the rates of one or more logs. Of STREAM's kernels, triad stands for its run.
pub fn series<'a>(rates: impl IntoIterator<Item = &'a Rate>) -> Vec<LogSeries> {
    let main_rates = rates.into_iter().filter(|rate| rate.metric == "Triad" || rate.is_of_likwid_bench());
    let runs = Vec::from_iter(main_rates.filter_map(|rate| Some(Run { rate, settings: rate.settings.as_ref()? })));
    let threads = Vec::from_iter(runs.iter().map(|run| run.rate.threads.unwrap_or(0)));
    let results = Vec::from_iter(runs.iter().map(|run| Some(run.rate.mbs)));
    // No attribute of a log is of an unknown kind, so none is unclear.
    let all = series::split(&threads, &results, &attributes(&runs)).unwrap_or_default();
    let own_runs = |series: &series::Series| Vec::from_iter(series.runs.iter().map(|&index| runs[index]));
    all.into_iter().filter_map(|series| conclude(&own_runs(&series), series.labels)).collect()
}

/// Of several series, the only one that can show the memory's knee: a curve, with arrays beyond the cache.
pub fn main_curve(curves: &[Curve]) -> Option<usize> {
    let is_cached = |curve: &Curve| curve.caveats.iter().any(|it| matches!(it, LogFinding::SmallArrays { .. }));
    let mut candidates = Vec::from_iter((0..curves.len()).filter(|&index| curves[index].points.len() > 1));
    if candidates.len() > 1 {
        candidates.retain(|&index| !is_cached(&curves[index]));
    }
    if let [only] = candidates[..] { Some(only) } else { None }
}

#[cfg(test)]
mod tests;
