//! Where a curve of bandwidth or speedup against cores stops rising. `docs/method.md` gives the rule.

mod patterns;
mod plateau;
#[cfg(test)]
mod tests;
mod trend;

pub use trend::CurvePoint;

use crate::record::curves::{Curve, Quantity};
use crate::record::{Knee, KneeReason, Point, Shape};
use crate::stats::spread;
use crate::thresholds::KNEE_SHARE;

/// `points` have distinct core counts, in rising order. `in_gbs` says whether the values are bandwidths.
pub fn find(points: &[CurvePoint], in_gbs: bool) -> Knee {
    if points.len() < 2 {
        return Knee::undecided(KneeReason::OneCount);
    }
    if points.iter().any(|point| !(point.value.is_normal() && point.value > 0.0) || point.cores == 0) {
        return Knee::undecided(KneeReason::MissingValues);
    }
    if let Some(step) = patterns::team_step(points) {
        let is_balanced = |point: &CurvePoint| point.cores <= step || point.cores.is_multiple_of(step);
        let peaks: Vec<CurvePoint> = points.iter().copied().filter(is_balanced).collect();
        return Knee { team_step: Some(step), ..plateau::judge(&peaks, in_gbs) };
    }
    let whole = plateau::judge(points, in_gbs);
    let Some(first) = patterns::first_domain(points) else { return whole };
    let domain_cores = first[first.len() - 1].cores;
    if whole.saturates() {
        // The domains were chiplets, and together they went on to fill the socket.
        return Knee { domain_cores: Some(domain_cores), ..whole };
    }
    Knee {
        domain_cores: Some(domain_cores),
        reason: KneeReason::FilledInOrder { domain_cores }.into(),
        end_share: None,
        ..plateau::judge(first, in_gbs)
    }
}

/// The knee of an imported curve, whose repeats are reduced to their median.
pub fn of_curve(curve: &Curve) -> Knee {
    let point = |(cores, value, values): (usize, f64, &[f64])| {
        let error = spread(values).map(|spread| spread / (values.len() as f64).sqrt());
        CurvePoint { cores, value, error }
    };
    let (points, quantity) = (Vec::from_iter(curve.medians().map(point)), curve.reading.quantity);
    let knee = find(&points, quantity == Quantity::Bandwidth);
    match (&points[..], quantity) {
        ([first, .., last], Quantity::Time) if knee.knee_cores == Some(first.cores) => {
            Knee::undecided(KneeReason::TimeStays { cores: last.cores, efficiency: last.value / first.value })
        }
        _ => with_peak(knee, &points, quantity == Quantity::Bandwidth),
    }
}

/// A user's few counts may have one alone at the top, which the plateau would pass over as luck.
fn with_peak(knee: Knee, points: &[CurvePoint], in_gbs: bool) -> Knee {
    let is_plain = knee.domain_cores.is_none() && knee.team_step.is_none();
    let has_an_end = knee.saturates() || matches!(knee.reason.found(), Some(KneeReason::TooFewAfter { .. }));
    let Some(peak) = patterns::peak(points).filter(|_| is_plain && has_an_end) else { return knee };
    let reason = KneeReason::Peak { cores: points[peak].cores };
    let end_share = Some(points[points.len() - 1].value / points[peak].value);
    // One point that has collapsed may be a bad sample.
    if peak + 2 == points.len() {
        return Knee { end_share, tail_slope: knee.tail_slope, ..Knee::undecided(reason) };
    }
    Knee {
        verdict: Shape::Saturates,
        knee_cores: Some(points[peak].cores),
        knee_range: Some((points[peak - 1].cores + 1, points[peak].cores)),
        plateau_gbs: in_gbs.then_some(points[peak].value),
        plateau_speedup: (points[0].cores == 1).then(|| points[peak].value / points[0].value),
        end_share,
        reason: reason.into(),
        ..knee
    }
}

/// The knee of a scan's or a sweep's modelled traffic. The first `fast_cores` are of the fastest kind.
pub fn timed(points: &[Point], fast_cores: usize) -> Knee {
    // Samples of one round share its disturbances, so they count as few.
    let on_curve = |point: &Point| CurvePoint {
        cores: point.cores,
        value: point.model_gbs,
        error: point.spread.map(|spread| spread / 2.0),
    };
    of_own_curve(points.iter().map(on_curve).collect(), fast_cores)
}

/// The same for the counted traffic, if every point has it.
pub fn counted(points: &[Point], fast_cores: usize) -> Option<Knee> {
    let on_curve = |point: &Point| Some(CurvePoint { cores: point.cores, value: point.measured_gbs?, error: None });
    let curve: Vec<CurvePoint> = points.iter().map(on_curve).collect::<Option<_>>()?;
    if curve.is_empty() { None } else { Some(of_own_curve(curve, fast_cores)) }
}

fn of_own_curve(mut curve: Vec<CurvePoint>, fast_cores: usize) -> Knee {
    // Points that only add SMT siblings are left out.
    curve.dedup_by_key(|point| point.cores);
    let (whole, fast) = (find(&curve, true), &curve[..curve.partition_point(|point| point.cores <= fast_cores)]);
    // With equal work a team waits for its slow cores. That fall is no plateau, and must not hide one.
    if fast.len() == curve.len() || fast.is_empty() || whole.knee_cores > Some(fast_cores) {
        return whole;
    }
    let knee = find(fast, true);
    let Some(plateau) = knee.plateau_gbs else {
        return if whole.verdict == Shape::Scales {
            whole
        } else {
            Knee::undecided(KneeReason::FewFastCores(fast_cores))
        };
    };
    // The fast cores may have filled only their own chiplet's link.
    if curve.iter().any(|point| KNEE_SHARE * point.value > plateau) {
        return whole;
    }
    Knee { end_share: Some(curve[curve.len() - 1].value / plateau), ..knee }
}
