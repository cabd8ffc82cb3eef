//! What samples of an application show, where no counter is needed.

use super::declare::{choices, data};
use super::domain::Domain;
use super::findings::{Estimated, Refused};
use super::roofline::{Flops, FunctionArray, FunctionLoop};
use crate::thresholds::{MOST_OF_TIME, PAGES_RIGHT, RUN_SHARE, SECOND_BOUND};
use memsat_profiler::analysis::{Activity, Tally, TimeShare, Window};
pub use memsat_profiler::samples::{Array, ArrayKind, Symbol};
use memsat_profiler::samples::{Losses, WatchpointCosts};
pub use memsat_profiler::self_check::Loop as KnownLoop;
use std::collections::BTreeMap;

/// For each sample. The rest are joined, by their pattern alone.
const MOST_NAMED: usize = 16;

choices! {
    /// What code was doing. Up to `touched`, its usage holds its rate.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Pattern {
        /// Its pointers were followed through its data; it may have none, or stay in the cache.
        Contiguous,
        /// They were followed only in part.
        #[default]
        Partial,
        /// It waits for single lines that are a fixed distance apart.
        Strided,
        /// It goes through more data than the cache holds, at a rate that is not known.
        Unpaced,
        /// It waits for single lines from all over such data.
        Scattered,
        /// Only the pages that it touched are known.
        Touched,
        Kernel,
        /// In MPI or OpenMP, or spinning.
        Waiting,
        /// A library's thread that spins while it has no work.
        Spare,
        /// It ran between two measurements of its rate.
        Unseen,
        /// Its code could not be read.
        Unlocated,
        /// Its threads were not sampled.
        Unsampled,
        /// Any other code. Watchpoints give its rate, and that of the next three.
        Running,
        /// At a narrow access whose addresses hop about in more memory than the cache holds.
        Hopping,
        /// At a vector gather.
        Gathering,
        /// At a narrow access that skips words by even steps, in more memory than the cache holds.
        Striding,
    }

    /// Why it is not known what holds some code back.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Unmeasured {
        /// Its threads had only just started, ran too briefly, or could not be sampled.
        #[default]
        NotSampled,
        /// Its process ended or changed its code first, or the limit on files or functions was reached.
        CodeNotRead,
        /// Its rate was not measured at about that time, by a method without watchpoints.
        NoBurst,
        /// It ranges over more data than the cache holds, in a way that was not followed.
        NotFollowed,
        /// Referenced pages give only a lower bound.
        OnlyPages,
        /// It loads little, but may be queueing for a memory that other code nearly fills.
        NearFullPath,
        /// It did not run while watchpoints were armed, or there are none.
        NotWatched,
        /// So few of its accesses were caught that its range is too wide.
        FewHits,
    }

    /// A setting of the kernel that keeps timer samples from working.
    pub enum KernelLimit {
        /// `kernel.perf_event_paranoid` is over 2, as Debian and Ubuntu set it.
        Paranoid,
        /// `kernel.perf_event_mlock_kb` and `ulimit -l` leave no room for their buffers.
        LockedMemory,
        /// `kernel.perf_event_max_sample_rate` is too low.
        SampleRate,
    }

    #[derive(Default, PartialOrd, Ord)]
    pub enum Bound {
        /// A path that the cores share is full.
        Bandwidth,
        /// Each core loads about as fast as a core can.
        CoreBandwidth,
        Latency,
        /// Caches included.
        Compute,
        Waiting,
        /// Asleep, serial, or in the kernel.
        Idle,
        #[default]
        Unknown,
    }

    pub enum Method {
        /// Timer samples give the time, and the debug registers the bytes.
        Watchpoints,
        /// Timer samples alone, which give no bytes.
        Samples,
        /// Timer samples whose addresses were followed through loops. Only earlier records have it.
        Addresses,
        /// The pages that the kernel marks as referenced.
        Pages,
    }
}

