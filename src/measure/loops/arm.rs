//! aarch64 instructions, with NEON and SVE: only what bears on addresses. The classes are those of Arm's A64 index.

use super::instruction::{Direction, Effect, Flow, Instruction, Register, Sum};

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn bits(self, lowest: u32, count: u32) -> u32 {
        self.0 >> lowest & ((1 << count) - 1)
    }

    fn bit(self, number: u32) -> bool {
        self.bits(number, 1) == 1
    }

    fn signed(self, lowest: u32, count: u32) -> i64 {
        i64::from((self.bits(lowest, count) << (32 - count)) as i32 >> (32 - count))
    }

    fn is(self, mask: u32, pattern: u32) -> bool {
        self.0 & mask == pattern
    }

    fn is_control(self) -> bool {
        self.is(0x1c00_0000, 0x1400_0000)
    }

    /// Where 31 is the stack pointer.
    fn base(self, lowest: u32) -> Option<Register> {
        Some(self.bits(lowest, 5) as Register)
    }

    /// Where 31 is zero.
    fn register(self, lowest: u32) -> Option<Register> {
        self.base(lowest).filter(|&register| register != 31)
    }

    /// Of an addition or a subtraction.
    fn sign(self) -> i64 {
        if self.bit(30) { -1 } else { 1 }
    }
}

fn set(to: Option<Register>, sum: Sum) -> Vec<Effect> {
    Vec::from_iter(to.map(|to| Effect::Set(to, sum)))
}

fn change(register: Option<Register>) -> Vec<Effect> {
    Vec::from_iter(register.map(Effect::Change))
}

fn add(word: Word, to: Option<Register>, sum: Sum) -> Vec<Effect> {
    if word.bit(29) { [vec![Effect::Compare(sum)], set(word.register(0), sum)].concat() } else { set(to, sum) }
}

fn bit_field(word: Word) -> Vec<Effect> {
    let (rotation, top, size) = (word.bits(16, 6), word.bits(10, 6), if word.bit(31) { 64 } else { 32 });
    let shift = match rotation {
        0 if top >= 31 => 0,
        _ if top < rotation && rotation < size && (top >= 31 || top + 1 == rotation) => size - rotation,
        _ => return change(word.register(0)),
    };
    set(word.register(0), Sum::default().plus(word.register(5), 1 << shift))
}

fn integer(word: Word) -> Vec<Effect> {
    let second = |first, shift: u32| Sum::of(first, 0).plus(word.register(16), word.sign().wrapping_shl(shift));
    if word.is(0x1f80_0000, 0x1100_0000) {
        let immediate = i64::from(word.bits(10, 12)) << (12 * word.bits(22, 1));
        add(word, word.base(0), Sum::of(word.base(5), word.sign() * immediate))
    } else if word.is(0x1fe0_0000, 0x0b00_0000) {
        add(word, word.register(0), second(word.register(5), word.bits(10, 6)))
    } else if word.is(0x1fe0_0000, 0x0b20_0000) {
        add(word, word.base(0), second(word.base(5), word.bits(10, 3)))
    } else if word.is(0x7fe0_ffe0, 0x2a00_03e0) {
        set(word.register(0), Sum::of(word.register(16), 0))
    } else if word.is(0x7f80_0000, 0x5280_0000) {
        set(word.register(0), Sum::constant(i64::from(word.bits(5, 16)) << (16 * word.bits(21, 2))))
    } else if word.is(0x3f80_0000, 0x1300_0000) {
        bit_field(word)
    } else if word.is(0x1fe0_0000, 0x1a40_0000) {
        // A conditional comparison has no destination.
        Vec::new()
    } else {
        change(word.register(0))
    }
}

fn direction(is_load: bool) -> Direction {
    if is_load { Direction::Read } else { Direction::Write }
}

/// An access at `base + offset`, or at `base`, after which the offset is added to it.
fn indexed(word: Word, offset: i64, mode: u32) -> (Sum, Vec<Effect>) {
    let moved = Sum::of(word.base(5), offset);
    match mode {
        1 => (Sum::of(word.base(5), 0), set(word.base(5), moved)),
        3 => (moved, set(word.base(5), moved)),
        _ => (moved, Vec::new()),
    }
}

