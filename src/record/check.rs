//! A watched application.

use super::bandwidth::{Knee, Load};
use super::counters::{Channel, CoreTraffic, SocketTraffic};
use super::cpuset::CpuSet;
use super::declare::{choices, data};
use super::domain::Domain;
use super::findings::{Advice, Difference, Evidence, PathName, Worded};
use super::gains::{ArrayTraffic, Gain, PredictedSpeedup};
use super::sampling::{Bound, Estimate, Function, SampleEstimate, Sampling, TimedRead, Usage};
use crate::thresholds::{NEAR_LIMIT, PHASE_SECONDS, RUN_SHARE, SATURATED};
use std::collections::BTreeMap;

choices! {
    #[derive(Default)]
    pub enum Verdict {
        Saturated,
        NotSaturated,
        #[default]
        Inconclusive,
    }

    pub enum RegionFlag {
        /// Never open long enough at a time for socket-wide counters.
        TooShort,
        /// Open at the same time as another region.
        Overlaps,
        /// Started twice, stopped while closed, or left open.
        Unbalanced,
        /// Several threads made calls too brief to be timed together, so its time is only a lower bound.
        BriefCalls,
    }
}

data! {
    pub struct Check {
        pub verdict: Verdict,
        /// What holds its work back for most of the time.
        pub bound: Bound,
        pub estimate: Option<Estimate>,
        /// By their CPU time.
        pub functions: Vec<Function>,
        /// By their traffic.
        pub arrays: Vec<ArrayTraffic>,
        /// What to change: at most three, by the lower ends of their ranges, the largest first.
        pub gains: Vec<Gain>,
        /// What it would gain from more cores of this node, one NUMA domain after the other.
        pub scaling: Vec<PredictedSpeedup>,
        /// Null with `--no-sampling`.
        pub sampling: Option<Sampling>,
        /// What the verdict rests on, the main point first.
        pub evidence: Vec<Worded<Evidence>>,
        /// What to do next.
        pub advice: Vec<Worded<Advice>>,
        pub thresholds: Criteria,
        /// The share of the run that was in saturated phases.
        pub saturated_share: Option<f64>,
        /// The program alone, unless `--save-arguments` was given.
        pub command: Vec<String>,
        /// The names of the processes that used the most CPU time, the busiest first.
        pub programs: Vec<String>,
        /// The process attached to, with `--pid`.
        pub pid: Option<u32>,
        /// The application's status; 128 plus the number of a signal that ended it.
        pub exit_status: Option<i32>,
        /// Why the application could not be started.
        pub start_error: Option<String>,
        /// Without pauses, and without the wait for processes that outlive it.
        pub seconds: f64,
        pub disruptions: Disruptions,
        /// A program that it ran, such as `srun`, whose work runs out of memsat's sight.
        pub delegated_to: Option<String>,
        /// Where the record's `stream` came from.
        pub reference: Option<ReferenceOrigin>,
        pub trust_counters: bool,
        /// The traffic of the whole run, as given with `--bytes`.
        pub declared_bytes: Option<u64>,
        /// The part of that which is written, if it was given.
        pub declared_write_bytes: Option<u64>,
        /// The flops of the whole run, as given with `--flops`, and their rate.
        pub declared_flops: Option<f64>,
        pub gflops: Option<f64>,
        /// The CPUs that the application was seen running on.
        pub cpus_used: CpuSet,
        pub crowding: Option<Crowding>,
        /// Its resident bytes on each NUMA node, at their largest.
        pub pages_by_node: BTreeMap<u32, u64>,
        /// The stretches of the run for which its pages are known. Null if only `pages_by_node` was kept.
        pub placements: Option<Vec<PagePlacement>>,
        /// Its largest resident size.
        pub resident_bytes: Option<u64>,
        /// The sum of each of its processes' largest resident size, also of those that ran one after the other.
        pub summed_resident_bytes: Option<u64>,
        /// The node's page faults meanwhile that only served the kernel's NUMA balancing.
        pub numa_hint_faults: Option<u64>,
        /// The most that all of the node's processes had on huge pages meanwhile.
        pub node_huge_bytes: Option<u64>,
        pub sockets: Vec<SocketResult>,
        pub regions: Vec<Region>,
        pub ports: Vec<Port>,
        pub scale: Option<Scaling>,
        pub job: Option<JobPart>,
        /// The run in stretches of one verdict and about the same number of busy cores.
        pub phases: Vec<Phase>,
        /// The run without gaps. On a long run, neighbours that are alike are joined.
        pub samples: Vec<Sample>,
    }

    /// What kept memsat from seeing the run whole, on any of the node's ranks.
    pub struct Disruptions {
        /// A signal asked it to end.
        pub interrupted: bool,
        /// For which it, or a process of it, was stopped.
        pub paused_seconds: f64,
        /// Processes that went on working after the command had ended.
        pub leftover_processes: usize,
    }

    /// More working threads than the CPUs that they are bound to.
    pub struct Crowding {
        pub threads: usize,
        pub cpus: CpuSet,
        pub seconds: f64,
    }

    pub struct PagePlacement {
        pub start_seconds: f64,
        pub end_seconds: f64,
        pub bytes_by_node: BTreeMap<u32, u64>,
    }

    #[cfg_attr(test, schemars(rename = "RunPhase"))]
    pub struct Phase {
        pub start_seconds: f64,
        pub seconds: f64,
        /// From the counters or, without them, the estimate.
        pub verdict: Verdict,
        pub bound: Bound,
        pub is_setup: bool,
        /// Estimated.
        pub loaded_gbs: Option<f64>,
        /// Means; the traffic is counted, over all sockets.
        pub busy_cores: f64,
        pub total_gbs: Option<f64>,
    }

    pub struct ReferenceOrigin {
        /// `measured`, `cache`, or the file given.
        pub from: ReferenceSource,
        pub created: String,
        /// How its machine differs from this one.
        pub differences: Vec<Worded<Difference>>,
        /// True if it is of another CPU model or layout, and so decides nothing.
        pub foreign: bool,
        /// The node's rate in a brief test after the run, over the reference's. Null if there was no such test.
        pub tested: Option<f64>,
    }

    pub struct SocketResult {
        /// Means over the whole run.
        #[serde(flatten)]
        pub traffic: SocketTraffic,
        pub bytes: Option<f64>,
        pub verdict: Verdict,
        pub saturated_share: Option<f64>,
        /// The path that the application occupied when it came nearest to a ceiling.
        pub path: Option<Worded<PathName>>,
        pub ceiling_gbs: Option<f64>,
        /// The highest rate held for the length of a phase, over the ceiling.
        pub peak_share: Option<f64>,
    }

    pub struct Sample {
        /// In the run's time.
        pub start_seconds: f64,
        pub seconds: f64,
        pub sockets: Vec<SocketSample>,
        pub core: Option<CoreTraffic>,
        /// Cores that the application kept busy in each group that shares a socket, a NUMA node and an L3.
        pub own_cores: Vec<f64>,
        /// In the order of `ports`: the busier direction's GB/s.
        pub ports_gbs: Vec<f64>,
        pub resident_bytes: u64,
        /// The shares add up to less than 1 if some of its time was not sampled.
        pub usage: Vec<Usage>,
        #[serde(rename = "witness")]
        pub contention: Option<TimedRead>,
        /// At the last look, those that had worked and wanted a CPU.
        pub runnable_threads: usize,
        /// Those that had had a part of the work, and slept at a lock or a barrier.
        pub blocked_threads: f64,
        /// The page faults that needed no disk.
        pub faults: f64,
        /// The marked regions that were open longest in it, each as its `number` and its seconds.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub region_seconds: Vec<(u32, f64)>,
        /// Derived from the usage.
        #[serde(skip)]
        pub estimate: Option<SampleEstimate>,
    }

    pub struct SocketSample {
        #[serde(flatten)]
        pub traffic: SocketTraffic,
        /// In a joined sample, the highest total of its parts.
        pub peak_gbs: Option<f64>,
        /// Cores that other processes kept busy.
        pub foreign_cores: f64,
        /// Only for `watch --channels`.
        #[serde(skip)]
        pub channels: Vec<Channel>,
    }

    pub struct Region {
        pub name: String,
        /// By which `sampling.windows` knows it.
        pub number: Option<u32>,
        /// Over all threads.
        pub calls: u64,
        /// Wall time for which it was open on any thread.
        pub seconds: f64,
        pub threads: usize,
        /// The mean over those threads of the time inside it.
        pub thread_seconds: Option<f64>,
        /// The longest thread's time over the mean.
        pub imbalance: Option<f64>,
        /// Of its time, that in which another region was open too.
        pub overlap_seconds: Option<f64>,
        /// The longest that it may have been open, where threads made calls too brief to be timed together.
        pub most_seconds: Option<f64>,
        pub declared_bytes: Option<u64>,
        /// The part of that which is written, if every declaration says so.
        pub declared_write_bytes: Option<u64>,
        pub declared_flops: Option<f64>,
        /// Their rate while it was open.
        pub gflops: Option<f64>,
        /// The samples that it filled, joined into one.
        pub covered: Option<Sample>,
        /// Declared if it declares them, otherwise counted.
        pub bytes: Option<f64>,
        pub gbs: Option<f64>,
        /// Estimated: the gigabytes loaded from memory while it was open.
        pub loaded_gb: Option<f64>,
        pub verdict: Verdict,
        pub flags: Vec<RegionFlag>,
    }

    /// A network port, from its sysfs counters, which see all of the node's traffic.
    pub struct Port {
        pub name: String,
        /// In each direction.
        pub link_gbs: Option<f64>,
        pub received_bytes: u64,
        pub sent_bytes: u64,
        /// The share of the run for which the link was full.
        pub full_share: Option<f64>,
    }

    /// The experiment of `--scale`.
    pub struct Scaling {
        pub domain: Domain,
        pub cpu_order: Vec<u32>,
        pub points: Vec<ScalePoint>,
        /// The counts on which the command failed, and which were left out.
        pub refused_cores: Vec<usize>,
        pub knee: Knee,
        /// Seconds of runs on the first point's cores, while the other cores only compute.
        pub beside_compute: Vec<f64>,
        /// The same while they load the memory.
        pub beside_memory: Vec<f64>,
        /// Mean seconds of such runs side by side, on all cores.
        pub beside_copies: Vec<f64>,
        /// For each of those runs, the part that was start-up.
        pub startup_beside_compute: Vec<f64>,
        pub startup_beside_memory: Vec<f64>,
        pub startup_beside_copies: Vec<f64>,
        /// What else went on during the curve, and during the runs beside neighbours.
        pub loads: Vec<Load>,
        /// Other processes or a CPU quota held the runs back.
        pub disturbed: bool,
        /// Why the experiment stopped early.
        pub failure: Option<String>,
    }

    pub struct ScalePoint {
        pub cores: usize,
        pub seconds: Vec<f64>,
        /// For each run, estimated: the time until it held nearly all of its memory.
        pub startup_seconds: Vec<f64>,
        /// From the shortest runs, against the first point.
        pub speedup: Option<f64>,
        /// CPU time over wall time; a spinning wait counts as busy.
        pub busy_cores: f64,
        /// Both again without the start-up, where that matters and the rest is long enough to time.
        pub work_speedup: Option<f64>,
        pub work_busy_cores: Option<f64>,
        /// The range of speedups that the watched run let one expect.
        pub predicted: Option<[f64; 2]>,
    }

    /// This node's part of an MPI or Slurm job.
    #[cfg_attr(test, schemars(rename = "Job"))]
    pub struct JobPart {
        pub launcher: String,
        pub size: Option<u32>,
        /// The job's hosts, where the launcher lists them.
        pub hosts: Vec<String>,
        /// As given with `--out`.
        pub folder: Option<String>,
        pub ranks: Vec<Rank>,
    }

    pub struct Rank {
        pub rank: u32,
        /// The binding that the launcher gave it.
        pub cpus: CpuSet,
        /// Null if it was lost before it could report.
        pub seconds: Option<f64>,
        pub exit_status: Option<i32>,
        /// Summed over its threads: time inside each marked region.
        pub region_seconds: BTreeMap<String, f64>,
    }
}

