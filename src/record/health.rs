//! A brief test of a node. Its rates are the record's references of the load kernel.

use super::bandwidth::{Load, Timing};
use super::declare::data;
use super::domain::Domain;
use super::findings::{Fault, FaultKind, Untested, Worded};
use serde::{Deserialize, Serialize};

data! {
    pub struct Health {
        /// Null if the node was not tested.
        pub healthy: Option<bool>,
        pub findings: Vec<HealthFinding>,
        pub not_tested: Option<Worded<Untested>>,
        pub domains: Vec<DomainHealth>,
        /// How far a domain may fall short of its twin or its baseline.
        pub tolerance: f64,
        /// In a virtual machine with no tolerance given: a shortfall up to this may be other guests' doing, and is no fault.
        pub neighbours_may_take: Option<f64>,
        pub baseline: Vec<Expected>,
        /// A baseline was named, and could not be used.
        pub baseline_refused: bool,
        /// What else ran while memsat slept: before the test, and after a doubtful one.
        pub idle: Vec<Load>,
        /// The load kernel on half of a socket, which tells whether all of it fills the memory.
        pub halves: Vec<Half>,
        pub cores: Vec<CoreSpeed>,
        /// What kept the kernels from running.
        pub error: Option<String>,
        /// Whether the arrays held other values than were written to them.
        pub wrong_data: bool,
    }

    pub struct DomainHealth {
        pub domain: Domain,
        /// The load kernel, in its best round.
        pub read_gbs: f64,
        pub of_peak: Option<f64>,
        /// Of the fastest other domain with the same cores.
        pub of_twin: Option<f64>,
        pub of_baseline: Option<f64>,
    }

    pub struct Expected {
        pub domain: Domain,
        /// The load kernel's mean.
        pub read_gbs: f64,
        pub live_channels: Option<usize>,
    }

    pub struct Half {
        pub domain: Domain,
        pub timing: Timing,
    }

    pub struct CoreSpeed {
        pub cpu: u32,
        /// In each round, with all cores working.
        pub gflops: Vec<f64>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct HealthFinding {
    pub kind: FaultKind,
    pub domain: Domain,
    pub text: Worded<Fault>,
}