data! {
    pub struct Sampling {
        /// Null if nothing could work.
        pub method: Option<Method>,
        /// The error number with which the kernel refused timer samples.
        pub refusal: Option<i32>,
        pub kernel_limit: Option<KernelLimit>,
        /// What the method found of memsat's own stream, over the truth.
        pub self_check: Option<f64>,
        /// What watchpoints found of its random reads, over the truth.
        pub self_check_random: Option<f64>,
        /// What they found of a loop in the cache, over the bytes that it reads.
        pub self_check_cached: Option<f64>,
        /// Null where there are no watchpoints.
        pub watchpoint_costs: Option<WatchpointCosts>,
        /// Of a cache line.
        pub line_bytes: u64,
        /// What the watchpoints saw. A long run keeps an even choice of them.
        pub windows: Vec<Window>,
        /// How often something was not captured or could not be used, by the reason.
        pub losses: Losses,
        /// Whether the page method passed it on huge pages too.
        pub sees_huge_pages: bool,
        /// The functions, with their whole names.
        pub symbols: Vec<Symbol>,
        pub tallies: Vec<Tally>,
        pub arrays: Vec<Array>,
        /// Each loop's function, with the line of the loop.
        pub loops: Vec<Symbol>,
        pub page_costs: Option<PageCosts>,
        /// Whether a sampled process had loaded LIKWID's own library.
        pub saw_likwid: bool,
        /// The contention probe's rate once the application had ended.
        #[serde(rename = "witness_alone_gbs")]
        pub contention_alone_gbs: Option<f64>,
    }

    /// How fast one core gets fresh memory from the kernel and gives it back, as timed before the run.
    #[derive(Copy)]
    pub struct PageCosts {
        pub page_bytes: u64,
        pub huge_page_bytes: Option<u64>,
        pub small_gbs: f64,
        pub huge_gbs: f64,
    }

    /// The time of one function in one pattern. Rates are estimated, in GB/s for each core while it is there.
    #[derive(Copy)]
    pub struct Usage {
        /// Its place in `sampling.symbols`; null for all others.
        pub symbol: Option<usize>,
        pub pattern: Pattern,
        /// Of the sample's CPU time.
        pub share: f64,
        pub loaded_gbs: f64,
        /// The same if the thread has twice, or half, its share of the cache.
        pub low: f64,
        pub high: f64,
        pub written_gbs: f64,
    }

    /// A short read by memsat on one of the application's cores.
    #[derive(Copy)]
    #[cfg_attr(test, schemars(rename = "Witness"))]
    pub struct TimedRead {
        pub numa: u32,
        pub gbs: f64,
    }

    /// Means over the work, without the set-up, in GB/s.
    pub struct Estimate {
        /// `watchpoints`, `samples` or `pages`.
        pub method: Option<Method>,
        /// Lines loaded from memory, write-allocate included, in the time that was measured. Null if that is too little.
        pub loaded_gbs: Option<f64>,
        /// The range covers the time that was not measured too.
        pub low: f64,
        pub high: f64,
        pub written_gbs: Option<f64>,
        /// The same loads in gigabytes, and their standard error, without the biases that a second run would share.
        pub loaded_gb: Option<f64>,
        pub loaded_gb_error: Option<f64>,
        /// What the counters saw of reads in the same time.
        pub counted_gbs: Option<f64>,
        /// Whether the functions' rates are shares of that.
        pub shares_out_counts: bool,
        pub busy_cores: f64,
        /// Those that it has in its parallel part, at work or waiting.
        pub cores: usize,
        /// Of what that many cores can draw.
        pub of_cores: Option<f64>,
        /// Its time by what holds it back there, the largest part first.
        pub bounds: Vec<BoundShare>,
        /// The shares of its CPU time whose bound is unknown, the largest first.
        pub unknown: Vec<UnknownShare>,
        /// Whether it loads so near the line between `compute` and `core_bandwidth` that a rerun may cross it.
        pub is_borderline: bool,
        /// The busiest NUMA domain, if the reference saturated there.
        pub domain: Option<Domain>,
        /// How many cores running this code would fill it. Null if all of its cores would not.
        pub fills_at_cores: Option<usize>,
        pub fills_range: Option<[usize; 2]>,
        /// Whether only the upper ends of `scaling` say anything, since memory is not what would hold it back.
        pub scaling_is_upper_bound: bool,
        /// Of the path that it occupies, for reads and writes together.
        pub ceiling_gbs: Option<f64>,
        /// At the start, largely asleep or in the kernel.
        pub setup_seconds: f64,
    }

    #[derive(Copy)]
    pub struct BoundShare {
        pub bound: Bound,
        pub share: f64,
    }

    #[derive(Copy)]
    pub struct UnknownShare {
        pub reason: Unmeasured,
        pub share: f64,
    }

    pub struct Function {
        /// With a short name.
        #[serde(flatten)]
        pub symbol: Symbol,
        /// With its parameters and whatever else the compiler wrote.
        pub full_name: String,
        /// Of the CPU time after the set-up.
        pub share: f64,
        /// Its part of the run's time after the set-up.
        pub seconds: f64,
        /// Its part of the application's rate: of the estimate or, with `estimate.shares_out_counts`, of the counted reads.
        pub loaded_gbs: Option<f64>,
        /// The same as one core's rate while it runs the function, and as gigabytes after the set-up.
        pub running_gbs: Option<f64>,
        pub loaded_gb: Option<f64>,
        /// The standard error of that, without the biases that a second run would share.
        pub loaded_gb_error: Option<f64>,
        pub bound: Bound,
        /// Set where the bound is unknown.
        pub reason: Option<Unmeasured>,
        /// The mean of the cores that are busy while it runs.
        pub cores: f64,
        #[serde(flatten)]
        pub flops: Flops,
        /// The longest first, and the one that it loads most of first.
        pub loops: Vec<FunctionLoop>,
        pub arrays: Vec<FunctionArray>,
    }
}

