//! Whether an access moves by even steps through a long loop.
//!
//! Its addresses alone cannot show that: a sweep that goes round between two timer samples seems to hop about.

use super::files::{Files, Place};
use super::instruction::Pointer;
use super::loops;
use super::operations::{self, Flow, Operation, Test};
use std::collections::HashMap;

const MOST_PLACES: usize = 100_000;
/// A longer loop takes too long to decode while the job runs.
const LONGEST_BYTES: u64 = 1024;
/// In iterations or bytes. A loop over one record or one row of a sparse matrix has fewer left.
const FAR_FROM_END: u32 = 4096;

/// A loop that ends when one of its registers reaches a value.
#[derive(Clone, Copy)]
struct Counted {
    counter: usize,
    end: Pointer,
    /// A bit for each register that changes at all, and for each that does so by uneven steps.
    written: u64,
    uneven: u64,
}

#[derive(Default)]
pub struct Sweeps(HashMap<Place, Option<Counted>>);

impl Counted {
    fn of(body: &[Operation]) -> Option<Self> {
        let Test::Compare(counter, end) = body.iter().rev().find_map(|it| it.test)? else { return None };
        let written = body.iter().fold(0, |all, it| all | it.written);
        let uneven = body.iter().fold(0, |all, it| {
            let by_register = it.addition.filter(|&(_, added)| written >> added & 1 == 0).map(|(own, _)| own);
            all | it.written & !it.step.map(|(own, _)| own).or(by_register).map_or(0, |own| 1 << own)
        });
        let is_counted = (1 << counter | end.registers()) & uneven == 0 && body.iter().all(|it| it.flow != Flow::Call);
        is_counted.then_some(Self { counter, end, written, uneven })
    }

    fn sweeps(self, pointer: Pointer, values: &[u64]) -> bool {
        let left = || Some(self.end.value(0, values)?.wrapping_sub(*values.get(self.counter)?) as i32);
        pointer.registers() & self.written != 0
            && pointer.registers() & self.uneven == 0
            && left().is_some_and(|left| left.unsigned_abs() >= FAR_FROM_END)
    }
}

fn loop_around(files: &Files, (file, address): Place) -> Option<Counted> {
    let image = files.all[file].image.as_ref()?;
    let found = loops::around(address, operations::native_flows(&image.bytes(address, LONGEST_BYTES), address))?;
    let bytes = Some(found.end - found.start).filter(|&bytes| bytes <= LONGEST_BYTES)?;
    Counted::of(&operations::native(&image.bytes(found.start, bytes), found.start))
}

impl Sweeps {
    /// `values` are the registers of a sample at this place.
    pub fn at(&mut self, files: &Files, place: Place, pointer: Pointer, values: &[u64]) -> bool {
        if self.0.len() > MOST_PLACES {
            self.0.clear();
        }
        self.0.entry(place).or_insert_with(|| loop_around(files, place)).is_some_and(|it| it.sweeps(pointer, values))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For a loop of `addsd (%rax), %xmm0`, these instructions, `inc %rcx`, `cmp %rdx, %rcx` and `jne`.
    fn sweeps(advance: &[u8], iterations: u64) -> bool {
        let code = [&[0xf2, 0x0f, 0x58, 0x00], advance, &[0x48, 0xff, 0xc1, 0x48, 0x39, 0xd1, 0x75, 0x00]].concat();
        let body = Vec::from_iter(operations::x86::operations(&code, 0));
        let counted = Counted::of(&body).unwrap();
        let mut values = [0; 16];
        values[counted.end.base.unwrap()] = iterations;
        counted.sweeps(body[0].access.unwrap().0, &values)
    }

    #[test]
    fn only_even_steps_through_a_long_loop_are_a_sweep() {
        let (add_64, add_rsi, add_rcx) = ([0x48, 0x83, 0xc0, 0x40], [0x48, 0x01, 0xf0], [0x48, 0x01, 0xc8]);
        let (load_rax, multiply_by_rsi) = ([0x48, 0x8b, 0x40, 0x08], [0x48, 0x0f, 0xaf, 0xc6]);
        assert!(sweeps(&add_64, 1 << 20) && sweeps(&add_rsi, 1 << 20) && !sweeps(&add_64, 5));
        for advance in [&add_rcx[..], &load_rax, &multiply_by_rsi, &[]] {
            assert!(!sweeps(advance, 1 << 20), "{advance:x?}");
        }
    }
}
