//! What a check's verdict rests on.

use crate::record::{Caveat, Evidence, Gap, Impossible, Lack, Objection, OtherLimit, Traffic};
use crate::report::wording::{domain_name, is_range};
use crate::text::{count, gbs, number, percent, some_of, volume};
use crate::thresholds::NOISY;
use std::fmt::{Display, Formatter, Result};

impl Display for Traffic {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let rate = gbs(self.gbs());
        match self {
            Self::Counted { source: Some(source), .. } => write!(out, "The node moved {rate} on average, {source}"),
            Self::Counted { source: None, .. } => write!(out, "The node moved {rate} on average, counted"),
            Self::Estimated { gbs } => {
                write!(out, "Its estimated traffic, with writes, is about {} GB/s", super::estimate::rough(*gbs))
            }
            Self::DeclaredForRun { bytes, .. } => {
                write!(out, "The run moves {} at {rate}, computed from the declared bytes", volume(*bytes))
            }
            Self::DeclaredForRegion { name, .. } => {
                write!(out, "Region '{name}' moves {rate}, computed from the declared bytes")
            }
        }
    }
}

impl Display for Lack {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::NoReference => write!(out, "but there is no reference to set it against"),
            Self::ForeignReference => write!(out, "but the reference is of other hardware"),
            Self::UnfitReference(flaw) => write!(out, "but the reference is not fit to judge by: {flaw}"),
            Self::OutsideReference => write!(out, "outside what the reference covers"),
            Self::UncheckedCounters => write!(out, "but the counters have not been checked against known traffic"),
            Self::FailedCounters => write!(out, "but the counters failed their self-check"),
        }
    }
}

impl Display for Caveat {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::OnlyAMean => "That is a mean, which could hide a saturated phase.",
            Self::NearLimit => "That is near the limit: real codes level off there.",
            Self::CacheServed => "The cache must have served much of it, or the count is wrong.",
            Self::MixUnknown => {
                "Whether that is full depends on its mix of reads and writes, and its spread over the paths."
            }
            Self::ShorterThanAPhase => "The run is shorter than a phase.",
            Self::BriefCalls => "Its calls are too brief to be timed across threads, so the rate may be lower.",
        })
    }
}

impl Display for Objection {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match *self {
            Self::FitsInCache => write!(out, "its data fits in the cache, which they compete for"),
            Self::OnlyInStartup => write!(out, "after its start-up too little to tell"),
            Self::NoPlateau => write!(out, "its speedup has no clear plateau"),
            Self::ReferenceNotSaturated => write!(out, "no fit reference saturated on these cores"),
            Self::IdleCores => write!(out, "idle cores flatten its speedup: a serial part, a lock or I/O"),
            Self::LevelsOffEarly { cores, reference_cores } => {
                write!(out, "it levels off at {}, before memory does at {reference_cores}", count(cores, "core"))
            }
            Self::IgnoresMemoryLoad => write!(out, "not to their memory load"),
            Self::CopiesMismatch(ratio) => {
                write!(out, "its copies slow each other by {} of what the plateau predicts", percent(ratio))
            }
        }
    }
}

impl Display for OtherLimit {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::IdleCores => "Its cores stand idle: look for a serial part, a lock or I/O.",
            Self::BusyWithoutGain => {
                "Its cores are busy without gain: look for spinning waits, imbalance or a falling clock."
            }
        })
    }
}

impl Display for Gap {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Failed { rank, status } => {
                let who = rank.map_or("The application".into(), |rank| format!("Rank {rank}"));
                write!(out, "{who} ended with status {status}, perhaps before its real work.")
            }
            Self::RankLost(rank) => write!(out, "Rank {rank} was not seen to end."),
            Self::Interrupted => write!(out, "The run was interrupted, perhaps before its real work."),
            Self::CutOff => write!(out, "The record ends before the run did: memsat was killed, or is still watching."),
            Self::Paused { seconds } => {
                write!(out, "The run, or a process of it, was stopped for {} s.", number(*seconds))
            }
            Self::WorkLeftOver => write!(out, "The command left work running when it ended, which was not watched."),
            Self::Delegated { program } => {
                write!(out, "The command ran {program}, whose work is out of memsat's sight.")
            }
            Self::RerunsDidLess { share } => {
                write!(
                    out,
                    "The reruns took at most {} of the first run's time, so they did not do the same work.",
                    percent(*share)
                )
            }
        }
    }
}

