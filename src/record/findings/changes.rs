//! What to change in an application.

use crate::record::{Array, GainKind, Symbol};

/// What an array can be called by.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayName {
    /// With short names.
    pub array: Array,
    /// The function that loads most of it.
    pub user: Option<Symbol>,
    /// From 1, among those that would have the same name.
    pub ordinal: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lock {
    Python,
    Other,
}

/// Functions have their short names.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    MoreCores {
        function: Option<Symbol>,
        cores: usize,
        from: usize,
        /// The node's NUMA domains.
        domains: usize,
    },
    FewerCores {
        cores: usize,
        from: usize,
    },
    /// With the gigabytes that were faulted in, and the kernel's share of the run.
    PageFaults {
        function: Option<Symbol>,
        gigabytes: f64,
        share: f64,
    },
    /// Each loop is its function, with the loop's own line.
    RepeatedSweeps {
        loops: Vec<Symbol>,
        array: Option<ArrayName>,
        seconds_apart: f64,
    },
    PartialLines {
        function: Symbol,
        array: Option<ArrayName>,
        used_bytes: f64,
        line_bytes: u64,
    },
    WriteAllocate {
        function: Symbol,
        array: Option<ArrayName>,
    },
    RemotePages {
        function: Symbol,
        array: Option<ArrayName>,
        share: f64,
    },
    HugePages {
        function: Symbol,
        array: Option<ArrayName>,
        are_off: bool,
    },
    /// With the share of the cores' time that is lost. `uneven` is a function that one thread has more of than the others.
    Waiting {
        share: f64,
        waits_in: Option<Symbol>,
        uneven: Option<Symbol>,
    },
    Serial {
        function: Symbol,
        share: f64,
        cores: usize,
    },
    Lock {
        lock: Lock,
        function: Symbol,
        cores: usize,
    },
    SharedLine {
        function: Symbol,
        array: Option<ArrayName>,
        share: f64,
    },
    /// The function has its longest loop's line. The rate is one core's.
    Vectorise {
        function: Symbol,
        gflops: f64,
    },
}

impl Change {
    pub fn kind(&self) -> GainKind {
        match self {
            Self::MoreCores { .. } => GainKind::MoreCores,
            Self::FewerCores { .. } => GainKind::FewerCores,
            Self::PageFaults { .. } => GainKind::PageFaults,
            Self::RepeatedSweeps { .. } => GainKind::RepeatedSweeps,
            Self::PartialLines { .. } => GainKind::PartialLines,
            Self::WriteAllocate { .. } => GainKind::WriteAllocate,
            Self::RemotePages { .. } => GainKind::RemotePages,
            Self::HugePages { .. } => GainKind::HugePages,
            Self::Waiting { .. } => GainKind::Waiting,
            Self::Serial { .. } | Self::Lock { .. } => GainKind::Serial,
            Self::SharedLine { .. } => GainKind::SharedLine,
            Self::Vectorise { .. } => GainKind::Vectorise,
        }
    }

    pub fn array(&self) -> Option<&ArrayName> {
        match self {
            Self::RepeatedSweeps { array, .. }
            | Self::PartialLines { array, .. }
            | Self::WriteAllocate { array, .. }
            | Self::RemotePages { array, .. }
            | Self::HugePages { array, .. }
            | Self::SharedLine { array, .. } => array.as_ref(),
            _ => None,
        }
    }
}
