//! A checked application.

use super::{Detail, add_figure, answer, estimate, functions};
use crate::record::{
    Bound, Check, Phase, Port, Record, ReferenceSource, Region, ScalePoint, SocketResult, Verdict, word,
};
use crate::report::document::{MISSING, Table};
use crate::report::figures::Kind;
use crate::report::sentences::estimate::rough;
use crate::report::wording::{self, cell, share_cell};
use crate::report::{Block, Document, Sources};
use crate::stats::least;
use crate::text::{number, percent, volume};

/// The record has them all.
const REGIONS_SHOWN: usize = 40;
const PHASES_SHOWN: usize = 12;
/// A port that moved less is not listed.
const QUIET_PORT_BYTES: u64 = 1_000_000;
/// Of a terminal.
pub const WIDTH: usize = 100;

/// The figures, and then each function with what lies inside it.
pub fn add_insides(document: &mut Document, record: &Record, check: &Check, sources: &Sources) {
    [Kind::Roofline, Kind::Timeline, Kind::Prediction].into_iter().for_each(|kind| add_figure(document, record, kind));
    document.blocks.extend((!check.functions.is_empty()).then(|| Block::Heading("Functions".into())));
    estimate::add_functions(document, &check.functions, 0, Detail::Full);
    functions::add(document, &check.functions, sources);
    estimate::add_arrays(document, &check.arrays);
    estimate::add_scaling(document, check);
}

pub fn add(document: &mut Document, record: &Record, check: &Check, detail: Detail, sources: &Sources) {
    document.title = format!("Does {} saturate memory bandwidth?", wording::program(check));
    document.width = Some(WIDTH);
    answer::add(document, record, check, detail);
    if let Some(gflops) = check.gflops {
        document.text(format!("By its declared flops, it does {} Gflop/s.", number(gflops)));
    }
    if detail == Detail::Brief {
        estimate::add_functions(document, &check.functions, check.gains.len(), detail);
    }
    estimate::add_gains(document, &check.gains);
    document.list(Some("What to do next"), answer::advice(check, detail));
    if detail == Detail::Full {
        add_insides(document, record, check, sources);
    }
    add_sockets(document, record, check);
    add_regions(document, record, check);
    add_reruns(document, record, check);
    if detail == Detail::Full {
        add_phases(document, check);
        add_ports(document, check);
        add_run(document, record, check);
    }
}

fn add_sockets(document: &mut Document, record: &Record, check: &Check) {
    if check.is_counted() {
        document.heading(format!("Mean traffic, {}", wording::counted(record)));
        let row = |socket: &SocketResult| {
            let traffic = &socket.traffic;
            let rates = [
                traffic.total_gbs,
                traffic.read_gbs,
                traffic.write_gbs,
                traffic.hbm_gbs,
                traffic.link_gbs,
                socket.ceiling_gbs,
            ]
            .map(cell);
            [
                &[traffic.socket.to_string()][..],
                &rates,
                &[
                    socket.bytes.map_or(MISSING.into(), volume),
                    share_cell(socket.saturated_share),
                    wording::verdict(socket.verdict),
                ],
            ]
            .concat()
        };
        document.table(Table::new(
            &[
                "Socket",
                "GB/s",
                "Read",
                "Write",
                "HBM",
                "To other sockets",
                "Ceiling",
                "Volume",
                "Time saturated",
                "Verdict",
            ],
            check.sockets.iter().map(row),
        ));
    }
}

fn add_reruns(document: &mut Document, record: &Record, check: &Check) {
    if let Some(scaling) = check.scale.as_ref().filter(|scaling| !scaling.points.is_empty()) {
        document.heading(format!("Reruns on {}", wording::domain(record, scaling.domain)));
        let row = |it: &ScalePoint| {
            vec![
                it.cores.to_string(),
                cell(least(it.seconds.iter().copied())),
                cell(it.speedup),
                it.predicted.map_or(MISSING.into(), |[low, high]| wording::speedups(low, high)),
                number(it.busy_cores),
                cell(least(it.startup_seconds.iter().copied()).filter(|_| it.work_speedup.is_some())),
                cell(it.work_speedup),
            ]
        };
        let bars = scaling.points.iter().map(|it| {
            (it.speedup.unwrap_or(0.0), if scaling.knee.knee_cores == Some(it.cores) { "← knee" } else { "" })
        });
        document.table(Table {
            bars: bars.collect(),
            ..Table::new(
                &["Cores", "Seconds", "Speedup", "Predicted", "Busy cores", "Start-up s", "Speedup after it"],
                scaling.points.iter().map(row),
            )
        });
        add_figure(document, record, Kind::Sweep);
    }
}

