//! x86-64 instructions.

use super::instruction::{Direction, Effect, Flow, Instruction, Register, Sum};
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, InstructionInfo, InstructionInfoFactory, Mnemonic, OpAccess, OpKind,
};
use iced_x86::{Instruction as Decoded, Register as Named};

/// The kernel lists rax, rbx, rcx, rdx, rsi, rdi, rbp and rsp; the encoding has another order.
const FIRST_EIGHT: [Register; 8] = [0, 2, 3, 1, 7, 6, 4, 5];

fn register(named: Named) -> Option<Register> {
    let number = named.is_gpr().then(|| named.full_register().number())?;
    Some(FIRST_EIGHT.get(number).copied().unwrap_or(number as Register))
}

fn address(base: Named, index: Named, scale: u32, displacement: u64) -> Sum {
    Sum::of(register(base), displacement as i64).plus(register(index), scale.into())
}

fn operand_address(decoded: &Decoded) -> Sum {
    address(
        decoded.memory_base(),
        decoded.memory_index(),
        decoded.memory_index_scale(),
        decoded.memory_displacement64(),
    )
}

/// `first` plus `factor` times the operand, unless that is in memory.
fn with_operand(decoded: &Decoded, first: Option<Register>, operand: u32, factor: i64) -> Option<Sum> {
    if decoded.op_kind(operand) == OpKind::Register {
        return Some(Sum::of(first, 0).plus(Some(register(decoded.op_register(operand))?), factor));
    }
    let immediate = decoded.try_immediate(operand).ok()? as i64;
    Some(Sum::of(first, immediate.wrapping_mul(factor)))
}

/// The arithmetic that compilers use for addresses.
fn arithmetic(decoded: &Decoded) -> Option<Vec<Effect>> {
    let named = decoded.op0_register();
    let to = register(named).filter(|_| decoded.op0_kind() == OpKind::Register && named.size() >= 4)?;
    let set = |sum: Sum| vec![Effect::Set(to, sum)];
    let counted = |sum: Sum| vec![Effect::Set(to, sum), Effect::Compare(Sum::of(Some(to), 0))];
    let times = |from: Named, factor: i64| set(Sum::default().plus(register(from), factor));
    let is_moved = matches!(decoded.mnemonic(), Mnemonic::Mov | Mnemonic::Movsxd);
    Some(match decoded.mnemonic() {
        _ if is_moved && decoded.op1_kind() == OpKind::Memory => {
            vec![Effect::Load(to, operand_address(decoded), decoded.memory_size().size() as u8)]
        }
        _ if is_moved => set(with_operand(decoded, None, 1, 1)?),
        Mnemonic::Lea => set(operand_address(decoded)),
        Mnemonic::Add => counted(with_operand(decoded, Some(to), 1, 1)?),
        Mnemonic::Sub => counted(with_operand(decoded, Some(to), 1, -1)?),
        Mnemonic::Inc => counted(Sum::of(Some(to), 1)),
        Mnemonic::Dec => counted(Sum::of(Some(to), -1)),
        Mnemonic::Cmp => vec![Effect::Compare(with_operand(decoded, Some(to), 1, -1)?)],
        Mnemonic::Xor if decoded.op1_register() == named => set(Sum::default()),
        Mnemonic::Shl => times(named, 1 << decoded.try_immediate(1).ok().filter(|&bits| bits < 32)?),
        Mnemonic::Imul if decoded.op_count() == 3 && decoded.op1_kind() == OpKind::Register => {
            times(decoded.op1_register(), decoded.try_immediate(2).ok()? as i64)
        }
        _ => return None,
    })
}

fn is_bypassing(decoded: &Decoded) -> bool {
    use Mnemonic::*;
    decoded.has_rep_prefix()
        || matches!(decoded.mnemonic(), Movntdq | Movnti | Movntpd | Movntps | Vmovntdq | Vmovntpd | Vmovntps)
}

fn accesses(decoded: &Decoded, info: &InstructionInfo) -> Vec<Effect> {
    let mut effects = Vec::new();
    for memory in info.used_memory() {
        let at = address(memory.base(), memory.index(), memory.scale(), memory.displacement());
        effects.push(match memory.access() {
            _ if memory.vsib_size() > 0 => Effect::Gather,
            OpAccess::None | OpAccess::NoMemAccess => continue,
            _ if matches!(memory.segment(), Named::FS | Named::GS) => continue,
            OpAccess::Read | OpAccess::CondRead => Effect::Access(at, Direction::Read),
            _ if is_bypassing(decoded) => Effect::Access(at, Direction::Bypass),
            _ => Effect::Access(at, Direction::Write),
        });
    }
    effects
}

fn changes(decoded: &Decoded, info: &InstructionInfo) -> Vec<Effect> {
    if decoded.mnemonic() == Mnemonic::Cdqe
        || decoded.is_string_instruction()
        || decoded.flow_control() != FlowControl::Next
    {
        return Vec::new();
    }
    let is_written =
        |access| !matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::None | OpAccess::NoMemAccess);
    let written = info.used_registers().iter().filter(|used| is_written(used.access()));
    written.filter_map(|used| register(used.register())).map(Effect::Change).collect()
}

fn flow(decoded: &Decoded) -> Flow {
    match decoded.flow_control() {
        // `rep movsb` is a loop by itself.
        _ if decoded.is_string_instruction() && decoded.has_rep_prefix() => Flow::Branch(decoded.ip()),
        FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch => Flow::Branch(decoded.near_branch_target()),
        FlowControl::Call | FlowControl::IndirectCall => Flow::Call,
        FlowControl::Return | FlowControl::IndirectBranch | FlowControl::Exception => Flow::Leave,
        _ => Flow::Onward,
    }
}

pub fn decode(code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    let mut factory = InstructionInfoFactory::new();
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter().map(move |decoded| {
        let info = factory.info(&decoded);
        let mut effects = accesses(&decoded, info);
        effects.extend(arithmetic(&decoded).unwrap_or_else(|| changes(&decoded, info)));
        effects.extend((decoded.mnemonic() == Mnemonic::Pause).then_some(Effect::Pause));
        Instruction { address: decoded.ip(), effects, flow: flow(&decoded) }
    })
}

pub fn flows(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Flow)> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter().map(|decoded| (decoded.ip(), flow(&decoded)))
}
