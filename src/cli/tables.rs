//! Users' own curves, for `knee` and `plot`: the options that say how to read them, and the questions that remain.

use super::console;
use crate::analysis::{doubts, logs};
use crate::archive;
use crate::import::table::{self, Choices, Unit};
use crate::record::curves::{Curve, Doubt, Quantity};
use crate::record::logs::LogFinding;
use crate::text::some_of;
use crate::usage;
use anyhow::{Context, Result, bail, ensure};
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
            command: typed_command(),
        })
    }

    /// The series of a table, or the curve in a log of several STREAM runs.
    fn all_curves(&self, text: String, file: &Path, choices: &Choices) -> Result<Vec<Curve>> {
        let from_table = table::read(&text, choices);
        let log = archive::log_from_text(text, file).ok();
        match (log.as_ref().and_then(|log| logs::stream_curve([log])), from_table) {
            (Some(curve), _) if self.column.is_none() => {
                let findings = log.iter().flat_map(|log| &log.findings);
                ensure!(
                    !log.as_ref().is_some_and(|log| log.has(&LogFinding::FailedValidation)),
                    "{}",
                    LogFinding::FailedValidation
                );
                let given = [
                    ("--as", self.meaning.is_some()),
                    ("--unit", self.unit.is_some()),
                    ("--cores", self.cores.is_some()),
                    ("--decimal", self.decimal.is_some()),
                ];
                console::warn_unused(&given, "tables, not for a log of STREAM");
                findings.for_each(|finding| console::warn(&finding.to_string()));
                Ok(vec![curve])
            }
            (_, Err(_)) if log.is_some_and(|log| !log.cut_off) => {
                bail!("it is a log, and holds no curve; `memsat explain` reads it")
            }
            (_, curves) => curves,
        }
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

    pub fn one_curve(&self, text: String, file: &Path) -> Result<Curve> {
        let choices = self.choices()?;
        let only = |mut curves: Vec<Curve>| {
            if curves.len() > 1 {
                let longest = curves.iter().rev().max_by_key(|curve| curve.points.len());
                let option =
                    if curves.iter().all(|curve| curve.reading.series.is_empty()) { "--column" } else { "--series" };
                let names = if self.series.is_some() {
                    some_of(&Vec::from_iter(curves.iter().map(|it| format!("'{}'", it.name))))
                } else {
                    listed(&curves)
                };
                bail!(
                    "it has {} series, which `memsat plot` draws together: {names}. Choose one, as in: {}",
                    curves.len(),
                    choices.command_with(option, longest.map_or("", |curve| &curve.name))
                );
            }
            question(&curves[0], &choices).map(|()| curves.remove(0))
        };
        self.picked(text, file, &choices).and_then(only).with_context(|| file.display().to_string())
    }
}

/// Fails if the curve is too doubtful for an answer.
fn question(curve: &Curve, choices: &Choices) -> Result<()> {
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
