//! Every number that a conclusion turns on, each with its reason. `docs/method.md` gives the rules that use them.
//!
//! Those that turn samples into bytes are in the profiler's `analysis/thresholds.rs`.

use std::ops::RangeInclusive;

// Curves

/// Of the plateau, which defines the knee.
pub const KNEE_SHARE: f64 = 0.9;
/// Below this log-log slope, the last third of the cores adds about a tenth or less.
pub const FLAT_SLOPE: f64 = 0.25;
/// A knee in the last quarter of the cores has few points behind it, so those must be flatter.
pub const FLAT_SLOPE_AFTER_LATE_KNEE: f64 = 0.15;
/// Above it, a core still brings over half of what the average core does.
pub const SCALING_SLOPE: f64 = 0.5;
/// From here the last cores pay almost in full, which one step is enough to show.
pub const LINEAR_SLOPE: f64 = 0.8;
/// A point under this share of an earlier one has fallen, beyond any usual noise.
pub const FALLEN: f64 = 0.85;
/// A fall to this share from one count to the next is a step, as when the clock drops, and more than noise.
pub const STEP_DOWN: f64 = 0.95;
/// A lone high point is luck if this many others lie level under it, and otherwise the curve's peak.
pub const LEVEL_POINTS: usize = 6;
/// A relative error above this is worth a warning, and can carry a slope from flat to scaling.
pub const NOISY: f64 = 0.05;
/// Published sockets that were filled in order stay this close to plateau × cores / cores of a domain.
pub const OFF_THE_LINE: f64 = 0.15;
/// The teeth of a saw are at least this deep, and three times the noise.
pub const TOOTH_DEPTH: f64 = 0.04;
/// Two rates this close are the same: steady nodes repeat to about that.
pub const SAME_RATE: f64 = 1.02;

// A reference

/// Times the cache in reach, for each array: STREAM's own rule.
pub const BEYOND_CACHE: u64 = 4;
/// Of the pages, which must be on the intended NUMA node. A few always land elsewhere.
pub const LOCAL_PAGES: f64 = 0.9;
/// Of the pages, below which small ones cost enough TLB misses to show.
pub const HUGE_PAGES: f64 = 0.5;
/// A sweep above this share of its reference contradicts it. Like kernels differ by up to a tenth.
pub const BEATS_REFERENCE: f64 = 1.15;
/// A plateau under this share of the reference is some other limit than the memory.
pub const NEAR_REFERENCE: f64 = 0.7;
/// Domains whose cores differ by less than this factor are alike: 128 cores in three are 43, 43 and 42.
pub const ALIKE_CORES: f64 = 1.1;
/// Read shares this close are one mix.
pub const SAME_MIX: f64 = 0.05;
/// The share of their lines that regular stores read first, as copy shows it: below this none, above it all.
pub const PARTLY_ALLOCATING: RangeInclusive<f64> = 0.2..=0.75;
/// A clock under this share of its earlier value has fallen further than turbo bins explain.
pub const CLOCK_SHARE: f64 = 0.88;
/// A cached reference this old gives way to any fit one, since BIOS settings may have changed unseen.
pub const STALE_DAYS: u64 = 30;
/// A node this far from its cached reference could be cleared while it is saturated, so that gives no verdict.
pub const OUTDATED: f64 = 0.2;

// Other load

/// Fewer busy cores than this are no load: one process that shares a core with ours gets half of it.
pub const SOME_CORES: f64 = 0.4;
/// Of a node's cores, which other processes may keep busy beside our kernels. A big node is never quite idle.
pub const BACKGROUND: f64 = 0.03;
/// Of the traffic or of the busy cores, above which other processes spoil the attribution to an application.
pub const FOREIGN: f64 = 0.1;
/// Of our threads' time, which a hypervisor may take before the rates are visibly low.
pub const STOLEN: f64 = 0.05;
/// `/proc/stat` counts in hundredths of a second, so load shows only over this many seconds.
pub const LOAD_SECONDS: f64 = 0.3;

// Counters

