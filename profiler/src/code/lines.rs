//! Source files and lines, from a file's line tables.
//!
//! The file is read and never mapped: if it were cut short meanwhile, a mapping would crash us.

use gimli::{DebugLine, DebugLineOffset, Dwarf, EndianSlice, NativeEndian, SectionId};
use object::{Object, ObjectSection, ReadCache};
use std::borrow::Cow;
use std::fs::File;

/// Of a section, once it is unpacked. A larger one would take too much time and memory.
const MOST_BYTES: u64 = 64 << 20;

type Reader<'a> = EndianSlice<'a, NativeEndian>;
/// A source file's name, without its folder, and a line in it.
pub type Line = (String, u32);

fn file_name(dwarf: &Dwarf<Reader>, entry: &gimli::FileEntry<Reader>) -> Option<String> {
    let path = dwarf.attr_line_string(entry.path_name()).ok()?;
    path.to_string_lossy().rsplit('/').next().map(String::from)
}

/// Fills in the lines of the addresses that this table covers.
fn search(
    dwarf: &Dwarf<Reader>,
    table: gimli::IncompleteLineProgram<Reader>,
    addresses: &[u64],
    found: &mut [Option<Line>],
) {
    let mut rows = table.rows();
    let mut previous: Option<gimli::LineRow> = None;
    let mut is_discarded = false;
    while let Ok(Some((header, row))) = rows.next_row() {
        match previous {
            // The linker moves the code that it discards to address 0.
            None => is_discarded = row.address() == 0,
            Some(earlier) if !is_discarded => {
                for (address, line) in addresses.iter().zip(&mut *found) {
                    if (earlier.address()..row.address()).contains(address) {
                        let name = earlier.file(header).and_then(|entry| file_name(dwarf, entry));
                        *line = name.zip(earlier.line().map(|number| number.get() as u32));
                    }
                }
            }
            Some(_) => {}
        }
        previous = (!row.end_sequence()).then_some(*row);
    }
}

/// The line of each address.
pub fn find(file: &File, addresses: &[u64]) -> Option<Vec<Option<Line>>> {
    let cache = ReadCache::new(file);
    let elf = object::File::parse(&cache).ok()?;
    let load = |id: SectionId| -> Option<Cow<[u8]>> {
        let section = elf.section_by_name(id.name())?;
        (section.compressed_file_range().ok()?.uncompressed_size <= MOST_BYTES)
            .then(|| section.uncompressed_data().ok())?
    };
    let tables = load(SectionId::DebugLine)?;
    let strings = load(SectionId::DebugLineStr).unwrap_or_default();
    let dwarf = Dwarf { debug_line_str: gimli::DebugLineStr::new(&strings, NativeEndian), ..Dwarf::default() };
    let section = DebugLine::new(&tables, NativeEndian);
    let mut found = vec![None; addresses.len()];
    let mut offset = 0;
    while let Ok(table) = section.program(DebugLineOffset(offset), 8, None, None) {
        offset += table.header().unit_length() + usize::from(table.header().format().initial_length_size());
        search(&dwarf, table, addresses, &mut found);
    }
    Some(found)
}
