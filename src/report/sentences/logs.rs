//! What other tools' logs show.

use crate::record::logs::{EventValue, Fill, Imbalance, LogFinding, LogKind, NetworkBar, PetscEvent, RateStanding};
use crate::text::{gbs, number, percent, size, some_of, volume};
use std::fmt::{Display, Formatter, Result};

fn microseconds(seconds: f64) -> String {
    format!("{} µs", number(1e6 * seconds))
}

fn listed(events: &[EventValue], unit: fn(f64) -> String) -> String {
    some_of(&Vec::from_iter(events.iter().map(|it| format!("{} ({})", it.event, unit(it.value)))))
}

impl Display for NetworkBar {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let verdict = if self.missed { "slow: a sound network stays under" } else { "in order: under" };
        write!(
            out,
            "which is {verdict} about {}. It is a rough hint at latency, from a few calls.",
            microseconds(self.seconds)
        )
    }
}

impl Display for Fill {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::Impossible => "the cache must serve part of it, or the node count is wrong",
            Self::Saturated => "memory is saturated",
            Self::AtOwnLimit => {
                "it draws all that the reference's cores could, though the reference did not show saturation"
            }
            Self::Perhaps => "that may be the limit, as a STREAM log leaves its write-allocate traffic open",
            Self::Below => "it does not saturate memory; look at the ranks' placement and number",
        })
    }
}

fn event_rate(out: &mut Formatter, event: &str, rate: f64, vector_bytes: f64, standing: RateStanding) -> Result {
    let vectors = volume(vector_bytes);
    write!(out, "{event} moves {} over all ranks, computed from its flop rate", gbs(rate))?;
    match standing {
        RateStanding::OnGpu => write!(out, ", but on the GPU: this is not the host's memory bandwidth."),
        RateStanding::InCache => write!(
            out,
            ". Its vectors, about {vectors} per rank, fit in cache, so this is not memory bandwidth and gives no verdict on memory."
        ),
        RateStanding::NoReference => write!(
            out,
            ", on vectors of {vectors} per rank. Give --reference and --nodes to see whether that saturates memory."
        ),
        RateStanding::NodesUnknown => {
            write!(out, ". The log does not say how many nodes ran; give --nodes to set it against the reference.")
        }
        RateStanding::Unfit(flaw) => write!(out, ". The reference is not fit to judge by: {flaw}."),
        RateStanding::Against { reference_gbs, fill } => {
            write!(out, ": {} of the reference ({}), so {fill}.", percent(rate / reference_gbs), gbs(reference_gbs))
        }
    }
}

fn imbalanced(out: &mut Formatter, kind: Imbalance, events: &[PetscEvent]) -> Result {
    let describe = |it: &PetscEvent| {
        let [time, flop] = [it.time_ratio, it.flop_ratio].map(|ratio| ratio.unwrap_or(0.0));
        format!("{} (time ratio {time:.1}, flop ratio {flop:.1})", it.name)
    };
    let events = some_of(&Vec::from_iter(events.iter().map(describe)));
    match kind {
        Imbalance::WithoutCommunication => write!(
            out,
            "Imbalanced without communication: {events}. The ranks do equal work at unequal speed: slow or shared cores, or more ranks on one memory domain than another. Run `memsat cores` at the top of the job script."
        ),
        Imbalance::Partition => {
            write!(out, "Unevenly partitioned: {events}. Their time follows their work; rebalance the partition.")
        }
        Imbalance::Waiting => write!(
            out,
            "Waiting for other ranks: {events}. This shows imbalance in earlier work more often than a slow network."
        ),
    }
}

impl Display for LogFinding {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::OnlyFirstRead(kind) => {
                let what = match kind {
                    LogKind::Stream => "`make streams`",
                    LogKind::Petsc => "log",
                    LogKind::Likwid | LogKind::Perf | LogKind::Dimms => "run",
                };
                write!(out, "The file holds more than one {what}; only the first was read.")
            }
            Self::FailedValidation => write!(out, "A run failed its own validation, so its rates mean nothing."),
            Self::RateOfOneProcess => {
                write!(out, "HPC Challenge gives the rate of one process; multiply it by the processes on the node.")
            }
            Self::SmallArrays { bytes } => {
                write!(out, "Arrays of {} may partly fit in cache, which raises the rates.", size(*bytes))
            }
            Self::SmallWorkingSet { under_bytes } => {
                write!(
                    out,
                    "A working set under {} may fit in cache, and its rate is not the memory's.",
                    size(*under_bytes)
                )
            }
            Self::CountersGaveNothing => {
                write!(out, "The memory counters gave nothing, so their zeros are no measurement.")
            }
            Self::ImpossibleCounts => write!(out, "Some counts are physically impossible; suspect the counters."),
            Self::NoBandwidthRows => write!(out, "It has no bandwidth rows; run likwid-perfctr with -g MEM."),
            Self::BusiestRegion { first, busiest, mbs } => {
                write!(out, "That is region '{first}'; '{busiest}' draws the most, {}.", gbs(mbs / 1e3))
            }
            Self::PerfCouldNotCount => {
                write!(out, "perf could not count its events; `memsat doctor` on that machine says why.")
            }
            Self::NoMemoryEvents => write!(
                out,
                "It has no counts of the memory reads and writes that memsat knows, such as uncore_imc/cas_count_read/."
            ),
            Self::NoElapsedTime => {
                write!(
                    out,
                    "The elapsed time is missing, so the counts give no rate. With -x, add -e duration_time or -I."
                )
            }
            Self::OneDirection => write!(out, "Only one direction was counted, so the total is a lower bound."),
            Self::DebugBuild => {
                write!(out, "PETSc was built for debugging, which slows it; time a build with --with-debugging=no.")
            }
            Self::ComplexScalars => {
                write!(out, "The scalars are complex or extended, so flop rates are not converted to bandwidth.")
            }
            Self::EventRate { event, gbs, vector_bytes, standing } => {
                event_rate(out, event, *gbs, *vector_bytes, *standing)
            }
            Self::Imbalanced(kind, events) => imbalanced(out, *kind, events),
            Self::Barrier { seconds, ranks: Some(ranks), bar: Some(bar) } => {
                write!(out, "A barrier over {ranks} ranks takes {}, {bar}", microseconds(*seconds))
            }
            Self::Barrier { seconds, .. } => {
                write!(out, "A barrier takes {}; give --ranks to have that judged.", microseconds(*seconds))
            }
            Self::EmptySend { seconds, bar } => write!(out, "A zero-size send takes {}, {bar}", microseconds(*seconds)),
            Self::GpuWaits(events) => write!(
                out,
                "The overall rate is far under the GPU's own for {}: the rest goes to copies, messages and launches.",
                listed(events, percent)
            ),
            Self::GpuLaunchBound(events) => write!(
                out,
                "Calls are so short that launch latency rules for {}; give each GPU a larger problem.",
                listed(events, microseconds)
            ),
            Self::GpuUntimed => write!(out, "Most GPU events have no times; rerun with -log_view_gpu_time."),
        }
    }
}
