//! Where counts come from, and why they cannot be had or believed.

use crate::record::declare::choices;

choices! {
    /// Where counted traffic comes from.
    pub enum Source {
        /// Memory controller or fabric PMUs.
        Controller,
        /// The same on a CPU that is not in the platform table, going by the events' names.
        Guessed,
        /// Events given with `--event`.
        User,
        /// resctrl's bandwidth monitoring: an estimate, with no split into reads and writes.
        Resctrl,
        /// The cores' last-level misses: a lower bound.
        CoreMisses,
    }
}

/// What keeps the memory controllers from being read.
#[derive(Clone, Debug, PartialEq)]
pub enum Hindrance {
    /// With the error that the platform's row met.
    UnexpectedPmu(String),
    SysfsHidden,
    VirtualMachine,
    UnknownCpu,
    NoNestPmu,
    DriverNotLoaded {
        modules: &'static str,
    },
    Paranoid {
        level: i32,
    },
    SecurityModule,
    Seccomp,
    TooFewDescriptors {
        events: usize,
    },
    NoPerfEvents,
    /// A modelled node that is meant to have none.
    #[cfg(any(test, feature = "model"))]
    NotModelled,
    Refused {
        pmu: String,
        config: u64,
        cpu: u32,
        error: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CauseOf(pub Hindrance);

#[derive(Clone, Debug, PartialEq)]
pub struct FixFor(pub Hindrance);

/// What one socket's counts look like beside the known traffic.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    pub socket: u32,
    pub read_ratio: f64,
    pub symptom: Symptom,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Symptom {
    None,
    BusyBefore { idle_gbs: f64 },
    OnAnotherSocket,
    Doubled,
    Halved,
    NothingCounted,
    InCache,
    TooLow,
    TooHigh,
    Writes { ratio: f64 },
    KernelOff { kernel: String },
}
