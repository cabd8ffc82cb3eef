//! Which of a table's columns holds the cores and which the values: by their headings, or as the user says.

use super::Choices;
use super::cell::{self, Suffix};
use super::heading::{self, Counted, Meaning, Role};
use super::sheet::Table;
use super::units::Unit;
use crate::record::curves::{Basis, Quantity};
use crate::text::some_of;
use anyhow::{Result, bail};

#[derive(Clone)]
pub struct Column {
    pub index: usize,
    pub name: String,
    pub role: Role,
    pub has_numbers: bool,
}

pub struct ValueColumn {
    pub column: Column,
    pub meaning: Meaning,
    pub quantity_from: Basis,
    pub unit_from: Basis,
}

/// A heading's role, completed by the unit in the column's cells.
fn role(heading: &str, suffix: Option<Suffix>) -> Role {
    match (heading::role(heading), suffix) {
        (Role::Unknown | Role::Repeat | Role::Value(_), Some(Suffix::Cores)) => Role::Cores(Counted::Cores),
        (Role::Unknown, Some(Suffix::Percent)) => Role::Measured,
        (Role::Unknown | Role::Repeat | Role::Cores(_), Some(Suffix::Unit(unit))) => {
            Role::Value(Meaning { unit: Some(unit.clone()), ..Meaning::of(unit.quantity) })
        }
        (Role::Value(named), Some(Suffix::Unit(unit))) if named.unit.is_none() => {
            Role::Value(Meaning { quantity: unit.quantity, unit: Some(unit), ..named })
        }
        (role, _) => role,
    }
}

pub fn all(table: &Table) -> Vec<Column> {
    let column = |index: usize| {
        let present = table.cells(index).filter(|cell| !cell::is_missing(cell));
        let numbers = present.clone().filter_map(cell::number);
        let suffix = numbers.clone().map(|number| number.suffix).find(|suffix| *suffix != Suffix::None);
        let (heading, count) = (table.heading(index), present.count());
        let is_unique = table.headings.iter().filter(|other| other.eq_ignore_ascii_case(heading)).count() == 1;
        let name = match heading {
            "" => format!("column {}", index + 1),
            _ if is_unique => crate::text::one_line(heading).chars().take(80).collect(),
            _ => format!("{heading:.80} (column {})", index + 1),
        };
        let role = if heading.is_empty()
            && !table.headings.is_empty()
            && suffix.is_none()
            && index == 0
            && table.width() > 2
        {
            Role::Repeat
        } else {
            role(heading, suffix)
        };
        // `omp` may head the times of the OpenMP build.
        let has_counts = 2 * table.cells(index).filter_map(cell::count).count() >= numbers.clone().count();
        let role = if matches!(role, Role::Cores(_)) && !has_counts { Role::Unknown } else { role };
        (count > 0).then(|| Column { index, name, role, has_numbers: 2 * numbers.count() >= count })
    };
    (0..table.width()).filter_map(column).collect()
}

pub fn names<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    some_of(&Vec::from_iter(columns.into_iter().map(|column| format!("'{}'", column.name))))
}

/// By its name, a part of its name that no other has, or its number.
pub fn named<'a>(columns: &[&'a Column], wanted: &str) -> Result<&'a Column> {
    let wanted = wanted.trim().to_lowercase();
    let tests: [&dyn Fn(&Column) -> bool; 4] = [
        &|column| column.name.to_lowercase() == wanted,
        &|column| wanted.parse() == Ok(column.index + 1),
        &|column| column.name.to_lowercase().starts_with(&wanted),
        &|column| column.name.to_lowercase().contains(&wanted),
    ];
    for test in tests {
        if let [only] = columns.iter().filter(|column| test(column)).collect::<Vec<_>>()[..] {
            return Ok(only);
        }
    }
    bail!("'{wanted:.80}' is none of the columns to choose from: {}", names(columns.iter().copied()))
}

pub fn cores<'a>(table: &Table, columns: &'a [Column], choices: &Choices) -> Result<&'a Column> {
    let numeric: Vec<&Column> = columns.iter().filter(|column| column.has_numbers).collect();
    if let Some(wanted) = &choices.cores {
        return named(&numeric, wanted);
    }
    let counts = |column: &Column| table.cells(column.index).filter_map(cell::count).collect::<Vec<usize>>();
    let varies = |column: &&Column| counts(column).windows(2).any(|pair| pair[0] != pair[1]);
    let counted = |column: &Column| if let Role::Cores(counted) = column.role { Some(counted) } else { None };
    let mut called: Vec<&Column> = numeric.iter().copied().filter(|column| counted(column).is_some()).collect();
    if called.iter().any(varies) {
        called.retain(varies);
    }
    called.sort_by_key(|column| counted(column));
    let ask = |cause: String, likeliest: &Column| {
        bail!("{cause}; say which counts the cores, as in: {}", choices.command_with("--cores", &likeliest.name))
    };
    if let Some((&first, others)) = called.split_first() {
        // Of ranks and threads that both vary, neither is the count of cores, unless one follows the other.
        let own = counts(first);
        let follows = |other: &&Column| {
            let theirs = counts(other);
            counted(other) == Some(Counted::Nodes) && !first.name.to_lowercase().contains("per")
                || own.iter().zip(&theirs).all(|(a, b)| a * theirs[0] == b * own[0])
        };
        let is_total = counted(first) == Some(Counted::Cores)
            && others.iter().all(|other| counted(other) != Some(Counted::Cores))
            && !first.name.to_lowercase().contains("per");
        if is_total || others.iter().all(follows) {
            return Ok(first);
        }
        return ask(format!("{} all vary", names(called.iter().copied())), first);
    }
    let Some(&first) = numeric.iter().find(|column| column.role != Role::Repeat).or(numeric.first()) else {
        bail!("there is no column of numbers")
    };
    let is_n = ["n", "parameter_n"].contains(&first.name.to_lowercase().as_str()) && counts(first).contains(&1);
    // After a name, the first number of a row may as well count iterations.
    let is_first = first.index == 0 || counts(first).iter().any(|&count| count <= 2);
    if table.headings.is_empty() && is_first || is_n {
        return Ok(first);
    }
    let cause = format!(
        "no heading names cores, threads or ranks: the columns of numbers are {}",
        names(numeric.iter().copied())
    );
    // A column of sizes or iterations would give a confident answer to another question.
    let could_count_cores = |column: &&&Column| {
        let counts = counts(column);
        column.role == Role::Unknown && counts.len() == table.rows.len() && counts[0] <= 2 && varies(column)
    };
    match numeric.iter().find(could_count_cores) {
        Some(likeliest) => ask(cause, likeliest),
        None => bail!("{cause}. Give the table a column of its own for the cores, or name that column with --cores"),
    }
}

