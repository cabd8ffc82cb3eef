//! x86-64 instructions.

use super::instruction::{Instruction, NARROW_BYTES, Pointer, Reported};
use crate::samples::Access;
use iced_x86::{Decoder, DecoderOptions, InstructionInfoFactory, Mnemonic, OpAccess, Register};

/// The kernel lists rax, rbx, rcx, rdx, rsi, rdi, rbp and rsp; the encoding has another order.
const FIRST_EIGHT: [usize; 8] = [0, 2, 3, 1, 7, 6, 4, 5];

fn place(register: Register) -> Option<usize> {
    let number = register.is_gpr().then(|| register.full_register().number())?;
    Some(FIRST_EIGHT.get(number).copied().unwrap_or(number))
}

fn string(access: Access, register: Register) -> Instruction {
    Instruction { access, pointer: Some(Pointer { base: place(register), ..Pointer::default() }) }
}

fn describe(decoded: &iced_x86::Instruction) -> Instruction {
    use Mnemonic::*;
    match decoded.mnemonic() {
        Pause => return Instruction::plain(Access::Pause),
        Movsb | Movsw | Movsd | Movsq if decoded.has_rep_prefix() => return string(Access::Copy, Register::RSI),
        Stosb | Stosw | Stosd | Stosq if decoded.has_rep_prefix() => return string(Access::Fill, Register::RDI),
        Movntdq | Movnti | Movntpd | Movntps | Vmovntdq | Vmovntpd | Vmovntps => {
            return Instruction::plain(Access::NontemporalStore);
        }
        _ => {}
    }
    let mut factory = InstructionInfoFactory::new();
    let is_used = |memory: &&iced_x86::UsedMemory| !matches!(memory.access(), OpAccess::None | OpAccess::NoMemAccess);
    let Some(memory) = factory.info(decoded).used_memory().iter().find(is_used) else { return Instruction::default() };
    let access = match memory.access() {
        OpAccess::Read | OpAccess::CondRead if memory.vsib_size() > 0 => Access::Gather,
        OpAccess::Read | OpAccess::CondRead => Access::Load,
        _ => Access::Store,
    };
    let pointer = Pointer {
        base: place(memory.base()),
        index: place(memory.index()).map(|index| (index, memory.scale().into())),
        offset: memory.displacement(),
    };
    let is_variable = memory.base() == Register::RSP
        || matches!(memory.segment(), Register::FS | Register::GS)
        || pointer.base.is_none() && pointer.index.is_none();
    let is_narrow = memory.vsib_size() == 0 && memory.memory_size().size() <= NARROW_BYTES;
    Instruction { access, pointer: (is_narrow && !is_variable).then_some(pointer) }
}

/// Decoding that starts in mid-instruction soon falls into step, so the earliest start that ends exactly there is taken.
fn ending_with(code: &[u8]) -> Vec<iced_x86::Instruction> {
    let from = |start: usize| Vec::from_iter(Decoder::new(64, &code[start..], DecoderOptions::NONE));
    (0..code.len()).map(from).find(|all| all.iter().all(|it| !it.is_invalid())).unwrap_or_default()
}

/// A watchpoint is reported after its instruction, unless that is a string instruction with more to do.
pub fn reported(before: &[u8], after: &[u8]) -> Reported {
    let next = describe(&Decoder::new(64, after, DecoderOptions::NONE).decode());
    if next.access.is_string() {
        return Reported { by_watchpoint: next, by_timer: next };
    }
    let last_two = Vec::from_iter(ending_with(before).iter().rev().take(2).map(describe));
    let last = last_two.first().copied().unwrap_or_default();
    // A string instruction's time is not lent to what follows it.
    let earlier = last_two.get(1).copied().filter(|it| !it.access.is_string());
    Reported { by_watchpoint: last, by_timer: Instruction::first_of([last].into_iter().chain(earlier)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `movabs $0x48f3f3f3f3f3f3f3, %rax`, whose last bytes look like prefixes.
    const EARLIER: [u8; 10] = [0x48, 0xb8, 0xf3, 0xf3, 0xf3, 0xf3, 0xf3, 0xf3, 0xf3, 0x48];
    const NOP: [u8; 1] = [0x90];

    #[test]
    fn a_hit_belongs_to_the_instruction_before_it() {
        let cases: [(&[u8], Access); 7] = [
            (&[0xf2, 0x0f, 0x58, 0x04, 0xc6], Access::Load),
            (&[0x48, 0x01, 0x07], Access::Store),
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
    fn a_timer_sample_points_where_a_narrow_load_did_unless_that_is_the_stack() {
        let registers = [5, 0, 0, 0, 1000, 0, 0, 9000];
        let pointer = |code: &[u8]| reported(code, &NOP).by_timer.pointer.and_then(|it| it.value(&registers));
        assert_eq!(pointer(&[0xf2, 0x0f, 0x58, 0x04, 0xc6, 0x90]), Some(1040));
        assert_eq!([pointer(&[0x48, 0x8b, 0x04, 0x24]), pointer(&[0xc5, 0xfd, 0x10, 0x06])], [None; 2]);
    }
}
