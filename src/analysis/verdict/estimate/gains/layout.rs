//! What an array's layout and its stores cost.

use super::super::super::path::Paths;
use super::super::profile::{Profile, largest, ranked, sums};
use super::super::team::Team;
use super::Saving;
use super::traffic::{Spared, saved_seconds, total};
use crate::record::{Change, Check, Domain, KernelResult, Stores, Symbol};
use crate::stats::{least, most};
use crate::thresholds::{FEWEST_HITS, FEWEST_PARTIAL_LINES, OVERWRITTEN, PARTIAL_LINES, RUN_SHARE};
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
            functions: profile.main_names(&functions),
            seconds: all,
        })
    }
}

/// Scattered accesses use one word of a line whatever the layout is, so they are left out.
pub fn partial_lines(check: &Check, profile: &Profile) -> Option<Saving> {
    let sampling = check.sampling.as_ref()?;
    let line_bytes = sampling.line_bytes;
    // One such line may be the edge of a row.
    let was_seen_often = |function: usize| {
        let lines = sampling.windows.iter().flat_map(|window| &window.lines);
        lines.filter(|line| line.touches.iter().any(|it| it.symbol == Some(function) && it.leaves_word_out())).count()
            >= FEWEST_PARTIAL_LINES
    };
    let concerned = Concerned::find(profile, |function, flow| {
        flow.used <= (PARTIAL_LINES + RUN_SHARE) * flow.loaded
            && !profile.is_scattered(function)
            && was_seen_often(function)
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
    let all = Vec::from_iter(with(Stores::Regular).filter_map(efficiency).map(|it| it.max(0.0)));
    // They may save more than their bytes, as on Zen 5. On a few cores of many, they are often no faster.
    let is_like_reference = 2.0 * team.cores >= reference.threads as f64;
    Some([if is_like_reference { least(all.clone())?.min(1.0) } else { 0.0 }, most(all)?])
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
