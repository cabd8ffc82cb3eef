//! Gives code that ran between two measurements the rate of the nearest. Time that was not sampled gets nothing.

use crate::record::{Check, Pattern, Sample, Usage};
use crate::thresholds::{PACE_HOLDS_SECONDS, RUN_SHARE};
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

fn is_paced(usage: &&Usage) -> bool {
    usage.share > 0.0 && usage.pattern < Pattern::Kernel
}

/// For each sample, with shares that add up to 1 at least.
pub fn of(check: &Check) -> Vec<Vec<Usage>> {
    let samples = &check.samples;
    let mut paced_in: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
    for (index, sample) in samples.iter().enumerate() {
        for symbol in sample.usage.iter().filter(is_paced).map(|usage| usage.symbol) {
            paced_in.entry(symbol).or_default().push(index);
        }
    }
    let mut own_seconds = BTreeMap::<Option<usize>, f64>::new();
    for sample in samples {
        sample
            .usage
            .iter()
            .for_each(|usage| *own_seconds.entry(usage.symbol).or_default() += usage.share * sample.seconds);
    }
    // Measurements meet a function in proportion to its share, so a small one's lie further apart.
    let reach_seconds = |symbol| (PACE_HOLDS_SECONDS / own_seconds[&symbol]).max(RUN_SHARE) * check.seconds;
    let with_pace = |usage: &Usage, index: usize| {
        let symbol = (usage.pattern == Pattern::Unseen).then_some(usage.symbol)?;
        let source = &samples[nearest(samples, paced_in.get(&symbol)?, index)?];
        let known = source.usage.iter().filter(is_paced).filter(move |it| it.symbol == symbol);
        let all: f64 = known.clone().map(|it| it.share).sum();
        (gap(source, &samples[index]) <= reach_seconds(symbol))
            .then(|| Vec::from_iter(known.map(|it| Usage { share: usage.share * it.share / all, ..*it })))
    };
    let usage_at = |(index, sample): (usize, &Sample)| {
        let sampled = sample.usage.iter().filter(|usage| usage.share > 0.0);
        let mut all = Vec::from_iter(sampled.flat_map(|usage| with_pace(usage, index).unwrap_or(vec![*usage])));
        let rest = 1.0 - all.iter().map(|usage| usage.share).sum::<f64>();
        all.extend((rest > 1e-6).then(|| Usage { pattern: Pattern::Unsampled, share: rest, ..Usage::default() }));
        all
    };
    samples.iter().enumerate().map(usage_at).collect()
}
