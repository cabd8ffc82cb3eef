//! The sentences that a node's report leads with.

use crate::record::{
    Domain, Flaw, Fullness, KneeReason, Level, Limit, Record, Reference, Saturation, Shape, Sweep, Worded,
    WriteAllocate,
};
use crate::report::wording::{self, capitalised, domain_name};
use crate::report::{Block, Document};
use crate::text::{count, gbs, number, percent, some_of};
use crate::thresholds::NOISY;

pub fn add(document: &mut Document, record: &Record) {
    add_summary(document, record);
    let is_summarised = |index: usize| record.summary.saturation.iter().any(|entry| entry.sweep == Some(index));
    let mut others: Vec<&Sweep> =
        record.sweeps.iter().enumerate().filter(|(index, _)| !is_summarised(*index)).map(|(_, sweep)| sweep).collect();
    others.sort_by_key(|sweep| sweep.level != Level::Memory);
    for sweep in others {
        let leads = sweep.level == Level::Memory || document.blocks.is_empty();
        let sentence = of_sweep(record, sweep);
        document.blocks.push(if leads { Block::Answer(sentence) } else { Block::Text(sentence) });
    }
    add_triad(document, record);
}

/// The entry's findings: of the whole domain, or of the part that could be used.
fn findings(entry: &Saturation) -> &Fullness {
    entry.part.as_ref().map_or(&entry.whole, |part| &part.fullness)
}

fn cores_used(entry: &Saturation) -> usize {
    entry.part.as_ref().map_or(entry.domain_cores, |part| part.cores)
}

/// One sentence for each swept domain, and one for the sockets and the node where they are more than that.
fn add_summary(document: &mut Document, record: &Record) {
    let topology = &record.machine.topology;
    let used = |entry: &Saturation| topology.cpus_of(entry.domain).map(|cpus| cpus.and(&topology.allowed));
    let entries: Vec<&Saturation> = record.summary.saturation.iter().filter(|entry| entry.sweep.is_some()).collect();
    let mut wider = Vec::new();
    for (index, &entry) in entries.iter().enumerate() {
        let Some(sweep) = entry.sweep.and_then(|sweep| record.sweeps.get(sweep)) else { continue };
        if entry.domain.is_numa() {
            document.answer(of_domain(record, entry, sweep));
        } else if entries[..index].iter().all(|earlier| used(earlier) != used(entry)) {
            wider.push(of_wider(entry));
        }
    }
    if !wider.is_empty() {
        document.answer(capitalised(&wider.join("; ")) + ".");
    }
    if entries.iter().any(|entry| entry.domain.is_numa() && entry.part.is_some()) {
        document.text("What a part shows is no answer for the whole: allow all of the cores to get that.");
    }
}

/// "socket 0", or "one L3 group of socket 0 (8 of its 64 cores)".
fn place(entry: &Saturation, name: String) -> String {
    let Some(part) = &entry.part else { return name };
    let cores = format!("{} of its {} cores", part.cores, entry.domain_cores);
    match part.l3_groups {
        Some(1) => format!("one L3 group of {name} ({cores})"),
        Some(groups) => format!("a part of {name} ({cores}, in {groups} L3 groups)"),
        None => format!("a part of {name} ({cores})"),
    }
}

fn traffic(record: &Record, fullness: &Fullness) -> String {
    let source = if fullness.counted { wording::counted(record) } else { "modelled" };
    fullness.plateau_gbs.map_or(String::new(), |plateau| format!(", with {} of traffic ({source})", gbs(plateau)))
}

fn of_domain(record: &Record, entry: &Saturation, sweep: &Sweep) -> String {
    let (fullness, kernel) = (findings(entry), wording::sweep(sweep));
    let place = place(entry, wording::domain(record, entry.domain));
    let Some(full) = fullness.full_cores else {
        return match (fullness.verdict, fullness.reason.found()) {
            (Shape::Scales, _) => still_speeds_up(sweep, &place),
            (_, Some(KneeReason::OtherLimit | KneeReason::Unfit(Flaw::InCache))) => levels_off(sweep, &place),
            _ => inconclusive(sweep, &place, &fullness.reason),
        };
    };
    let at = format!("{full} of {}{}", count(cores_used(entry), "core"), traffic(record, fullness));
    let is_links = fullness.links_full || entry.part.as_ref().is_some_and(|part| part.l3_groups.is_some());
    let subject = if is_links { "The path from" } else { "The memory of" };
    let mut remarks = wording::decline(&sweep.knee);
    if fullness.links_full {
        remarks += " That is all that the L3 groups' links carry; the memory behind them may have more.";
    }
    if fullness.knee_cores == Some(full) && sweep.limit != Some(Limit::Other) {
        let object = if is_links { format!("the path from {place}") } else { place };
        return format!("{kernel} saturates {object} at {at}.{remarks}");
    }
    format!("{subject} {place} is full from {at}. {kernel} {}.{remarks}", beyond_full(record, fullness, sweep))
}

