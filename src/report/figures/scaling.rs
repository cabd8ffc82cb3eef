//! Speedup and bandwidth against cores.

use super::{Inputs, has_values, labelled, series, whisker};
use crate::analysis::knee;
use crate::record::curves::{Curve, Quantity};
use crate::record::{Knee, Level, Point, Record, Saturation, ScalePoint, Sweep};
use crate::report::wording;
use crate::stats::spread;
use crate::text::{count, gbs};
use memsat_plots::{Axis, Figure, Guide, Panel, Scale, Series, Style};

/// With more curves than this, their guides would hide them.
const GUIDED: usize = 3;

/// A line to draw across the curves.
struct Mark {
    at: f64,
    text: String,
    /// The label of the curve that it belongs to.
    owner: String,
}

#[derive(Default)]
struct Parts {
    speedups: Vec<Series>,
    bandwidths: Vec<Series>,
    knees: Vec<Mark>,
    references: Vec<Mark>,
    has_siblings: bool,
}

impl Parts {
    fn mark_cores(&mut self, what: &str, cores: Option<usize>, owner: &str) {
        let mark =
            |cores| Mark { at: cores as f64, text: format!("{what} {}", count(cores, "core")), owner: owner.into() };
        self.knees.extend(cores.map(mark));
    }

    fn add_knee(&mut self, knee: &Knee, owner: &str) {
        self.mark_cores("knee:", knee.knee_cores, owner);
        self.mark_cores("first domain:", knee.domain_cores, owner);
    }

    fn add_sweep(&mut self, label: String, record: &Record, sweep: &Sweep) {
        let of = |label: String, value: fn(&Point) -> Option<f64>| {
            series(
                label,
                Style::Curve,
                sweep.points.iter().map(|it| (it.threads as f64, value(it), whisker(&it.timing))),
            )
        };
        self.speedups.push(of(label.clone(), |point| point.speedup));
        self.bandwidths.push(of(label.clone(), |point| Some(point.model_gbs)));
        if sweep.level == Level::Memory {
            self.bandwidths.push(of(format!("{label}, {}", wording::counted(record)), |point| point.measured_gbs));
        }
        self.add_knee(&sweep.knee, &label);
        let is_its_own =
            |entry: &&Saturation| entry.sweep.is_some_and(|index| std::ptr::eq(&record.sweeps[index], sweep));
        if let Some(entry) = record.summary.saturation.iter().find(is_its_own) {
            self.mark_cores(
                "memory full:",
                entry.whole.full_cores.filter(|&full| Some(full) != sweep.knee.knee_cores),
                &label,
            );
        }
        self.references.extend(sweep.reference_gbs.map(|at| Mark {
            at,
            text: format!("reference: {}", gbs(at)),
            owner: label,
        }));
        self.has_siblings |= sweep.points.iter().any(|point| point.threads > point.cores);
    }

    fn add_curve(&mut self, label: String, curve: &Curve) {
        let data = || curve.medians().map(|(cores, value, values)| (cores as f64, Some(value), spread(values)));
        let base = match curve.reading.quantity {
            Quantity::Speedup => Some(1.0),
            Quantity::Bandwidth => curve.medians().next().filter(|(cores, ..)| *cores == 1).map(|(_, value, _)| value),
            // These have no other panel to be drawn in.
            Quantity::Time | Quantity::Rate => curve.medians().next().map(|(cores, value, _)| value / cores as f64),
        };
        self.speedups.push(series(
            label.clone(),
            Style::Curve,
            data().map(|(x, y, spread)| (x, y.zip(base).map(|(y, base)| y / base), spread)),
        ));
        self.bandwidths.extend(
            (curve.reading.quantity == Quantity::Bandwidth).then(|| series(label.clone(), Style::Curve, data())),
        );
        self.add_knee(&knee::of_curve(curve), &label);
    }

    fn add_application(&mut self, owner: &str, record: &Record) {
        let Some((check, scaling)) = record.check.as_ref().and_then(|check| Some((check, check.scale.as_ref()?)))
        else {
            return;
        };
        let label = labelled(owner, check.command.first().map_or("application", String::as_str));
        // The axis starts from one core, and the runs may not.
        let over_one_core = |point: &ScalePoint| point.speedup.map(|speedup| speedup * scaling.base_cores() as f64);
        let data =
            scaling.points.iter().map(|point| (point.cores as f64, over_one_core(point), spread(&point.seconds)));
        self.speedups.push(series(label.clone(), Style::Curve, data));
        self.add_knee(&scaling.knee, &label);
        let scan = record.reference(scaling.domain).into_iter().flat_map(|reference| &reference.scan);
        self.speedups.push(series(
            labelled(owner, "reference (triad)"),
            Style::Curve,
            scan.map(|it| (it.cores as f64, it.speedup, whisker(&it.timing))),
        ));
    }

