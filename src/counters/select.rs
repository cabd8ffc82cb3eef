//! Chooses the socket-wide events to open: the user's, the platform table's, or a guess from their names.

use super::event::{Direction, Event, Meaning, Route};
use super::names::{CONTROLLER_NAMES, READ_WRITE_NAMES, matches, raw_terms, usual_bytes};
use super::platforms::{Channels, Code, FEWER_CHANNELS, PLATFORMS, Platform, PmuFamily};
use super::pmu::Pmu;
use crate::machine::Root;
use crate::record::{CpuSet, Machine, Source, Topology};
use anyhow::{Context, Result, bail, ensure};

#[derive(Default)]
pub struct Selection {
    pub source: Option<Source>,
    pub platform: Option<&'static Platform>,
    pub memory: Vec<Event>,
    pub links: Vec<Event>,
    /// Live channels that a fully populated socket shows.
    pub expected_channels: Option<usize>,
    /// Why a platform's PMUs were there but could not be used.
    pub failure: Option<String>,
}

/// Fails only on a fault in `user_events`.
pub fn select(root: &Root, machine: &Machine, user_events: &[String]) -> Result<Selection> {
    let (pmus, topology) = (Pmu::all(root), &machine.topology);
    if !user_events.is_empty() {
        let mut memory = Vec::new();
        for text in user_events {
            let events = user_event(text, &pmus, topology).with_context(|| format!("--event {text:.80}"))?;
            ensure!(
                !events.iter().any(|event| memory.contains(event)),
                "--event {text} repeats another, and would count twice"
            );
            memory.extend(events);
        }
        return Ok(Selection { source: Some(Source::User), memory, ..Selection::default() });
    }
    let mut failure = None;
    for platform in PLATFORMS.iter().filter(|platform| platform.fits(machine)) {
        match from_table(platform, &pmus, machine) {
            Ok(selection) if !selection.memory.is_empty() => return Ok(selection),
            Ok(_) => {}
            Err(error) => failure = Some(format!("{error:#}")),
        }
    }
    let memory = guess(&pmus, topology);
    Ok(Selection { source: (!memory.is_empty()).then_some(Source::Guessed), memory, failure, ..Selection::default() })
}

fn from_table(platform: &'static Platform, pmus: &[Pmu], machine: &Machine) -> Result<Selection> {
    let (topology, mut memory) = (&machine.topology, Vec::new());
    for family in platform.memory {
        memory.extend(family_events(family, if family.hbm { Route::Hbm } else { Route::Dram }, pmus, topology)?);
    }
    let links = platform.links.iter().filter(|_| topology.packages.len() > 1);
    let links =
        links.flat_map(|family| family_events(family, Route::Link, pmus, topology).unwrap_or_default()).collect();
    let socket = memory.first().and_then(|event: &Event| event.meaning.socket);
    let on_socket = memory.iter().filter(|event| event.meaning.socket == socket && event.meaning.path == Route::Dram);
    let expected_channels = match platform.channels {
        Channels::Unknown => None,
        _ if FEWER_CHANNELS.iter().any(|part| machine.cpu.name.contains(part)) => None,
        Channels::All => {
            Some(on_socket.map(|event| &event.meaning.channel).collect::<std::collections::BTreeSet<_>>().len())
        }
        Channels::Exactly(each) => Some(each * on_socket.filter_map(|event| event.cpu).collect::<CpuSet>().len()),
    };
    Ok(Selection {
        source: Some(Source::Controller),
        platform: Some(platform),
        memory,
        links,
        expected_channels,
        failure: None,
    })
}

fn family_events(family: &PmuFamily, path: Route, pmus: &[Pmu], topology: &Topology) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for pmu in pmus.iter().filter(|pmu| matches(family.pmus, &pmu.name)) {
        for (k, event) in (0..family.fabric_channels).flat_map(|k| family.events.iter().map(move |event| (k, event))) {
            let channel =
                if family.fabric_channels > 1 { format!("{}_channel_{k}", pmu.name) } else { pmu.name.clone() };
            let codes = match event.code {
                Code::Raw(code, umask) => vec![(raw_terms(code, umask, k), 1.0)],
                Code::Terms(terms) => vec![(terms.into(), 1.0)],
                Code::Aliases(pattern) => {
                    let scaled = |alias: String| (alias.clone(), pmu.scale(&alias).unwrap_or(1.0));
                    aliases_like(pmu, pattern).into_iter().map(scaled).collect()
                }
            };
            for (terms, scale) in codes {
                let (direction, bytes_per_count) = (event.direction, event.bytes * scale);
                let meaning = Meaning { path, direction, bytes_per_count, socket: None, channel: channel.clone() };
                events.extend(on_each_instance(pmu, &terms, meaning, topology)?);
            }
        }
    }
    Ok(events)
}

