//! What the platform table makes of an event as `perf stat` prints it, on a machine that is not at hand.

use super::event::Direction;
use super::names::{CONTROLLER_NAMES, READ_WRITE_NAMES, matches, raw_terms, usual_bytes};
use super::platforms::{Code, PLATFORMS, PmuFamily, Recipe};
use super::pmu::parse_number;
use std::collections::BTreeMap;

#[derive(Debug, PartialEq)]
pub struct Recognised {
    pub direction: Direction,
    pub bytes_per_count: f64,
    pub is_hbm: bool,
    /// Events that share it add up. Others of the same direction count the same traffic again.
    pub set: String,
    /// If the event is that of one channel or controller, and not perf's sum over all.
    pub channel: Option<String>,
    /// Whether that is a whole socket, so that it may be all that the node has.
    pub covers_socket: bool,
}

/// `event=0x4,umask=3` or `config=0x304`, without the terms that are zero. An alias has the value 1.
fn terms(text: &str) -> BTreeMap<String, u64> {
    let mut terms = BTreeMap::new();
    for term in text.split(',') {
        match term.split_once('=').map_or((term, Some(1)), |(key, value)| (key, parse_number(value))) {
            ("config", Some(config)) if config <= 0xffff => {
                terms.extend([("event".into(), config & 0xff), ("umask".into(), config >> 8)])
            }
            (key, value) => drop(terms.insert(key.into(), value.unwrap_or(u64::MAX))),
        }
    }
    terms.retain(|_, value| *value != 0);
    terms
}

/// If the recipe is this event: the fabric's channel that it counts, or 0.
fn channel_of(recipe: &Recipe, family: &PmuFamily, event: &str, has_pmu: bool) -> Option<u64> {
    match recipe.code {
        Code::Raw(code, umask) => {
            let own = terms(event);
            (0..family.fabric_channels).find(|k| has_pmu && own == terms(&raw_terms(code, umask, *k)))
        }
        Code::Terms(known) => (terms(known) == terms(event) && (has_pmu || !known.contains('='))).then_some(0),
        Code::Aliases(pattern) => matches(pattern, event).then(|| {
            let digits = event.trim_end_matches(|letter: char| letter.is_ascii_digit());
            event[digits.len()..].parse().unwrap_or(0)
        }),
    }
}

/// perf takes `imc` for `uncore_imc`, and a PMU's name without its number for all its units.
fn is_of_family(pmu: &str, family: &PmuFamily) -> bool {
    let stem = pmu.trim_end_matches(['*', '_']);
    ["", "uncore_"]
        .iter()
        .any(|start| ["", "_0"].iter().any(|end| matches(family.pmus, &format!("{start}{stem}{end}"))))
}

/// Whether a line of perf's output has the code of reads or writes on the Xeons before Ice Lake.
pub fn has_old_xeon_code(line: &str) -> bool {
    line.contains("imc") && ["umask=0x0c", "umask=0xc/", "umask=0x03", "umask=0x3/"].iter().any(|it| line.contains(it))
}

impl Recognised {
    /// Ice Lake's code for reads counts both ways on the Xeons before it.
    pub fn on_old_xeon(self, event: &str) -> Self {
        let counts_both = self.direction == Direction::Read && event.replace("0x0", "0x").contains("umask=0xf");
        Self { direction: if counts_both { Direction::Both } else { self.direction }, ..self }
    }
}

/// `pmu` is given where perf prints it apart from the event.
pub fn recognise(text: &str, pmu: Option<&str>) -> Option<Recognised> {
    let text = Some(text).filter(|text| text.len() < 200)?.to_ascii_lowercase();
    let (pmu, event) = match text.split('/').collect::<Vec<_>>()[..] {
        [pmu, event, _] => (Some(pmu), event),
        _ => (pmu, text.split(':').next()?),
    };
    let unit = pmu.filter(|pmu| pmu.contains(|letter: char| letter.is_ascii_digit()) && *pmu != "arm_dmc620");
    let pmu_kind =
        pmu.unwrap_or("").trim_start_matches("uncore_").replace(|letter: char| letter.is_ascii_hexdigit(), "");
    // The names of a core's PMU are the same on CPUs where its events mean something else.
    for family in PLATFORMS.iter().filter(|platform| !platform.counts_in_cores()).flat_map(|platform| platform.memory) {
        if !pmu.is_none_or(|pmu| is_of_family(pmu, family)) {
            continue;
        }
        let opened = family.events.iter().map(|recipe| (recipe, 0));
        for (recipe, list) in
            opened.chain((1..).zip(family.perf_names).flat_map(|(list, names)| names.iter().map(move |it| (it, list))))
        {
            let Some(k) = channel_of(recipe, family, event, pmu.is_some()) else { continue };
            let channel =
                if family.fabric_channels > 1 { Some(format!("channel {k}")) } else { unit.map(String::from) };
            let (direction, bytes_per_count) = (recipe.direction, recipe.bytes);
            return Some(Recognised {
                direction,
                bytes_per_count,
                is_hbm: family.hbm,
                set: format!("{pmu_kind} {list}"),
                channel,
                covers_socket: family.covers_socket,
            });
        }
    }
    // As on a live node: a controller's aliases that name reads and writes.
    let is_controller =
        pmu.map_or(event.starts_with("cas_") || event.starts_with("data_"), |pmu| matches(CONTROLLER_NAMES, pmu));
    let direction = READ_WRITE_NAMES.iter().filter(|_| is_controller).find_map(|names| {
        names
            .iter()
            .zip([Direction::Read, Direction::Write])
            .find(|(pattern, _)| matches(pattern, event))
            .map(|(_, it)| it)
    })?;
    Some(Recognised {
        direction,
        bytes_per_count: usual_bytes(event),
        is_hbm: false,
        set: format!("{pmu_kind} {}", event.replace(|letter: char| letter.is_ascii_digit(), "")),
        channel: unit.map(String::from),
        covers_socket: false,
    })
}
