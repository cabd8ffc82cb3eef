//! The one rule for tables and logs: runs that differ in a setting are separate series, and the rest are repeats.
//!
//! Readers say what they know about each attribute of the runs, and the runs themselves settle the rest.

use crate::stats::{least, most};
use crate::thresholds::{GRID_COVERAGE, NOISY, REPEATS_AGREE};
use std::collections::{HashMap, HashSet};

pub const SERIES_LIMIT: usize = 1000;

/// How much is known about an attribute of the runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It is a setting.
    Setting,
    /// It is called a setting, but may change with every count of cores, as a list of CPUs does.
    Named,
    /// The same for a size, which grows under weak scaling. It may also have been measured, if nothing depends on it.
    Size,
    /// A name or a placement. It is a setting if runs on the same count of cores differ in it, and its values recur.
    Label,
    /// It may have been set or measured. It is a setting if the runs form a grid over it and their results differ.
    Unknown,
    /// It is called a measurement, so it is never a setting. A grid over it with different results is questioned.
    Measured,
}

pub struct Attribute {
    name: String,
    kind: Kind,
    /// Its distinct values, as they are shown.
    labels: Vec<String>,
    /// For each run, an index into `labels`.
    of_run: Vec<usize>,
}

pub struct Series {
    /// What sets it apart, in the order of the attributes. Empty for the only series.
    pub labels: Vec<String>,
    pub runs: Vec<usize>,
}

/// The name of an attribute that may be a setting or a measurement, where the answer depends on which.
#[derive(Debug)]
pub struct Unclear(pub String);

impl Attribute {
    /// `values` has one item for each run.
    pub fn new(name: &str, kind: Kind, values: impl IntoIterator<Item = String>) -> Self {
        let mut indices = HashMap::new();
        let mut labels = Vec::new();
        let mut index_of = |value: String| {
            *indices.entry(value).or_insert_with_key(|value| {
                labels.push(value.clone());
                labels.len() - 1
            })
        };
        let of_run = values.into_iter().map(&mut index_of).collect();
        Self { name: name.into(), kind, labels, of_run }
    }

    /// Whether it divides these runs. `cores` and `results` have one item for each of all the runs.
    fn divides(&self, runs: &[usize], cores: &[usize], results: &[Option<f64>]) -> Result<bool, Unclear> {
        let mut repeats: HashMap<(usize, usize), usize> = HashMap::new();
        for &run in runs {
            *repeats.entry((self.of_run[run], cores[run])).or_default() += 1;
        }
        let values = HashSet::<usize>::from_iter(repeats.keys().map(|(value, _)| *value)).len();
        let counts = HashSet::<usize>::from_iter(repeats.keys().map(|(_, count)| *count)).len();
        let follows_cores = repeats.len() == counts;
        let recurs = 2 * values <= runs.len();
        let is_grid = || is_grid(&repeats, values * counts);
        let differ_by = |factor: f64| widest_spread(runs, cores, results) > factor;
        match self.kind {
            _ if values == 1 => Ok(false),
            Kind::Setting => Ok(true),
            Kind::Named | Kind::Size if follows_cores => Ok(values < counts),
            Kind::Named => Ok(true),
            Kind::Size => Ok(is_grid() || differ_by(REPEATS_AGREE)),
            _ if follows_cores || !recurs => Ok(false),
            Kind::Label => Ok(true),
            Kind::Unknown if is_grid() => Ok(differ_by(1.0 + NOISY)),
            Kind::Measured if !is_grid() => Ok(false),
            Kind::Unknown | Kind::Measured if differ_by(REPEATS_AGREE) => Err(Unclear(self.name.clone())),
            Kind::Unknown | Kind::Measured => Ok(false),
        }
    }
}

/// Whether each value was run on most counts of cores, and equally often on each, as nested loops would run it.
fn is_grid(repeats: &HashMap<(usize, usize), usize>, cells: usize) -> bool {
    let mut by_value: HashMap<usize, Vec<usize>> = HashMap::new();
    for (&(value, _), &runs) in repeats {
        by_value.entry(value).or_default().push(runs);
    }
    let is_regular = |runs: &Vec<usize>| runs.len() > 1 && runs.iter().all(|count| *count == runs[0]);
    by_value.values().all(is_regular) && repeats.len() as f64 >= GRID_COVERAGE * cells as f64
}

/// The largest factor between two results on the same count of cores.
fn widest_spread(runs: &[usize], cores: &[usize], results: &[Option<f64>]) -> f64 {
    let mut by_count: HashMap<usize, Vec<f64>> = HashMap::new();
    for &run in runs {
        by_count.entry(cores[run]).or_default().extend(results[run]);
    }
    let spread = |results: &Vec<f64>| Some(most(results.iter().copied())? / least(results.iter().copied())?);
    most(by_count.values().filter_map(spread)).unwrap_or(1.0)
}

/// The series among the runs, in the order of their first runs. `cores` and `results` have one item for each run.
pub fn split(cores: &[usize], results: &[Option<f64>], attributes: &[Attribute]) -> Result<Vec<Series>, Unclear> {
    // The surest and coarsest go first, since another attribute may only follow the cores within their series.
    let mut order = Vec::from_iter(0..attributes.len());
    order.sort_by_key(|&index| {
        let Attribute { kind, labels, .. } = &attributes[index];
        (*kind == Kind::Measured, *kind == Kind::Unknown, labels.len())
    });
    let mut groups = vec![Vec::from_iter(0..cores.len())];
    let mut settings = Vec::new();
    for index in order {
        let attribute = &attributes[index];
        let count_before = groups.len();
        for runs in std::mem::take(&mut groups) {
            if !attribute.divides(&runs, cores, results)? {
                groups.push(runs);
                continue;
            }
            let mut by_value: HashMap<usize, Vec<usize>> = HashMap::new();
            for run in runs {
                by_value.entry(attribute.of_run[run]).or_default().push(run);
            }
            groups.extend(by_value.into_values());
        }
        if groups.len() > count_before {
            settings.push(index);
        }
    }
    settings.sort_unstable();
    groups.retain(|runs| !runs.is_empty());
    groups.sort_by_key(|runs| runs[0]);
    let labelled = |runs: Vec<usize>| {
        let shared_label = |attribute: &Attribute| {
            let value = attribute.of_run[runs[0]];
            runs.iter().all(|&run| attribute.of_run[run] == value).then(|| attribute.labels[value].clone())
        };
        let labels = settings.iter().filter_map(|&index| shared_label(&attributes[index]));
        Series { labels: labels.filter(|label| !label.is_empty()).collect(), runs }
    };
    Ok(groups.into_iter().map(labelled).collect())
}
