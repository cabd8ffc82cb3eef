//! What other tools' files hold, as plain data. None of it is saved in a record.

use super::Ceiling;
use super::bandwidth::Knee;
use super::curves::Curve;
use super::dimms::{Dimms, Peak};
use super::findings::{Flaw, Worded};
use serde::Serialize;
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LogKind {
    #[default]
    Stream,
    Petsc,
    Likwid,
    Perf,
    Dimms,
    Babelstream,
    Mlc,
    Pcm,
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
    /// That figure is known to lack some channels, or a direction.
    pub partial: bool,
    /// What perf counted in the first run, even if the log does not say in what time.
    pub counted_bytes: Option<f64>,
    /// The stretches of a second or more in which the traffic is near its highest, if that is well above its mean.
    pub phases: Vec<Interval>,
    /// Where the log tells the sockets apart.
    pub sockets: Vec<SocketTraffic>,
    /// The GPU of BabelStream's first run.
    pub gpu: Option<String>,
    pub ranks: Option<u64>,
    pub barrier_s: Option<f64>,
    pub zero_size_send_s: Option<f64>,
    /// `sizeof(PetscScalar)`.
    pub scalar_bytes: Option<u64>,
    /// Of each STREAM array, in the run with the smallest.
    pub array_bytes: Option<u64>,
    pub events: Vec<PetscEvent>,
    pub rates: Vec<Rate>,
    /// A benchmark's runs, grouped by their settings.
    pub series: Vec<LogSeries>,
    /// Of the one series that can show the memory's knee.
    pub knee: Option<Knee>,
    pub findings: Vec<Worded<LogFinding>>,
    /// Of a table of DIMMs: the whole node's theoretical peak in GB/s, and how it comes about.
    pub peak_gbs: Option<f64>,
    pub peak: Option<Peak>,
    #[serde(skip)]
    pub dimms: Option<Dimms>,
    #[serde(skip)]
    pub intervals: Vec<Interval>,
    #[serde(skip)]
    pub has_too_many_intervals: bool,
    #[serde(skip)]
    pub has_complex_scalars: bool,
    /// Whether PETSc's matrices share an index among the values of a block.
    #[serde(skip)]
    pub has_blocks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SocketTraffic {
    pub socket: u32,
    pub mbs: f64,
}

/// How a benchmark's run was set up, as far as its log says.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Settings {
    /// The programming model, such as `OpenMP`, `MPI` or `CUDA`.
    pub model: Option<String>,
    pub gpu: Option<String>,
    /// Of each array over all ranks, or of all that `likwid-bench` works on.
    pub array_bytes: Option<u64>,
    pub ranks: Option<usize>,
    pub nodes: Option<usize>,
    pub work_groups: Option<usize>,
    /// Its binding, its launcher, its precision or its options.
    pub variant: Option<String>,
}

/// The runs of a benchmark that share all their settings but the count of threads.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LogSeries {
    pub name: String,
    /// Of triad, or of the kernel of `likwid-bench`.
    pub best_mbs: f64,
    pub most_threads: Option<usize>,
    /// Of the run with the most threads.
    pub settings: Settings,
    /// If the runs have more than one count of threads.
    pub knee: Option<Knee>,
    pub findings: Vec<Worded<LogFinding>>,
    /// One for each run.
    #[serde(skip)]
    pub rates: Vec<Rate>,
    #[serde(skip)]
    pub curve: Curve,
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

/// One bandwidth in a benchmark's or a counter's log.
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
    /// Of a benchmark's run.
    pub settings: Option<Settings>,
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

impl Log {
    pub fn note(&mut self, finding: LogFinding) {
        self.findings.push(finding.into());
    }

    /// Gives the count of nodes to the runs that lack one. The ranks span no more nodes than there are ranks.
    pub fn set_nodes(&mut self, nodes: usize) {
        let most_ranks = self.rates.iter().filter_map(|rate| rate.settings.as_ref()?.ranks).max();
        for settings in self.rates.iter_mut().filter_map(|rate| rate.settings.as_mut()) {
            settings.nodes = settings.nodes.or(settings.ranks.and(most_ranks).map(|ranks| ranks.min(nodes)));
        }
    }

    pub fn has(&self, finding: &LogFinding) -> bool {
        self.findings.iter().any(|own| own.found() == Some(finding))
    }
}

impl Rate {
    /// The metrics of the cells of MLC's matrix.
    pub const LOCAL: &str = "Local memory";
    pub const REMOTE: &str = "Remote memory";

    pub fn is_of_likwid_bench(&self) -> bool {
        self.metric.starts_with("likwid-bench")
    }

    pub fn is_of_hbm(&self) -> bool {
        ["HBM bandwidth", "MCDRAM Memory bandwidth"].contains(&self.metric.as_str())
    }
}
