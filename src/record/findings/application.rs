//! What a check's verdict rests on, and what to do next.

use super::{FixFor, Flaw, Source, Worded};
use crate::record::cpuset::CpuSet;
use crate::record::domain::Domain;
use crate::record::sampling::{KernelLimit, KnownLoop};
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
    /// A NUMA node without cores.
    Coreless(u32, Option<crate::record::MemoryKind>),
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
    Estimated { gbs: f64 },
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
    NearLimit,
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
    OnlyInStartup,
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

/// Why a run was not seen whole.
#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    Failed {
        rank: Option<u32>,
        status: i32,
    },
    RankLost(u32),
    Interrupted,
    /// The record was saved while it ran.
    CutOff,
    Paused {
        seconds: f64,
    },
    WorkLeftOver,
    Delegated {
        program: String,
    },
    /// With the share of the watched run's time that they took.
    RerunsDidLess {
        share: f64,
    },
}

/// A ratio that runs of the same work cannot have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Impossible {
    Speedup { cores: usize, speedup: f64 },
    FasterUnderLoad(f64),
}

/// Why there are no timer samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refused {
    /// With the kernel's error number.
    Error(i32),
    Limit(KernelLimit),
}

/// What samples of the application say of saturation. Shares are of the path's ceiling.
#[derive(Clone, Debug, PartialEq)]
pub enum Estimated {
    NoMethod(Refused),
    ByPages(Refused),
    /// With the loop of the self-check that they got wrong, if the machine has any.
    NoWatchpoints(Option<(KnownLoop, f64)>),
    FailedSelfCheck(Option<f64>),
    TooBrief,
    HardlyRuns,
    /// At the upper end of the estimate, against what one core read alone.
    UnderOneCore {
        gbs: f64,
        core_gbs: f64,
    },
    Under {
        path: PathName,
        ceiling: Ceiling,
        share: f64,
    },
    Full {
        path: PathName,
        ceiling: Ceiling,
        share: f64,
        slowdown: f64,
        saturated_share: f64,
    },
    /// The contention probe was not slowed as on a full memory, or there was none.
    Unconfirmed {
        path: PathName,
        share: f64,
        slowdown: Option<f64>,
    },
    /// The contention probe was, though the estimate is low.
    Unexplained {
        slowdown: f64,
    },
    BesideOtherLoad,
    /// For this share of the run, too much of the traffic was not measured to rule saturation out.
    Unmeasured {
        share: f64,
    },
    Wide {
        path: PathName,
        low: f64,
        high: f64,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    NothingRan {
        error: String,
    },
    NothingMeasured,
    NotSeenWhole(Gap),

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
    NearLimit {
        path: PathName,
        share: f64,
    },
    PhasesTooShort,
    /// With the share of the run for which they alone reach the ceiling, if that is enough.
    CoreMisses {
        gbs: f64,
        saturated_share: Option<f64>,
    },

    Estimated(Estimated),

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
    ExperimentVoid(Impossible),
    /// No second copy fits beside one on the fewest cores.
    ExperimentWithoutRoom {
        base: usize,
    },
    CountsRefused(Vec<usize>),
    MostlyStartup {
        share: f64,
    },
    StartupLeftOut {
        seconds: f64,
    },
    Sleeps {
        busy_cores: f64,
    },
    StillScales {
        base: usize,
        cores: usize,
        speedup: f64,
    },
    Reruns {
        base: usize,
        cores: usize,
        speedup: f64,
        busy_cores: f64,
        beside_memory: f64,
        beside_copies: f64,
    },
    SlowBesideAnything,
    /// The reruns gained less than memory would let them.
    BelowPrediction {
        cores: usize,
        speedup: f64,
        predicted: [f64; 2],
    },
    CopiesDoNotSlow {
        copies: usize,
        limit: Option<OtherLimit>,
    },
    Sensitive(Objection),
    LevelsOffWithReference {
        cores: usize,
        reference_cores: usize,
    },

    Crowded {
        threads: usize,
        cpus: CpuSet,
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
    CheckARunWithoutPause,
    WaitForChildren,
    GoInsideTheLauncher,
    MakeRerunsDoTheWork,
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
    TryFewerCores,
    SpreadOrMark,
    LengthenRunOrLowerPhase,
    UseFewerCores {
        path: PathName,
        enough: usize,
        busy: usize,
    },
    /// The longest of this many saturated ones.
    LookAtPhase {
        start_seconds: f64,
        end_seconds: f64,
        phases: usize,
    },
    UseIdleSockets(Vec<u32>),

    DeclareInARegion,
    DeclareOnlyMemoryBytes,
    DeclareTheMix,
    CountersOrScale,
    CheckALongerRun,
    MarkALongerLoop,

    MakeTheCommandRepeatable,
    AllowCores(usize),
    GiveCounts,
    SteadyTheRuns,
    LengthenTheWork,
    DeclareBytesOrCount,
    RepeatThreeTimes,
    Answer(Objection),
    EnoughCores {
        enough: usize,
        cores: usize,
    },

    AllowSampling(Refused),

    BindWider,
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
        let (Self::Counted { gbs, .. }
        | Self::Estimated { gbs }
        | Self::DeclaredForRun { gbs, .. }
        | Self::DeclaredForRegion { gbs, .. }) = self;
        *gbs
    }
}
