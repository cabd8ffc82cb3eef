//! The roofline of a node, of an application, or of two runs.

use super::{Inputs, labelled};
use crate::analysis::before_after;
use crate::record::{Check, Function, Precision, Record, Region, Roofs};
use crate::report::wording;
use crate::text::{count, gbs, number};
use memsat_plots::{Bubble, Figure, Limit, Panel};

const POINTS_DRAWN: usize = 10;
/// Of the run.
const LEAST_SHARE: f64 = 0.01;
const ESTIMATED: &str = "Flops are read off the loops' instructions, and like the bytes estimated from samples. A point's area is its time, \
    and its whisker its range.";

fn limits(roofs: &Roofs, precisions: &[Precision]) -> Vec<Limit> {
    let slope = |name: String, value: f64, is_main| Limit {
        label: format!("{name}: {}", gbs(value)),
        value,
        is_slope: true,
        is_main,
    };
    let caches = (1..).zip(&roofs.in_use.cache_gbs).map(|(level, &value)| slope(format!("L{level}"), value, false));
    let level = |precision: Precision, is_vector: bool| {
        let value = roofs.in_use.gflops(precision, is_vector);
        let label = format!("{}: {} Gflop/s", wording::arithmetic(precision, is_vector), number(value));
        Limit { label, value, is_slope: false, is_main: is_vector }
    };
    // Scalar code is about as fast in either precision.
    let levels =
        precisions.iter().map(|&precision| level(precision, true)).chain(precisions.last().map(|&it| level(it, false)));
    roofs.memory_gbs.map(|value| slope("memory".into(), value, true)).into_iter().chain(levels).chain(caches).collect()
}

/// At the rate of all cores that are busy while it runs.
fn of_function(function: &Function, series: &str) -> Option<Bubble> {
    let flops = &function.flops;
    let y =
        Some(flops.running_gflops? * function.cores).filter(|&gflops| gflops > 0.0 && function.share >= LEAST_SHARE)?;
    let range = flops.gflops_range?.map(|end| end * y / flops.gflops.unwrap_or(y));
    function.loaded_gb.map(|_| Bubble {
        label: function.symbol.name.clone(),
        series: series.into(),
        x: flops.flops_per_byte,
        y,
        y_range: Some(range),
        size: function.share,
        from: None,
    })
}

fn declared(check: &Check, series: &str) -> Vec<Bubble> {
    let bubble = |label: String, gflops: Option<f64>, seconds: f64, loaded_gb: Option<f64>| {
        let x = Some(gflops? * seconds / loaded_gb?).filter(|it| it.is_finite());
        Some(Bubble { label, series: series.into(), x, y: gflops?, size: seconds / check.seconds, ..Bubble::default() })
    };
    // A declared total may hold writes, so it comes last.
    let loaded_gb = |bytes: Option<u64>, written: Option<u64>, seen_gb: Option<f64>| {
        let declared_gb = bytes.map(|bytes| bytes.saturating_sub(written.unwrap_or(0)) as f64 / 1e9);
        declared_gb.filter(|_| written.is_some()).or(seen_gb).or(declared_gb)
    };
    let of_region = |it: &Region| {
        bubble(
            it.name.clone(),
            it.gflops,
            it.seconds,
            loaded_gb(it.declared_bytes, it.declared_write_bytes, it.loaded_gb),
        )
    };
    let counted_gb =
        check.sockets.iter().map(|it| it.traffic.read_gbs).sum::<Option<f64>>().filter(|_| check.is_counted());
    let estimated_gb = check.estimate.as_ref().and_then(|estimate| estimate.loaded_gb).filter(|&gb| gb > 0.0);
    let seen_gb = counted_gb.map(|gbs| gbs * check.seconds).or(estimated_gb);
    let loaded_gb = loaded_gb(check.declared_bytes, check.declared_write_bytes, seen_gb);
    let mut regions = Vec::from_iter(check.regions.iter().filter_map(of_region));
    regions.sort_by(|a, b| b.size.total_cmp(&a.size));
    regions
        .into_iter()
        .take(POINTS_DRAWN)
        .chain(bubble("the whole run".into(), check.gflops, check.seconds, loaded_gb))
        .collect()
}

