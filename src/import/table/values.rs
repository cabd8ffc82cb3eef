//! A column's numbers, in one unit and with one decimal mark.

use super::Choices;
use super::cell::{self, Marks, Suffix, other_mark};
use super::columns::ValueColumn;
use super::rows::Row;
use super::sheet::Table;
use crate::record::curves::{Basis, Quantity};
use crate::thresholds::{FASTEST_CORE_GBS, IMPOSSIBLE_SPEEDUP, SLOWEST_MEMORY_GBS};
use anyhow::{Context, Result, bail, ensure};

/// No curve jumps by this factor from one row to the next; a misread `1.884` after `992` does.
const JUMP: f64 = 100.0;

pub struct Values {
    /// For each row: GB/s, or the column's own unit. `None` where the cell has no value.
    pub numbers: Vec<Option<f64>>,
    /// The decimal mark, if no cell showed it.
    pub inferred_mark: Option<char>,
}

fn value(row: &Row, of: &ValueColumn, mark: char) -> Result<Option<f64>> {
    let (text, name) = (row.cell(of.column.index), &of.column.name);
    if cell::is_missing(text) {
        return Ok(None);
    }
    let faulty = || format!("line {}: '{text:.40}' is not a positive number like the others in '{name}'", row.line);
    let number = cell::number(text).with_context(faulty)?;
    let value =
        number.value(mark).filter(|value| *value == 0.0 || (1e-30..1e30).contains(value)).with_context(faulty)?;
    let column_factor = of.meaning.unit.as_ref().map_or(1.0, |unit| unit.factor);
    let factor = match number.suffix {
        Suffix::Unit(unit) if unit.quantity == of.meaning.quantity => {
            let is_comparable = unit.quantity != Quantity::Rate
                || of.meaning.unit.as_ref().is_none_or(|it| it.name.eq_ignore_ascii_case(&unit.name));
            ensure!(is_comparable, "line {}: '{text:.40}' has another unit than the rest of '{name}'", row.line);
            unit.factor
        }
        Suffix::Unit(_) if of.quantity_from != Basis::User => {
            bail!("line {}: the unit of '{text:.40}' does not fit the rest of '{name}'", row.line)
        }
        _ => column_factor,
    };
    let base = if of.meaning.quantity == Quantity::Bandwidth { 1.0 } else { column_factor };
    // A zero stands for a run that failed.
    Ok(Some(value * factor / base).filter(|value| *value > 0.0))
}

fn is_smooth(numbers: &[Option<f64>], cores: &[usize]) -> bool {
    let present = Vec::from_iter(numbers.iter().zip(cores).filter_map(|(value, &cores)| Some(((*value)?, cores))));
    present.windows(2).all(|pair| pair[0].1 >= pair[1].1 || (1.0 / JUMP..JUMP).contains(&(pair[0].0 / pair[1].0)))
}

fn is_plausible(numbers: &[Option<f64>], cores: &[usize], of: &ValueColumn) -> bool {
    let is_possible = |value: f64, cores: f64| match of.meaning.quantity {
        Quantity::Bandwidth => value >= SLOWEST_MEMORY_GBS && value <= FASTEST_CORE_GBS * cores,
        Quantity::Speedup => value <= 10.0 * IMPOSSIBLE_SPEEDUP * cores,
        Quantity::Time | Quantity::Rate => true,
    };
    let mut rows = numbers.iter().zip(cores);
    rows.all(|(value, &cores)| value.is_none_or(|value| is_possible(value, cores as f64))) && is_smooth(numbers, cores)
}

/// `cores` has the count of each of the table's rows.
pub fn read(table: &Table, cores: &[usize], of: &ValueColumn, choices: &Choices) -> Result<Values> {
    let with = |mark: char| table.rows.iter().map(|row| value(row, of, mark)).collect::<Result<Vec<_>>>();
    let numbers = || table.cells(of.column.index).filter_map(cell::number);
    let shown = numbers().find_map(|it| if let Marks::Decimal(mark) = it.marks() { Some(mark) } else { None });
    let open = numbers()
        .find_map(|it| if let Marks::DecimalOrThousands(mark) = it.marks() { Some((mark, it.digits)) } else { None });
    let (None, Some((mark, example))) = (choices.decimal_mark.or(shown), open) else {
        return Ok(Values { numbers: with(choices.decimal_mark.or(shown).unwrap_or('.'))?, inferred_mark: None });
    };
    let (as_decimals, as_thousands) = (with(mark)?, with(other_mark(mark))?);
    let ask = |name: &str| {
        let command = choices.command_with("--decimal", "point");
        format!(
            "the {name} in '{example}' could mark decimals or thousands; say which mark is the decimal one, as in: {command}"
        )
    };
    let is_usual = mark == '.' || table.separator == b';';
    // Without a unit, the size of a bandwidth cannot tell.
    let has_scale = of.meaning.quantity != Quantity::Bandwidth || of.unit_from != Basis::Default;
    match (is_plausible(&as_decimals, cores, of), is_plausible(&as_thousands, cores, of)) {
        // An application's MB/s need not be the memory's, so a low rate alone does not make a point mark thousands.
        (false, true) if mark == '.' && table.separator != b';' && is_smooth(&as_decimals, cores) => {
            ensure!(table.separator == b',', ask("point"));
            Ok(Values { numbers: as_decimals, inferred_mark: None })
        }
        (false, true) => Ok(Values { numbers: as_thousands, inferred_mark: Some(other_mark(mark)) }),
        (true, false) if has_scale || is_usual => {
            Ok(Values { numbers: as_decimals, inferred_mark: (mark == ',').then_some(mark) })
        }
        _ if is_usual => Ok(Values { numbers: as_decimals, inferred_mark: (table.separator == b';').then_some(mark) }),
        _ => bail!(ask("comma")),
    }
}
