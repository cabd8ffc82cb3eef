//! Nodes against others of their kind, and against a baseline.

use super::channels;
use super::gpu::Best;
use crate::record::{
    Domain, Flaw, Hardware, Record, Reference, Setting, SlowGpu, Stores, Warning, WarningKind, Worded,
};
use crate::stats::{least, mean, median, spread};
use crate::thresholds::{GROSS_FAULT, ONE_OF_THE_BEST, OUTLIER_DEVIATIONS, OUTLIER_GAP, SMALLEST_FLEET};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};

#[derive(Debug, Serialize)]
pub struct NodeStanding {
    pub host: String,
    pub hardware: Worded<Hardware>,
    pub outlier: bool,
    /// Whether its run was whole.
    pub complete: bool,
    /// Whether its arrays were too small for its rates to be the memory's.
    pub in_cache: bool,
    pub triad_gbs: Option<f64>,
    /// That the node's reference ran on.
    pub threads: Option<usize>,
    /// Its kernels over its group's medians, as a geometric mean.
    pub relative: Option<f64>,
    pub slow_sockets: Vec<Worded<SlowSocket>>,
    pub slow_gpus: Vec<Worded<SlowGpu>>,
    pub likely_causes: Vec<Worded<Cause>>,
    /// The lowest of the node, its sockets and its GPUs over the baseline; null without one, for an incomplete run, for one in
    /// the cache where the baseline is not, or with nothing in common.
    pub against_baseline: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlowSocket {
    pub domain: Domain,
    /// Over the median of all sockets of its kind.
    pub relative: f64,
}

/// Why a node may be slow.
#[derive(Debug)]
pub enum Cause {
    Differs { own: Setting, usual: Setting },
    Warned(Warning),
    OnlyThese(Vec<SlowSocket>),
    Gpu(SlowGpu),
    Unseen,
}

/// One reference against the medians of its group.
struct Standing {
    relative: Option<f64>,
    is_outlier: bool,
    /// So far short that it takes no majority to tell.
    is_gross: bool,
}

type Rates<'a> = HashMap<(&'a str, Option<bool>), f64>;

fn rates(reference: &Reference) -> Rates<'_> {
    let key = |stores: Option<Stores>| stores.map(|stores| stores == Stores::Regular);
    reference
        .kernels
        .iter()
        .filter(|it| it.best_gbs > 0.0)
        .map(|it| ((it.name.as_str(), key(it.stores)), it.best_gbs))
        .collect()
}

fn ratio(own: &Rates, other: &Rates) -> Option<f64> {
    let mut logs: Vec<f64> = own.iter().filter_map(|(kernel, rate)| Some((rate / other.get(kernel)?).ln())).collect();
    // The same sum whatever order the map gives.
    logs.sort_by(f64::total_cmp);
    mean(logs).map(f64::exp)
}

fn standings(references: &[Option<&Reference>]) -> Vec<Standing> {
    let all: Vec<Rates> = references.iter().map(|reference| reference.map(rates).unwrap_or_default()).collect();
    let mut by_kernel: HashMap<_, Vec<f64>> = HashMap::new();
    all.iter().flatten().for_each(|(&kernel, &rate)| by_kernel.entry(kernel).or_default().push(rate));
    let medians: Rates = by_kernel.into_iter().filter_map(|(kernel, rates)| Some((kernel, median(rates)?))).collect();
    let ratios: Vec<Option<f64>> = all.iter().map(|own| ratio(own, &medians)).collect();
    let known: Vec<f64> = ratios.iter().flatten().copied().collect();
    let bar = match spread(&known) {
        Some(spread) if known.len() >= SMALLEST_FLEET => 1.0 - (OUTLIER_DEVIATIONS * spread).max(OUTLIER_GAP),
        _ => 0.0,
    };
    // Slow nodes that are many widen the spread and lower the median. Arrays in the cache would set too high a bar.
    let in_memory =
        ratios.iter().zip(references).filter(|(_, it)| it.is_some_and(|it| !it.flaws.contains(&Flaw::InCache)));
    let mut sound = Vec::from_iter(in_memory.filter_map(|(ratio, _)| *ratio));
    sound.sort_by(|a, b| b.total_cmp(a));
    let gross = GROSS_FAULT * sound.get(sound.len() / ONE_OF_THE_BEST).unwrap_or(&0.0);
    let standing = |relative: Option<f64>| {
        let [is_outlier, is_gross] = [gross.max(bar), gross].map(|bar| relative.is_some_and(|it| it < bar));
        Standing { relative, is_outlier, is_gross }
    };
    ratios.into_iter().map(standing).collect()
}

