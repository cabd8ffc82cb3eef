//! What is found in other tools' logs.

use super::Ceiling;
use super::findings::Flaw;
use serde::Serialize;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SocketTraffic {
    pub socket: u32,
    pub mbs: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub start_s: f64,
    pub seconds: f64,
    pub mbs: f64,
}

impl Interval {
    pub fn mean_mbs(all: &[Self]) -> f64 {
        all.iter().map(|it| it.mbs * it.seconds).sum::<f64>() / all.iter().map(|it| it.seconds).sum::<f64>()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum LogFinding {
    OnlyFirstRead,
    NoEvents,
    Reformatted,
    FailedValidation,
    RateOfOneProcess,
    SmallArrays {
        bytes: u64,
    },
    SmallWorkingSet {
        under_bytes: u64,
    },
    SumOverNodes(usize),
    MaySpanNodes {
        ranks: usize,
    },
    /// Runs that the log gives the same settings and threads differ by this factor.
    RunsDiffer {
        factor: f64,
    },
    ChannelNotCounted,
    /// With its share of the node's traffic.
    BusiestSocket {
        traffic: SocketTraffic,
        share: f64,
    },
    /// In MB/s, from the lowest to the highest.
    NumaMatrix {
        /// MLC's options, if the log has several matrices.
        options: Option<String>,
        local: Option<RangeInclusive<f64>>,
        remote: Option<RangeInclusive<f64>>,
    },
    ReferenceOfGpu,
    PartHasNoCeiling,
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
    SomeNotCounted,
    SomeSockets,
    EventRepeated,
    SeveralRuns,
    NamedChannels {
        channels: Vec<String>,
        are_a_part: bool,
    },
    /// LIKWID's metrics that have no number.
    NoValue(Vec<String>),
    /// The highest of several.
    BusiestPhase {
        phase: Interval,
        phases: usize,
    },
    /// The counted traffic, or that of its busiest phase, beside the node's ceiling.
    AgainstCeiling {
        gbs: f64,
        ceiling: Ceiling,
    },
    MeanOfSamples {
        samples: usize,
        highest_mbs: f64,
    },
    NoPeakRows,
    /// In MB/s, which the memory's figure leaves out.
    BesideHbm(f64),
    MetricsOverIntervals,
    /// An option of MLC's.
    NarrowedBy(String),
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
    GpuRate(GpuRate),
    /// The bytes and seconds of one copy between the host and a GPU.
    GpuCopies {
        event: String,
        bytes: f64,
        seconds: f64,
        reference_seconds: f64,
        is_mostly_latency: bool,
    },
}

/// What the GPUs moved while they worked on one event.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuRate {
    pub event: String,
    /// The least and the most.
    pub gbs: [f64; 2],
    pub fill: GpuFill,
    /// How many GPUs ran, and the triad of one.
    pub reference: Option<(u64, f64)>,
    /// On one rank.
    pub call_bytes: f64,
    pub vector_bytes: Option<f64>,
    /// The reference's bytes for half its bandwidth, and for a cheap launch.
    pub sizes: Option<[u64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GpuFill {
    NoReference,
    GpusUnknown,
    Above,
    Saturated,
    Perhaps,
    CallsTooSmall,
    Below,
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
    /// As high as saturation, but on vectors that the cache may still hold from the call before.
    PartlyCached,
    Perhaps,
    Below,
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
    /// The same from the GPUs' own flop rate.
    pub gpu_gbs: Option<f64>,
    pub gpu_gbs_high: Option<f64>,
    /// Between the host and the GPU, both ways, on one rank.
    pub copied_mb: Option<f64>,
    /// Of one vector on one rank.
    pub vector_bytes: Option<f64>,
    /// Whether the cache may hold much of all that a rank touches between two calls.
    pub fits_in_cache: Option<bool>,
    /// Of the reference times the node count, or for an event on GPUs, of their triad times their count.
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
