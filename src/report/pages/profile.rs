//! Sizes, latency, the NUMA matrix and single cores.

use super::add_figure;
use crate::analysis::slow_cores::lost_share;
use crate::record::{CoreResult, CpuSet, NumaCell, NumaNode, Peaks, Precision, Record, Roofs, SlowCause, SlowScope};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::figures::Kind;
use crate::report::wording::{self, cell, share_cell};
use crate::stats::median;
use crate::text::{count, gbs, number, percent, size};
use crate::thresholds::CHEAP_LAUNCH;
use std::collections::{BTreeMap, BTreeSet};

pub fn add_core_answer(document: &mut Document, record: &Record) {
    if record.cores.is_empty() || !record.complete {
        return;
    }
    if record.cores.iter().all(|core| !core.slow) {
        let alone = if record.cores.len() == 1 { " With one core there is nothing to compare it with." } else { "" };
        let tested = count(record.cores.len(), "core");
        document.answer(match record.is_throttled() {
            true => format!("No core is slow, of {tested} tested. The CPU quota hides whether any is shared."),
            false => format!("No core is slow or shared, of {tested} tested.{alone}"),
        });
    }
    for cause in [SlowCause::Shared, SlowCause::Arithmetic, SlowCause::Bandwidth] {
        for (scope, extent) in
            [(SlowScope::Core, ""), (SlowScope::L3Group, ": a whole L3 group"), (SlowScope::Socket, ": a whole socket")]
        {
            let cpus: CpuSet = record
                .cores
                .iter()
                .filter(|core| (core.cause, core.scope) == (Some(cause), Some(scope)))
                .map(|core| core.cpu)
                .collect();
            if !cpus.is_empty() {
                let subject = if cpus.len() == 1 { format!("CPU {cpus} is") } else { format!("CPUs {cpus} are") };
                document.answer(format!("{subject} {}{extent}.", wording::slow(cause)));
            }
        }
    }
}

/// A row for each node's cores, and a column for each node's memory.
fn matrix(cells: &[NumaCell], what: &str, value: fn(&NumaCell) -> Option<f64>) -> Table {
    let values: BTreeMap<[u32; 2], Option<f64>> =
        cells.iter().map(|it| ([it.cpu_node, it.memory_node], value(it))).collect();
    let nodes = |side: usize| {
        Vec::from_iter(values.keys().map(|key| key[side]).collect::<BTreeSet<u32>>().into_iter().take(64))
    };
    let (rows, columns) = (nodes(0), nodes(1));
    let header = [what.to_string()].into_iter().chain(columns.iter().map(|memory| format!("memory {memory}")));
    let row = |&cores: &u32| {
        let cells = columns.iter().map(|&memory| cell(values.get(&[cores, memory]).copied().flatten()));
        [format!("cores {cores}")].into_iter().chain(cells).collect()
    };
    Table::new(&Vec::from_iter(header), rows.iter().map(row))
}

fn add_roofs(document: &mut Document, record: &Record, roofs: &Roofs) {
    document.heading("Roofs, from the best samples");
    add_figure(document, record, Kind::Roofline);
    let row = |name: String, value: &dyn Fn(&Peaks) -> Option<f64>| {
        [name].into_iter().chain(roofs.measured.iter().map(|peaks| cell(value(peaks)))).collect()
    };
    let kinds = [true, false]
        .into_iter()
        .flat_map(|is_vector| [Precision::Double, Precision::Single].map(|it| (it, is_vector)));
    let flops = kinds.map(|(precision, is_vector)| {
        let name = format!("Gflop/s, {}", wording::arithmetic(precision, is_vector));
        row(name, &|peaks| Some(peaks.gflops(precision, is_vector)).filter(|&gflops| gflops > 0.0))
    });
    let caches = (0..roofs.in_use.cache_gbs.len())
        .map(|it| row(format!("GB/s, L{}", it + 1), &|peaks| peaks.cache_gbs.get(it).copied()));
    let header = ["Roof".into()].into_iter().chain(roofs.measured.iter().map(|peaks| count(peaks.cores, "core")));
    document.table(Table::new(&Vec::from_iter(header), flops.chain(caches)));
}

pub fn add(document: &mut Document, record: &Record) {
    record.roofs.iter().for_each(|roofs| add_roofs(document, record, roofs));
    if let Some(curve) = &record.sizes {
        document.heading("Problem size");
        let mut text = format!(
            "Starting and joining {} costs {} µs.",
            count(curve.threads, "thread"),
            number(1e6 * curve.start_and_join_seconds)
        );
        text.extend(
            curve.half_bandwidth_bytes.map(|half| {
                format!(" Computed from that, a loop reaches half its bandwidth at {} per core", size(half))
            }),
        );
        text.extend(
            curve
                .negligible_bytes
                .map(|enough| format!(", and loses under {} above {} per core.", percent(CHEAP_LAUNCH), size(enough))),
        );
        document.text(text);
        add_figure(document, record, Kind::Sizes);
        let near = |bytes: u64| curve.points.iter().rfind(|point| point.bytes_per_core <= bytes);
        let levels = (1..)
            .zip(&curve.cache_bytes_per_core)
            .map(|(level, &bytes)| (format!("L{level} ({})", size(bytes)), near(bytes / 2)));
        let row = |(name, point): (String, Option<&crate::record::SizePoint>)| {
            Some(vec![name, size(point?.bytes_per_core), number(point?.gbs)])
        };
        document.table(Table::new(
            &["Level, per core", "Working set per core", "Triad GB/s"],
            levels.chain([("memory".into(), curve.points.last())]).filter_map(row),
        ));
    }
    if let Some(latency) = &record.latency {
        document.heading("Latency");
        let loaded = latency.points.last().filter(|_| latency.points.len() > 1);
        let loaded = loaded.map_or(String::new(), |last| {
            format!(", and {} ns while the other cores read {}", number(last.ns), gbs(last.load_gbs))
        });
        document.text(format!("A load from memory takes {} ns when idle{loaded}.", number(latency.idle_ns)));
        add_figure(document, record, Kind::Latency);
    }
    if record.numa_matrix.len() > 1 {
        let cells = record.numa_cells();
        document.heading("NUMA matrix");
        add_figure(document, record, Kind::Numa);
        document.table(matrix(&cells, "Read GB/s", |it| it.gbs).folded("Read bandwidth, as a table"));
        document.table(matrix(&cells, "Latency ns", |it| it.latency_ns).folded("Latency, as a table"));
        let kind = |node: &NumaNode| Some(format!("Memory {} is {}.", node.id, node.kind?));
        document.list(None, record.machine.topology.numa_nodes.iter().filter_map(kind));
    }
    if !record.cores.is_empty() {
        document.heading("Cores");
        add_figure(document, record, Kind::Cores);
        let row = |core: &CoreResult| {
            let rates = [&core.alone, &core.together].map(|rounds| {
                [
                    median(rounds.iter().map(|it| it.gflops)),
                    median(rounds.iter().filter_map(|it| it.clock_ghz)),
                    median(rounds.iter().map(|it| it.gbs)),
                ]
                .map(cell)
            });
            [
                &[core.cpu.to_string()][..],
                &rates.concat(),
                &[share_cell(lost_share(core)), core.cause.map_or("", wording::slow).into()],
            ]
            .concat()
        };
        let header = [
            "CPU",
            "Gflop/s alone",
            "GHz (estimated)",
            "GB/s",
            "Gflop/s, all at once",
            "GHz",
            "GB/s",
            "Time lost",
            "Finding",
        ];
        document.table(Table::new(&header, record.cores.iter().map(row)).folded("Each core, as a table"));
    }
}
