//! The work after the set-up as a whole, and function by function.

use super::super::path::{Mix, Paths};
use super::bounds::{self, Judged};
use super::moments::Part;
use super::prediction;
use super::rates::{Core, Rate};
use crate::record::timeline::join_all;
use crate::record::{Bound, Check, Estimate, Function, Pattern, Symbol, UnknownShare, Unmeasured};
use crate::thresholds::{IDLE_CORES, MOST_OF_TIME, MOSTLY_UNKNOWN, NEARLY_ALL, RUN_SHARE, SEEN_OF_COUNTED};
use std::collections::BTreeMap;

const MOST_FUNCTIONS: usize = 50;

/// Of some code, over a stretch of the run.
#[derive(Default)]
struct Totals {
    cpu_seconds: f64,
    gigabytes: f64,
    /// CPU time whose rate is not known.
    unmeasured_seconds: f64,
    kernel_seconds: f64,
    bounds: Vec<(Bound, f64)>,
    /// CPU time whose bound is unknown.
    unknown: BTreeMap<Unmeasured, f64>,
}

impl Totals {
    fn add(&mut self, part: &Part, &(moment, is_full): &Judged, core: Core) {
        let cpu_seconds = part.share * moment.cpu_seconds();
        let bound = bounds::of_part(part, moment, core, is_full);
        self.cpu_seconds += cpu_seconds;
        self.gigabytes += cpu_seconds * part.rate.loaded;
        // Scattered loads have a likely rate, however wide its range is.
        if part.is_unmeasured(core) && part.pattern != Pattern::Scattered {
            self.unmeasured_seconds += cpu_seconds;
        }
        if part.pattern == Pattern::Kernel {
            self.kernel_seconds += cpu_seconds;
        }
        self.bounds.push((bound, cpu_seconds));
        if bound == Bound::Unknown && cpu_seconds > 0.0 {
            *self.unknown.entry(bounds::reason(part, core)).or_default() += cpu_seconds;
        }
    }

    fn of(span: &[Judged], core: Core) -> Self {
        let mut totals = Self::default();
        span.iter().for_each(|judged| judged.0.parts.iter().for_each(|part| totals.add(part, judged, core)));
        totals
    }

    /// As shares of `seconds`, the largest first.
    fn unknown_shares(&self, seconds: f64) -> Vec<UnknownShare> {
        let mut shares =
            Vec::from_iter(self.unknown.iter().map(|(&reason, own)| UnknownShare { reason, share: own / seconds }));
        shares.sort_by(|a, b| b.share.total_cmp(&a.share));
        shares
    }
}

fn wall_seconds(span: &[Judged]) -> f64 {
    span.iter().map(|(moment, _)| moment.seconds).sum::<f64>().max(1e-9)
}

/// The time that a mean rate is taken over. A moment of which nothing is known must not count as one without traffic.
fn measured_seconds(span: &[Judged], core: Core) -> f64 {
    let measured = span.iter().filter(|(moment, _)| {
        moment.rate.loaded > 0.0 || moment.unmeasured_share(core) < NEARLY_ALL || moment.cores < IDLE_CORES
    });
    measured.map(|(moment, _)| moment.seconds).sum::<f64>().max(1e-9)
}

/// The mean rate, unless much of the time was not measured.
pub fn loaded_gbs(span: &[Judged], core: Core) -> Option<f64> {
    let totals = Totals::of(span, core);
    let seconds = totals.cpu_seconds.max(wall_seconds(span));
    // What the kernel moves is not seen either, but it is seldom a stream.
    let is_known = totals.unmeasured_seconds < MOSTLY_UNKNOWN * seconds
        && totals.unmeasured_seconds + totals.kernel_seconds < MOST_OF_TIME * seconds;
    is_known.then(|| totals.gigabytes / measured_seconds(span, core))
}