fn single(word: Word) -> Vec<Effect> {
    let (is_vector, operation) = (word.bit(26), word.bits(22, 2));
    let size = if is_vector && operation >= 2 { 4 } else { word.bits(30, 2) };
    let (at, write_back) = if word.bit(24) {
        indexed(word, i64::from(word.bits(10, 12)) << size, 0)
    } else if !word.bit(21) {
        indexed(word, word.signed(12, 9), word.bits(10, 2))
    } else if word.bits(10, 2) == 2 {
        (Sum::of(word.base(5), 0).plus(word.register(16), 1 << (size * word.bits(12, 1))), Vec::new())
    } else {
        return [vec![Effect::Access(Sum::of(word.base(5), 0), Direction::Write)], change(word.register(0))].concat();
    };
    if !is_vector && size == 3 && operation == 2 {
        // A prefetch.
        return Vec::new();
    }
    let is_load = if is_vector { word.bit(22) } else { operation != 0 };
    let loaded = word.register(0).filter(|_| is_load && !is_vector).map(|to| Effect::Load(to, at, 1 << size));
    [Effect::Access(at, direction(is_load))].into_iter().chain(loaded).chain(write_back).collect()
}

fn pair(word: Word) -> Vec<Effect> {
    let size = 2 + if word.bit(26) { word.bits(30, 2) } else { word.bits(31, 1) };
    let (mode, is_load) = (word.bits(23, 2), word.bit(22));
    let (at, write_back) = indexed(word, word.signed(15, 7) << size, mode);
    let mut effects =
        vec![Effect::Access(at, if mode == 0 && !is_load { Direction::Bypass } else { direction(is_load) })];
    let mut loads = [(word.register(0), at), (word.register(10), Sum { constant: at.constant + (1 << size), ..at })];
    // The base must last for both.
    loads.sort_by_key(|&(to, _)| to == word.base(5));
    let loads = loads.into_iter().filter_map(|(to, from)| Some(Effect::Load(to?, from, 1 << size)));
    effects.extend(loads.filter(|_| is_load && !word.bit(26)).chain(write_back));
    effects
}

/// NEON's `ld1` to `ld4`, and their stores.
fn structures(word: Word) -> Vec<Effect> {
    let bytes = if word.bit(24) {
        let size = match word.bits(14, 2) {
            2 => 2 + word.bits(10, 1),
            3 => word.bits(10, 2),
            size => size,
        };
        (2 * word.bits(13, 1) + word.bits(21, 1) + 1) << size
    } else {
        let vectors = match word.bits(12, 4) {
            0..=3 => 4,
            4..=6 => 3,
            7 => 1,
            _ => 2,
        };
        vectors * (8 << word.bits(30, 1))
    };
    let step =
        word.register(16).map_or(Sum::of(word.base(5), bytes.into()), |by| Sum::of(word.base(5), 0).plus(Some(by), 1));
    let write_back = set(word.base(5).filter(|_| word.bit(23)), step);
    [vec![Effect::Access(Sum::of(word.base(5), 0), direction(word.bit(22)))], write_back].concat()
}

fn sve(word: Word, vector_bytes: i64) -> Vec<Effect> {
    let by_vectors = |count: i64| Sum::of(word.base(5), count * vector_bytes);
    let by_elements = Sum::of(word.base(5), 0).plus(word.register(16), 1 << word.bits(23, 2));
    let access = |at, direction| vec![Effect::Access(at, direction)];
    let elements = (vector_bytes >> word.bits(22, 2)) * i64::from(word.bits(16, 4) + 1);
    match (word.bits(25, 7), word.bits(13, 3)) {
        (0x52, 5 | 7) => access(by_vectors(word.signed(16, 4)), Direction::Read),
        (0x52, 2 | 3 | 6) => access(by_elements, Direction::Read),
        (0x72, 7) => access(by_vectors(word.signed(16, 4)), Direction::Write),
        (0x72, 2 | 3) if !word.is(0x01c0_0000, 0x0180_0000) => access(by_elements, Direction::Write),
        // Broadcasts, whole registers and prefetches share the gathers' space.
        (0x42, _) if word.bit(22) && word.bit(15) || word.bits(23, 2) == 3 => Vec::new(),
        (0x42 | 0x62, _) => vec![Effect::Gather],
        _ if word.is(0xff30_f800, 0x0430_e000) => {
            set(word.register(0), Sum::of(word.register(0), if word.bit(10) { -elements } else { elements }))
        }
        _ if word.is(0xff30_fc00, 0x0420_e000) => set(word.register(0), Sum::constant(elements)),
        _ if word.is(0xffe0_f800, 0x0420_5000) => {
            set(word.base(0), Sum::of(word.base(16), word.signed(5, 6) * vector_bytes))
        }
        _ if word.is(0xff20_e000, 0x2520_0000) => {
            vec![Effect::Compare(Sum::of(word.register(5), 0).plus(word.register(16), -1))]
        }
        _ => Vec::new(),
    }
}

