//! Fills in what was not sampled, from the nearest moment at which it was.

use crate::record::{Check, Pattern, Sample, Usage};
use crate::thresholds::{RUN_SHARE, SPEAKS_FOR_SECONDS};
use std::collections::BTreeMap;

fn gap(a: &Sample, b: &Sample) -> f64 {
    (a.start_seconds - b.start_seconds - b.seconds).max(b.start_seconds - a.start_seconds - a.seconds)
}

/// `candidates` are places in `samples`, in order.
fn nearest(samples: &[Sample], candidates: &[usize], index: usize) -> Option<usize> {
    let around =
        candidates.iter().copied().skip(candidates.partition_point(|&it| it < index).saturating_sub(1)).take(2);
    around.min_by(|&a, &b| gap(&samples[a], &samples[index]).total_cmp(&gap(&samples[b], &samples[index])))
}

/// For each sample, unless none near it was sampled.
pub fn of(check: &Check) -> Vec<Option<Vec<Usage>>> {
    let (samples, is_paced) = (&check.samples, |usage: &&Usage| usage.share > 0.0 && usage.pattern < Pattern::Kernel);
    let mut paced_in: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
    for (index, sample) in samples.iter().enumerate() {
        for symbol in sample.usage.iter().filter(is_paced).map(|usage| usage.symbol) {
            paced_in.entry(symbol).or_default().push(index);
        }
    }
    let with_pace = |usage: &Usage, index: usize| {
        let symbol = (usage.pattern == Pattern::Unseen).then_some(usage.symbol)?;
        let known = samples[nearest(samples, paced_in.get(&symbol)?, index)?].usage.iter();
        let known = known.filter(is_paced).filter(move |it| it.symbol == symbol);
        let all: f64 = known.clone().map(|it| it.share).sum();
        Some(Vec::from_iter(known.map(|it| Usage { share: usage.share * it.share / all, ..*it })))
    };
    let sampled =
        Vec::from_iter((0..samples.len()).filter(|&it| samples[it].usage.iter().any(|usage| usage.share > 0.0)));
    let usage_at = |index: usize| {
        let reach = SPEAKS_FOR_SECONDS.max(RUN_SHARE * check.seconds);
        let speaker = nearest(samples, &sampled, index).filter(|&it| gap(&samples[it], &samples[index]) <= reach)?;
        Some(
            samples[speaker].usage.iter().flat_map(|usage| with_pace(usage, speaker).unwrap_or(vec![*usage])).collect(),
        )
    };
    (0..samples.len()).map(usage_at).collect()
}
