//! Tidy CSV: one value in each row, with its unit and where it came from.

use crate::record::{CoreSample, Record, word};
use crate::report::wording;
use crate::stats::median;
use crate::text::one_line;
use anyhow::Result;

pub const HEADER: [&str; 11] =
    ["host", "section", "domain", "name", "stores", "threads", "bytes", "metric", "value", "unit", "source"];

/// Section, domain, name and stores; then threads and working-set bytes.
type Subject<'a> = ([&'a str; 4], [Option<u64>; 2]);
/// Metric, value, unit and source.
type Value<'a> = (&'a str, Option<f64>, &'a str, &'a str);

/// A spreadsheet would run a cell that starts like a formula.
pub fn as_text(cell: &str) -> String {
    let cell = one_line(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}

fn each_value(record: &Record, mut put: impl FnMut(Subject, &[Value])) {
    let counted = wording::counted(record);
    for (reference, result) in record.stream.iter().flat_map(|it| it.kernels.iter().map(move |result| (it, result))) {
        put(
            (
                ["stream", &reference.domain.to_string(), &result.name, &word(result.stores)],
                [Some(reference.threads as u64), Some(reference.array_bytes)],
            ),
            &[
                ("best_gbs", Some(result.best_gbs), "GB/s", "timed"),
                ("mean_gbs", Some(result.mean_gbs), "GB/s", "timed"),
                ("model_gbs", Some(result.model_gbs), "GB/s", "modelled"),
                ("measured_gbs", result.measured_gbs, "GB/s", counted),
                ("spread", result.spread, "", "timed"),
            ],
        );
    }
    for (sweep, point) in record.sweeps.iter().flat_map(|it| it.points.iter().map(move |point| (it, point))) {
        put(
            (
                [
                    &format!("sweep_{}", word(sweep.level)),
                    &sweep.domain.to_string(),
                    &sweep.kernel,
                    &word(sweep.stores),
                ],
                [Some(point.threads as u64), Some(point.array_bytes)],
            ),
            &[
                ("speedup", point.speedup, "", "timed"),
                ("mlups", point.mlups, "MLUP/s", "timed"),
                ("model_gbs", Some(point.model_gbs), "GB/s", "modelled"),
                ("measured_gbs", point.measured_gbs, "GB/s", counted),
                ("spread", point.spread, "", "timed"),
            ],
        );
    }
    for (curve, point) in record.sizes.iter().flat_map(|it| it.points.iter().map(move |point| (it, point))) {
        put(
            (
                ["sizes", &curve.domain.to_string(), "triad", "regular"],
                [Some(curve.threads as u64), Some(point.bytes_per_core)],
            ),
            &[("gbs", Some(point.gbs), "GB/s", "timed")],
        );
    }
    for (latency, (step, point)) in
        record.latency.iter().flat_map(|it| it.points.iter().enumerate().map(move |point| (it, point)))
    {
        let values =
            [("latency_ns", Some(point.ns), "ns", "timed"), ("load_gbs", Some(point.load_gbs), "GB/s", "timed")];
        put(
            (["latency", &latency.domain.to_string(), &format!("step{step}"), ""], [None, Some(latency.chain_bytes)]),
            &values,
        );
    }
    for cell in &record.numa_matrix {
        let values = [("gbs", cell.gbs, "GB/s", "timed"), ("latency_ns", cell.latency_ns, "ns", "timed")];
        put(
            (["numa_matrix", &format!("numa{}", cell.cpu_node), &format!("memory{}", cell.memory_node), ""], [None; 2]),
            &values,
        );
    }
    for core in &record.cores {
        let alone = |part: fn(&CoreSample) -> f64| median(core.alone.iter().map(part));
        let values =
            [("gflops", alone(|it| it.gflops), "Gflop/s", "timed"), ("gbs", alone(|it| it.gbs), "GB/s", "timed")];
        put((["cores", "", &format!("cpu{}", core.cpu), ""], [Some(1), None]), &values);
    }
    for gpu in &record.gpus {
        let device = format!("device{}", gpu.device);
        for kernel in &gpu.kernels {
            put(
                (["gpu", &device, &kernel.name, ""], [None, Some(kernel.bytes)]),
                &[("best_gbs", Some(kernel.best_gbs), "GB/s", "timed")],
            );
        }
        for size in &gpu.sizes {
            put(
                (["gpu_sizes", &device, "triad", ""], [None, Some(size.bytes)]),
                &[("gbs", Some(size.gbs), "GB/s", "timed")],
            );
        }
        let values = [
            ("launch_us", gpu.launch_us, "us", "timed"),
            ("launch_wait_us", gpu.launch_wait_us, "us", "timed"),
            ("half_bandwidth_bytes", gpu.half_bandwidth_bytes.map(|bytes| bytes as f64), "B", "computed"),
            ("cheap_launch_bytes", gpu.cheap_launch_bytes.map(|bytes| bytes as f64), "B", "computed"),
        ];
        put((["gpu", &device, &gpu.name, ""], [None; 2]), &values);
    }
    if let Some(check) = &record.check {
        let name = if check.pid.is_some() { wording::subject(check) } else { check.command.join(" ") };
        put(
            (["check", "node", &name, ""], [None; 2]),
            &[
                ("seconds", Some(check.seconds), "s", "timed"),
                ("saturated_share", check.saturated_share, "", "computed"),
            ],
        );
        if let Some(it) = &check.estimate {
            let rates = [
                ("loaded_gbs", it.loaded_gbs),
                ("low", Some(it.low)),
                ("high", Some(it.high)),
                ("written_gbs", it.written_gbs),
            ];
            put(
                (["estimate", "node", "", ""], [None; 2]),
                &rates.map(|(metric, gbs)| (metric, gbs, "GB/s", "estimated")),
            );
            let cores = it.fills_at_cores.map(|cores| cores as f64);
            put((["estimate", "node", "", ""], [None; 2]), &[("fills_at_cores", cores, "cores", "estimated")]);
        }
        for function in &check.functions {
            let values = [
                ("share", Some(function.share), "", "sampled"),
                ("loaded_gbs", function.loaded_gbs, "GB/s", "estimated"),
            ];
            put((["functions", "node", &function.symbol.name, ""], [None; 2]), &values);
        }
        for array in &check.arrays {
            let values = [
                ("bytes", Some(array.bytes as f64), "B", "read"),
                ("loaded_gbs", array.loaded_gbs, "GB/s", "estimated"),
                ("line_use", array.line_use, "", "estimated"),
                ("remote_share", array.remote_share, "", "estimated"),
            ];
            put((["arrays", "node", &array.name.to_string(), ""], [None; 2]), &values);
        }
        let range = |low, high| [("low", Some(low), "", "estimated"), ("high", Some(high), "", "estimated")];
        for gain in &check.gains {
            put((["gains", "node", &word(gain.kind), ""], [None; 2]), &range(gain.low, gain.high));
        }
        for point in &check.scaling {
            put((["scaling", "node", "", ""], [Some(point.cores as u64), None]), &range(point.low, point.high));
        }
        for traffic in check.sockets.iter().map(|socket| &socket.traffic) {
            let rates =
                [("total_gbs", traffic.total_gbs), ("read_gbs", traffic.read_gbs), ("write_gbs", traffic.write_gbs)];
            put(
                (["check", &format!("socket{}", traffic.socket), "", ""], [None; 2]),
                &rates.map(|(metric, gbs)| (metric, gbs, "GB/s", counted)),
            );
        }
        for region in &check.regions {
            let source = if region.declared_bytes.is_some() { "declared" } else { counted };
            let values = [
                ("calls", Some(region.calls as f64), "", "markers"),
                ("seconds", Some(region.seconds), "s", "timed"),
                ("gbs", region.gbs, "GB/s", source),
            ];
            put((["regions", "node", &region.name, ""], [Some(region.threads as u64), None]), &values);
        }
        for point in check.scale.iter().flat_map(|scaling| &scaling.points) {
            put((["scale", "", "", ""], [Some(point.cores as u64), None]), &[("speedup", point.speedup, "", "timed")]);
        }
    }
}

pub fn write(records: &[Record]) -> Result<String> {
    let mut rows = vec![HEADER.map(String::from).to_vec()];
    for record in records {
        each_value(record, |(names, numbers), values| {
            let names = [record.machine.host.as_str()].into_iter().chain(names).map(as_text);
            let subject: Vec<String> =
                names.chain(numbers.map(|number| number.map_or(String::new(), |it| it.to_string()))).collect();
            for &(metric, value, unit, source) in values {
                let source = if record.model.is_some() { "a modelled node" } else { source };
                rows.extend(value.map(|value| {
                    [&subject[..], &[metric, &value.to_string(), unit, source].map(String::from)].concat()
                }));
            }
        });
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.write_record(row))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}
