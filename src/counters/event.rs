//! One event to open, and what its counts stand for.

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Read,
    Write,
    Both,
}

/// The path that a counter watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Dram,
    Hbm,
    Link,
    CoreMisses,
    L2,
    L3,
}

/// What a counter's counts mean.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Meaning {
    #[serde(rename = "memory")]
    pub path: Route,
    pub direction: Direction,
    /// Negative for an event that is subtracted.
    #[serde(serialize_with = "whole_if_whole")]
    pub bytes_per_count: f64,
    /// `None` for the core PMU, which follows a process.
    pub socket: Option<u32>,
    pub channel: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    pub pmu: String,
    #[serde(rename = "type")]
    pub kind: u32,
    /// `None` for the core PMU.
    pub cpu: Option<u32>,
    #[serde(flatten, serialize_with = "config_words")]
    pub config: [u64; 3],
    #[serde(flatten)]
    pub meaning: Meaning,
}

fn whole_if_whole<S: Serializer>(bytes: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if bytes.fract() == 0.0 { serializer.serialize_i64(*bytes as i64) } else { serializer.serialize_f64(*bytes) }
}

fn config_words<S: Serializer>(config: &[u64; 3], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(["config", "config1", "config2"].into_iter().zip(config.map(|word| format!("{word:#x}"))))
}
