//! What is wrong with a node, or why that is not known.

use super::Flaw;
use crate::record::declare::choices;
use crate::record::{CpuSet, Domain};

choices! {
    /// A stable word for scripts.
    pub enum FaultKind {
        BelowTwin,
        BelowBaseline,
        BelowPeak,
        DeadChannel,
        SlowCores,
        WrongData,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub domain: Domain,
    pub sign: Sign,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    BelowTwin { gbs: f64, twin: Domain, share: f64 },
    BelowBaseline { gbs: f64, share: f64 },
    BelowPeak { gbs: f64, share: f64 },
    DeadChannel { live: usize, expected: usize },
    SlowCores { cpus: CpuSet, share: f64 },
    WrongData,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Untested {
    Busy { cores: f64 },
    Quota,
    Neighbours(Fault),
    Unfit(Flaw),
    Failed(String),
}

impl Sign {
    pub fn kind(&self) -> FaultKind {
        match self {
            Self::BelowTwin { .. } => FaultKind::BelowTwin,
            Self::BelowBaseline { .. } => FaultKind::BelowBaseline,
            Self::BelowPeak { .. } => FaultKind::BelowPeak,
            Self::DeadChannel { .. } => FaultKind::DeadChannel,
            Self::SlowCores { .. } => FaultKind::SlowCores,
            Self::WrongData => FaultKind::WrongData,
        }
    }
}
