//! A checked application.

use super::{add_figure, estimate};
use crate::record::{
    Bound, Check, Evidence, Phase, Port, Record, ReferenceSource, Region, ScalePoint, SocketResult, Verdict, word,
};
use crate::report::Document;
use crate::report::document::{MISSING, Table};
use crate::report::figures::Kind;
use crate::report::sentences::estimate::rough;
use crate::report::wording::{self, cell, share_cell};
use crate::stats::least;
use crate::text::{number, percent, volume};

/// The record has them all.
const REGIONS_SHOWN: usize = 40;
const PHASES_SHOWN: usize = 12;
/// A port that moved less is not listed.
const QUIET_PORT_BYTES: u64 = 1_000_000;

/// Unless there is better evidence than samples, or the run went wrong.
fn leads_with_bound(check: &Check) -> bool {
    let has_gap = check.evidence.iter().any(|line| matches!(line.found(), Some(Evidence::NotSeenWhole(_))));
    !check.is_counted() && !has_gap && check.scale.is_none() && check.declared_bytes.is_none()
}

pub fn add(document: &mut Document, record: &Record, check: &Check) {
    let subject = wording::subject(check);
    document.title = format!("Does {subject} saturate memory bandwidth?");
    let mut evidence = check.evidence.iter().map(ToString::to_string);
    let main = evidence.next().unwrap_or_default();
    let (verdict, bound) = (wording::capitalised(&wording::verdict(check.verdict)), estimate::answer(record, check));
    let answers = match bound {
        Some(bound) if leads_with_bound(check) && check.verdict == Verdict::Inconclusive => {
            vec![bound, format!("Whether the memory is full is inconclusive. {main}")]
        }
        Some(bound) if leads_with_bound(check) => vec![bound, format!("{verdict}. {main}")],
        _ => [format!("{verdict}. {main}")].into_iter().chain(bound).collect(),
    };
    answers.into_iter().for_each(|answer| document.answer(answer));
    document.list(None, evidence.chain(estimate::remarks(record, check)));
    estimate::add_functions(document, &check.functions, check.estimate.as_ref().is_some_and(|it| it.shares_out_counts));
    let status = check
        .exit_status
        .filter(|&status| status != 0)
        .map_or(String::new(), |status| format!(", ending with status {status}"));
    if check.start_error.is_none() {
        document.text(format!(
            "{subject} was watched for {} s{status}, on {}.",
            number(check.seconds),
            wording::machine(record)
        ));
    }
    document.list(Some("What to do next"), check.advice.iter().map(ToString::to_string));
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
    add_phases(document, check);
    add_figure(document, record, Kind::Timeline);
    add_regions(document, record, check);
    if let Some(scaling) = check.scale.as_ref().filter(|scaling| !scaling.points.is_empty()) {
        document.heading(format!("Reruns on {}", wording::domain(record, scaling.domain)));
        let row = |it: &ScalePoint| {
            vec![
                it.cores.to_string(),
                cell(least(it.seconds.iter().copied())),
                cell(it.speedup),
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
                &["Cores", "Seconds", "Speedup", "Busy cores", "Start-up s", "Speedup after it"],
                scaling.points.iter().map(row),
            )
        });
        add_figure(document, record, Kind::Sweep);
    }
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
        document.heading("Network, from the ports' counters");
        document.table(Table::new(&["Port", "Received", "Sent", "Link GB/s", "Time full"], ports));
    }
    document.heading("Thresholds");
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
            "Verdict",
            "Flags",
        ];
        document.table(Table::new(&header, regions.iter().take(REGIONS_SHOWN).map(row)));
    }
}
