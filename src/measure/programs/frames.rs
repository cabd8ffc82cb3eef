//! The unwinding tables, which even a stripped file keeps: where a function starts, and who called it.

use super::image::Image;
use crate::measure::loops::State;
use addr2line::gimli::{self, CfaRule, NativeEndian, RegisterRule, UnwindSection};

/// The stack and frame pointers and the return address: their DWARF numbers, and their places in a sample.
const DWARF: [u16; 3] = if cfg!(target_arch = "x86_64") { [7, 6, 16] } else { [31, 29, 30] };
const SAMPLED: [usize; 3] = if cfg!(target_arch = "x86_64") { [7, 6, usize::MAX] } else { [31, 29, 30] };
/// Arm keeps a signature above these bits of a return address.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

/// The values of [`DWARF`]'s registers in one function.
#[derive(Clone, Copy)]
pub struct Frame([Option<u64>; 3]);

impl Frame {
    pub fn innermost(state: &State) -> Self {
        Self(SAMPLED.map(|place| state.registers.get(place).copied()))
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

impl Rule {
    pub fn at(image: &Image, address: u64) -> Option<Self> {
        let [(index_address, index_bytes), (table_address, table_bytes)] = image.frame_tables()?;
        let bases = gimli::BaseAddresses::default().set_eh_frame_hdr(*index_address).set_eh_frame(*table_address);
        let index = gimli::EhFrameHdr::new(index_bytes, NativeEndian).parse(&bases, 8).ok()?;
        let mut table = gimli::EhFrame::new(table_bytes, NativeEndian);
        table.set_vendor(if cfg!(target_arch = "aarch64") { gimli::Vendor::AArch64 } else { gimli::Vendor::Default });
        let entry = index.table()?.fde_for_address(&table, &bases, address, gimli::EhFrame::cie_from_offset).ok()?;
        let mut context = gimli::UnwindContext::new();
        let row = entry.unwind_info_for_address(&table, &bases, &mut context, address).ok();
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
        Some(Self { function_start: entry.initial_address(), base, saved })
    }

    /// The address in the process that the function returns to, and the frame there.
    pub fn caller(self, frame: Frame, state: &State) -> Option<(u64, Frame)> {
        let (register, offset) = self.base?;
        let base = frame.0[register]?.wrapping_add_signed(offset);
        let restored = |which: usize| {
            let Some(offset) = self.saved[which] else { return frame.0[which] };
            let depth = base.wrapping_add_signed(offset).checked_sub(*state.registers.get(SAMPLED[0])?)?;
            Some(u64::from_le_bytes(*state.stack.get(depth as usize..)?.first_chunk()?))
        };
        Some((restored(2)? & ADDRESS_BITS, Frame([Some(base), restored(1), None])))
    }
}
