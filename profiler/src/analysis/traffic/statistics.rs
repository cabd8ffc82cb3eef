//! Intervals and change points for counts whose items have weights.

use crate::analysis::thresholds::{CHANGE_PENALTY, CONFIDENCE, TIME_RESOLUTION_SECONDS};
use std::ops::Range;

/// A quantile of the gamma distribution with this mean and variance, by Wilson and Hilferty's cube.
fn gamma_quantile(mean: f64, variance: f64, deviations: f64) -> f64 {
    if mean <= 0.0 {
        return 0.0;
    }
    let spread = variance / (9.0 * mean * mean);
    mean * (1.0 - spread + deviations * spread.sqrt()).max(0.0).powi(3)
}

/// The lower end of Fay and Feuer's gamma interval for a weighted sum.
pub fn lower_end(sum: f64, variance: f64) -> f64 {
    gamma_quantile(sum, variance, -CONFIDENCE)
}

/// Its upper end allows for one more item of this weight, so it is above 0 where nothing was seen.
pub fn upper_end(sum: f64, variance: f64, weight: f64) -> f64 {
    // The cube fails where the variance dwarfs the mean.
    gamma_quantile(sum + weight, variance + weight * weight, CONFIDENCE).max(sum + CONFIDENCE * variance.sqrt())
}

/// Splits counts, each with its time, into stretches of one rate (Jackson's optimal partition, with Poisson's likelihood).
pub fn steady_stretches(counts: &[(f64, f64)]) -> Vec<Range<usize>> {
    let penalty = CHANGE_PENALTY + (counts.len() as f64).ln();
    // For each end, the best likelihood up to there, and where its last stretch starts.
    let mut best = vec![(0.0, 0)];
    for end in 1..=counts.len() {
        let mut count = 0.0;
        let mut seconds = TIME_RESOLUTION_SECONDS;
        let mut last = (f64::MIN, 0);
        for start in (0..end).rev() {
            count += counts[start].0;
            seconds += counts[start].1;
            let likelihood = best[start].0 - penalty + if count > 0.0 { count * (count / seconds).ln() } else { 0.0 };
            if likelihood >= last.0 {
                last = (likelihood, start);
            }
        }
        best.push(last);
    }
    let mut stretches = Vec::new();
    let mut end = counts.len();
    while end > 0 {
        stretches.push(best[end].1..end);
        end = best[end].1;
    }
    stretches.reverse();
    stretches
}

/// Of an even count, the greater of the two middle values.
pub fn upper_median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unit_weights_give_poissons_exact_limits() {
        for (count, low, high) in [(0.0, 0.0, 3.69), (10.0, 4.80, 18.39), (100.0, 81.36, 121.63)] {
            assert!((lower_end(count, count) - low).abs() < 0.05 && (upper_end(count, count, 1.0) - high).abs() < 0.05);
        }
    }

    #[test]
    fn a_burst_is_found_and_noise_is_not() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut counts =
            Vec::from_iter((0..300).map(|_| ((0..20).filter(|_| random.f64() < 0.05).count() as f64, 0.1)));
        assert_eq!(steady_stretches(&counts).len(), 1);
        counts[100..105].fill((9.0, 0.1));
        assert_eq!(steady_stretches(&counts), [0..100, 100..105, 105..300]);
    }
}