/// No node comes near this many GB/s; a phantom channel has been known to count about 2^64.
pub const IMPOSSIBLE_GBS: f64 = 20_000.0;
/// The fastest CPUs with HBM move about a third of this.
pub const FASTEST_SOCKET_GBS: f64 = 5000.0;
/// Counted over known reads. The cache serves a few percent, and page tables and prefetchers add some.
pub const READS_RIGHT: RangeInclusive<f64> = 0.85..=1.15;
/// The same for writes, which linger in the cache, and which counters without a split give only as a difference.
pub const WRITES_RIGHT: RangeInclusive<f64> = 0.75..=1.25;
/// Half or twice the known reads, within the same error.
pub const READS_HALVED: RangeInclusive<f64> = 0.4..=0.6;
pub const READS_DOUBLED: RangeInclusive<f64> = 1.7..=2.3;
/// Of the known reads, which the idle traffic alone can explain.
pub const READS_ABSENT: f64 = 0.25;
/// Under load, a channel below this share of the busiest carries nothing.
pub const DEAD_CHANNEL: f64 = 0.02;
/// Interleaving spreads a stream evenly; the busiest channel over the least busy above this is not that.
pub const UNEVEN_CHANNELS: f64 = 1.4;

// An application

/// The defaults of `--threshold`, `--phase` and `--coverage`. Real codes reach about this share of STREAM.
pub const SATURATED: f64 = 0.85;
pub const PHASE_SECONDS: f64 = 1.0;
pub const RUN_SHARE: f64 = 0.1;
/// Of the ceiling, from which saturation cannot be ruled out. Published codes level off at 82% of pure load.
pub const NEAR_LIMIT: f64 = 0.7;
/// Of the ceiling: no mix or access pattern gets this much, so the path or the count must be another.
pub const ABOVE_CEILING: f64 = 1.25;
/// Of the ceiling, below which it does not matter whose the traffic is.
pub const NEGLIGIBLE: f64 = 0.15;
/// A group holds the application if it has this share of its busy cores, and a domain this share of its pages.
pub const PRESENT: f64 = 0.05;
/// An application that keeps fewer cores busy than this is idle.
pub const IDLE_CORES: f64 = 0.1;
/// Below this many bytes, where the pages are says nothing: they are the libraries'.
pub const SOME_PAGES: u64 = 32 << 20;
/// A resident size that has changed by this share may have its pages elsewhere than at the last look.
pub const RESIZED: f64 = 0.1;
/// Of the pages: a smaller move changes no ceiling by more than the ceiling's own noise.
pub const PAGES_MOVED: f64 = 0.05;
/// Of the resident bytes, which must have been looked at: the rest must be too little to occupy a domain.
pub const PAGES_SEEN: f64 = 0.98;
/// Of the work in a stretch of the run, which looks at the pages must describe to speak for it.
pub const PAGES_DESCRIBE: f64 = 0.5;
/// Of the busy cores: a larger change is another phase.
pub const CHANGED_LOAD: f64 = 0.25;
/// Of a sample, a run or the pages: nearly all, so that the rest could hide no saturated phase.
pub const NEARLY_ALL: f64 = 1.0 - RUN_SHARE;
/// The samples that a region filled speak for it if they hold this share of its time, and last for a multiplexed
/// counter's turn.
pub const REGION_COVERED: f64 = 0.5;
pub const REGION_SECONDS: f64 = 0.15;
/// How far above its lower bound a region's time may lie, and still count as known.
pub const REGION_KNOWN_WITHIN: f64 = 1.1;
/// Under `--scale`, a slowdown below this is within what reruns differ by.
pub const SLOWER: f64 = 1.12;
/// Of the watched run's time: a rerun on fewer cores that takes less has not done the same work.
pub const SAME_WORK: f64 = 0.5;
/// Seconds by which runs of any command may differ, with a cold file cache or a busy core.
pub const RERUN_JITTER: f64 = 0.2;
/// Times the cores: more cache explains some speedup beyond their number, but not this.
pub const IMPOSSIBLE_SPEEDUP: f64 = 2.0;
/// Of its largest resident size, which a run holds once its start-up is over.
pub const STARTED_UP: f64 = 0.9;
/// What follows the start-up is timed apart if it takes this many seconds, and this share of the run on the fewest cores.
pub const WORK_SECONDS: f64 = 0.2;
pub const WORK_SHARE: f64 = 0.3;
/// How far the copies' slowdown may lie from the one that the plateau predicts.
pub const COPIES_MATCH: RangeInclusive<f64> = 0.75..=1.35;
/// Of the cores, which a code that waits for memory keeps busy.
pub const BUSY: f64 = 0.75;
/// A log-log slope from which a speedup alone clears a code.
pub const CLEARING_SLOPE: f64 = 0.85;

