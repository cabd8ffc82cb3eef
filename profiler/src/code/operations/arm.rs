//! The operations of aarch64: scalar, NEON and SVE, in single and double precision. The classes are those of Arm's A64 index.

use super::super::arm::{Encoding, describe};
use super::super::instruction::Pointer;
use super::{Arithmetic, Flow, Operation, Test, constant, value_of};
use crate::samples::Access;
use std::sync::LazyLock;

/// The zero register, or the stack pointer.
const NO_REGISTER: usize = 31;

/// That which new processes get.
pub fn sve_bits() -> u32 {
    static BYTES: LazyLock<Option<u32>> =
        LazyLock::new(|| std::fs::read_to_string("/proc/sys/abi/sve_default_vector_length").ok()?.trim().parse().ok());
    8 * BYTES.unwrap_or(16)
}

fn register(code: Encoding, lowest: u32) -> usize {
    code.bits(lowest, 5) as usize
}

fn signed(code: Encoding, lowest: u32, count: u32) -> i64 {
    i64::from(code.bits(lowest, count)) << (64 - count) >> (64 - count)
}

fn flow(code: Encoding, at: u64) -> Flow {
    let target = |lowest, count| at.wrapping_add_signed(4 * signed(code, lowest, count));
    match code {
        _ if code.is(0xffff_f000, 0xd65f_0000) => Flow::Return,
        _ if code.is(0xfeff_f000, 0xd61f_0000) => Flow::Indirect,
        _ if code.is(0xfc00_0000, 0x9400_0000) || code.is(0xfeff_f000, 0xd63f_0000) => Flow::Call,
        _ if code.is(0xfc00_0000, 0x1400_0000) => Flow::Jump(target(0, 26)),
        // `b.cond` and `cbz`, and then `tbz`.
        _ if code.is(0xff00_0000, 0x5400_0000) || code.is(0x7e00_0000, 0x3400_0000) => Flow::Branch(target(5, 19)),
        _ if code.is(0x7e00_0000, 0x3600_0000) => Flow::Branch(target(5, 14)),
        _ => Flow::Next,
    }
}

/// In each lane. 0 stands for a minimum or a maximum.
fn scalar_flops(code: Encoding) -> Option<u32> {
    match code.bits(12, 4) {
        _ if code.is(0x5f80_0000, 0x1f00_0000) => Some(2),
        0..=3 | 8 if code.is(0x5fa0_0c00, 0x1e20_0800) => Some(1),
        4..=7 if code.is(0x5fa0_0c00, 0x1e20_0800) => Some(0),
        // By element.
        1 | 5 if code.is(0xff80_0400, 0x5f80_0000) => Some(2),
        9 if code.is(0xff80_0400, 0x5f80_0000) => Some(1),
        // `fsqrt`, `fabd` and `faddp`.
        _ if code.is(0x5fbf_fc00, 0x1e21_c000) || code.is(0xffa0_fc00, 0x7ea0_d400) => Some(1),
        _ => code.is(0xffbf_fc00, 0x7e30_d800).then_some(1),
    }
}

fn neon_flops(code: Encoding) -> Option<u32> {
    match (code.bits(11, 5), code.bit(29)) {
        (0x19 | 0x1f, false) if code.is(0x9f20_0400, 0x0e20_0400) => Some(2),
        (0x1a | 0x1b | 0x1f, _) if code.is(0x9f20_0400, 0x0e20_0400) => Some(1),
        (0x18 | 0x1e, _) if code.is(0x9f20_0400, 0x0e20_0400) => Some(0),
        (2 | 3 | 10 | 11, false) if code.is(0x9f80_0400, 0x0f80_0000) => Some(2),
        (18 | 19, false) if code.is(0x9f80_0400, 0x0f80_0000) => Some(1),
        // `fcmla`, also by element; and then `fcadd` and `fsqrt`.
        _ if code.is(0xbfa0_e400, 0x2e80_c400) || code.is(0xbfc0_9400, 0x2f80_1000) => Some(2),
        _ if code.is(0xbfa0_ec00, 0x2e80_e400) => Some(1),
        _ => code.is(0xbfbf_fc00, 0x2ea1_f800).then_some(1),
    }
}

