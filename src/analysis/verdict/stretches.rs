//! A run as a few phases, each of one verdict and about the same number of busy cores.

use crate::record::timeline::{SLIVER_SECONDS, join, join_all};
use crate::record::{Check, Phase, Sample, Verdict};
use crate::thresholds::CHANGED_LOAD;

fn are_alike(a: &Sample, b: &Sample) -> bool {
    (a.busy_cores() - b.busy_cores()).abs() <= (CHANGED_LOAD * a.busy_cores()).max(0.5)
}

type Stretch = (Verdict, Sample);

/// A stretch keeps the verdict of its longer part.
fn joined(parts: impl IntoIterator<Item = Stretch>, belong: impl Fn(&Stretch, &Stretch) -> bool) -> Vec<Stretch> {
    let mut stretches: Vec<Stretch> = Vec::new();
    for next in parts {
        match stretches.last_mut() {
            Some(last) if belong(last, &next) => {
                *last = (if next.1.seconds > last.1.seconds { next.0 } else { last.0 }, join(&last.1, &next.1))
            }
            _ => stretches.push(next),
        }
    }
    stretches
}

/// `verdict` gives that of each sample.
pub fn phases(check: &Check, verdict: impl Fn(usize) -> Verdict) -> Vec<Phase> {
    let samples = check.samples.iter().enumerate().map(|(index, it)| (verdict(index), it.clone()));
    let steady = joined(samples, |(earlier, a), (later, b)| earlier == later && are_alike(a, b));
    let shortest = check.thresholds.phase_seconds;
    let belong = |(earlier, a): &Stretch, (later, b): &Stretch| {
        let brief = if [*earlier, *later].contains(&Verdict::Saturated) { SLIVER_SECONDS } else { shortest / 2.0 };
        let is_transition = a.seconds.min(b.seconds) < brief;
        is_transition || earlier == later && (a.seconds.min(b.seconds) < shortest || are_alike(a, b))
    };
    let phase = |(verdict, whole): Stretch| {
        let times = whole.start_seconds..whole.start_seconds + whole.seconds;
        let counted = check
            .samples
            .iter()
            .filter(|it| times.contains(&(it.start_seconds + it.seconds / 2.0)) && it.total_gbs().is_some());
        Phase {
            start_seconds: whole.start_seconds,
            seconds: whole.seconds,
            verdict,
            busy_cores: whole.busy_cores(),
            total_gbs: join_all(counted).and_then(|it| it.total_gbs()),
        }
    };
    joined(steady, belong).into_iter().map(phase).collect()
}