/// What may explain a gap between two records.
pub fn traits(record: &Record) -> Vec<Setting> {
    let live = record.counters.channels.iter().filter_map(channels::live).map(|live| live.len());
    let fillings = record.peak.sockets.iter().filter_map(|socket| socket.filling.as_ref());
    let mut traits = record.machine.traits();
    traits.extend([
        Setting::AllowedCpus(record.machine.topology.allowed.len()),
        Setting::ArrayBytes(record.reference(Domain::Node).map(|node| node.array_bytes)),
        Setting::Threads(record.reference(Domain::Node).map(|node| node.threads)),
        Setting::LiveChannels(live.collect()),
        Setting::Dimms(
            fillings.map(|it| (it.channels, it.configured_mts)).reduce(|a, b| (a.0.saturating_add(b.0), a.1.min(b.1))),
        ),
        Setting::Version(record.version.clone()),
    ]);
    traits
}

fn causes(record: &Record, usual: &[Setting], slow_sockets: &[SlowSocket]) -> Vec<Cause> {
    use WarningKind::*;
    const TELLING: [WarningKind; 8] =
        [DeadChannel, UnevenChannels, OtherLoad, Throttled, RemotePages, SmallPages, Clock, StealTime];
    let differing = traits(record).into_iter().zip(usual).filter(|(own, usual)| own != *usual);
    let mut causes: Vec<Cause> = differing.map(|(own, usual)| Cause::Differs { own, usual: usual.clone() }).collect();
    causes.extend(record.warnings.iter().filter(|warning| TELLING.contains(&warning.kind)).cloned().map(Cause::Warned));
    if causes.is_empty() {
        let only_some = (1..record.machine.topology.packages.len()).contains(&slow_sockets.len());
        causes.push(if only_some { Cause::OnlyThese(slow_sockets.to_vec()) } else { Cause::Unseen });
    }
    causes
}

/// The commonest value of each trait.
fn usual_traits(group: &[&Record]) -> Vec<Setting> {
    let mut tallies: Vec<BTreeMap<Setting, usize>> = Vec::new();
    for traits in group.iter().map(|record| traits(record)) {
        tallies.resize_with(traits.len(), BTreeMap::new);
        tallies.iter_mut().zip(traits).for_each(|(tally, value)| *tally.entry(value).or_default() += 1);
    }
    let commonest = |tally: BTreeMap<Setting, usize>| tally.into_iter().max_by_key(|(_, count)| *count);
    tallies.into_iter().filter_map(commonest).map(|(value, _)| value).collect()
}

fn sockets(record: &Record) -> impl Iterator<Item = &Reference> {
    let has_several = record.machine.topology.packages.len() > 1;
    record.stream.iter().filter(move |reference| reference.domain.is_socket() && has_several)
}

fn is_in_cache(record: &Record) -> bool {
    record.reference(Domain::Node).is_some_and(|node| node.flaws.contains(&Flaw::InCache))
}

