//! Sweeps and references.

use super::{add_figure, binding};
use crate::analysis::rates;
use crate::analysis::references::{counts_are_checked, deciding_knee};
use crate::record::{Domain, Level, Point, Record, Reference, Repeat, StepTaken, Stores, Sweep, Task, WriteAllocate};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::figures::Kind;
use crate::report::wording::{self, cell, share_cell, spread_cell};
use crate::stats::{median, most};
use crate::text::{count, gbs, number, size};
use std::collections::BTreeSet;

pub fn add_sweeps(document: &mut Document, record: &Record) {
    let (in_memory, in_cache): (Vec<&Sweep>, _) = record.sweeps.iter().partition(|sweep| sweep.level == Level::Memory);
    let groups = [in_memory, in_cache].into_iter().filter(|sweeps| !sweeps.is_empty());
    for (sweeps, figure) in groups.zip([Kind::Sweep, Kind::Levels]) {
        for (index, sweep) in sweeps.into_iter().enumerate() {
            add_sweep(document, record, sweep, (index == 0).then_some(figure));
        }
    }
    if let Some(advice) = &record.summary.ranks {
        binding::add(document, advice);
    }
}

fn add_sweep(document: &mut Document, record: &Record, sweep: &Sweep, figure: Option<Kind>) {
    let twins: Vec<Domain> = sweep.stands_for.iter().map(|&twin| wording::known_as(record, twin)).collect();
    let twins =
        if twins.is_empty() { String::new() } else { format!(" (stands for {})", wording::domain_names(&twins)) };
    document.heading(format!("{} on {}{twins}", wording::sweep(sweep), wording::domain(record, sweep.domain)));
    figure.into_iter().for_each(|kind| add_figure(document, record, kind));
    let has_siblings = sweep.points.iter().any(|point| point.threads != point.cores);
    let core_rate = |point: &Point, part: fn(&crate::record::CoreTraffic) -> Option<f64>| {
        cell(median(point.timing.counted.iter().filter_map(|it| part(it.core.as_ref()?))))
    };
    let row = |point: &Point| {
        vec![
            point.cores.to_string(),
            if has_siblings { point.threads.to_string() } else { String::new() },
            cell(point.mlups),
            cell(point.speedup),
            share_cell(point.efficiency),
            number(point.model_gbs),
            cell(point.measured_gbs),
            core_rate(point, |core| core.l2_gbs),
            core_rate(point, |core| core.l3_gbs),
            spread_cell(point.spread),
            share_cell(point.reference_share),
        ]
    };
    let counted = format!("GB/s {}", wording::counted(record));
    let header = [
        "Cores",
        "Threads",
        "MLUP/s",
        "Speedup",
        "Efficiency",
        "GB/s modelled",
        &counted,
        "L2 GB/s counted",
        "L3 GB/s counted",
        "Spread",
        "Of reference",
    ];
    let bar =
        |point: &Point| (point.model_gbs, if sweep.knee.knee_cores == Some(point.threads) { "← knee" } else { "" });
    document.table(Table {
        bars: sweep.points.iter().map(bar).collect(),
        ..Table::new(&header, sweep.points.iter().map(row)).folded("The rates at each count of cores")
    });
    if let Some(reference) = sweep.reference_gbs {
        let source = if sweep.reference_counted { wording::counted(record) } else { "modelled" };
        document.text(format!(
            "The reference here is {} {source}: the traffic of the best kernel with a like mix of reads and writes.",
            gbs(reference)
        ));
    }
    if let Some((least, most)) = sweep.knee.knee_range.filter(|(least, most)| least != most) {
        document
            .text(format!("Given the noise and the counts measured, the knee lies between {least} and {most} cores."));
    }
    if let Some(cores) = sweep
        .counted_knee
        .as_ref()
        .and_then(|knee| knee.knee_cores)
        .filter(|&cores| Some(cores) != sweep.knee.knee_cores)
    {
        document.text(format!("The {} traffic levels off at {}.", wording::counted(record), count(cores, "core")));
    }
    match record.reference(sweep.domain).and_then(|reference| reference.write_allocate) {
        _ if sweep.level != Level::Memory || sweep.stores != Some(Stores::Regular) => {}
        Some(WriteAllocate::Never) => document.text(
            "Regular copy is as fast as non-temporal, so stores do not read their lines first here, and the modelled traffic leaves that out.",
        ),
        Some(WriteAllocate::Partly) => document.text(
            "Under load only some stores read their lines first, as copy shows. The modelled traffic counts all, so it is too high on many cores.",
        ),
        Some(WriteAllocate::Always) | None => {}
    }
}