fn add_ports(document: &mut Document, check: &Check) {
    let row = |it: &Port| {
        vec![
            it.name.clone(),
            volume(it.received_bytes as f64),
            volume(it.sent_bytes as f64),
            cell(it.link_gbs),
            share_cell(it.full_share),
        ]
    };
    let ports: Vec<_> = check
        .ports
        .iter()
        .filter(|port| port.received_bytes.max(port.sent_bytes) >= QUIET_PORT_BYTES)
        .map(row)
        .collect();
    if !ports.is_empty() {
        document.heading("The whole node's network meanwhile, from the ports' counters");
        document.table(Table::new(&["Port", "Received", "Sent", "Link GB/s", "Time full"], ports));
    }
}

fn add_run(document: &mut Document, record: &Record, check: &Check) {
    document.heading("The run, and its thresholds");
    let status =
        check.exit_status.filter(|&it| it != 0).map_or(String::new(), |it| format!(", ending with status {it}"));
    if check.start_error.is_none() {
        let seconds = number(check.seconds);
        document.text(format!(
            "{} was watched for {seconds} s{status}, on {}.",
            wording::subject(check),
            wording::machine(record)
        ));
    }
    let thresholds = check.thresholds;
    let reference = check.reference.as_ref().map_or(String::new(), |origin| {
        let test = match origin.tested {
            Some(speed) => format!("; the node now runs at {} of it", percent(speed)),
            None if origin.from == ReferenceSource::Cache => ", and not tested since".into(),
            None => String::new(),
        };
        format!(" Reference: {}, of {}{test}.", origin.from, origin.created)
    });
    document.text(format!(
        "Saturated is at least {} of the ceiling, in phases of {} s or more that cover {} of the run. From {} of it, saturation cannot be ruled out.{reference}",
        percent(thresholds.ceiling_share),
        thresholds.phase_seconds,
        percent(thresholds.run_share), percent(thresholds.near_share())
    ));
}

fn add_phases(document: &mut Document, check: &Check) {
    let is_judged =
        check.phases.iter().any(|phase| phase.verdict != Verdict::Inconclusive || phase.bound != Bound::Unknown);
    if is_judged && (2..=PHASES_SHOWN).contains(&check.phases.len()) {
        let row = |it: &Phase| {
            let [start, seconds, cores] = [it.start_seconds, it.seconds, it.busy_cores].map(number);
            let setup = if it.is_setup { " (set-up)" } else { "" };
            let bound = if check.estimate.is_some() { format!("{}{setup}", it.bound) } else { String::new() };
            let loaded = it.loaded_gbs.map_or(MISSING.into(), rough);
            vec![start, seconds, cores, cell(it.total_gbs), loaded, bound, wording::verdict(it.verdict)]
        };
        document.heading("Phases");
        document.table(Table::new(
            &["From s", "Seconds", "Busy cores", "GB/s counted", "Loaded, estimated", "Bound by", "Verdict"],
            check.phases.iter().map(row),
        ));
    }
}

fn add_regions(document: &mut Document, record: &Record, check: &Check) {
    let mut regions: Vec<&Region> = check.regions.iter().collect();
    regions.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let row = |region: &&Region| {
        vec![
            region.name.clone(),
            region.calls.to_string(),
            number(region.seconds),
            region.threads.to_string(),
            cell(region.imbalance),
            region.bytes.map_or(MISSING.into(), volume),
            cell(region.gbs),
            region
                .gbs
                .map_or("", |_| if region.declared_bytes.is_some() { "declared" } else { wording::counted(record) })
                .into(),
            region.loaded_gb.map_or(MISSING.into(), rough),
            cell(region.gflops),
            wording::verdict(region.verdict),
            region.flags.iter().map(|flag| word(flag).replace('_', " ")).collect::<Vec<_>>().join(", "),
        ]
    };
    if !regions.is_empty() {
        document.heading(if regions.len() > REGIONS_SHOWN {
            format!("The longest {REGIONS_SHOWN} of {} regions", regions.len())
        } else {
            "Regions".into()
        });
        let header = [
            "Region",
            "Calls",
            "Seconds",
            "Threads",
            "Imbalance",
            "Volume",
            "GB/s",
            "Source",
            "GB loaded, est.",
            "Gflop/s",
            "Verdict",
            "Flags",
        ];
        document.table(Table::new(&header, regions.iter().take(REGIONS_SHOWN).map(row)));
    }
}
