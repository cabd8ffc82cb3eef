//! Users' own curves, for `knee` and `plot`: the options that say how to read them, and the questions that remain.

use super::console;
use crate::analysis::{doubts, runs};
use crate::archive;
use crate::import::table::{self, Choices, Unit};
use crate::record::curves::{Curve, Doubt, Quantity};
use crate::record::logs::LogFinding;
use crate::text::some_of;
use crate::usage;
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Meaning {
    /// Less is better
    Time,
    /// Any figure of which more is better
    Rate,
    Bandwidth,
    Speedup,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DecimalMark {
    Point,
    Comma,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Reading a table")]
pub struct TableOptions {
    /// The column of values, by name or number
    #[arg(long, value_name = "NAME", overrides_with = "column")]
    column: Option<String>,
    /// What the values are, if their heading does not say
    #[arg(long = "as", value_name = "KIND", ignore_case = true, overrides_with = "meaning")]
    meaning: Option<Meaning>,
    /// Their unit, such as MB/s, GiB/s or ms
    #[arg(long, value_parser = unit, overrides_with = "unit")]
    unit: Option<Unit>,
    /// The column of core counts, by name or number
    #[arg(long, value_name = "NAME", overrides_with = "cores")]
    cores: Option<String>,
    /// One of several series: its number in the list, or its labels, as in close,triad
    #[arg(long, value_name = "NAME", overrides_with = "series")]
    series: Option<String>,
    /// The columns that were set, and so tell series apart; or none, if rows with the same cores are repeats
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    by: Option<Vec<String>>,
    /// The decimal mark, where 12,500 could be read in two ways
    #[arg(long, value_name = "MARK", ignore_case = true)]
    decimal: Option<DecimalMark>,
}

fn unit(text: &str) -> Result<Unit, String> {
    Unit::parse(text)
        .ok_or_else(|| "write a bandwidth such as MB/s, a time such as ms, or a rate such as MLUP/s".into())
}

fn typed_command() -> String {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    format!("memsat {}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
}

fn listed(curves: &[Curve]) -> String {
    some_of(&Vec::from_iter(curves.iter().zip(1..).map(|(curve, number)| format!("{number} '{}'", curve.name))))
}

impl TableOptions {
    fn choices(&self) -> Result<Choices> {
        let quantity = self.meaning.map(|meaning| match meaning {
            Meaning::Time => Quantity::Time,
            Meaning::Rate => Quantity::Rate,
            Meaning::Bandwidth => Quantity::Bandwidth,
            Meaning::Speedup => Quantity::Speedup,
        });
        if quantity.zip(self.unit.as_ref()).is_some_and(|(quantity, unit)| quantity != unit.quantity) {
            return Err(usage::error("--unit is not a unit of what --as says"));
        }
        Ok(Choices {
            cores: self.cores.clone(),
            column: self.column.clone(),
            quantity,
            unit: self.unit.clone(),
            decimal_mark: self.decimal.map(|mark| if matches!(mark, DecimalMark::Point) { '.' } else { ',' }),
            settings: self.by.clone().map(|names| names.into_iter().filter(|name| name != "none").collect()),
            command: typed_command(),
        })
    }

    /// The series of a table, or those of a benchmark's log that have a count of threads.
    fn all_curves(&self, text: String, file: &Path, choices: &Choices) -> Result<Vec<Curve>> {
        let from_table = table::read(&text, choices);
        let Ok(log) = archive::log_from_text(text, file) else { return from_table };
        let curves = Vec::from_iter(log.series.iter().map(|it| it.curve.clone()).filter(|it| !it.points.is_empty()));
        let counts = BTreeSet::from_iter(curves.iter().flat_map(|curve| curve.points.keys()));
        if counts.len() < 2 || self.column.is_some() && from_table.is_ok() {
            ensure!(from_table.is_ok() || log.cut_off, "it is a log, and holds no curve; `memsat explain` reads it");
            return from_table;
        }
        ensure!(!log.has(&LogFinding::FailedValidation), "{}", LogFinding::FailedValidation);
        ensure!(
            curves.iter().any(|curve| curve.points.len() > 1),
            "its runs differ in more than their threads, so they form no curve: {}. `memsat explain` reads it",
            listed(&curves)
        );
        let given = [
            ("--column", self.column.is_some()),
            ("--as", self.meaning.is_some()),
            ("--unit", self.unit.is_some()),
            ("--cores", self.cores.is_some()),
            ("--by", self.by.is_some()),
            ("--decimal", self.decimal.is_some()),
        ];
        console::warn_unused(&given, "tables, not for a benchmark's log");
        if log.has(&LogFinding::RateOfOneProcess) {
            console::warn(&LogFinding::RateOfOneProcess.to_string());
        }
        Ok(curves)
    }

    fn picked(&self, text: String, file: &Path, choices: &Choices) -> Result<Vec<Curve>> {
        let all = self.all_curves(text, file, choices)?;
        let Some(wanted) = &self.series else { return Ok(all) };
        let (names, picked) = (listed(&all), table::pick(all, wanted));
        ensure!(!picked.is_empty(), "there is no series '{wanted:.80}'; it has {names}");
        Ok(picked)
    }

    /// Every series that the options leave.
    pub fn curves(&self, text: String, file: &Path) -> Result<Vec<Curve>> {
        let choices = self.choices()?;
        let checked =
            |curves: Vec<Curve>| curves.iter().try_for_each(|curve| question(curve, &choices)).map(|()| curves);
        self.picked(text, file, &choices).and_then(checked).with_context(|| file.display().to_string())
    }

    /// The question to a user whose options leave several series.
    fn which_series(&self, curves: &[Curve], choices: &Choices) -> String {
        let longest = curves.iter().rev().max_by_key(|curve| curve.points.len());
        let are_columns = curves.iter().all(|curve| curve.reading.series.is_empty());
        let names = if self.series.is_some() {
            some_of(&Vec::from_iter(curves.iter().map(|it| format!("'{}'", it.name))))
        } else {
            listed(curves)
        };
        format!(
            "it has {} series, which `memsat plot` draws together: {names}.{} Choose one, as in: {}",
            curves.len(),
            if are_columns { "" } else { " If a table's series are only repeats, give --by none." },
            choices.command_with(if are_columns { "--column" } else { "--series" }, longest.map_or("", |it| &it.name))
        )
    }

    pub fn one_curve(&self, text: String, file: &Path) -> Result<Curve> {
        let choices = self.choices()?;
        let only = |mut curves: Vec<Curve>| {
            let columns_differ = curves.iter().any(|it| it.reading.value_column != curves[0].reading.value_column);
            let main = if curves.len() == 1 { Some(0) } else { runs::main_curve(&curves).filter(|_| !columns_differ) };
            let Some(main) = main else { bail!(self.which_series(&curves, &choices)) };
            let mut curve = curves.remove(main);
            curve.reading.other_series = curves.into_iter().map(|other| other.name).collect();
            question(&curve, &choices).map(|()| curve)
        };
        self.picked(text, file, &choices).and_then(only).with_context(|| file.display().to_string())
    }
}

/// Warns of the curve's caveats, and fails if it is too doubtful for an answer.
fn question(curve: &Curve, choices: &Choices) -> Result<()> {
    curve.caveats.iter().for_each(|caveat| console::warn(&caveat.to_string()));
    let Some(doubt) = doubts::find(curve).into_iter().find(|&doubt| doubts::forbids_answer(doubt, curve)) else {
        return Ok(());
    };
    let option = match doubt {
        Doubt::TooFast { .. } => "--unit MB/s",
        Doubt::TooSlow { .. } => "--unit TB/s",
        _ => "--as time",
    };
    let command = format!("{} {option}", choices.command_with("--column", &curve.reading.value_column));
    bail!(
        "the file does not say what '{}' is measured in. {doubt} Say what it is, as in: {command}",
        curve.reading.value_column
    )
}
