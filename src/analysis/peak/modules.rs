//! The kind, width and speed that one socket's modules run at.

use super::cpus::Cpu;
use crate::record::{NoPeak, Slot};
use crate::thresholds::SAME_RATE;
use std::ops::RangeInclusive;

/// In MT/s. Some firmware gives the clock in its place, which is half of that.
const SPEEDS: [(&str, RangeInclusive<u32>); 6] = [
    ("DDR3", 800..=2400),
    ("DDR4", 1600..=5400),
    ("DDR5", 3200..=12_800),
    ("LPDDR3", 1333..=2133),
    ("LPDDR4", 2133..=4267),
    ("LPDDR5", 4200..=10_700),
];
/// Some firmware counts the check bits.
const DIMM_WIDTHS: [u32; 3] = [64, 72, 80];

/// The one kind of all these modules.
pub fn kind(modules: &[&Slot]) -> Result<&'static str, NoPeak> {
    let of = |slot: &Slot| match slot.kind.as_str() {
        // Older versions of udev and dmidecode have no names for the fifth generation.
        "<OUT OF SPEC>" if slot.width_bits >= Some(64) && slot.rated_mts.max(slot.configured_mts) >= Some(4000) => {
            Some("DDR5")
        }
        kind => SPEEDS.iter().map(|(known, _)| *known).find(|&known| known == kind),
    };
    let first = modules.first().and_then(|slot| of(slot));
    first.filter(|_| modules.iter().all(|slot| of(slot) == first)).ok_or(NoPeak::Unsupported)
}

/// Half of all servers run under their rated speed, so that serves only where the CPU is known to keep it up.
pub fn speed(modules: &[&Slot], kind: &str, cpu: Cpu) -> Result<u32, NoPeak> {
    let kept_mts = cpu.kept_mts.filter(|_| cpu.channels.is_some_and(|channels| modules.len() <= 2 * channels));
    let of = |slot: &&Slot| {
        let mts = slot.configured_mts.or(slot.rated_mts.filter(|&rated| Some(rated) == kept_mts))?;
        let is_clock = slot.rated_mts.is_some_and(|rated| f64::from(rated) * SAME_RATE >= 2.0 * f64::from(mts));
        SPEEDS.iter().any(|(known, speeds)| *known == kind && speeds.contains(&mts) && !is_clock).then_some(mts)
    };
    modules.iter().map(of).min().flatten().ok_or(NoPeak::Speed)
}

pub fn check_dimm_widths(modules: &[&Slot]) -> Result<(), NoPeak> {
    modules
        .iter()
        .all(|slot| slot.width_bits.is_some_and(|bits| DIMM_WIDTHS.contains(&bits)))
        .then_some(())
        .ok_or(NoPeak::Width)
}

/// Soldered devices add up. Their widths are often wrong, so the sum must be the CPU's whole bus.
pub fn soldered_channels(modules: &[&Slot], of_cpu: Option<usize>) -> Result<usize, NoPeak> {
    let bits: Option<usize> = modules.iter().map(|slot| slot.width_bits.map(|bits| bits as usize)).sum();
    Some(of_cpu.unwrap_or(2)).filter(|&channels| bits == Some(64 * channels)).ok_or(NoPeak::Width)
}