/// With whether it has a predicate.
fn sve_flops(code: Encoding) -> Option<(u32, bool)> {
    if code.is(0xffa0_f800, 0x64a0_0000) || code.is(0xffa0_fc00, 0x64a0_2000) {
        return Some((if code.bit(13) { 1 } else { 2 }, false));
    }
    match (code.bits(13, 3), code.bits(16, 5)) {
        // `fcmla`, `fcadd`, and `fcmla` by element, whose size is that of a complex number.
        _ if code.is(0xffa0_8000, 0x6480_0000) => Some((2, true)),
        _ if code.is(0xffbe_e000, 0x6480_8000) => Some((1, true)),
        _ if code.is(0xffe0_f000, 0x64e0_1000) => Some((4, false)),
        _ if !code.is(0xff80_0000, 0x6580_0000) => None,
        _ if code.bit(21) => Some((2, true)),
        (0, _) => (code.bits(10, 3) <= 2).then_some((1, false)),
        (4, 0..=3 | 8 | 10 | 12 | 13 | 24..=27) => Some((1, true)),
        (4, 4..=7 | 28..=31) => Some((0, true)),
        // The two sums across lanes, and `fsqrt`.
        (1, 0 | 24) | (5, 13) => Some((1, true)),
        _ => None,
    }
}

fn arithmetic(code: Encoding, sve_bits: u32) -> Option<Arithmetic> {
    let is_single = !code.bit(22);
    let scalar = || scalar_flops(code).map(|flops| (flops, if is_single { 32 } else { 64 }, false));
    let neon = || neon_flops(code).map(|flops| (flops, if code.bit(30) { 128 } else { 64 }, false));
    let sve = || sve_flops(code).map(|(flops, is_masked)| (flops, sve_bits, is_masked));
    let (flops, bits, is_masked) = scalar().or_else(neon).or_else(sve)?;
    Some(Arithmetic { is_disputed: flops == 0, is_masked, ..Arithmetic::new(flops.max(1), bits, is_single) })
}

/// A load or a store of whole registers.
struct Transfer {
    bytes: u32,
    /// That which can move it off a word's border.
    offset: i64,
    index: Option<(usize, u64)>,
    /// Set if it changes its base. `None` inside is by a register.
    step: Option<Option<i64>>,
    /// The integer registers that it loads.
    loaded: u64,
}

fn transfer(code: Encoding, sve_bits: u32) -> Option<Transfer> {
    let plain = |bytes| Transfer { bytes, offset: 0, index: None, step: None, loaded: 0 };
    let is_vector = code.bit(26);
    let loaded = |lowest| u64::from(!is_vector && code.bits(22, 2) != 0) << register(code, lowest);
    if code.is(0x3a00_0000, 0x3800_0000) && describe(code).access != Access::None {
        let bytes = 1 << if is_vector && code.bit(23) { 4 } else { code.bits(30, 2) };
        let has_constant = !code.bit(24) && !code.bit(21);
        let offset = if has_constant { signed(code, 12, 9) } else { 0 };
        let step = (has_constant && code.bit(10)).then_some(Some(offset));
        Some(Transfer {
            offset,
            index: describe(code).pointer.and_then(|it| it.index),
            step,
            loaded: loaded(0),
            ..plain(bytes)
        })
    } else if code.is(0x3a00_0000, 0x2800_0000) {
        let each = 4 << if is_vector { code.bits(30, 2) } else { code.bits(31, 1) };
        let offset = i64::from(each) * signed(code, 15, 7);
        let loaded = if code.bit(22) { loaded(0) | loaded(10) } else { 0 };
        Some(Transfer { offset, step: code.bit(23).then_some(Some(offset)), loaded, ..plain(2 * each) })
    } else if code.is(0xbf20_0000, 0x0c00_0000) {
        let registers = [4, 4, 4, 4, 3, 3, 3, 1, 2, 2, 2].get(code.bits(12, 4) as usize)?;
        let bytes = registers * if code.bit(30) { 16 } else { 8 };
        let step = code.bit(23).then_some((register(code, 16) == NO_REGISTER).then_some(bytes.into()));
        Some(Transfer { step, ..plain(bytes) })
    } else if code.is(0xbe00_e000, 0xa400_4000)
        || code.is(0xbe10_e000, 0xa400_a000)
        || code.is(0xfe10_e000, 0xe400_e000)
    {
        // Only those that neither widen nor narrow their elements.
        let size = Some(code.bits(23, 2)).filter(|&size| size == code.bits(21, 2))?;
        let index = (code.bits(13, 3) == 2).then_some((register(code, 16), 1 << size));
        Some(Transfer { index, ..plain(sve_bits / 8) })
    } else {
        None
    }
}

