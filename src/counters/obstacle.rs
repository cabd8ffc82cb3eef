//! Why the memory controllers cannot be read.

use super::event::Event;
use super::platforms::PLATFORMS;
use crate::record::{Hindrance, Machine, Obstacle};
use rustix::io::Errno;

/// No event was found to open.
pub fn absent(machine: &Machine, failure: Option<&str>) -> Obstacle {
    let known = PLATFORMS.iter().any(|platform| platform.fits(machine));
    let hindrance = match (failure, machine.cpu.vendor.as_str()) {
        (Some(failure), _) => Hindrance::UnexpectedPmu(failure.into()),
        _ if machine.topology.assumed => Hindrance::SysfsHidden,
        _ if machine.settings.virtual_machine => Hindrance::VirtualMachine,
        _ if !known => Hindrance::UnknownCpu,
        (_, "GenuineIntel") => Hindrance::DriverNotLoaded { modules: "intel_uncore" },
        (_, "AuthenticAMD") => Hindrance::DriverNotLoaded { modules: "amd_uncore" },
        (_, "Arm") => Hindrance::DriverNotLoaded { modules: "-a arm_cmn arm_dmc620_pmu arm_cspmu_module" },
        _ => Hindrance::NoNestPmu,
    };
    hindrance.into()
}

/// What the paranoid level alone means for an ordinary user.
pub fn paranoid(machine: &Machine) -> Option<Obstacle> {
    let level = machine.settings.perf_event_paranoid.filter(|&level| level > 0)?;
    Some(Hindrance::Paranoid { level }.into())
}

/// The kernel refused to open `event`, one of `events`.
pub fn refused(machine: &Machine, error: &std::io::Error, event: &Event, events: usize) -> Obstacle {
    match Errno::from_io_error(error) {
        Some(Errno::ACCESS) => paranoid(machine).unwrap_or(Hindrance::SecurityModule.into()),
        Some(Errno::PERM) => Hindrance::Seccomp.into(),
        Some(Errno::MFILE | Errno::NFILE) => Hindrance::TooFewDescriptors { events }.into(),
        Some(Errno::NOSYS) => Hindrance::NoPerfEvents.into(),
        _ => {
            let (pmu, cpu) = (event.pmu.clone(), event.cpu.unwrap_or(0));
            Hindrance::Refused { pmu, config: event.config[0], cpu, error: error.to_string() }.into()
        }
    }
}
