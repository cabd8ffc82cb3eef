//! Reasons to read results with care, each with what to do where there is something.

use crate::record::{AllowedPart, Concern, MissingEvidence, Warning};
use crate::report::wording::{domain_name, domain_names};
use crate::text::{gbs, number, percent, size, some_of};
use std::fmt::{Display, Formatter, Result};

const DIMMS: &str = "check the DIMM population with `sudo dmidecode -t memory`";

fn remedied(made_good: &bool) -> &'static str {
    if *made_good { " The results come from undisturbed samples only." } else { "" }
}

impl Display for Warning {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}{}", if self.of_reference { "In the reference's run: " } else { "" }, self.text)
    }
}

impl Display for AllowedPart {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{} of the {} cores of {}", self.cores, self.domain_cores, domain_name(self.domain))
    }
}

impl Display for Concern {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Modelled => write!(out, "This is a modelled node: none of its figures is a measurement."),
            Self::InCache { cause, array_bytes } => write!(
                out,
                "Because of {}, the arrays ({}) are under four times the cache: results may be the cache's, not the memory's.",
                cause.map_or("--size".into(), |limit| limit.to_string()),
                size(*array_bytes)
            ),
            Self::PartialDomain { parts } => write!(
                out,
                "Only {} could be used, so the results, above all those that join domains, may be below what the memory can do.",
                some_of(parts)
            ),
            Self::PagesNotPlaced { node } => {
                write!(out, "The pages could not be put on NUMA node {node}, so its column of the matrix is empty.")
            }
            Self::NoMarkers { error } => write!(out, "Marked regions cannot be reported: {error}."),
            Self::LeftoverProcesses { count } => write!(
                out,
                "Processes outlived the application ({count} in all), and were left to run unwatched; --wait-children waits for them."
            ),
            Self::MarkersNotLoaded => write!(
                out,
                "A process loaded LIKWID's library, which the command did not show; give --markers to get its regions."
            ),
            Self::ReferenceOutdated { speed } => write!(
                out,
                "In a brief test this node reached {} of the given reference's rate; leave --reference out to have a new one measured.",
                percent(*speed)
            ),
            Self::RegionsDropped => write!(
                out,
                "Some regions are missing or incomplete: the limit is 16,384 regions, and 131,072 pairs of region and thread."
            ),
            Self::OneRankCounted => write!(out, "The core counters followed only one rank of this node."),
            Self::EvidenceMissing { what: MissingEvidence::Experiment, error } => {
                write!(out, "There is no experiment: {error}.")
            }
            Self::EvidenceMissing { what: MissingEvidence::Roofs, error } => {
                write!(out, "The roofline has no roofs: {error}.")
            }
            Self::EvidenceMissing { what: MissingEvidence::Reference, error } => {
                write!(out, "There is no reference: {error}.")
            }
            Self::NotCached { error } => {
                write!(out, "The reference is not kept for next time: {error}. --reference takes a saved one.")
            }
            Self::TopologyAssumed => write!(out, "sysfs is hidden, so one socket with one thread per core is assumed."),
            Self::VirtualMachine => write!(
                out,
                "This is a virtual machine: its pinning and topology are virtual, and its neighbours share the memory."
            ),
            Self::Governor { name } => write!(
                out,
                "The CPU governor is '{name}', so the clock may vary: `sudo cpupower frequency-set -g performance`."
            ),
            Self::HugePagesOff => write!(
                out,
                "Transparent huge pages are off, which lowers bandwidth: `echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled`."
            ),
            Self::NumaBalancing => {
                write!(
                    out,
                    "NUMA balancing is on, and adds page faults to a run: `sudo sysctl kernel.numa_balancing=0`."
                )
            }
            Self::CpuQuota { cores } => write!(
                out,
                "A CPU quota allows only {} cores; throttling flattens a curve just as saturation does, so no more threads than that are used. Use a cpuset instead.",
                number(*cores)
            ),
            Self::OtherLoad { cores, made_good } => {
                write!(out, "Other processes kept {} cores busy meanwhile.{}", number(*cores), remedied(made_good))
            }
            Self::StealTime { share, made_good } => {
                write!(out, "The hypervisor took {} of the CPUs' time.{}", percent(*share), remedied(made_good))
            }
            Self::Throttled { made_good: false } => {
                write!(out, "The CPU quota throttled the run, so its rates are too low.")
            }
            Self::Throttled { made_good } => write!(out, "The CPU quota throttled the run.{}", remedied(made_good)),
            Self::DeadChannel { socket, live, expected } => write!(
                out,
                "Socket {socket} has traffic on only {live} of its {expected} memory channels: a DIMM may be missing; {DIMMS}."
            ),
            Self::UnevenChannels { socket, least_gbs, most_gbs } => write!(
                out,
                "Socket {socket}'s memory channels are unevenly loaded, from {} to {}; {DIMMS}.",
                gbs(*least_gbs),
                gbs(*most_gbs)
            ),
            Self::SocketsDiffer { live } => {
                write!(out, "The sockets differ in live memory channels ({}); {DIMMS}.", some_of(live))
            }
            Self::SelfCheckFailed { diagnosis } => write!(
                out,
                "Counter self-check failed. {diagnosis} Its counts are shown, but give no verdict without --trust-counters."
            ),
            Self::RemotePages { numa, local_share } => write!(
                out,
                "Only {} of NUMA domain {numa}'s pages are local; it may be full, or a memory policy or cpuset may point elsewhere.",
                percent(*local_share)
            ),
            Self::SmallPages { huge_share } => {
                write!(
                    out,
                    "Only {} of the arrays are on huge pages, which can lower the results.",
                    percent(*huge_share)
                )
            }
            Self::Noise { spread } => {
                write!(out, "Samples typically vary by {}; repeat the run on a quiet node.", percent(*spread))
            }
            Self::Clock { from_ghz, to_ghz } => write!(
                out,
                "The estimated clock fell from {from_ghz:.1} to {to_ghz:.1} GHz during the sweep, so part of a lost speedup may be the clock's."
            ),
            Self::UnfitReference { flaw, domains } => {
                write!(out, "The reference of {} is of no use as a ceiling: {flaw}.", domain_names(domains))
            }
        }
    }
}
