//! Finds the loop around an address, and decodes it once.

use super::body::Body;
use super::instruction::{Flow, Isa};
use super::replay::{self, State, View};
use std::collections::HashMap;
use std::rc::Rc;

/// Unrolled kernels come to a few thousand bytes; a longer way back is no hot loop.
const LONGEST_BYTES: u64 = 8192;
/// A longer outer loop's own streams are too slow to matter.
const LONGEST_OUTER_BYTES: u64 = 1024;
/// Addresses, which bounds the memory that a program with endless new code can cost.
const MOST_KNOWN: usize = 20_000;

/// The loops of one program or library, by addresses in it.
pub struct Loops {
    isa: Isa,
    bodies: HashMap<(u64, u64), Rc<Body>>,
    /// The loop that an address is in, and the next one around it.
    around: HashMap<u64, Vec<Spot>>,
}

/// A loop, and a place in it.
type Spot = (Rc<Body>, usize);

impl Loops {
    pub fn new(isa: Isa) -> Self {
        Self { isa, bodies: HashMap::new(), around: HashMap::new() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.isa);
    }

    fn body(&mut self, head: u64, last: u64, code: &dyn Fn(u64, u64) -> Vec<u8>) -> Option<Rc<Body>> {
        if !self.bodies.contains_key(&(head, last)) {
            let bytes = code(head, last - head + 16);
            let instructions = Vec::from_iter(self.isa.decode(&bytes, head).take_while(|it| it.address <= last));
            instructions.last().filter(|it| it.address == last)?;
            self.bodies.insert((head, last), Rc::new(Body::new(self.isa, &instructions)));
        }
        self.bodies.get(&(head, last)).cloned()
    }

    /// The innermost loop that reaches any data. One that only computes may be fed by the loop around it.
    fn find(&mut self, address: u64, code: &dyn Fn(u64, u64) -> Vec<u8>) -> Vec<Spot> {
        let (bytes, mut innermost, mut found) = (code(address, LONGEST_BYTES), None, Vec::<Spot>::new());
        for (last, flow) in self.isa.flows(&bytes, address).take_while(|&(_, flow)| flow != Flow::Leave) {
            let Flow::Branch(head) = flow else { continue };
            let encloses = found.first().is_none_or(|(inner, _)| head < inner.addresses[0]);
            let longest = if found.is_empty() { LONGEST_BYTES } else { LONGEST_OUTER_BYTES };
            if head > address || last - head > longest || !encloses {
                continue;
            }
            let Some(body) = self.body(head, last, code) else { break };
            let Ok(index) = body.addresses.binary_search(&address) else { break };
            if !body.reaches_data() {
                innermost.get_or_insert((body, index));
                continue;
            }
            found.push((body, index));
            if found.len() == 2 {
                break;
            }
        }
        if found.is_empty() { Vec::from_iter(innermost) } else { found }
    }

    /// What the loop at `address` was doing. `code` gives up to a number of bytes from an address.
    pub fn view(&mut self, address: u64, state: &State, code: &dyn Fn(u64, u64) -> Vec<u8>) -> Option<View> {
        if !self.around.contains_key(&address) {
            if self.around.len() >= MOST_KNOWN {
                self.clear();
            }
            let found = self.find(address, code);
            self.around.insert(address, found);
        }
        let mut views = self.around[&address].iter().map(|(body, index)| replay::view(self.isa, body, *index, state));
        let mut view = views.next()?;
        // Around a short loop, such as a sparse matrix's row, the outer one has streams of its own.
        let outer =
            views.flat_map(|outer| outer.operands).filter(|it| (1..=replay::LINE).contains(&it.stride.unsigned_abs()));
        for mut operand in outer {
            (operand.is_aside, operand.is_awaited) = (true, false);
            view.operands.push(operand);
        }
        Some(view)
    }

    /// About how many instructions it holds.
    pub fn size(&self) -> usize {
        self.bodies.values().map(|body| body.addresses.len()).sum()
    }
}
