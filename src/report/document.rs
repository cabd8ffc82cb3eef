//! A report before it has a format. Its strings are plain text; each writer escapes them its own way.

use memsat_plots::Figure;

pub enum Block {
    /// The sentence that a report leads with.
    Answer(String),
    Heading(String),
    Text(String),
    List(Vec<String>),
    /// Lines to be typed.
    Code(String),
    Table(Table),
    /// A line that opens to more on a web page. They hold no figures.
    Details(String, Vec<Block>),
    /// With the stem of its file's name.
    Figure(String, Figure),
}

#[derive(Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// For the terminal, which has no figures: each row's value to draw as a bar, and a note after it.
    pub bars: Vec<(f64, &'static str)>,
    /// On a web page, a long table is folded away under this label.
    pub fold: Option<&'static str>,
    /// Columns of names, which may lose their middles where the document has a width.
    pub names: &'static [&'static str],
    /// Whether its last column holds sentences, which are then wrapped.
    pub wraps: bool,
}

const SHORT_TABLE: usize = 4;

/// What stands in a cell for a value that was not measured.
pub const MISSING: &str = "–";

impl Table {
    /// Columns with nothing in them are left out.
    pub fn new<T: ToString>(header: &[T], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let rows: Vec<Vec<String>> = rows.into_iter().collect();
        let has_values = |&column: &usize| {
            rows.iter().any(|row| row.get(column).is_some_and(|cell| !cell.is_empty() && cell != MISSING))
        };
        let kept: Vec<usize> = (0..header.len()).filter(has_values).collect();
        Self {
            header: kept.iter().map(|&column| header[column].to_string()).collect(),
            rows: rows
                .iter()
                .map(|row| kept.iter().map(|&column| row.get(column).cloned().unwrap_or_default()).collect())
                .collect(),
            ..Self::default()
        }
    }

    /// For a table whose values a figure shows too.
    pub fn folded(self, label: &'static str) -> Self {
        Self { fold: (self.rows.len() > SHORT_TABLE).then_some(label), ..self }
    }

    pub fn numeric_columns(&self) -> Vec<bool> {
        let is_number = |cell: &String| {
            cell.is_empty()
                || cell == MISSING
                || cell.len() < 20 && cell.starts_with(|it: char| it.is_ascii_digit() || ['±', '~'].contains(&it))
        };
        (0..self.header.len()).map(|column| self.rows.iter().all(|row| is_number(&row[column]))).collect()
    }
}

#[derive(Default)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
    /// The columns of a terminal that its sentences and tables must fit in. Lists may hold commands, and are left whole.
    pub width: Option<usize>,
}

impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn answer(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Answer(text.into()));
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn text(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Text(text.into()));
    }

    pub fn table(&mut self, table: Table) {
        self.blocks.extend((!table.header.is_empty()).then_some(Block::Table(table)));
    }

    /// Nothing is added for an empty list.
    pub fn list(&mut self, heading: Option<&str>, items: impl IntoIterator<Item = String>) {
        let items: Vec<String> = items.into_iter().collect();
        if !items.is_empty() {
            self.blocks
                .extend(heading.map(|heading| Block::Heading(heading.into())).into_iter().chain([Block::List(items)]));
        }
    }

    pub fn figure(&mut self, name: &str, figure: Option<Figure>) {
        self.blocks.extend(figure.map(|figure| Block::Figure(name.into(), figure)));
    }

    pub fn figures(&self) -> impl Iterator<Item = (&str, &Figure)> {
        self.blocks.iter().filter_map(|block| {
            if let Block::Figure(name, figure) = block { Some((name.as_str(), figure)) } else { None }
        })
    }
}
