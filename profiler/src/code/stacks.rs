//! The chains of callers that timer samples have shown, each with a number.

use super::files::{Files, Place};
use super::functions::symbol_at;
use std::collections::HashMap;

const MOST_STACKS: usize = 2048;

/// Each holds the starts of the callers, from the nearest up.
#[derive(Default)]
pub struct Stacks(HashMap<Vec<Place>, usize>);

impl Stacks {
    pub fn number(&mut self, callers: Vec<Place>) -> Option<usize> {
        let next = self.0.len();
        self.0.get(&callers).copied().or_else(|| (next < MOST_STACKS).then(|| *self.0.entry(callers).or_insert(next)))
    }

    /// By their numbers, each from the outermost caller down.
    pub fn names(&self, files: &Files) -> Vec<Vec<String>> {
        let mut all = vec![Vec::new(); self.0.len()];
        let mut names = HashMap::new();
        for (callers, &number) in &self.0 {
            let name = |&place: &Place| names.entry(place).or_insert_with(|| symbol_at(files, place).name).clone();
            all[number] = callers.iter().rev().map(name).collect();
        }
        all
    }
}
