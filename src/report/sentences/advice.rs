//! What to do after a check.

use crate::record::{Advice, Objection, store};
use std::fmt::{Display, Formatter, Result};

const ON_EACH_NODE: &str = "srun --ntasks-per-node=1 --cpu-bind=none memsat run";

fn answer(objection: Objection) -> &'static str {
    match objection {
        Objection::FitsInCache => "Try a problem several times the cache's size.",
        Objection::NoPlateau => "Allow more cores, or give more --repeats.",
        Objection::ReferenceNotSaturated => "Allow all cores of the domain.",
        Objection::IdleCores => "Lengthen the parallel part, or mark it and declare its bytes.",
        Objection::LevelsOffEarly { .. } => "Look for spinning waits or imbalance.",
        Objection::IgnoresMemoryLoad => "Look for a shared file, device or lock.",
        Objection::CopiesMismatch(_) => "Counters or --bytes would decide.",
    }
}

fn judge_later(folder: Option<&str>) -> String {
    let how = match folder.and_then(|folder| shlex::try_quote(folder).ok()) {
        Some(dir) => {
            format!("On the same nodes: {ON_EACH_NODE} --out {dir}/{} && memsat report {dir}", store::REFERENCE_FOLDER)
        }
        None => format!("Cache one first: {ON_EACH_NODE}"),
    };
    format!("No reference is measured inside a job. {how}")
}

impl Display for Advice {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let fixed = match self {
            Self::GetCounters(fix) => return write!(out, "For memory counters: {fix}."),
            Self::JudgeTheJobLater { folder } => &judge_later(folder.as_deref()),
            Self::UseFewerCores { path, enough, busy } => &format!(
                "The reference draws 90% of this bandwidth from {path} with {enough} cores, where the application keeps {busy} busy: try fewer, or move fewer bytes."
            ),
            Self::EnoughCores { enough, cores } => &format!("{enough} of {cores} cores give 90% of this speed."),
            Self::Answer(objection) => answer(*objection),
            Self::CheckARunThatEndsWell => "Check a run that ends well.",
            Self::GoInsideTheLauncher => "Put memsat inside the launcher, as in: srun memsat check --out DIR -- ./app",
            Self::DeclareBytes => "If you know how many bytes the run moves, give them with --bytes.",
            Self::TryScale => "`memsat check --scale -- COMMAND` finds out by experiment, in 20 to 50 reruns.",
            Self::MeasureAReference => {
                "Measure one with `memsat run --out DIR`, and give it to `memsat report` with --reference."
            }
            Self::UseThisKindsReference => "Give a --reference from this kind of node, or none.",
            Self::RenewTheReference => {
                "Measure a new one on the idle node with `memsat run --out DIR`, and give it to `memsat report` with --reference."
            }
            Self::UseAWholeNodesReference => "Give a --reference of the whole node.",
            Self::MeasureCorelessMemory => {
                "Give a --reference of the whole node; `memsat run --full` measures memory without cores."
            }
            Self::VerifyOrTrustCounters => "See `memsat doctor --verify`, or accept them with --trust-counters.",
            Self::StopOtherCounting => "Stop other tools that use the counters.",
            Self::RepeatOnAnIdleNode => "Repeat the check on a node that is otherwise idle.",
            Self::RepeatOnAllCores => {
                "If the domain has more cores, repeat the check with all of them, or give a --reference from such a run."
            }
            Self::SpreadOrMark => "Spread the ranks evenly, mark the hot loop as a region, or check a shorter run.",
            Self::LengthenRunOrLowerPhase => "Check a longer run, or lower --phase.",
            Self::MoreCoresWillNotHelp => {
                "More cores on this path will not help: move fewer bytes, or spread over more memory domains."
            }
            Self::DeclareInARegion => "Mark the hot loop as a region and declare its bytes there, or use --scale.",
            Self::DeclareOnlyMemoryBytes => {
                "Declare only the bytes that come from memory, on a problem well beyond the cache."
            }
            Self::CountersOrScale => "Counters or --scale would decide.",
            Self::CheckALongerRun => "Check a longer run.",
            Self::MarkALongerLoop => "Move the markers out to a longer loop.",
            Self::MakeTheCommandRepeatable => "It needs a command that can be repeated, and run beside itself.",
            Self::AllowTwoCores => "Allow at least two cores.",
            Self::RepeatThreeTimes => "Give --repeats 3.",
            Self::SendLess => "Send less between nodes, or use more ports.",
            Self::PlacePages => "Have each thread write its own data first, or run under `numactl --interleave=all`.",
        };
        out.write_str(fixed)
    }
}
