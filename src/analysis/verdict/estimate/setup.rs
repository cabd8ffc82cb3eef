//! Where a run's work begins and ends. Before it, memory is taken and filled; after it, given back.

use crate::record::{Check, Sample};
use crate::thresholds::{RESIZED, RUN_SHARE, SAMPLED_SECONDS, SETTLED, SOME_PAGES};
use std::collections::BTreeSet;
use std::ops::Range;

fn is_late(check: &Check, sample: &Sample) -> bool {
    check.seconds - sample.start_seconds - sample.seconds < SAMPLED_SECONDS.max(RUN_SHARE * check.seconds)
}

/// The first sample after the resident size has come to hold still.
fn after_growth(check: &Check) -> usize {
    let holds_still = |(index, first): (usize, &Sample)| {
        let later = check.samples[index..]
            .iter()
            .take_while(|it| it.start_seconds < first.start_seconds + SETTLED * check.seconds);
        let leeway = RESIZED * first.resident_bytes.max(SOME_PAGES) as f64;
        let mut sizes = later.map(|it| it.resident_bytes).filter(|&bytes| bytes > 0);
        !is_late(check, first) && sizes.all(|bytes| bytes.abs_diff(first.resident_bytes) as f64 <= leeway)
    };
    let Some(nearly) = check.samples.iter().enumerate().position(holds_still) else { return 0 };
    let grows =
        |pair: &&[Sample]| pair[1].resident_bytes as f64 > (1.0 + RESIZED / 10.0) * pair[0].resident_bytes as f64;
    let reached = nearly + check.samples[nearly..].windows(2).take(2).take_while(grows).count();
    // A sample has the size at its end, so the one that reached it is set-up too.
    let has_grown = check.samples[reached].resident_bytes > SOME_PAGES && (reached > 0 || check.pid.is_none());
    reached + usize::from(has_grown)
}

/// For each sample, the share of its time in code that the second half of the work spends time in.
fn recurring(samples: &[Sample], first: usize) -> Vec<f64> {
    let usages = samples[(first + samples.len()) / 2..].iter().flat_map(|sample| &sample.usage);
    let hot = usages.filter(|it| it.share > RUN_SHARE / 2.0 && it.symbol.is_some());
    let later = BTreeSet::from_iter(hot.map(|it| it.symbol));
    let share = |sample: &Sample| sample.usage.iter().filter(|it| later.contains(&it.symbol)).map(|it| it.share).sum();
    samples.iter().map(share).collect()
}

/// Moves the start to where the work's own code begins: it may grow as it runs, or its data be prepared in place.
fn by_code(check: &Check, grown: usize) -> usize {
    let (samples, recurring) = (&check.samples, recurring(&check.samples, grown));
    match recurring[grown..].iter().position(|&share| share > 0.5) {
        Some(0) => grown - recurring[..grown].iter().rev().take_while(|&&share| share > 0.75).count(),
        // Any longer, and it is a phase of its own.
        Some(count)
            if samples[grown + count].start_seconds - samples[grown].start_seconds <= SETTLED * check.seconds =>
        {
            grown + count
        }
        _ => grown,
    }
}

/// Never empty, if there are samples.
pub fn work(check: &Check) -> Range<usize> {
    let samples = &check.samples;
    let first = by_code(check, after_growth(check).min(samples.len().saturating_sub(1)));
    let shrinks = |pair: &&[Sample]| {
        is_late(check, &pair[0])
            && (pair[1].resident_bytes == 0
                || (pair[1].resident_bytes as f64) < (1.0 - RESIZED) * pair[0].resident_bytes as f64)
    };
    first..samples.len() - samples[first..].windows(2).rev().take_while(shrinks).count()
}
