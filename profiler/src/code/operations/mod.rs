//! What instructions do to the flow, to integer registers and to floating-point numbers, whatever the instruction set.

pub mod arm;
pub mod x86;

use super::instruction::Pointer;
use std::ops::Range;

/// Where an instruction sends the flow.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flow {
    #[default]
    Next,
    Call,
    /// It may jump to this address, or always does.
    Branch(u64),
    Jump(u64),
    /// Through a register, as for a `switch`.
    Indirect,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arithmetic {
    /// Over all lanes. A fused multiply-add has two in each.
    pub flops: u32,
    /// Of its lanes together.
    pub bits: u32,
    pub is_single: bool,
    /// A minimum, a maximum or an estimate, which some count as flops and others do not.
    pub is_disputed: bool,
    /// Whether a mask may switch off its lanes.
    pub is_masked: bool,
}

/// What the next conditional jump would depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    /// A register against a value.
    Compare(usize, Pointer),
    Other,
}

/// Registers go by their places in a sample.
#[derive(Clone, Debug, Default)]
pub struct Operation {
    pub addresses: Range<u64>,
    pub flow: Flow,
    pub arithmetic: Option<Arithmetic>,
    /// Where it accesses memory outside the stack, and how many bytes. Not for gathers and masked accesses.
    pub access: Option<(Pointer, u32)>,
    /// A bit for each register that it may change.
    pub written: u64,
    /// A register to which it only adds a constant.
    pub step: Option<(usize, i64)>,
    /// A register to which it only adds another. Only x86's are recognised.
    pub addition: Option<(usize, usize)>,
    /// A register that it sets to a constant, or to another register and a constant.
    pub assignment: Option<(usize, Pointer)>,
    pub test: Option<Test>,
    /// Whether it shows that masks depend on the data here, and not only on the length of the loop.
    pub masks_by_data: bool,
}

fn constant(value: i64) -> Pointer {
    Pointer { offset: value as u64, ..Pointer::default() }
}

fn value_of(register: usize) -> Pointer {
    Pointer { base: Some(register), ..Pointer::default() }
}

impl Arithmetic {
    fn new(flops_in_lane: u32, bits: u32, is_single: bool) -> Self {
        let flops = flops_in_lane * bits / if is_single { 32 } else { 64 };
        Self { flops, bits, is_single, is_disputed: false, is_masked: false }
    }

    fn scalar(flops: u32, is_single: bool) -> Self {
        Self::new(flops, if is_single { 32 } else { 64 }, is_single)
    }
}

/// Those of this machine's code that starts at an address.
pub fn native(code: &[u8], address: u64) -> Vec<Operation> {
    match cfg!(target_arch = "x86_64") {
        true => x86::operations(code, address).collect(),
        false => arm::operations(code, address, arm::sve_bits()).collect(),
    }
}

/// Only their flows, each with the address of its end. That is quick enough while the job runs.
pub fn native_flows(code: &[u8], address: u64) -> Box<dyn Iterator<Item = (u64, Flow)> + '_> {
    if cfg!(target_arch = "x86_64") { Box::new(x86::flows(code, address)) } else { Box::new(arm::flows(code, address)) }
}
