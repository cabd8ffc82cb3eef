//! Streams that no one loop shows: many short loops, or a routine for each cell, hand them on to each other.

use super::motion::STEADY;
use super::pace::Glimpse;
use std::ops::Range;

/// So many steps at one pace do not happen by chance.
const FEWEST_STEPS: usize = 8;
/// In bytes a second.
const PACES: Range<f64> = 1e7..6e10;
/// Where Linux maps large arrays. Counters stay below it.
const MAPPED: Range<u64> = 1 << 32..1 << 48;

pub struct Step {
    /// At its end.
    pub sample: usize,
    pub range: Range<u64>,
    pub is_written: bool,
}

#[derive(Clone, Copy, Default)]
struct Mark {
    address: u64,
    is_written: bool,
    /// The place of the mark before it, among those of the last sample.
    earlier: usize,
    pace: f64,
    /// That lead up to it at this pace.
    steps: usize,
    is_on_trail: bool,
}

/// Its loop's streams or, failing a whole view, any register that could be a pointer.
fn marks(glimpse: &Glimpse) -> Vec<Mark> {
    let operands = glimpse.view.iter().flat_map(|view| &view.operands).filter(|operand| operand.is_contiguous());
    let mut marks =
        Vec::from_iter(operands.map(|it| Mark { address: it.address, is_written: it.is_written, ..Mark::default() }));
    if marks.is_empty() && glimpse.view.as_ref().is_none_or(|view| view.is_partial) {
        let pointers = glimpse.registers.iter().filter(|&value| MAPPED.contains(value) && value % 4 == 0);
        marks.extend(pointers.map(|&address| Mark { address, ..Mark::default() }));
    }
    marks.sort_by_key(|mark| mark.address);
    marks
}

fn link(mark: &mut Mark, last: &[Mark], seconds: f64) {
    let nearest = mark.address.saturating_sub((PACES.start * seconds) as u64);
    let Some(earlier) = last.partition_point(|it| it.address < nearest).checked_sub(1) else { return };
    let pace = (mark.address - last[earlier].address) as f64 / seconds;
    if PACES.contains(&pace) {
        let goes_on = (1.0 / STEADY..=STEADY).contains(&(pace / last[earlier].pace));
        (mark.earlier, mark.pace, mark.steps) = (earlier, pace, if goes_on { last[earlier].steps + 1 } else { 1 });
    }
}

/// Through the samples that are wanted.
pub fn find(glimpses: &[Glimpse], is_wanted: impl Fn(usize) -> bool) -> Vec<Step> {
    let mut all: Vec<Vec<Mark>> = Vec::new();
    for (sample, glimpse) in glimpses.iter().enumerate() {
        let mut marks = if is_wanted(sample) { marks(glimpse) } else { Vec::new() };
        if let Some(last) = all.last() {
            marks.iter_mut().for_each(|mark| link(mark, last, glimpse.seconds - glimpses[sample - 1].seconds));
        }
        all.push(marks);
    }
    let mut steps = Vec::new();
    while let Some((marks, last)) = all.pop().zip(all.len().checked_sub(1)) {
        for mark in marks.into_iter().filter(|it| it.steps >= FEWEST_STEPS || it.is_on_trail && it.steps > 0) {
            let earlier = &mut all[last][mark.earlier];
            earlier.is_on_trail |= mark.steps > 1;
            steps.push(Step { sample: last + 1, range: earlier.address..mark.address, is_written: mark.is_written });
        }
    }
    steps
}
