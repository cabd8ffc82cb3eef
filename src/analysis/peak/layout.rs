//! Which slots share a socket and a channel, from their names. Where the names allow two answers, there is none.

use crate::record::Slot;
use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// No channel has more slots.
const MOST_SHARING: usize = 3;
/// No server runs two DDR5 modules on a channel this fast. Overclocked desktops do, but have four slots at most.
const ALONE_FROM_MTS: u32 = 5600;
const DESKTOP_SLOTS: usize = 4;
/// An unknown CPU has one of these.
const CHANNEL_COUNTS: [usize; 8] = [1, 2, 3, 4, 6, 8, 12, 16];

macro_rules! patterns {
    ($($(#[$meta:meta])* $name:ident = $pattern:literal;)*) => {$(
        $(#[$meta])*
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("(?i)", $pattern)).expect("the pattern is valid"));
    )*};
}

patterns! {
    SOCKET = r"(?:^|[^a-z])(?:cpu|proc|socket|p)[ _#-]*(\d+)";
    /// With all that goes before it, since the numbers restart for each controller.
    NAMED_CHANNEL = r"^(.*(?:^|[^a-z])(?:channel|chan|ch)[ _#-]*(?:\d+|[a-z]))(?:$|[^a-z]|dimm)";
    FILLER = r"(?:so)?dimm|ddr\d|slot|[ _#-]";
    /// "A", "A1", or "C3D0" for channel 3.
    LETTER_FIRST = r"^(c\d\d?d|[a-z])\d?$";
    DIGIT_FIRST = r"^(\d)([a-z])$";
    /// The letter is the socket. Slots n and n + channels share a channel.
    DELL = r"^(?:dimm[ _.]?)?([a-h])([1-9]\d?)$";
    /// Neighbours share a channel.
    HPE = r"^proc +\d+ +dimm +([1-9]\d?)[a-z]?$";
}

/// One socket's channels.
#[derive(Clone)]
pub struct Channels {
    /// On each filled one.
    pub bytes: Vec<u64>,
    /// How many the board has, if the names tell.
    pub named: Option<usize>,
}

fn captured(pattern: &Regex, text: &str, group: usize) -> Option<String> {
    Some(pattern.captures(text)?.get(group)?.as_str().to_uppercase())
}

fn grouped<'a, K: Ord>(slots: &[&'a Slot], key: impl Fn(usize, &Slot) -> Option<K>) -> Option<Vec<Vec<&'a Slot>>> {
    let mut groups: BTreeMap<K, Vec<&Slot>> = BTreeMap::new();
    for (index, &slot) in slots.iter().enumerate() {
        groups.entry(key(index, slot)?).or_default().push(slot);
    }
    Some(groups.into_values().collect())
}

/// Elsewhere a letter is a channel, and has three slots at most.
fn by_dells_letters<'a>(slots: &[&'a Slot]) -> Option<Vec<Vec<&'a Slot>>> {
    let groups = grouped(slots, |_, slot| captured(&DELL, &slot.locator, 1))?;
    groups.iter().all(|group| group.len() > MOST_SHARING).then_some(groups)
}

/// The slots of each socket. Without labels, a table lists one socket after another.
pub fn sockets(slots: &[Slot], count: Option<usize>) -> Option<Vec<Vec<&Slot>>> {
    let slots = Vec::from_iter(slots);
    let labelled =
        |name: fn(&Slot) -> &str| grouped(&slots, |_, slot| captured(&SOCKET, name(slot), 1)?.parse::<u32>().ok());
    let in_order = || {
        let count = count.unwrap_or(1).max(1);
        grouped(&slots, |index, _| slots.len().is_multiple_of(count).then(|| index / (slots.len() / count)))
    };
    labelled(|slot| &slot.locator)
        .or_else(|| by_dells_letters(&slots))
        .or_else(|| labelled(|slot| &slot.bank))
        .or_else(in_order)
}

/// Whether what is taken for one socket may be more, since nothing names it.
pub fn may_be_several(sockets: &[Vec<&Slot>]) -> bool {
    let is_labelled = |slot: &Slot| SOCKET.is_match(&slot.locator) || SOCKET.is_match(&slot.bank);
    matches!(sockets, [only] if only.len() > DESKTOP_SLOTS && !is_labelled(only[0]) && by_dells_letters(only).is_none())
}

fn filled(channels: &[Vec<&Slot>]) -> Vec<u64> {
    let bytes = |slots: &Vec<&Slot>| slots.iter().filter(|slot| slot.holds_dram()).map(|slot| slot.bytes).sum();
    channels.iter().map(bytes).filter(|&bytes| bytes > 0).collect()
}

/// The first, if all have as many filled channels.
fn agreed(readings: Vec<Channels>) -> Option<Channels> {
    readings.first().filter(|first| readings.iter().all(|it| it.bytes.len() == first.bytes.len())).cloned()
}

