//! Reasons to read results with care.

use super::{Diagnosis, Flaw, Worded};
use crate::record::declare::choices;
use crate::record::domain::Domain;
use serde::{Deserialize, Serialize};

/// Declares each concern with its facts, and its kind as a word of the same name.
macro_rules! concerns {
    ($($name:ident $({ $($field:ident: $type:ty),* })?,)*) => {
        choices! {
            /// A stable word for scripts.
            #[derive(PartialOrd, Ord)]
            pub enum WarningKind { $($name,)* }
        }

        #[derive(Clone, Debug, PartialEq)]
        pub enum Concern { $($name $({ $($field: $type),* })?,)* }

        impl Concern {
            fn kind(&self) -> WarningKind {
                match self { $(Self::$name { .. } => WarningKind::$name,)* }
            }
        }
    };
}

// In the order in which they are shown.
concerns! {
    Modelled,
    InCache { cause: Option<MemoryLimit>, array_bytes: u64 },
    PartialDomain { parts: Vec<AllowedPart> },
    PagesNotPlaced { node: u32 },
    NoMarkers { error: String },
    MarkersNotLoaded,
    LeftoverProcesses { count: usize },
    RegionsDropped,
    OneRankCounted,
    EvidenceMissing { what: MissingEvidence, error: String },
    ReferenceOutdated { speed: f64 },
    NotCached { error: String },
    TopologyAssumed,
    VirtualMachine,
    Governor { name: String },
    HugePagesOff,
    NumaBalancing,
    CpuQuota { cores: f64 },
    OtherLoad { cores: f64, made_good: bool },
    StealTime { share: f64, made_good: bool },
    Throttled { made_good: bool },
    DeadChannel { socket: u32, live: usize, expected: usize },
    UnevenChannels { socket: u32, least_gbs: f64, most_gbs: f64 },
    SocketsDiffer { live: Vec<usize> },
    SelfCheckFailed { diagnosis: Worded<Diagnosis> },
    RemotePages { numa: u32, local_share: f64 },
    SmallPages { huge_share: f64 },
    Noise { spread: f64 },
    Clock { from_ghz: f64, to_ghz: f64 },
    UnfitReference { flaw: Flaw, domains: Vec<Domain> },
}

/// What bounds the memory that can be taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemoryLimit {
    Available,
    Cgroup,
    AddressSpace,
    Data,
    NumaDomain,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AllowedPart {
    pub domain: Domain,
    pub cores: usize,
    pub domain_cores: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MissingEvidence {
    Experiment,
    Reference,
    Roofs,
}

/// A reason to read the results with care.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Warning {
    pub kind: WarningKind,
    pub text: Worded<Concern>,
    /// In a check: it is about the run that measured the reference.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_reference: bool,
}

impl Warning {
    /// What is missing, if that is what it warns of. A saved warning has only its sentence to tell by.
    pub fn missing_evidence(&self) -> Option<MissingEvidence> {
        let is_experiment = self.text.to_string().starts_with("There is no experiment");
        let what = if is_experiment { MissingEvidence::Experiment } else { MissingEvidence::Reference };
        (self.kind == WarningKind::EvidenceMissing).then_some(what)
    }
}

impl From<Concern> for Warning {
    fn from(concern: Concern) -> Self {
        Self { kind: concern.kind(), text: concern.into(), of_reference: false }
    }
}
