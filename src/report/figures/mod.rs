//! Figures from records and curves. Given several, a figure overlays them.

mod application;
mod fleet;
mod prediction;
mod profile;
mod roofline;
mod scaling;

pub use fleet::job;

use super::wording;
use crate::analysis::{load, rates};
use crate::record::curves::Curve;
use crate::record::{Record, Timing};
use crate::stats::spread;
use memsat_plots::{Datum, Figure, Series, Style};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Kind {
    /// An application's traffic over time
    Timeline,
    /// Speedup and bandwidth against cores: sweeps, CSV curves and `check --scale`
    Sweep,
    /// The same for the sweeps of L2, L3 and memory together
    Levels,
    /// The reference's kernels
    Stream,
    /// Flops against flops for each byte, under the roofs; two checks get arrows
    Roofline,
    /// The scaling that a check predicts
    Prediction,
    /// Bandwidth against working-set size
    Sizes,
    /// Latency under load
    Latency,
    /// The NUMA matrix
    Numa,
    /// Each core's speed
    Cores,
    /// A GPU's bandwidth against the problem's size
    Gpu,
    /// Each node's reference against the others'
    Fleet,
    /// Each node's traffic in a job
    Job,
}

/// What a figure is drawn from, each with the label that tells it from the others.
#[derive(Default)]
pub struct Inputs<'a> {
    pub records: Vec<(String, &'a Record)>,
    pub curves: Vec<(String, &'a Curve)>,
    /// Hosts of a job that left no record.
    pub silent: &'a [String],
}

impl<'a> Inputs<'a> {
    /// Several records are labelled by host, and numbered if hosts repeat.
    pub fn of(records: &'a [Record]) -> Self {
        let hosts: std::collections::HashSet<&String> = records.iter().map(|record| &record.machine.host).collect();
        let label = |(index, record): (usize, &'a Record)| match records.len() {
            1 => (String::new(), record),
            2 if hosts.len() == 1 && records.iter().all(|it| it.check.is_some()) => {
                (["before", "after"][index].into(), record)
            }
            count if count == hosts.len() => (record.machine.host.clone(), record),
            _ => (format!("{} #{}", record.machine.host, index + 1), record),
        };
        Self { records: records.iter().enumerate().map(label).collect(), ..Self::default() }
    }

    /// The machines, then the method.
    fn caption(&self, method: &str) -> String {
        let mut machines: Vec<String> = self.records.iter().map(|(_, record)| wording::machine(record)).collect();
        machines.dedup();
        let machines = if machines.len() > 3 { format!("{} nodes", self.records.len()) } else { machines.join("; ") };
        let made = self
            .records
            .first()
            .map(|(_, it)| format!("memsat {}, {}.", it.version, it.created.split('T').next().unwrap_or("")));
        let incomplete = if self.records.iter().any(|(_, record)| !record.complete) { " Incomplete run." } else { "" };
        let disturbed = self.records.iter().any(|(_, record)| load::held_back(record, record.timings()));
        let disturbed = if disturbed { " Held back by other work." } else { "" };
        made.map_or(method.into(), |made| format!("{machines}. {method} {made}{incomplete}{disturbed}"))
    }
}

fn labelled(owner: &str, what: &str) -> String {
    [owner, what].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

fn series(label: String, style: Style, data: impl IntoIterator<Item = (f64, Option<f64>, Option<f64>)>) -> Series {
    Series { label, style, data: data.into_iter().map(|(x, y, spread)| Datum { x, y, spread }).collect() }
}

/// The spread of the samples around their median, as far as the best one.
fn whisker(timing: &Timing) -> Option<f64> {
    Some(spread(&rates::samples(timing))?.min(rates::best_gbs(timing) / rates::named_gbs(timing) - 1.0))
}

fn has_values(series: &Series) -> bool {
    series.data.iter().any(|datum| datum.y.is_some())
}

impl Kind {
    /// `None` if the inputs hold nothing for it.
    pub fn draw(self, inputs: &Inputs) -> Option<Figure> {
        match self {
            Self::Timeline => application::timeline(inputs),
            Self::Sweep => scaling::sweeps(inputs, false),
            Self::Levels => scaling::sweeps(inputs, true),
            Self::Stream => profile::stream(inputs),
            Self::Roofline => roofline::roofline(inputs),
            Self::Prediction => prediction::scaling(inputs),
            Self::Sizes => profile::sizes(inputs),
            Self::Latency => profile::latency(inputs),
            Self::Numa => profile::numa(inputs),
            Self::Cores => profile::cores(inputs),
            Self::Gpu => profile::gpu(inputs),
            Self::Fleet => fleet::references(inputs),
            Self::Job => {
                let records: Vec<Record> = inputs.records.iter().map(|(_, record)| (*record).clone()).collect();
                job(&crate::analysis::job::merge(&records, inputs.silent), inputs)
            }
        }
    }
}
