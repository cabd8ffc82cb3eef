//! A loop, reduced to what bears on its addresses.

use super::instruction::{Effect, Flow, Instruction, Isa, REGISTERS, Register, Sum};
use super::replay::LINE;

pub struct Body {
    /// Of its instructions. The other fields give places in this list.
    pub addresses: Vec<u64>,
    pub effects: Vec<(usize, Effect)>,
    pub gathers: Vec<usize>,
    pub pauses: Vec<usize>,
    pub has_calls: bool,
    /// For each instruction, whether it is in a loop inside this one.
    pub is_nested: Vec<bool>,
    /// For each register, the instructions that write it.
    writers: [Vec<usize>; REGISTERS],
}

fn nested(instructions: &[Instruction]) -> Vec<bool> {
    let mut is_nested = vec![false; instructions.len()];
    for (index, instruction) in instructions.iter().enumerate() {
        if let Flow::Branch(target) = instruction.flow
            && (instructions[0].address + 1..=instruction.address).contains(&target)
        {
            is_nested[instructions.partition_point(|it| it.address < target)..=index].fill(true);
        }
    }
    is_nested
}

/// A global or a local variable.
fn is_fixed(isa: Isa, at: Sum) -> bool {
    at.terms[0].is_none_or(|(base, _)| base == isa.stack_pointer() && at.terms[1].is_none())
}

impl Body {
    pub fn new(isa: Isa, instructions: &[Instruction]) -> Self {
        let having =
            |effect| (0..instructions.len()).filter(move |&it| instructions[it].effects.contains(&effect)).collect();
        let mut body = Self {
            addresses: instructions.iter().map(|instruction| instruction.address).collect(),
            effects: Vec::new(),
            gathers: having(Effect::Gather),
            pauses: having(Effect::Pause),
            has_calls: instructions.iter().any(|instruction| instruction.flow == Flow::Call),
            is_nested: nested(instructions),
            writers: std::array::from_fn(|_| Vec::new()),
        };
        // Those of its accesses whose registers have not changed since. Another to the same line adds nothing.
        let mut lines: Vec<Effect> = Vec::new();
        for (index, instruction) in instructions.iter().enumerate() {
            let by_call = if instruction.flow == Flow::Call { isa.volatile() } else { Vec::new() };
            for effect in instruction.effects.iter().copied().chain(by_call.into_iter().map(Effect::Change)) {
                match effect {
                    Effect::Set(to, _) | Effect::Load(to, ..) | Effect::Change(to) => {
                        body.writers[usize::from(to)].push(index);
                        lines.retain(|line| !matches!(line, Effect::Access(at, _) if at.uses(to)));
                    }
                    Effect::Access(at, direction) => {
                        let line =
                            Effect::Access(Sum { constant: at.constant.div_euclid(LINE as i64), ..at }, direction);
                        if is_fixed(isa, at) || lines.contains(&line) {
                            continue;
                        }
                        lines.push(line);
                    }
                    Effect::Compare(_) | Effect::Gather | Effect::Pause => {}
                }
                body.effects.push((index, effect));
            }
        }
        body
    }

    /// The instruction whose result a register holds just before `index` is carried out.
    pub fn last_writer(&self, register: Register, index: usize) -> Option<usize> {
        let writers = &self.writers[usize::from(register)];
        writers[..writers.partition_point(|&writer| writer < index)].last().or(writers.last()).copied()
    }

    pub fn reaches_data(&self) -> bool {
        let mut own = self.effects.iter().filter(|&&(index, _)| !self.is_nested[index]);
        own.any(|(_, effect)| matches!(effect, Effect::Access(..) | Effect::Gather | Effect::Pause))
    }
}