impl Check {
    /// Whether any socket's traffic was counted.
    pub fn is_counted(&self) -> bool {
        self.sockets.iter().any(|socket| socket.traffic.total_gbs.is_some())
    }

    pub fn ranks(&self) -> &[Rank] {
        self.job.as_ref().map_or(&[], |job| &job.ranks)
    }

    /// Whether it started, and it and the node's other ranks ended with status 0, unasked.
    pub fn ended_well(&self) -> bool {
        let mut statuses = self.ranks().iter().map(|rank| rank.exit_status).chain([self.exit_status]);
        statuses.all(|status| status == Some(0)) && !self.disruptions.interrupted
    }
}

impl Sample {
    pub const MOST_REGIONS: usize = 8;

    /// The application's, over all groups.
    pub fn busy_cores(&self) -> f64 {
        self.own_cores.iter().sum()
    }

    /// Counted, over all sockets.
    pub fn total_gbs(&self) -> Option<f64> {
        if self.sockets.is_empty() { None } else { self.sockets.iter().map(|socket| socket.traffic.total_gbs).sum() }
    }
}

impl Scaling {
    /// The fewest cores that the command ran on: those of one copy, and of a speedup of 1.
    pub fn base_cores(&self) -> usize {
        self.points.first().map_or(1, |point| point.cores.max(1))
    }
}

