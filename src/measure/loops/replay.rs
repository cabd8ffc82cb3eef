//! Carries a loop's address arithmetic on from a sample's registers, for two more iterations.

use super::body::Body;
use super::instruction::{Direction, Effect, Isa, REGISTERS, Register, Sum};

pub const LINE: u64 = 64;
/// A timer's interrupt lands this few instructions after the one that the core was waiting for.
const SKID: usize = 2;
/// What lies this near above the stack pointer is a local variable.
const FRAME_BYTES: u64 = 4096;

/// A thread at the moment of a sample.
#[derive(Clone, Copy)]
pub struct State<'a> {
    pub registers: &'a [u64],
    /// From the stack pointer up.
    pub stack: &'a [u8],
}

/// The accesses of a loop that move together.
#[derive(Clone, Debug)]
pub struct Operand {
    /// The address of the first of their instructions.
    pub site: u64,
    pub address: u64,
    /// For each iteration; 0 if it stands still, or moves in a way that the arithmetic does not show.
    pub stride: i64,
    /// A bit for each cache line that one iteration touches.
    lines: u128,
    pub is_loaded: bool,
    pub is_written: bool,
    /// Its address comes from data.
    pub is_indirect: bool,
    /// It belongs to the loop around the sampled one, or to one inside it.
    pub is_aside: bool,
    /// The sample fell just after it.
    pub is_awaited: bool,
    /// Where it will be just after the last iteration.
    pub end: Option<u64>,
}

impl Operand {
    pub fn is_contiguous(&self) -> bool {
        (1..=4 * LINE * self.line_count()).contains(&self.stride.unsigned_abs())
    }

    pub fn line_count(&self) -> u64 {
        self.lines.count_ones().into()
    }
}

#[derive(Clone, Debug, Default)]
pub struct View {
    /// The address of the loop.
    pub head: u64,
    pub operands: Vec<Operand>,
    /// It calls something, or some of its addresses are not known.
    pub is_partial: bool,
    /// In each iteration.
    pub unknown_accesses: usize,
    /// The sample fell just after a vector gather.
    pub awaits_gather: bool,
    pub spins: bool,
}

#[derive(Clone, Copy)]
struct Value {
    number: u64,
    is_from_data: bool,
}

struct Machine<'a> {
    body: &'a Body,
    state: &'a State<'a>,
    stack_pointer: u64,
    /// Where the sample fell.
    sampled: usize,
    registers: [Option<Value>; REGISTERS],
    compared: Option<Value>,
}

struct Access {
    index: usize,
    at: Option<Value>,
    direction: Direction,
}

impl Machine<'_> {
    fn evaluate(&self, sum: Sum) -> Option<Value> {
        let start = Value { number: sum.constant as u64, is_from_data: false };
        sum.terms.into_iter().flatten().try_fold(start, |all, (register, factor)| {
            let term = self.registers[usize::from(register)]?;
            let number = all.number.wrapping_add(term.number.wrapping_mul(factor as u64));
            Some(Value { number, is_from_data: all.is_from_data || term.is_from_data })
        })
    }

    fn on_stack(&self, from: Sum, bytes: u8) -> Option<Value> {
        let offset = usize::try_from(self.evaluate(from)?.number.checked_sub(self.stack_pointer)?).ok()?;
        let rest = self.state.stack.get(offset..)?;
        let number = match bytes {
            8 => u64::from_le_bytes(*rest.first_chunk()?),
            4 => i32::from_le_bytes(*rest.first_chunk()?) as u64,
            _ => return None,
        };
        Some(Value { number, is_from_data: false })
    }

    /// Where a result cannot be worked out, the sample may hold the one that the same instruction gave last time.
    fn assign(&mut self, to: Register, index: usize, value: Option<Value>) {
        let is_held = || self.body.last_writer(to, self.sampled) == Some(index);
        let held = || self.state.registers.get(usize::from(to)).filter(|_| is_held());
        self.registers[usize::from(to)] = value.or_else(|| held().map(|&number| Value { number, is_from_data: true }));
    }

    fn run_from(&mut self, first: usize) -> Vec<Access> {
        let mut accesses = Vec::new();
        self.compared = None;
        for &(index, effect) in &self.body.effects[self.body.effects.partition_point(|&(index, _)| index < first)..] {
            match effect {
                Effect::Set(to, sum) => self.assign(to, index, self.evaluate(sum)),
                Effect::Load(to, from, bytes) => self.assign(to, index, self.on_stack(from, bytes)),
                Effect::Change(to) => self.assign(to, index, None),
                Effect::Compare(sum) => self.compared = self.evaluate(sum),
                Effect::Access(at, direction) => accesses.push(Access { index, at: self.evaluate(at), direction }),
                Effect::Gather | Effect::Pause => {}
            }
        }
        accesses
    }

    fn is_just_before_sample(&self, index: usize) -> bool {
        (self.sampled + self.body.addresses.len() - index) % self.body.addresses.len() <= SKID
    }
}

