//! Brings other layouts into the usual one: a header, and a row for each count of cores.

use super::cell::{self, Suffix, templates};
use super::heading::{self, Role};
use super::rows::{Row, SPACES};
use super::sheet::Table;

/// Where spaces separate, the words before a row's first number are one label.
fn join_label(row: &mut Row) {
    let words = row.cells.iter().take_while(|cell| !cell::is_number(cell)).count();
    if words > 1 {
        let label = row.cells[..words].join(" ").into();
        row.cells = [label].into_iter().chain(row.cells[words..].iter().cloned()).collect();
    }
}

/// Whether a row is a label and then rising counts that it calls cores, as in `threads,1,2,4`.
pub fn has_counts_across(row: &Row) -> bool {
    let label: Vec<&str> = row.filled().take_while(|cell| !cell::is_number(cell)).collect();
    let cells = || row.filled().skip(label.len());
    let Some(counts) = cells().map(cell::count).collect::<Option<Vec<usize>>>() else { return false };
    let each_is_named = cells().all(|cell| cell::number(cell).is_some_and(|it| it.suffix == Suffix::Cores));
    let is_named = each_is_named || counts.len() > 2 && heading::mentions_cores(&label.join(" "));
    is_named && counts.is_sorted_by(|a, b| a < b)
}

/// Makes the first row the header, if it is one whose names are numbers.
pub fn promote_first_row(table: &mut Table) {
    let [first, second, ..] = &table.rows[..] else { return };
    let label =
        |row: &Row| row.cells.iter().take_while(|cell| !cell::is_number(cell)).cloned().collect::<Vec<_>>().join(" ");
    let starts_at_one = first.filled().filter_map(cell::count).take(2).eq([1, 2]) && first.numbers() > 2;
    let has_units = first.filled().filter_map(cell::number).any(|it| matches!(it.suffix, Suffix::Unit(_)));
    let is_header =
        label(first) != label(second) && (heading::mentions_cores(&label(first)) || starts_at_one) && !has_units;
    if has_counts_across(first) && label(first) != label(second)
        || is_header
            && table.headings.is_empty()
            && first.cells.iter().skip_while(|it| !cell::is_number(it)).all(|it| cell::is_number(it))
    {
        if table.separator == SPACES {
            table.rows.iter_mut().for_each(join_label);
        }
        let header = table.rows.remove(0);
        table.headings = header.cells.iter().map(|name| name.to_string()).collect();
        if table.separator == SPACES && cell::is_number(header.cell(0)) {
            table.headings.insert(0, String::new());
        }
        table.misfit = (table.width() > table.headings.len()).then_some(header.line);
    }
}

/// A text with its last mention of `count` as `N`, so that `./a -t 2` and `./a -t 4` are one series.
pub fn without_count(text: &str, count: usize) -> String {
    templates(text).into_iter().rfind(|(_, number)| *number == count).map_or(text.into(), |(template, _)| template)
}

/// Turns a table whose headings are counts of cores, so that each of its rows becomes a column.
fn turn(table: &Table) -> Option<Table> {
    let mut counts = Vec::new();
    let mut around = String::new();
    for (column, name) in table.headings.iter().enumerate() {
        if let [(template, count)] = &templates(name)[..] {
            around = template.replacen('N', "", 1).trim().into();
            counts.push((column, *count, around.trim_end_matches('s').to_lowercase()));
        }
    }
    let (first, _, kind) = counts.first()?.clone();
    counts.retain(|(_, _, own)| *own == kind);
    let corner = table.headings[..first].join(" ").trim().to_string();
    let has_cores_down = (0..first).any(|column| {
        matches!(heading::role(table.heading(column)), Role::Cores(_)) && table.cells(column).all(cell::is_number)
    });
    let is_labelled = (0..first).any(|column| table.cells(column).all(|it| !it.is_empty() && !cell::is_number(it)));
    let is_across = heading::mentions_cores(&around) || kind.is_empty() && is_labelled;
    if counts.len() < 2
        || !counts.is_sorted_by(|a, b| a.1 < b.1)
        || has_cores_down
        || !is_across
        || table.rows.len() >= super::rows::COLUMN_LIMIT
    {
        return None;
    }
    let names = [&around, &corner];
    let cores = names.into_iter().find(|name| heading::mentions_cores(name));
    let cores =
        cores.map_or("top row", |name| if matches!(heading::role(name), Role::Cores(_)) { name } else { "cores" });
    let meaning = names.into_iter().find(|name| matches!(heading::role(name), Role::Value(_)));
    let heading = |row: &Row| {
        let parts = (0..first).map(|column| row.cell(column)).chain(meaning.map(String::as_str));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    };
    let row = |(column, count, _): &(usize, usize, String)| Row {
        line: table.rows[0].line,
        cells: [count.to_string().into()].into_iter().chain(table.cells(*column).map(Box::from)).collect(),
    };
    Some(Table {
        headings: [cores.to_string()].into_iter().chain(table.rows.iter().map(heading)).collect(),
        rows: counts.iter().map(row).collect(),
        separator: table.separator,
        misfit: table.misfit,
        column_lines: table.rows.iter().take(1).chain(&table.rows).map(|row| row.line).collect(),
        ..Table::default()
    })
}

/// In rows such as `Threads: 4 Elapsed time: 2.1`, the words that all rows have before a value are its heading.
fn name_by_words_before(table: &mut Table) {
    let mut words: Vec<String> = Vec::new();
    let mut headings = Vec::new();
    for column in 0..table.width() {
        let first = table.rows[0].cell(column);
        if cell::is_number(first) {
            headings.push(std::mem::take(&mut words).join(" "));
        } else if table.cells(column).all(|cell| cell == first) {
            words.extend(first.contains(char::is_alphanumeric).then(|| first.to_string()));
            headings.push(String::new());
        } else {
            headings.push(std::mem::take(&mut words).join(" "));
        }
    }
    let has_unit = |cell: &str| cell::number(cell).is_some_and(|it| it.suffix != Suffix::None);
    if headings.iter().any(|name| heading::mentions_cores(name))
        || table.rows[0].filled().any(has_unit) && headings.iter().any(|it| !it.is_empty())
    {
        (table.headings, table.misfit) = (headings, None);
    }
}

pub fn usual(mut table: Table) -> Table {
    if table.headings.is_empty() {
        name_by_words_before(&mut table);
    }
    super::hyperfine::name_columns(&mut table);
    turn(&table).unwrap_or(table)
}
