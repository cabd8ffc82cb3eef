//! A user's own curve against cores, and how it was read. None of it is saved in a record.

use super::log_findings::LogFinding;
use crate::stats::median;
use serde::Serialize;
use std::collections::BTreeMap;

/// In the order in which a table's columns are preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// Held in GB/s.
    Bandwidth,
    Speedup,
    /// Held as its inverse.
    Time,
    /// Any other figure of which more is better.
    Rate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// What tells it from the file's other curves.
    pub name: String,
    /// The repeats at each count of cores. More is better.
    pub points: BTreeMap<usize, Vec<f64>>,
    pub reading: Reading,
    /// What its log says that limits its meaning.
    pub caveats: Vec<LogFinding>,
}

/// How a file's text became a curve.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reading {
    pub cores_column: String,
    pub value_column: String,
    #[serde(rename = "as")]
    pub quantity: Quantity,
    #[serde(rename = "as_from")]
    pub quantity_from: Basis,
    /// Of the numbers in the file.
    pub unit: Option<String>,
    pub unit_from: Basis,
    /// The file has each core's part, which was multiplied by the cores.
    pub per_core: bool,
    /// Given where the numbers alone do not show it, as in `12.500`.
    pub decimal_mark: Option<char>,
    /// The values of the columns that set its rows apart from other series', and its table's title.
    pub series: Vec<String>,
    pub rows: usize,
    pub rows_left_out: usize,
    /// The first few of those.
    pub left_out: Vec<LeftOut>,
    pub other_columns: Vec<String>,
    /// The names of the file's other series, where this one was taken without being asked for.
    pub other_series: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    File,
    User,
    /// Neither says.
    Default,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub line: usize,
    pub text: String,
}

/// A sign that a curve is not what it was read as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    TooFast {
        gbs_per_core: f64,
    },
    TooSlow {
        gbs: f64,
    },
    /// To this share of its first point.
    Falls {
        share: f64,
    },
    /// Over the count of cores, against its first point.
    RisesTooFast {
        factor: f64,
    },
    TimeGrows {
        factor: f64,
    },
    RepeatsDiffer {
        factor: f64,
    },
}

impl Curve {
    /// Each count of cores, with the median of its repeats and the repeats themselves.
    pub fn medians(&self) -> impl Iterator<Item = (usize, f64, &[f64])> + Clone {
        self.points.iter().filter_map(|(&cores, values)| Some((cores, median(values.iter().copied())?, &values[..])))
    }
}

impl Reading {
    /// Of columns that the file names and explains.
    pub fn new(cores_column: &str, value_column: &str, quantity: Quantity) -> Self {
        Self {
            cores_column: cores_column.into(),
            value_column: value_column.into(),
            quantity,
            quantity_from: Basis::File,
            unit: None,
            unit_from: Basis::File,
            per_core: false,
            decimal_mark: None,
            series: Vec::new(),
            rows: 0,
            rows_left_out: 0,
            left_out: Vec::new(),
            other_columns: Vec::new(),
            other_series: Vec::new(),
        }
    }
}
