//! What things are called.

use crate::measure::Activity;
use crate::record::{
    Ceiling, Difference, Hardware, MemoryKind, MemoryLimit, PathName, ReferenceSource, Setting, Source, Task,
};
use crate::report::wording::{domain_name, is_range};
use crate::text::{count, gbs, number, size};
use std::fmt::{Display, Formatter, Result};

impl Display for Source {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::Controller => "counted by the memory controllers",
            Self::Guessed => "counted by events guessed from their names",
            Self::User => "counted by the events given with --event",
            Self::Resctrl => "estimated by resctrl's bandwidth monitoring",
            Self::CoreMisses => "estimated from last-level misses, a lower bound",
        })
    }
}

impl Display for MemoryKind {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::Hbm => "HBM",
            Self::Cxl => "CXL memory",
            Self::Persistent => "persistent memory",
            Self::Gpu => "GPU memory",
        })
    }
}

impl Display for MemoryLimit {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::Available => "the memory available",
            Self::Cgroup => "the cgroup's memory limit",
            Self::AddressSpace => "the address-space limit (ulimit -v)",
            Self::Data => "the data limit (ulimit -d)",
            Self::NumaDomain => "the NUMA domain's memory",
        })
    }
}

impl Display for ReferenceSource {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(match self {
            Self::Measured => "measured",
            Self::Cache => "kept from an earlier run",
            Self::File(path) => path,
        })
    }
}

impl Display for Hardware {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{} × {}, {} cores", self.sockets, self.cpu, self.cores)
    }
}

impl Display for PathName {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Whole(domain) => out.write_str(&domain_name(*domain)),
            Self::MeasuredLinks { groups, domain } => {
                write!(out, "the links of {} in {}", count(*groups, "L3 group"), domain_name(*domain))
            }
            Self::UsedLinks { groups: 1, socket } => write!(out, "one L3 group's link on socket {socket}"),
            Self::UsedLinks { groups, socket } => write!(out, "the links of {groups} L3 groups on socket {socket}"),
            Self::Coreless(node, Some(kind)) => write!(out, "the {kind} of NUMA node {node}"),
            Self::Coreless(node, None) => write!(out, "the memory of NUMA node {node} (HBM or CXL)"),
            Self::Both(first, second) => write!(out, "{first} and {second}"),
        }
    }
}

impl Display for Ceiling {
    fn fmt(&self, out: &mut Formatter) -> Result {
        if is_range(*self) {
            write!(out, "{} to ", number(self.low))?;
        }
        out.write_str(&gbs(self.high))
    }
}

impl Setting {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cpu(_) => "CPU",
            Self::Sockets(_) => "sockets",
            Self::Cores(_) => "cores",
            Self::NumaDomains(_) => "NUMA domains",
            Self::Smt(_) => "SMT",
            Self::MemoryGib(_) => "memory",
            Self::Governor(_) => "governor",
            Self::HugePages(_) => "huge pages",
            Self::NumaBalancing(_) => "NUMA balancing",
            Self::QuotaMillicores(_) => "CPU quota",
            Self::Kernel(_) => "kernel",
            Self::AllowedCpus(_) => "CPUs allowed",
            Self::ArrayBytes(_) => "array size",
            Self::LiveChannels(_) => "live memory channels",
            Self::Threads(_) => "thread count",
            Self::Dimms(_) => "DIMM population",
            Self::Version(_) => "memsat",
        }
    }
}

/// Its value.
impl Display for Setting {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Cpu(text) | Self::Version(text) => out.write_str(text),
            Self::Governor(Some(text)) | Self::HugePages(Some(text)) | Self::Kernel(Some(text)) => out.write_str(text),
            Self::Sockets(n) | Self::Cores(n) | Self::NumaDomains(n) | Self::AllowedCpus(n) => write!(out, "{n}"),
            Self::Smt(on) | Self::NumaBalancing(Some(on)) => out.write_str(if *on { "on" } else { "off" }),
            Self::MemoryGib(Some(gib)) => write!(out, "{gib} GiB"),
            Self::QuotaMillicores(Some(quota)) => write!(out, "{} cores", *quota as f64 / 1e3),
            Self::QuotaMillicores(None) => out.write_str("none"),
            Self::Threads(Some(threads)) => write!(out, "{threads}"),
            Self::Dimms(Some((channels, mts))) => write!(out, "{} at {mts} MT/s", count(*channels, "channel")),
            Self::ArrayBytes(Some(bytes)) => out.write_str(&size(*bytes)),
            Self::LiveChannels(live) if !live.is_empty() => {
                out.write_str(&live.iter().map(usize::to_string).collect::<Vec<_>>().join("+"))
            }
            _ => out.write_str("unknown"),
        }
    }
}

impl Display for Difference {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "{}: {} there, {} here", self.here.name(), self.there, self.here)
    }
}

impl Display for Activity {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match *self {
            Self::Step { task: Task::Idle, again: true, .. } => out.write_str("waiting for other work to end"),
            Self::Step { task, domain, again } => {
                match task {
                    Task::Idle => out.write_str("looking at the idle node"),
                    Task::Place => out.write_str("placing the arrays"),
                    Task::Scan | Task::Kernels => write!(out, "STREAM on {}", domain_name(domain)),
                    Task::Sweep => write!(out, "the sweep on {}", domain_name(domain)),
                    Task::Sizes => out.write_str("bandwidth against size"),
                    Task::Latency => out.write_str("latency under load"),
                    Task::Roofs => out.write_str("peak flops and the caches"),
                    Task::NumaMatrix => out.write_str("the NUMA matrix"),
                    Task::Cores => out.write_str("each core alone, then all at once"),
                }?;
                out.write_str(if again { ", again" } else { "" })
            }
            Self::Rerun { round, cores } => write!(out, "round {round} on {}", count(cores, "core")),
            Self::BesideCompute => out.write_str("beside cores that compute"),
            Self::BesideMemoryLoad => out.write_str("beside cores that load the memory"),
            Self::Gpu(device) => write!(out, "OpenCL device {device}"),
            Self::Copies(copies) => write!(out, "{copies} copies side by side"),
        }
    }
}