impl Display for Impossible {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match *self {
            Self::Speedup { cores, speedup } => write!(out, "{}× as fast on {cores} cores", number(speedup)),
            Self::FasterUnderLoad(factor) => {
                write!(out, "{}× as fast beside memory load or its copies as beside arithmetic", number(factor))
            }
        }
    }
}

/// The count that a speedup is against.
fn on(base: usize) -> String {
    if base == 1 { "one".into() } else { base.to_string() }
}

/// A further sentence, if there is one.
fn then(sentence: &Option<impl Display>) -> String {
    sentence.as_ref().map_or(String::new(), |sentence| format!(" {sentence}"))
}

impl Display for Evidence {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::NothingRan { error } => write!(out, "Nothing ran: {error}."),
            Self::NothingMeasured => {
                write!(out, "Nothing measured the application's memory traffic, so it may or may not saturate.")
            }
            Self::NotSeenWhole(gap) => gap.fmt(out),

            Self::Moved(traffic) => write!(out, "{traffic}."),
            Self::Unjudged(traffic, lack) => write!(out, "{traffic}, {lack}."),
            Self::OnPath { path, peak_share: 0.0, saturated_share: None, .. } => write!(out, "It does not use {path}."),
            Self::OnPath { path, ceiling_gbs, peak_share, saturated_share } => {
                match saturated_share {
                    Some(share) => write!(out, "It saturates {path} for {} of the run, at up to", percent(*share))?,
                    None => write!(out, "On {path} it reaches at most")?,
                }
                write!(out, " {} of the ceiling of {}", percent(*peak_share), gbs(*ceiling_gbs))?;
                if *peak_share > 1.0 + NOISY {
                    write!(
                        out,
                        " (over 100%: its mix or access pattern suits the memory better than the reference's)"
                    )?;
                }
                write!(out, ".")
            }
            Self::CountersGaveOut => write!(out, "The counters gave no value for part of the run."),
            Self::MemoryOutsideReference => {
                write!(
                    out,
                    "The application used memory that no fit reference covers, or no counter sees: another domain, HBM or CXL."
                )
            }
            Self::ForeignTraffic => write!(
                out,
                "Counters see the whole socket, and there was other load: over a tenth of the traffic may not be the application's."
            ),
            Self::AtOwnLimit(path) => write!(
                out,
                "The code draws all that its cores can from {path}, but the reference did not saturate with these cores, so the memory may have more to give."
            ),
            Self::NearCeiling(ceiling) => write!(
                out,
                "The traffic comes near the ceiling ({ceiling}), but its mix of reads and writes, where its pages are, or its shortest phases, are not known."
            ),
            Self::NearLimit { path, share } => write!(
                out,
                "It runs near the limit of {path}, at up to {} of the ceiling. Real codes level off there, so memory may well be what holds it back.",
                percent(*share)
            ),
            Self::PhasesTooShort => write!(out, "The traffic reaches the ceiling, but not for the length of a phase."),
            Self::CoreMisses { gbs: rate, saturated_share } => {
                write!(
                    out,
                    "The cores' last-level misses come to {}, an estimated lower bound on the traffic",
                    gbs(*rate)
                )?;
                match saturated_share {
                    Some(share) => write!(out, "; that alone reaches the ceiling for {} of the run.", percent(*share)),
                    None => write!(out, ", which cannot show that memory is not the limit."),
                }
            }

            Self::Estimated(finding) => finding.fmt(out),

            Self::Declared { traffic, path, ceiling, caveat } => {
                write!(out, "{traffic}: {}", percent(traffic.gbs() / ceiling.high))?;
                let at_most = percent(traffic.gbs() / ceiling.low);
                if is_range(*ceiling) && at_most != percent(traffic.gbs() / ceiling.high) {
                    write!(out, " to {at_most}")?;
                }
                write!(out, " of the ceiling of {path} ({ceiling}).{}", then(caveat))
            }
            Self::DeclaredButEndedEarly => {
                write!(out, "The declared bytes are those of a whole run, so they say nothing of this one.")
            }
            Self::RegionsCoverTooLittle => {
                write!(out, "The regions that declare their bytes cover too little of the run to decide for all of it.")
            }

