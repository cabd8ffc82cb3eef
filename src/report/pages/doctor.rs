//! What can be measured here, and what the counters showed.

use crate::analysis::channels;
use crate::record::{Counters, Estimated, Finding, Method, Peak, Sampling, Warning};
use crate::report::Document;
use crate::report::document::Table;
use crate::report::wording::{capitalised, cell};
use crate::text::{self, count};

/// How many counters of each kind there are.
pub struct Inventory {
    pub memory_events: usize,
    pub link_events: usize,
    pub resctrl_domains: usize,
    pub core_events: usize,
    /// Null for a snapshot.
    pub sampling: Option<Sampling>,
    /// False for a snapshot, where nothing can be opened.
    pub tried: bool,
}

pub fn page(counters: &Counters, inventory: &Inventory, peak: &Peak, warnings: &[Warning]) -> Document {
    let mut document = Document::new("What memsat can measure");
    let events = count(inventory.memory_events, "event");
    match (&counters.obstacle, counters.source) {
        (Some(obstacle), _) => {
            document.answer(format!("The memory controllers cannot be read: {}.", obstacle.cause));
            document.text(format!("Fix: {}.", obstacle.fix));
        }
        (None, source) => {
            let platform = counters.platform.as_ref().map_or(String::new(), |platform| format!(" for {platform}"));
            let how = source.map_or("counted".into(), |source| source.to_string());
            document.answer(format!(
                "Memory traffic {} be {how}: {events}{platform}.",
                if inventory.tried { "can" } else { "would" }
            ));
        }
    }
    let state = |found: usize, noun: &str| {
        if found == 0 { "not available".into() } else { format!("found {}", count(found, noun)) }
    };
    let rows = [
        ("Timing of memsat's own kernels", "always".into(), "the reference, sweeps, --scale and --bytes"),
        ("Memory controllers", state(inventory.memory_events, "event"), "traffic by socket and channel"),
        ("Links between sockets", state(inventory.link_events, "event"), "UPI or xGMI traffic"),
        (
            "resctrl",
            state(inventory.resctrl_domains, "L3 domain"),
            "an estimate by socket; needs `sudo mount -t resctrl resctrl /sys/fs/resctrl`",
        ),
        ("Core PMU", state(inventory.core_events, "event"), "L2 and L3 traffic, and a lower bound on memory reads"),
    ];
    let samples = inventory.sampling.as_ref().map(|sampling| match sampling.method {
        Some(Method::Watchpoints) => {
            ("Watchpoints", "pass their self-check".into(), "an application's estimated traffic, by function")
        }
        Some(Method::Pages) => ("Referenced pages", "pass their self-check".into(), "a rough estimate"),
        Some(_) => ("Timer samples", "allowed".into(), "an application's time by function, but no traffic"),
        None => ("Timer samples", "refused".into(), "an estimate"),
    });
    document.table(Table::new(
        &["Source", "State", "Gives"],
        rows.into_iter().chain(samples).map(|(name, state, gives)| vec![name.into(), state, gives.into()]),
    ));
    if let Some(sampling) = inventory.sampling.as_ref().filter(|it| it.method == Some(Method::Samples)) {
        document.text(Estimated::NoWatchpoints(sampling.failed_loop()).to_string());
    }
    if let Some(refused) =
        inventory.sampling.as_ref().filter(|it| matches!(it.method, None | Some(Method::Pages))).map(|it| it.refused())
    {
        document.text(format!(
            "{}. {}",
            crate::report::wording::capitalised(&refused.to_string()),
            crate::report::sentences::estimate::how_to_allow(refused)
        ));
    }
    if let Some(source) = counters.source.filter(|_| counters.obstacle.is_some() && inventory.tried) {
        document.text(format!("Meanwhile traffic is {source}."));
    }
    super::peak::add(&mut document, peak);
    document.list(Some("What may spoil results"), warnings.iter().map(ToString::to_string));
    if !counters.idle.is_empty() {
        document.heading("Counts");
    }
    add_counts(&mut document, counters, true);
    document
}

pub fn add_counts(document: &mut Document, counters: &Counters, each_channel: bool) {
    let idle = counters
        .idle
        .iter()
        .filter_map(|idle| Some(format!("{} on socket {}", text::gbs(idle.total_gbs?), idle.socket)));
    let idle =
        idle.reduce(|a, b| format!("{a}, {b}")).map(|idle| format!("Idle traffic, which is not subtracted: {idle}."));
    // A failed one is among the warnings.
    let checks = counters
        .self_check
        .iter()
        .filter(|check| check.finding == Finding::Right)
        .map(|check| format!("Self-check: {}", check.text));
    let live = counters.channels.iter().filter_map(|it| {
        Some(format!("socket {} has {}", it.socket, count(channels::live(it)?.len(), "live channel")))
    });
    document.list(
        None,
        idle.into_iter()
            .chain(checks)
            .chain(live.reduce(|a, b| format!("{a}, {b}")).map(|live| capitalised(&live) + ".")),
    );
    let rows = counters.channels.iter().filter(|socket| each_channel && socket.under_load).flat_map(|socket| {
        socket.channels.iter().map(|channel| vec![socket.socket.to_string(), channel.name.clone(), cell(channel.gbs)])
    });
    document.table(Table::new(&["Socket", "Channel", "GB/s under load"], rows));
}
