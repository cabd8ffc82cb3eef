//! Several nodes: a job's, or a fleet's.

use super::Detail;
use crate::analysis::fleet::{NodeStanding, traits};
use crate::analysis::job::{Merged, NodeSummary, OverNodes, RegionTotal};
use crate::record::{Check, CpuSet, Domain, Record, Setting, Verdict};
use crate::report::document::{MISSING, Table};
use crate::report::figures::{self, Inputs, Kind};
use crate::report::sentences::estimate::{rough, title};
use crate::report::wording::{self, cell, share_cell};
use crate::report::{Block, Document, Sources, notes};
use crate::stats::{least, most};
use crate::text::{count, number, percent, some_of, volume};
use crate::thresholds::SMALLEST_FLEET;
use std::collections::BTreeSet;

fn add_models(document: &mut Document, records: &[Record]) {
    let names = BTreeSet::from_iter(records.iter().filter_map(|record| record.model.as_deref()));
    document.list(None, names.into_iter().map(notes::modelled));
}

/// The job waits for the node that ran longest, so that one's gains and figures stand for it.
fn longest_check(records: &[Record]) -> Option<(&Record, &Check)> {
    let checks = records.iter().filter_map(|record| Some((record, record.check.as_ref()?)));
    checks.filter(|(_, check)| check.estimate.is_some()).max_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds))
}

pub fn job(merged: &Merged, records: &[Record], detail: Detail, sources: &Sources) -> Document {
    let mut document = Document::new("Memory bandwidth of the job");
    let nodes = count(merged.nodes.len(), "node");
    let saturated = merged.nodes.iter().filter(|node| node.verdict == Some(Verdict::Saturated)).count();
    let verdict = match merged.verdict {
        Some(Verdict::Inconclusive) => {
            let cleared = merged.nodes.iter().filter(|node| node.verdict == Some(Verdict::NotSaturated)).count();
            match merged.nodes.len() - cleared {
                0 => "Inconclusive: part of the job did not report.".into(),
                undecided => format!("Inconclusive: there is no verdict on {undecided} of {nodes}."),
            }
        }
        Some(verdict) => format!(
            "{}: memory is saturated on {saturated} of {nodes}.",
            wording::capitalised(&wording::verdict(verdict))
        ),
        None => format!("{nodes} reported; `memsat compare` sets them against each other."),
    };
    if let Some(bound) = merged.bound {
        let estimates = || merged.nodes.iter().flat_map(|node| &node.estimate);
        let [low, high] = [estimates().map(|it| it.low).sum(), estimates().map(|it| it.high).sum()].map(rough);
        let nodes = count(estimates().count(), "node");
        let rate = match &merged.loaded_gbs {
            Some(loaded) => format!("about {} GB/s ({low} to {high}, estimated)", rough(loaded.sum)),
            None => format!("between {low} and {high} GB/s (estimated)"),
        };
        document.answer(format!(
            "{}. On {nodes} it loads {rate}.",
            title(bound, merged.is_only_partly, merged.is_borderline)
        ));
    }
    // Without a verdict, the estimate is the answer.
    match merged.verdict == Some(Verdict::Inconclusive) && merged.bound.is_some() {
        true => document.text(verdict),
        false => document.blocks.insert(0, Block::Answer(verdict)),
    }
    let undecided = merged.nodes.iter().find(|node| node.verdict == Some(Verdict::Inconclusive));
    let notes = [
        undecided.and_then(|node| Some(format!("On {}: {}", node.host, node.evidence.as_ref()?))),
        merged
            .reference_share
            .map(|share| format!("On average the job draws {} of its nodes' summed references.", percent(share))),
        (!merged.missing.is_empty()).then(|| format!("These nodes did not report: {}.", merged.missing.join(", "))),
        merged.missing_ranks.as_ref().map(|ranks| format!("These ranks did not report: {ranks}.")),
    ];
    document.list(None, notes.into_iter().flatten().chain(merged.lagging.iter().map(ToString::to_string)));
    add_models(&mut document, records);
    super::estimate::add_functions(&mut document, &merged.functions, 0, Detail::Brief);
    let longest = longest_check(records);
    if let Some((record, check)) = longest.filter(|(_, check)| detail == Detail::Full || !check.gains.is_empty()) {
        document.heading(format!("On {}, which ran longest", record.machine.host));
        super::estimate::add_gains(&mut document, &check.gains);
        if detail == Detail::Full {
            super::application::add_insides(&mut document, record, check, sources);
        }
        document.heading("All nodes");
    }
    let row = |name: &str, summary: &Option<OverNodes>, unit: fn(f64) -> String| {
        summary
            .as_ref()
            .map(|it| [name.into()].into_iter().chain([it.sum, it.min, it.max, it.mean].map(unit)).collect())
    };
    let rows = [row("Bandwidth, GB/s", &merged.bandwidth_gbs, number), row("Data volume", &merged.bytes, volume)];
    let counted = wording::counted_on(records);
    document.table(Table::new(
        &[wording::capitalised(counted).as_str(), "Sum", "Min", "Max", "Mean"],
        rows.into_iter().flatten(),
    ));
    let row = |node: &NodeSummary| {
        let verdict =
            node.verdict.map_or(String::new(), wording::verdict) + if node.complete { "" } else { " (incomplete)" };
        let ranks = node.ranks.iter().copied().collect::<CpuSet>().to_string();
        vec![
            node.host.clone(),
            ranks,
            cell(node.seconds),
            cell(node.total_gbs),
            node.bytes.map_or(MISSING.into(), volume),
            node.estimate.as_ref().and_then(|it| it.loaded_gbs).map_or(MISSING.into(), rough),
            cell(node.reference_gbs),
            node.estimate.as_ref().and(node.bound).map_or(String::new(), |bound| bound.to_string()),
            verdict,
        ]
    };
    document.table(Table::new(
        &[
            "Host",
            "Ranks",
            "Seconds",
            &format!("GB/s {counted}"),
            "Volume",
            "Loaded, estimated",
            "Reference GB/s",
            "Bound by",
            "Verdict",
        ],
        merged.nodes.iter().map(row),
    ));
    let row = |it: &RegionTotal| {
        vec![
            it.name.clone(),
            it.calls.to_string(),
            number(it.seconds),
            it.bytes.map_or(MISSING.into(), volume),
            it.saturated_nodes.to_string(),
        ]
    };
    document.table(Table::new(
        &["Region", "Calls", "Seconds", "Volume", "Nodes saturated"],
        merged.regions.iter().take(40).map(row),
    ));
    let inputs = Inputs::of(records);
    document.figure("job", figures::job(merged, &inputs).or_else(|| Kind::Fleet.draw(&inputs)));
    document
}