            Self::ExperimentStopped { error } => write!(out, "The experiment stopped: {error}."),
            Self::ExperimentDisturbed => write!(
                out,
                "Other processes or a CPU quota held the experiment back, which flattens a speedup just as saturation does."
            ),
            Self::ExperimentVoid(ratio) => {
                write!(out, "The experiment is void: it ran {ratio}, which the same work cannot.")
            }
            Self::ExperimentWithoutRoom { base: 1 } => write!(out, "One core cannot show how the code scales."),
            Self::ExperimentWithoutRoom { base } => {
                write!(out, "The command takes at least {base} cores, which leaves too few for a copy beside it.")
            }
            Self::CountsRefused(counts) => {
                write!(out, "The command failed on these core counts, which are left out: {}.", some_of(counts))
            }
            Self::MostlyStartup { share } => write!(
                out,
                "It takes {} of a run to reach its full memory, and what follows that start-up is too short to judge.",
                percent(*share)
            ),
            Self::StartupLeftOut { seconds } => write!(
                out,
                "Those figures leave out a start-up of {} s, estimated as the time until it holds its memory.",
                number(*seconds)
            ),
            Self::Sleeps { busy_cores } => {
                write!(
                    out,
                    "It keeps only {} cores busy: it waits for something other than memory.",
                    number(*busy_cores)
                )
            }
            Self::StillScales { base, cores, speedup } => write!(
                out,
                "It runs {}× as fast on {} as on {}, and is still scaling.",
                number(*speedup),
                count(*cores, "core"),
                on(*base)
            ),
            Self::Reruns { base, cores, speedup, busy_cores, beside_memory, beside_copies } => write!(
                out,
                "On {cores} cores it runs {}× as fast as on {}, with {} busy. Against neighbours that only compute, a {}-core run takes {}× as long beside memory load, and {}× beside copies of itself.",
                number(*speedup),
                on(*base),
                number(*busy_cores),
                on(*base),
                number(*beside_memory),
                number(*beside_copies)
            ),
            Self::BelowPrediction { cores, speedup, predicted: [low, high] } => write!(
                out,
                "Its traffic would allow {low:.1} to {high:.1}× on {cores} cores, but it gained {speedup:.1}×, so something else holds it back."
            ),
            Self::SlowBesideAnything => {
                write!(out, "It slows down beside any neighbours, which may be the clock or one disturbed run.")
            }
            Self::CopiesDoNotSlow { copies, limit } => write!(
                out,
                "{copies} copies side by side do not slow each other, so memory has room for all of them.{}",
                then(limit)
            ),
            Self::Sensitive(objection) => write!(out, "The code is sensitive to its neighbours, but {objection}."),
            Self::LevelsOffWithReference { cores, reference_cores } => write!(
                out,
                "Its speedup levels off at {}, as the reference does at {reference_cores}, and copies of it slow each other to match.",
                count(*cores, "core")
            ),

            Self::Crowded { threads, cpus } => {
                let plural = if cpus.len() == 1 { "" } else { "s" };
                write!(out, "Its binding starves it: {threads} working threads take turns on CPU{plural} {cpus}.")
            }
            Self::OtherProcesses { cores } => {
                write!(out, "Other processes kept {} cores busy meanwhile.", number(*cores))
            }
            Self::ReferenceDiffers(differences) => {
                let differences: Vec<String> = differences.iter().map(ToString::to_string).collect();
                write!(out, "The reference differs from this run in {}.", differences.join("; "))
            }
            Self::PortFull { name, link_gbs, share, memory_cleared } => {
                let memory = if *memory_cleared { ", and the memory is not" } else { "" };
                write!(
                    out,
                    "The link of {name} ({}) is full for {} of the run{memory}.",
                    gbs(*link_gbs),
                    percent(*share)
                )
            }
            Self::CacheTraffic { l2_gbs, l3_gbs, near_plateau_gbs } => {
                let levels =
                    [l2_gbs.map(|rate| format!("L2 {}", gbs(rate))), l3_gbs.map(|rate| format!("L3 {}", gbs(rate)))];
                let remark = near_plateau_gbs.map(|plateau| {
                    format!("That is near the L3's own plateau of {}: the cache may be the full path.", gbs(plateau))
                });
                let levels = levels.into_iter().flatten().collect::<Vec<_>>().join(", ");
                write!(out, "Cache traffic, counted by the cores: {levels}.{}", then(&remark))
            }
            Self::PagesMisplaced { home, idle } => write!(
                out,
                "Nearly all pages are on {}, and {}'s memory is idle although threads run there.",
                domain_name(*home),
                domain_name(*idle)
            ),
        }
    }
}