/// A function that has a point in both runs gets an arrow, and its name only once.
fn before_and_after([(first, before), (second, after)]: [(&str, &Check); 2]) -> Vec<Bubble> {
    let mut bubbles = Vec::new();
    let both = |[a, b]: [Option<&Function>; 2]| {
        [a.and_then(|it| of_function(it, first)), b.and_then(|it| of_function(it, second))]
    };
    let pairs =
        before_after::pairs([before, after]).into_iter().map(both).filter(|pair| pair.iter().any(Option::is_some));
    for [earlier, later] in pairs.take(POINTS_DRAWN) {
        let from = earlier.is_some().then_some(bubbles.len());
        bubbles.extend(
            earlier.map(|it| Bubble { label: if later.is_some() { String::new() } else { it.label.clone() }, ..it }),
        );
        bubbles.extend(later.map(|it| Bubble { from, ..it }));
    }
    bubbles
}

fn estimated(checks: &[(&str, &Check)]) -> Vec<Bubble> {
    let of_check = |&(owner, check): &(&str, &Check)| {
        let series = |it: &Function| match it.flops.precision.zip(it.flops.lanes()).filter(|_| owner.is_empty()) {
            Some((precision, lanes)) => wording::arithmetic(precision, lanes > 1),
            None => owner.into(),
        };
        let bubbles = check.functions.iter().filter_map(|it| of_function(it, &series(it)));
        Vec::from_iter(bubbles.take(POINTS_DRAWN.div_ceil(checks.len())))
    };
    match *checks {
        [before, after] => before_and_after([before, after]),
        _ => checks.iter().take(POINTS_DRAWN).flat_map(of_check).collect(),
    }
}

pub fn roofline(inputs: &Inputs) -> Option<Figure> {
    let checks = Vec::from_iter(
        inputs.records.iter().filter_map(|(owner, record)| Some((owner.as_str(), record.check.as_ref()?))),
    );
    let mut bubbles = estimated(&checks);
    let mut method = Vec::from_iter((!bubbles.is_empty()).then(|| ESTIMATED.to_string()));
    bubbles
        .extend(checks.iter().take(2).flat_map(|(owner, check)| declared(check, &labelled(owner, "declared flops"))));
    method.extend(
        bubbles.iter().any(|it| it.x.is_none()).then(|| "Those at the right edge load nothing from memory.".into()),
    );

    let with_roofs = |(_, record): &(String, &'_ Record)| record.roofs.clone();
    let roofs = inputs
        .records
        .iter()
        .filter_map(with_roofs)
        .max_by(|a, b| a.in_use.peak_gflops.total_cmp(&b.in_use.peak_gflops));
    let functions = || checks.iter().flat_map(|(_, check)| &check.functions).filter(|it| of_function(it, "").is_some());
    let is_used = |&precision: &Precision| {
        functions().next().is_none() || functions().any(|it| it.flops.precision == Some(precision))
    };
    let precisions = Vec::from_iter([Precision::Single, Precision::Double].into_iter().filter(is_used));
    method.push(match &roofs {
        Some(roofs) => format!(
            "The roofs are for {}, from measurements on one core and on all.",
            count(roofs.in_use.cores, "core")
        ),
        None => "Its reference has no roofs; one from `memsat run --full` has.".into(),
    });
    let title = match checks.last() {
        Some((_, check)) => format!("Roofline of {}", wording::program(check)),
        None => "Roofline".into(),
    };
    (!bubbles.is_empty() || roofs.is_some() && checks.is_empty()).then(|| {
        let limits = roofs.map_or(Vec::new(), |roofs| limits(&roofs, &precisions));
        let panel =
            Panel::Scatter { x: "Flops for each byte loaded from memory".into(), y: "Gflop/s".into(), limits, bubbles };
        Figure::new(title, inputs.caption(&method.join(" ")), vec![panel])
    })
}
