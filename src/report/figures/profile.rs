//! The node's own figures, other than the sweep.

use super::{Inputs, has_values, labelled, series, whisker};
use crate::analysis::sizes::with_fixed_cost;
use crate::record::{CoreResult, CoreSample, Domain, NumaCell, Record, Stores};
use crate::report::wording;
use crate::stats::{median, spread};
use crate::text::{count, number, percent, size};
use crate::thresholds::CHEAP_LAUNCH;
use memsat_plots::{Axis, Bar, Figure, Guide, Panel, Scale, Series, Style};
use std::collections::BTreeSet;

fn lines((x, scale): (&str, Scale), y: &str, mut series: Vec<Series>, guides: Vec<Guide>) -> Option<Panel> {
    series.retain(has_values);
    // The caches are many times as fast as the memory.
    let y = Axis(y.into(), if scale == Scale::Bytes { Scale::Log } else { Scale::Linear });
    (!series.is_empty()).then(|| Panel::Lines { x: Axis(x.into(), scale), y, series, guides })
}

/// "on 8 threads", or "on 42 to 43 threads".
fn on_threads(counts: impl Iterator<Item = usize>) -> String {
    let counts = BTreeSet::from_iter(counts);
    let (fewest, most) = (counts.first().copied().unwrap_or(0), counts.last().copied().unwrap_or(0));
    format!("on {}{}", if fewest < most { format!("{fewest} to ") } else { String::new() }, count(most, "thread"))
}

fn cores_of(record: &Record, domain: Domain) -> usize {
    let topology = &record.machine.topology;
    topology.cpus_of(domain).map_or(0, |cpus| topology.cores_in(&cpus.and(&topology.allowed)))
}

pub fn stream(inputs: &Inputs) -> Option<Figure> {
    let nodes: Vec<_> = inputs
        .records
        .iter()
        .filter_map(|(owner, record)| Some((owner, record.reference(Domain::Node)?)))
        .take(8)
        .collect();
    let mut names: Vec<&String> = nodes.first()?.1.kernels.iter().map(|result| &result.name).collect();
    names.dedup();
    let mut bars = Vec::new();
    for name in names.into_iter().take(32) {
        let bar = |series: String, result: Option<&crate::record::KernelResult>| Bar {
            category: name.clone(),
            series,
            value: result.map(|it| it.best_gbs),
            spread: None,
        };
        if let [(owner, node)] = nodes[..] {
            let kind = |stores| {
                if stores == Some(Stores::Nontemporal) { "non-temporal stores" } else { "regular or no stores" }
            };
            bars.extend(
                node.kernels
                    .iter()
                    .filter(|result| result.name == *name)
                    .take(2)
                    .map(|it| bar(labelled(owner, kind(it.stores)), Some(it))),
            );
        } else {
            bars.extend(nodes.iter().map(|(owner, node)| bar(owner.to_string(), node.best(name))));
        }
    }
    let threads = on_threads(nodes.iter().map(|(_, node)| node.threads));
    let method = &format!(
        "A tuned variant of STREAM {threads}, the node's best count: the best sample, without write-allocate."
    );
    Some(Figure::new(
        "Memory bandwidth of the node",
        inputs.caption(method),
        vec![Panel::Bars { axis: "Bandwidth (GB/s)".into(), bars }],
    ))
}

pub fn sizes(inputs: &Inputs) -> Option<Figure> {
    let curves: Vec<_> =
        inputs.records.iter().filter_map(|(owner, record)| Some((owner, record.sizes.as_ref()?))).collect();
    let mut all = Vec::new();
    for (owner, curve) in &curves {
        all.push(series(
            labelled(owner, "triad"),
            Style::Curve,
            curve.points.iter().map(|it| (it.bytes_per_core as f64, Some(it.gbs), whisker(&it.timing))),
        ));
    }
    let mut guides = Vec::new();
    if let [(owner, curve)] = curves[..] {
        let paying = curve
            .points
            .iter()
            .map(|it| (it.bytes_per_core as f64, Some(with_fixed_cost(curve, it.bytes_per_core, it.gbs)), None));
        all.push(series(labelled(owner, "with start and join on every pass (computed)"), Style::Line, paying));
    }
    if let Some((_, first)) = curves
        .first()
        .filter(|(_, first)| curves.iter().all(|(_, it)| it.cache_bytes_per_core == first.cache_bytes_per_core))
    {
        guides.extend(
            (1..)
                .zip(&first.cache_bytes_per_core)
                .map(|(level, &bytes)| Guide::Vertical(bytes as f64, format!("L{level}: {}", size(bytes)))),
        );
    }
    let panel = lines(("Working set per core", Scale::Bytes), "Bandwidth (GB/s)", all, guides)?;
    let threads = on_threads(curves.iter().map(|(_, curve)| curve.threads));
    let method = &format!(
        "Triad with regular stores {threads} in one NUMA domain, in STREAM's counting; cache sizes are per core."
    );
    Some(Figure::new("Bandwidth against problem size", inputs.caption(method), vec![panel]))
}

