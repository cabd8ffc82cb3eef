//! The rest of the memory picture: sizes, latency, the NUMA matrix, and single cores.

use super::bandwidth::Timing;
use super::declare::{choices, data};
use super::domain::Domain;

data! {
    /// Triad's bandwidth against the size of its working set.
    pub struct SizeCurve {
        pub domain: Domain,
        pub threads: usize,
        /// What it costs to start the team on a loop and to join it.
        pub start_and_join_seconds: f64,
        /// Computed: the working set per core at which that cost halves the bandwidth.
        pub half_bandwidth_bytes: Option<u64>,
        /// Computed: the working set per core above which it costs under 5%.
        pub negligible_bytes: Option<u64>,
        /// One core's part of each cache level, from L1 up.
        pub cache_bytes_per_core: Vec<u64>,
        pub points: Vec<SizePoint>,
    }

    pub struct SizePoint {
        /// Of all three arrays.
        pub bytes_per_core: u64,
        /// STREAM's counting, without the cost of starting and joining.
        pub gbs: f64,
        pub spread: Option<f64>,
        pub timing: Timing,
    }

    pub struct Latency {
        pub domain: Domain,
        pub chain_bytes: u64,
        pub huge_page_share: Option<f64>,
        pub idle_ns: f64,
        /// Idle first, then under rising load from the domain's other cores.
        pub points: Vec<LatencyPoint>,
    }

    pub struct LatencyPoint {
        /// What the other cores read meanwhile.
        pub load_gbs: f64,
        /// The median of the samples.
        pub ns: f64,
        pub samples_ns: Vec<f64>,
    }

    pub struct NumaCell {
        pub cpu_node: u32,
        pub memory_node: u32,
        /// The load kernel on all cores of the node. Null if the pages could not be put on `memory_node`.
        pub gbs: Option<f64>,
        pub latency_ns: Option<f64>,
        /// The share of sampled pages that the kernel reports on `memory_node`.
        pub pages_on_node: Option<f64>,
    }

    pub struct CoreResult {
        pub cpu: u32,
        /// Below the other cores of its kind, beyond the noise.
        pub slow: bool,
        pub cause: Option<SlowCause>,
        pub scope: Option<SlowScope>,
        /// One for each round.
        pub alone: Vec<CoreSample>,
        /// One for each round, with all cores working.
        pub together: Vec<CoreSample>,
    }

    pub struct CoreSample {
        pub gflops: f64,
        /// Estimated from dependent additions.
        pub clock_ghz: Option<f64>,
        /// The load kernel, over the time that the thread had the core.
        pub gbs: f64,
        /// The share of the time that other processes had the core.
        pub lost_share: f64,
    }
}

choices! {
    pub enum SlowCause {
        /// Another process takes part of its time.
        Shared,
        Arithmetic,
        Bandwidth,
    }

    pub enum SlowScope {
        Core,
        L3Group,
        Socket,
    }
}
