//! The stretches of a run in which some share stays high.

use crate::record::Sample;
use crate::stats::most;

pub struct Phases {
    /// For each sample, whether it lies in such a stretch.
    pub inside: Vec<bool>,
    /// The highest mean share of any stretch that is long enough.
    pub peak: Option<f64>,
}

/// The stretches of at least `phase_seconds` whose mean share reaches `threshold`. `shares` has one for each sample.
pub fn find(samples: &[Sample], shares: &[f64], phase_seconds: f64, threshold: f64) -> Phases {
    of_lengths(&Vec::from_iter(samples.iter().map(|sample| sample.seconds)), shares, phase_seconds, threshold)
}

/// The same, from each sample's seconds.
pub fn of_lengths(lengths: &[f64], shares: &[f64], phase_seconds: f64, threshold: f64) -> Phases {
    let (mut inside, mut peak) = (vec![false; lengths.len()], None);
    let (mut end, mut marked, mut seconds, mut weighted) = (0, 0, 0.0, 0.0);
    let long_enough = |seconds: f64| seconds >= phase_seconds - 1e-9;
    for (start, first) in lengths.iter().enumerate() {
        while end < lengths.len() && (end <= start || !long_enough(seconds)) {
            seconds += lengths[end];
            weighted += lengths[end] * shares[end];
            end += 1;
        }
        if long_enough(seconds) && seconds > 0.0 {
            peak = most(peak.into_iter().chain([weighted / seconds]));
            if weighted / seconds >= threshold {
                inside[marked.max(start)..end].fill(true);
                marked = end;
            }
        }
        seconds -= first;
        weighted -= first * shares[start];
    }
    Phases { inside, peak }
}

/// The share of the run's time that the chosen samples take.
pub fn share_of_run(samples: &[Sample], chosen: impl Fn(usize) -> bool) -> f64 {
    let (mut inside, mut all) = (0.0, 0.0);
    for (index, sample) in samples.iter().enumerate() {
        all += sample.seconds;
        if chosen(index) {
            inside += sample.seconds;
        }
    }
    inside / f64::max(all, 1e-9)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phase_survives_a_dip_but_a_burst_is_none() {
        let samples = vec![Sample { seconds: 0.25, ..Sample::default() }; 6];
        let inside = |shares: &[f64]| find(&samples, shares, 1.0, 0.85).inside;
        assert_eq!(inside(&[0.0, 1.0, 0.7, 1.0, 1.0, 0.0]), [false, true, true, true, true, false]);
        assert_eq!(inside(&[0.0, 1.0, 1.0, 0.0, 0.0, 1.0]), [false; 6]);
    }
}
