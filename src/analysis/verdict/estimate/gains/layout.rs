//! What an array's layout, its stores and its pages cost.

use super::super::super::path::Paths;
use super::super::profile::{Profile, largest, ranked, sums};
use super::super::team::Team;
use super::Saving;
use super::traffic::{Spared, saved_seconds, total};
use crate::record::{Bound, Change, Check, Domain, KernelResult, Stores, Symbol};
use crate::stats::{least, most};
use crate::thresholds::{
    BEYOND_TLB_BYTES, FEW_HUGE_PAGES, FEWEST_HITS, MOST_OF_TIME, OVERWRITTEN, PAGE_WALKS, PAGE_WALKS_IN_GUEST,
    PARTIAL_LINES, REMOTE_DELAY, REMOTE_SHARE, RUN_SHARE,
};
use memsat_profiler::analysis::Flow;
use std::collections::BTreeMap;

/// The flows of each function and array that a change concerns.
struct Concerned(BTreeMap<(usize, Option<usize>), Flow>);

/// Where a change saves most.
struct Main {
    function: Symbol,
    array: Option<usize>,
    flow: Flow,
}

impl Concerned {
    fn find(profile: &Profile, is_concerned: impl Fn(usize, &Flow) -> bool) -> Self {
        let mut flows = profile.flows_by(|key| Some((key.function?, key.array)));
        flows.retain(|(function, _), flow| {
            flow.count >= FEWEST_HITS && profile.by_symbol.contains_key(function) && is_concerned(*function, flow)
        });
        Self(flows)
    }

    /// `seconds` gives what a function saves on some of its flows.
    fn saving(
        &self,
        profile: &Profile,
        seconds: impl Fn(usize, &Flow) -> [f64; 2],
        change: impl FnOnce(Main) -> Change,
    ) -> Option<Saving> {
        let mut by_function = BTreeMap::<usize, Flow>::new();
        self.0.iter().for_each(|(&(function, _), flow)| by_function.entry(function).or_default().include(flow));
        let saved =
            BTreeMap::from_iter(by_function.iter().map(|(&function, flow)| (function, seconds(function, flow))));
        let all = total(saved.values().copied());
        let functions = ranked(sums(saved.iter().map(|(&function, ends)| (function, ends[1]))));
        let &(function, _) = functions.first()?;
        let own = self.0.iter().filter(|(key, _)| key.0 == function);
        let ((array, &flow), _) = largest(own.map(|(key, flow)| ((key.1, flow), flow.loaded)))?;
        Some(Saving {
            change: change(Main { function: profile.symbols[function].clone(), array, flow }),
            functions: profile.names(functions.into_iter().filter(|it| it.1 >= RUN_SHARE * all[1]).map(|it| it.0)),
            seconds: all,
        })
    }
}

fn is_scattered(profile: &Profile, function: usize) -> bool {
    profile.by_symbol[&function].scattered_seconds >= MOST_OF_TIME * profile.by_symbol[&function].seconds
}

/// Scattered accesses use one word of a line whatever the layout is, so they are left out.
pub fn partial_lines(check: &Check, profile: &Profile) -> Option<Saving> {
    let line_bytes = check.sampling.as_ref()?.line_bytes;
    let concerned = Concerned::find(profile, |function, flow| {
        flow.used <= (PARTIAL_LINES + RUN_SHARE) * flow.loaded && !is_scattered(profile, function)
    });
    let seconds = |function, flow: &Flow| {
        let unused = 1.0 - flow.used / flow.loaded;
        saved_seconds(profile, function, [Spared { loaded: unused * flow.loaded, written: unused * flow.written }; 2])
    };
    concerned.saving(profile, seconds, |Main { function, array, flow }| Change::PartialLines {
        function,
        array: profile.array_name(array),
        used_bytes: line_bytes as f64 * flow.used / flow.loaded,
        line_bytes,
    })
}

