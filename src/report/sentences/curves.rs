//! Curves and references. These are clauses, which follow a colon.

use crate::record::{Flaw, KneeReason};
use crate::text::{count, percent};
use crate::thresholds::KNEE_SHARE;
use std::fmt::{Display, Formatter, Result};

/// What a tenth more cores bring at this log-log slope.
fn gain(slope: f64) -> String {
    percent(1.1f64.powf(slope) - 1.0)
}

impl Display for KneeReason {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match *self {
            Self::Plateau { cores } => write!(
                out,
                "{} of the plateau is reached with {}, and further cores stop paying",
                percent(KNEE_SHARE),
                count(cores, "core")
            ),
            Self::Peak { cores } => write!(out, "it is best at {}, and then falls", count(cores, "core")),
            Self::FilledInOrder { domain_cores } => write!(
                out,
                "its first {domain_cores} cores saturate their domain, and it rises again only as further domains are filled"
            ),
            Self::PartsSaturate => out.write_str("the NUMA domains that it repeats or joins saturate"),
            Self::Rising { cores, slope } => {
                write!(out, "near {cores} cores, 10% more cores still bring {} more", gain(slope))
            }
            Self::Bends { cores, slope } => write!(
                out,
                "the curve bends but still rises at {cores} cores, where 10% more cores bring {} more; more cores would decide",
                gain(slope)
            ),
            Self::TooFewAfter { cores } => {
                write!(out, "the curve may level off at {}, but too few points follow to show it", count(cores, "core"))
            }
            Self::Noise(noise) => write!(out, "noise of {} hides the trend", percent(noise)),
            Self::TimeStays { cores, efficiency } => write!(
                out,
                "the time hardly falls with more cores. If the problem grows with them, that is weak scaling, {} efficient at {cores} cores; if not, the fewest cores already get all that there is",
                percent(efficiency)
            ),
            Self::OneCount => out.write_str("one core count cannot show a trend"),
            Self::TwoCounts => {
                out.write_str("the second core count adds little, but two cannot show a plateau; a third would decide")
            }
            Self::MissingValues => out.write_str("some values are zero or missing"),
            Self::Disturbed => out
                .write_str("other work, the hypervisor or a CPU quota held the run back, so repeat it on a quiet node"),
            Self::TooFewThreads => out.write_str("it has too few threads to saturate all its domains"),
            Self::FewFastCores(cores) => {
                write!(out, "there is no plateau on its {}, and a larger team waits for the slow ones", count(cores, "fast core"))
            }
            Self::Contradicted => {
                out.write_str("it levels off, but triad at another time moved more or still gained, so repeat the run on a quiet node")
            }
            Self::ReferenceUnclear => {
                out.write_str("it still speeds up, but triad does not clearly, so the memory may be nearly full")
            }
            Self::OtherLimit => out.write_str("it levels off far under the reference, at some other limit"),
            Self::Unfit(flaw) => write!(out, "{flaw}"),
            Self::NotAllAllowed => out.write_str("not all of its cores could be used"),
            Self::PartsDiffer => out.write_str("its NUMA domains do not all show the same"),
        }
    }
}

impl Display for Flaw {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::Incomplete => "its run did not finish",
            Self::NotValidated => "its STREAM run failed validation",
            Self::OneProcess => "HPC Challenge gives the rate of one process, not of the node",
            Self::Narrowed => "MLC ran on chosen CPUs or buffers, so its rates need not be the node's",
            Self::SeveralNodes => {
                "its STREAM ranks may span several nodes (if they ran on one, add the line nodes=1 to the log)"
            }
            Self::InCache => "the arrays were too small to be sure that this is the memory and not the cache",
            Self::RemotePages => "the arrays were on another NUMA domain's memory",
            Self::Disturbed => "other work, the hypervisor or a CPU quota held it back",
            Self::Outdated => "the node has changed since it was measured",
            Self::Beaten => "it is too low, since the sweep beats it",
        })
    }
}
