//! The run's answer: from how many cores each domain, each socket and the node is full, and what Jacobi gains.

use super::references::{counts_are_checked, deciding_knee};
use crate::record::{
    CpuSet, Domain, FillOrder, Flaw, Fullness, Knee, KneeReason, Level, Limit, Part, RankAdvice, Record, Reference,
    Saturation, Shape, Sweep, Worded,
};
use crate::thresholds::{BEATS_REFERENCE, KNEE_SHARE};

/// A NUMA domain, with what its own sweep or its twin's shows.
struct Swept {
    domain: Domain,
    /// Allowed or not.
    cpus: CpuSet,
    sweep: usize,
    /// The cores that could be used.
    cores: usize,
    fullness: Fullness,
}

pub fn summarise(record: &mut Record) {
    let swept = if record.check.is_none() { swept_domains(record) } else { Vec::new() };
    let has_own_sweep = |it: &&Swept| record.sweeps[it.sweep].domain == it.domain;
    let mut domains: Vec<Domain> = swept.iter().filter(has_own_sweep).map(|it| it.domain).collect();
    if !swept.is_empty() {
        domains.extend(record.machine.topology.packages.iter().map(|package| Domain::Socket(package.id)));
        domains.push(Domain::Node);
    }
    record.summary.saturation = domains.into_iter().filter_map(|domain| saturation(record, domain, &swept)).collect();
    record.summary.ranks = rank_advice(record, &swept);
}

/// Only Jacobi on cores in our own order answers for a domain.
fn answers_for(record: &Record, sweep: &Sweep, domain: Domain) -> bool {
    let is_about = sweep.domain == domain || sweep.stands_for.contains(&domain);
    let is_spread = || {
        let cpus = sweep.cpu_order.iter().copied().collect();
        FillOrder::Spread.arrange(&record.machine.topology, &cpus) == sweep.cpu_order
    };
    is_about && sweep.kernel == "jacobi2d" && sweep.level == Level::Memory && is_spread()
}

fn swept_domains(record: &Record) -> Vec<Swept> {
    let topology = &record.machine.topology;
    let mut all = Vec::new();
    for node in topology.domains() {
        let domain = Domain::Numa(node.id);
        let Some(index) = record.sweeps.iter().position(|sweep| answers_for(record, sweep, domain)) else { continue };
        let sweep = &record.sweeps[index];
        let mut fullness = of_sweep(record, sweep);
        let mut cores = topology.cores_in(&sweep.cpu_order.iter().copied().collect());
        if sweep.domain != domain {
            with_own_plateau(&mut fullness, record, domain);
            // A CPU quota holds a twin to the same few cores.
            if cores == sweep.domain_cores {
                cores = topology.cores_in(&node.cpus.and(&topology.allowed));
            }
        }
        all.push(Swept { domain, cpus: node.cpus, sweep: index, cores, fullness });
    }
    all
}

fn undecided(reason: impl Into<Worded<KneeReason>>) -> Fullness {
    Fullness { reason: reason.into(), ..Fullness::default() }
}

/// The flaw that makes the domain's rates no measurement of its memory, the sweep's included.
fn spoiling_flaw(reference: &Reference) -> Option<Flaw> {
    reference.flaws.iter().copied().find(|flaw| [Flaw::InCache, Flaw::RemotePages].contains(flaw))
}

