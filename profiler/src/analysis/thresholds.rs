//! Every number that the analysis turns on, each with its reason.

// Timer samples

/// Of a thread's CPU time: timers that fire late lose this many samples without any time in the kernel.
pub const LATE_TIMERS: f64 = 0.04;
/// A thread that has run for fewer periods may have no sample by chance, and not for being in the kernel.
pub const FEWEST_PERIODS: f64 = 2.0;
/// A thread spins if this many samples show the same registers and stack, within a loop of this many bytes.
pub const SPINNING_SAMPLES: usize = 4;
pub const SPINNING_BYTES: u64 = 32;

/// Of a thread's samples in a turn, which must fall on one cache line for it to count as busy there.
pub const SAMPLES_ON_LINE: usize = 2;
/// Threads that together had fewer cores than this did not run at the same time.
pub const SIMULTANEOUS_CORES: f64 = 1.3;

// Where an instruction points

/// So many of an instruction's last addresses are kept, and so many steps between them must be known.
pub const TRAIL_LENGTH: usize = 24;
pub const FEWEST_STEPS: usize = 6;
/// Over more periods than this, a stream may have started again. Only instructions where samples pile up get such steps.
pub const LONGEST_STEP_PERIODS: f64 = 4.0;
/// A stream is steady if this share of its steps is within this much of one speed. Random steps reach about a tenth.
pub const STEADY_SHARE: f64 = 0.4;
pub const SAME_SPEED: f64 = 0.2;
/// Times its step, which a copy must range over. Otherwise it may have gone round between two samples.
pub const STEPS_IN_RANGE: f64 = 2.0;
/// Times the watched processes' memory. Values that range further are no addresses.
pub const BEYOND_MEMORY: f64 = 3.0;

// Windows

/// Shorter pauses are one use of a word. A hit itself can take about as long.
pub const SHORTEST_PAUSE_SECONDS: f64 = 20e-6;
/// Hits within this time of a load show how much its line is reused.
pub const BURST_SECONDS: f64 = 1e-3;
/// Pauses within this factor are saved as one class.
pub const PAUSE_CLASS: f64 = std::f64::consts::SQRT_2;
/// A window with fewer timer samples of a process takes the profile of this many of its nearest ones.
pub const FEWEST_IN_WINDOW: usize = 3;
pub const NEAREST_SAMPLES: usize = 16;
/// Timer samples are kept for this long, which is more than a window lasts.
pub const RECENT_SECONDS: f64 = 6.0;
/// Past either limit, every other window is dropped. That bounds the record and the analysis.
pub const MOST_WINDOWS: usize = 512;
pub const MOST_TOUCHES: usize = 10_000;

// The cache

/// The cache is taken at these multiples of its size: for the estimate, for its lower end, and for its upper end.
/// Replacement that resists scans keeps more than an LRU cache would, and other guests or conflicts leave less.
pub const CACHE_SCALES: [f64; 3] = [1.0, 2.0, 0.5];
/// About the most that a core loads from memory.
pub const FASTEST_CORE_BYTES_A_SECOND: f64 = 40e9;
/// Times a line's lifetime, which a window must last to count.
pub const LIFETIMES_IN_WINDOW: f64 = 1.5;
/// Lines that must agree on a reuse distance.
pub const FEWEST_DISTANCES: f64 = 4.0;
/// Lifetimes and the use of lines depend on each other, and settle in so many rounds.
pub const ROUNDS: usize = 5;

// The use of lines

/// Two words that are hit this soon after each other were used together, however brief a line's lifetime.
pub const TOGETHER_SECONDS: f64 = 100e-6;
/// Tests from which an instruction goes by its own result, and from which it does so if all found their lines whole.
pub const ENOUGH_TESTS: f64 = 4.0;
pub const ENOUGH_WHOLE_TESTS: f64 = 1.0;
/// With fewer tests than are enough, the whole run's result counts as this many more.
pub const PRIOR_TESTS: f64 = 1.0;
/// Up to this many bytes loaded for each that is used, lines are whole, and all such tests vouch for each other.
pub const NEARLY_WHOLE: f64 = 1.15;
/// The relative error that is left after one test, even if all agree. It falls with their number.
pub const ERROR_OF_ONE_TEST: f64 = 0.4;
/// The relative error of a line's use that was taken from other code which uses lines in part.
pub const BORROWED_USE_ERROR: f64 = 0.4;

// What could be saved

/// With this many hits in quick succession, a word that was written is used again while it is in the cache.
pub const USED_AGAIN_HITS: f32 = 1.5;
/// A pause of nearly a whole window is seldom seen whole. One that is counts for no more than this many.
pub const MOST_UNSEEN_PAIRS: f64 = 4.0;

// The range

/// Standard errors on each side, for 95%.
pub const CONFIDENCE: f64 = 1.96;
/// Of the estimate, for what is not random: blind times, the time that hits take, and the classes of pauses.
pub const BIAS: f64 = 0.05;
/// With fewer lines, their scatter says too little, and visits are taken to arrive at random.
pub const FEWEST_LINES: f64 = 12.0;
/// A rate has changed if that gains this much log-likelihood, and the logarithm of the number of windows.
pub const CHANGE_PENALTY: f64 = 2.0;
/// A function's time in a window is only known to a few timer samples.
pub const TIME_RESOLUTION_SECONDS: f64 = 0.01;
/// A rate holds for this long around its windows, or for this share of the watched time.
pub const REACH_SECONDS: f64 = 4.0;
pub const REACH_SHARE: f64 = 0.05;

/// A word rests between two visits for as long as a core takes to load its share of the cache at this rate, and at least so long.
pub const USUAL_CORE_BYTES_A_SECOND: f64 = 10e9;
pub const SHORTEST_REST_SECONDS: f64 = 5e-4;
/// The hits of one instruction in a visit that was cut short, from which it may have had any number more.
pub const REPEATS_IN_VISIT: usize = 3;
/// Times the cost of a hit. Hits that follow each other sooner tell nothing of the program's own pace.
pub const BACK_TO_BACK: f64 = 3.0;
/// Times a word's cycle. A longer pause shows that it is used in bursts.
pub const BURSTS: f64 = 3.0;
/// Of an instruction's touches, that may be of those kinds without spoiling its count.
pub const MOST_HIDDEN: f64 = 0.25;
/// The factor by which counts of iterations may be off, apart from chance.
pub const COUNT_BIAS: f64 = 1.1;
/// The same upwards, where only instructions were seen that may have had more hits after the limit.
pub const CUT_VISITS: f64 = 1.6;
/// Times a function's own time, from which what the watchpoints add to it is worth a word.
pub const MUCH_SLOWED: f64 = 1.4;
/// Of a function's time, which a part of it may take though it has fewer samples.
pub const UNSAMPLED_SHARE: f64 = 0.03;
/// Five in each cycle at 4 GHz, which bounds what code that was not counted may have done.
pub const FASTEST_INSTRUCTIONS_A_SECOND: f64 = 20e9;
