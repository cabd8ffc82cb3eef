//! What an instruction does to memory, whatever the instruction set.

use crate::samples::Access;

/// An access of up to this many bytes may be all that is wanted of its line.
pub const NARROW_BYTES: usize = 16;

/// An address: registers, by their places in a sample, each times a factor, and a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pointer {
    pub base: Option<usize>,
    pub index: Option<(usize, u64)>,
    pub offset: u64,
    /// Whether the offset counts from the reported address.
    pub is_relative: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Instruction {
    pub access: Access,
    /// Of an access outside the stack.
    pub pointer: Option<Pointer>,
    /// Whether it takes more than [`NARROW_BYTES`] at once.
    pub is_wide: bool,
    /// Of a store on x86, which is where watchpoints are known to slow some.
    pub stored_bytes: u64,
}

/// The instructions that the CPU means when it reports one address.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reported {
    pub by_watchpoint: Instruction,
    /// A timer's interrupt waits for the oldest instruction to end, and so lands just after a slow one.
    pub by_timer: Instruction,
    /// That of the first access from the address on, which tells the array where the others do not.
    pub next_pointer: Option<Pointer>,
}

impl Pointer {
    /// A bit for each that it uses.
    pub fn registers(self) -> u64 {
        self.base.into_iter().chain(self.index.map(|index| index.0)).fold(0, |all, it| all | 1 << it)
    }

    /// How many times the address holds a register's value.
    pub fn factor_of(self, register: usize) -> u64 {
        u64::from(self.base == Some(register)) + self.index.filter(|it| it.0 == register).map_or(0, |it| it.1)
    }

    pub fn value(self, address: u64, registers: &[u64]) -> Option<u64> {
        let base =
            self.base.map_or(Some(if self.is_relative { address } else { 0 }), |base| registers.get(base).copied())?;
        let index = self.index.map_or(Some(0), |(index, factor)| Some(registers.get(index)?.wrapping_mul(factor)))?;
        Some(base.wrapping_add(index).wrapping_add(self.offset))
    }
}

impl Instruction {
    pub fn splits_line(self, address: u64) -> bool {
        const X86_LINE_BYTES: u64 = 64;
        address % X86_LINE_BYTES + self.stored_bytes > X86_LINE_BYTES
    }

    pub fn plain(access: Access) -> Self {
        Self { access, ..Self::default() }
    }

    /// The first that does anything to memory.
    pub fn first_of(instructions: impl IntoIterator<Item = Self>) -> Self {
        instructions.into_iter().find(|it| it.access != Access::None).unwrap_or_default()
    }
}
