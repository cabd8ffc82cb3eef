//! What measuring needs of a node: the live one, or a model.

use crate::plan::{BufferPlan, Workload};
use crate::record::{CoreSample, Counted, Load, SocketChannels};
use anyhow::Result;
use memsat_stream::{PeakKernel, Tuning};

pub trait Bench {
    /// The time, and what else has gone on up to it.
    fn totals(&self) -> Totals;
    /// Whether it has counters that see whole sockets.
    fn counts_sockets(&self) -> bool;
    /// Sleeps, and counts meanwhile.
    fn idle(&mut self, seconds: f64) -> Option<Counting>;
    /// Maps and fills these arrays in the place of any earlier ones, and tells where each one's pages landed.
    fn place(&mut self, plans: &[BufferPlan]) -> Result<Vec<Pages>>;
    /// Starts a team and lets `timing` time it. Fails if the kernel's output is then wrong.
    fn time(&mut self, workload: &Workload, timing: &mut dyn FnMut(&mut dyn Stopwatch)) -> Result<()>;
    /// The seconds that it costs to start a team on these CPUs and to join it again, in several samples.
    fn start_and_join(&mut self, cpus: &[u32]) -> Result<Vec<f64>>;
    /// A team's Gflop/s in each of `samples` samples of `runs` runs. Fails if the kernel's sums are wrong.
    fn compute(&mut self, cpus: &[u32], kernel: PeakKernel, samples: usize, runs: usize) -> Result<Vec<f64>>;
    /// Links a chain of dependent loads through the plan's `chain_bytes`.
    fn place_chain(&mut self, plan: &BufferPlan) -> Result<Pages>;
    /// Follows that chain on `cpu`, while `readers` read their arrays for the share `duty` of the time.
    fn chase(&mut self, cpu: u32, readers: &[u32], duty: f64) -> Result<Chase>;
    /// Has these CPUs compute and then read, all at once and each on its own clock.
    fn probe_cores(&mut self, cpus: &[u32], seconds: f64) -> Result<Vec<CoreSample>>;
}

/// Times the passes of one team.
pub trait Stopwatch {
    /// In one pass, over all threads.
    fn elements(&self) -> u64;
    /// What the team uses of each array, over all domains.
    fn array_bytes(&self) -> u64;
    /// One pass in equal slices, each in its own code variant, and the seconds of each slice.
    fn sample_slices(&mut self, tunings: &[Tuning]) -> Vec<f64>;
    /// The seconds for one pass, in each of `samples` samples of `passes` passes.
    fn sample(&mut self, samples: usize, passes: u64) -> Vec<f64>;
    /// The same between two readings of the counters, if there are any.
    fn sample_counted(&mut self, samples: usize, passes: u64) -> (Vec<f64>, Option<Counting>);
    /// The first thread's clock, estimated.
    fn clock_ghz(&mut self) -> Option<f64>;
}

pub struct Counting {
    pub counted: Counted,
    pub channels: Vec<SocketChannels>,
}

impl Counting {
    /// Whether every multiplexed event has had its turn.
    pub fn is_whole(&self) -> bool {
        self.counted.sockets.iter().all(|socket| socket.total_gbs.is_some())
    }
}

pub struct Pages {
    /// The share of sampled pages on the plan's NUMA node; `None` where the kernel will not say.
    pub on_node: Option<f64>,
    pub huge_share: Option<f64>,
    /// Whether the kernel accepted a request to put them there.
    pub bound: bool,
}

pub struct Chase {
    pub samples_ns: Vec<f64>,
    pub readers_gbs: f64,
}

/// Running totals over the sockets in use. Only their differences mean anything.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub seconds: f64,
    /// The cores of those sockets.
    pub cores: usize,
    /// The CPU time of memsat and its children, of other processes, and that the hypervisor took.
    pub own_seconds: f64,
    pub other_seconds: f64,
    pub stolen_seconds: f64,
    pub throttled_periods: u64,
}

impl Totals {
    pub fn since(&self, earlier: &Self) -> Load {
        let seconds = (self.seconds - earlier.seconds).max(1e-9);
        let stolen = (self.stolen_seconds - earlier.stolen_seconds).max(0.0);
        let wanted = (self.own_seconds - earlier.own_seconds + stolen).max(seconds);
        // Three digits are more than the kernel's accounting is good for.
        let rounded = |value: f64| (1e3 * value).round() / 1e3;
        Load {
            seconds: rounded(seconds),
            cores: self.cores,
            other_cores: rounded((self.other_seconds - earlier.other_seconds).max(0.0) / seconds),
            stolen_share: rounded(stolen / wanted),
            throttled: self.throttled_periods > earlier.throttled_periods,
        }
    }
}
