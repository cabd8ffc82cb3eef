//! Signs that a user's curve is not what it was read as.

use crate::record::curves::{Basis, Curve, Doubt, Quantity};
use crate::stats::{least, median, most};
use crate::thresholds::{
    BEYOND_ANY_SPEEDUP, FALLS_LIKE_A_TIME, FALLS_SLIGHTLY, FASTEST_CORE_GBS, OTHER_SERIES, SLOWEST_MEMORY_GBS,
};

fn of_unit(medians: &[(f64, f64)]) -> Option<Doubt> {
    let gbs_per_core = most(medians.iter().map(|(cores, gbs)| gbs / cores))?;
    let gbs = most(medians.iter().map(|(_, gbs)| *gbs))?;
    if gbs_per_core > FASTEST_CORE_GBS {
        return Some(Doubt::TooFast { gbs_per_core });
    }
    (gbs < SLOWEST_MEMORY_GBS).then_some(Doubt::TooSlow { gbs })
}

fn of_direction(curve: &Curve, medians: &[(f64, f64)]) -> Option<Doubt> {
    let ((_, first), later) = medians.split_first()?;
    let later = later.iter().map(|(_, value)| value / first);
    let share = least(later.clone()).filter(|_| most(later) < Some(1.0))?;
    let bar = if curve.reading.quantity_from == Basis::Default { FALLS_SLIGHTLY } else { FALLS_LIKE_A_TIME };
    match curve.reading.quantity {
        _ if share >= bar => None,
        Quantity::Time => Some(Doubt::TimeGrows { factor: share.recip() }),
        _ => Some(Doubt::Falls { share }),
    }
}

fn of_repeats(curve: &Curve) -> Option<Doubt> {
    let repeated = curve.points.values().filter(|values| values.len() > 1);
    let factor =
        median(repeated.filter_map(|values| Some(most(values.iter().copied())? / least(values.iter().copied())?)))?;
    (factor > OTHER_SERIES).then_some(Doubt::RepeatsDiffer { factor })
}

fn of_rise(medians: &[(f64, f64)]) -> Option<Doubt> {
    let (first_cores, first) = medians.first()?;
    let factor = most(medians.iter().map(|(cores, value)| value / first * first_cores / cores))?;
    (factor > BEYOND_ANY_SPEEDUP).then_some(Doubt::RisesTooFast { factor })
}

pub fn find(curve: &Curve) -> Vec<Doubt> {
    let reading = &curve.reading;
    let medians = Vec::from_iter(curve.medians().map(|(cores, value, _)| (cores as f64, value)));
    let direction = of_direction(curve, &medians).or(of_rise(&medians));
    // An application's own rate may be as low as it likes, so a low one is doubted only where its unit is a guess.
    let is_stated = |doubt: &Doubt| matches!(doubt, Doubt::TooSlow { .. }) && reading.unit_from != Basis::Default;
    let unit = of_unit(&medians).filter(|doubt| reading.quantity == Quantity::Bandwidth && !is_stated(doubt));
    [direction, unit, of_repeats(curve)].into_iter().flatten().collect()
}

/// Whether the doubt is so strong, and the reading so weak, that there is no answer until the user says.
pub fn forbids_answer(doubt: Doubt, curve: &Curve) -> bool {
    let reading = &curve.reading;
    match doubt {
        Doubt::TooFast { .. } | Doubt::TooSlow { .. } => reading.unit_from == Basis::Default,
        // `Triad` or `performance` with no unit may head times.
        Doubt::Falls { share } => {
            share < FALLS_LIKE_A_TIME && reading.unit_from == Basis::Default && reading.quantity_from != Basis::User
        }
        Doubt::RisesTooFast { .. } => reading.quantity_from == Basis::Default,
        Doubt::TimeGrows { .. } | Doubt::RepeatsDiffer { .. } => false,
    }
}