/// `work` has the moments of the check's last samples.
pub fn estimate(paths: &Paths, check: &Check, work: &[Judged], core: Core) -> Estimate {
    let samples = &check.samples[check.samples.len() - work.len()..];
    let seconds = wall_seconds(work);
    let whole = Rate::sum(work.iter().map(|(moment, _)| moment.rate.times(moment.seconds / seconds)));
    let measured = whole.times(seconds / measured_seconds(work, core));
    let rate = Rate { low: whole.low, high: whole.high.max(measured.loaded), ..measured };
    let loaded_gbs = loaded_gbs(work, core);
    let totals = Totals::of(work, core);
    let is_nearly_all_measured = totals.unmeasured_seconds <= RUN_SHARE * totals.cpu_seconds;

    let footprint = paths.footprint(samples);
    let busy_cores = work.iter().map(|(it, _)| it.seconds * it.working_cores()).sum::<f64>() / seconds;
    let path = paths.overall(&footprint, Mix { read_share: rate.read_share(), ..Mix::default() });
    let of_path = path.as_ref().map_or(0.0, |path| rate.traffic() / path.ceiling.high);
    let has_scale = core.of_reference.or(core.of_witness).is_some() && busy_cores >= IDLE_CORES;
    let prediction = prediction::predict(paths, &footprint, rate).filter(|_| is_nearly_all_measured);
    let counted = join_all(samples.iter().filter(|sample| sample.total_gbs().is_some()));
    let counted_gbs: Option<f64> =
        counted.and_then(|whole| whole.sockets.iter().map(|socket| socket.traffic.read_gbs).sum());
    // Where the samples saw little of what was counted, they cannot say whose it was.
    let explains_counts = is_nearly_all_measured && counted_gbs.is_some_and(|gbs| gbs * SEEN_OF_COUNTED <= rate.loaded);
    let estimate = Estimate {
        loaded_gbs,
        low: rate.low,
        high: rate.high,
        written_gbs: loaded_gbs.map(|_| rate.written),
        counted_gbs,
        shares_out_counts: paths.trusted && explains_counts,
        busy_cores,
        of_cores: (has_scale && loaded_gbs.is_some())
            .then(|| (rate.on_core() / (busy_cores * core.gbs)).max(of_path).min(1.0)),
        bounds: bounds::shares(work, core),
        unknown: totals.unknown_shares(totals.cpu_seconds),
        is_borderline: false,
        domain: prediction.as_ref().map(|it| it.domain),
        fills_at_cores: prediction.as_ref().and_then(|it| it.cores),
        fills_range: prediction.and_then(|it| it.range),
        ceiling_gbs: path.map(|path| path.ceiling.high),
        setup_seconds: samples.first().map_or(0.0, |sample| sample.start_seconds),
    };
    Estimate { is_borderline: is_nearly_all_measured && bounds::is_borderline(check.bound, &estimate), ..estimate }
}

pub fn functions(check: &Check, work: &[Judged], core: Core, estimate: &Estimate) -> Vec<Function> {
    let symbols = check.sampling.as_ref().map_or(&[][..], |sampling| &sampling.symbols);
    let stand_ins =
        [(Pattern::Kernel, "[kernel]"), (Pattern::Unsampled, "[not sampled]"), (Pattern::Unlocated, "[code not read]")]
            .map(|(pattern, name)| (pattern, Symbol { name: name.into(), ..Symbol::default() }));
    let mut by_symbol = BTreeMap::<&Symbol, Totals>::new();
    for judged in work {
        for part in &judged.0.parts {
            let stand_in = stand_ins.iter().find(|(pattern, _)| *pattern == part.pattern).map(|(_, symbol)| symbol);
            if let Some(symbol) = part.symbol.and_then(|number| symbols.get(number)).or(stand_in) {
                by_symbol.entry(symbol).or_default().add(part, judged, core);
            }
        }
    }
    let all = Totals::of(work, core);
    let gbs_for_gigabyte = match estimate.counted_gbs.filter(|_| estimate.shares_out_counts) {
        Some(counted_gbs) => counted_gbs / all.gigabytes.max(1e-9),
        None => 1.0 / measured_seconds(work, core),
    };
    let function = |(symbol, total): (&Symbol, Totals)| {
        let bound = Bound::prevailing(&total.bounds);
        let is_mostly_unknown = total.unmeasured_seconds >= MOSTLY_UNKNOWN * total.cpu_seconds;
        let is_unseen = is_mostly_unknown || total.gigabytes == 0.0 && bound != Bound::Compute;
        Function {
            symbol: symbol.clone(),
            share: total.cpu_seconds / all.cpu_seconds,
            loaded_gbs: (!is_unseen).then_some(gbs_for_gigabyte * total.gigabytes),
            bound,
            reason: total
                .unknown_shares(total.cpu_seconds)
                .first()
                .map(|it| it.reason)
                .filter(|_| bound == Bound::Unknown),
        }
    };
    let mut functions =
        Vec::from_iter(by_symbol.into_iter().filter(|(_, total)| total.cpu_seconds > 0.0).map(function));
    functions.sort_by(|a, b| b.share.total_cmp(&a.share));
    functions.truncate(MOST_FUNCTIONS);
    functions
}
