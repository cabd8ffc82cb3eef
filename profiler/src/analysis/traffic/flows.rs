//! The loads and writes of a run, by who moved them and for which array.

use crate::analysis::thresholds::{MOST_UNSEEN_PAIRS, USED_AGAIN_HITS};
use crate::analysis::window::{Line, Touches, Window};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FlowKey {
    pub function: Option<usize>,
    pub array: Option<usize>,
    pub in_loop: Option<usize>,
    /// The loop that had last used the same words, if that was seen.
    pub earlier_loop: Option<usize>,
}

/// In the bytes that the watched words stand for, so only shares of a function's flows mean anything.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flow {
    /// How many classes of hits it rests on.
    pub count: f64,
    pub loaded: f64,
    pub written: f64,
    /// Parts of `loaded`: what was used, and what was overwritten and then left alone.
    pub used: f64,
    pub overwritten: f64,
    /// If the earlier loop is known: `loaded`, and the like loads whose earlier use fell before a window.
    pub loaded_again: f64,
    /// Each pause times its `loaded_again`.
    pub pause_sum: f64,
}

impl Flow {
    pub fn times(self, factor: f64) -> Self {
        Self {
            count: self.count,
            loaded: factor * self.loaded,
            written: factor * self.written,
            used: factor * self.used,
            overwritten: factor * self.overwritten,
            loaded_again: factor * self.loaded_again,
            pause_sum: factor * self.pause_sum,
        }
    }

    pub fn include(&mut self, other: &Self) {
        self.count += other.count;
        self.loaded += other.loaded;
        self.written += other.written;
        self.used += other.used;
        self.overwritten += other.overwritten;
        self.loaded_again += other.loaded_again;
        self.pause_sum += other.pause_sum;
    }

    pub fn sum<'a>(flows: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        flows.into_iter().for_each(|flow| sum.include(flow));
        sum
    }
}

/// `bytes` are those of whole lines, of which `used` were asked for.
pub fn of(window: &Window, line: &Line, touches: &Touches, bytes: f64, used: f64) -> (FlowKey, Flow) {
    let &Touches { symbol: function, in_loop, earlier_loop, .. } = touches;
    let pause = f64::from(touches.pause_seconds);
    let part = |is_so: bool| if is_so { bytes } else { 0.0 };
    let again = part(earlier_loop.is_some()) / (1.0 - pause / window.seconds).max(1.0 / MOST_UNSEEN_PAIRS);
    let flow = match touches.is_write {
        true => Flow { written: bytes, ..Flow::default() },
        false => Flow {
            count: 1.0,
            loaded: bytes,
            used,
            overwritten: part(touches.overwrites && touches.burst_hits < USED_AGAIN_HITS),
            loaded_again: again,
            pause_sum: pause * again,
            ..Flow::default()
        },
    };
    (FlowKey { function, array: line.array, in_loop, earlier_loop }, flow)
}

pub fn add_up<'a>(flows: impl Iterator<Item = &'a (FlowKey, Flow)>) -> BTreeMap<FlowKey, Flow> {
    let mut sums = BTreeMap::<FlowKey, Flow>::new();
    flows.for_each(|(key, flow)| sums.entry(*key).or_default().include(flow));
    sums
}