    fn panels(mut self) -> Vec<Panel> {
        [&mut self.speedups, &mut self.bandwidths].into_iter().for_each(|all| all.retain(has_values));
        let curves = self.speedups.len().max(self.bandwidths.len().div_ceil(2)).max(self.references.len());
        let label = |mark: &Mark| if curves > 1 { format!("{}, {}", mark.text, mark.owner) } else { mark.text.clone() };
        let knees = self.knees.iter().map(|mark| Guide::Vertical(mark.at, label(mark)));
        // Only the highest has room for its label above all curves.
        let highest = self.references.iter().max_by(|a, b| a.at.total_cmp(&b.at));
        let references = highest.into_iter().map(|mark| Guide::Horizontal(mark.at, label(mark)));
        let guides = |all: Vec<Guide>| if curves <= GUIDED { all } else { Vec::new() };
        let most = self.speedups.iter().flat_map(|series| &series.data).map(|datum| datum.x).fold(1.0, f64::max);
        let x = Axis(if self.has_siblings { "Hardware threads" } else { "Cores" }.into(), Scale::Whole);
        let mut panels = Vec::new();
        if !self.speedups.is_empty() {
            self.speedups.push(series(
                "ideal".into(),
                Style::Ideal,
                [1.0, most].map(|cores| (cores, Some(cores), None)),
            ));
            panels.push(Panel::Lines {
                x: x.clone(),
                y: Axis("Speedup (× one core)".into(), Scale::Linear),
                series: self.speedups,
                guides: guides(knees.clone().collect()),
            });
        }
        if !self.bandwidths.is_empty() {
            panels.push(Panel::Lines {
                x,
                y: Axis("Bandwidth (GB/s)".into(), Scale::Linear),
                series: self.bandwidths,
                guides: guides(references.chain(knees).collect()),
            });
        }
        panels
    }
}

pub fn sweeps(inputs: &Inputs, all_levels: bool) -> Option<Figure> {
    let mut parts = Parts::default();
    let mut titles = Vec::new();
    for (owner, record) in &inputs.records {
        parts.add_application(owner, record);
        let in_cache = record.sweeps.iter().filter(|sweep| sweep.level != Level::Memory).count();
        let wanted = |sweep: &&Sweep| {
            if all_levels { in_cache > 0 } else { sweep.level == Level::Memory || in_cache == record.sweeps.len() }
        };
        for sweep in record.sweeps.iter().filter(wanted).filter(|_| record.check.is_none()) {
            let several = record.sweeps.iter().any(|other| other.domain != sweep.domain);
            let (name, domain) = (wording::sweep(sweep), wording::domain(record, sweep.domain));
            titles.push(format!("{name} on {domain}"));
            parts.add_sweep(labelled(owner, &if several { format!("{name}, {domain}") } else { name }), record, sweep);
        }
    }
    let mut method = String::new();
    if !titles.is_empty() {
        let points = inputs.records.iter().flat_map(|(_, record)| &record.sweeps).flat_map(|sweep| &sweep.points);
        method += &format!(
            "Up to {}; median of the samples, whiskers show their spread. Bandwidth is modelled traffic with write-allocate, unless marked counted.",
            count(points.map(|point| point.threads).max().unwrap_or(1), "pinned thread")
        );
    } else if !inputs.records.is_empty() {
        method +=
            "The command rerun on pinned cores; speedup from the shortest runs, with the fewest cores taken as ideal.";
    }
    for (label, curve) in inputs.curves.iter().filter(|_| !all_levels) {
        parts.add_curve(label.clone(), curve);
    }
    if !inputs.curves.is_empty() {
        method += " Curves from files are drawn as given.";
    }
    let has_no_base = |curve: &Curve| {
        matches!(curve.reading.quantity, Quantity::Time | Quantity::Rate) && !curve.points.contains_key(&1)
    };
    if inputs.curves.iter().any(|(_, curve)| has_no_base(curve)) {
        method += " Without a run on one core, the fewest cores are taken as ideal.";
    }
    let title = match &titles[..] {
        _ if all_levels => "Caches and memory against cores",
        [only] if inputs.curves.is_empty() => only,
        _ => "Scaling against cores",
    };
    let panels = parts.panels();
    (!panels.is_empty()).then(|| Figure::new(title, inputs.caption(method.trim()), panels))
}
