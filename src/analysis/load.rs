//! Whether something else held a measurement back.

use crate::record::{Load, Record, Timing, WarningKind};
use crate::thresholds::{BACKGROUND, LOAD_SECONDS, SOME_CORES, STOLEN};

/// Whether other processes' busy cores are more than `share` of `cores`, and enough to be seen at all.
pub fn is_other_load(other_cores: f64, share: f64, cores: f64) -> bool {
    other_cores > SOME_CORES.max(share * cores)
}

pub fn is_crowded(load: &Load) -> bool {
    load.seconds >= LOAD_SECONDS && is_other_load(load.other_cores, BACKGROUND, load.cores as f64)
}

pub fn is_stolen(load: &Load) -> bool {
    load.seconds >= LOAD_SECONDS && load.stolen_share > STOLEN
}

pub fn disturbs(load: &Load) -> bool {
    is_crowded(load) || is_stolen(load) || load.throttled
}

/// Whether none of its visits was quiet.
pub fn is_spoilt(timing: &Timing) -> bool {
    !timing.visits.is_empty() && timing.visits.iter().all(|visit| disturbs(&visit.load))
}

/// Whether one of these timings has no quiet sample. Of a record that lists no visits, only its warnings tell.
pub fn held_back<'a>(record: &Record, timings: impl IntoIterator<Item = &'a Timing>) -> bool {
    let warned = [WarningKind::OtherLoad, WarningKind::StealTime, WarningKind::Throttled]
        .into_iter()
        .any(|kind| record.warns_of(kind));
    timings.into_iter().any(|timing| if timing.visits.is_empty() { warned } else { is_spoilt(timing) })
}
