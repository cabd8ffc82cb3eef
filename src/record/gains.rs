//! An application's arrays, what a change to it would gain, and how it would scale. All of it is estimated.

use super::declare::{choices, data};
use super::findings::{ArrayName, Change, Worded};
use super::sampling::ArrayKind;

choices! {
    #[derive(Default)]
    pub enum GainKind {
        #[default]
        MoreCores,
        /// About the same speed on fewer.
        FewerCores,
        PageFaults,
        RepeatedSweeps,
        PartialLines,
        WriteAllocate,
        RemotePages,
        HugePages,
        Waiting,
        /// A serial part, or a lock.
        Serial,
        SharedLine,
        Vectorise,
    }
}

data! {
    pub struct ArrayTraffic {
        /// Its symbol, or the source line that allocated or first touched it.
        pub name: Worded<ArrayName>,
        pub kind: ArrayKind,
        /// Its size in one process.
        pub bytes: u64,
        /// Its part of the application's loads, as a rate and in gigabytes after the set-up. Null if none was caught.
        pub loaded_gbs: Option<f64>,
        pub loaded_gb: Option<f64>,
        /// The share of each loaded line that is used.
        pub line_use: Option<f64>,
        /// Of the time spent on it, that on pages of another NUMA node than the core's. Null if that was not seen.
        pub remote_share: Option<f64>,
        /// Those that load it, the one that loads most first.
        pub functions: Vec<String>,
    }

    pub struct Gain {
        pub kind: GainKind,
        /// The range of the whole run's speedup.
        pub low: f64,
        pub high: f64,
        /// The names of those that it concerns, the main one first.
        pub functions: Vec<String>,
        pub arrays: Vec<Worded<ArrayName>>,
        /// What is wrong, and what to do.
        pub change: Worded<Change>,
    }

    /// A range of speedups over one core.
    #[derive(Copy)]
    pub struct PredictedSpeedup {
        pub cores: usize,
        pub low: f64,
        pub high: f64,
    }
}

impl GainKind {
    /// Whether threads or ranks hold each other up.
    pub fn is_between_threads(self) -> bool {
        matches!(self, Self::Waiting | Self::Serial | Self::SharedLine)
    }
}
