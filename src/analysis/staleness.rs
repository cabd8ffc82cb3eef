//! Whether a saved reference still describes its node. A guest's neighbours, or a changed BIOS, can double or halve it.

use super::{load, rates};
use crate::record::{Machine, Record, ReferenceSource, Timing};
use crate::thresholds::{GUEST_TOLERANCE, HEALTH_TOLERANCE, OUTDATED};

/// The later rate over the earlier. A disturbed test tells only if it is the faster all the same.
pub fn speed(earlier: &Timing, later: &Timing) -> Option<f64> {
    let [usual, best] = [rates::named_gbs, rates::best_gbs].map(|rate| rate(later) / rate(earlier));
    // A moment's noise moves one of the two, and a change of the node both.
    let speed = if usual.ln().abs() < best.ln().abs() { usual } else { best };
    Some(speed).filter(|&speed| speed.is_normal() && (speed >= 1.0 || !load::is_spoilt(later)))
}

fn differs(speed: f64, tolerance: f64) -> bool {
    speed.min(1.0 / speed) < 1.0 - tolerance
}

/// Whether the reference is worth measuring again.
pub fn has_changed(machine: &Machine, speed: f64) -> bool {
    differs(speed, if machine.settings.virtual_machine { GUEST_TOLERANCE } else { HEALTH_TOLERANCE })
}

/// Whether a check's cached reference, which could not be measured again, is too far off to judge by.
pub fn is_outdated(record: &Record) -> bool {
    let mut origins = record.check.iter().flat_map(|check| &check.reference);
    origins.any(|it| it.from == ReferenceSource::Cache && it.tested.is_some_and(|speed| differs(speed, OUTDATED)))
}

/// The node's rate over that of a reference which the user chose, if the two differ. The user's choice stands.
pub fn of_given_reference(record: &Record) -> Option<f64> {
    let origin = record.check.as_ref()?.reference.as_ref().filter(|it| matches!(it.from, ReferenceSource::File(_)))?;
    origin.tested.filter(|&speed| has_changed(&record.machine, speed))
}
