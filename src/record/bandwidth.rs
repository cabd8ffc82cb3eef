//! References and sweeps.

use super::counters::Counted;
use super::cpuset::CpuSet;
use super::declare::{choices, data};
use super::domain::Domain;
use super::findings::{Flaw, KneeReason, Limit, Worded, WriteAllocate};
use super::placement::FillOrder;

choices! {
    #[derive(clap::ValueEnum)]
    pub enum Stores {
        Regular,
        Nontemporal,
    }

    /// Where the working set lives.
    #[derive(Default, clap::ValueEnum)]
    pub enum Level {
        L2,
        L3,
        #[default]
        Memory,
    }

    #[derive(Default)]
    pub enum Shape {
        Saturates,
        Scales,
        #[default]
        Inconclusive,
    }
}

data! {
    pub struct Buffer {
        pub numa: u32,
        pub array_bytes: u64,
        /// The share of sampled pages that lie on this NUMA node.
        pub local_share: Option<f64>,
        pub huge_page_share: Option<f64>,
    }

    /// The code that ran, as the trial at start-up picked it.
    pub struct Variant {
        pub isa: String,
        pub streams: usize,
        pub prefetch_bytes: usize,
        /// Adjacent rows of the stencil that were updated together, if several were.
        pub band_rows: Option<usize>,
    }

    /// The modelled bytes for each element. STREAM counts `read + write`.
    #[derive(Copy)]
    pub struct ElementBytes {
        pub read: u32,
        pub write_allocate: u32,
        pub write: u32,
    }

    /// The raw samples of one kernel on one set of CPUs.
    pub struct Timing {
        pub variant: Variant,
        /// Elements in one pass, over all threads.
        pub elements: u64,
        pub element_bytes: ElementBytes,
        /// Seconds for one pass, in each sample.
        pub seconds: Vec<f64>,
        /// The counters, read around each round of samples.
        pub counted: Vec<Counted>,
        /// The first thread's clock after each round, estimated.
        pub clock_ghz: Vec<f64>,
        /// One for each round. Rates come from the quiet ones, if there are any.
        pub visits: Vec<Visit>,
    }

    pub struct Visit {
        /// How many of `seconds` it took.
        pub samples: usize,
        pub load: Load,
    }

    /// What else went on, on the sockets in use, for a stretch of time.
    #[derive(Copy)]
    pub struct Load {
        pub seconds: f64,
        /// The cores of those sockets.
        pub cores: usize,
        /// How many of them other processes kept busy.
        pub other_cores: f64,
        /// Of the time that memsat's threads wanted, what the hypervisor took.
        pub stolen_share: f64,
        /// Whether a CPU quota held them back.
        pub throttled: bool,
    }

    pub struct Reference {
        pub domain: Domain,
        /// Set if that domain has the same CPUs, so that one measurement stands for both.
        pub same_as: Option<Domain>,
        /// If not empty, its rates are computed as the sums of these domains'. They have unequal numbers of cores,
        /// so one team on all of them would wait for the fullest.
        pub sum_of: Vec<Domain>,
        /// The thread count that gave the most.
        pub threads: usize,
        /// Where those threads were pinned.
        pub cpus: CpuSet,
        /// The CPUs of the domain that could be used.
        pub allowed: CpuSet,
        /// The domain's cores, allowed or not.
        pub domain_cores: usize,
        /// The size of each array, summed over the NUMA domains in use.
        pub array_bytes: u64,
        /// Whether each array is at least four times the cache in reach.
        pub out_of_cache: bool,
        /// True if it was read from a STREAM log, which does not tell whether its stores allocated.
        pub imported: bool,
        pub kernels: Vec<KernelResult>,
        /// Triad at each thread count tried.
        pub scan: Vec<Point>,
        /// From the timings. Unless it saturates, the reference is only a lower bound on what the memory can do.
        pub knee: Knee,
        /// From the counted traffic, which decides where it can be trusted.
        pub counted_knee: Option<Knee>,
        /// Estimated; null unless it saturates. If `never`, modelled traffic leaves those reads out.
        pub write_allocate: Option<WriteAllocate>,
        /// With any of these it gives no verdict, and is not cached.
        pub flaws: Vec<Flaw>,
    }

    pub struct KernelResult {
        pub name: String,
        pub stores: Option<Stores>,
        /// STREAM's counting, from the shortest sample.
        pub best_gbs: f64,
        /// STREAM's counting, from the mean time.
        pub mean_gbs: f64,
        /// Modelled traffic with write-allocate, from the median sample.
        pub model_gbs: f64,
        /// Counted traffic.
        pub measured_gbs: Option<f64>,
        /// The samples' robust standard deviation over their median.
        pub spread: Option<f64>,
        pub timing: Timing,
    }

    pub struct Sweep {
        pub kernel: String,
        pub stores: Option<Stores>,
        pub domain: Domain,
        pub level: Level,
        pub placement: FillOrder,
        /// A point with N threads uses the first N.
        pub cpu_order: Vec<u32>,
        pub domain_cores: usize,
        /// Identical domains that were not swept.
        pub stands_for: Vec<Domain>,
        /// From the timings, with the plateau in modelled traffic.
        pub knee: Knee,
        /// From the counted traffic.
        pub counted_knee: Option<Knee>,
        /// The reference's traffic for the nearest mix of reads and writes: counted if `reference_counted`.
        pub reference_gbs: Option<f64>,
        pub reference_counted: bool,
        /// The points from the knee on, over the reference.
        pub plateau_share: Option<f64>,
        /// Null without a plateau.
        pub limit: Option<Limit>,
        pub points: Vec<Point>,
    }

    /// Rates come from the median sample.
    pub struct Point {
        pub cores: usize,
        pub threads: usize,
        pub array_bytes: u64,
        /// Null if one thread was not measured.
        pub speedup: Option<f64>,
        pub efficiency: Option<f64>,
        /// Million lattice updates per second, for stencils.
        pub mlups: Option<f64>,
        /// Modelled traffic with write-allocate.
        pub model_gbs: f64,
        /// Counted traffic.
        pub measured_gbs: Option<f64>,
        pub spread: Option<f64>,
        pub reference_share: Option<f64>,
        pub timing: Timing,
    }

    pub struct Knee {
        pub verdict: Shape,
        /// The fewest cores that reach 90% of the plateau.
        pub knee_cores: Option<usize>,
        /// The least and the most that the knee could be, given the noise and the counts skipped.
        pub knee_range: Option<(usize, usize)>,
        pub plateau_gbs: Option<f64>,
        /// The plateau over the one-core value.
        pub plateau_speedup: Option<f64>,
        /// The value at the most cores over the plateau; well under 1 if the curve falls again.
        pub end_share: Option<f64>,
        /// Of log value against log cores, over the last third of the core range.
        pub tail_slope: Option<f64>,
        /// Set if the curve goes on past a saturated first domain of this many cores, as further ones are filled.
        pub domain_cores: Option<usize>,
        /// Set if the curve is a saw with peaks at the multiples of this count. The points between are passed over.
        pub team_step: Option<usize>,
        pub reason: Worded<KneeReason>,
    }
}

impl ElementBytes {
    pub fn named(self) -> f64 {
        f64::from(self.read) + f64::from(self.write)
    }

    pub fn traffic(self) -> f64 {
        self.named() + f64::from(self.write_allocate)
    }

    pub fn read_share(self) -> f64 {
        1.0 - f64::from(self.write) / self.traffic().max(1.0)
    }

    /// Whether its stores read their lines first.
    pub fn allocates(self) -> bool {
        self.write_allocate > 0
    }
}

impl Knee {
    pub fn undecided(reason: KneeReason) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    pub fn saturates(&self) -> bool {
        self.verdict == Shape::Saturates
    }
}

impl Reference {
    /// A sum or an imported reference has none.
    pub fn timings(&self) -> impl Iterator<Item = &Timing> + Clone {
        let all = self.scan.iter().map(|point| &point.timing).chain(self.kernels.iter().map(|result| &result.timing));
        all.filter(|timing| !timing.seconds.is_empty())
    }

    /// The faster of a kernel's results, if it ran with both kinds of store.
    pub fn best(&self, kernel: &str) -> Option<&KernelResult> {
        self.kernels.iter().filter(|result| result.name == kernel).max_by(|a, b| a.best_gbs.total_cmp(&b.best_gbs))
    }
}