fn control(word: Word, address: u64) -> (Vec<Effect>, Flow) {
    let branch = |lowest, count| Flow::Branch(address.wrapping_add_signed(4 * word.signed(lowest, count)));
    if word.is(0xfc00_0000, 0x9400_0000) || word.is(0xfee0_0000, 0xd620_0000) {
        (Vec::new(), Flow::Call)
    } else if word.is(0xfc00_0000, 0x1400_0000) {
        (Vec::new(), branch(0, 26))
    } else if word.is(0xff00_0000, 0x5400_0000) {
        (Vec::new(), branch(5, 19))
    } else if word.is(0x7e00_0000, 0x3400_0000) {
        (vec![Effect::Compare(Sum::of(word.register(0), 0))], branch(5, 19))
    } else if word.is(0x7e00_0000, 0x3600_0000) {
        (Vec::new(), branch(5, 14))
    } else if word.is(0xfe00_0000, 0xd600_0000) {
        (Vec::new(), Flow::Leave)
    } else {
        // `yield`, `wfe` and `isb`, with which spinning waits slow down.
        let pauses = [0xd503_203f, 0xd503_205f, 0xd503_3fdf].contains(&word.0);
        (Vec::from_iter(pauses.then_some(Effect::Pause)), Flow::Onward)
    }
}

fn effects(word: Word, vector_bytes: i64) -> Vec<Effect> {
    if word.is(0x1c00_0000, 0x1000_0000) || word.is(0x0e00_0000, 0x0a00_0000) {
        integer(word)
    } else if word.is(0x3a00_0000, 0x3800_0000) {
        single(word)
    } else if word.is(0x3a00_0000, 0x2800_0000) {
        pair(word)
    } else if word.is(0xbe00_0000, 0x0c00_0000) {
        structures(word)
    } else if word.is(0x1e00_0000, 0x0400_0000) {
        sve(word, vector_bytes)
    } else if word.is(0x5f20_fc00, 0x1e20_0000) && ![2, 3, 7].contains(&word.bits(16, 3))
        || word.is(0xbfe0_ec00, 0x0e00_2c00)
    {
        // From a floating-point or vector register to a general one.
        change(word.register(0))
    } else if word.is(0x3f40_0000, 0x0840_0000) || word.is(0x3f00_0000, 0x1800_0000) {
        // Exclusive, acquiring and literal loads.
        change(word.register(0))
    } else {
        Vec::new()
    }
}

fn words(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Word)> {
    (address..).step_by(4).zip(code.as_chunks().0.iter().map(|&bytes| Word(u32::from_le_bytes(bytes))))
}

pub fn decode(code: &[u8], address: u64, vector_bytes: i64) -> impl Iterator<Item = Instruction> {
    words(code, address).map(move |(address, word)| {
        let (effects, flow) =
            if word.is_control() { control(word, address) } else { (effects(word, vector_bytes), Flow::Onward) };
        Instruction { address, effects, flow }
    })
}

pub fn flows(code: &[u8], address: u64) -> impl Iterator<Item = (u64, Flow)> {
    words(code, address)
        .filter(|(_, word)| word.is_control())
        .map(|(address, word)| (address, control(word, address).1))
}
