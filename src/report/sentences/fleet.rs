//! Nodes and ranks that fall behind their peers.

use crate::analysis::fleet::{Cause, SlowSocket};
use crate::analysis::job::Lag;
use crate::text::{number, percent};
use std::fmt::{Display, Formatter, Result};

impl Display for SlowSocket {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{} ({})", self.domain, percent(self.relative))
    }
}

impl Display for Cause {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Differs { own, usual } => {
                write!(out, "{} is {own}, where the others mostly have {usual}", own.name())
            }
            Self::Warned(warning) => write!(out, "{warning}"),
            Self::Gpu(gpu) => write!(out, "{gpu}"),
            Self::OnlyThese(sockets) => {
                let sockets: Vec<String> = sockets.iter().map(ToString::to_string).collect();
                write!(out, "only {} is slow: check its DIMMs and cooling", sockets.join(" and "))
            }
            Self::Unseen => {
                write!(
                    out,
                    "its settings match the others': check DIMM speed, BIOS and power limits, and run `memsat cores`"
                )
            }
        }
    }
}

impl Display for Lag {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::InRegion { rank, host, region, factor } => {
                write!(out, "Rank {rank} on {host} spends {}× the others' time in region '{region}'.", number(*factor))
            }
            Self::InAll { rank, host, factor } => {
                write!(out, "Rank {rank} on {host} runs {}× as long as the others.", number(*factor))
            }
            Self::Node { host, factor } => {
                write!(out, "{host} draws only {} of the other nodes' bandwidth for each rank.", percent(1.0 / factor))
            }
        }
    }
}
