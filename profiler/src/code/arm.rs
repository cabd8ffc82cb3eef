//! aarch64 instructions, with NEON and SVE. The classes are those of Arm's A64 index.

use super::instruction::{Instruction, Pointer, Reported};
use crate::samples::Access;

const STACK_POINTER: usize = 31;
/// `yield`, `wfe` and `isb`, with which spinning waits slow down.
const PAUSES: [u32; 3] = [0xd503_203f, 0xd503_205f, 0xd503_3fdf];

#[derive(Clone, Copy)]
pub struct Encoding(pub u32);

impl Encoding {
    pub fn bits(self, lowest: u32, count: u32) -> u32 {
        self.0 >> lowest & ((1 << count) - 1)
    }

    pub fn bit(self, number: u32) -> bool {
        self.bits(number, 1) == 1
    }

    pub fn is(self, mask: u32, pattern: u32) -> bool {
        self.0 & mask == pattern
    }

    /// Without a constant offset, which moves every address alike.
    fn pointer(self, index: Option<(usize, u64)>) -> Option<Pointer> {
        let base = self.bits(5, 5) as usize;
        (base != STACK_POINTER).then_some(Pointer { base: Some(base), index, ..Pointer::default() })
    }
}

fn direction(is_load: bool) -> Access {
    if is_load { Access::Load } else { Access::Store }
}

fn single(code: Encoding) -> Instruction {
    let is_vector = code.bit(26);
    let operation = code.bits(22, 2);
    let size = if is_vector && operation >= 2 { 4 } else { code.bits(30, 2) };
    let has_register = !code.bit(24) && code.bit(21);
    if has_register && code.bits(10, 2) == 0 {
        // Atomic operations write, except for `ldapr`.
        let access = if code.bits(12, 4) == 12 { Access::Load } else { Access::Atomic };
        return Instruction { access, pointer: code.pointer(None), ..Instruction::default() };
    }
    if !is_vector && size == 3 && operation == 2 {
        // A prefetch.
        return Instruction::default();
    }
    let index = has_register.then_some((code.bits(16, 5) as usize, 1 << (size * code.bits(12, 1))));
    Instruction {
        access: direction(if is_vector { code.bit(22) } else { operation != 0 }),
        pointer: code.pointer(index),
        ..Instruction::default()
    }
}

fn sve(code: Encoding) -> Access {
    match code.bits(29, 2) {
        // Broadcasts and whole registers share the gathers' space.
        0 if code.bit(22) && code.bit(15) || code.bits(23, 2) == 3 => Access::Load,
        0 | 2 => Access::Gather,
        1 => Access::Load,
        _ => Access::Store,
    }
}

/// `stnp` is only a hint, so it counts as a regular store.
pub fn describe(code: Encoding) -> Instruction {
    if PAUSES.contains(&code.0) {
        Instruction::plain(Access::Pause)
    } else if code.is(0xffff_ffe0, 0xd50b_7420) {
        // `dc zva` clears a line without loading it.
        Instruction::plain(Access::NontemporalStore)
    } else if code.is(0x3a00_0000, 0x3800_0000) {
        single(code)
    } else if code.is(0x3a00_0000, 0x2800_0000) {
        Instruction {
            access: direction(code.bit(22)),
            pointer: code.pointer(None),
            is_wide: code.bit(26),
            stored_bytes: 0,
        }
    } else if code.is(0xbe00_0000, 0x0c00_0000) || code.is(0x3f00_0000, 0x0800_0000) {
        // NEON's structures, and exclusive and ordered accesses.
        Instruction::plain(direction(code.bit(22)))
    } else if code.is(0x9e00_0000, 0x8400_0000) {
        Instruction::plain(sve(code))
    } else {
        Instruction::default()
    }
}

/// A watchpoint is reported at its instruction.
pub fn reported(before: &[u8], after: &[u8]) -> Reported {
    let decode =
        |bytes: Option<&[u8; 4]>| bytes.map(|&it| describe(Encoding(u32::from_le_bytes(it)))).unwrap_or_default();
    let here = decode(after.first_chunk());
    Reported {
        by_watchpoint: here,
        by_timer: Instruction::first_of([here, decode(before.last_chunk())]),
        next_pointer: here.pointer,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_stores_and_gathers_are_told_apart() {
        let cases = [
            (0xfc62_7820, Access::Load, "ldr d0, [x1, x2, lsl #3]"),
            (0x3c81_0400, Access::Store, "str q0, [x0], #16"),
            (0x3dc0_0820, Access::Load, "ldr q0, [x1, #32]"),
            (0xb980_0423, Access::Load, "ldrsw x3, [x1, #4]"),
            (0xad40_0420, Access::Load, "ldp q0, q1, [x1]"),
            (0xa900_0440, Access::Store, "stp x0, x1, [x2]"),
            (0x4c00_7c00, Access::Store, "st1 {v0.2d}, [x0]"),
            (0x4c40_8c00, Access::Load, "ld2 {v0.2d, v1.2d}, [x0]"),
            (0xf820_0041, Access::Atomic, "ldadd x0, x1, [x2]"),
            (0xf8bf_c020, Access::Load, "ldapr x0, [x1]"),
            (0xc85f_7c20, Access::Load, "ldxr x0, [x1]"),
            (0xa5e2_4020, Access::Load, "ld1d z0.d, p0/z, [x1, x2, lsl #3]"),
            (0xa482_4020, Access::Load, "ld1sw z0.d, p0/z, [x1, x2, lsl #2]"),
            (0xe5e2_4000, Access::Store, "st1d z0.d, p0, [x0, x2, lsl #3]"),
            (0x8580_4020, Access::Load, "ldr z0, [x1]"),
            (0xe580_4400, Access::Store, "str z0, [x0, #1, mul vl]"),
            (0xc5e1_c020, Access::Gather, "ld1d z0.d, p0/z, [x1, z1.d, lsl #3]"),
            (0x8561_4020, Access::Gather, "ld1w z0.s, p0/z, [x1, z1.s, sxtw #2]"),
            (0x85c0_e020, Access::Load, "ld1rd z0.d, p0/z, [x1]"),
            (0xd50b_7423, Access::NontemporalStore, "dc zva, x3"),
            (0xf980_0020, Access::None, "prfm pldl1keep, [x1]"),
            (0x65e2_0020, Access::None, "fmla z0.d, p0/m, z1.d, z2.d"),
            (0x8b02_0020, Access::None, "add x0, x1, x2"),
            (0xd503_203f, Access::Pause, "yield"),
        ];
        for (code, access, text) in cases {
            assert_eq!(reported(&[], &u32::to_le_bytes(code)).by_watchpoint.access, access, "{text}");
        }
    }

    #[test]
    fn an_index_is_scaled_by_the_size_of_the_access() {
        // ldr d0, [x1, x2, lsl #3]
        let pointer = reported(&u32::to_le_bytes(0xfc62_7820), &[]).by_timer.pointer;
        assert_eq!(pointer.unwrap().value(0, &[0, 1000, 5]), Some(1040));
    }
}
