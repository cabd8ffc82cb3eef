//! What a loop prints that names each count of cores, and then runs the shell's `time`.

use super::{cell, heading};

/// The count in a line such as `np=4` or `== 4 threads ==`.
fn count(line: &str) -> Option<usize> {
    let mut numbers = line.split(|letter: char| !letter.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let (first, second) = (numbers.next()?, numbers.next());
    cell::count(first).filter(|_| second.is_none() && heading::mentions_cores(line))
}

/// The same lines, with a row in place of each `real` and the others empty. `None` unless each run has its count.
pub fn as_rows(text: &str) -> Option<String> {
    let (mut rows, mut cores, mut runs) = (String::new(), None, 0);
    for line in text.lines() {
        match line.trim().strip_prefix("real").map(str::trim).filter(|time| cell::is_number(time)) {
            Some(time) => {
                rows += &format!("cores: {} time: {time}", cores.take()?);
                runs += 1;
            }
            // The first is the loop's own; the program may print others.
            None => cores = cores.or_else(|| count(line)),
        }
        rows.push('\n');
    }
    (runs > 1).then_some(rows)
}
