//! Why counters cannot be read or believed, and what would help.

use crate::record::{CauseOf, Diagnosis, FixFor, Hindrance, Symptom};
use crate::text::{gbs, percent};
use std::fmt::{Display, Formatter, Result};

const ALLOW: &str = "sudo sysctl kernel.perf_event_paranoid=0";
const SEND: &str = "the file from `memsat doctor --snapshot FILE`";

impl Display for CauseOf {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let Self(hindrance) = self;
        match hindrance {
            Hindrance::UnexpectedPmu(failure) => write!(out, "the kernel's PMU is not as expected ({failure})"),
            Hindrance::SysfsHidden => write!(out, "sysfs is hidden"),
            Hindrance::VirtualMachine => {
                write!(out, "this is a virtual machine, and it shows no memory controller PMU")
            }
            Hindrance::UnknownCpu => write!(out, "this CPU is unknown, and no PMU names its reads and writes"),
            Hindrance::NoNestPmu => write!(out, "the firmware shows no nest PMU"),
            Hindrance::DriverNotLoaded { .. } => write!(out, "the memory controllers' driver is not loaded"),
            Hindrance::Paranoid { level } => {
                write!(
                    out,
                    "kernel.perf_event_paranoid is {level}, which keeps ordinary users from socket-wide counters"
                )
            }
            Hindrance::SecurityModule => write!(out, "a security module denies perf_event_open"),
            Hindrance::Seccomp => write!(out, "a container's seccomp filter blocks perf_event_open"),
            Hindrance::TooFewDescriptors { events } => {
                write!(out, "there are too few file descriptors for {events} counters")
            }
            Hindrance::NoPerfEvents => write!(out, "this kernel or sandbox has no perf events"),
            #[cfg(any(test, feature = "model"))]
            Hindrance::NotModelled => write!(out, "the model has none"),
            Hindrance::Refused { pmu, config, cpu, error } => {
                write!(out, "the kernel refused {pmu} config {config:#x} on CPU {cpu}: {error}")
            }
        }
    }
}

impl Display for FixFor {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let Self(hindrance) = self;
        match hindrance {
            Hindrance::UnexpectedPmu(_) | Hindrance::UnknownCpu => {
                write!(out, "name the events with --event, and send us {SEND}")
            }
            Hindrance::SysfsHidden => write!(out, "mount it: sudo mount -t sysfs sysfs /sys"),
            Hindrance::VirtualMachine => write!(out, "run on bare metal"),
            Hindrance::NoNestPmu => write!(out, "run on bare metal (PowerNV)"),
            Hindrance::DriverNotLoaded { modules } => {
                write!(out, "run `sudo modprobe {modules}`, or boot a kernel newer than the CPU")
            }
            // At Debian's and Ubuntu's levels above 2, CAP_PERFMON is not enough.
            Hindrance::Paranoid { level: 3.. } => write!(out, "an admin can run `{ALLOW}`"),
            Hindrance::Paranoid { .. } => {
                write!(out, "an admin can run `{ALLOW}` or `sudo setcap cap_perfmon+ep $(command -v memsat)`")
            }
            Hindrance::SecurityModule => write!(out, "allow the perf_event class in the SELinux or AppArmor policy"),
            Hindrance::Seccomp => {
                write!(out, "start the container with `--cap-add PERFMON`, and on the host run `{ALLOW}`")
            }
            Hindrance::TooFewDescriptors { events } => {
                write!(
                    out,
                    "raise the hard limit: `ulimit -n {}`, or nofile in /etc/security/limits.conf",
                    events + 1024
                )
            }
            Hindrance::NoPerfEvents => write!(out, "use a kernel with CONFIG_PERF_EVENTS"),
            #[cfg(any(test, feature = "model"))]
            Hindrance::NotModelled => write!(out, "add `\"counters\": true` to it"),
            Hindrance::Refused { .. } => write!(out, "check any --event; otherwise send us this line and {SEND}"),
        }
    }
}

impl Display for Diagnosis {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let Self { socket, read_ratio, symptom } = self;
        write!(out, "On socket {socket} the counters saw {} of the bytes known to be read; ", percent(*read_ratio))?;
        match symptom {
            Symptom::None => write!(out, "they can be trusted."),
            Symptom::BusyBefore { idle_gbs } => write!(
                out,
                "the socket already moved {} before the kernels ran, which looks like other load.",
                gbs(*idle_gbs)
            ),
            Symptom::OnAnotherSocket => {
                write!(out, "the traffic showed on another socket: the sockets are swapped, or the pages are remote.")
            }
            Symptom::Doubled => {
                write!(out, "this looks like double counting: twin PMUs, or 32-byte counts taken for 64.")
            }
            Symptom::Halved => {
                write!(out, "this looks like half the channels or sub-channels, or 64-byte counts taken for 32.")
            }
            Symptom::NothingCounted => write!(out, "the events are probably wrong for this CPU."),
            Symptom::InCache => write!(out, "the arrays partly fit in cache; try a larger --size."),
            Symptom::TooLow => write!(out, "some channels may be missing from the count."),
            Symptom::TooHigh => write!(out, "this may be other load, or counters opened more than once."),
            Symptom::Writes { ratio } => {
                write!(out, "but they saw {} of the writes, so the write event is wrong.", percent(*ratio))
            }
            Symptom::KernelOff { kernel } => write!(out, "but the count for {kernel} is off its known traffic."),
        }
    }
}