pub fn add_references(document: &mut Document, record: &Record) {
    let measured: Vec<&Reference> = record.stream.iter().filter(|reference| reference.same_as.is_none()).collect();
    let Some(first) = measured.first() else { return };
    let mut kernels: Vec<&str> = first.kernels.iter().map(|result| result.name.as_str()).collect();
    kernels.dedup();
    document.heading("Reference: a tuned variant of STREAM (best GB/s, in STREAM's counting)");
    add_figure(document, record, Kind::Stream);
    let mut rows = Vec::new();
    for reference in &measured {
        let aliases = record.stream.iter().filter(|other| other.same_as == Some(reference.domain));
        let name = aliases.chain([*reference]).map(|it| it.domain.to_string()).collect::<Vec<_>>().join(" = ");
        let name = if reference.sum_of.is_empty() { name } else { name + " (computed: its domains' sum)" };
        let mut lead = [name, reference.threads.to_string()];
        for stores in [Stores::Regular, Stores::Nontemporal] {
            let results =
                || reference.kernels.iter().filter(|result| result.stores.unwrap_or(Stores::Regular) == stores);
            let rate = |&name: &&str| cell(results().find(|result| result.name == name).map(|result| result.best_gbs));
            if results().next().is_some() {
                let cells = std::mem::take(&mut lead)
                    .into_iter()
                    .chain([wording::stores(Some(stores)).into()])
                    .chain(kernels.iter().map(rate));
                rows.push(cells.chain([cell(most(results().filter_map(|result| result.measured_gbs)))]).collect());
            }
        }
    }
    let counted = format!("Most {}", wording::counted(record));
    document.table(
        Table::new(&[&["Domain", "Threads", "Stores"], &kernels[..], &[&counted]].concat(), rows)
            .folded("Each kernel on each domain"),
    );
    let scanned = measured.iter().find(|reference| reference.domain.is_numa()).unwrap_or(first);
    let arrays = format!("Arrays of {} each, validated", size(scanned.array_bytes));
    let knee = deciding_knee(scanned, counts_are_checked(record, &scanned.allowed));
    document.text(match knee.knee_cores {
        Some(cores) => format!(
            "{arrays}. Triad levels off on {} at {}.",
            wording::domain(record, scanned.domain),
            count(cores, "core")
        ),
        None => {
            format!("{arrays}. Triad did not clearly level off, so these are lower bounds on what the memory can do.")
        }
    });
    if let Some(link) = measured.iter().find(|reference| reference.domain.is_link()) {
        let most = most(link.scan.iter().map(|point| rates::named_gbs(&point.timing))).unwrap_or(0.0);
        document.text(format!("{} is one L3 group alone: its cores draw at most {} of triad.", link.domain, gbs(most)));
    }
}

/// How long the run took, and where it had to make do or try again.
pub fn add_effort(document: &mut Document, record: &Record) {
    let Some(seconds) = record.summary.seconds.filter(|_| !record.stream.is_empty()) else { return };
    let domains_of = |is_wanted: &dyn Fn(&StepTaken) -> bool| {
        let steps = record.steps.iter().filter(|step| step.task != Task::Idle && is_wanted(step));
        let domains: BTreeSet<Domain> = steps.map(|step| wording::known_as(record, step.domain)).collect();
        (!domains.is_empty()).then(|| wording::domain_names(&Vec::from_iter(domains)))
    };
    let mut text = format!("Measuring took {} s.", number(seconds));
    if let Some(domains) = domains_of(&|step| step.hurried) {
        text += &format!(" To fit the time, fewer rounds than usual went to {domains}.");
    }
    if let Some(domains) = domains_of(&|step| step.repeated_for == Some(Repeat::Disturbance)) {
        text += &format!(" After other work had disturbed it, some of {domains} was measured again.");
    }
    if let Some(domains) = domains_of(&|step| step.repeated_for == Some(Repeat::Contradiction)) {
        text += &format!(" The sweep beat the reference of {domains}, which was therefore measured again.");
    }
    document.text(text);
}
