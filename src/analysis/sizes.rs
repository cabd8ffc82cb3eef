//! How large a loop must be for the fixed cost of starting and joining the team not to matter.

use crate::record::SizeCurve;
use crate::thresholds::CHEAP_LAUNCH;

pub fn conclude(curve: &mut SizeCurve) {
    curve.half_bandwidth_bytes = bytes_lasting(curve, 1.0);
    curve.negligible_bytes = bytes_lasting(curve, 1.0 / CHEAP_LAUNCH - 1.0);
}

/// The working set per core at which the loop takes `times` as long as that cost.
fn bytes_lasting(curve: &SizeCurve, times: f64) -> Option<u64> {
    let mut previous = 0.0;
    for point in &curve.points {
        let needed = times * curve.start_and_join_seconds * point.gbs * 1e9 / curve.threads as f64;
        if needed <= point.bytes_per_core as f64 {
            return Some(needed.max(previous) as u64);
        }
        previous = point.bytes_per_core as f64;
    }
    None
}

/// The GB/s of a loop of this size that pays the cost on every pass.
pub fn with_fixed_cost(curve: &SizeCurve, bytes_per_core: u64, gbs: f64) -> f64 {
    let gigabytes = bytes_per_core as f64 * curve.threads as f64 / 1e9;
    gigabytes / (gigabytes / gbs + curve.start_and_join_seconds)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::SizePoint;

    #[test]
    fn half_bandwidth_is_where_the_loop_lasts_as_long_as_the_cost() {
        let point = |bytes_per_core, gbs| SizePoint { bytes_per_core, gbs, ..SizePoint::default() };
        let points = vec![point(10_000, 400.0), point(200_000, 400.0), point(2_000_000, 40.0)];
        let curve = SizeCurve { threads: 4, start_and_join_seconds: 0.5f64.powi(20), points, ..SizeCurve::default() };
        assert_eq!(bytes_lasting(&curve, 1.0), Some(95_367));
        assert!((with_fixed_cost(&curve, 95_367, 400.0) - 200.0).abs() < 0.01);
        assert_eq!(bytes_lasting(&curve, 19.0), Some(200_000));
    }
}