fn against(record: &Record, baseline: &Record) -> Option<f64> {
    if is_in_cache(record) && !is_in_cache(baseline) {
        return None;
    }
    let one = |own: &Reference| ratio(&rates(own), &rates(baseline.reference(own.domain)?));
    let best_gpus = Best::of(&[baseline]);
    // A record with no GPU at all may only have been made without them.
    let has_lost_some = !baseline.gpus.is_empty()
        && (record.gpu_failure.as_ref().is_some_and(|it| !it.is_absence())
            || (1..baseline.gpus.len()).contains(&record.gpus.len()));
    let gpus = record.gpus.iter().filter_map(|gpu| best_gpus.share(gpu)).chain(has_lost_some.then_some(0.0));
    if record.stream.is_empty() || baseline.stream.is_empty() {
        return least(gpus);
    }
    Some(sockets(record).filter_map(one).chain(gpus).fold(one(record.reference(Domain::Node)?)?, f64::min))
}

/// The hosts that fall short of the baseline or cannot be set against it, and those that left no record.
pub fn failed<'a>(nodes: &'a [NodeStanding], silent: &'a [String], tolerance: f64) -> Vec<&'a String> {
    let falls_short = |node: &&NodeStanding| node.against_baseline.is_none_or(|ratio| ratio < 1.0 - tolerance);
    nodes.iter().filter(falls_short).map(|node| &node.host).chain(silent).collect()
}