/// The triad scan says where memory is full: its stores never allocate, so its pace is its traffic.
fn of_sweep(record: &Record, sweep: &Sweep) -> Fullness {
    let reference = record.reference(sweep.domain);
    let counted = reference.is_some_and(|it| it.counted_knee.is_some() && counts_are_checked(record, &it.allowed));
    let fit = reference.filter(|reference| reference.flaws.is_empty());
    let scan = fit.map(|reference| deciding_knee(reference, counted));
    let jacobi = &sweep.knee;

    let fullness = if let Some(scan) = scan.filter(|scan| scan.saturates()) {
        // Where one core draws less of triad than of Jacobi, Jacobi is the first to fill the memory.
        let jacobi_first = match (jacobi.knee_range, scan.knee_range) {
            (Some((_, latest)), Some((earliest, _))) => {
                sweep.plateau_share >= Some(KNEE_SHARE) && latest + 1 < earliest
            }
            _ => false,
        };
        Fullness { counted, ..full_from(if jacobi_first { jacobi } else { scan }, scan.plateau_gbs) }
    } else if jacobi.verdict == Shape::Scales {
        // Where stores allocate less under load, Jacobi gains on a full memory too. Two points tell nothing of that.
        let scan_doubts = fit.zip(scan).is_some_and(|(it, scan)| it.scan.len() > 2 && scan.verdict != Shape::Scales);
        match scan_doubts {
            true => undecided(KneeReason::ReferenceUnclear),
            false => Fullness { verdict: Shape::Scales, reason: jacobi.reason.clone(), ..Fullness::default() },
        }
    } else if !jacobi.saturates() {
        undecided(jacobi.reason.clone())
    } else if sweep.limit == Some(Limit::Memory) && scan.is_some_and(|scan| scan.verdict == Shape::Scales) {
        undecided(KneeReason::Contradicted)
    } else if let Some(flaw) = reference.and_then(spoiling_flaw) {
        undecided(KneeReason::Unfit(flaw))
    } else {
        match sweep.limit {
            Some(Limit::Other) => undecided(KneeReason::OtherLimit),
            Some(Limit::Cache) => undecided(KneeReason::Unfit(Flaw::InCache)),
            _ => full_from(jacobi, jacobi.plateau_gbs),
        }
    };
    let gain_when_full = fullness.full_cores.and_then(|cores| gain_from(sweep, cores));
    let links_full = fullness.plateau_gbs.is_some_and(|gbs| fills_links(record, sweep, gbs, fullness.counted));
    Fullness { knee_cores: jacobi.knee_cores, gain_when_full, links_full, ..fullness }
}

/// Whether a plateau is all that the links of the sweep's L3 groups carry.
fn fills_links(record: &Record, sweep: &Sweep, plateau_gbs: f64, counted: bool) -> bool {
    let link = record.stream.iter().find(|reference| reference.domain.is_link() && reference.flaws.is_empty());
    let Some(link_gbs) = link.and_then(|link| deciding_knee(link, counted).plateau_gbs) else { return false };
    let (topology, all) = (&record.machine.topology, sweep.cpu_order.iter().copied().collect());
    let links = |cpus: &CpuSet| topology.core_groups().iter().filter(|group| group.cpus.meets(cpus)).count();
    // A hybrid CPU's plateau is that of its fast cores.
    let fast = sweep.cpu_order.iter().copied().take(topology.fast_cores_in(&all)).collect();
    links(&all) > 1 && plateau_gbs >= KNEE_SHARE * link_gbs * links(&fast) as f64
}

fn full_from(knee: &Knee, plateau_gbs: Option<f64>) -> Fullness {
    let reason = knee.reason.clone();
    Fullness { verdict: Shape::Saturates, full_cores: knee.knee_cores, plateau_gbs, reason, ..Fullness::default() }
}

/// From this many cores, interpolated if the sweep skipped that count, to the last.
fn gain_from(sweep: &Sweep, cores: usize) -> Option<f64> {
    let above = sweep.points.iter().find(|point| point.cores >= cores)?;
    let below = sweep.points.iter().rfind(|point| point.cores <= cores)?;
    let along = (cores - below.cores) as f64 / above.cores.saturating_sub(below.cores).max(1) as f64;
    let rate = below.model_gbs + along * (above.model_gbs - below.model_gbs);
    Some(sweep.points.last()?.model_gbs / rate - 1.0)
}

/// A plateau that was measured on the domain itself stands above one that was taken over or added up.
fn with_own_plateau(fullness: &mut Fullness, record: &Record, domain: Domain) {
    let Some(reference) = record.reference(domain) else { return };
    if fullness.verdict != Shape::Saturates {
        return;
    }
    if let Some(flaw) = spoiling_flaw(reference) {
        *fullness = undecided(KneeReason::Unfit(flaw));
    } else if reference.flaws.is_empty()
        && let Some(own) = deciding_knee(reference, fullness.counted).plateau_gbs
    {
        // Sockets share no memory, so a node far under their sum was measured beside something unseen.
        let joins_sockets = domain == Domain::Node && record.machine.topology.packages.len() > 1;
        if !joins_sockets || fullness.plateau_gbs <= Some(BEATS_REFERENCE * own) {
            fullness.plateau_gbs = Some(own);
        }
    }
}