/// What a sample loads, in GB/s.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampleEstimate {
    /// By the function's place in `check.functions`.
    pub by_function: Vec<(Option<usize>, f64)>,
    /// The upper end of their sum.
    pub high: f64,
}

impl Bound {
    /// The one with the most weight. The two of bandwidth stand together against the others.
    pub fn commonest(weighted: impl IntoIterator<Item = (Self, f64)>) -> Self {
        let mut sums = BTreeMap::new();
        weighted.into_iter().for_each(|(bound, weight)| *sums.entry(bound).or_default() += weight);
        let own = |bound: Self| -> f64 { sums.get(&bound).copied().unwrap_or(0.0) };
        let joint =
            |bound: Self| if bound.is_memory() { own(Self::Bandwidth) + own(Self::CoreBandwidth) } else { own(bound) };
        sums.keys()
            .copied()
            .max_by(|&a, &b| joint(a).total_cmp(&joint(b)).then(own(a).total_cmp(&own(b))))
            .unwrap_or_default()
    }

    /// The commonest, but `compute` or `idle` only if nearly all of the weight loads little.
    pub fn prevailing(weighted: &[(Self, f64)]) -> Self {
        let commonest = Self::commonest(weighted.iter().copied());
        let against = weighted.iter().copied().filter(|(bound, _)| bound.may_load_much());
        let is_little =
            against.clone().map(|it| it.1).sum::<f64>() <= RUN_SHARE * weighted.iter().map(|it| it.1).sum::<f64>();
        if is_little || !matches!(commonest, Self::Compute | Self::Idle) { commonest } else { Self::commonest(against) }
    }

    pub fn may_load_much(self) -> bool {
        self.is_memory() || matches!(self, Self::Latency | Self::Unknown)
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Self::Bandwidth | Self::CoreBandwidth)
    }
}

impl Estimate {
    /// The share of its time that has this bound.
    pub fn share_of(&self, bound: Bound) -> f64 {
        self.bounds
            .iter()
            .filter(|it| it.bound == bound || it.bound.is_memory() && bound.is_memory())
            .map(|it| it.share)
            .sum()
    }

    /// Whether the run's bound is that of less than half of its time.
    pub fn is_only_partly(&self, bound: Bound) -> bool {
        self.share_of(bound) < MOST_OF_TIME
    }

    /// The parts of its time that are worth naming, if the run's bound does not have nearly all of it.
    pub fn mixed_bounds(&self, bound: Bound) -> Vec<BoundShare> {
        let is_mixed =
            self.is_only_partly(bound) || self.bounds.get(1).is_some_and(|second| second.share >= SECOND_BOUND);
        self.bounds.iter().copied().filter(|it| is_mixed && (it.share >= RUN_SHARE || it.bound == bound)).collect()
    }
}

impl Sampling {
    /// Why there are no timer samples, if there are none.
    pub fn refused(&self) -> Refused {
        self.kernel_limit.map_or(Refused::Error(self.refusal.unwrap_or(0)), Refused::Limit)
    }

    /// Why there can be no estimate.
    pub fn obstacle(&self) -> Option<Estimated> {
        let is_right = self.self_check.is_some_and(|ratio| PAGES_RIGHT.contains(&ratio));
        match self.method {
            None => Some(Estimated::NoMethod(self.refused())),
            Some(Method::Addresses | Method::Pages) if !is_right => Some(Estimated::FailedSelfCheck(self.self_check)),
            Some(_) => None,
        }
    }

