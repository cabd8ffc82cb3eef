//! Each function's flops, its loops and its arrays.

use super::functions;
use super::profile::Profile;
use super::totals::wall_seconds;
use crate::record::{Check, Flops, FlopsDoubt, Function, FunctionArray, FunctionLoop, Method, Precision};
use crate::thresholds::MOST_UNCOUNTED;
use memsat_profiler::analysis::LoopTally;

/// For each function.
const MOST_ARRAYS: usize = 12;

/// `cpu_seconds` is the time that the samples stand for.
fn flops(profile: &Profile, tally: &LoopTally, cpu_seconds: f64, loaded_gb: Option<f64>) -> Flops {
    let is_counted = tally.uncounted_seconds < MOST_UNCOUNTED * tally.cpu_seconds;
    let running_gflops = is_counted.then(|| tally.gigaflops / tally.cpu_seconds);
    let of_run = |gigaflops: f64| gigaflops / tally.cpu_seconds * cpu_seconds / wall_seconds(profile.work);
    let was_read = is_counted || tally.doubt != Some(FlopsDoubt::CodeNotRead);
    let has_arithmetic = tally.vector_bits > 0;
    Flops {
        gflops: is_counted.then(|| of_run(tally.gigaflops)),
        gflops_range: was_read.then(|| [tally.low, tally.high].map(of_run)),
        running_gflops,
        flops_per_byte: running_gflops
            .zip(loaded_gb.filter(|&gb| gb > 0.0))
            .map(|(gflops, gb)| gflops * cpu_seconds / gb),
        vector_bits: has_arithmetic.then_some(tally.vector_bits),
        precision: has_arithmetic.then_some(if tally.is_single { Precision::Single } else { Precision::Double }),
        flops_doubt: tally.doubt,
    }
}

/// `symbols` are the numbers of the function's copies.
fn add_flops(function: &mut Function, symbols: &[usize], profile: &Profile, loops: &[crate::record::Symbol]) {
    let tallies = symbols.iter().filter_map(|symbol| profile.tallies.get(symbol));
    let tallies = LoopTally::by_loop(tallies.flat_map(|tally| tally.loops.iter().cloned()));
    let whole = LoopTally::sum(&tallies);
    if whole.cpu_seconds <= 0.0 {
        return;
    }
    let cpu_seconds = function.share * profile.all.cpu_seconds;
    function.flops = flops(profile, &whole, cpu_seconds, function.loaded_gb);

    let flows = profile.flows_by(|key| key.in_loop.filter(|_| key.function.is_some_and(|it| symbols.contains(&it))));
    let of_loop = |tally: &LoopTally| {
        let symbol = loops.get(tally.in_loop?)?;
        let share = tally.cpu_seconds / whole.cpu_seconds;
        let loaded_gb = flows.get(&tally.in_loop?).map(|flow| profile.counted_factor * flow.loaded);
        let loaded_gb = loaded_gb.filter(|_| function.loaded_gb.is_some());
        Some(FunctionLoop {
            file: symbol.file.clone(),
            line: symbol.line,
            share: share * function.share,
            loaded_gb,
            flops: flops(profile, tally, share * cpu_seconds, loaded_gb),
        })
    };
    function.loops = tallies.iter().filter_map(of_loop).collect();
}

fn arrays(symbols: &[usize], profile: &Profile) -> Vec<FunctionArray> {
    let flows = profile.flows_by(|key| key.array.filter(|_| key.function.is_some_and(|it| symbols.contains(&it))));
    let mut arrays =
        Vec::from_iter(flows.into_iter().filter(|(_, flow)| flow.loaded > 0.0).filter_map(|(number, flow)| {
            let name = profile.array_name(Some(number))?;
            Some(FunctionArray {
                bytes: name.array.bytes,
                name: name.into(),
                loaded_gb: profile.counted_factor * flow.loaded,
                line_use: (flow.used / flow.loaded).min(1.0),
            })
        }));
    arrays.sort_by(|a, b| b.loaded_gb.total_cmp(&a.loaded_gb));
    arrays.truncate(MOST_ARRAYS);
    arrays
}

/// The check has its functions.
pub fn enter(check: &mut Check, profile: &Profile) {
    let Some(sampling) = check.sampling.as_ref().filter(|it| it.method == Some(Method::Watchpoints)) else { return };
    let places = functions::places(&profile.symbols, &check.functions);
    for (place, function) in check.functions.iter_mut().enumerate() {
        let symbols = Vec::from_iter((0..places.len()).filter(|&symbol| places[symbol] == Some(place)));
        add_flops(function, &symbols, profile, &sampling.loops);
        function.arrays = arrays(&symbols, profile);
    }
}
