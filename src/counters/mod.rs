//! Memory counters: which events to open, opening them, and turning counts into traffic.

pub mod core_events;
pub mod event;
mod meter;
mod names;
pub mod obstacle;
mod perf;
mod platforms;
pub mod pmu;
mod recognise;
mod reopening;
pub mod resctrl;
mod select;
#[cfg(test)]
mod tests;

#[cfg(test)]
pub use meter::Count;
pub use meter::{Counter, Meter, Reading};
pub use perf::Subject;
pub use recognise::{has_old_xeon_code, recognise};
pub use select::select;

use crate::machine::Root;
use crate::record::{Counters, Machine, Source};
use anyhow::Result;
use event::{Event, Route};
use reopening::Reopening;

/// What to open besides the memory controllers.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// Events in place of the platform table's.
    pub user_events: &'a [String],
    /// The links between sockets, which on AMD compete with memory events for counters.
    pub links: bool,
    /// Whom the core PMU follows.
    pub subjects: &'a [Subject],
}

/// Opens the best source that works: the controllers, resctrl, or the core PMU. Fails only on a bad user event.
pub fn open(root: &Root, machine: &Machine, request: Request) -> Result<(Meter, Counters)> {
    perf::raise_descriptor_limit();
    open_with(root, machine, request, perf::open)
}

fn open_with(
    root: &Root,
    machine: &Machine,
    request: Request,
    open: impl Fn(&Event, Subject) -> std::io::Result<Box<dyn Counter>> + Clone + 'static,
) -> Result<(Meter, Counters)> {
    let selection = select(root, machine, request.user_events)?;
    let open_one = |event: &Event, subject| -> std::io::Result<Box<dyn Counter>> {
        // An event that follows a process would lose that process's threads if it were reopened.
        if event.cpu.is_none() {
            return open(event, subject);
        }
        let open = open.clone();
        let own_event = event.clone();
        Ok(Box::new(Reopening::new(&event.pmu, Box::new(move || open(&own_event, subject)))?))
    };
    let open_all = |events: &[Event], subject| {
        let one = |event: &Event| match open_one(event, subject) {
            Ok(counter) => Ok((event.meaning.clone(), counter)),
            Err(error) => Err(Box::new(obstacle::refused(machine, &error, event, events.len()))),
        };
        events.iter().map(one).collect::<Result<Vec<_>, _>>()
    };
    let mut meter = Meter::default();
    let platform = selection.platform.map(|platform| platform.name.into());
    let mut counters = Counters { platform, user_events: request.user_events.into(), ..Counters::default() };
    match open_all(&selection.memory, Subject::Ourselves) {
        Ok(opened) if opened.is_empty() => {
            counters.obstacle = Some(obstacle::absent(machine, selection.failure.as_deref()))
        }
        Ok(opened) => {
            meter = Meter { counters: opened, expected_channels: selection.expected_channels };
            counters.source = selection.source;
            if request.links {
                meter.counters.extend(open_all(&selection.links, Subject::Ourselves).unwrap_or_default());
            }
        }
        Err(obstacle) => counters.obstacle = Some(*obstacle),
    }
    if counters.source.is_none() {
        for (meaning, monitor) in resctrl::monitors(root, &machine.topology) {
            meter.add(meaning, Box::new(monitor));
            counters.source = Some(Source::Resctrl);
        }
    }
    let core_events = core_events::select(root, &machine.cpu);
    for &subject in request.subjects {
        for same_path in core_events.chunk_by(|a, b| a.meaning.path == b.meaning.path) {
            meter.counters.extend(open_all(same_path, subject).unwrap_or_default());
        }
    }
    let has_misses = meter.counters.iter().any(|(meaning, _)| meaning.path == Route::CoreMisses);
    counters.source = counters.source.or(has_misses.then_some(Source::CoreMisses));
    Ok((meter, counters))
}
