//! Core PMU events: traffic between the cache levels, and a lower bound on memory reads.

use super::event::{Direction, Event, Meaning, Route};
use super::pmu::Pmu;
use crate::machine::Root;
use crate::record::CpuIdentity;

const L1_FILLS: &str = "event=0x51,umask=0x01";
const L2_WRITEBACKS: &str = "event=0xf0,umask=0x40";
const LAST_LEVEL_MISSES: &str = "event=0x2e,umask=0x41";
const ZEN_L2: &[&str] = &["event=0x60,umask=0xf9"];
const ZEN_L3: &[&str] = &["event=0x64,umask=0x09", "event=0x71,umask=0xff", "event=0x72,umask=0xff"];

/// The events for memory reads, L2 traffic and L3 traffic; each counts cache lines. Only events in the vendors'
/// own lists are used, so write-backs from L1 are missing on some models. The generic `cache-misses` is never
/// used: on AMD and Arm it is not a last-level miss.
fn table(cpu: &CpuIdentity) -> [&'static [&'static str]; 3] {
    match (cpu.vendor.as_str(), cpu.family.unwrap_or(0), cpu.model.unwrap_or(0)) {
        ("GenuineIntel", 6, 0x2d | 0x3e | 0x3f | 0x4f | 0x56) => {
            [&[LAST_LEVEL_MISSES], &[L1_FILLS, "event=0xf0,umask=0x10"], &["event=0xf1,umask=0x07", L2_WRITEBACKS]]
        }
        ("GenuineIntel", 6, 0x55) => [&[LAST_LEVEL_MISSES], &[L1_FILLS], &["event=0xf1,umask=0x1f", L2_WRITEBACKS]],
        ("GenuineIntel", 6, 0x6a | 0x6c) => {
            [&["event=0xb7,umask=0x01,config1=0x73c000477"], &[L1_FILLS], &["event=0xf1,umask=0x1f", L2_WRITEBACKS]]
        }
        ("GenuineIntel", 6, 0x8f | 0xcf | 0xad | 0xae) => [
            &["event=0x2a,umask=0x01,config1=0x73c004477"],
            &[L1_FILLS],
            &["event=0x25,umask=0x1f", "event=0x23,umask=0x40"],
        ],
        ("GenuineIntel", 6, _) => [&[LAST_LEVEL_MISSES], &[], &[]],
        ("AuthenticAMD", 0x17, 0x00..=0x2f | 0x50..=0x5f) => [&[], ZEN_L2, ZEN_L3],
        ("AuthenticAMD", 0x17, _) => [&["event=0x43,umask=0x48"], ZEN_L2, ZEN_L3],
        ("AuthenticAMD", 0x19, _) => [&["event=0x44,umask=0x48"], ZEN_L2, ZEN_L3],
        ("AuthenticAMD", 0x1a, _) => {
            [&["event=0x165,umask=0x48"], &["event=0x60,umask=0xf1"], &["event=0x165,umask=0xde"]]
        }
        // The Arm driver lists an alias only where the core implements the event.
        ("Arm", ..) => {
            [&["ll_cache_miss_rd"], &["l1d_cache_refill", "l1d_cache_wb"], &["l2d_cache_refill", "l2d_cache_wb"]]
        }
        _ => [&[], &[], &[]],
    }
}

/// The events to open on the process being measured; none if there is no core PMU.
pub fn select(root: &Root, cpu: &CpuIdentity) -> Vec<Event> {
    let is_core = |pmu: &Pmu| ["cpu", "cpu_core"].contains(&pmu.name.as_str()) || pmu.name.starts_with("armv");
    let Some(pmu) = Pmu::all(root).into_iter().find(is_core) else { return Vec::new() };
    let is_a64fx = cpu.vendor == "Arm" && cpu.family == Some(0x46);
    let bytes_per_count = if is_a64fx { 256.0 } else { 64.0 };
    let event = |path, terms: &str| {
        let meaning =
            Meaning { path, direction: Direction::Both, bytes_per_count, socket: None, channel: pmu.name.clone() };
        Some(Event { pmu: pmu.name.clone(), kind: pmu.kind, cpu: None, config: pmu.encode(terms).ok()?, meaning })
    };
    let paths = [Route::CoreMisses, Route::L2, Route::L3].into_iter().zip(table(cpu));
    paths
        .filter_map(|(path, all)| all.iter().map(|terms| event(path, terms)).collect::<Option<Vec<_>>>())
        .flatten()
        .collect()
}
