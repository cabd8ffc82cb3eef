//! The work after the set-up by function and by array, which the gains are worked out from.

use super::bounds::Judged;
use super::rates::Core;
use super::totals::{Totals, measured_seconds};
use super::watched::Watched;
use crate::record::{Array, ArrayKind, ArrayName, Check, Symbol};
use crate::thresholds::{LARGE_ARRAY_BYTES, MOST_OF_TIME, RUN_SHARE};
use memsat_profiler::analysis::{ArrayTally, Flow, FlowKey, Tally};
use memsat_profiler::names;
use std::collections::BTreeMap;

pub struct Profile<'a> {
    pub work: &'a [Judged<'a>],
    pub core: Core,
    /// Of the whole run, and the time that mean rates are taken over.
    pub run_seconds: f64,
    pub measured_seconds: f64,
    pub all: Totals,
    /// With short names.
    pub symbols: Vec<Symbol>,
    pub by_symbol: BTreeMap<usize, Totals>,
    pub tallies: BTreeMap<usize, Tally>,
    /// In gigabytes. Each function's add up to what it loads.
    pub flows: Vec<(FlowKey, Flow)>,
    /// Times those gigabytes, which the counters saw.
    pub counted_factor: f64,
    pub array_names: Vec<ArrayName>,
}

