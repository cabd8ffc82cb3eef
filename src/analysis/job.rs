//! The nodes of one job, merged.

use super::ceiling;
use crate::record::{
    Bound, Check, CpuSet, Domain, Estimate, Evidence, Flops, Function, Rank, Record, SocketResult, Symbol, Verdict,
    Worded,
};
use crate::stats::{least, mean, median, most};
use crate::thresholds::{LAG, MOST_OF_TIME};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Who holds the job up, and by what factor against the median of the others.
#[derive(Debug)]
pub enum Lag {
    InRegion {
        rank: u32,
        host: String,
        region: String,
        factor: f64,
    },
    InAll {
        rank: u32,
        host: String,
        factor: f64,
    },
    /// In time for each byte of each rank.
    Node {
        host: String,
        factor: f64,
    },
}

#[derive(Debug, Serialize)]
pub struct NodeSummary {
    pub host: String,
    pub complete: bool,
    pub verdict: Option<Verdict>,
    pub evidence: Option<Worded<Evidence>>,
    pub bound: Option<Bound>,
    pub estimate: Option<Estimate>,
    pub ranks: Vec<u32>,
    pub seconds: Option<f64>,
    /// Counted, as a mean over the run.
    pub total_gbs: Option<f64>,
    pub bytes: Option<f64>,
    /// The node's reference for the same mix of reads and writes.
    pub reference_gbs: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct OverNodes {
    pub sum: f64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
}

#[derive(Debug, Default, Serialize)]
pub struct RegionTotal {
    pub name: String,
    pub calls: u64,
    /// On the node where it was open longest.
    pub seconds: f64,
    /// Null unless every node that ran it has them.
    pub bytes: Option<f64>,
    pub saturated_nodes: usize,
}

#[derive(Debug, Serialize)]
pub struct Merged {
    /// `saturated` if any node is, since the others then wait for it.
    pub verdict: Option<Verdict>,
    /// That of most of its CPU time; null if no node has an estimate.
    pub bound: Option<Bound>,
    /// Whether that is the bound of under half of its time, and whether every node is borderline.
    #[serde(skip)]
    pub is_only_partly: bool,
    #[serde(skip)]
    pub is_borderline: bool,
    /// Estimated; null if a node has only a range.
    pub loaded_gbs: Option<OverNodes>,
    /// With their shares of the job's CPU time, and their rates summed over the nodes.
    pub functions: Vec<Function>,
    pub bandwidth_gbs: Option<OverNodes>,
    pub bytes: Option<OverNodes>,
    /// The job's bandwidth over the summed references of the nodes that have both.
    pub reference_share: Option<f64>,
    pub lagging: Vec<Worded<Lag>>,
    /// Hosts that did not report.
    pub missing: Vec<String>,
    pub missing_ranks: Option<CpuSet>,
    pub regions: Vec<RegionTotal>,
    pub nodes: Vec<NodeSummary>,
}

fn over_nodes(values: impl Iterator<Item = f64> + Clone) -> Option<OverNodes> {
    Some(OverNodes {
        min: least(values.clone())?,
        max: most(values.clone())?,
        mean: mean(values.clone())?,
        sum: values.sum(),
    })
}

fn ranks(record: &Record) -> impl Iterator<Item = &Rank> {
    record.check.iter().flat_map(|check| &check.job).flat_map(|job| &job.ranks)
}

fn node(record: &Record) -> NodeSummary {
    let check = record.check.as_ref();
    let sockets = check.map_or(&[][..], |check| &check.sockets);
    let sum = |part: fn(&SocketResult) -> Option<f64>| -> Option<f64> {
        if sockets.is_empty() { None } else { sockets.iter().map(part).sum() }
    };
    let total_gbs = sum(|socket| socket.traffic.total_gbs);
    let read_share = sum(|socket| socket.traffic.read_gbs)
        .zip(total_gbs)
        .map(|(read, total)| read / total)
        .filter(|it| it.is_finite());
    let reference = record.fit_reference(Domain::Node).and_then(|node| {
        let sockets = record.machine.topology.sockets_in(&node.allowed);
        ceiling::for_mix(node, &sockets, total_gbs.is_some(), read_share)
            .or(ceiling::for_mix(node, &sockets, false, read_share))
    });
    NodeSummary {
        host: record.machine.host.clone(),
        complete: record.complete,
        verdict: check.map(|check| check.verdict),
        evidence: check.and_then(|check| check.evidence.first().cloned()),
        bound: check.map(|check| check.bound),
        estimate: check.and_then(|check| check.estimate.clone()),
        ranks: ranks(record).map(|rank| rank.rank).collect(),
        seconds: check.map(|check| check.seconds),
        total_gbs,
        bytes: sum(|socket| socket.bytes),
        reference_gbs: reference.map(|ceiling| ceiling.high),
    }
}

fn regions(records: &[Record]) -> Vec<RegionTotal> {
    let mut totals: BTreeMap<&str, RegionTotal> = BTreeMap::new();
    for region in records.iter().flat_map(|record| &record.check).flat_map(|check| &check.regions) {
        let total = totals.entry(&region.name).or_insert_with(|| RegionTotal {
            name: region.name.clone(),
            bytes: Some(0.0),
            ..Default::default()
        });
        total.calls = total.calls.saturating_add(region.calls);
        total.seconds = total.seconds.max(region.seconds);
        total.bytes = total.bytes.zip(region.bytes).map(|(a, b)| a + b);
        total.saturated_nodes += usize::from(region.verdict == Verdict::Saturated);
    }
    let mut totals: Vec<RegionTotal> = totals.into_values().collect();
    totals.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    totals
}

/// The checks that have an estimate, each with the CPU time of its work.
fn estimated(records: &[Record]) -> impl Iterator<Item = (&Check, f64)> {
    let work = |check: &Check| check.estimate.as_ref().map(|it| it.busy_cores * (check.seconds - it.setup_seconds));
    records.iter().flat_map(|record| &record.check).filter_map(move |check| Some((check, work(check)?)))
}

/// Of one function on several nodes. A sum is known only if each of its parts is.
fn flops(parts: &[&Function]) -> Flops {
    let sum = |value: &dyn Fn(&Function) -> Option<f64>| parts.iter().map(|&part| value(part)).sum::<Option<f64>>();
    let gflops = sum(&|it| it.flops.gflops);
    let [low, high] = [0, 1].map(|end| sum(&|it| Some(it.flops.gflops_range?[end])));
    let [gigaflops, cpu_seconds] =
        [sum(&|it| Some(it.flops.running_gflops? * it.cores * it.seconds)), sum(&|it| Some(it.cores * it.seconds))];
    let over = |amount: Option<f64>| Some(gigaflops? / amount?).filter(|it| it.is_finite());
    Flops {
        gflops,
        gflops_range: low.zip(high).map(Into::into),
        running_gflops: over(cpu_seconds),
        flops_per_byte: over(sum(&|it| it.loaded_gb)),
        flops_doubt: parts.iter().find_map(|it| it.flops.flops_doubt),
        ..parts[0].flops.clone()
    }
}

fn functions(records: &[Record]) -> Vec<Function> {
    let all_work = estimated(records).map(|(_, work)| work).sum::<f64>().max(1e-9);
    let mut parts: BTreeMap<[&String; 2], Vec<(&Function, f64)>> = BTreeMap::new();
    for (check, work) in estimated(records) {
        for function in &check.functions {
            let Symbol { name, library, .. } = &function.symbol;
            parts.entry([name, library]).or_default().push((function, function.share * work / all_work));
        }
    }
    let running_gbs = |parts: &[(&Function, f64)]| {
        let known = parts.iter().filter_map(|&(function, share)| Some((function.running_gbs? * share, share)));
        known.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).map(|(weighted, share)| weighted / share)
    };
    let merged = |parts: Vec<(&Function, f64)>| Function {
        running_gbs: running_gbs(&parts),
        loaded_gb: parts.iter().filter_map(|(function, _)| function.loaded_gb).reduce(|a, b| a + b),
        loaded_gb_error: parts.iter().filter_map(|(function, _)| function.loaded_gb_error).reduce(f64::hypot),
        cores: parts.iter().map(|(function, _)| function.cores).sum(),
        flops: flops(&Vec::from_iter(parts.iter().map(|&(function, _)| function))),
        loops: Vec::new(),
        arrays: Vec::new(),
        symbol: parts[0].0.symbol.clone(),
        full_name: parts[0].0.full_name.clone(),
        seconds: most(parts.iter().map(|(function, _)| function.seconds)).unwrap_or(0.0),
        share: parts.iter().map(|(_, share)| share).sum(),
        loaded_gbs: parts.iter().filter_map(|(function, _)| function.loaded_gbs).reduce(|a, b| a + b),
        reason: parts.iter().find_map(|(function, _)| function.reason),
        bound: Bound::prevailing(&Vec::from_iter(parts.iter().map(|&(function, share)| (function.bound, share)))),
    };
    let merged = |parts| {
        let function: Function = merged(parts);
        Function { reason: function.reason.filter(|_| function.bound == Bound::Unknown), ..function }
    };
    let mut functions = Vec::from_iter(parts.into_values().map(merged));
    functions.sort_by(|a, b| b.share.total_cmp(&a.share));
    functions
}