/// Of the time that the reads before stores should take, what non-temporal stores saved in the reference: the least and the most.
fn nontemporal_efficiency(paths: &Paths, team: &Team) -> Option<[f64; 2]> {
    let reference = paths.fit_reference(Domain::Node, false)?;
    let with = |stores| reference.kernels.iter().filter(move |kernel| kernel.stores == Some(stores));
    let efficiency = |regular: &KernelResult| {
        let nontemporal = with(Stores::Nontemporal).find(|kernel| kernel.name == regular.name)?;
        let bytes = regular.timing.element_bytes;
        let expected = f64::from(bytes.write) / (bytes.named() + f64::from(bytes.write));
        Some((1.0 - regular.best_gbs / nontemporal.best_gbs) / expected).filter(|it| it.is_finite())
    };
    let all = Vec::from_iter(with(Stores::Regular).filter_map(efficiency).map(|it| it.clamp(0.0, 1.0)));
    // On a few cores of many, such stores are often no faster.
    let is_like_reference = 2.0 * team.cores >= reference.threads as f64;
    Some([if is_like_reference { least(all.clone())? } else { 0.0 }, most(all)?])
}

/// A user cannot change the stores of a library that came without its source lines, or of generated code.
fn is_users_own(symbol: &Symbol) -> bool {
    !symbol.library.starts_with('[') && (symbol.line.is_some() || !symbol.library.contains(".so"))
}

pub fn write_allocate(paths: &Paths, profile: &Profile, team: &Team) -> Option<Saving> {
    let efficiency = nontemporal_efficiency(paths, team)?;
    let concerned = Concerned::find(profile, |function, flow| {
        let is_whole = flow.overwritten.min(flow.used) >= OVERWRITTEN * flow.loaded;
        is_whole && is_users_own(&profile.symbols[function]) && profile.by_symbol[&function].bound().is_memory()
    });
    let seconds = |function, flow: &Flow| {
        saved_seconds(
            profile,
            function,
            efficiency.map(|share| Spared { loaded: share * flow.overwritten, written: 0.0 }),
        )
    };
    concerned.saving(profile, seconds, |main| Change::WriteAllocate {
        function: main.function,
        array: profile.array_name(main.array),
    })
}

pub fn remote_pages(profile: &Profile) -> Option<Saving> {
    let concerned =
        Concerned::find(profile, |_, flow| flow.located > 0.0 && flow.remote >= REMOTE_SHARE * flow.located);
    let seconds = |function, flow: &Flow| {
        let remote = flow.loaded * flow.remote / flow.located;
        // If one node's memory is full, all of the remote traffic could move to the others.
        let is_full = profile.by_symbol[&function].bound() == Bound::Bandwidth;
        let delays = [*REMOTE_DELAY.start(), if is_full { 1.0 } else { *REMOTE_DELAY.end() }];
        saved_seconds(profile, function, delays.map(|delay| Spared { loaded: delay * remote, written: 0.0 }))
    };
    concerned.saving(profile, seconds, |Main { function, array, flow }| Change::RemotePages {
        function,
        array: profile.array_name(array),
        share: flow.remote / flow.located,
    })
}

pub fn small_pages(paths: &Paths, check: &Check, profile: &Profile) -> Option<Saving> {
    let settings = &paths.record.machine.settings;
    let scattered = profile.by_symbol.iter().map(|(&function, totals)| (function, totals.scattered_seconds));
    let functions = ranked(sums(scattered.filter(|&(_, seconds)| seconds > 0.0)));
    let &(function, _) = functions.first()?;
    let own_flows = profile.flows.iter().filter(|(key, _)| key.function == Some(function));
    let most_loaded = largest(sums(own_flows.filter_map(|(key, flow)| Some((key.array?, flow.loaded)))));
    let array = profile
        .array_name(profile.tallies.get(&function).and_then(|it| it.hopped_array).or(most_loaded.map(|it| it.0)));
    let array = array.filter(|name| name.array.bytes >= BEYOND_TLB_BYTES);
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
        functions: profile.names(functions.iter().filter(|it| it.1 >= RUN_SHARE * seconds).map(|it| it.0)),
        seconds: [walks.start() * seconds, walks.end() * seconds],
    })
}
