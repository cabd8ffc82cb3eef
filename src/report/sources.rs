//! The source text that a page was asked to show. A record never holds any.

use std::collections::BTreeMap;

/// Before a loop's line, and after it.
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 10;
const LONGEST_LINE: usize = 200;

/// Each file's text, by its name without a folder.
#[derive(Default)]
pub struct Sources(pub BTreeMap<String, String>);

impl Sources {
    /// With the lines' numbers. `None` if the file is not there, or is shorter.
    pub fn excerpt(&self, file: &str, line: u32) -> Option<String> {
        let (text, line) = (self.0.get(file)?, line as usize);
        text.lines().nth(line.checked_sub(1)?)?;
        let numbered = |(number, text): (usize, &str)| {
            let text = String::from_iter(text.trim_end().replace('\t', "    ").chars().take(LONGEST_LINE));
            format!("{number:>5}{} {text}", if number == line { '>' } else { ' ' })
        };
        let shown = (1..).zip(text.lines()).take(line + LINES_AFTER).skip(line.saturating_sub(LINES_BEFORE + 1));
        Some(Vec::from_iter(shown.map(numbered)).join("\n"))
    }
}
