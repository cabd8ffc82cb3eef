//! What is captured. Times are seconds on the monotonic clock, unless they are said to be the run's.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// As many as x86-64 has, and nearly every aarch64 core.
pub const WATCHPOINTS: usize = 4;
/// A watchpoint covers this many bytes.
pub const WORD_BYTES: u64 = 8;

/// What the plan and the analysis need to know of the machine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hardware {
    pub line_bytes: u64,
    /// Those that the profiler may run on.
    pub cpu_count: usize,
    /// Each instance of L2 and beyond, the last level first.
    pub caches: Vec<Cache>,
    /// `None` where there are no watchpoints.
    pub watchpoints: Option<WatchpointCosts>,
    /// Each CPU's NUMA node. Empty where there is only one.
    pub numa_of_cpu: BTreeMap<u32, u32>,
    /// Of a transparent huge page.
    pub huge_page_bytes: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cache {
    pub cpus: Vec<u32>,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct WatchpointCosts {
    /// What one hit takes from the thread.
    pub hit_seconds: f64,
    /// How many times as long `rep movsb` takes while a watchpoint is armed.
    pub copy_slowdown: f64,
    /// What it adds meanwhile to any store that crosses the border of a cache line.
    pub split_store_seconds: f64,
}

/// Everything that was captured since the turn before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    /// When its timers were stopped.
    pub clock_seconds: f64,
    /// When it ended in the run's time, and how long that was before.
    pub run_seconds: f64,
    pub late_seconds: f64,
    pub batches: Vec<Batch>,
    /// Of the CPU time, that of the threads which were chosen but could not be sampled.
    pub refused_share: f64,
    /// Of the turn, that after its timers had been ended early.
    pub untimed_share: f64,
    /// They may belong to a window that ends in a later turn.
    pub hits: Vec<Hit>,
    pub windows: Vec<WatchedWindow>,
    /// The functions that were first seen in this turn. All are numbered in that order.
    pub functions: Vec<Symbol>,
    /// The same for arrays and loops.
    pub arrays: Vec<Array>,
    pub loops: Vec<Symbol>,
    /// Whether those three lists are all of them again, with the names and lines that only the run's end can give.
    pub renames: bool,
    /// In the last turn: the parts of each hot function, and the callers' names in each stack, the outermost first.
    pub parts: Vec<Vec<CodePart>>,
    pub stacks: Vec<Vec<String>>,
    /// Those of one thread.
    pub faults: Vec<FaultSample>,
    pub losses: Losses,
}

/// Instructions of one function that all run equally often.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CodePart {
    pub sites: Vec<u32>,
    /// Those whose address moves, as a hit reports them, each with the words that it overlaps.
    pub accesses: Vec<(u32, f32)>,
    /// In one run of it: those that are sure, those under a mask, and minima and the like.
    pub flops: u32,
    pub masked_flops: u32,
    pub disputed_flops: u32,
    /// Of the lanes of most of them.
    pub vector_bits: u32,
    pub is_single: bool,
    /// Whether its loop calls a function.
    pub has_calls: bool,
    /// The earlier part that it lies in, and how often it runs for each run of that.
    pub outer: Option<usize>,
    pub repeats: Repeats,
    /// Its runs in each second of its own time, by how fast its addresses move.
    #[serde(default)]
    pub pace: Option<f64>,
    pub in_loop: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    #[default]
    Unknown,
    AtMostOnce,
    /// A guarded loop may be skipped.
    Times {
        count: f64,
        is_guarded: bool,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FaultSample {
    /// How many page faults it stands for.
    pub weight: f64,
    /// The nearest function of the application's own.
    pub function: Option<usize>,
    pub address: u64,
    pub is_in_file: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ArrayKind {
    /// A variable with a symbol.
    Static,
    /// One block from glibc's `malloc`.
    Allocation,
    /// Other anonymous memory, which may hold many arrays.
    #[default]
    Memory,
    Stack,
    File,
}

/// A piece of a process's memory. Those that are alike in several processes are one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "SampledArray"))]
#[serde(default)]
pub struct Array {
    pub kind: ArrayKind,
    /// Its symbol, or its file's name.
    pub name: Option<String>,
    /// In one process.
    pub bytes: u64,
    /// The code that allocated or first touched it.
    pub origin: Option<Symbol>,
}

/// The timer samples of one thread in one turn. Those that fell in the kernel are missing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    pub pid: u32,
    pub thread: u32,
    pub start_seconds: f64,
    pub cpu_seconds: f64,
    /// Of the thread's CPU time.
    pub period_seconds: f64,
    /// How many threads it stands for: one over its chance of being chosen.
    pub weight: f64,
    pub samples: Vec<TimerSample>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TimerSample {
    pub seconds: f64,
    pub address: u64,
    /// In the kernel's order. Empty for a 32-bit program.
    pub registers: Vec<u64>,
    /// Of the top of the stack, to tell whether that has changed.
    pub stack_hash: u64,
    /// The function that its time goes to, which may be a caller of the one in `code`.
    pub function: Option<usize>,
    pub owner: Owner,
    pub code: Code,
    /// Where the instruction points, if it accesses a few bytes outside the stack or is a string instruction.
    pub pointer: Option<u64>,
    /// The same for an access of any width, and the array there.
    #[serde(default)]
    pub operand: Option<u64>,
    #[serde(default)]
    pub array: Option<usize>,
    /// Whether that page is on another NUMA node than the thread. `None` where there is one node, or no page.
    #[serde(default)]
    pub is_remote: Option<bool>,
    /// Whether it waited for a store that crosses the border of a cache line.
    #[serde(default)]
    pub is_split_store: bool,
    /// Whether its pointer moves by even steps through a long loop.
    #[serde(default)]
    pub is_in_sweep: bool,
    /// Whether those steps skip half of the words, or more.
    #[serde(default)]
    pub is_strided: bool,
    /// The number of its chain of callers. Only some samples have one.
    #[serde(default)]
    pub stack: Option<usize>,
}

/// The instruction that caused a hit, or that a timer sample waited for.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Code {
    /// A number for the instruction, the same in all processes.
    pub site: u32,
    /// The function that holds it. `None` if the code could not be read.
    pub function: Option<usize>,
    pub access: Access,
    /// The innermost loop around it.
    #[serde(default)]
    pub in_loop: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    None,
    /// A hint that the thread is spinning.
    Pause,
    Load,
    Gather,
    Store,
    /// It reads and then writes, and the next does so under a lock.
    Update,
    Atomic,
    /// A store that does not load its line first.
    NontemporalStore,
    /// `rep movs`.
    Copy,
    /// `rep stos`.
    Fill,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    #[default]
    Application,
    /// Its kernels mean more with the name of the function that called them.
    Blas,
    Runtime,
    /// What a runtime calls while it waits, as an application may.
    System,
    /// A library's thread that has no work.
    Pool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hit {
    /// The `id` of its [`Word`].
    pub word: u64,
    pub word_address: u64,
    pub array: Option<usize>,
    pub pid: u32,
    pub thread: u32,
    /// Those that the thread's watchpoint had left after it.
    pub hits_left: u32,
    pub seconds: f64,
    pub cpu: u32,
    /// Of the instruction as the CPU reports it.
    pub address: u64,
    /// Where a string instruction would read and write.
    pub source: u64,
    pub destination: u64,
    pub code: Code,
    pub regions: Membership,
}

/// The marked regions that were open at a hit, by the caller's numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Membership {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inside: Vec<u32>,
    /// These had been entered and left again before anyone could look.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsure: Vec<u32>,
}

/// A time for which the same words were watched.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WatchedWindow {
    pub start_seconds: f64,
    pub end_seconds: f64,
    pub teams: Vec<WatchedTeam>,
}

