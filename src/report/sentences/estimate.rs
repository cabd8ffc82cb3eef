//! What samples of an application say.

use crate::record::{
    Bound, BoundShare, Estimate, Estimated, KernelLimit, KnownLoop, PredictedSpeedup, Refused, Unmeasured,
};
use crate::report::wording::speedups;
use crate::text::{count, gbs, number, percent};
use crate::thresholds::SLOWER;
use std::fmt::{Display, Formatter, Result};

impl Display for Bound {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::Bandwidth => "memory bandwidth",
            Self::CoreBandwidth => "the cores' bandwidth",
            Self::Latency => "memory latency",
            Self::Compute => "computing",
            Self::Waiting => "waiting",
            Self::Idle => "idle, serial or kernel",
            Self::Unknown => "unknown",
        })
    }
}

/// For a narrow column.
pub fn in_a_word(bound: Bound) -> &'static str {
    match bound {
        Bound::Bandwidth | Bound::CoreBandwidth => "bandwidth",
        Bound::Latency => "latency",
        Bound::Compute => "compute",
        Bound::Waiting => "waiting",
        Bound::Idle => "kernel",
        Bound::Unknown => "unknown",
    }
}

fn plain_title(bound: Bound) -> &'static str {
    match bound {
        Bound::Bandwidth | Bound::CoreBandwidth => "Memory-bound",
        Bound::Latency => "Latency-bound",
        Bound::Compute => "Compute-bound",
        Bound::Waiting => "Mostly waiting",
        Bound::Idle => "Mostly idle, serial or in the kernel",
        Bound::Unknown => "What bounds it is not known",
    }
}

/// Such as "40% in the kernel".
fn time_share(BoundShare { bound, share }: BoundShare) -> String {
    let what = match bound {
        Bound::Bandwidth | Bound::CoreBandwidth => "bandwidth",
        Bound::Latency => "latency",
        Bound::Compute => "computing",
        Bound::Waiting => "waiting",
        Bound::Idle => "idle, serial or kernel",
        Bound::Unknown => "unknown",
    };
    format!("{} {what}", percent(share))
}

/// An estimate has two digits at most.
pub fn rough(gbs: f64) -> String {
    if gbs < 9.95 { format!("{gbs:.1}") } else { number(gbs.round()).trim_end_matches(".0").into() }
}

/// The answer on a run's bound, wherever it is given. `is_partly` if that is the bound of under half of its time.
pub fn title(bound: Bound, is_partly: bool, is_borderline: bool) -> &'static str {
    match bound {
        _ if is_borderline => "Near the line between memory-bound and compute-bound",
        _ if !is_partly => plain_title(bound),
        Bound::Bandwidth | Bound::CoreBandwidth => "Partly memory-bound",
        Bound::Latency => "Partly latency-bound",
        Bound::Compute => "Partly compute-bound",
        Bound::Waiting => "Partly waiting",
        Bound::Idle => "Partly idle, serial or in the kernel",
        Bound::Unknown => "What bounds it is only partly known",
    }
}

pub fn title_of(bound: Bound, estimate: &Estimate) -> &'static str {
    title(bound, estimate.is_only_partly(bound), estimate.is_borderline)
}