// An estimate without counters

/// What referenced pages may show of a known sweep, and still be trusted.
pub const PAGES_RIGHT: RangeInclusive<f64> = 0.75..=1.25;
/// Of what a core can load: code that loads this much is held back by it. Scalar stencils and sparse products reach
/// a half on a slow core and a quarter on a fast one; code that computes stays under a fifth.
pub const MEMORY_BOUND: f64 = 0.22;
/// Of the CPU time. With this much under a second bound, advice for the first alone would mislead.
pub const SECOND_BOUND: f64 = 0.25;
/// Of the other cores' traffic, from which a function is held up by a path that they have filled.
pub const SHARE_OF_FULL_PATH: f64 = 0.22;
/// Of what the cores can load: memory and computing may both matter.
pub const MIXED_BOUND: std::ops::Range<f64> = 0.15..0.3;
/// Of what a core can load: below it, strides are served by the cache.
pub const SOME_LOAD: f64 = 0.03;
/// Of the CPU time, from which a function gets a rate of its own. Smaller ones catch too few hits.
pub const OWN_RATE_SHARE: f64 = 0.01;
/// Of a function's samples, at accesses that hop about or at gathers, from which it waits for single lines.
pub const HOPPING_SHARE: f64 = 0.3;
/// Of each line, up to which its use is partial.
pub const PARTIAL_LINES: f64 = 0.5;
/// Uses of a word just after its load, from which code works on blocks in the cache, however those hop about.
pub const REUSED: f64 = 5.0;
/// A line every 250 ns: a core that waits for memory loads at least this many GB/s.
pub const SCATTERED_GBS: f64 = 0.25;
/// A line every 100 ns: partial lines at this rate could take all of a core's time.
pub const STRIDED_GBS: f64 = 0.64;
/// Of a region's loads, which may be in doubt because its calls ended before memsat could look.
pub const REGION_UNSURE: f64 = 0.25;
/// Of the CPU time. From here waiting is the thing to mend, whatever the others do.
pub const MOSTLY_WAITING: f64 = 0.4;
/// Times the reference's one core: no code loads more. The contention probe is an untuned loop, so without a reference it is more.
pub const ABOVE_CORE: f64 = 1.15;
pub const ABOVE_PROBE: f64 = 2.0;
/// Times that limit: a pace above it is not that of loads from memory.
pub const IMPOSSIBLE_PACE: f64 = 1.5;
/// GB/s for each core, which code may load unseen: two lines in flight at all times.
pub const UNSEEN_GBS: f64 = 1.3;
/// Of what a core can load, which the kernel may move while it clears or copies pages.
pub const IN_KERNEL: f64 = 0.5;
/// Without watchpoints, code keeps a rate that was seen of it for this many seconds of its own time, or for [`RUN_SHARE`] of the run.
pub const PACE_HOLDS_SECONDS: f64 = 2.0;
/// Of the time: a bound with less describes only a part of the run.
pub const MOST_OF_TIME: f64 = 0.5;
/// Of the CPU time. With this much not measured, there is only a range, and no rate.
pub const MOSTLY_UNKNOWN: f64 = 0.4;
/// Times the estimate: an upper end beyond this means that the rate was not measured.
pub const OPEN_RANGE: f64 = 3.0;
/// Of the ceiling. Time that was not measured is cleared only if its cores could draw less than this, even at full speed.
pub const UNMEASURED_CLEARS: f64 = 0.4;
/// Of a set-up's time, which is spent asleep or in the kernel. Filling fresh huge pages comes to about a half.
pub const SETUP_IDLE: f64 = 0.25;
/// Of the run, so that the set-up never hides most of it.
pub const LONGEST_SETUP: f64 = 0.45;
/// A shorter run, or a shorter rest after the set-up, gets too few samples.
pub const SAMPLED_SECONDS: f64 = 0.45;
/// Of the counted reads, which samples must account for to share them out.
pub const SEEN_OF_COUNTED: f64 = 0.33;
/// Fewer busy cores than this are mostly asleep.
pub const AWAKE_CORES: f64 = 0.5;
/// The contention probe's slowdown that casts doubt on a low estimate: more than a lower clock and a sibling thread explain.
pub const CROWDED: f64 = 1.5;
/// Without a reference that saturated, it takes this many busy cores for such a slowdown to be the application's doing.
pub const CROWDING_CORES: f64 = 4.0;
/// An untuned loop reads at least this share of what the reference's one core moves.
pub const PROBE_OF_REFERENCE: f64 = 0.5;
/// Where nothing has measured a core, as in a run that only sleeps.
pub const USUAL_CORE_GBS: f64 = 10.0;
/// Stores that read nothing first hold a core's buffers too. This much of a triad's traffic is its loads.
pub const LOADS_OF_TRAFFIC: f64 = 0.75;

