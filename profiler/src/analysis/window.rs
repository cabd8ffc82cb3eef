//! What a record keeps of the watchpoints: pauses between the uses of words, but no address and no data.

use super::thresholds::TOGETHER_SECONDS;
use crate::samples::Membership;
use serde::{Deserialize, Serialize};

/// A time for which the same words were watched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "WatchWindow"))]
#[serde(default)]
pub struct Window {
    /// In the run's time.
    pub start_seconds: f64,
    pub seconds: f64,
    /// The watched threads' share of the caches.
    pub cache_bytes: f32,
    /// What the words were chosen from.
    pub memory_bytes: f32,
    /// How many words were watched, and in how many cache lines.
    pub word_count: usize,
    pub line_count: usize,
    /// The watched threads' CPU time outside the kernel.
    pub exposure: Vec<Exposure>,
    /// Those that were used.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Exposure {
    /// Its place in `sampling.symbols`; null for all others.
    pub symbol: Option<usize>,
    pub cpu_seconds: f32,
}

/// The watched words of one cache line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Line {
    /// The memory that they stand for, times the share of the window for which they were in constant use.
    pub busy_bytes: f32,
    /// Its place in `sampling.arrays`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array: Option<usize>,
    pub touches: Vec<Touches>,
}

/// Uses of a word by one instruction, after pauses of about one length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Touches {
    pub symbol: Option<usize>,
    /// A number for the instruction.
    pub site: u32,
    /// The place in `sampling.loops` of the loop around it, and of the one that had last used the word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_loop: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_loop: Option<usize>,
    /// Whether the instruction only writes, and so needs nothing of what its line held.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overwrites: bool,
    /// If so, the pause is since the last write. A regular store is listed both ways.
    pub is_write: bool,
    /// The mean. The first pause in a window counts from its start.
    pub pause_seconds: f32,
    /// The memory that the word stands for, times the number of uses.
    pub bytes: f32,
    /// The memory that was used during the pause, as the other watched lines show it. Null if there were none.
    pub distance_bytes: Option<f32>,
    /// How many hits came in quick succession, from this one on. The limit on hits cuts it short.
    pub burst_hits: f32,
    /// If its line was tested: for each other watched word of it, the time to the nearest use.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub neighbour_seconds: Vec<f32>,
    /// By their `number` in `check.regions`.
    #[serde(flatten)]
    pub regions: Membership,
}

impl Touches {
    /// Whether its line was tested, and another word of it was not used at about the same time.
    pub fn leaves_word_out(&self) -> bool {
        self.neighbour_seconds.iter().any(|&seconds| f64::from(seconds) > TOGETHER_SECONDS)
    }
}

impl Window {
    pub(super) fn add_exposure(&mut self, parts: Vec<Exposure>) {
        for part in parts.into_iter().filter(|part| part.cpu_seconds > 0.0) {
            match self.exposure.iter_mut().find(|known| known.symbol == part.symbol) {
                Some(known) => known.cpu_seconds += part.cpu_seconds,
                None => self.exposure.push(part),
            }
        }
    }

    pub fn touches_mut(&mut self) -> impl Iterator<Item = &mut Touches> {
        self.lines.iter_mut().flat_map(|line| &mut line.touches)
    }

    /// Gives the arrays and the loops other numbers.
    pub fn renumber_others(
        &mut self,
        array: impl Fn(usize) -> Option<usize>,
        of_loop: impl Fn(usize) -> Option<usize>,
    ) {
        self.lines.iter_mut().for_each(|line| line.array = line.array.and_then(&array));
        for touches in self.touches_mut() {
            touches.in_loop = touches.in_loop.and_then(&of_loop);
            touches.earlier_loop = touches.earlier_loop.and_then(&of_loop);
        }
    }

    /// Gives the functions other numbers.
    pub fn renumber(&mut self, new_number: impl Fn(usize) -> Option<usize>) {
        self.touches_mut().for_each(|touches| touches.symbol = touches.symbol.and_then(&new_number));
        let earlier = std::mem::take(&mut self.exposure).into_iter();
        self.add_exposure(earlier.map(|it| Exposure { symbol: it.symbol.and_then(&new_number), ..it }).collect());
    }
}