/// The iterations after the sampled one, from what the exit tests of the next two compared.
fn iterations_left(first: Option<Value>, second: Option<Value>) -> Option<i64> {
    let (first, second) = (first?.number as i64, second?.number as i64);
    first.checked_div(first.wrapping_sub(second))?.checked_add(1).filter(|left| (0..1 << 40).contains(left))
}

fn enter(operands: &mut Vec<Operand>, new: Operand) {
    let reach = 2 * new.stride.unsigned_abs().clamp(LINE, 1 << 40);
    let is_near = |known: &&mut Operand| known.stride == new.stride && known.address.abs_diff(new.address) <= reach;
    let Some(known) = operands.iter_mut().find(is_near) else { return operands.push(new) };
    // Neighbours a whole stride apart touch the same lines, one iteration later.
    let stride = (new.stride.unsigned_abs().max(LINE)) as i64;
    let line = (new.address.wrapping_sub(known.address) as i64).rem_euclid(stride) as u64 / LINE;
    known.lines |= 1 << (line % 127);
    known.is_loaded |= new.is_loaded;
    known.is_written |= new.is_written;
    known.is_awaited |= new.is_awaited;
}

pub fn view(isa: Isa, body: &Body, sampled: usize, state: &State) -> View {
    let known = |register: usize| state.registers.get(register).map(|&number| Value { number, is_from_data: false });
    let stack_pointer = known(isa.stack_pointer().into()).map_or(0, |value| value.number);
    let mut machine =
        Machine { body, state, stack_pointer, sampled, registers: std::array::from_fn(known), compared: None };
    machine.run_from(sampled);
    let (first, first_test) = (machine.run_from(0), machine.compared);
    let (second, left) = (machine.run_from(0), iterations_left(first_test, machine.compared));

    let is_awaited = |indices: &[usize]| indices.iter().any(|&index| machine.is_just_before_sample(index));
    let mut view = View {
        head: body.addresses[0],
        is_partial: body.has_calls || !body.gathers.is_empty(),
        awaits_gather: is_awaited(&body.gathers),
        spins: is_awaited(&body.pauses),
        ..View::default()
    };
    for (access, next) in first.into_iter().zip(second) {
        let is_nested = body.is_nested[access.index];
        let Some(at) = access.at else {
            view.is_partial |= !is_nested;
            view.unknown_accesses += usize::from(!is_nested);
            continue;
        };
        if at.number.wrapping_sub(stack_pointer.wrapping_sub(2 * LINE)) < FRAME_BYTES {
            continue;
        }
        let stride = next.at.map_or(0, |next| next.number.wrapping_sub(at.number) as i64);
        let operand = Operand {
            site: body.addresses[access.index],
            address: at.number,
            stride,
            lines: 1,
            is_loaded: access.direction != Direction::Bypass,
            is_written: access.direction != Direction::Read,
            is_indirect: stride == 0 && next.at.is_none_or(|next| next.is_from_data),
            is_aside: is_nested,
            is_awaited: machine.is_just_before_sample(access.index),
            end: left.filter(|_| stride != 0).map(|left| at.number.wrapping_add_signed(left.wrapping_mul(stride))),
        };
        // An inner loop's stride here would be a whole row. Where data sets its place, as in a sparse matrix, that still tells.
        if !is_nested || operand.is_indirect {
            enter(&mut view.operands, operand);
        }
    }
    view
}
