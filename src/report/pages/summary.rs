//! The table that a node's page opens with.

use super::peak;
use crate::analysis::rates;
use crate::record::{Domain, Record, Reference};
use crate::report::document::Table;
use crate::stats::{least, most};
use crate::text::{count, gbs, number};

/// One figure where the domains agree to three digits, and otherwise their range.
fn triad(record: &Record, is_wanted: fn(Domain) -> bool) -> Option<String> {
    let references = Vec::from_iter(record.stream.iter().filter(|reference| is_wanted(reference.domain)));
    let rates = references.iter().filter_map(|reference| Some(reference.best("triad")?.best_gbs));
    let (low, high) = (number(least(rates.clone())?), most(rates)?);
    let low = if low == number(high) { String::new() } else { format!("{low} to ") };
    let is_part = |it: &&Reference| record.machine.topology.cores_in(&it.allowed) < it.domain_cores;
    let part = if references.iter().any(is_part) { "; not all cores were allowed" } else { "" };
    Some(format!("{low}{} on {}{part}", gbs(high), count(references.iter().map(|it| it.threads).max()?, "thread")))
}

/// Empty for a record without a reference.
pub fn table(record: &Record) -> Table {
    let topology = &record.machine.topology;
    let (sockets, domains) = (topology.packages.len(), topology.domains().len());
    let single = record.stream.iter().flat_map(|reference| &reference.scan).filter(|point| point.threads == 1);
    let ranks = record.summary.ranks.as_ref().map(|advice| match advice.cpus.len() {
        all if all > advice.per_domain => format!("at least {all}: {} on each NUMA domain", advice.per_domain),
        _ => format!("at least {} on each NUMA domain", advice.per_domain),
    });
    let rows = [
        ("CPU", Some(format!("{}, {}", record.machine.hardware(), count(domains, "NUMA domain")))),
        ("DIMMs", peak::modules(&record.peak)),
        ("Triad, the node", triad(record, |domain| domain == Domain::Node)),
        ("Triad, a socket", triad(record, Domain::is_socket).filter(|_| sockets > 1)),
        ("Triad, a NUMA domain", triad(record, Domain::is_numa).filter(|_| domains > sockets)),
        ("Triad, a core", most(single.map(|point| rates::best_gbs(&point.timing))).map(gbs)),
        ("Triad, a GPU", most(record.gpus.iter().filter_map(|gpu| gpu.triad_gbs)).map(gbs)),
        ("Theoretical peak", Some(record.peak.peak_gbs.map_or("not known".into(), gbs))),
        ("Share of the peak", peak::shares(&record.peak)),
        ("Idle latency", record.latency.as_ref().map(|latency| format!("{} ns", number(latency.idle_ns)))),
        ("Ranks worth running", ranks),
    ];
    let has_triad = record.check.is_none() && record.stream.iter().any(|reference| reference.best("triad").is_some());
    let known = rows.into_iter().filter(|_| has_triad).filter_map(|(name, value)| Some(vec![name.into(), value?]));
    Table::new(
        &["Summary", if record.model.is_some() { "Modelled" } else { "Best samples, in STREAM's counting" }],
        known,
    )
}