// What a change would gain

/// A speedup is worth a change if the middle of its range reaches this.
pub const LEAST_GAIN: f64 = 1.05;
/// Of the time that a model says a change saves: what real fixes reach at least, and what the estimate's error adds at most.
pub const SAVING_REACHED: RangeInclusive<f64> = 0.55..=1.15;
/// The time that merging two loops saves may be that of the earlier one, which may be this much longer.
pub const SLOWER_LOOP: f64 = 1.2;
/// Of what a loop loads again, which the loop before it must have moved too. A true sweep moves all of it.
pub const SWEEPS_TOO: f64 = 0.25;
/// Times the share of a core's bandwidth that a loop draws: the most of its time that memory may take. Few loops can draw it all.
pub const MEMORY_TIME: f64 = 1.7;
/// Classes of hits, on which a statement about an array must rest.
pub const FEWEST_HITS: f64 = 3.0;
/// A smaller array stays in the cache, wherever its pages are.
pub const LARGE_ARRAY_BYTES: u64 = 4 << 20;
/// Of an array's loads in a function, which must be overwritten, and of their lines, which must be written.
pub const OVERWRITTEN: f64 = 0.8;
/// Of the saving from the best pair of loops, which a further loop must add to be named with them; and the most that are named.
pub const FURTHER_LOOP: f64 = 0.4;
pub const MOST_LOOPS: usize = 4;
/// Of the time spent waiting for scattered lines, which page walks take on small pages. A guest walks two tables.
pub const PAGE_WALKS: RangeInclusive<f64> = 0.08..=0.45;
pub const PAGE_WALKS_IN_GUEST: RangeInclusive<f64> = 0.15..=0.7;
/// Several times what a TLB covers with small pages.
pub const BEYOND_TLB_BYTES: u64 = 64 << 20;
/// Of an array's size. If the whole node has less than this on huge pages, so has the array.
pub const FEW_HUGE_PAGES: f64 = 0.25;
/// Of the time of a remote access, which a local one saves: within a socket, and between sockets.
pub const REMOTE_DELAY: RangeInclusive<f64> = 0.15..=0.55;
/// Of the time at an array. A few pages are remote wherever threads share the edges of their parts.
pub const REMOTE_SHARE: f64 = 0.2;
/// Times what memsat's own page faults took. A large process pays more for each, in cache misses and locks.
pub const FAULT_COST: RangeInclusive<f64> = 0.7..=3.0;
/// Of a program's own time, which may go with the faults: they also empty the caches and the TLB, and hold up other threads.
pub const BESIDE_FAULTS: f64 = 0.3;
/// Of a function's CPU time on one thread: from here it is serial, and up to here it is spread over several.
pub const ONE_THREAD: f64 = 0.95;
pub const SPREAD_THREADS: f64 = 0.75;
/// Of the run, for which a job must occupy some number of cores for those to be its own.
pub const TEAM_TIME: f64 = 0.05;
/// Of the work, which other threads than each function's busiest must do for a job to be parallel at all.
pub const SHARED_WORK: f64 = 0.03;
/// Of the cores' idle time. If threads were seen to wait for each other in this much, all of it is such waiting, and not I/O.
pub const SEEN_WAITING: f64 = 0.4;
/// Working cores up to which several threads only take turns.
pub const TAKING_TURNS: f64 = 1.25;
/// Runnable threads for each CPU. A thread that is woken again and again looks runnable too, so one is not enough.
pub const OVERSUBSCRIBED: usize = 2;
/// Of the run. Threads wait this much in any run on a busy machine: for one that has more work, and for any of them.
pub const USUAL_IMBALANCE: f64 = 0.12;
pub const USUAL_WAITING: f64 = 0.2;
/// Cores' worth of threads that want a CPU and get none, from which they are being woken. A hypervisor takes less.
pub const WAKING_CORES: f64 = 0.75;
/// Of the time that threads wait, which a fix saves at least, unless one thread works all the while.
pub const SYNCHRONISING: f64 = 0.3;
/// How many times as long a write takes to a line that another core has: a plain one, which can be buffered, and an atomic one.
/// The upper end is for each thread that takes part.
pub const SHARED_WRITE: RangeInclusive<f64> = 1.2..=5.0;
pub const SHARED_ATOMIC: RangeInclusive<f64> = 2.0..=5.0;
/// Of the cores, which a job must be able to give up for that to be worth saying.
pub const FEWER_CORES: f64 = 0.2;
/// A memory of capacity c carries (d⁻ᵖ + c⁻ᵖ)^(−1/p) of a demand d. Counted codes lie between these two values of p.
pub const KNEE_SHARPNESS: [f64; 2] = [2.0, 4.0];
/// Of each further core, which a code that scales loses to a lower clock and to waiting.
pub const SCALING_LOSS: f64 = 0.1;
/// Times the reference's rate, which a code can seem to get on many cores: their caches spare it some of its traffic.
pub const MORE_CACHE: f64 = 1.08;
/// Times the processes' largest resident sizes, which must have been faulted in. Up to that size, it may all be memory that stays.
pub const FAULTED_AGAIN: f64 = 1.5;
/// Of the run, which no change is said to save more of.
pub const MOST_SAVED: f64 = 0.99;
/// Of two pairs that save about as much, the one with the shorter pause is likelier to be in one time step.
pub const SAME_SAVING: f64 = 0.6;
/// Traffic this near a capacity no longer tells how much was asked for.
pub const NEARLY_FULL: f64 = 0.98;

