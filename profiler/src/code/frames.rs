//! The unwinding tables, which even a stripped file keeps: where a function starts, and who called it.

use crate::capture::RawSample;
use gimli::{CfaRule, NativeEndian, RegisterRule, UnwindSection};

/// The stack and frame pointers and the return address: their DWARF numbers, and their places in a sample.
const DWARF: [u16; 3] = if cfg!(target_arch = "x86_64") { [7, 6, 16] } else { [31, 29, 30] };
const SAMPLED: [usize; 3] = if cfg!(target_arch = "x86_64") { [7, 6, usize::MAX] } else { [31, 29, 30] };
/// Arm keeps a signature above these bits of a return address.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

/// The values of [`DWARF`]'s registers in one function.
#[derive(Clone, Copy)]
pub struct Frame([Option<u64>; 3]);

impl Frame {
    pub fn innermost(sample: &RawSample) -> Self {
        Self(SAMPLED.map(|place| sample.registers.get(place).copied()))
    }
}

/// How to get from one address to the caller.
#[derive(Clone, Copy)]
pub struct Rule {
    /// In the image.
    pub function_start: u64,
    /// The frame's base is one of [`DWARF`]'s registers, and an offset.
    base: Option<(usize, i64)>,
    /// Where those registers are saved, from the base.
    saved: [Option<i64>; 3],
}

/// A file's `.eh_frame`, with an index of our own, since a static program has none.
pub struct FrameTable {
    bases: gimli::BaseAddresses,
    bytes: Vec<u8>,
    /// Each function's start and its place in the table, in order.
    index: Vec<(u64, usize)>,
}

fn section(bytes: &[u8]) -> gimli::EhFrame<gimli::EndianSlice<'_, NativeEndian>> {
    let mut section = gimli::EhFrame::new(bytes, NativeEndian);
    section.set_vendor(if cfg!(target_arch = "aarch64") { gimli::Vendor::AArch64 } else { gimli::Vendor::Default });
    section
}

impl FrameTable {
    pub fn new(address: u64, bytes: Vec<u8>) -> Self {
        let bases = gimli::BaseAddresses::default().set_eh_frame(address);
        let table = section(&bytes);
        let mut index = Vec::new();
        let mut entries = table.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            if let gimli::CieOrFde::Fde(partial) = entry {
                index.extend(
                    partial.parse(gimli::EhFrame::cie_from_offset).map(|it| (it.initial_address(), it.offset())),
                );
            }
        }
        index.sort_unstable();
        Self { bases, bytes, index }
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.index[..])
    }

    fn entry(&self, address: u64) -> Option<gimli::FrameDescriptionEntry<gimli::EndianSlice<'_, NativeEndian>>> {
        let &(_, offset) = self.index[..self.index.partition_point(|&(start, _)| start <= address)].last()?;
        let entry = section(&self.bytes).fde_from_offset(&self.bases, offset.into(), gimli::EhFrame::cie_from_offset);
        entry.ok().filter(|it| it.contains(address))
    }

    pub fn function_addresses(&self, address: u64) -> Option<std::ops::Range<u64>> {
        self.entry(address).map(|entry| entry.initial_address()..entry.end_address())
    }

    pub fn rule(&self, address: u64) -> Option<Rule> {
        let table = section(&self.bytes);
        let bases = &self.bases;
        let entry = self.entry(address)?;
        let mut context = gimli::UnwindContext::new();
        let row = entry.unwind_info_for_address(&table, bases, &mut context, address).ok();
        let base = row.and_then(|row| match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                Some((DWARF.iter().position(|&it| it == register.0)?, offset))
            }
            CfaRule::Expression(_) => None,
        });
        let saved = DWARF.map(|number| match row?.register(gimli::Register(number))? {
            RegisterRule::Offset(offset) => Some(offset),
            _ => None,
        });
        Some(Rule { function_start: entry.initial_address(), base, saved })
    }
}

impl Rule {
    /// The address in the process that the function returns to, and the frame there.
    pub fn caller(self, frame: Frame, sample: &RawSample) -> Option<(u64, Frame)> {
        let (register, offset) = self.base?;
        let base = frame.0[register]?.wrapping_add_signed(offset);
        let restored = |which: usize| {
            let Some(offset) = self.saved[which] else { return frame.0[which] };
            let depth = base.wrapping_add_signed(offset).checked_sub(*sample.registers.get(SAMPLED[0])?)?;
            sample.stack.get(depth as usize / 8).copied()
        };
        Some((restored(2)? & ADDRESS_BITS, Frame([Some(base), restored(1), None])))
    }
}
