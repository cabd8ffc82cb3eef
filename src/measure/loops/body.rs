//! The loop around an address, decoded once.

use super::instruction::{Effect, Flow, Instruction, Isa, REGISTERS, Register};
use super::replay::{self, State, View};
use std::collections::HashMap;
use std::rc::Rc;

/// Unrolled kernels come to a few thousand bytes; a longer way back is no hot loop.
const LONGEST_BYTES: u64 = 8192;
/// Addresses, which bounds the memory that a program with endless new code can cost.
const MOST_KNOWN: usize = 20_000;

pub struct Body {
    pub instructions: Vec<Instruction>,
    /// For each instruction, whether it is in a loop inside this one.
    pub is_nested: Vec<bool>,
    /// For each register, the instructions that write it.
    writers: [Vec<usize>; REGISTERS],
}

impl Body {
    fn new(isa: Isa, mut instructions: Vec<Instruction>) -> Self {
        let mut writers: [Vec<usize>; REGISTERS] = std::array::from_fn(|_| Vec::new());
        let (mut is_nested, head) = (vec![false; instructions.len()], instructions[0].address);
        for index in 0..instructions.len() {
            match instructions[index].flow {
                Flow::Call => instructions[index].effects.extend(isa.volatile().into_iter().map(Effect::Change)),
                Flow::Branch(target) if head < target && target <= instructions[index].address => {
                    is_nested[instructions.partition_point(|it| it.address < target)..=index].fill(true);
                }
                _ => {}
            }
            for effect in &instructions[index].effects {
                if let Effect::Set(to, _) | Effect::Load(to, ..) | Effect::Change(to) = *effect {
                    writers[usize::from(to)].push(index);
                }
            }
        }
        Self { instructions, is_nested, writers }
    }

    /// The instruction whose result a register holds just before `index` is carried out.
    pub fn last_writer(&self, register: Register, index: usize) -> Option<usize> {
        let writers = &self.writers[usize::from(register)];
        writers[..writers.partition_point(|&writer| writer < index)].last().or(writers.last()).copied()
    }

    fn reaches_data(&self, isa: Isa) -> bool {
        let is_data = |effect: &Effect| match effect {
            Effect::Access(at, _) => at.terms[0].is_some_and(|(base, _)| base != isa.stack_pointer()),
            other => matches!(other, Effect::Gather | Effect::Pause),
        };
        self.instructions.iter().flat_map(|instruction| &instruction.effects).any(is_data)
    }
}

/// The loops of one program or library, by addresses in it.
pub struct Loops {
    isa: Isa,
    bodies: HashMap<(u64, u64), Rc<Body>>,
    /// With the place of the address in the body.
    around: HashMap<u64, Option<(Rc<Body>, usize)>>,
}

impl Loops {
    pub fn new(isa: Isa) -> Self {
        Self { isa, bodies: HashMap::new(), around: HashMap::new() }
    }

    fn body(&mut self, head: u64, last: u64, code: &dyn Fn(u64, u64) -> Vec<u8>) -> Option<Rc<Body>> {
        if !self.bodies.contains_key(&(head, last)) {
            let bytes = code(head, last - head + 16);
            let instructions = Vec::from_iter(self.isa.decode(&bytes, head).take_while(|it| it.address <= last));
            instructions.last().filter(|it| it.address == last)?;
            self.bodies.insert((head, last), Rc::new(Body::new(self.isa, instructions)));
        }
        self.bodies.get(&(head, last)).cloned()
    }

    /// The innermost loop that reaches any data. One that only computes may be fed by the loop around it.
    fn find(&mut self, address: u64, code: &dyn Fn(u64, u64) -> Vec<u8>) -> Option<(Rc<Body>, usize)> {
        let (bytes, mut innermost) = (code(address, LONGEST_BYTES), None);
        for (last, flow) in self.isa.flows(&bytes, address).take_while(|&(_, flow)| flow != Flow::Leave) {
            let Flow::Branch(head) = flow else { continue };
            if head > address || last - head > LONGEST_BYTES {
                continue;
            }
            let Some(body) = self.body(head, last, code) else { break };
            let Ok(index) = body.instructions.binary_search_by_key(&address, |it| it.address) else { break };
            if body.reaches_data(self.isa) {
                return Some((body, index));
            }
            innermost.get_or_insert((body, index));
        }
        innermost
    }

    /// What the loop at `address` was doing. `code` gives up to a number of bytes from an address.
    pub fn view(&mut self, address: u64, state: &State, code: &dyn Fn(u64, u64) -> Vec<u8>) -> Option<View> {
        if !self.around.contains_key(&address) {
            if self.around.len() >= MOST_KNOWN {
                *self = Self::new(self.isa);
            }
            let found = self.find(address, code);
            self.around.insert(address, found);
        }
        let (body, index) = self.around[&address].as_ref()?;
        Some(replay::view(self.isa, body, *index, state))
    }

    /// About how many instructions it holds.
    pub fn size(&self) -> usize {
        self.bodies.values().map(|body| body.instructions.len()).sum()
    }
}