// Two runs

/// Of their times, by which two runs of the same work may differ.
pub const RUNS_DIFFER: f64 = 0.05;
pub const RUNS_DIFFER_IN_GUEST: f64 = 0.1;
/// The timer samples of a second, which limit how well a function's time is known.
pub const SAMPLES_A_SECOND: f64 = 200.0;
/// Standard errors within which a difference is noise.
pub const NOISE_ERRORS: f64 = 2.0;
/// The relative standard error of counted bytes, from the idle traffic and from the cache's moods.
pub const COUNTED_ERROR: f64 = 0.01;
/// Of the bytes. With more noise than this, a gate could not fail, and so does not pass.
pub const BLUNT_GATE: f64 = 0.5;

// Cores, ranks and nodes against their peers

/// A core's best round must fall this far short of its peers' usual one. Bandwidth differs with a core's place on
/// the die even in healthy parts.
pub const SLOW_ARITHMETIC: f64 = 0.12;
pub const SLOW_BANDWIDTH: f64 = 0.25;
/// Of a core's time, lost to other processes in most rounds: more than daemons take.
pub const SHARED_CORE: f64 = 0.2;
/// A rank or node this far from the median holds the others up noticeably.
pub const LAG: f64 = 1.1;
/// Robust standard deviations below the median from which a node is an outlier. One healthy node in ten thousand is.
pub const OUTLIER_DEVIATIONS: f64 = 3.7;
/// Nothing closer to the median than this is an outlier, however alike the others are.
pub const OUTLIER_GAP: f64 = 0.05;
/// Of the best: healthy nodes never differ by this much, so it takes no majority to tell.
pub const GROSS_FAULT: f64 = 0.8;
/// The fastest one in so many is passed over, since it may have better DIMMs than its kind.
pub const ONE_OF_THE_BEST: usize = 20;
/// Below this many nodes there is no majority.
pub const SMALLEST_FLEET: usize = 3;

// The peak, and a node's health

