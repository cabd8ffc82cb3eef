//! A run as a few phases, each of one verdict, one bound and about the same number of busy cores.

use crate::record::timeline::{SLIVER_SECONDS, join, join_all};
use crate::record::{Bound, Check, Phase, Sample, Verdict};
use crate::thresholds::CHANGED_LOAD;

fn are_alike(a: &Sample, b: &Sample) -> bool {
    (a.busy_cores() - b.busy_cores()).abs() <= (CHANGED_LOAD * a.busy_cores()).max(0.5)
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Label {
    pub verdict: Verdict,
    pub bound: Bound,
    pub is_setup: bool,
}

type Stretch = (Label, Sample);

/// A stretch keeps the label of its longer part.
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

pub fn by_verdict(check: &Check, verdicts: &[Verdict]) -> Vec<Phase> {
    phases(check, &Vec::from_iter(verdicts.iter().map(|&verdict| Label { verdict, ..Label::default() })))
}

/// `labels` has one for each sample.
pub fn phases(check: &Check, labels: &[Label]) -> Vec<Phase> {
    let samples =
        labels.iter().zip(&check.samples).map(|(&label, it)| (label, Sample { usage: Vec::new(), ..it.clone() }));
    let steady = joined(samples, |(earlier, a), (later, b)| earlier == later && are_alike(a, b));
    let shortest = check.thresholds.phase_seconds;
    let belong = |(earlier, a): &Stretch, (later, b): &Stretch| {
        let brief = if [earlier.verdict, later.verdict].contains(&Verdict::Saturated) {
            SLIVER_SECONDS
        } else {
            shortest / 2.0
        };
        let is_transition = a.seconds.min(b.seconds) < brief;
        let is_brief = a.seconds.min(b.seconds) < shortest;
        let is_same = earlier == later && (is_brief || are_alike(a, b));
        let are_parted = earlier.is_setup != later.is_setup && a.seconds >= brief;
        !are_parted && (is_transition || is_same || is_brief && earlier.verdict == later.verdict)
    };
    let phase = |(Label { verdict, bound, is_setup }, whole): Stretch| {
        let times = whole.start_seconds..whole.start_seconds + whole.seconds;
        let inside = check.samples.iter().filter(|it| times.contains(&(it.start_seconds + it.seconds / 2.0)));
        let counted = inside.filter(|it| it.total_gbs().is_some());
        Phase {
            start_seconds: whole.start_seconds,
            seconds: whole.seconds,
            verdict,
            bound,
            is_setup,
            loaded_gbs: None,
            busy_cores: whole.busy_cores(),
            total_gbs: join_all(counted).and_then(|it| it.total_gbs()),
        }
    };
    // Brief stretches that load much go together first, or a long one that computes would take them in one by one.
    let alike = joined(steady, |a, b| a.0.bound.may_load_much() == b.0.bound.may_load_much() && belong(a, b));
    joined(alike, belong).into_iter().map(phase).collect()
}
