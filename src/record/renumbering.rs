//! Takes what the profiler has found into a check, with only the functions, arrays and loops that it refers to.

use super::{Check, Symbol, Usage};
use memsat_profiler::analysis::{ArrayTally, LoopTally, Reducer};
use std::collections::{BTreeMap, BTreeSet};

/// Some symbols, each once. Pieces of generated code become one function in this way.
struct Kept<'a> {
    all: &'a [Symbol],
    numbers: BTreeMap<&'a Symbol, usize>,
    symbols: Vec<Symbol>,
}

impl<'a> Kept<'a> {
    fn new(all: &'a [Symbol], wanted: impl Iterator<Item = usize>) -> Self {
        let distinct = BTreeSet::from_iter(wanted.filter_map(|number| all.get(number)));
        Self {
            all,
            symbols: distinct.iter().copied().cloned().collect(),
            numbers: distinct.into_iter().zip(0..).collect(),
        }
    }

    fn number(&self, earlier: usize) -> Option<usize> {
        self.numbers.get(self.all.get(earlier)?).copied()
    }
}

/// For each loop, the first with the same line. A loop that was inlined twice is still one.
fn first_alike(loops: &[Symbol]) -> Vec<usize> {
    let mut firsts = BTreeMap::new();
    let first = |(number, symbol): (usize, &Symbol)| match symbol.line {
        Some(line) => *firsts.entry((symbol.file.clone(), line)).or_insert(number),
        None => number,
    };
    loops.iter().enumerate().map(first).collect()
}

impl Check {
    /// The samples' usages still have the profiler's numbers.
    pub fn set_profile(&mut self, reducer: &Reducer) {
        let sampled = self.samples.iter().flat_map(|sample| &sample.usage).filter_map(|usage| usage.symbol);
        let faulting = reducer.tallies(Some).into_iter().filter(|it| it.small_faults + it.huge_faults > 0.0);
        let functions = Kept::new(&reducer.functions, sampled.chain(faulting.map(|tally| tally.symbol)));
        for sample in &mut self.samples {
            let renumbered =
                |usage: &Usage| Usage { symbol: usage.symbol.and_then(|it| functions.number(it)), ..*usage };
            sample.usage = Usage::add_up(sample.usage.iter().map(renumbered));
        }

        let sampling = self.sampling.get_or_insert_default();
        sampling.losses.clone_from(&reducer.losses);
        sampling.tallies = reducer.tallies(|number| functions.number(number));
        sampling.windows.clone_from(&reducer.windows);

        let lines = || reducer.windows.iter().flat_map(|window| &window.lines);
        let pointed = sampling
            .tallies
            .iter()
            .flat_map(|tally| tally.arrays.iter().map(|it| Some(it.array)).chain([tally.shared_array]));
        let arrays = lines().map(|line| line.array).chain(pointed).flatten().filter(|&it| it < reducer.arrays.len());
        let arrays = Vec::from_iter(BTreeSet::from_iter(arrays));
        let array = |number: usize| arrays.binary_search(&number).ok();
        let firsts = first_alike(&reducer.loops);
        let loops = lines().flat_map(|line| &line.touches).flat_map(|it| [it.in_loop, it.earlier_loop]);
        let loops = loops.chain(sampling.tallies.iter().flat_map(|tally| &tally.loops).map(|it| it.in_loop)).flatten();
        let loops = Vec::from_iter(BTreeSet::from_iter(loops.filter_map(|number| firsts.get(number).copied())));
        let of_loop = |number: usize| loops.binary_search(firsts.get(number)?).ok();
        for window in &mut sampling.windows {
            window.renumber(|number| functions.number(number));
            window.renumber_others(array, of_loop);
        }
        for tally in &mut sampling.tallies {
            let renumbered =
                tally.loops.iter().map(|it| LoopTally { in_loop: it.in_loop.and_then(of_loop), ..it.clone() });
            tally.loops = LoopTally::by_loop(renumbered);
            tally.shared_array = tally.shared_array.and_then(array);
            tally.arrays =
                tally.arrays.iter().filter_map(|it| Some(ArrayTally { array: array(it.array)?, ..*it })).collect();
        }
        sampling.arrays = arrays.iter().map(|&number| reducer.arrays[number].clone()).collect();
        sampling.loops = loops.iter().map(|&number| reducer.loops[number].clone()).collect();
        sampling.symbols = functions.symbols;
    }
}