fn aliases_like(pmu: &Pmu, pattern: &'static str) -> Vec<String> {
    pmu.aliases().into_iter().filter(|alias| matches(pattern, alias)).collect()
}

fn on_each_instance(pmu: &Pmu, terms: &str, meaning: Meaning, topology: &Topology) -> Result<Vec<Event>> {
    let config = pmu.encode(terms)?;
    let cpus = pmu.instances().or(pmu.cpus()).unwrap_or_else(|| topology.online.first().into_iter().collect());
    let cpus = cpus.and(&topology.online);
    let event = |cpu: u32| {
        let socket = socket_by_address(pmu, topology).or(topology.socket_of(cpu));
        let several_dies = cpus.len() > topology.packages.len();
        let channel = if several_dies { format!("{}_cpu{cpu}", meaning.channel) } else { meaning.channel.clone() };
        Event {
            pmu: pmu.name.clone(),
            kind: pmu.kind,
            cpu: Some(cpu),
            config,
            meaning: Meaning { socket, channel, ..meaning.clone() },
        }
    };
    Ok(cpus.iter().map(event).collect())
}

/// A DMC-620's `cpumask` is no guide. Its name is its page number, and Altra's second socket starts at 2^46.
fn socket_by_address(pmu: &Pmu, topology: &Topology) -> Option<u32> {
    let page = u64::from_str_radix(pmu.name.strip_prefix("arm_dmc620_")?, 16).ok()?;
    Some(topology.packages.get((page >> 34) as usize)?.id)
}

/// One family of controller PMUs whose aliases name reads and writes and give their size.
fn guess(pmus: &[Pmu], topology: &Topology) -> Vec<Event> {
    let family_of = |pmu: &Pmu| pmu.name.replace(char::is_numeric, "");
    for names in READ_WRITE_NAMES {
        let mut found: Vec<Event> = Vec::new();
        let mut family = None;
        for pmu in pmus.iter().filter(|pmu| matches(CONTROLLER_NAMES, &pmu.name)) {
            let events = guess_on(pmu, names, topology).unwrap_or_default();
            if !events.is_empty() && *family.get_or_insert_with(|| family_of(pmu)) == family_of(pmu) {
                found.extend(events);
            }
        }
        if !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

fn guess_on(pmu: &Pmu, names: [&'static str; 2], topology: &Topology) -> Option<Vec<Event>> {
    let mut events = Vec::new();
    for (pattern, direction) in names.into_iter().zip([Direction::Read, Direction::Write]) {
        for alias in Some(aliases_like(pmu, pattern)).filter(|aliases| !aliases.is_empty())? {
            let bytes_per_count = pmu.bytes_per_count(&alias).unwrap_or(usual_bytes(&alias));
            let meaning =
                Meaning { path: Route::Dram, direction, bytes_per_count, socket: None, channel: pmu.name.clone() };
            events.extend(on_each_instance(pmu, &alias, meaning, topology).ok()?);
        }
    }
    Some(events)
}

/// Reads `PMU/TERMS/[:DIRECTION][:BYTES]`. As in perf, `PMU` also stands for `PMU_0`, `PMU_1`, …
fn user_event(text: &str, pmus: &[Pmu], topology: &Topology) -> Result<Vec<Event>> {
    let [name, terms, suffix] = text.trim().splitn(3, '/').collect::<Vec<_>>()[..] else {
        bail!("write it as PMU/TERMS/:DIRECTION:BYTES, such as uncore_imc/event=0x04,umask=0x0f/:read:64");
    };
    let (mut direction, mut bytes) = (Direction::Both, None);
    for word in suffix.split([':', ',']).filter(|word| !word.is_empty()) {
        match word.to_ascii_lowercase().as_str() {
            "read" => direction = Direction::Read,
            "write" => direction = Direction::Write,
            "both" => direction = Direction::Both,
            number => {
                let parsed = number.parse::<f64>().ok().filter(|bytes| bytes.is_normal());
                bytes =
                    Some(parsed.with_context(|| format!("'{word}' is not read, write, both or a number of bytes"))?);
            }
        }
    }
    let is_unit = |rest: &str| {
        rest.is_empty() || rest.strip_prefix('_').is_some_and(|id| id.chars().all(|it| it.is_ascii_hexdigit()))
    };
    let mut events = Vec::new();
    for pmu in pmus.iter().filter(|pmu| pmu.name.strip_prefix(name).is_some_and(is_unit)) {
        let bytes_per_count =
            bytes.or(pmu.bytes_per_count(terms)).context("add the bytes in one count, as in /:read:64")?;
        let meaning =
            Meaning { path: Route::Dram, direction, bytes_per_count, socket: None, channel: pmu.name.clone() };
        events.extend(on_each_instance(pmu, terms, meaning, topology)?);
    }
    ensure!(!events.is_empty(), "there is no PMU '{name:.40}' in /sys/bus/event_source/devices");
    Ok(events)
}
