//! The work after the set-up as a whole.

use super::super::path::{Mix, Paths};
use super::bounds::{self, Judged};
use super::prediction;
use super::rates::{Core, Rate};
use super::totals::{Totals, measured_seconds, wall_seconds};
use super::watched::Watched;
use crate::record::timeline::join_all;
use crate::record::{Check, Estimate, Method};
use crate::thresholds::{IDLE_CORES, MOST_OF_TIME, MOSTLY_UNKNOWN, RUN_SHARE, SECOND_BOUND, SEEN_OF_COUNTED};

/// The mean of the moments' rates. What watchpoints found gets the range of all their hits together.
fn mean_rate(work: &[Judged], watched: Option<&Watched>) -> Rate {
    let seconds = wall_seconds(work);
    let whole = Rate::sum(work.iter().map(|(moment, _)| moment.rate.times(moment.seconds / seconds)));
    let Some(total) = watched.zip(work.first()).and_then(|(it, first)| it.total_since(first.0.start_seconds)) else {
        return whole;
    };
    let parts = work
        .iter()
        .flat_map(|(moment, _)| moment.parts.iter().map(|it| (it, it.share * moment.cpu_seconds() / seconds)));
    let (found, others): (Vec<_>, Vec<_>) = parts.partition(|(part, _)| part.is_watched);
    let cores: f64 = found.iter().map(|(_, cores)| cores).sum();
    let skipping: f64 = found.iter().filter(|(part, _)| part.pattern.may_skip_words()).map(|it| it.1).sum();
    let [found, others] =
        [found, others].map(|parts| Rate::sum(parts.iter().map(|(part, cores)| part.rate.times(*cores))));
    let pooled = Rate::sum([total.range_of(found, cores, skipping >= SECOND_BOUND * cores), others]);
    // The moments' upper ends also know the path's ceiling.
    Rate { low: pooled.low, high: pooled.high.min(whole.high), ..whole }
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
pub fn estimate(paths: &Paths, check: &Check, work: &[Judged], core: Core, watched: Option<&Watched>) -> Estimate {
    let samples = &check.samples[check.samples.len() - work.len()..];
    let seconds = wall_seconds(work);
    let whole = mean_rate(work, watched);
    let measured = whole.times(seconds / measured_seconds(work, core));
    let rate = Rate { low: whole.low, high: whole.high.max(measured.loaded), ..measured };
    let loaded_gbs = loaded_gbs(work, core);
    let totals = Totals::of(work, core);
    let is_nearly_all_measured = totals.unmeasured_seconds <= RUN_SHARE * totals.cpu_seconds;

    let footprint = paths.footprint(samples);
    let busy_cores = work.iter().map(|(it, _)| it.seconds * it.working_cores()).sum::<f64>() / seconds;
    let path = paths.overall(&footprint, Mix { read_share: rate.read_share(), ..Mix::default() });
    let of_path = path.as_ref().map_or(0.0, |path| rate.traffic() / path.ceiling.high);
    let has_scale = core.of_reference.or(core.of_probe).is_some() && busy_cores >= IDLE_CORES;
    let prediction = prediction::predict(paths, &footprint, rate).filter(|_| is_nearly_all_measured);
    let counted = join_all(samples.iter().filter(|sample| sample.total_gbs().is_some()));
    let counted_gbs: Option<f64> =
        counted.and_then(|whole| whole.sockets.iter().map(|socket| socket.traffic.read_gbs).sum());
    // Where the samples saw little of what was counted, they cannot say whose it was.
    let explains_counts = is_nearly_all_measured && counted_gbs.is_some_and(|gbs| gbs * SEEN_OF_COUNTED <= rate.loaded);
    let method = check.sampling.as_ref().and_then(|sampling| sampling.method);
    let setup_seconds = samples.first().map_or(0.0, |sample| sample.start_seconds);
    let loaded_gb = loaded_gbs.map(|gbs| gbs * measured_seconds(work, core));
    let error = watched.and_then(|watched| watched.total_since(setup_seconds)?.error());
    let estimate = Estimate {
        loaded_gb,
        loaded_gb_error: loaded_gb.zip(error).map(|(gb, error)| gb * error),
        scaling_is_upper_bound: false,
        method: method.map(|it| if it == Method::Addresses { Method::Samples } else { it }),
        loaded_gbs,
        low: rate.low,
        high: rate.high,
        written_gbs: loaded_gbs.map(|_| rate.written),
        counted_gbs,
        shares_out_counts: paths.trusted && explains_counts,
        busy_cores,
        cores: 0,
        of_cores: (has_scale && loaded_gbs.is_some())
            .then(|| (rate.on_core() / (busy_cores * core.gbs)).max(of_path).min(1.0)),
        bounds: bounds::shares(work, core),
        unknown: totals.unknown_shares(totals.cpu_seconds),
        is_borderline: false,
        domain: prediction.as_ref().map(|it| it.domain),
        fills_at_cores: prediction.as_ref().and_then(|it| it.cores),
        fills_range: prediction.and_then(|it| it.range),
        ceiling_gbs: path.map(|path| path.ceiling.high),
        setup_seconds,
    };
    Estimate { is_borderline: is_nearly_all_measured && bounds::is_borderline(check.bound, &estimate), ..estimate }
}
