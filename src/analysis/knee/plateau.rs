//! Whether a curve within one domain ends in a plateau.

use super::trend::{CurvePoint, Trend};
use crate::record::{Knee, KneeReason, Shape};
use crate::stats::median;
use crate::thresholds::{
    FALLEN, FLAT_SLOPE, FLAT_SLOPE_AFTER_LATE_KNEE, KNEE_SHARE, LINEAR_SLOPE, NOISY, SCALING_SLOPE, STEP_DOWN,
};

/// `points` are two or more, and their values positive.
pub fn judge(points: &[CurvePoint], in_gbs: bool) -> Knee {
    let curve = Candidate::of(points);
    let (cores, slope) = (curve.last().cores, curve.trend.slope_from(curve.last_third()).value);
    let knee = if curve.levels_off() {
        curve.saturated(in_gbs)
    } else if curve.keeps_rising() {
        Knee { verdict: Shape::Scales, reason: KneeReason::Rising { cores, slope }.into(), ..Knee::default() }
    } else if curve.trend.noise > NOISY {
        Knee::undecided(KneeReason::Noise(curve.trend.noise))
    } else if slope >= FLAT_SLOPE {
        Knee::undecided(KneeReason::Bends { cores, slope })
    } else if points.len() == 2 {
        Knee::undecided(KneeReason::TwoCounts)
    } else {
        Knee::undecided(KneeReason::TooFewAfter { cores: points[curve.knee].cores })
    };
    Knee { tail_slope: Some(slope), ..knee }
}

/// A curve, with the plateau and the knee that it would have.
struct Candidate<'a> {
    points: &'a [CurvePoint],
    trend: Trend<'a>,
    plateau: f64,
    /// The index of the knee's point.
    knee: usize,
}

/// The middle of the upper half of the points near the top, so that one lucky point does not set it.
fn top_level(points: &[CurvePoint]) -> f64 {
    let mut values: Vec<f64> = points.iter().map(|point| point.value).collect();
    values.sort_by(|a, b| b.total_cmp(a));
    let near_top = values.partition_point(|&value| value >= KNEE_SHARE * values[1]);
    median(values.into_iter().take((near_top / 2).max(3).min(near_top))).unwrap_or(0.0)
}

fn first_reaching(points: &[CurvePoint], value: f64) -> usize {
    points.iter().position(|point| point.value >= value).unwrap_or(points.len() - 1)
}

impl<'a> Candidate<'a> {
    fn of(points: &'a [CurvePoint]) -> Self {
        let plateau = top_level(points);
        Self { points, trend: Trend::of(points), plateau, knee: first_reaching(points, KNEE_SHARE * plateau) }
    }

    fn last(&self) -> CurvePoint {
        self.points[self.points.len() - 1]
    }

    fn last_third(&self) -> f64 {
        2.0 / 3.0 * self.last().cores as f64
    }

    fn levels_off(&self) -> bool {
        let (knee, after) = (self.points[self.knee], &self.points[self.knee + 1..]);
        // One point that has collapsed is no plateau; nor are two points alone, which one bad sample can level.
        let holds = after.len() > 1 || after.iter().any(|point| point.value >= FALLEN * knee.value);
        if !holds || self.points.len() < 3 || self.only_steps_down() {
            return false;
        }
        let is_late = 4 * knee.cores > 3 * self.last().cores;
        let (tail, from_knee) = (self.trend.slope_from(self.last_third()), self.trend.slope_from(knee.cores as f64));
        // Noise must not be able to carry a slope over to the opposite verdict; a longer stretch has less of it.
        let cannot_scale = [tail, from_knee].iter().any(|slope| slope.value + slope.doubt < SCALING_SLOPE);
        tail.value < if is_late { FLAT_SLOPE_AFTER_LATE_KNEE } else { FLAT_SLOPE } && cannot_scale
    }

    /// Whether the curve falls once after the knee and otherwise rises with the cores, as when the clock drops.
    fn only_steps_down(&self) -> bool {
        let from_knee = &self.points[self.knee..];
        let gain = |pair: &[CurvePoint]| pair[1].value / pair[0].value;
        let widening = |pair: &[CurvePoint]| pair[1].cores as f64 / pair[0].cores as f64;
        let Some(fall) = from_knee.windows(2).min_by(|a, b| gain(a).total_cmp(&gain(b))) else { return false };
        let whole = [from_knee[0], self.last()];
        let slope_elsewhere = (gain(&whole) / gain(fall)).ln() / (widening(&whole) / widening(fall)).ln();
        from_knee.len() > 2 && gain(fall) < STEP_DOWN && slope_elsewhere >= LINEAR_SLOPE
    }

    fn keeps_rising(&self) -> bool {
        let tail = self.trend.slope_from(self.last_third());
        let half = self.trend.slope_from(0.5 * self.last().cores as f64);
        // A modest last step may be the one that reached the plateau, unless earlier points show a steady rise.
        let is_steady = self.points.len() > 3 && tail.value > SCALING_SLOPE && half.value > SCALING_SLOPE;
        let cannot_be_flat = [tail, half].iter().any(|slope| slope.value - slope.doubt > FLAT_SLOPE);
        (tail.value > LINEAR_SLOPE || is_steady) && cannot_be_flat
    }

    fn saturated(&self, in_gbs: bool) -> Knee {
        let (points, noise, cores) = (self.points, self.trend.noise, self.points[self.knee].cores);
        let earliest = match first_reaching(points, (KNEE_SHARE - noise) * self.plateau) {
            0 => 1,
            index => points[index - 1].cores + 1,
        };
        let latest = points[first_reaching(points, (KNEE_SHARE + noise).min(0.99) * self.plateau)].cores;
        Knee {
            verdict: Shape::Saturates,
            knee_cores: Some(cores),
            knee_range: Some((earliest, latest)),
            plateau_gbs: in_gbs.then_some(self.plateau),
            plateau_speedup: (points[0].cores == 1).then(|| self.plateau / points[0].value),
            end_share: Some(self.last().value / self.plateau),
            reason: KneeReason::Plateau { cores }.into(),
            ..Knee::default()
        }
    }
}
