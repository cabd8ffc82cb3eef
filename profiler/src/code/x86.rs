//! x86-64 instructions.

use super::instruction::{Instruction, NARROW_BYTES, Pointer, Reported};
use crate::samples::Access;
use iced_x86::{Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, Register};

/// The kernel lists rax, rbx, rcx, rdx, rsi, rdi, rbp and rsp; the encoding has another order.
const FIRST_EIGHT: [usize; 8] = [0, 2, 3, 1, 7, 6, 4, 5];

const NONTEMPORAL: [Mnemonic; 7] = {
    use Mnemonic::*;
    [Movntdq, Movnti, Movntpd, Movntps, Vmovntdq, Vmovntpd, Vmovntps]
};

pub fn place(register: Register) -> Option<usize> {
    let number = register.is_gpr().then(|| register.full_register().number())?;
    Some(FIRST_EIGHT.get(number).copied().unwrap_or(number))
}

fn string(access: Access, register: Register) -> Instruction {
    Instruction {
        access,
        pointer: Some(Pointer { base: place(register), ..Pointer::default() }),
        ..Instruction::default()
    }
}

pub fn describe(decoded: &iced_x86::Instruction) -> Instruction {
    use Mnemonic::*;
    match decoded.mnemonic() {
        Pause => return Instruction::plain(Access::Pause),
        Movsb | Movsw | Movsd | Movsq if decoded.has_rep_prefix() => return string(Access::Copy, Register::RSI),
        Stosb | Stosw | Stosd | Stosq if decoded.has_rep_prefix() => return string(Access::Fill, Register::RDI),
        _ => {}
    }
    let mut factory = InstructionInfoFactory::new();
    let is_used = |memory: &&iced_x86::UsedMemory| !matches!(memory.access(), OpAccess::None | OpAccess::NoMemAccess);
    let Some(memory) = factory.info(decoded).used_memory().iter().find(is_used) else { return Instruction::default() };
    let access = match memory.access() {
        OpAccess::Read | OpAccess::CondRead if memory.vsib_size() > 0 => Access::Gather,
        OpAccess::Read | OpAccess::CondRead => Access::Load,
        _ if NONTEMPORAL.contains(&decoded.mnemonic()) => Access::NontemporalStore,
        _ if decoded.has_lock_prefix() || decoded.mnemonic() == Xchg => Access::Atomic,
        OpAccess::ReadWrite | OpAccess::ReadCondWrite => Access::Update,
        _ => Access::Store,
    };
    let pointer = Pointer {
        base: place(memory.base()),
        index: place(memory.index()).map(|index| (index, memory.scale().into())),
        offset: memory.displacement(),
        is_relative: decoded.is_ip_rel_memory_operand(),
    };
    let is_private = memory.base() == Register::RSP || matches!(memory.segment(), Register::FS | Register::GS);
    let stored_bytes = if access.writes() { memory.memory_size().size() as u64 } else { 0 };
    let is_wide = memory.memory_size().size() > NARROW_BYTES || access == Access::NontemporalStore;
    Instruction { access, pointer: (memory.vsib_size() == 0 && !is_private).then_some(pointer), is_wide, stored_bytes }
}

/// Decoding that starts in mid-instruction soon falls into step, so the earliest start that ends exactly there is taken.
fn ending_with(code: &[u8]) -> Vec<iced_x86::Instruction> {
    // The code ends at address 0, so that a relative operand counts from there.
    let address = |start: usize| start.wrapping_sub(code.len()) as u64;
    let from =
        |start: usize| Vec::from_iter(Decoder::with_ip(64, &code[start..], address(start), DecoderOptions::NONE));
    (0..code.len()).map(from).find(|all| all.iter().all(|it| !it.is_invalid())).unwrap_or_default()
}

/// A watchpoint is reported after its instruction, unless that is a string instruction with more to do.
pub fn reported(before: &[u8], after: &[u8]) -> Reported {
    let next = describe(&Decoder::new(64, after, DecoderOptions::NONE).decode());
    if next.access.is_string() {
        return Reported { by_watchpoint: next, by_timer: next, next_pointer: None };
    }
    let last_two = Vec::from_iter(ending_with(before).iter().rev().take(2).map(describe));
    let last = last_two.first().copied().unwrap_or_default();
    // A string instruction's time is not lent to what follows it.
    let earlier = last_two.get(1).copied().filter(|it| !it.access.is_string());
    let following = Decoder::new(64, after, DecoderOptions::NONE).into_iter();
    Reported {
        by_watchpoint: last,
        by_timer: Instruction::first_of([last].into_iter().chain(earlier)),
        next_pointer: following
            .take_while(|it| it.flow_control() == FlowControl::Next)
            .find_map(|it| describe(&it).pointer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `movabs $0x48f3f3f3f3f3f3f3, %rax`, whose last bytes look like prefixes.
    const EARLIER: [u8; 10] = [0x48, 0xb8, 0xf3, 0xf3, 0xf3, 0xf3, 0xf3, 0xf3, 0xf3, 0x48];
    const NOP: [u8; 1] = [0x90];

    #[test]
    fn a_hit_belongs_to_the_instruction_before_it() {
        let cases: [(&[u8], Access); 8] = [
            (&[0xf2, 0x0f, 0x58, 0x04, 0xc6], Access::Load),
            (&[0x48, 0x01, 0x07], Access::Update),
            (&[0xf0, 0x48, 0x01, 0x07], Access::Atomic),
            (&[0xc5, 0xfd, 0x2b, 0x07], Access::NontemporalStore),
            (&[0xc4, 0xe2, 0xed, 0x92, 0x04, 0xcf], Access::Gather),
            (&[0xf2, 0x0f, 0x11, 0x07], Access::Store),
            (&[0xf3, 0x48, 0xab], Access::Fill),
            (&[0x48, 0x8d, 0x04, 0xc6], Access::None),
        ];
        for (code, access) in cases {
            assert_eq!(reported(&[&EARLIER, code].concat(), &NOP).by_watchpoint.access, access, "{code:x?}");
        }
        assert_eq!(reported(&EARLIER, &[0xf3, 0xa4]).by_watchpoint.access, Access::Copy);
    }

    #[test]
    fn a_timer_sample_points_where_a_load_did_unless_that_is_the_stack() {
        let registers = [5, 0, 0, 0, 1000, 0, 0, 9000];
        let pointer = |code: &[u8]| reported(code, &NOP).by_timer.pointer.and_then(|it| it.value(7000, &registers));
        // lock incq 0x20(%rip), and a nop
        assert_eq!(pointer(&[0xf0, 0x48, 0xff, 0x05, 0x20, 0, 0, 0, 0x90]), Some(7031));
        assert_eq!(pointer(&[0xf2, 0x0f, 0x58, 0x04, 0xc6, 0x90]), Some(1040));
        assert_eq!([pointer(&[0x48, 0x8b, 0x04, 0x24]), pointer(&[0xc5, 0xfd, 0x10, 0x06])], [None, Some(1000)]);
        assert!(reported(&[0xc5, 0xfd, 0x10, 0x06], &NOP).by_timer.is_wide);
    }
}
