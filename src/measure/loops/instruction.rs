//! What an instruction does to addresses, whatever the instruction set.

/// Its place among the registers of a timer sample.
pub type Register = u8;
pub const REGISTERS: usize = 33;

/// Up to two registers, each times a factor, and a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sum {
    pub terms: [Option<(Register, i64)>; 2],
    pub constant: i64,
}

impl Sum {
    pub fn constant(constant: i64) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn of(register: Option<Register>, constant: i64) -> Self {
        Self::constant(constant).plus(register, 1)
    }

    pub fn uses(self, register: Register) -> bool {
        self.terms.into_iter().flatten().any(|(term, _)| term == register)
    }

    pub fn plus(mut self, register: Option<Register>, factor: i64) -> Self {
        self.terms[usize::from(self.terms[0].is_some())] = register.map(|register| (register, factor));
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Read,
    Write,
    /// A write that does not load its line first.
    Bypass,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Set(Register, Sum),
    /// With the number of bytes. It is listed as an access too.
    Load(Register, Sum, u8),
    /// Changes it in a way that is not followed.
    Change(Register),
    Access(Sum, Direction),
    /// Reads at addresses in a vector register, which a sample does not hold.
    Gather,
    /// The next conditional branch turns on this difference.
    Compare(Sum),
    Pause,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Flow {
    #[default]
    Onward,
    Branch(u64),
    Call,
    /// A return, or no instruction at all.
    Leave,
}

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    pub address: u64,
    pub effects: Vec<Effect>,
    pub flow: Flow,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Isa {
    X86,
    /// With the bytes of an SVE vector.
    Arm(i64),
}

impl Isa {
    pub fn decode(self, code: &[u8], address: u64) -> Box<dyn Iterator<Item = Instruction> + '_> {
        match self {
            Self::X86 => Box::new(super::x86::decode(code, address)),
            Self::Arm(vector_bytes) => Box::new(super::arm::decode(code, address, vector_bytes)),
        }
    }

    /// Each instruction's address and flow, which is much quicker to decode.
    pub fn flows(self, code: &[u8], address: u64) -> Box<dyn Iterator<Item = (u64, Flow)> + '_> {
        match self {
            Self::X86 => Box::new(super::x86::flows(code, address)),
            Self::Arm(_) => Box::new(super::arm::flows(code, address)),
        }
    }

    pub fn stack_pointer(self) -> Register {
        if self == Self::X86 { 7 } else { 31 }
    }

    /// The registers that a call may change.
    pub fn volatile(self) -> Vec<Register> {
        if self == Self::X86 { vec![0, 2, 3, 4, 5, 8, 9, 10, 11] } else { (0..=18).chain([30]).collect() }
    }
}