pub fn headline(program: &str, bound: Bound, estimate: &Estimate) -> String {
    let mixed = Vec::from_iter(estimate.mixed_bounds(bound).into_iter().map(time_share));
    let shares = if mixed.is_empty() { String::new() } else { format!(" Its time is {}.", mixed.join("; ")) };
    let start = format!("{}: {program}", title_of(bound, estimate));
    let cores = estimate.busy_cores.round() as usize;
    if cores == 0 {
        return format!("{start} keeps {:.1} cores busy.{shares}", estimate.busy_cores);
    }
    let [low, high] = [estimate.low, estimate.high].map(rough);
    let rate = match estimate.loaded_gbs {
        None => format!("between {low} and {high} GB/s (estimated)"),
        Some(..0.05) => format!("at most {} GB/s (estimated)", rough(estimate.high.max(0.1))),
        Some(gbs) => format!("{} GB/s ({low} to {high}, estimated)", rough(gbs)),
    };
    let who = if cores == 1 { "it" } else { "they" };
    let of_cores = estimate.of_cores.filter(|&share| share >= 0.01 && estimate.loaded_gbs >= Some(0.05));
    let of_cores = of_cores.map_or(String::new(), |share| format!(", {} of what {who} can", percent(share)));
    let writes =
        estimate.written_gbs.filter(|&gbs| gbs > 0.05 && Some(gbs) > estimate.loaded_gbs.map(|it| SLOWER * it));
    let writes = writes.map_or(String::new(), |gbs| format!(" It writes {} GB/s.", rough(gbs)));
    format!("{start} loads {rate} on {}{of_cores}.{writes}{shares}", count(cores, "core"))
}

impl Display for Unmeasured {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::NotSampled => "its threads had only just started, ran too briefly, or could not be sampled",
            Self::CodeNotRead => {
                "its process ended or replaced its code before that was read, or the run has over 128 files or 4,096 functions"
            }
            Self::NoBurst => "its rate was not measured at about that time",
            Self::NotWatched => "no watchpoints were armed while it ran, as in a brief process, under a debugger, or without debug registers",
            Self::FewHits => "too few of its accesses were caught; a longer run narrows the range",
            Self::NotFollowed => "it ranges over more data than the cache holds, at a rate that the samples do not show",
            Self::OnlyPages => "touched pages give only a lower bound",
            Self::NearFullPath => "it loads little, but may be queueing for a memory that is nearly full",
        })
    }
}

impl Display for Refused {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Error(number) => {
                write!(out, "the kernel refuses timer samples ({})", std::io::Error::from_raw_os_error(*number).kind())
            }
            Self::Limit(KernelLimit::Paranoid) => write!(out, "kernel.perf_event_paranoid forbids timer samples"),
            Self::Limit(KernelLimit::LockedMemory) => write!(out, "no locked memory is left for timer samples"),
            Self::Limit(KernelLimit::SampleRate) => {
                write!(out, "kernel.perf_event_max_sample_rate is too low for timer samples")
            }
        }
    }
}

pub fn how_to_allow(refused: Refused) -> &'static str {
    match refused {
        Refused::Limit(KernelLimit::Paranoid) => "As root: sysctl kernel.perf_event_paranoid=2",
        Refused::Error(libc::EPERM) => "Start the container with: --cap-add PERFMON",
        Refused::Error(libc::EACCES) => {
            "They need kernel.perf_event_paranoid at 2 or less, and perf_event allowed in SELinux or AppArmor."
        }
        Refused::Error(_) => "They need a kernel with perf_event_open, on x86-64 or aarch64, and no emulator.",
        Refused::Limit(KernelLimit::LockedMemory) => {
            "End your other profilers, or raise `ulimit -l` or kernel.perf_event_mlock_kb."
        }
        Refused::Limit(KernelLimit::SampleRate) => "As root: sysctl kernel.perf_event_max_sample_rate=25000",
    }
}

/// `cores` are those of `domain`.
pub fn prediction(estimate: &Estimate, cores: usize, domain: &str) -> String {
    match (estimate.fills_at_cores, estimate.fills_range) {
        (Some(at), Some([fewest, most])) if fewest < most => {
            format!("It would stop gaining at about {at} ({fewest} to {most}) of the {cores} cores of {domain}.")
        }
        (Some(at), _) => format!("It would stop gaining at about {at} of the {cores} cores of {domain}."),
        (None, Some([fewest, _])) => {
            format!("It would probably not fill {domain}; at the estimate's upper end, {fewest} cores would.")
        }
        (None, None) => format!("Even on all {cores} cores, it would not fill the memory of {domain}."),
    }
}