/// The traits in which two records differ, with both values.
pub fn differences([first, second]: [&Record; 2]) -> Vec<[String; 3]> {
    traits(first)
        .into_iter()
        .zip(traits(second))
        .filter(|(a, b)| a != b)
        .map(|(a, b)| [a.name().into(), a.to_string(), b.to_string()])
        .collect()
}

fn add_pair(document: &mut Document, nodes: &[NodeStanding], records: &[Record; 2]) {
    let ([first, second], inputs) = (records, Inputs::of(records));
    let [a, b] = [0, 1].map(|index| inputs.records[index].0.as_str());
    let only_gpus = records.iter().any(|record| record.stream.is_empty());
    let triad = |record: &Record| match only_gpus {
        true => least(record.gpus.iter().filter_map(|gpu| gpu.triad_gbs)),
        false => record.best_triad_gbs(),
    };
    document.answer(match triad(first).zip(triad(second)) {
        Some((x, y)) if only_gpus => {
            format!("{b}'s slowest GPU reaches {} of the triad bandwidth of {a}'s.", percent(y / x))
        }
        Some((x, y)) => format!("{b} reaches {} of {a}'s triad bandwidth.", percent(y / x)),
        None => "The two records have no triad result in common.".into(),
    });
    document.list(
        None,
        nodes.iter().filter(|node| node.outlier).map(|node| {
            format!("{} falls far short: {}.", node.host, joined(&node.likely_causes, "; ").trim_end_matches('.'))
        }),
    );
    let mut rows = Vec::new();
    let is_shown =
        |domain: Domain| domain == Domain::Node || domain.is_socket() && first.machine.topology.packages.len() > 1;
    for reference in first.stream.iter().filter(|reference| is_shown(reference.domain)) {
        for result in
            reference.kernels.iter().filter(|result| reference.domain == Domain::Node || result.name == "triad")
        {
            let theirs = second
                .reference(reference.domain)
                .and_then(|it| it.kernels.iter().find(|it| (&it.name, it.stores) == (&result.name, result.stores)));
            let (theirs, stores) =
                (theirs.map(|it| it.best_gbs), result.stores.map_or("", |stores| wording::stores(Some(stores))));
            rows.push(vec![
                reference.domain.to_string(),
                result.name.clone(),
                stores.into(),
                number(result.best_gbs),
                cell(theirs),
                share_cell(theirs.map(|gbs| gbs / result.best_gbs)),
            ]);
        }
    }
    document.table(Table::new(&["Domain", "Kernel, best GB/s", "Stores", a, b, "Ratio"], rows));
    let differences = differences([first, second]);
    document.heading("What may explain a gap");
    if differences.is_empty() {
        document.text(
            "Their hardware and settings are the same as far as memsat can see; BIOS settings are hidden from it.",
        );
    }
    document.table(Table::new(&["Setting", a, b], differences.into_iter().map(Vec::from)));
    let own_warnings = |name: &str, own: &Record, other: &Record| {
        own.warnings
            .iter()
            .filter(|it| other.warnings.iter().all(|theirs| theirs.kind != it.kind))
            .map(|it| format!("{name}: {it}"))
            .collect::<Vec<_>>()
    };
    document.list(None, [own_warnings(a, first, second), own_warnings(b, second, first)].concat());
    document.figure("stream", Kind::Stream.draw(&inputs));
    document.figure("sweep", Kind::Sweep.draw(&inputs));
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator)
}

