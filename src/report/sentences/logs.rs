//! What other tools' logs show.

use crate::record::logs::{EventValue, Fill, Imbalance, LogFinding, NetworkBar, PetscEvent, RateStanding};
use crate::text::{gbs, number, percent, size, some_of, volume};
use std::fmt::{Display, Formatter, Result};
use std::ops::RangeInclusive;

fn microseconds(seconds: f64) -> String {
    format!("{} µs", number(1e6 * seconds))
}

fn span(mbs: &RangeInclusive<f64>) -> String {
    let high = gbs(mbs.end() / 1e3);
    if mbs.start() == mbs.end() { high } else { format!("{} to {high}", number(mbs.start() / 1e3)) }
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
            Self::PartlyCached => {
                "memory may be saturated, unless the cache still held these small vectors from the call before"
            }
            Self::Perhaps => "that may be the limit, as another tool's log gives the ceiling only as a range",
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
            ". Its vectors, about {vectors} per rank, and all that a rank touches between two calls may largely fit in cache, so this need not be memory bandwidth and gives no verdict on memory."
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
            Self::OnlyFirstRead => write!(out, "The file holds more than one log; only the first was read."),
            Self::NoEvents => write!(
                out,
                "The log has no events, so it shows neither rates nor imbalance. Give the whole output of a run that uses PETSc's vectors or solvers."
            ),
            Self::Reformatted => write!(
                out,
                "Its numbers are not as its program wrote them, as after a spreadsheet has grouped their digits; give the original file."
            ),
            Self::SumOverNodes(nodes) => {
                write!(out, "The rates are sums over {nodes} nodes, and not those of one node's memory.")
            }
            Self::MaySpanNodes { ranks } => write!(
                out,
                "The rates are sums over as many as {ranks} ranks, which may span several nodes. A line such as nodes=1 in the log would say."
            ),
            Self::RunsDiffer { factor } => write!(
                out,
                "Runs with the same threads differ {}-fold, so they may differ in a setting that the log does not show.",
                number(*factor)
            ),
            Self::ChannelNotCounted => write!(
                out,
                "A channel reads -1: pcm has no count of it. Unless that channel is empty, the total is a lower bound."
            ),
            Self::BusiestSocket { traffic, share } => write!(
                out,
                "Socket {} has {} of the traffic, {}. Its memory may be full even if the node's total is low.",
                traffic.socket,
                percent(*share),
                gbs(traffic.mbs / 1e3)
            ),
            Self::NumaMatrix { options, local, remote } => {
                let rates = [(local, "local"), (remote, "remote")];
                let parts = rates
                    .iter()
                    .filter_map(|(mbs, place)| Some(format!("{} from {place} memory", span(mbs.as_ref()?))));
                let options = options.as_ref().map_or(String::new(), |options| format!(" (with {options})"));
                write!(out, "One NUMA node's cores get {}{options}.", Vec::from_iter(parts).join(", and "))
            }
            Self::ReferenceOfGpu => {
                write!(out, "The reference is of a GPU and says nothing of the host's memory, so it was not used.")
            }
            Self::PartHasNoCeiling => {
                write!(out, "A part of the traffic cannot be set against the reference, so that was not used.")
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
            Self::NoBandwidthRows => write!(
                out,
                "It has no bandwidth rows; run likwid-perfctr with -g MEM, or on Zen 3 with -g MEM1 -g MEM2."
            ),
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
                    "The elapsed time is missing, so the counts give no rate. Give it with --seconds, or run perf with -e duration_time or -I."
                )
            }
            Self::OneDirection => write!(out, "Only one direction was counted, so the total is a lower bound."),
            Self::SomeNotCounted => {
                write!(out, "perf could not count some of the memory events, so the total is a lower bound.")
            }
            Self::SomeSockets => {
                write!(out, "perf was given a list of CPUs, so only their sockets were counted, which may not be all.")
            }
            Self::EventRepeated => write!(out, "An event is listed more than once; only its lowest count was taken."),
            Self::SeveralRuns => {
                write!(out, "The file holds more than one run. That is the first; the table has them all.")
            }
            Self::NamedChannels { channels, are_a_part: true } => write!(
                out,
                "It is that of {} alone: only some of the channels, and not the whole node.",
                some_of(channels)
            ),
            Self::NamedChannels { channels, are_a_part: false } => write!(
                out,
                "That is what {} counted. If the node has more of these, it is only a part.",
                some_of(channels)
            ),
            Self::NoValue(metrics) => write!(
                out,
                "LIKWID gave nil or no number for: {}. Their counters could not be read; `memsat doctor` on that machine may say why.",
                some_of(metrics)
            ),
            Self::BusiestPhase { phase, phases } => write!(
                out,
                "{} runs at {} for {} s, from {:.1} s on.",
                if *phases == 1 { "One phase".into() } else { format!("The busiest of {phases} phases") },
                gbs(phase.mbs / 1e3),
                number(phase.seconds),
                phase.start_s
            ),
            Self::AgainstCeiling { gbs: rate, ceiling } => write!(
                out,
                "{} is {} to {} of the whole node's ceiling in the reference. One full NUMA domain may hide in that sum.",
                gbs(*rate),
                percent(rate / ceiling.high),
                percent(rate / ceiling.low)
            ),
            Self::MeanOfSamples { samples, highest_mbs } => {
                write!(out, "That is the mean of {samples} samples; the highest is {}.", gbs(highest_mbs / 1e3))
            }
            Self::BesideHbm(mbs) => write!(out, "That is the DDR memory's; the HBM moves another {}.", gbs(mbs / 1e3)),
            Self::MetricsOverIntervals => write!(
                out,
                "These are perf's own rates, and perf 6.1 adds the earlier intervals to each. To be sure, run it without --metric-only."
            ),
            Self::NoPeakRows => write!(out, "It has no peak bandwidths; run `mlc --max_bandwidth`, or `mlc` alone."),
            Self::NarrowedBy(option) => write!(
                out,
                "MLC ran with {option}, which chooses CPUs or buffers, so these may not be the rates of the whole node's memory."
            ),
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
            Self::GpuRate(rate) => rate.fmt(out),
            Self::GpuCopies { event, bytes, seconds, reference_seconds, is_mostly_latency } => write!(
                out,
                "One {event} moves {} in {}, where the reference would need about {}.{}",
                volume(*bytes),
                microseconds(*seconds),
                microseconds(*reference_seconds),
                if *is_mostly_latency {
                    " That is latency and not bandwidth: only fewer copies would help."
                } else {
                    ""
                }
            ),
            Self::GpuUntimed => write!(out, "Most GPU events have no times; rerun with -log_view_gpu_time."),
        }
    }
}
