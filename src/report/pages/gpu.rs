//! The node's GPUs.

use crate::analysis::gpu::may_be_remote;
use crate::record::{Gpu, GpuFailure, Record};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::figures::Kind;
use crate::report::wording::{self, cell};
use crate::text::{gbs, number, percent, size, volume};
use crate::thresholds::CHEAP_LAUNCH;

fn answer(gpu: &Gpu) -> String {
    let name = wording::gpu(gpu);
    let Some(triad) = gpu.triad_gbs else {
        return format!(
            "{name} was not measured: {}.",
            gpu.failure.as_ref().map_or("it has no samples".into(), ToString::to_string)
        );
    };
    format!("Triad reaches {} on {name}.", gbs(triad))
}

fn sizes_that_pay(gpu: &Gpu) -> Option<String> {
    let vectors =
        |bytes: u64| format!("three vectors of {} doubles ({})", number(bytes as f64 / 24.0), volume(bytes as f64));
    Some(format!(
        "A launch takes {} µs, or {} µs with the wait for its end. With that wait, triad reaches half its bandwidth on {}, and the launch costs under {} from {}.",
        number(gpu.launch_us?),
        number(gpu.launch_wait_us?),
        gpu.half_bandwidth_bytes.map_or("none of the sizes tried".into(), vectors),
        percent(CHEAP_LAUNCH),
        vectors(gpu.cheap_launch_bytes?)
    ))
}

fn none_measured(failure: &GpuFailure) -> String {
    let driver = match failure {
        GpuFailure::NoDevice => " This node has one, which also needs its vendor's file in /etc/OpenCL/vendors.",
        _ => "",
    };
    format!("No GPU was measured: {failure}.{driver}")
}

fn remote_transfers(record: &Record, gpu: &Gpu) -> Option<String> {
    let cause = match gpu.numa_node {
        Some(node) => format!("It is attached to NUMA node {node}, and no CPU of that socket was allowed"),
        None => "Its NUMA node is unknown".into(),
    };
    (gpu.is_gpu && may_be_remote(record, gpu))
        .then(|| format!("{cause}, so the transfers may have crossed sockets, and its link is not judged."))
}

pub fn add_answer(document: &mut Document, record: &Record) {
    record.gpus.iter().for_each(|gpu| document.answer(answer(gpu)));
    document.list(None, record.slow_gpus.iter().map(|slow| format!("{slow}.")));
    document.list(None, record.gpu_failure.iter().map(none_measured));
}

pub fn add(document: &mut Document, record: &Record) {
    for gpu in record.gpus.iter().filter(|gpu| gpu.triad_gbs.is_some()) {
        document.heading(wording::capitalised(&wording::gpu(gpu)));
        document.list(None, sizes_that_pay(gpu).into_iter().chain(remote_transfers(record, gpu)));
        let row = |kernel: &crate::record::GpuKernel| {
            let code = kernel.variant.map_or("the driver's".into(), |it| {
                let stores = if it.nontemporal { ", non-temporal stores" } else { "" };
                format!("vectors of {}, groups of {}{stores}", it.width, it.group)
            });
            let spread = wording::spread_cell(kernel.spread);
            vec![kernel.name.replace('_', " "), number(kernel.best_gbs), spread, code]
        };
        document.table(Table::new(&["Kernel", "Best GB/s", "Spread", "Code"], gpu.kernels.iter().map(row)));
        document.text(format!(
            "Arrays of {}, validated, and timed by the device's events in STREAM's counting. {}, driver {}.",
            size(gpu.array_bytes),
            gpu.platform,
            gpu.driver
        ));
    }
    super::add_figure(document, record, Kind::Gpu);
}

/// One row for each GPU of several nodes.
pub fn add_fleet(document: &mut Document, records: &[Record]) {
    let row = |(record, gpu): (&Record, &Gpu)| {
        let figures = [gpu.triad_gbs, gpu.gbs("to_device"), gpu.gbs("to_host"), gpu.launch_wait_us].map(cell);
        [record.machine.host.clone(), wording::gpu(gpu)].into_iter().chain(figures).collect()
    };
    let gpus = records.iter().flat_map(|record| record.gpus.iter().map(move |gpu| (record, gpu)));
    let header = ["Host", "Device", "Triad GB/s", "To it, GB/s", "From it, GB/s", "Launch and wait, µs"];
    document.table(Table::new(&header, gpus.map(row)).folded("Each GPU"));
}
