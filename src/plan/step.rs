//! One experiment, and what carrying it out gives back.

use super::options::Loop;
use super::sizing::{BufferPlan, Extent};
use super::targets::Target;
use crate::record::{
    Buffer, CoreResult, Domain, Latency, Level, Load, NumaCell, Peaks, Point, SizeCurve, SocketChannels, SocketTraffic,
    Task, Timing,
};
use memsat_stream::Job;

/// Who gets the time first, when there is too little for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The scan that the answer and the advice rest on, which `--quick` must not change.
    Answer,
    Curve,
    Reference,
    /// A NUMA domain that repeats another, and whose socket is measured too.
    Twin,
    /// It has a length of its own, and waits until everything else is in order.
    Last,
}

#[derive(Clone, Debug)]
pub struct Counts {
    pub threads: Vec<usize>,
    /// Whether more are added near the knee.
    pub refine: bool,
}

#[derive(Clone, Debug)]
pub enum Work {
    /// Sleeps, and looks at the traffic and the load meanwhile.
    Idle {
        seconds: f64,
    },
    Place(Vec<BufferPlan>),
    /// Triad at these thread counts. None stands for all cores and the best count of the domains that it repeats.
    Scan(Counts),
    /// Without `threads`, at the count that the scan found best.
    Kernels {
        kernels: Vec<Loop>,
        threads: Option<usize>,
        /// Whether a trial picks their code variants.
        is_tuned: bool,
    },
    /// `bytes_per_thread` is set for a cache level.
    Sweep {
        kernel: Loop,
        level: Level,
        bytes_per_thread: Option<u64>,
        counts: Counts,
        stands_for: Vec<Domain>,
    },
    Sizes,
    /// With one thread's bytes for each cache level.
    Roofs {
        working_sets: Vec<u64>,
    },
    Latency,
    /// It frees the domains' own arrays.
    NumaMatrix {
        domains: Vec<Target>,
        memory_nodes: Vec<u32>,
    },
    Cores,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub target: Target,
    pub work: Work,
    pub priority: Priority,
}

/// One job on one set of CPUs.
#[derive(Clone, Debug)]
pub struct Workload {
    pub job: Job,
    pub cpus: Vec<u32>,
    pub extent: Extent,
}

pub struct IdleView {
    pub traffic: Vec<SocketTraffic>,
    pub channels: Vec<SocketChannels>,
    pub load: Load,
}

#[derive(Clone)]
pub struct KernelRun {
    pub workload: Workload,
    pub timing: Timing,
    /// Of each array, over all domains.
    pub array_bytes: u64,
    /// In its last visit.
    pub channels: Vec<SocketChannels>,
}

/// A cell's timing is missing where its pages could not be placed.
pub struct MatrixCell {
    pub cell: NumaCell,
    pub timing: Option<Timing>,
}

/// Raw samples; the rates in them are not filled in yet.
pub enum Outcome {
    Idle(IdleView),
    Placed(Vec<Buffer>),
    Curve { job: Job, points: Vec<Point> },
    Kernels(Vec<KernelRun>),
    Sizes(SizeCurve),
    Roofs(Vec<Peaks>),
    Latency(Option<Latency>),
    NumaMatrix(Vec<MatrixCell>),
    Cores(Vec<CoreResult>),
}

impl Work {
    pub fn task(&self) -> Task {
        match self {
            Self::Idle { .. } => Task::Idle,
            Self::Place(_) => Task::Place,
            Self::Scan(_) => Task::Scan,
            Self::Kernels { .. } => Task::Kernels,
            Self::Sweep { .. } => Task::Sweep,
            Self::Sizes => Task::Sizes,
            Self::Roofs { .. } => Task::Roofs,
            Self::Latency => Task::Latency,
            Self::NumaMatrix { .. } => Task::NumaMatrix,
            Self::Cores => Task::Cores,
        }
    }
}
