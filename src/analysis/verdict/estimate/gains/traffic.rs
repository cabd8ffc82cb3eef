//! The time that a function saves if it moves fewer bytes.

use super::super::profile::Profile;
use super::super::rates::Rate;
use super::super::totals::Totals;
use crate::record::Bound;
use crate::thresholds::{MEMORY_TIME, SAVING_REACHED};

/// Gigabytes that a function would no longer move.
#[derive(Clone, Copy, Default)]
pub struct Spared {
    pub loaded: f64,
    pub written: f64,
}

impl Spared {
    pub fn add(&mut self, loaded: f64, written: f64) {
        self.loaded += loaded;
        self.written += written;
    }
}

/// The least and the most of a function's time that goes to memory. At half of a core's bandwidth, that is at least half.
pub fn memory_shares(profile: &Profile, totals: &Totals) -> [f64; 2] {
    let rate = Rate { loaded: totals.gigabytes, written: totals.written_gigabytes, ..Rate::default() };
    let [of_core, with_writes] =
        [rate.loaded, rate.on_core()].map(|gigabytes| (gigabytes / totals.cpu_seconds / profile.core.gbs).min(1.0));
    match totals.bound() {
        Bound::Bandwidth => [1.0; 2],
        Bound::Latency | Bound::Unknown => [of_core, 1.0],
        _ => [of_core, (MEMORY_TIME * with_writes).min(1.0)],
    }
}

/// The least and the most wall time, from the least and the most that is spared.
///
/// Writes cost as much as loads where the memory is full, and next to nothing where it is not, so both are tried.
pub fn saved_seconds(profile: &Profile, function: usize, [least, most]: [Spared; 2]) -> [f64; 2] {
    let Some(totals) = profile.by_symbol.get(&function).filter(|totals| totals.gigabytes > 0.0) else {
        return [0.0; 2];
    };
    let shares = |spared: Spared| {
        let of_traffic = (spared.loaded + spared.written) / (totals.gigabytes + totals.written_gigabytes);
        [spared.loaded / totals.gigabytes, of_traffic].map(|share| share.min(1.0))
    };
    let [surely, perhaps] = memory_shares(profile, totals);
    let [a, b] = shares(least);
    let [c, d] = shares(most);
    // What is left cannot move faster than a core can load it.
    let rest_seconds = (1.0 - c) * totals.seconds * totals.gigabytes / totals.cpu_seconds / profile.core.most_gbs;
    let most_seconds = (SAVING_REACHED.end() * perhaps * c.max(d) * totals.seconds).min(totals.seconds - rest_seconds);
    [SAVING_REACHED.start() * surely * a.min(b) * totals.seconds, most_seconds.max(0.0)]
}

pub fn total(parts: impl IntoIterator<Item = [f64; 2]>) -> [f64; 2] {
    parts.into_iter().fold([0.0; 2], |sum, part| [sum[0] + part[0], sum[1] + part[1]])
}