/// The last point of the scaling curve.
pub fn scaling(last: PredictedSpeedup, is_upper_bound: bool) -> String {
    let cores = count(last.cores, "core");
    match is_upper_bound {
        true => format!("As an upper bound, {cores} would run it {} as fast as one.", speedups(last.high, last.high)),
        false => format!("{cores} would run it {} as fast as one.", speedups(last.low, last.high)),
    }
}

impl Display for Estimated {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::NoMethod(refused) => write!(
                out,
                "The traffic cannot be estimated here: {refused}, and the marks on referenced pages failed their self-check."
            ),
            Self::ByPages(refused) => write!(
                out,
                "Since {refused}, traffic is estimated from touched pages, without functions or an upper end. {}",
                how_to_allow(*refused)
            ),
            Self::NoWatchpoints(failed) => {
                match failed {
                    None => write!(out, "This machine gives no hardware watchpoints")?,
                    Some((kind, ratio)) => {
                        let name = match kind {
                            KnownLoop::Stream => "stream",
                            KnownLoop::RandomReads => "random reads",
                            KnownLoop::InCache => "loop in the cache",
                        };
                        write!(
                            out,
                            "Watchpoints failed their self-check, with {} of the bytes of memsat's own {name}",
                            percent(*ratio)
                        )?;
                    }
                }
                write!(out, ", so timer samples give the functions' time, but not their traffic.")
            }
            Self::Unmeasured { share } => write!(
                out,
                "For {} of the run, too much of its traffic was not measured to rule saturation out.",
                percent(share.min(1.0))
            ),
            Self::FailedSelfCheck(Some(ratio)) => write!(
                out,
                "There is no estimate: samples of memsat's own triad showed {} of its known traffic.",
                percent(*ratio)
            ),
            Self::FailedSelfCheck(None) => {
                write!(out, "There is no estimate: memsat's own triad could not be sampled.")
            }
            Self::TooBrief => write!(out, "The run was too brief to be sampled."),
            Self::HardlyRuns => write!(out, "It hardly uses a core."),
            Self::UnderOneCore { gbs: rate, core_gbs } => write!(
                out,
                "Its estimated traffic is typically {} GB/s at most, where one core alone read {}.",
                rough(rate.max(0.1)),
                gbs(*core_gbs)
            ),
            Self::Under { path, ceiling, share } => write!(
                out,
                "Even the upper end of its estimated traffic is typically no more than {} of the ceiling of {path} ({ceiling}, for its mix of reads and writes).",
                percent(share.max(0.01))
            ),
            Self::Full { path, ceiling, share, slowdown, saturated_share } => write!(
                out,
                "For {} of the run its estimated traffic is about {} of the ceiling of {path} ({ceiling}), and memsat's own reads beside it took {}× as long as alone.",
                percent(*saturated_share),
                percent(share.min(1.0)),
                number(*slowdown)
            ),
            Self::Unconfirmed { path, share, slowdown } => {
                write!(out, "Its estimated traffic is {} of the ceiling of {path}, but ", percent(share.min(1.0)))?;
                match slowdown {
                    Some(it) => write!(
                        out,
                        "memsat's own reads beside it took only {}× as long as alone, so the estimate may be too high.",
                        number(*it)
                    ),
                    None => write!(out, "an estimate alone may be too high."),
                }
            }
            Self::Unexplained { slowdown } => write!(
                out,
                "Its estimated traffic is low, but memsat's own reads beside it took {}× as long as alone, as they would on a full memory.",
                number(*slowdown)
            ),
            Self::BesideOtherLoad => write!(
                out,
                "Its estimated traffic is near the ceiling, but other processes may be what fills the memory."
            ),
            Self::Wide { path, low, high } => write!(
                out,
                "Its estimated traffic lies between {} and {} of the ceiling of {path}.",
                percent(*low),
                percent(*high)
            ),
        }
    }
}
