//! Whether an access moves by even steps through a long loop, and whether those skip words.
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sweep {
    Dense,
    /// It uses half of the bytes that it passes, or fewer.
    Strided,
}

/// An access with even steps, in a loop that ends when one of its registers reaches a value.
struct Stepping {
    counter: usize,
    end: Pointer,
    /// What one iteration adds to the address: constants, and registers that the loop leaves alone.
    terms: Vec<Pointer>,
    /// In one iteration, by all accesses that go by the same registers.
    used_bytes: u64,
}

#[derive(Default)]
pub struct Sweeps(HashMap<Place, Option<Stepping>>);

impl Stepping {
    fn of(body: &[Operation], pointer: Pointer) -> Option<Self> {
        let Test::Compare(counter, end) = body.iter().rev().find_map(|it| it.test)? else { return None };
        let written = body.iter().fold(0, |all, it| all | it.written);
        // The register that an operation moves evenly, and what it adds to that one's multiple.
        let even_step = |operation: &Operation| {
            let by_constant = operation.step.map(|(own, step)| {
                (own, Pointer { offset: pointer.factor_of(own).wrapping_mul(step as u64), ..Pointer::default() })
            });
            let by_register = operation.addition.filter(|&(_, added)| written >> added & 1 == 0).map(|(own, added)| {
                (own, Pointer { index: Some((added, pointer.factor_of(own))), ..Pointer::default() })
            });
            by_constant.or(by_register)
        };
        let uneven = body.iter().fold(0, |all, it| all | it.written & !even_step(it).map_or(0, |(own, _)| 1 << own));
        let is_counted = (1 << counter | end.registers()) & uneven == 0 && body.iter().all(|it| it.flow != Flow::Call);
        let steps_evenly = pointer.registers() & written != 0 && pointer.registers() & uneven == 0;
        let alike = body.iter().filter_map(|it| it.access).filter(|(it, _)| it.registers() == pointer.registers());
        (is_counted && steps_evenly).then(|| Self {
            counter,
            end,
            terms: body.iter().filter_map(even_step).filter(|it| pointer.factor_of(it.0) > 0).map(|it| it.1).collect(),
            used_bytes: alike.map(|(_, bytes)| u64::from(bytes)).sum(),
        })
    }

    fn sweep(&self, values: &[u64]) -> Option<Sweep> {
        let left = self.end.value(0, values)?.wrapping_sub(*values.get(self.counter)?) as i32;
        let step = self.terms.iter().try_fold(0, |sum: u64, term| Some(sum.wrapping_add(term.value(0, values)?)))?;
        let skips_words = (step as i64).unsigned_abs() >= 2 * self.used_bytes;
        (left.unsigned_abs() >= FAR_FROM_END).then_some(if skips_words { Sweep::Strided } else { Sweep::Dense })
    }
}

fn loop_around(files: &Files, (file, address): Place) -> Option<Vec<Operation>> {
    let image = files.all[file].image.as_ref()?;
    let found = loops::around(address, operations::native_flows(&image.bytes(address, LONGEST_BYTES), address))?;
    let bytes = Some(found.end - found.start).filter(|&bytes| bytes <= LONGEST_BYTES)?;
    Some(operations::native(&image.bytes(found.start, bytes), found.start))
}

impl Sweeps {
    /// `values` are the registers of a sample at this place.
    pub fn at(&mut self, files: &Files, place: Place, pointer: Pointer, values: &[u64]) -> Option<Sweep> {
        if self.0.len() > MOST_PLACES {
            self.0.clear();
        }
        let stepping = self.0.entry(place).or_insert_with(|| Stepping::of(&loop_around(files, place)?, pointer));
        stepping.as_ref()?.sweep(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADD_8: [u8; 4] = [0x48, 0x83, 0xc0, 0x08];
    const ADD_16: [u8; 4] = [0x48, 0x83, 0xc0, 0x10];
    const ADD_64: [u8; 4] = [0x48, 0x83, 0xc0, 0x40];
    const ADD_RSI: [u8; 3] = [0x48, 0x01, 0xf0];

    /// For a loop of `addsd (%rax), %xmm0`, these instructions, `inc %rcx`, `cmp %rdx, %rcx` and `jne`.
    /// The registers but for `%rcx` and `%rdx` hold `others`.
    fn sweep(advance: &[u8], iterations: u64, others: i64) -> Option<Sweep> {
        let code = [&[0xf2, 0x0f, 0x58, 0x00], advance, &[0x48, 0xff, 0xc1, 0x48, 0x39, 0xd1, 0x75, 0x00]].concat();
        let body = Vec::from_iter(operations::x86::operations(&code, 0));
        let stepping = Stepping::of(&body, body[0].access.unwrap().0)?;
        let mut values = [others as u64; 16];
        values[stepping.counter] = 0;
        values[stepping.end.base.unwrap()] = iterations;
        stepping.sweep(&values)
    }

    #[test]
    fn only_even_steps_through_a_long_loop_are_a_sweep() {
        let (add_rcx, load_rax, multiply_by_rsi) =
            ([0x48, 0x01, 0xc8], [0x48, 0x8b, 0x40, 0x08], [0x48, 0x0f, 0xaf, 0xc6]);
        for advance in [&ADD_8[..], &ADD_64, &ADD_RSI] {
            assert!(sweep(advance, 1 << 20, 0).is_some() && sweep(advance, 5, 0).is_none(), "{advance:x?}");
        }
        for advance in [&add_rcx[..], &load_rax, &multiply_by_rsi, &[]] {
            assert_eq!(sweep(advance, 1 << 20, 0), None, "{advance:x?}");
        }
    }

    #[test]
    fn a_sweep_is_strided_if_it_skips_half_of_its_words() {
        let unrolled = [&[0xf2, 0x0f, 0x58, 0x40, 0x08][..], &ADD_16].concat();
        let dense = [(&ADD_8[..], 0), (&unrolled, 0), (&ADD_RSI, 8), (&ADD_RSI, -8)];
        let strided = [(&ADD_16[..], 0), (&ADD_RSI, 2560), (&ADD_RSI, -64)];
        for (loops, kind) in [(&dense[..], Sweep::Dense), (&strided, Sweep::Strided)] {
            for &(advance, rsi) in loops {
                assert_eq!(sweep(advance, 1 << 20, rsi), Some(kind), "{advance:x?} with {rsi}");
            }
        }
    }
}