/// The item furthest above the median of the others, and by what factor.
fn highest<T>(items: impl IntoIterator<Item = T>, value: impl Fn(&T) -> Option<f64>) -> Option<(T, f64)> {
    let mut valued: Vec<(f64, T)> = items.into_iter().filter_map(|item| Some((value(&item)?, item))).collect();
    valued.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    let (top, item) = valued.pop()?;
    let factor = top / median(valued.iter().map(|(value, _)| *value))?;
    if factor > LAG && factor.is_finite() { Some((item, factor)) } else { None }
}

/// Ranks wait for each other, so their run times agree; a lagging one shows in its time inside marked regions.
fn lagging(records: &[Record], nodes: &[NodeSummary], regions: &[RegionTotal]) -> Vec<Lag> {
    let all_ranks = || records.iter().flat_map(|record| ranks(record).map(move |rank| (rank, &record.machine.host)));
    let mut found = Vec::new();
    for region in regions.iter().take(3).map(|region| &region.name) {
        if let Some(((rank, host), factor)) = highest(all_ranks(), |(rank, _)| rank.region_seconds.get(region).copied())
        {
            found.push(Lag::InRegion { rank: rank.rank, host: host.clone(), region: region.clone(), factor });
        }
    }
    if let Some(((rank, host), factor)) = highest(all_ranks(), |(rank, _)| rank.seconds) {
        found.push(Lag::InAll { rank: rank.rank, host: host.clone(), factor });
    }
    if let Some((node, factor)) = highest(nodes, |node| Some(node.ranks.len().max(1) as f64 / node.total_gbs?)) {
        found.push(Lag::Node { host: node.host.clone(), factor });
    }
    found
}

