//! The DIMMs' theoretical peak, and each socket's share of it. A wrong peak is far worse than none.

pub mod cpus;
mod layout;
mod modules;
mod shares;
#[cfg(test)]
pub mod tests;

pub use shares::of_record;

use crate::record::{DimmRemark, DimmSource, Dimms, Filling, Machine, NoPeak, Peak, Slot, SocketPeak};
use crate::thresholds::SAME_RATE;
use cpus::Cpu;
use layout::Channels;

fn none(why: NoPeak) -> Peak {
    Peak { why_none: Some(why.into()), ..Peak::default() }
}

fn dram<'a>(slots: impl IntoIterator<Item = &'a Slot>) -> Vec<&'a Slot> {
    slots.into_iter().filter(|slot| slot.holds_dram()).collect()
}

fn bytes(modules: &[&Slot]) -> u64 {
    modules.iter().map(|slot| slot.bytes).fold(0, u64::saturating_add)
}

/// EDAC's channels of a socket, if it sees the same memory there as the table lists.
fn from_edac(seen: Option<&Vec<u64>>, modules: &[&Slot], of_cpu: Option<usize>) -> Option<Channels> {
    let seen = seen.filter(|seen| seen.iter().copied().fold(0, u64::saturating_add) == bytes(modules))?;
    (seen.len() <= modules.len().min(of_cpu.unwrap_or(usize::MAX)))
        .then(|| Channels { bytes: seen.clone(), named: None })
}

fn of_socket(peak: &mut Peak, socket: u32, slots: &[&Slot], edac: Option<&Vec<u64>>, cpu: Cpu) -> Result<(), NoPeak> {
    let (modules, of_cpu) = (dram(slots.iter().copied()), cpu.channels);
    let kind = modules::kind(&modules)?;
    let configured_mts = modules::speed(&modules, kind, cpu)?;
    let (channels, possible_channels) = if kind.starts_with("LP") {
        (modules::soldered_channels(&modules, of_cpu)?, None)
    } else {
        modules::check_dimm_widths(&modules)?;
        let found = layout::channels(slots, of_cpu).or_else(|| from_edac(edac, &modules, of_cpu));
        let Channels { bytes, named } = found.ok_or(NoPeak::Channels { cpu_known: of_cpu.is_some() })?;
        let (filled, possible) = (bytes.len(), of_cpu.or(named));
        if let Some(possible) = possible.filter(|&possible| filled < possible) {
            peak.remarks.push(DimmRemark::EmptyChannels { socket, filled, possible }.into());
        }
        if let Some((&least_bytes, &most_bytes)) = bytes.iter().min().zip(bytes.iter().max()).filter(|(a, b)| a != b) {
            peak.remarks.push(DimmRemark::UnevenChannels { socket, least_bytes, most_bytes }.into());
        }
        (filled, possible)
    };
    let filling = Filling { dimms: modules.len(), bytes: bytes(&modules), channels, possible_channels, configured_mts };
    let peak_gbs = (8 * channels) as f64 * f64::from(configured_mts) / 1e3;
    peak.sockets.push(SocketPeak { socket, peak_gbs, filling: Some(filling), ..SocketPeak::default() });
    peak.kind = Some(kind.into());
    Ok(())
}

fn remarks_on_modules(dimms: &Dimms) -> impl Iterator<Item = DimmRemark> {
    let modules = dram(&dimms.slots);
    let least = |speed: fn(&Slot) -> Option<u32>| modules.iter().filter_map(|slot| speed(slot)).min();
    let speed = match (least(|slot| slot.configured_mts), least(|slot| slot.rated_mts)) {
        (None, _) => Some(DimmRemark::RatedSpeedTaken),
        (Some(configured_mts), Some(rated_mts)) if f64::from(rated_mts) > SAME_RATE * f64::from(configured_mts) => {
            Some(DimmRemark::BelowRated { configured_mts, rated_mts })
        }
        _ => None,
    };
    let modules = dimms.slots.iter().filter(|slot| slot.persistent && slot.bytes > 0).count();
    speed.into_iter().chain((modules > 0).then_some(DimmRemark::Persistent { modules }))
}