/// Threads of one process that share a last-level cache.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WatchedTeam {
    pub pid: u32,
    /// Of the threads that had the watchpoints, as is the share of the caches.
    pub cpu_seconds: f64,
    pub cache_bytes: f64,
    /// What the words were chosen from.
    pub memory_bytes: f64,
    pub words: Vec<Word>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Word {
    pub id: u64,
    pub address: u64,
    /// The memory that it stands for: its size over its chance of being chosen.
    pub bytes: f64,
    /// Whether the other watched words lie in its line, at random places, to show how much of the line is used.
    pub tests_line: bool,
    /// The times for which it had used up its hits, each from and to.
    pub blind: Vec<[f64; 2]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Symbol {
    pub name: String,
    /// The file's name, without its folder.
    pub library: String,
    /// Of its hottest loop.
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Symbol {
    /// Whether its file has no symbol for it, so that it goes by its address.
    pub fn is_unnamed(&self) -> bool {
        self.name.split(' ').any(|word| word.starts_with("0x"))
    }
}

/// Why something was not captured, or could not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// A chosen thread had ended.
    ThreadEnded,
    /// The kernel refused a timer for a thread.
    TimerRefused,
    /// The kernel refused watchpoints for a thread.
    WatchpointRefused,
    /// A process was left out of a window because a debugger may want its registers.
    Debugger,
    /// A process was left out of a window because much of its memory had not been found yet.
    MemoryNotFound,
    /// A process was left out of a window because no timer sample says what it did.
    NoTimerSamples,
    /// A sample or a hit lay in code that could not be read.
    CodeNotRead,
    /// A hit came from a string instruction that the watchpoints had slowed.
    SlowedCopy,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Losses(pub BTreeMap<Loss, u64>);

impl Losses {
    pub fn count(&mut self, loss: Loss) {
        *self.0.entry(loss).or_default() += 1;
    }

    pub fn include(&mut self, other: &Self) {
        for (&loss, &count) in &other.0 {
            let sum = self.0.entry(loss).or_default();
            *sum = sum.saturating_add(count);
        }
    }
}

impl Batch {
    /// The CPU time that it stands for.
    pub fn weighted_seconds(&self) -> f64 {
        self.weight * self.cpu_seconds
    }
}

impl Access {
    pub fn is_string(self) -> bool {
        matches!(self, Self::Copy | Self::Fill)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Store | Self::Update | Self::Atomic | Self::NontemporalStore | Self::Fill)
    }
}

impl Hardware {
    /// The place in `caches` of a CPU's last level.
    pub fn last_level(&self, cpu: u32) -> Option<usize> {
        self.caches.iter().position(|cache| cache.cpus.contains(&cpu))
    }

    /// All the cache that one core can fill.
    pub fn cache_of_core(&self) -> f64 {
        let first = self.caches.first().and_then(|cache| cache.cpus.first());
        let reached = self.caches.iter().filter(|cache| first.is_some_and(|cpu| cache.cpus.contains(cpu)));
        reached.map(|cache| cache.bytes as f64).sum()
    }

    pub fn slows_split_stores(&self) -> bool {
        /// Timings of one store differ by less.
        const SLOWED_SECONDS: f64 = 2e-9;
        self.watchpoints.is_some_and(|costs| costs.split_store_seconds >= SLOWED_SECONDS)
    }

    pub fn slows_copies(&self) -> bool {
        /// Timings of one copy differ by less.
        const SLOWED: f64 = 1.5;
        self.watchpoints.is_some_and(|costs| costs.copy_slowdown >= SLOWED)
    }
}