fn are_distinct<T: Ord>(slots: &[&Slot], name: impl Fn(&Slot) -> T) -> bool {
    BTreeSet::from_iter(slots.iter().map(|slot| name(slot))).len() == slots.len()
}

/// Every way in which the names can be read as channels.
fn readings_of_names(slots: &[&Slot], of_cpu: Option<usize>) -> Vec<Channels> {
    let rest = |slot: &Slot| FILLER.replace_all(&SOCKET.replace(&slot.locator, ""), "").into_owned();
    let named = |name: fn(&Slot) -> &str| {
        // Some firmware repeats a name that ends in a slot's number for another controller.
        let is_repeated =
            name(slots[0]).to_lowercase().contains("dimm") && !are_distinct(slots, |it| name(it).to_owned());
        grouped(slots, |_, slot| captured(&NAMED_CHANNEL, name(slot), 1)).filter(|_| !is_repeated)
    };
    let lettered = grouped(slots, |_, slot| captured(&LETTER_FIRST, &rest(slot), 1));
    // Boards differ in which half of "1A" is the channel.
    let either_half = [1, 2].map(|half| {
        grouped(slots, |_, slot| captured(&DIGIT_FIRST, &rest(slot), half)).filter(|all| Some(all.len()) == of_cpu)
    });
    let all =
        [named(|slot| &slot.locator), named(|slot| &slot.bank), lettered].into_iter().chain(either_half).flatten();
    let is_distinct = are_distinct(slots, |slot| (slot.locator.clone(), slot.bank.clone()));
    let possible = all.filter(|channels| is_distinct && channels.iter().all(|slots| slots.len() <= MOST_SHARING));
    let readings = possible.map(|channels| Channels { bytes: filled(&channels), named: Some(channels.len()) });
    readings.filter(|reading| of_cpu.is_none_or(|most| reading.bytes.len() <= most)).collect()
}

/// For slots that only have numbers, on a CPU with this many channels.
fn by_numbers(slots: &[&Slot], channels: usize) -> Option<Channels> {
    let number =
        |pattern: &Regex, slot: &Slot, group| Some(captured(pattern, &slot.locator, group)?.parse::<usize>().ok()? - 1);
    let sharing = slots.len().div_ceil(channels);
    let is_regular = sharing == 1 || slots.len().is_multiple_of(channels);
    let reading = |groups: Vec<Vec<&Slot>>| Channels { bytes: filled(&groups), named: None };
    if sharing > MOST_SHARING {
        return None;
    }
    if by_dells_letters(slots).is_some() {
        return grouped(slots, |_, slot| Some(number(&DELL, slot, 2)? % channels)).map(reading);
    }
    if let Some(groups) = grouped(slots, |_, slot| Some(number(&HPE, slot, 1)? / sharing)).filter(|_| is_regular) {
        return Some(reading(groups)).filter(|it| it.bytes.len() <= channels);
    }
    // Any other numbering counts only if both of those habits spread its modules as far as they go.
    let modules = slots.iter().filter(|slot| slot.holds_dram()).count();
    let in_turn = reading(grouped(slots, |index, _| Some(index % channels))?);
    let together = reading(grouped(slots, |index, _| Some(index / sharing))?);
    let is_spread = |it: &Channels| it.bytes.len() == modules.min(channels);
    let is_certain =
        if is_regular { is_spread(&in_turn) && is_spread(&together) } else { [1, slots.len()].contains(&modules) };
    // Where the habits differ in which modules share a channel, nothing is known of how evenly.
    let is_even = |it: &Channels| it.bytes.windows(2).all(|pair| pair[0] == pair[1]);
    is_certain.then(|| if is_regular && is_even(&together) { together } else { in_turn })
}

pub fn channels(slots: &[&Slot], of_cpu: Option<usize>) -> Option<Channels> {
    let mut readings = readings_of_names(slots, of_cpu);
    if readings.iter().any(|reading| reading.named == of_cpu) {
        readings.retain(|reading| reading.named == of_cpu);
    }
    if !readings.is_empty() {
        return agreed(readings);
    }
    let mut modules = slots.iter().filter(|slot| slot.holds_dram());
    let is_alone = slots.len() > DESKTOP_SLOTS && modules.all(|slot| slot.configured_mts >= Some(ALONE_FROM_MTS));
    // Boards with more slots on some channels than on others have three or six.
    let fits = |&count: &usize| {
        let is_irregular = [3, 6].contains(&count) && (count..2 * count).contains(&slots.len());
        is_irregular || slots.len().is_multiple_of(count) && slots.len() / count <= MOST_SHARING
    };
    let has_one_socket = by_dells_letters(slots).is_some() || HPE.is_match(&slots[0].locator);
    let counts = match of_cpu {
        Some(count) => vec![count],
        None if is_alone => vec![slots.len()],
        None if has_one_socket => CHANNEL_COUNTS.into_iter().filter(fits).collect(),
        None => return None,
    };
    agreed(counts.into_iter().map(|count| by_numbers(slots, count)).collect::<Option<_>>()?)
}