/// `ids` are the node's sockets, where they are known.
fn from_slots(dimms: &Dimms, cpu: Option<&str>, ids: Option<Vec<u32>>) -> Result<Peak, NoPeak> {
    let is_nameless = |slot: &Slot| !slot.locator.contains(|it: char| it.is_ascii_digit()) && slot.bank == slot.locator;
    if dimms.virtual_machine || matches!(&dimms.slots[..], [only] if is_nameless(only) || only.kind == "RAM") {
        return Err(NoPeak::VirtualMachine);
    }
    if dimms.cut_off {
        return Err(NoPeak::CutOff);
    }
    let cpu = cpu.map(Cpu::named).unwrap_or_default();
    let (of_cpu, count) = (cpu.channels, ids.as_ref().map(Vec::len));
    if of_cpu == Some(0) {
        return Err(NoPeak::Unsupported);
    }
    modules::kind(&dram(&dimms.slots))?;
    let sockets = layout::sockets(&dimms.slots, count).ok_or(NoPeak::Channels { cpu_known: of_cpu.is_some() })?;
    if count.is_some_and(|count| sockets.len() < count) {
        return Err(NoPeak::Incomplete);
    }
    let mut peak = Peak::default();
    let filled = sockets.iter().enumerate().filter(|(_, slots)| slots.iter().any(|slot| slot.holds_dram()));
    for (position, (index, slots)) in filled.enumerate() {
        let socket = ids.as_ref().and_then(|ids| ids.get(index).copied()).unwrap_or(index as u32);
        of_socket(&mut peak, socket, slots, dimms.edac.get(position), cpu)?;
    }
    if count.is_none() && layout::may_be_several(&sockets) {
        peak.remarks.clear();
        peak.sockets.iter_mut().flat_map(|socket| &mut socket.filling).for_each(|it| it.possible_channels = None);
    }
    peak.remarks.extend(remarks_on_modules(dimms).map(Into::into));
    peak.peak_gbs = Some(peak.sockets.iter().map(|socket| socket.peak_gbs).sum());
    Ok(peak)
}

/// Of a saved table alone.
pub fn of_table(dimms: &Dimms) -> Peak {
    from_slots(dimms, dimms.cpu.as_deref(), dimms.sockets.map(|count| Vec::from_iter(0..count as u32)))
        .unwrap_or_else(none)
}

fn on_machine(dimms: &Dimms, machine: &Machine) -> Result<Peak, NoPeak> {
    let ids = Vec::from_iter(machine.topology.packages.iter().map(|package| package.id));
    if let Some(gbs) = dimms.typed_gbs {
        let share = |&socket: &u32| SocketPeak { socket, peak_gbs: gbs / ids.len() as f64, ..SocketPeak::default() };
        return Ok(Peak { peak_gbs: Some(gbs), sockets: ids.iter().map(share).collect(), ..Peak::default() });
    }
    let is_saved = dimms.source == DimmSource::File;
    let own_name = Some(machine.cpu.name.as_str());
    let [listed, own] = [dimms.cpu.as_deref(), own_name].map(|name| name.and_then(cpus::channels));
    let other_machine = |sockets| NoPeak::OtherMachine { cpu: dimms.cpu.clone(), sockets };
    if dimms.sockets.is_some_and(|sockets| sockets != ids.len()) || listed.zip(own).is_some_and(|(a, b)| a != b) {
        return Err(other_machine(dimms.sockets.unwrap_or(ids.len())));
    }
    let peak = from_slots(dimms, dimms.cpu.as_deref().filter(|_| listed.is_some()).or(own_name), Some(ids.clone()))?;
    if is_saved && peak.sockets.len() > ids.len() {
        return Err(other_machine(peak.sockets.len()));
    }
    let seen = machine.topology.domains().into_iter().filter_map(|node| node.memory_bytes).fold(0, u64::saturating_add);
    if seen > bytes(&Vec::from_iter(&dimms.slots)) { Err(NoPeak::Incomplete) } else { Ok(peak) }
}

pub fn of_machine(machine: &Machine) -> Peak {
    match &machine.dimms {
        Some(dimms) if !machine.settings.virtual_machine || dimms.source == DimmSource::Typed => {
            on_machine(dimms, machine).unwrap_or_else(none)
        }
        _ if machine.settings.virtual_machine => none(NoPeak::VirtualMachine),
        _ => none(NoPeak::NoTable),
    }
}