fn meaning(column: &Column) -> Option<&Meaning> {
    if let Role::Value(meaning) = &column.role { Some(meaning) } else { None }
}

/// The columns that are candidates for the values when the user has named none.
fn unnamed_choice<'a>(others: &[&'a Column], wanted: Option<Quantity>) -> Vec<&'a Column> {
    let rank = |column: &Column| {
        let meaning = meaning(column).filter(|it| wanted.is_none_or(|wanted| wanted == it.quantity))?;
        Some((meaning.is_second_choice, meaning.quantity, meaning.per_core))
    };
    let with =
        |test: &dyn Fn(&Column) -> bool| others.iter().copied().filter(|column| test(column)).collect::<Vec<_>>();
    let unknown = with(&|column| column.role == Role::Unknown);
    match others.iter().filter_map(|column| rank(column)).min() {
        // Beside an ideal line, the column that says nothing is the measured one.
        Some((is_second_choice, ..)) if is_second_choice && !unknown.is_empty() => unknown,
        Some(best) => with(&|column| rank(column) == Some(best)),
        None if unknown.is_empty() => with(&|column| !matches!(column.role, Role::Cores(_) | Role::Repeat)),
        None => with(&|column| matches!(column.role, Role::Unknown | Role::Value(_))),
    }
}

pub fn values(table: &Table, columns: &[Column], cores: &Column, choices: &Choices) -> Result<Vec<ValueColumn>> {
    let others: Vec<&Column> = columns.iter().filter(|it| it.has_numbers && it.index != cores.index).collect();
    let wanted = choices.quantity.or(choices.unit.as_ref().map(|unit| unit.quantity));
    let chosen = match &choices.column {
        Some(name) => vec![named(&others, name)?],
        None => {
            // A column that never changes is a setting, unless nothing else could be the values.
            let varies =
                |column: &&Column| table.cells(column.index).any(|cell| cell != table.rows[0].cell(column.index));
            let varying = unnamed_choice(&Vec::from_iter(others.iter().copied().filter(varies)), wanted);
            let is_settled = |found: &Vec<&Column>| found.iter().any(|it| meaning(it).is_some());
            Some(varying).filter(is_settled).unwrap_or_else(|| unnamed_choice(&others, wanted))
        }
    };
    let is_bare_pair = table.headings.is_empty() && others.len() == 1;
    let explained = |column: &Column| {
        let own = meaning(column).cloned();
        let (mut meaning, quantity_from) = match (own, wanted) {
            (Some(own), Some(wanted)) if own.quantity == wanted => (own, Basis::User),
            (_, Some(wanted)) => (Meaning::of(wanted), Basis::User),
            (Some(own), None) => (own, Basis::File),
            (None, None) if is_bare_pair => (Meaning::of(Quantity::Bandwidth), Basis::Default),
            (None, None) if choices.column.is_some() && column.role == Role::Unknown => {
                (Meaning::of(Quantity::Rate), Basis::Default)
            }
            (None, None) => return None,
        };
        let unit_from = match (&choices.unit, &meaning.unit) {
            (Some(_), _) => Basis::User,
            (None, Some(_)) => Basis::File,
            (None, None) => Basis::Default,
        };
        meaning.unit =
            choices.unit.clone().or(meaning.unit).or((meaning.quantity == Quantity::Bandwidth).then(Unit::gbs));
        Some(ValueColumn { column: column.clone(), meaning, quantity_from, unit_from })
    };
    if let Some(found) =
        chosen.iter().map(|column| explained(column)).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())
    {
        return Ok(found);
    }
    let Some(first) = chosen.first() else { bail!("there is no column of values beside '{}'", cores.name) };
    let cause = match table.headings.is_empty() {
        true => format!("there are {} columns of numbers and no header", others.len() + 1),
        false => format!(
            "no heading says whether {} is a time, a rate, a bandwidth or a speedup",
            names(chosen.iter().copied())
        ),
    };
    let command = choices.command_with(
        "--column",
        &if table.headings.is_empty() { (first.index + 1).to_string() } else { first.name.clone() },
    );
    let mut sizes = table.cells(first.index).filter_map(|it| cell::number(it)?.value('.'));
    let likelier = if sizes.next() < sizes.last() { "rate" } else { "time" };
    bail!(
        "{cause}. The columns are {}. Say what to read, with --as time, rate, bandwidth or speedup, as in: {command} --as {likelier}",
        names(columns)
    )
}
