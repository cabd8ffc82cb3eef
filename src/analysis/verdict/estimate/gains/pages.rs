//! What it costs that pages are on another NUMA node, or small.

use super::super::super::path::Paths;
use super::super::profile::{Profile, largest, ranked, sums};
use super::Saving;
use super::traffic::{memory_shares, total};
use crate::record::{Bound, Change, Check};
use crate::thresholds::{
    BEYOND_TLB_BYTES, FEW_HUGE_PAGES, PAGE_WALKS, PAGE_WALKS_IN_GUEST, REMOTE_DELAY, REMOTE_SHARE,
};
use std::collections::BTreeMap;

pub fn remote(paths: &Paths, profile: &Profile) -> Option<Saving> {
    let domains = paths.record.machine.topology.domains().len().max(1) as f64;
    let pointed = Vec::from_iter(profile.pointed_arrays().filter(|(_, it)| it.remote_seconds + it.local_seconds > 0.0));
    let located = sums(pointed.iter().map(|(function, it)| (*function, it.remote_seconds + it.local_seconds)));
    let far =
        || pointed.iter().filter(|(_, it)| it.remote_seconds >= REMOTE_SHARE * (it.remote_seconds + it.local_seconds));
    let seconds = |(function, remote_seconds): (usize, f64)| {
        let totals = profile.by_symbol.get(&function)?;
        let remote = totals.seconds * remote_seconds / located[&function];
        let [surely, perhaps] = memory_shares(profile, totals);
        // If one node's memory is full, all of the remote traffic could move to the others.
        let most = if totals.bound() == Bound::Bandwidth { 1.0 } else { *REMOTE_DELAY.end() };
        let least_left = (1.0 - REMOTE_DELAY.end()) / domains;
        let most_seconds = (most * perhaps * remote).min((1.0 - least_left) * totals.seconds);
        Some((function, [REMOTE_DELAY.start() * surely * remote, most_seconds]))
    };
    let by_function = sums(far().map(|(function, it)| (*function, it.remote_seconds)));
    let saved = BTreeMap::from_iter(by_function.into_iter().filter_map(seconds));
    let functions = ranked(sums(saved.iter().map(|(&function, ends)| (function, ends[1]))));
    let &(function, _) = functions.first()?;
    let (main, _) = largest(far().filter(|it| it.0 == function).map(|(_, it)| (it, it.remote_seconds)))?;
    Some(Saving {
        change: Change::RemotePages {
            function: profile.symbols[function].clone(),
            array: profile.array_name(Some(main.array)),
            share: main.remote_seconds / (main.remote_seconds + main.local_seconds),
        },
        functions: profile.main_names(&functions),
        seconds: total(saved.into_values()),
    })
}

pub fn small(paths: &Paths, check: &Check, profile: &Profile) -> Option<Saving> {
    let settings = &paths.record.machine.settings;
    let scattered = profile.by_symbol.iter().map(|(&function, totals)| (function, totals.scattered_seconds));
    let functions = ranked(sums(scattered.filter(|&(_, seconds)| seconds > 0.0)));
    let &(function, _) = functions.first()?;
    let pointed = profile.pointed_arrays().filter(|it| it.0 == function).map(|(_, it)| (it.array, it.seconds));
    let loaded = profile.flows_by(|key| key.array.filter(|_| key.function == Some(function)));
    let array = largest(pointed).or(largest(loaded.into_iter().map(|(array, flow)| (array, flow.loaded))));
    let array = profile.array_name(array.map(|it| it.0)).filter(|name| name.array.bytes >= BEYOND_TLB_BYTES);
    let bytes =
        array.as_ref().map(|name| name.array.bytes).or(check.resident_bytes).filter(|&it| it >= BEYOND_TLB_BYTES)?;
    let walks = if settings.virtual_machine { PAGE_WALKS_IN_GUEST } else { PAGE_WALKS };
    let seconds: f64 = functions.iter().map(|(_, seconds)| seconds).sum();
    ((check.node_huge_bytes? as f64) < FEW_HUGE_PAGES * bytes as f64).then(|| Saving {
        change: Change::HugePages {
            function: profile.symbols[function].clone(),
            array,
            are_off: settings.huge_pages.as_deref().is_none_or(|mode| mode == "never"),
        },
        functions: profile.main_names(&functions),
        seconds: [walks.start() * seconds, walks.end() * seconds],
    })
}
