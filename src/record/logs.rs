//! What other tools' files hold, as plain data. None of it is saved in a record.

use super::bandwidth::Knee;
use super::curves::Curve;
use super::dimms::{Dimms, Peak};
use super::findings::Worded;
pub use super::log_findings::*;
use serde::Serialize;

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