    /// The first loop of the self-check that watchpoints got wrong, and what they found of it.
    pub fn failed_loop(&self) -> Option<(KnownLoop, f64)> {
        let found = KnownLoop::ALL.into_iter().zip([self.self_check, self.self_check_random, self.self_check_cached]);
        found.filter_map(|(kind, ratio)| Some((kind, ratio?))).find(|(kind, ratio)| !kind.right().contains(ratio))
    }

    /// What keeps it from the best method, and what is left.
    pub fn fallback(&self) -> Option<Estimated> {
        match self.method? {
            Method::Samples => Some(Estimated::NoWatchpoints(self.failed_loop())),
            Method::Pages => Some(Estimated::ByPages(self.refused())),
            Method::Watchpoints | Method::Addresses => None,
        }
    }
}

impl Pattern {
    /// If so, a load that was not seen may stand for a line and not for a word.
    pub fn may_skip_words(self) -> bool {
        matches!(self, Self::Scattered | Self::Gathering | Self::Striding)
    }
}

impl Usage {
    pub fn of_shares(shares: &[TimeShare]) -> Vec<Usage> {
        let usage = |&TimeShare { function, activity, share }: &TimeShare| {
            let with = |pattern| Usage { symbol: function, pattern, share, ..Usage::default() };
            match activity {
                Activity::Running => with(Pattern::Running),
                Activity::Hopping => with(Pattern::Hopping),
                Activity::Gathering => with(Pattern::Gathering),
                Activity::Striding => with(Pattern::Striding),
                Activity::Copying { loaded, written } => {
                    let gbs = loaded / 1e9;
                    Usage {
                        loaded_gbs: gbs,
                        low: gbs,
                        high: gbs,
                        written_gbs: written / 1e9,
                        ..with(Pattern::Contiguous)
                    }
                }
                Activity::CopyingUnsteadily => with(Pattern::Unpaced),
                Activity::Kernel => with(Pattern::Kernel),
                Activity::Waiting => with(Pattern::Waiting),
                Activity::Spare => with(Pattern::Spare),
                Activity::CodeNotRead => with(Pattern::Unlocated),
            }
        };
        Self::blend(Vec::from_iter(shares.iter().map(usage)).iter().map(|usage| (1.0, usage)))
    }

    /// Whether watchpoints can give its rate. Waiting that has no function is in the kernel.
    pub fn is_watchable(&self) -> bool {
        match self.pattern {
            Pattern::Running | Pattern::Hopping | Pattern::Gathering | Pattern::Striding | Pattern::Unlocated => true,
            Pattern::Waiting | Pattern::Spare => self.symbol.is_some(),
            _ => false,
        }
    }

    /// Adds up parts, each with its weight.
    pub fn blend<'a>(parts: impl IntoIterator<Item = (f64, &'a Usage)>) -> Vec<Usage> {
        let mut all = Self::add_up(parts.into_iter().map(|(weight, it)| Usage { share: weight * it.share, ..*it }));
        if all.iter().filter(|usage| usage.symbol.is_some()).count() > MOST_NAMED {
            all.iter_mut()
                .filter(|usage| usage.symbol.is_some())
                .skip(MOST_NAMED)
                .for_each(|usage| usage.symbol = None);
            all = Self::add_up(all);
        }
        all
    }

    /// One for each function and pattern, the largest first.
    pub fn add_up(parts: impl IntoIterator<Item = Usage>) -> Vec<Usage> {
        let mut sums: BTreeMap<(Option<usize>, Pattern), Usage> = BTreeMap::new();
        for part in parts.into_iter().filter(|part| part.share > 0.0) {
            let sum = sums.entry((part.symbol, part.pattern)).or_insert(Usage { share: 0.0, ..part });
            sum.share += part.share;
            let rates = [&mut sum.loaded_gbs, &mut sum.low, &mut sum.high, &mut sum.written_gbs];
            for (mean, rate) in rates.into_iter().zip([part.loaded_gbs, part.low, part.high, part.written_gbs]) {
                *mean += (rate - *mean) * part.share / sum.share;
            }
        }
        let mut all = Vec::from_iter(sums.into_values());
        all.sort_by(|a, b| b.share.total_cmp(&a.share));
        all
    }
}
