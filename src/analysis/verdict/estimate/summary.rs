//! The work after the set-up as a whole, and function by function.

use super::super::path::{Mix, Paths};
use super::moments::Moments;
use super::rates::Rate;
use super::{bounds, prediction};
use crate::record::timeline::join_all;
use crate::record::{Bound, Check, Estimate, Function, Pattern, Symbol};
use crate::thresholds::{IDLE_CORES, SEEN_OF_COUNTED};
use std::collections::BTreeMap;

const MOST_FUNCTIONS: usize = 50;

pub fn estimate(paths: &Paths, check: &Check, moments: &Moments, is_full: &[bool]) -> Estimate {
    let (samples, core) = (&check.samples[moments.work.clone()], moments.core);
    let seconds = moments.work().map(|(_, moment)| moment.seconds).sum::<f64>().max(1e-9);
    let mut rate = Rate::sum(moments.work().map(|(_, moment)| moment.rate.times(moment.seconds / seconds)));
    // Time that no sample speaks for widens the range, and is otherwise taken to be like the rest.
    let cpu_seconds = |only_known: bool| {
        moments.work().filter(|(_, it)| it.is_known || !only_known).map(|(_, it)| it.cpu_seconds()).sum::<f64>()
    };
    let unseen = Some(cpu_seconds(false) / cpu_seconds(true)).filter(|factor| factor.is_finite()).unwrap_or(1.0);
    (rate.loaded, rate.written) = ((unseen * rate.loaded).min(rate.high), unseen * rate.written);

    let (footprint, busy_cores) = (
        paths.footprint(samples),
        moments.work().map(|(_, it)| it.seconds * it.working_cores()).sum::<f64>() / seconds,
    );
    let path = paths.overall(&footprint, Mix { read_share: rate.read_share(), ..Mix::default() });
    let of_path = path.as_ref().map_or(0.0, |path| rate.traffic() / path.ceiling.high);
    let is_measured = core.of_reference.or(core.of_witness).is_some() && busy_cores >= IDLE_CORES;
    let prediction = prediction::predict(paths, &footprint, rate);
    let counted = join_all(samples.iter().filter(|sample| sample.total_gbs().is_some()));
    let counted_gbs: Option<f64> =
        counted.and_then(|whole| whole.sockets.iter().map(|socket| socket.traffic.read_gbs).sum());
    let estimate = Estimate {
        loaded_gbs: rate.loaded,
        low: rate.low,
        high: rate.high,
        written_gbs: rate.written,
        counted_gbs,
        // Where the samples saw little of what was counted, they cannot say whose it was.
        shares_out_counts: paths.trusted && counted_gbs.is_some_and(|gbs| gbs * SEEN_OF_COUNTED <= rate.loaded),
        busy_cores,
        of_cores: is_measured.then(|| (rate.on_core() / (busy_cores * core.gbs)).max(of_path).min(1.0)),
        bounds: bounds::shares(moments, is_full),
        is_borderline: false,
        domain: prediction.as_ref().map(|it| it.domain),
        fills_at_cores: prediction.as_ref().and_then(|it| it.cores),
        fills_range: prediction.and_then(|it| it.range),
        ceiling_gbs: path.map(|path| path.ceiling.high),
        setup_seconds: samples.first().map_or(0.0, |sample| sample.start_seconds),
    };
    Estimate { is_borderline: bounds::is_borderline(check.bound, &estimate), ..estimate }
}

#[derive(Default)]
struct Totals {
    cpu_seconds: f64,
    gigabytes: f64,
    bounds: Vec<(Bound, f64)>,
}

pub fn functions(check: &Check, moments: &Moments, is_full: &[bool], estimate: &Estimate) -> Vec<Function> {
    let symbols = check.sampling.as_ref().map_or(&[][..], |sampling| &sampling.symbols);
    let kernel = Symbol { name: "[kernel]".into(), ..Symbol::default() };
    let (mut totals, mut all) = (BTreeMap::<&Symbol, Totals>::new(), Totals::default());
    for (index, moment) in moments.work().filter(|(_, moment)| moment.is_known) {
        for part in &moment.parts {
            let cpu_seconds = part.share * moment.cpu_seconds();
            let symbol = part
                .symbol
                .and_then(|number| symbols.get(number))
                .or((part.pattern == Pattern::Kernel).then_some(&kernel));
            let bound = bounds::of_seen_part(part, moment, moments.core, is_full[index]);
            for total in symbol.map(|symbol| totals.entry(symbol).or_default()).into_iter().chain([&mut all]) {
                total.cpu_seconds += cpu_seconds;
                total.gigabytes += cpu_seconds * part.rate.loaded;
                total.bounds.push((bound, cpu_seconds));
            }
        }
    }
    let whole_gbs = estimate.counted_gbs.filter(|_| estimate.shares_out_counts).unwrap_or(estimate.loaded_gbs);
    let function = |(symbol, total): (&Symbol, Totals)| {
        let bound = Bound::commonest(total.bounds);
        let loaded_gbs = whole_gbs * total.gigabytes / all.gigabytes.max(1e-9);
        let is_unseen = total.gigabytes == 0.0 && bound != Bound::Compute;
        Function {
            symbol: symbol.clone(),
            share: total.cpu_seconds / all.cpu_seconds,
            loaded_gbs: (!is_unseen).then_some(loaded_gbs),
            bound,
        }
    };
    let mut functions = Vec::from_iter(totals.into_iter().filter(|(_, total)| total.cpu_seconds > 0.0).map(function));
    functions.sort_by(|a, b| b.share.total_cmp(&a.share));
    functions.truncate(MOST_FUNCTIONS);
    functions
}