/// The answer of `compare --baseline`, which goes before the rest.
pub fn add_gate(document: &mut Document, tolerance: f64, failed: &[&String]) {
    let tolerance = percent(tolerance);
    let answer = match failed {
        [] => format!("Passed: every node is within {tolerance} of the baseline."),
        _ => format!("Failed: not within {tolerance} of the baseline: {}.", some_of(failed)),
    };
    document.blocks.insert(0, Block::Answer(answer));
}

pub fn comparison(nodes: &[NodeStanding], records: &[Record], silent: &[String]) -> Document {
    let mut document = Document::new("Nodes compared");
    if let Ok(pair) = records.try_into() {
        add_pair(&mut document, nodes, pair);
    } else if records.len() > 2 {
        let outliers: Vec<&NodeStanding> = nodes.iter().filter(|node| node.outlier).collect();
        let hosts: Vec<&String> = outliers.iter().map(|node| &node.host).collect();
        document.answer(match hosts.len() {
            0 if nodes.iter().all(|node| node.relative.is_none()) => {
                if records.iter().any(|record| !record.gpus.is_empty()) {
                    "No GPU falls clearly short of its kind.".into()
                } else {
                    "No record has a rate of the whole node; `memsat run` measures one.".into()
                }
            }
            0 => {
                let shares = nodes.iter().filter_map(|node| node.relative);
                let [low, high] = [least(shares.clone()), most(shares.clone())].map(share_cell);
                format!(
                    "None of {} falls clearly short of its kind: they reach {low} to {high} of the median.",
                    count(shares.count(), "node")
                )
            }
            slow => format!("{slow} of {} nodes fall short of their kind: {}.", nodes.len(), some_of(&hosts)),
        });
        document
            .list(None, outliers.iter().map(|node| format!("{}: {}", node.host, joined(&node.likely_causes, "; "))));
        if nodes.chunk_by(|a, b| a.hardware == b.hardware).any(|group| group.len() < SMALLEST_FLEET) {
            document.text("In a kind with two nodes only a gross fault shows, and a node alone cannot be judged.");
        }
        let by_kind = |setting: &Setting| Some(setting.name()).filter(|_| !setting.tells_kind());
        let all = Vec::from_iter(records.iter().map(traits));
        let differs = |&(index, first): &(usize, &Setting)| all.iter().any(|own| own[index] != *first);
        let unlike = Vec::from_iter(all[0].iter().enumerate().filter(differs).filter_map(|(_, it)| by_kind(it)));
        document.list(None, (!unlike.is_empty()).then(|| format!("The records differ in: {}.", unlike.join(", "))));
        document.figure("fleet", Kind::Fleet.draw(&Inputs::of(records)));
    } else {
        document.list(None, nodes.iter().flat_map(|node| &node.slow_gpus).map(|gpu| format!("{gpu}.")));
    }
    super::gpu::add_fleet(&mut document, records);
    add_models(&mut document, records);
    document.list(None, (!silent.is_empty()).then(|| format!("These nodes left no record: {}.", silent.join(", "))));
    for group in nodes
        .chunk_by(|a, b| a.hardware == b.hardware)
        .filter(|_| records.len() != 2 || nodes.iter().any(|it| it.against_baseline.is_some()))
    {
        document.heading(format!("{} ({})", group[0].hardware, count(group.len(), "node")));
        let best_triad = most(group.iter().filter(|node| !node.in_cache).filter_map(|node| node.triad_gbs))
            .filter(|_| group.len() > 1);
        let row = |it: &NodeStanding| {
            let finding = match (it.outlier, it.complete) {
                (_, false) => "its run is incomplete".into(),
                (true, _) => format!("outlier {}", joined(&it.slow_sockets, ", ")),
                _ if it.relative.is_none() && records.iter().any(|record| !record.stream.is_empty()) => {
                    "not compared: it has no rate of the whole node".into()
                }
                _ if it.in_cache => "its arrays fit the cache".into(),
                _ => String::new(),
            };
            vec![
                it.host.clone(),
                it.threads.map_or(MISSING.into(), |threads| threads.to_string()),
                cell(it.triad_gbs),
                share_cell(it.triad_gbs.zip(best_triad).map(|(own, best)| own / best)),
                share_cell(it.relative.filter(|_| group.len() > 2)),
                share_cell(it.against_baseline),
                finding,
            ]
        };
        document.table(Table::new(
            &[
                "Host",
                "Threads",
                "Triad GB/s",
                "Of the best",
                "All kernels, of the median",
                "All, of the baseline",
                "Finding",
            ],
            group.iter().map(row),
        ));
    }
    document
}
