//! A run's answer, and the effort behind it.

use super::bandwidth::Shape;
use super::declare::{choices, data};
use super::domain::Domain;
use super::findings::{KneeReason, Worded};

data! {
    pub struct Summary {
        /// How long the measuring took.
        pub seconds: Option<f64>,
        /// For each NUMA domain that Jacobi was swept on, each socket and the node.
        pub saturation: Vec<Saturation>,
        pub ranks: Option<RankAdvice>,
    }

    pub struct Saturation {
        pub domain: Domain,
        /// Allowed or not.
        pub domain_cores: usize,
        /// Which of `sweeps` it rests on.
        pub sweep: Option<usize>,
        /// Of the whole domain; inconclusive if only a part of it could be used.
        #[serde(flatten)]
        pub whole: Fullness,
        pub part: Option<Part>,
    }

    /// The cores of a domain that could be used, where those were not all.
    pub struct Part {
        pub cores: usize,
        /// The L3 groups that they are in, if those are not all: a limit may then be their links'.
        pub l3_groups: Option<usize>,
        #[serde(flatten)]
        pub fullness: Fullness,
    }

    pub struct Fullness {
        /// Whether the cores can fill the path to memory.
        pub verdict: Shape,
        /// Where Jacobi's speedup levels off; null if it does not.
        pub knee_cores: Option<usize>,
        /// The fewest cores that draw 90% of `plateau_gbs`.
        pub full_cores: Option<usize>,
        /// The traffic of the full memory, with two reads for each write.
        pub plateau_gbs: Option<f64>,
        /// Whether those two were counted. Otherwise they are modelled from the timings.
        pub counted: bool,
        /// Whether the L3 groups' links are what is full, so that the memory behind them may have more.
        pub links_full: bool,
        /// Jacobi's speed on all cores over its speed on `full_cores`, less 1.
        pub gain_when_full: Option<f64>,
        pub reason: Worded<KneeReason>,
    }

    /// The fewest ranks or threads that can fill the memory.
    pub struct RankAdvice {
        pub per_domain: usize,
        /// Their CPUs on the whole node, in the order of the ranks; empty unless all of it was measured.
        pub cpus: Vec<u32>,
    }

    /// One step of the plan, as it was carried out.
    pub struct StepTaken {
        pub task: Task,
        pub domain: Domain,
        /// The most visits that a point or kernel was allowed; those whose samples agree get fewer.
        pub rounds: Option<usize>,
        /// Whether time allowed fewer rounds than this step usually gets.
        pub hurried: bool,
        pub seconds: f64,
        /// Why it was done a second time.
        pub repeated_for: Option<Repeat>,
    }
}

choices! {
    #[derive(Default)]
    pub enum Task {
        /// Watching the node while memsat does nothing.
        #[default]
        Idle,
        Place,
        Scan,
        Kernels,
        Sweep,
        Sizes,
        Latency,
        Roofs,
        NumaMatrix,
        Cores,
    }

    pub enum Repeat {
        Disturbance,
        /// The sweep beat the reference.
        Contradiction,
    }
}
