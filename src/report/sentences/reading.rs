//! How a table was read, and what speaks against that.

use crate::record::curves::{Basis, Doubt, Quantity, Reading};
use crate::text::{count, gbs, number, percent, some_of};
use std::fmt::{Display, Formatter, Result};

impl Display for Reading {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let quantity = match self.quantity {
            Quantity::Bandwidth => "bandwidth",
            Quantity::Speedup => "speedup",
            Quantity::Time => "run time",
            Quantity::Rate => "a rate",
        };
        write!(out, "Read {}", count(self.rows, "row"))?;
        if !self.series.is_empty() {
            write!(out, " of '{}'", self.series.join(", "))?;
        }
        write!(out, ": '{}' as the cores, and '{}' as {quantity}", self.cores_column, self.value_column)?;
        if let Some(unit) = self.unit.as_ref().filter(|_| self.quantity != Quantity::Speedup) {
            write!(out, " in {unit}")?;
        }
        if self.per_core {
            write!(out, " for each core, times the cores")?;
        }
        if let Some(mark) = self.decimal_mark {
            write!(out, ", with '{mark}' as the decimal mark")?;
        }
        if self.quantity_from == Basis::Default {
            write!(out, ". The file does not say what that column is; --as and --unit can")?;
        } else if self.quantity == Quantity::Bandwidth && self.unit_from == Basis::Default {
            write!(out, ". The file gives no unit; --unit can")?;
        }
        if !self.other_columns.is_empty() {
            write!(out, ". Its other numbers, for --column: {}", some_of(&self.other_columns))?;
        }
        if !self.other_series.is_empty() {
            let names = Vec::from_iter(self.other_series.iter().map(|name| format!("'{name}'")));
            write!(
                out,
                ". The file has {} series; the others have one count of cores or may fit in cache, and --series reads them: {}",
                names.len() + 1,
                some_of(&names)
            )?;
        }
        if self.rows_left_out > 0 {
            let lines: Vec<String> =
                self.left_out.iter().map(|it| format!("line {} ('{}')", it.line, it.text)).collect();
            let more = if self.rows_left_out > lines.len() { " and more" } else { "" };
            write!(out, ". Left out {}: {}{more}", count(self.rows_left_out, "row"), lines.join(", "))?;
        }
        write!(out, ".")
    }
}

impl Display for Doubt {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match *self {
            Self::TooFast { gbs_per_core } => write!(out, "Is the unit right? No core reaches {}.", gbs(gbs_per_core)),
            Self::TooSlow { gbs: rate } => write!(out, "Is the unit right? No memory is as slow as {}.", gbs(rate)),
            Self::Falls { share } => {
                write!(out, "Is this a run time? It falls from its first point, to {} of it.", percent(share))
            }
            Self::RisesTooFast { factor } => write!(
                out,
                "Is this one curve of speed? It gains {} times more than its cores explain.",
                number(factor)
            ),
            Self::TimeGrows { factor } => write!(
                out,
                "Is this the time of one fixed problem? It grows {}-fold from its first point, as a rate or weak scaling would.",
                number(factor)
            ),
            Self::RepeatsDiffer { factor } => write!(
                out,
                "Is this one series? Rows of the same count differ {}-fold; in a table, --by names the column that tells them apart.",
                number(factor)
            ),
        }
    }
}