/// One standing for each record, grouped by hardware.
pub fn compare(records: &[&Record], baseline: Option<&Record>) -> Vec<NodeStanding> {
    let mut groups: BTreeMap<Hardware, Vec<&Record>> = BTreeMap::new();
    records.iter().for_each(|&record| groups.entry(record.machine.hardware()).or_default().push(record));
    let (mut nodes, best_gpus) = (Vec::new(), Best::of(records));
    for (hardware, group) in groups {
        let whole = standings(&group.iter().map(|record| record.reference(Domain::Node)).collect::<Vec<_>>());
        let sound = group.iter().zip(&whole).filter(|(_, standing)| !standing.is_outlier).map(|(record, _)| *record);
        let usual = usual_traits(&Vec::from_iter(sound));
        let mut by_socket =
            standings(&group.iter().flat_map(|record| sockets(record).map(Some)).collect::<Vec<_>>()).into_iter();
        for (record, standing) in group.iter().zip(whole) {
            let mut slow_sockets = Vec::new();
            for (socket, standing) in sockets(record).zip(by_socket.by_ref()) {
                if standing.is_outlier && (group.len() >= SMALLEST_FLEET || standing.is_gross) {
                    slow_sockets.push(SlowSocket { domain: socket.domain, relative: standing.relative.unwrap_or(0.0) });
                }
            }
            let (is_slow, slow_gpus) = (standing.is_outlier || !slow_sockets.is_empty(), best_gpus.slow_ones(record));
            let mut causes = if is_slow { causes(record, &usual, &slow_sockets) } else { Vec::new() };
            causes.extend(slow_gpus.iter().cloned().map(Cause::Gpu));
            nodes.push(NodeStanding {
                host: record.machine.host.clone(),
                hardware: hardware.clone().into(),
                outlier: is_slow || !slow_gpus.is_empty(),
                slow_gpus: slow_gpus.into_iter().map(Worded::from).collect(),
                complete: record.complete,
                in_cache: is_in_cache(record),
                triad_gbs: record.best_triad_gbs(),
                threads: record.reference(Domain::Node).map(|node| node.threads),
                relative: standing.relative,
                likely_causes: causes.into_iter().map(Worded::from).collect(),
                slow_sockets: slow_sockets.into_iter().map(Worded::from).collect(),
                against_baseline: baseline.filter(|_| record.complete).and_then(|baseline| against(record, baseline)),
            });
        }
    }
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Node, reference_record};

    fn scaled(base: &Record, host: usize, factor: impl Fn(Domain) -> f64) -> Record {
        let mut record = base.clone();
        record.machine.host = format!("n{host}");
        record
            .stream
            .iter_mut()
            .for_each(|it| it.kernels.iter_mut().for_each(|result| result.best_gbs *= factor(it.domain)));
        record
    }

    fn outliers(records: &[Record]) -> Vec<NodeStanding> {
        compare(&Vec::from_iter(records), None).into_iter().filter(|node| node.outlier).collect()
    }

    #[test]
    fn three_slow_nodes_among_200_are_found_and_no_others() {
        let base = reference_record(&Node { sockets: 2, cores_per_group: 2, ..Node::default() }, "0-3", false);
        let exact = (0..20).filter(|&seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            let node = |host: usize| {
                let noise = 1.0 + 0.02 * ((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0);
                scaled(&base, host, |_| noise * if [7, 80, 150].contains(&host) { 0.88 } else { 1.0 })
            };
            outliers(&(0..200).map(node).collect::<Vec<_>>()).iter().map(|node| &node.host).eq(["n7", "n80", "n150"])
        });
        // 12% is six deviations, so now and then a slow node and a healthy one meet.
        assert!(exact.count() >= 18);
    }

    #[test]
    fn gross_faults_are_found_without_a_healthy_majority() {
        let base = reference_record(&Node::default(), "0-7", false);
        let slow = |factors: &[f64]| {
            let records = factors.iter().enumerate().map(|(host, &factor)| scaled(&base, host, |_| factor));
            Vec::from_iter(outliers(&Vec::from_iter(records)).into_iter().map(|node| node.host)).join(" ")
        };
        assert_eq!([slow(&[1.0, 0.2]), slow(&[1.0, 0.9, 0.3]), slow(&[0.5, 1.0, 0.5, 1.0])], ["n1", "n2", "n0 n2"]);
        assert_eq!([slow(&[1.0, 0.9]), slow(&[0.5, 0.5, 1.0, 0.5])], ["", "n0 n1 n3"]);
    }

    #[test]
    fn a_pair_shows_a_dead_socket_and_how_the_slow_node_was_measured() {
        let base = reference_record(&Node { sockets: 2, ..Node::default() }, "0-15", false);
        let found =
            outliers(&[base.clone(), scaled(&base, 1, |domain| if domain == Domain::Socket(1) { 0.5 } else { 1.0 })]);
        assert_eq!((found.len(), found[0].slow_sockets[0].to_string()), (1, "socket1 (50%)".into()));
        let mut on_few = scaled(&base, 1, |_| 0.3);
        on_few.stream.iter_mut().for_each(|reference| reference.threads = 2);
        assert!(
            outliers(&[on_few, base])[0].likely_causes[0]
                .to_string()
                .starts_with("thread count is 2, where the others")
        );
    }

    #[test]
    fn an_incomplete_run_is_not_set_against_the_baseline() {
        let base = reference_record(&Node::default(), "0-7", false);
        let cut_short = Record { complete: false, ..base.clone() };
        let shares = compare(&[&base, &cut_short], Some(&base)).into_iter().map(|node| node.against_baseline);
        assert_eq!(Vec::from_iter(shares), [Some(1.0), None]);
    }

    #[test]
    fn a_slow_socket_and_a_differing_setting_are_named_and_other_hardware_stands_apart() {
        let base = reference_record(&Node { sockets: 2, ..Node::default() }, "0-15", false);
        let mut records: Vec<Record> = (0..5)
            .map(|host| scaled(&base, host, |domain| if host == 1 && domain == Domain::Socket(1) { 0.8 } else { 1.0 }))
            .collect();
        records.push(scaled(&base, 5, |_| 0.9));
        records[5].machine.settings.governor = Some("powersave".into());
        records.push(reference_record(&Node::default(), "0-7", false));
        let found = outliers(&records);
        assert_eq!((found.len(), found[0].slow_sockets.len()), (2, 1));
        assert_eq!(found[0].slow_sockets[0].to_string(), "socket1 (80%)");
        assert!(found[1].likely_causes[0].to_string().starts_with("governor is powersave"));
        assert!((against(&records[1], &base).unwrap() - 0.8).abs() < 1e-9);
    }
}