/// Of an instruction that is no load or store.
fn integer_effects(code: Encoding) -> Operation {
    let [target, first, second] = [0, 5, 16].map(|lowest| register(code, lowest));
    let sets_flags = code.bit(29);
    let writing = Operation { written: 1 << target, ..Operation::default() };
    if code.is(0x1f80_0000, 0x1100_0000) {
        let amount = i64::from(code.bits(10, 12) << (12 * code.bits(22, 1))) * if code.bit(30) { -1 } else { 1 };
        let step = (target == first).then_some((target, amount));
        let assignment = Some((target, Pointer { offset: amount as u64, ..value_of(first) }));
        let test = Test::Compare(first, constant(if step.is_some() { 0 } else { -amount }));
        Operation { step, assignment, test: sets_flags.then_some(test), ..writing }
    } else if code.is(0x7fe0_0000, 0x5280_0000) {
        Operation { assignment: Some((target, constant(code.bits(5, 16).into()))), ..writing }
    } else if code.is(0x7fe0_ffe0, 0x2a00_03e0) {
        let value = if second == NO_REGISTER { constant(0) } else { value_of(second) };
        Operation { assignment: Some((target, value)), ..writing }
    } else if code.is(0x7f20_fc00, 0x6b00_0000) {
        Operation { test: Some(Test::Compare(first, value_of(second))), ..writing }
    } else if code.is(0x7e00_0000, 0x3400_0000) {
        Operation { test: Some(Test::Compare(target, constant(0))), ..Operation::default() }
    } else if code.is(0x1c00_0000, 0x1000_0000) || code.is(0x0e00_0000, 0x0a00_0000) {
        Operation { test: sets_flags.then_some(Test::Other), ..writing }
    } else if code.is(0xff20_e000, 0x0420_e000)
        || code.is(0xffa0_f000, 0x0420_5000)
        || code.is(0x5f24_fc00, 0x1e20_0000)
    {
        // SVE's counts of elements and `addvl`, and conversions to integers.
        writing
    } else {
        // Comparisons of floating-point numbers, and SVE's tests.
        let tests =
            code.is(0xff20_3c00, 0x1e20_2000) || code.is(0x7e00_0000, 0x3600_0000) || code.is(0xfe00_0000, 0x2400_0000);
        Operation { test: tests.then_some(Test::Other), ..Operation::default() }
    }
}

fn operation(code: Encoding, at: u64, sve_bits: u32) -> Operation {
    let base = register(code, 5);
    let effects = match transfer(code, sve_bits) {
        Some(Transfer { bytes, offset, index, step, loaded }) => {
            let pointer = Pointer { base: Some(base), index, offset: offset as u64, is_relative: false };
            Operation {
                access: (base != NO_REGISTER).then_some((pointer, bytes)),
                written: loaded | u64::from(step.is_some()) << base,
                step: step.flatten().map(|amount| (base, amount)),
                ..Operation::default()
            }
        }
        None => integer_effects(code),
    };
    // SVE's comparisons of two vectors, with zero, and of integers.
    let masks_by_data =
        code.is(0xff20_4000, 0x6500_4000) || code.is(0xff3c_e000, 0x6510_2000) || code.is(0xff00_0000, 0x2400_0000);
    Operation {
        addresses: at..at + 4,
        flow: flow(code, at),
        arithmetic: arithmetic(code, sve_bits),
        written: effects.written & !(1 << NO_REGISTER),
        masks_by_data,
        ..effects
    }
}

pub fn flows(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Flow)> {
    operations(code, address, 128).map(|it| (it.addresses.end, it.flow))
}

pub fn operations(code: &[u8], address: u64, sve_bits: u32) -> impl Iterator<Item = Operation> {
    let encodings = code.as_chunks().0.iter().map(|&bytes| Encoding(u32::from_le_bytes(bytes)));
    (address..).step_by(4).zip(encodings).map(move |(at, code)| operation(code, at, sve_bits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complex_arithmetic_counts_and_a_reload_from_the_stack_changes_its_register() {
        let cases = [
            (0x64c2_2020, 8, "fcmla z0.d, p0/m, z1.d, z2.d, #90"),
            (0x6480_8020, 8, "fcadd z0.s, p0/m, z0.s, z1.s, #90"),
            (0x64f2_1020, 16, "fcmla z0.s, z1.s, z2.s[1], #0"),
            (0x6ec2_cc20, 4, "fcmla v0.2d, v1.2d, v2.2d, #90"),
            (0x6f82_5820, 8, "fcmla v0.4s, v1.4s, v2.s[1], #180"),
            (0x6e82_f420, 4, "fcadd v0.4s, v1.4s, v2.4s, #270"),
            (0x4fc2_1820, 4, "fmla v0.2d, v1.2d, v2.d[1]"),
            (0x64ba_2020, 8, "fmul z0.s, z1.s, z2.s[3]"),
            (0x1e61_c020, 1, "fsqrt d0, d1"),
            (0x7ee2_d420, 1, "fabd d0, d1, d2"),
            (0x6ee0_f820, 0, "fneg v0.2d, v1.2d"),
            (0x65c2_4031, 0, "fcmgt p1.d, p0/z, z1.d, z2.d"),
        ];
        for (code, flops, text) in cases {
            assert_eq!(arithmetic(Encoding(code), 256).map_or(0, |it| it.flops), flops, "{text}");
        }
        let reload = operation(Encoding(0xf940_0be3), 0, 256);
        assert!(reload.written == 1 << 3 && reload.access.is_none(), "ldr x3, [sp, #16]");
    }
}