/// `silent` names the hosts that have a folder but no record.
pub fn merge(records: &[Record], silent: &[String]) -> Merged {
    let nodes: Vec<NodeSummary> = records.iter().map(node).collect();
    let jobs = || records.iter().flat_map(|record| &record.check).flat_map(|check| &check.job);
    // Slurm lists short names, where a host may call itself by its full one.
    let short = |host: &String| host.split('.').next().unwrap_or("").to_string();
    let accounted: BTreeSet<String> = nodes.iter().map(|node| &node.host).chain(silent).map(short).collect();
    let size = jobs().filter_map(|job| job.size).max().filter(|&size| size <= 1 << 24);
    let reported: CpuSet = nodes.iter().flat_map(|node| node.ranks.iter().copied()).collect();
    let missing_ranks = size
        .map(|size| (0..size).filter(|&rank| !reported.contains(rank)).collect::<CpuSet>())
        .filter(|ranks| !ranks.is_empty());
    let listed = jobs().next().filter(|_| missing_ranks.is_some()).into_iter().flat_map(|job| &job.hosts);
    let missing: Vec<String> =
        silent.iter().chain(listed.filter(|host| !accounted.contains(&short(host)))).cloned().collect();
    let has = |verdict| nodes.iter().any(|node| node.verdict == Some(verdict));
    let gaps = !missing.is_empty() || missing_ranks.is_some();
    let verdict =
        [Verdict::Saturated, Verdict::Inconclusive, Verdict::NotSaturated].into_iter().find(|&verdict| has(verdict));
    let (totals, references): (Vec<f64>, Vec<f64>) =
        nodes.iter().filter_map(|node| node.total_gbs.zip(node.reference_gbs)).unzip();
    let regions = regions(records);
    let bounds = Vec::from_iter(estimated(records).map(|(check, work)| (check.bound, work)));
    let bound = (!bounds.is_empty()).then(|| Bound::prevailing(&bounds));
    let under_bound =
        |(check, work): (&Check, f64)| Some(work * (check.estimate.as_ref()?.share_of(bound?) - MOST_OF_TIME));
    Merged {
        is_only_partly: estimated(records).filter_map(under_bound).sum::<f64>() < 0.0,
        is_borderline: nodes.iter().flat_map(|node| &node.estimate).all(|estimate| estimate.is_borderline),
        verdict: verdict
            .map(|verdict| if verdict == Verdict::NotSaturated && gaps { Verdict::Inconclusive } else { verdict }),
        bound,
        loaded_gbs: Option::<Vec<f64>>::from_iter(nodes.iter().flat_map(|node| &node.estimate).map(|it| it.loaded_gbs))
            .and_then(|rates| over_nodes(rates.into_iter())),
        functions: functions(records),
        bandwidth_gbs: over_nodes(nodes.iter().filter_map(|node| node.total_gbs)),
        bytes: over_nodes(nodes.iter().filter_map(|node| node.bytes)),
        reference_share: mean(totals).zip(mean(references)).map(|(total, reference)| total / reference),
        lagging: lagging(records, &nodes, &regions).into_iter().map(Worded::from).collect(),
        missing,
        missing_ranks,
        regions,
        nodes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Check, JobPart, ReferenceOrigin, Region, SocketTraffic};
    use crate::testing::{Node, reference_record};

    #[test]
    fn nodes_are_summed_and_the_lagging_and_the_silent_are_named() {
        let base = reference_record(&Node::default(), "0-7", true);
        let node = |(rank, gbs, seconds): (u32, f64, f64)| {
            let ranks = vec![Rank { rank, region_seconds: [("solve".into(), seconds)].into(), ..Rank::default() }];
            let check = Check {
                verdict: Verdict::NotSaturated,
                sockets: vec![SocketResult {
                    traffic: SocketTraffic { total_gbs: Some(gbs), ..Default::default() },
                    bytes: Some(1e9),
                    ..Default::default()
                }],
                regions: vec![Region { name: "solve".into(), calls: 5, seconds, ..Region::default() }],
                job: Some(JobPart {
                    size: Some(5),
                    hosts: (0..5).map(|host| format!("n{host}")).collect(),
                    ranks,
                    ..JobPart::default()
                }),
                ..Check::default()
            };
            let mut record = Record { check: Some(check), ..base.clone() };
            record.machine.host = format!("n{rank}.cluster");
            record
        };
        let merged = merge(&[(0, 20.0, 4.0), (1, 5.0, 6.0), (2, 20.0, 4.0)].map(node), &["n3".into()]);
        let OverNodes { sum, min, max, mean } = merged.bandwidth_gbs.unwrap();
        assert_eq!(
            ([sum, min, max, mean], merged.bytes.unwrap().sum, merged.regions[0].calls),
            ([45.0, 5.0, 20.0, 15.0], 3e9, 15)
        );
        let mut foreign = node((0, 20.0, 4.0));
        foreign.check.as_mut().unwrap().reference = Some(ReferenceOrigin { foreign: true, ..Default::default() });
        assert_eq!(merge(&[foreign], &[]).reference_share, None);
        assert!((merged.reference_share.unwrap() - 0.5).abs() < 1e-3);
        assert_eq!(
            (merged.missing, merged.verdict),
            (vec!["n3".to_string(), "n4".into()], Some(Verdict::Inconclusive))
        );
        assert!(
            merged.lagging[0].to_string().starts_with("Rank 1 on n1.cluster spends 1.50×")
                && merged.lagging[1].to_string().contains("only 25%")
        );
    }
}
