//! What to do after a check.

use super::estimate::how_to_allow;
use crate::record::{Advice, Objection, store};
use crate::text::{number, percent, some_of};
use crate::thresholds::KNEE_SHARE;
use std::fmt::{Display, Formatter, Result};

const ON_EACH_NODE: &str = "srun --ntasks-per-node=1 --cpu-bind=none memsat run";

fn answer(objection: Objection) -> &'static str {
    match objection {
        Objection::FitsInCache => "Try a problem several times the cache's size.",
        Objection::OnlyInStartup => "Lengthen the work that follows, or mark it and declare its bytes.",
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
                "The reference draws {} of this bandwidth from {path} with {enough} cores, where the application keeps {busy} busy: try fewer, or move fewer bytes.",
                percent(KNEE_SHARE)
            ),
            Self::EnoughCores { enough, cores } => {
                &format!("{enough} of {cores} cores give {} of this speed.", percent(KNEE_SHARE))
            }
            Self::LookAtPhase { start_seconds, end_seconds, phases } => {
                let which = if *phases == 1 {
                    "The saturated phase".into()
                } else {
                    format!("The longest of {phases} saturated phases")
                };
                &format!(
                    "{which} ran from {} s to {} s: look at what the application does then.",
                    number(*start_seconds),
                    number(*end_seconds)
                )
            }
            Self::UseIdleSockets(sockets) => &format!(
                "Socket{} {} sat idle meanwhile: spread the threads or ranks over all sockets (OMP_PROC_BIND=spread, mpirun --map-by socket).",
                if sockets.len() == 1 { "" } else { "s" },
                some_of(sockets)
            ),
            Self::AllowCores(cores) => &format!("Allow at least {cores} cores of one NUMA domain."),
            Self::Answer(objection) => answer(*objection),
            Self::AllowSampling(refused) => how_to_allow(*refused),
            Self::CheckARunThatEndsWell => "Check a run that ends well.",
            Self::CheckARunWithoutPause => "Check a run that is not paused.",
            Self::WaitForChildren => "Give --wait-children, or check the program that does the work.",
            Self::MakeRerunsDoTheWork => {
                "Have the command remove its results, checkpoints or caches first, so that each run does all the work."
            }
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
            Self::RepeatOnAllCores => "Repeat the check with all cores allowed, or give a --reference from such a run.",
            Self::TryFewerCores => {
                "Run it on a quarter fewer cores, or with --scale: if it is hardly slower, memory is its limit."
            }
            Self::SpreadOrMark => "Spread the ranks evenly, mark the hot loop as a region, or check a shorter run.",
            Self::LengthenRunOrLowerPhase => "Check a longer run, or lower --phase.",
            Self::DeclareInARegion => "Mark the hot loop as a region and declare its bytes there, or use --scale.",
            Self::DeclareOnlyMemoryBytes => {
                "Declare only the bytes that come from memory, on a problem well beyond the cache."
            }
            Self::DeclareTheMix => {
                "State reads and writes apart: --bytes read=SIZE,write=SIZE, or MEMSAT_MARKER_READ_WRITE."
            }
            Self::CountersOrScale => "Counters or --scale would decide.",
            Self::CheckALongerRun => "Check a longer run.",
            Self::MarkALongerLoop => "Move the markers out to a longer loop.",
            Self::MakeTheCommandRepeatable => "It needs a command that can be repeated, and run beside itself.",
            Self::GiveCounts => "Give the counts that the command accepts, as in --cores 1,4,9,16.",
            Self::SteadyTheRuns => "Give every run the same work, on an idle node, with more --repeats.",
            Self::LengthenTheWork => "Give it more iterations, so that the work outlasts the start-up.",
            Self::DeclareBytesOrCount => {
                "The domain has no more cores to show a plateau with; --bytes or counters would tell more."
            }
            Self::RepeatThreeTimes => "Give --repeats 3.",
            Self::BindWider => {
                "Give each thread a CPU: mpirun --bind-to none or --map-by slot:PE=THREADS, or srun --cpus-per-task=THREADS."
            }
            Self::SendLess => "Send less between nodes, or use more ports.",
            Self::PlacePages => "Have each thread write its own data first, or run under `numactl --interleave=all`.",
        };
        out.write_str(fixed)
    }
}
