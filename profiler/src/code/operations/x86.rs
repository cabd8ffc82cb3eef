//! The operations of x86-64: SSE, AVX, AVX-512 and x87.

use super::super::x86::{describe, place};
use super::{Arithmetic, Flow, Operation, Pointer, Test, constant, value_of};
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};

/// A name is a stem, and two letters for packed or scalar and for single or double.
fn arithmetic(decoded: &Instruction) -> Option<Arithmetic> {
    let name = format!("{:?}", decoded.mnemonic()).to_lowercase();
    let of_x87 = name.strip_prefix("fi").or(name.strip_prefix('f'));
    if of_x87.is_some_and(|rest| ["add", "sub", "mul", "div", "sqrt"].iter().any(|stem| rest.starts_with(stem))) {
        return Some(Arithmetic::scalar(1, false));
    }
    let name = name.trim_start_matches('v');
    let (stem, ending) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let (flops_in_lane, is_disputed) = match stem.trim_end_matches(|it: char| it.is_ascii_digit()) {
        "add" | "sub" | "mul" | "div" | "sqrt" | "addsub" | "hadd" | "hsub" => (1, false),
        "fmadd" | "fmsub" | "fnmadd" | "fnmsub" | "fmaddsub" | "fmsubadd" | "dp" => (2, false),
        "min" | "max" | "rcp" | "rsqrt" => (1, true),
        _ => return None,
    };
    let plain = match ending {
        "ss" | "sd" => Arithmetic::scalar(flops_in_lane, ending == "ss"),
        "ps" | "pd" => Arithmetic::new(flops_in_lane, 8 * decoded.op0_register().size() as u32, ending == "ps"),
        _ => return None,
    };
    Some(Arithmetic { is_disputed, is_masked: decoded.op_mask() != Register::None, ..plain })
}

fn register(decoded: &Instruction, operand: u32) -> Option<usize> {
    (operand < decoded.op_count() && decoded.op_kind(operand) == OpKind::Register)
        .then(|| place(decoded.op_register(operand)))?
}

fn immediate(decoded: &Instruction) -> Option<i64> {
    (decoded.op_count() == 2).then(|| decoded.try_immediate(1).ok())?.map(|it| i64::from(it as i32))
}

fn second_value(decoded: &Instruction) -> Option<Pointer> {
    register(decoded, 1).map(value_of).or_else(|| immediate(decoded).map(constant))
}

fn assignment(decoded: &Instruction) -> Option<(usize, Pointer)> {
    let own = register(decoded, 0)?;
    let value = match decoded.mnemonic() {
        Mnemonic::Mov | Mnemonic::Movsxd => second_value(decoded)?,
        Mnemonic::Xor if register(decoded, 1) == Some(own) => constant(0),
        Mnemonic::Lea if decoded.memory_index() == Register::None => Pointer {
            base: place(decoded.memory_base()),
            offset: decoded.memory_displacement64(),
            is_relative: decoded.is_ip_rel_memory_operand(),
            index: None,
        },
        _ => return None,
    };
    Some((own, value))
}

fn step(decoded: &Instruction) -> Option<(usize, i64)> {
    let own = register(decoded, 0)?;
    let amount = match decoded.mnemonic() {
        Mnemonic::Inc => 1,
        Mnemonic::Dec => -1,
        Mnemonic::Add => immediate(decoded)?,
        Mnemonic::Sub => -immediate(decoded)?,
        Mnemonic::Lea if place(decoded.memory_base()) == Some(own) && decoded.memory_index() == Register::None => {
            i64::from(decoded.memory_displacement32() as i32)
        }
        _ => return None,
    };
    Some((own, amount))
}

fn test(decoded: &Instruction) -> Option<Test> {
    let own = register(decoded, 0)?;
    let against = match decoded.mnemonic() {
        Mnemonic::Cmp => second_value(decoded)?,
        Mnemonic::Test if register(decoded, 1) == Some(own) => constant(0),
        _ => step(decoded).map(|_| constant(0))?,
    };
    Some(Test::Compare(own, against))
}

fn flow(decoded: &Instruction) -> Flow {
    match decoded.flow_control() {
        FlowControl::ConditionalBranch => Flow::Branch(decoded.near_branch_target()),
        FlowControl::UnconditionalBranch => Flow::Jump(decoded.near_branch_target()),
        FlowControl::IndirectBranch => Flow::Indirect,
        FlowControl::Call | FlowControl::IndirectCall => Flow::Call,
        FlowControl::Return => Flow::Return,
        _ => Flow::Next,
    }
}

fn operation(decoded: &Instruction, factory: &mut InstructionInfoFactory) -> Operation {
    let used = factory.info(decoded).used_registers().iter();
    let written = used.filter(|it| !matches!(it.access(), OpAccess::Read | OpAccess::CondRead | OpAccess::None));
    let has_mask = decoded.op_mask() != Register::None;
    let described = describe(decoded);
    let pointer = described.pointer.filter(|it| !it.is_relative && !described.access.is_string() && !has_mask);
    Operation {
        addresses: decoded.ip()..decoded.next_ip(),
        flow: flow(decoded),
        arithmetic: arithmetic(decoded),
        access: pointer.map(|pointer| (pointer, decoded.memory_size().size() as u32)),
        written: written.filter_map(|it| place(it.register())).fold(0, |all, place| all | 1 << place),
        step: step(decoded),
        addition: register(decoded, 0).zip(register(decoded, 1)).filter(|_| decoded.mnemonic() == Mnemonic::Add),
        test: (decoded.rflags_modified() != 0).then(|| test(decoded).unwrap_or(Test::Other)),
        assignment: assignment(decoded),
        masks_by_data: has_mask,
    }
}

fn decode(code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter().take_while(|it| !it.is_invalid())
}

pub fn flows(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Flow)> {
    decode(code, address).map(|it| (it.next_ip(), flow(&it)))
}

pub fn operations(code: &[u8], address: u64) -> impl Iterator<Item = Operation> {
    let mut factory = InstructionInfoFactory::new();
    decode(code, address).map(move |it| operation(&it, &mut factory))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flops_follow_the_operation_the_width_and_the_precision() {
        let cases: [(&[u8], u32, &str); 10] = [
            (&[0xf2, 0x0f, 0x58, 0xc1], 1, "addsd"),
            (&[0x0f, 0x59, 0xc1], 4, "mulps"),
            (&[0xc5, 0xfd, 0x5e, 0xc1], 4, "vdivpd ymm"),
            (&[0xc4, 0xe2, 0x75, 0xb8, 0xc2], 16, "vfmadd231ps ymm"),
            (&[0x62, 0xf2, 0xf5, 0x58, 0xb8, 0x07], 16, "vfmadd231pd zmm, with a broadcast"),
            (&[0xc4, 0xe2, 0xf1, 0x9d, 0xc2], 2, "vfnmadd132sd"),
            (&[0xde, 0xc9], 1, "fmulp"),
            (&[0x66, 0x0f, 0xfe, 0xc1], 0, "paddd"),
            (&[0x66, 0x0f, 0x57, 0xc1], 0, "xorpd"),
            (&[0xf2, 0x0f, 0x10, 0x07], 0, "movsd"),
        ];
        for (code, flops, text) in cases {
            assert_eq!(operations(code, 0).next().unwrap().arithmetic.map_or(0, |it| it.flops), flops, "{text}");
        }
    }
}