/// The item with the largest value.
pub fn largest<T>(items: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    items.into_iter().filter(|(_, value)| *value > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
}

/// The sum of the values for each key.
pub fn sums<K: Ord>(parts: impl IntoIterator<Item = (K, f64)>) -> BTreeMap<K, f64> {
    let mut sums = BTreeMap::new();
    parts.into_iter().for_each(|(key, value)| *sums.entry(key).or_default() += value);
    sums
}

/// The keys, from the largest value down.
pub fn ranked<K>(values: BTreeMap<K, f64>) -> Vec<(K, f64)> {
    let mut ranked = Vec::from_iter(values);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked
}

pub fn shortened(symbol: &Symbol) -> Symbol {
    Symbol { name: names::short(&symbol.name), ..symbol.clone() }
}

fn scaled_flows(work: &[Judged], watched: &Watched) -> Vec<(FlowKey, Flow)> {
    let parts = work.iter().flat_map(|(moment, _)| moment.parts.iter().map(move |part| (moment, part)));
    let watched_parts = parts.filter(|(_, part)| part.is_watched);
    let gigabytes = sums(
        watched_parts.map(|(moment, it)| (watched.own(it.symbol), it.rate.loaded * it.share * moment.cpu_seconds())),
    );
    let seen = sums(watched.flows().iter().map(|(key, flow)| (key.function, flow.loaded)));
    let scaled = |(key, flow): (&FlowKey, &Flow)| {
        let factor = Some(gigabytes.get(&key.function)? / seen[&key.function]).filter(|it| it.is_finite())?;
        Some((*key, flow.times(factor)))
    };
    watched.flows().iter().filter_map(scaled).collect()
}

fn array_names(arrays: &[Array], flows: &[(FlowKey, Flow)], symbols: &[Symbol]) -> Vec<ArrayName> {
    let mut users = BTreeMap::<usize, usize>::new();
    let loads = sums(flows.iter().filter_map(|(key, flow)| Some(((key.array?, key.function?), flow.loaded))));
    ranked(loads).into_iter().for_each(|((array, function), _)| _ = users.entry(array).or_insert(function));
    let mut names = Vec::from_iter(arrays.iter().enumerate().map(|(number, array)| {
        let is_static = array.kind == ArrayKind::Static;
        let name = array.name.as_ref().map(|name| if is_static { names::short(name) } else { name.clone() });
        let array = Array { name, origin: array.origin.as_ref().map(shortened), ..array.clone() };
        let user = users
            .get(&number)
            .and_then(|&it| symbols.get(it))
            .filter(|_| array.name.is_none() && array.origin.is_none());
        ArrayName { user: user.cloned(), array, ordinal: 1 }
    }));
    // The one with the most traffic keeps the plain name.
    let by_array =
        flows.iter().filter_map(|(key, flow)| Some((key.array.filter(|&it| it < arrays.len())?, flow.loaded)));
    let mut counts = BTreeMap::new();
    for (number, _) in ranked(sums((0..arrays.len()).map(|number| (number, 0.0)).chain(by_array))) {
        let ArrayName { array, user, ordinal } = &mut names[number];
        let count = counts.entry((array.name.clone(), array.origin.clone(), user.clone())).or_default();
        *count += 1;
        *ordinal = *count;
    }
    names
}

impl<'a> Profile<'a> {
    /// `check` has its estimate.
    pub fn of(
        check: &Check,
        symbols: Vec<Symbol>,
        work: &'a [Judged<'a>],
        core: Core,
        watched: Option<&Watched>,
    ) -> Self {
        let mut by_symbol = BTreeMap::<usize, Totals>::new();
        for judged in work {
            for (symbol, part) in judged.0.parts.iter().filter_map(|part| Some((part.symbol?, part))) {
                by_symbol.entry(symbol).or_default().add(&part.by_itself(), judged, core);
            }
        }
        by_symbol.retain(|&symbol, totals| symbol < symbols.len() && totals.cpu_seconds > 0.0);
        let sampling = check.sampling.as_ref();
        let tallies = sampling.into_iter().flat_map(|it| &it.tallies).filter(|tally| tally.symbol < symbols.len());
        let flows = watched.map_or(Vec::new(), |watched| scaled_flows(work, watched));
        let estimate = check.estimate.as_ref().filter(|estimate| estimate.shares_out_counts);
        Self {
            work,
            core,
            run_seconds: check.seconds,
            measured_seconds: measured_seconds(work, core),
            all: Totals::of(work, core),
            by_symbol,
            tallies: tallies.map(|tally| (tally.symbol, tally.clone())).collect(),
            counted_factor: estimate
                .and_then(|it| Some(it.counted_gbs? / it.loaded_gbs?))
                .filter(|it| it.is_finite())
                .unwrap_or(1.0),
            array_names: array_names(sampling.map_or(&[], |it| &it.arrays), &flows, &symbols),
            flows,
            symbols,
        }
    }

    /// The flows for each value of a key.
    pub fn flows_by<K: Ord>(&self, key: impl Fn(&FlowKey) -> Option<K>) -> BTreeMap<K, Flow> {
        let mut sums = BTreeMap::<K, Flow>::new();
        for (key, flow) in self.flows.iter().filter_map(|(whole, flow)| Some((key(whole)?, flow))) {
            sums.entry(key).or_default().include(flow);
        }
        sums
    }

    /// Whether a function mostly waits for lines from all over its data.
    pub fn is_scattered(&self, function: usize) -> bool {
        self.by_symbol.get(&function).is_some_and(|it| it.scattered_seconds >= MOST_OF_TIME * it.seconds)
    }

    /// Each function with each array that it pointed into, and that is too large for a core's own cache.
    pub fn pointed_arrays(&self) -> impl Iterator<Item = (usize, ArrayTally)> {
        let all = self.tallies.values().flat_map(|tally| tally.arrays.iter().map(|&it| (tally.symbol, it)));
        all.filter(|(_, it)| self.array_names.get(it.array).is_some_and(|name| name.array.bytes >= LARGE_ARRAY_BYTES))
    }

    pub fn array_name(&self, array: Option<usize>) -> Option<ArrayName> {
        self.array_names.get(array?).cloned()
    }

    /// Of the first of some ranked functions, and of those that have a fair part of the whole.
    pub fn main_names(&self, ranked: &[(usize, f64)]) -> Vec<String> {
        let all: f64 = ranked.iter().map(|(_, value)| value).sum();
        self.names(
            ranked.iter().enumerate().filter(|(place, it)| *place == 0 || it.1 >= RUN_SHARE * all).map(|(_, it)| it.0),
        )
    }

    /// Each once, in order.
    pub fn names(&self, symbols: impl IntoIterator<Item = usize>) -> Vec<String> {
        let mut names = Vec::new();
        for symbol in symbols.into_iter().filter_map(|number| self.symbols.get(number)) {
            names.extend((!names.contains(&symbol.name)).then(|| symbol.name.clone()));
        }
        names
    }
}
