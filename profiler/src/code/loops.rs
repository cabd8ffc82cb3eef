//! The innermost loops that hits and samples have fallen in, each with a number.

use super::files::{Files, Place};
use super::operations::{self, Flow};
use std::collections::HashMap;
use std::ops::Range;

const MOST_LOOPS: usize = 4096;
const MOST_PLACES: usize = 100_000;
/// Of code, in which the end of a loop is looked for.
const LONGEST_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub struct Loops {
    /// Each with its file.
    all: Vec<(usize, Range<u64>)>,
    by_place: HashMap<Place, Option<usize>>,
}

/// From the target of the first jump that leads back over an address, to that jump's end.
pub fn around(address: u64, flows: impl Iterator<Item = (u64, Flow)>) -> Option<Range<u64>> {
    let mut reached = address;
    for (end, flow) in flows {
        match flow {
            Flow::Branch(target) | Flow::Jump(target) if target <= address => {
                return (address - target < LONGEST_BYTES).then_some(target..end);
            }
            Flow::Branch(target) | Flow::Jump(target) => reached = reached.max(target),
            Flow::Return if reached < end => return None,
            _ => {}
        }
    }
    None
}

/// A loop with branches may have several jumps back. One that holds other loops is much longer than they are.
fn are_one(a: &Range<u64>, b: &Range<u64>) -> bool {
    let shared = a.end.min(b.end).saturating_sub(a.start.max(b.start));
    a.start == b.start || 2 * shared > (a.end - a.start).max(b.end - b.start)
}

impl Loops {
    fn find(&mut self, files: &Files, (file, address): Place) -> Option<usize> {
        let code = files.all[file].image.as_ref()?.bytes(address, LONGEST_BYTES);
        let found = around(address, operations::native_flows(&code, address))?;
        self.all.iter().position(|(own, known)| *own == file && are_one(known, &found)).or_else(|| {
            (self.all.len() < MOST_LOOPS).then(|| self.all.push((file, found)))?;
            Some(self.all.len() - 1)
        })
    }

    pub fn at(&mut self, files: &Files, place: Place) -> Option<usize> {
        if let Some(&known) = self.by_place.get(&place) {
            return known;
        }
        if self.by_place.len() > MOST_PLACES {
            self.by_place.clear();
        }
        let number = self.find(files, place);
        self.by_place.insert(place, number);
        number
    }

    /// Each loop's jump back, which has the line of its `for` or `do`.
    pub fn ends(&self) -> impl ExactSizeIterator<Item = Place> {
        self.all.iter().map(|(file, addresses)| (*file, addresses.end - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_loops_of_one_function_are_told_apart_and_code_after_them_is_in_none() {
        // Twice `incq (%rdi); dec %ecx; jne` back, then `ret`, and another function's jump to the start.
        let code = [&[0x48, 0xff, 0x07, 0xff, 0xc9, 0x75, 0xf9].repeat(2)[..], &[0xc3, 0xeb, 0xef]].concat();
        let found = [3, 10, 14].map(|at: usize| around(at as u64, operations::x86::flows(&code[at..], at as u64)));
        assert_eq!(found, [Some(0..7), Some(7..14), None]);

        // `ldr d0, [x1, x2, lsl #3]`, `cbz x0` over a `ret`, and `b.ne` to the start.
        let code = [0xfc62_7820_u32, 0xb400_0040, 0xd65f_03c0, 0x54ff_ffa1].map(u32::to_le_bytes).concat();
        assert_eq!(around(64, operations::arm::flows(&code, 64)), Some(64..80));
    }
}
