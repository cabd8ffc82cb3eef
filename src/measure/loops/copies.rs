//! Unrolling an outer loop leaves copies of the inner one, which take turns on the same data. They count as one loop.

use super::motion::JUMP;
use super::pace::Glimpse;
use super::replay::{Operand, View};
use crate::stats::median;
use std::collections::BTreeMap;

const FEWEST_STEPS: usize = 3;

/// Each stream's stride, and whether it is written.
type Shape = Vec<(i64, bool)>;

fn is_stream(operand: &Operand) -> bool {
    operand.stride != 0 && !operand.is_aside
}

fn streams(view: &View) -> impl Iterator<Item = &Operand> {
    view.operands.iter().filter(|it| is_stream(it))
}

/// Whether each stream moves as far from one loop to another as it does within one. Like loops on other arrays jump.
fn share_their_data(views: &[(usize, &View)]) -> bool {
    let neighbours = views.windows(2).filter(|pair| pair[0].0 + 1 == pair[1].0).map(|pair| (pair[0].1, pair[1].1));
    let (within, across): (Vec<_>, Vec<_>) = neighbours.partition(|(a, b)| a.head == b.head);
    let usual_step = |pairs: &[(&View, &View)], stream: usize| {
        let step =
            |&(a, b): &(&View, &View)| Some(streams(a).nth(stream)?.address.abs_diff(streams(b).nth(stream)?.address));
        median(pairs.iter().filter_map(step).map(|bytes| bytes as f64)).filter(|_| pairs.len() >= FEWEST_STEPS)
    };
    (0..streams(views[0].1).count()).all(|stream| {
        usual_step(&within, stream).zip(usual_step(&across, stream)).is_some_and(|(own, other)| other <= JUMP * own)
    })
}

/// Gives the copies of a loop the head and the streams' sites of the first.
pub fn unite(glimpses: &mut [Glimpse]) {
    let mut by_shape: BTreeMap<Shape, Vec<(usize, &View)>> = BTreeMap::new();
    for (sample, view) in glimpses.iter().enumerate().filter_map(|(sample, it)| Some((sample, it.view.as_ref()?))) {
        by_shape.entry(streams(view).map(|it| (it.stride, it.is_written)).collect()).or_default().push((sample, view));
    }
    let copies = by_shape.into_iter().filter(|(shape, views)| !shape.is_empty() && share_their_data(views));
    let samples = Vec::from_iter(copies.map(|(_, views)| Vec::from_iter(views.iter().map(|&(sample, _)| sample))));
    for samples in samples {
        let Some(first) = glimpses[samples[0]].view.clone() else { continue };
        for sample in samples {
            let Some(view) = &mut glimpses[sample].view else { continue };
            view.head = first.head;
            let own = view.operands.iter_mut().filter(|it| is_stream(it));
            own.zip(streams(&first)).for_each(|(own, first)| own.site = first.site);
        }
    }
}
