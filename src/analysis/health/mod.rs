//! Whether a node is as it should be. A node is drained on this, so whatever is in doubt is no fault.

mod parts;
mod rates;

pub use rates::{expected, is_far_below_peak};

use super::load;
use crate::record::{Domain, Fault, Flaw, Health, HealthFinding, Load, Machine, Record, Sign, Untested};
use crate::thresholds::{CONFIRMING_ROUNDS, GUEST_TOLERANCE, HEALTH_TOLERANCE, NEIGHBOURS_MAY_TAKE, SOME_CORES};

/// A test not yet made, with its bars. Unless the user sets one, a guest is allowed what its neighbours may take.
pub fn blank(machine: &Machine, tolerance: Option<f64>) -> Health {
    let is_guest = machine.settings.virtual_machine;
    Health {
        tolerance: tolerance.unwrap_or(if is_guest { GUEST_TOLERANCE } else { HEALTH_TOLERANCE }),
        neighbours_may_take: (is_guest && tolerance.is_none()).then_some(NEIGHBOURS_MAY_TAKE),
        ..Health::default()
    }
}

/// Stricter than for a reference: one shared core holds a whole team back.
pub fn is_busy(idle: &Load) -> bool {
    idle.other_cores > SOME_CORES
}

/// What looks wrong so far, in a derived record, whatever else went on.
pub fn suspicions(record: &Record, health: &Health) -> Vec<Fault> {
    let mut faults = rates::faults(record, health);
    faults.extend(parts::dead_channels(record, health));
    faults.extend(parts::slow_cores(record, health));
    faults
}

/// Unlike the warning, this passes a node that was bought with empty channels.
pub fn has_dead_channel(record: &Record) -> bool {
    !parts::dead_channels(record, &Health::default()).is_empty()
}

fn quiet_rounds(record: &Record, domain: Domain) -> usize {
    let visits = record.reference(domain).into_iter().flat_map(|it| it.timings()).flat_map(|timing| &timing.visits);
    visits.filter(|visit| !load::disturbs(&visit.load)).count()
}

fn may_be_neighbours(health: &Health, fault: &Fault) -> bool {
    let (Sign::BelowTwin { share, .. } | Sign::BelowBaseline { share, .. }) = fault.sign else { return false };
    health.neighbours_may_take.is_some_and(|taken| share >= 1.0 - taken)
}

fn obstacle(record: &Record, health: &Health, suspicions: &[Fault]) -> Option<Untested> {
    if let Some(idle) = health.idle.last().filter(|idle| is_busy(idle)) {
        return Some(Untested::Busy { cores: idle.other_cores });
    }
    if record.is_throttled() {
        return Some(Untested::Quota);
    }
    if let Some(error) = &health.error {
        return Some(Untested::Failed(error.clone()));
    }
    let is_unconfirmed = suspicions.iter().any(|fault| quiet_rounds(record, fault.domain) < CONFIRMING_ROUNDS);
    let flaws = record.stream.iter().flat_map(|reference| reference.flaws.iter().copied());
    let flaw = flaws
        .chain(is_unconfirmed.then_some(Flaw::Disturbed))
        .chain((!record.complete).then_some(Flaw::Incomplete))
        .next();
    let excused = suspicions.first().filter(|_| suspicions.iter().all(|fault| may_be_neighbours(health, fault)));
    flaw.map(Untested::Unfit).or(excused.cloned().map(Untested::Neighbours))
}

pub fn judge(record: &mut Record) {
    let Some(mut health) = record.health.take() else { return };
    let mut faults = suspicions(record, &health);
    let obstacle = obstacle(record, &health, &faults);
    // Other work cannot silence a channel, but arrays that have landed elsewhere can.
    let is_local = record.stream.iter().all(|reference| !reference.flaws.contains(&Flaw::RemotePages));
    faults.retain(|fault| obstacle.is_none() || is_local && matches!(fault.sign, Sign::DeadChannel { .. }));
    faults.extend(health.wrong_data.then_some(Fault { domain: Domain::Node, sign: Sign::WrongData }));
    health.not_tested = obstacle.filter(|_| faults.is_empty()).map(Into::into);
    health.healthy = health.not_tested.is_none().then_some(faults.is_empty());
    let finding = |fault: Fault| HealthFinding { kind: fault.sign.kind(), domain: fault.domain, text: fault.into() };
    health.findings = faults.into_iter().map(finding).collect();
    health.domains = rates::of_domains(record, &health);
    record.health = Some(health);
}