/// Of the DIMMs' peak, on DDR. Published sockets read 75% to 87% of it, and Zen 2 67%.
pub const USUAL_OF_PEAK: RangeInclusive<f64> = 0.65..=0.9;
/// Of the peak. The cache serves a few percent, so only more than this shows that the peak is wrong.
pub const ABOVE_PEAK: f64 = 1.05;
/// Of the peak: no published socket with DDR is full at so little.
pub const FAULT_OF_PEAK: f64 = 0.55;
/// Of a socket's rate. If half of its cores or L3 groups get this much, the memory is what limits it.
pub const HALF_FILLS: f64 = 0.85;
/// Twins agree within a few percent, and one channel of eight is 12%. A guest's neighbours take more, unseen.
pub const HEALTH_TOLERANCE: f64 = 0.1;
pub const GUEST_TOLERANCE: f64 = 0.15;
/// Of a guest's bandwidth, which a busy host takes for seconds on end with no stolen time to show for it.
pub const NEIGHBOURS_MAY_TAKE: f64 = 0.4;
/// Of its peers' speed, under which no turbo bin takes a core.
pub const FAULTY_CORE: f64 = 0.7;
/// The quiet rounds that must all show a fault.
pub const CONFIRMING_ROUNDS: usize = 2;

// GPUs

/// Of a call's time, under which its launch on a GPU, or the start of its team of threads, no longer matters.
pub const CHEAP_LAUNCH: f64 = 0.05;
/// Of the best triad of its kind. Sound GPUs of one model agree within a few percent.
pub const SLOW_GPU: f64 = 0.9;
/// Of the best transfer of its kind. Half the lanes give half the rate; memory on the far socket costs less.
pub const SLOW_GPU_LINK: f64 = 0.6;

// Other tools' logs

/// A thread's share of the caches where no reference tells; few CPUs have more.
pub const CACHE_PER_THREAD: u64 = 8 << 20;
/// A `likwid-bench` working set below this may fit in a server's L3.
pub const BENCH_IN_CACHE: u64 = 64 << 20;
/// Sizes this close are one setting: `likwid-bench` rounds its size down to suit its threads.
pub const SAME_SIZE: f64 = 1.05;
/// Times an even share of the traffic, from which a socket may be full while the node's sum is not.
pub const UNEVEN_SOCKET: f64 = 1.25;
/// A PETSc ratio of the longest rank to the shortest, from which they differ beyond the noise.
pub const UNEQUAL_RANKS: f64 = 1.25;
/// What a barrier may take for each doubling of the ranks, and an empty send, on a sound interconnect.
pub const BARRIER_STEP_SECONDS: f64 = 10e-6;
pub const SEND_SECONDS: f64 = 20e-6;
/// A GPU call shorter than this is mostly its launch.
pub const LAUNCH_SECONDS: f64 = 30e-6;
/// An event whose overall rate is under this share of the GPU's own spends most of its time waiting.
pub const GPU_WAITING: f64 = 0.5;
/// Of a counter log's highest second over its mean, from which it has phases.
pub const PHASE_OVER_MEAN: f64 = 1.2;

// Users' tables

/// No core draws more, even from L1; and no memory gives less. The two are under a thousand apart, so they settle `12.500`.
pub const FASTEST_CORE_GBS: f64 = 500.0;
pub const SLOWEST_MEMORY_GBS: f64 = 0.51;
/// Of a curve's first point. Contention may take a rate a little under it, but only a run time falls so far.
pub const FALLS_LIKE_A_TIME: f64 = 0.7;
pub const FALLS_SLIGHTLY: f64 = 0.95;
/// Runs of one count that all lie within this factor are pooled without a question, if no setting is known to differ.
pub const REPEATS_AGREE: f64 = 1.15;
/// Of all pairs of a column's value and a count of cores. A sweep over a setting leaves few out.
pub const GRID_COVERAGE: f64 = 0.6;
/// Rows of one count that usually differ by this factor are no repeats.
pub const OTHER_SERIES: f64 = 1.4;
/// Times the cores: a problem that falls into the caches gains less than this.
pub const BEYOND_ANY_SPEEDUP: f64 = 10.0;

/// Of a function's time, which may be in arithmetic that was not counted while it still gets a rate of flops.
pub const MOST_UNCOUNTED: f64 = 0.2;
/// Of a core's scalar peak, from which arithmetic is taken to be much of what a loop does.
pub const NEAR_SCALAR_PEAK: f64 = 0.1;
/// Tested lines of which a function left a word unused, before that is called its habit.
pub const FEWEST_PARTIAL_LINES: usize = 3;
/// Of what a core can load, up to which a loop is far under the memory's roof.
pub const FAR_UNDER_ROOF: f64 = 0.35;
