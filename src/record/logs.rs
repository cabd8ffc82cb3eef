//! What other tools' files hold, as plain data. None of it is saved in a record.

use super::bandwidth::Knee;
use super::dimms::{Dimms, Peak};
use super::findings::{Flaw, Worded};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LogKind {
    #[default]
    Stream,
    Petsc,
    Likwid,
    Perf,
    Dimms,
}

/// Rates named `mbs` are in 10^6 bytes per second.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Log {
    pub file: String,
    pub kind: LogKind,
    /// The log ends before its writer was done.
    pub cut_off: bool,
    /// Of the first run.
    pub triad_mbs: Option<f64>,
    /// Reads plus writes over all sockets, for the first region or the whole run.
    pub memory_bandwidth_mbs: Option<f64>,
    pub ranks: Option<u64>,
    pub barrier_s: Option<f64>,
    pub zero_size_send_s: Option<f64>,
    /// `sizeof(PetscScalar)`.
    pub scalar_bytes: Option<u64>,
    /// Of each STREAM array, in the run with the smallest.
    pub array_bytes: Option<u64>,
    pub events: Vec<PetscEvent>,
    pub rates: Vec<Rate>,
    /// Of several STREAM runs with different thread counts.
    pub knee: Option<Knee>,
    pub findings: Vec<Worded<LogFinding>>,
    /// Of a table of DIMMs: the whole node's theoretical peak in GB/s, and how it comes about.
    pub peak_gbs: Option<f64>,
    pub peak: Option<Peak>,
    #[serde(skip)]
    pub dimms: Option<Dimms>,
    /// Whether the rates are sums over MPI ranks, each with arrays of its own.
    #[serde(skip)]
    pub over_ranks: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LogFinding {
    OnlyFirstRead(LogKind),
    FailedValidation,
    RateOfOneProcess,
    SmallArrays {
        bytes: u64,
    },
    SmallWorkingSet {
        under_bytes: u64,
    },
    CountersGaveNothing,
    ImpossibleCounts,
    NoBandwidthRows,
    BusiestRegion {
        first: String,
        busiest: String,
        mbs: f64,
    },
    PerfCouldNotCount,
    NoMemoryEvents,
    NoElapsedTime,
    OneDirection,
    DebugBuild,
    ComplexScalars,
    EventRate {
        event: String,
        gbs: f64,
        vector_bytes: f64,
        standing: RateStanding,
    },
    Imbalanced(Imbalance, Vec<PetscEvent>),
    /// With what a sound network stays under, where the rank count tells.
    Barrier {
        seconds: f64,
        ranks: Option<u64>,
        bar: Option<NetworkBar>,
    },
    EmptySend {
        seconds: f64,
        bar: NetworkBar,
    },
    /// Each event with its overall rate over the GPU's own.
    GpuWaits(Vec<EventValue>),
    /// Each event with the seconds of one call.
    GpuLaunchBound(Vec<EventValue>),
    GpuUntimed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EventValue {
    pub event: String,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NetworkBar {
    pub seconds: f64,
    pub missed: bool,
}

/// How a PETSc event's rate stands to the memory's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RateStanding {
    OnGpu,
    InCache,
    NoReference,
    NodesUnknown,
    Unfit(Flaw),
    Against { reference_gbs: f64, fill: Fill },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    Impossible,
    Saturated,
    AtOwnLimit,
    Perhaps,
    Below,
}

/// One bandwidth in a STREAM, LIKWID or perf log.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Rate {
    /// The kernel or the region.
    pub name: String,
    /// Such as `Triad` or `Memory bandwidth`.
    pub metric: String,
    pub threads: Option<usize>,
    pub mbs: f64,
    /// By hardware, and not computed from the bytes that the code names.
    pub counted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct PetscEvent {
    pub name: String,
    pub stage: Option<String>,
    pub count: u64,
    /// The longest rank's.
    pub seconds: Option<f64>,
    pub time_ratio: Option<f64>,
    /// The busiest rank's.
    pub flop: f64,
    pub flop_ratio: Option<f64>,
    pub messages: f64,
    pub reductions: f64,
    pub percent_of_time: Option<f64>,
    pub mflops: Option<f64>,
    pub gpu_mflops: Option<f64>,
    pub gpu_flop_percent: Option<f64>,
    /// Computed from the flop rate; the low end if the log leaves the bytes per flop open.
    pub gbs: Option<f64>,
    pub gbs_high: Option<f64>,
    /// Of one vector on one rank.
    pub vector_bytes: Option<f64>,
    pub fits_in_cache: Option<bool>,
    /// Of the reference times the node count.
    pub reference_share: Option<f64>,
    pub imbalance: Option<Imbalance>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Imbalance {
    /// Equal work and no messages, yet unequal times.
    WithoutCommunication,
    Waiting,
    Partition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity {
    /// In GB/s.
    Bandwidth,
    Speedup,
    /// Held as its inverse.
    Time,
    /// Some other rate.
    Other,
}

/// A column of a user's CSV against cores.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub name: String,
    pub quantity: Quantity,
    /// The repeats at each count of cores. More is better.
    pub points: BTreeMap<usize, Vec<f64>>,
}

impl Log {
    pub fn note(&mut self, finding: LogFinding) {
        self.findings.push(finding.into());
    }

    pub fn has(&self, finding: &LogFinding) -> bool {
        self.findings.iter().any(|own| own.found() == Some(finding))
    }
}