/// Domains side by side, each with its own share of the threads.
fn joined(parts: &[&Swept]) -> Fullness {
    let each = || parts.iter().map(|part| &part.fullness);
    let first = &parts[0].fullness;
    if each().any(|part| part.verdict != first.verdict) {
        return undecided(KneeReason::PartsDiffer);
    }
    Fullness {
        knee_cores: each().map(|part| part.knee_cores).sum(),
        full_cores: each().map(|part| part.full_cores).sum(),
        plateau_gbs: each().map(|part| part.plateau_gbs).sum(),
        counted: each().all(|part| part.counted),
        reason: if parts.len() > 1 && first.verdict == Shape::Saturates {
            KneeReason::PartsSaturate.into()
        } else {
            first.reason.clone()
        },
        ..first.clone()
    }
}

fn saturation(record: &Record, domain: Domain, swept: &[Swept]) -> Option<Saturation> {
    let topology = &record.machine.topology;
    let cpus = topology.cpus_of(domain)?;
    let domain_cores = topology.cores_in(&cpus);
    let not_whole =
        Saturation { domain, domain_cores, whole: undecided(KneeReason::NotAllAllowed), ..Default::default() };
    let parts: Vec<&Swept> = swept.iter().filter(|part| part.cpus.is_within(&cpus)).collect();
    let Some(first) = parts.first() else { return Some(not_whole) };
    let mut fullness = joined(&parts);
    if parts.len() > 1 {
        with_own_plateau(&mut fullness, record, domain);
    }
    let (sweep, cores) = (Some(first.sweep), parts.iter().map(|part| part.cores).sum());
    if cores >= domain_cores {
        return Some(Saturation { domain, domain_cores, sweep, whole: fullness, part: None });
    }
    let used = CpuSet::union(parts.iter().map(|part| &part.cpus)).and(&topology.allowed);
    let groups = topology.core_groups();
    let groups_in = |cpus: &CpuSet| groups.iter().filter(|group| group.cpus.meets(cpus)).count();
    let in_used_domains: usize = parts.iter().map(|part| groups_in(&part.cpus)).sum();
    let l3_groups = Some(groups_in(&used)).filter(|&reached| reached < in_used_domains);
    Some(Saturation { sweep, part: Some(Part { cores, l3_groups, fullness }), ..not_whole })
}

/// Whole L3 groups get equal numbers of ranks, since with equal work all would wait for the fullest.
fn rank_advice(record: &Record, swept: &[Swept]) -> Option<RankAdvice> {
    let topology = &record.machine.topology;
    let groups = topology.core_groups();
    let whole: Vec<&Swept> = swept.iter().filter(|it| it.cores >= topology.cores_in(&it.cpus)).collect();
    let ranks = |domain: &&Swept| {
        let groups = groups.iter().filter(|group| group.cpus.meets(&domain.cpus)).count();
        Some(domain.fullness.full_cores?.next_multiple_of(groups.max(1)).min(domain.cores))
    };
    let per_domain = whole.iter().map(ranks).collect::<Option<Vec<usize>>>()?.into_iter().max()?;
    let mut cpus = Vec::new();
    if whole.len() == topology.domains().len() {
        for domain in whole {
            let order = FillOrder::Spread.arrange(topology, &domain.cpus.and(&topology.allowed));
            // Neighbouring ranks share a cache.
            let chosen: CpuSet = order.into_iter().take(per_domain.min(domain.cores)).collect();
            cpus.extend(groups.iter().flat_map(|group| group.cpus.and(&chosen).iter().collect::<Vec<_>>()));
        }
    }
    Some(RankAdvice { per_domain, cpus })
}
