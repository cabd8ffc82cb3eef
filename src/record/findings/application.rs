//! What a check's verdict rests on, and what to do next.

use super::{FixFor, Flaw, Source, Worded};
use crate::record::domain::Domain;
use crate::record::setting::Setting;

/// In GB/s. The two differ when the mix, or the spread over several paths, is not known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ceiling {
    pub low: f64,
    pub high: f64,
}

/// A path between cores and memory.
#[derive(Clone, Debug, PartialEq)]
pub enum PathName {
    Whole(Domain),
    /// A reference that was measured on only these L3 groups of a domain.
    MeasuredLinks {
        groups: usize,
        domain: Domain,
    },
    /// The L3 groups that run the application.
    UsedLinks {
        groups: usize,
        socket: u32,
    },
    Both(Box<PathName>, Box<PathName>),
}

/// How a reference's machine differs from the one that it is to judge.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub here: Setting,
    pub there: Setting,
}

/// Traffic, and how it is known.
#[derive(Clone, Debug, PartialEq)]
pub enum Traffic {
    Counted { gbs: f64, source: Option<Source> },
    DeclaredForRun { bytes: f64, gbs: f64 },
    DeclaredForRegion { name: String, gbs: f64 },
}

/// Why traffic cannot be judged.
#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    NoReference,
    ForeignReference,
    UnfitReference(Flaw),
    OutsideReference,
    UncheckedCounters,
    FailedCounters,
}

/// Why declared traffic decides nothing, though it has a ceiling.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Caveat {
    OnlyAMean,
    CacheServed,
    MixUnknown,
    ShorterThanAPhase,
    BriefCalls,
}

/// What flattens the speedup of a code that memory does not limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OtherLimit {
    IdleCores,
    BusyWithoutGain,
}

/// Why a code whose copies slow each other is still not convicted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objection {
    FitsInCache,
    NoPlateau,
    ReferenceNotSaturated,
    IdleCores,
    LevelsOffEarly {
        cores: usize,
        reference_cores: usize,
    },
    IgnoresMemoryLoad,
    /// Their slowdown over the one that the plateau predicts.
    CopiesMismatch(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    NothingRan {
        error: String,
    },
    NothingMeasured,
    EndedWithStatus(i32),
    Delegated {
        program: String,
    },

    Moved(Traffic),
    Unjudged(Traffic, Lack),
    OnPath {
        path: PathName,
        ceiling_gbs: f64,
        peak_share: f64,
        saturated_share: Option<f64>,
    },
    CountersGaveOut,
    MemoryOutsideReference,
    ForeignTraffic,
    AtOwnLimit(PathName),
    NearCeiling(Ceiling),
    PhasesTooShort,
    /// With the share of the run for which they alone reach the ceiling, if that is enough.
    CoreMisses {
        gbs: f64,
        saturated_share: Option<f64>,
    },

    Declared {
        traffic: Traffic,
        path: PathName,
        ceiling: Ceiling,
        caveat: Option<Caveat>,
    },
    DeclaredButEndedEarly,
    RegionsCoverTooLittle,

    ExperimentStopped {
        error: String,
    },
    ExperimentDisturbed,
    ExperimentOnOneCore,
    Sleeps {
        busy_cores: f64,
    },
    StillScales {
        cores: usize,
        speedup: f64,
    },
    Reruns {
        cores: usize,
        speedup: f64,
        busy_cores: f64,
        beside_memory: f64,
        beside_copies: f64,
    },
    SlowBesideAnything,
    CopiesDoNotSlow {
        cores: usize,
        limit: Option<OtherLimit>,
    },
    Sensitive(Objection),
    LevelsOffWithReference {
        cores: usize,
        reference_cores: usize,
    },

    OtherProcesses {
        cores: f64,
    },
    ReferenceDiffers(Vec<Worded<Difference>>),
    PortFull {
        name: String,
        link_gbs: f64,
        share: f64,
        memory_cleared: bool,
    },
    /// With the L3's own plateau, if the traffic is near it.
    CacheTraffic {
        l2_gbs: Option<f64>,
        l3_gbs: Option<f64>,
        near_plateau_gbs: Option<f64>,
    },
    PagesMisplaced {
        home: Domain,
        idle: Domain,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Advice {
    CheckARunThatEndsWell,
    GoInsideTheLauncher,
    DeclareBytes,
    TryScale,
    GetCounters(Worded<FixFor>),
    /// With the folder that the job's records went to.
    JudgeTheJobLater {
        folder: Option<String>,
    },

    MeasureAReference,
    UseThisKindsReference,
    RenewTheReference,
    UseAWholeNodesReference,
    MeasureCorelessMemory,
    VerifyOrTrustCounters,
    StopOtherCounting,
    RepeatOnAnIdleNode,
    RepeatOnAllCores,
    SpreadOrMark,
    LengthenRunOrLowerPhase,
    UseFewerCores {
        path: PathName,
        enough: usize,
        busy: usize,
    },
    MoreCoresWillNotHelp,

    DeclareInARegion,
    DeclareOnlyMemoryBytes,
    CountersOrScale,
    CheckALongerRun,
    MarkALongerLoop,

    MakeTheCommandRepeatable,
    AllowTwoCores,
    RepeatThreeTimes,
    Answer(Objection),
    EnoughCores {
        enough: usize,
        cores: usize,
    },

    SendLess,
    PlacePages,
}

impl Ceiling {
    pub fn exactly(gbs: f64) -> Self {
        Self { low: gbs, high: gbs }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }
}

impl Traffic {
    pub fn gbs(&self) -> f64 {
        let (Self::Counted { gbs, .. } | Self::DeclaredForRun { gbs, .. } | Self::DeclaredForRegion { gbs, .. }) = self;
        *gbs
    }
}
