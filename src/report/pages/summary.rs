//! The table that a node's page opens with.

use super::peak;
use crate::analysis::rates;
use crate::record::{Domain, Record, Reference, Stores, Timing};
use crate::report::document::Table;
use crate::report::wording;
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
    let mut stores = Vec::from_iter(references.iter().filter_map(|it| Some(wording::stores(it.best("triad")?.stores))));
    stores.sort_unstable();
    stores.dedup();
    Some(format!(
        "{low}{} on {}, with {} stores{part}",
        gbs(high),
        count(references.iter().map(|it| it.threads).max()?, "thread"),
        stores.join(" or ")
    ))
}

/// Empty for a record without a reference.
pub fn table(record: &Record) -> Table {
    let topology = &record.machine.topology;
    let (sockets, domains) = (topology.packages.len(), topology.domains().len());
    let single = record
        .stream
        .iter()
        .flat_map(|reference| &reference.scan)
        .filter(|point| point.threads == 1)
        .map(|point| &point.timing);
    let of_core = |timing: &Timing| {
        let stores = if timing.element_bytes.allocates() { Stores::Regular } else { Stores::Nontemporal };
        format!("{}, with {} stores", gbs(rates::best_gbs(timing)), wording::stores(Some(stores)))
    };
    let peak_gflops = record.roofs.as_ref().map(|roofs| roofs.in_use.peak_gflops).filter(|&gflops| gflops > 0.0);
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
        ("Triad, a core", single.max_by(|a, b| rates::best_gbs(a).total_cmp(&rates::best_gbs(b))).map(of_core)),
        ("Triad, a GPU", most(record.gpus.iter().filter_map(|gpu| gpu.triad_gbs)).map(gbs)),
        ("Theoretical peak", Some(record.peak.peak_gbs.map_or("not known".into(), gbs))),
        ("Share of the peak", peak::shares(&record.peak)),
        ("Peak flops", peak_gflops.map(|gflops| format!("{} Gflop/s in double precision", number(gflops)))),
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