/// What the kernel does with more cores than fill the memory.
fn beyond_full(record: &Record, fullness: &Fullness, sweep: &Sweep) -> String {
    let allocates_less = record.reference(sweep.domain).and_then(|it| it.write_allocate) == Some(WriteAllocate::Partly);
    let why = if allocates_less { ", as its stores read fewer of their lines first under load" } else { "" };
    match (fullness.knee_cores, fullness.gain_when_full) {
        (Some(knee), _) if sweep.limit == Some(Limit::Other) => {
            format!(
                "stops gaining at {}{}: some other limit than the memory's",
                count(knee, "core"),
                of_reference(sweep)
            )
        }
        (Some(knee), _) if Some(knee) < fullness.full_cores => format!("stops gaining at {}", count(knee, "core")),
        (Some(knee), _) => format!("gains up to {}{why}", count(knee, "core")),
        (None, _) if sweep.knee.reason.found() == Some(&KneeReason::Disturbed) => "was held back by other work".into(),
        (None, Some(gain)) if gain > NOISY => format!("gains another {} up to the last core{why}", percent(gain)),
        (None, _) => format!("shows no clear knee: {}", sweep.knee.reason),
    }
}

/// A socket or the node, with its threads spread over its domains.
fn of_wider(entry: &Saturation) -> String {
    let (fullness, place) = (findings(entry), place(entry, domain_name(entry.domain)));
    let Some(full) = fullness.full_cores else {
        let verdict = if fullness.verdict == Shape::Scales { "does not saturate" } else { "is inconclusive" };
        return format!("{place} {verdict}");
    };
    let plateau = fullness.plateau_gbs.map(gbs);
    let knee = fullness.knee_cores.filter(|&knee| knee != full).map(|knee| format!("Jacobi's knee at {knee}"));
    let details: Vec<String> = plateau.into_iter().chain(knee).collect();
    format!("{place} is full from {full} of {} ({})", count(cores_used(entry), "core"), details.join(", "))
}

fn of_reference(sweep: &Sweep) -> String {
    sweep.plateau_share.map_or(String::new(), |share| format!(", at {} of the reference", percent(share)))
}

fn still_speeds_up(sweep: &Sweep, place: &str) -> String {
    let last = sweep.points.last().cloned().unwrap_or_default();
    let speedup = last.speedup.map_or(String::new(), |speedup| format!(" ({}× one core)", number(speedup)));
    let at = format!("{} of {} cores{speedup}", last.cores, sweep.domain_cores);
    format!("{} does not saturate {place}: it still speeds up at {at}.", wording::sweep(sweep))
}

/// With the speedup, which is known all the same unless other work bent it.
fn inconclusive(sweep: &Sweep, place: &str, reason: &Worded<KneeReason>) -> String {
    let mut sentence = format!("Whether {} saturates {place} is inconclusive: {reason}.", wording::sweep(sweep));
    if let [_, .., last] = &sweep.points[..]
        && let Some(speedup) = last.speedup
        && reason.found() != Some(&KneeReason::Disturbed)
    {
        sentence += &format!(" On {} it runs {}× as fast as on one.", count(last.cores, "core"), number(speedup));
    }
    sentence
}

/// For a sweep with a knee.
fn levels_off(sweep: &Sweep, place: &str) -> String {
    let (kernel, knee) = (wording::sweep(sweep), sweep.knee.knee_cores.unwrap_or(0));
    let at = format!("{knee} of {}{}", count(sweep.domain_cores, "core"), of_reference(sweep));
    let sentence = match sweep.limit {
        _ if sweep.knee.reason.found().is_some_and(|it| matches!(it, KneeReason::FilledInOrder { .. })) => {
            return format!("{kernel} on {place} levels off at {}: {}.", count(knee, "core"), sweep.knee.reason);
        }
        Some(Limit::Other) => {
            format!("{kernel} stops speeding up on {place} at {at}: some other limit than the memory's.")
        }
        Some(Limit::Memory) => format!("{kernel} saturates {place} at {at}."),
        _ if sweep.level == Level::Memory => format!("{kernel} levels off on {place} at {at}, but {}.", Flaw::InCache),
        _ => format!("{kernel} levels off on {place} at {at}."),
    };
    sentence + &wording::decline(&sweep.knee)
}

/// A sweep that does not answer for a domain: another kernel, order or level, or several domains at once.
fn of_sweep(record: &Record, sweep: &Sweep) -> String {
    let mut place = wording::domain(record, sweep.domain);
    let cores = record.machine.topology.cores_in(&sweep.cpu_order.iter().copied().collect());
    if cores < sweep.domain_cores {
        place = format!("a part of {place} ({cores} of its {} cores)", sweep.domain_cores);
    }
    match sweep.knee.verdict {
        Shape::Saturates => levels_off(sweep, &place),
        Shape::Scales => still_speeds_up(sweep, &place),
        Shape::Inconclusive => inconclusive(sweep, &place, &sweep.knee.reason),
    }
}

fn add_triad(document: &mut Document, record: &Record) {
    let topology = &record.machine.topology;
    let sockets = record.stream.iter().filter(|reference| reference.domain.is_socket());
    let triad = |reference: &Reference| {
        let (cores, name) = (topology.cores_in(&reference.allowed), domain_name(reference.domain));
        let part = if cores < reference.domain_cores {
            format!("{cores} of the {} cores of ", reference.domain_cores)
        } else {
            String::new()
        };
        Some(format!("{} on {part}{name}", gbs(reference.best("triad")?.best_gbs)))
    };
    let node = record.reference(Domain::Node).filter(|_| sockets.clone().count() != 1);
    let rates: Vec<String> = sockets.chain(node).filter_map(triad).collect();
    if !rates.is_empty() {
        document.answer(format!("Triad reaches {}, at best.", some_of(&rates)));
    }
    if record.stream.iter().any(|reference| reference.flaws.contains(&Flaw::Beaten)) {
        document.answer("The reference is too low, since the sweep beats it. Measure it again on a quiet node.");
    }
}
