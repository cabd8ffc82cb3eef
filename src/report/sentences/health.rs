//! A node's faults, each short enough to be the reason of a drain.

use crate::record::{Fault, Sign, Untested};
use crate::report::wording::domain_name;
use crate::text::{gbs, number, percent};
use std::fmt::{Display, Formatter, Result};

impl Display for Fault {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let place = domain_name(self.domain);
        match &self.sign {
            Sign::BelowTwin { gbs: rate, twin, share } => {
                write!(out, "{place} reads {}, {} of {}", gbs(*rate), percent(*share), domain_name(*twin))
            }
            Sign::BelowBaseline { gbs: rate, share } => {
                write!(out, "{place} reads {}, {} of the baseline", gbs(*rate), percent(*share))
            }
            Sign::BelowPeak { gbs: rate, share } => {
                write!(out, "{place} is full at {}, {} of its peak", gbs(*rate), percent(*share))
            }
            Sign::DeadChannel { live, expected } => {
                write!(out, "{place} has a dead channel: only {live} of {expected} carry traffic")
            }
            Sign::SlowCores { cpus, share } => {
                let subject = if cpus.len() == 1 { format!("CPU {cpus} runs") } else { format!("CPUs {cpus} run") };
                write!(out, "on {place}, {subject} at as little as {} of the speed of the others", percent(*share))
            }
            Sign::WrongData => write!(out, "the memory gave back other values than were written to it"),
        }
    }
}

impl Display for Untested {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Busy { cores } => write!(out, "other processes keep {} cores busy", number(*cores)),
            Self::Quota => write!(out, "a CPU quota would hold the test back"),
            Self::Neighbours(fault) => {
                write!(out, "{fault}, which other guests of its host can cause; give --tolerance to make that a fault")
            }
            Self::Unfit(flaw) => write!(out, "{flaw}"),
            Self::Failed(error) => write!(out, "{error}"),
        }
    }
}