impl Verdict {
    pub fn from_findings(is_saturated: bool, may_be: bool) -> Self {
        match (is_saturated, may_be) {
            (true, _) => Self::Saturated,
            (false, true) => Self::Inconclusive,
            (false, false) => Self::NotSaturated,
        }
    }
}

impl Criteria {
    /// From the shares of the run that are saturated, and that may be.
    pub fn verdict(&self, saturated: f64, possibly: f64) -> Verdict {
        let enough = |share: f64| share > 0.0 && share >= self.run_share;
        Verdict::from_findings(enough(saturated), enough(possibly))
    }

    /// Of the ceiling, from which saturation cannot be ruled out.
    pub fn near_share(&self) -> f64 {
        NEAR_LIMIT.min(self.ceiling_share)
    }
}

impl Disruptions {
    /// Ranks pause together, so their pauses are not added up.
    pub fn include(&mut self, other: &Self) {
        self.interrupted |= other.interrupted;
        self.paused_seconds = self.paused_seconds.max(other.paused_seconds);
        self.leftover_processes = self.leftover_processes.saturating_add(other.leftover_processes);
    }
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, schemars(with = "String"))]
pub enum ReferenceSource {
    #[default]
    Measured,
    Cache,
    #[serde(untagged)]
    File(String),
}

/// What counts as saturated.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[cfg_attr(test, schemars(rename = "Thresholds"))]
pub struct Criteria {
    /// Of the ceiling, from which traffic counts as saturated.
    pub ceiling_share: f64,
    pub phase_seconds: f64,
    /// Of the run, which saturated phases must cover.
    pub run_share: f64,
}

impl Default for Criteria {
    fn default() -> Self {
        Self { ceiling_share: SATURATED, phase_seconds: PHASE_SECONDS, run_share: RUN_SHARE }
    }
}