pub fn latency(inputs: &Inputs) -> Option<Figure> {
    let curves = inputs.records.iter().filter_map(|(owner, record)| Some((owner, record.latency.as_ref()?)));
    let all = curves.clone().map(|(owner, it)| {
        series(
            labelled(owner, "latency"),
            Style::Curve,
            it.points.iter().map(|it| (it.load_gbs, Some(it.ns), spread(&it.samples_ns))),
        )
    });
    // Among several curves, these lines would hide the data.
    let idle = curves.filter(|_| inputs.records.len() == 1).map(|(owner, latency)| {
        Guide::Horizontal(latency.idle_ns, labelled(owner, &format!("idle {} ns", number(latency.idle_ns))))
    });
    let panel =
        lines(("Reads by the other cores (GB/s)", Scale::Linear), "Latency (ns)", all.collect(), idle.collect())?;
    let cores = inputs.records.iter().filter_map(|(_, record)| Some(cores_of(record, record.latency.as_ref()?.domain)));
    let readers = on_threads(cores.map(|cores| cores.saturating_sub(1)));
    let method = &format!(
        "One core follows a random chain of dependent loads while its domain reads {readers}; median of the samples."
    );
    Some(Figure::new("Memory latency under load", inputs.caption(method), vec![panel]))
}

pub fn numa(inputs: &Inputs) -> Option<Figure> {
    let matrices: Vec<_> = inputs.records.iter().filter(|(_, record)| !record.numa_matrix.is_empty()).collect();
    let columns: BTreeSet<u32> =
        matrices.iter().flat_map(|(_, record)| &record.numa_matrix).map(|cell| cell.memory_node).collect();
    let grid = |label: &str, value: fn(&NumaCell) -> Option<f64>| {
        let mut rows = Vec::new();
        for (owner, record) in &matrices {
            let cells = record.numa_cells();
            for cpus in
                record.numa_matrix.iter().map(|cell| cell.cpu_node).collect::<BTreeSet<_>>().into_iter().take(64)
            {
                let cell = |&memory: &u32| {
                    cells.iter().find(|cell| (cell.cpu_node, cell.memory_node) == (cpus, memory)).and_then(value)
                };
                rows.push((labelled(owner, &format!("cores {cpus}")), columns.iter().take(64).map(cell).collect()));
            }
        }
        Panel::Grid { label: label.into(), columns: columns.iter().take(64).map(u32::to_string).collect(), rows }
    };
    let panels = vec![
        grid("Read bandwidth (GB/s), by memory node", |cell| cell.gbs),
        grid("Idle latency (ns), by memory node", |cell| cell.latency_ns),
    ];
    let cores = matrices
        .iter()
        .flat_map(|(_, record)| record.numa_matrix.iter().map(|it| cores_of(record, Domain::Numa(it.cpu_node))));
    let method = &format!(
        "The load kernel {} of a NUMA node, and a chain of dependent loads on one, against each node's memory.",
        on_threads(cores)
    );
    (!matrices.is_empty()).then(|| Figure::new("NUMA matrix", inputs.caption(method), panels))
}

pub fn cores(inputs: &Inputs) -> Option<Figure> {
    type Rounds = fn(&CoreResult) -> &Vec<CoreSample>;
    let panel = |y: &str, value: fn(&CoreSample) -> f64| {
        let (mut all, mut guides) = (Vec::new(), Vec::new());
        for (owner, record) in &inputs.records {
            for (name, rounds) in [("alone", (|core| &core.alone) as Rounds), ("all at once", |core| &core.together)] {
                let datum = |core: &CoreResult| {
                    let values: Vec<f64> =
                        rounds(core).iter().map(|sample| value(sample) * (1.0 - sample.lost_share)).collect();
                    (f64::from(core.cpu), median(values.iter().copied()), spread(&values))
                };
                all.push(series(labelled(owner, name), Style::Dots, record.cores.iter().map(datum)));
            }
            let slow = record.cores.iter().filter_map(|core| {
                let finding = format!("CPU {}: {}", core.cpu, wording::slow(core.cause?));
                Some(Guide::Vertical(core.cpu.into(), labelled(owner, &finding)))
            });
            guides.extend(slow.take(4 - guides.len()));
        }
        lines(("CPU number", Scale::Whole), y, all, guides)
    };
    let panels = vec![
        panel("Arithmetic (Gflop/s)", |sample| sample.gflops)?,
        panel("Read bandwidth (GB/s)", |sample| sample.gbs)?,
    ];
    Some(Figure::new(
        "Speed of each core",
        inputs.caption("Median of interleaved rounds, less the time lost to other processes."),
        panels,
    ))
}

pub fn gpu(inputs: &Inputs) -> Option<Figure> {
    let all = inputs.records.iter().flat_map(|(owner, record)| record.gpus.iter().map(move |gpu| (owner, gpu)));
    let gpus: Vec<_> = all.filter(|(_, gpu)| !gpu.sizes.is_empty()).take(16).collect();
    let curves = gpus.iter().map(|(owner, gpu)| {
        let data = gpu.sizes.iter().map(|it| (it.bytes as f64, Some(it.gbs), spread(&it.seconds)));
        series(labelled(owner, &wording::gpu(gpu)), Style::Curve, data)
    });
    let (_, first) = gpus.first()?;
    let cheap = format!("launch under {}", percent(CHEAP_LAUNCH));
    let marks = [("half the bandwidth", first.half_bandwidth_bytes), (cheap.as_str(), first.cheap_launch_bytes)];
    let mark =
        |(what, bytes): (&str, Option<u64>)| Some(Guide::Vertical(bytes? as f64, format!("{what}: {}", size(bytes?))));
    let guides = marks.into_iter().filter(|_| gpus.iter().all(|(_, gpu)| gpu.name == first.name)).filter_map(mark);
    let panel =
        lines(("The three arrays together", Scale::Bytes), "Bandwidth (GB/s)", curves.collect(), guides.collect())?;
    let method = "Triad through OpenCL, one launch and the wait for its end, timed by the host; median of the samples.";
    Some(Figure::new("A device's bandwidth against problem size", inputs.caption(method), vec![panel]))
}
