//! The roofs of the roofline, and the flops of an application's functions.

use super::declare::{choices, data};
use super::findings::{ArrayName, Worded};
pub use memsat_profiler::analysis::FlopsDoubt;

choices! {
    #[derive(Default)]
    pub enum Precision {
        Single,
        #[default]
        Double,
    }
}

data! {
    pub struct Roofs {
        /// Computed, for the cores in use: in a check the application's, and otherwise all.
        #[serde(flatten)]
        pub in_use: Peaks,
        /// Computed: the most that they can load from memory, by the reference.
        pub memory_gbs: Option<f64>,
        /// On one core, and on all. Each figure is the best of its samples.
        pub measured: Vec<Peaks>,
    }

    pub struct Peaks {
        pub cores: usize,
        /// With vectors, in double and in single precision.
        pub peak_gflops: f64,
        pub peak_single_gflops: f64,
        pub scalar_gflops: f64,
        pub scalar_single_gflops: f64,
        /// From L1 up: the better of the load kernel and triad, in STREAM's counting.
        pub cache_gbs: Vec<f64>,
    }

    /// Estimated, of a function's or a loop's own instructions. What it calls has its own.
    pub struct Flops {
        /// Its part of the application's rate. Null where a fifth of its time or more is in arithmetic that was not counted.
        pub gflops: Option<f64>,
        /// Null only if its code was not read.
        pub gflops_range: Option<[f64; 2]>,
        /// One core's rate while it runs this code.
        pub running_gflops: Option<f64>,
        /// For each byte that it loads from memory. Null if it loads none, or if either is not known.
        pub flops_per_byte: Option<f64>,
        /// Of most of its arithmetic. Scalar code has 64 or 32.
        pub vector_bits: Option<u32>,
        pub precision: Option<Precision>,
        /// Why there is no rate, or a wide range.
        pub flops_doubt: Option<FlopsDoubt>,
    }

    /// One loop of a function, without the loops inside it.
    pub struct FunctionLoop {
        pub file: Option<String>,
        pub line: Option<u32>,
        /// Of the application's CPU time.
        pub share: f64,
        pub loaded_gb: Option<f64>,
        #[serde(flatten)]
        pub flops: Flops,
    }

    /// What one function loads of one array.
    pub struct FunctionArray {
        pub name: Worded<ArrayName>,
        pub bytes: u64,
        pub loaded_gb: f64,
        pub line_use: f64,
    }
}

impl Peaks {
    pub fn gflops(&self, precision: Precision, is_vector: bool) -> f64 {
        match (precision, is_vector) {
            (Precision::Double, true) => self.peak_gflops,
            (Precision::Single, true) => self.peak_single_gflops,
            (Precision::Double, false) => self.scalar_gflops,
            (Precision::Single, false) => self.scalar_single_gflops,
        }
    }
}

impl Flops {
    /// 1 for scalar code.
    pub fn lanes(&self) -> Option<u32> {
        Some(self.vector_bits? / if self.precision? == Precision::Single { 32 } else { 64 })
    }
}
