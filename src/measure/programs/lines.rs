//! Source files and lines, from debug data.

use addr2line::gimli::{self, EndianSlice, NativeEndian};
use object::{CompressedData, CompressionFormat, Object, ObjectSection};
use std::borrow::Cow;
use std::fs::File;

/// Compressed debug data is unpacked whole, which takes time and memory.
const MOST_UNPACKED_BYTES: u64 = 24 << 20;

/// The source file's name and the line of each address. Call it only once the job has ended.
pub fn find(file: &File, addresses: &[u64]) -> Option<Vec<Option<(String, u32)>>> {
    // SAFETY: debug data can be gigabytes, so it is mapped, for a moment at which no job is left to overwrite the file.
    let mapped = unsafe { memmap2::Mmap::map(file) }.ok()?;
    let file = object::File::parse(&*mapped).ok()?;
    let load = |id: gimli::SectionId| {
        let data = file
            .section_by_name(id.name())
            .and_then(|it| it.compressed_data().ok())
            .unwrap_or(CompressedData::none(&[]));
        let is_too_large = data.format != CompressionFormat::None && data.uncompressed_size > MOST_UNPACKED_BYTES;
        if is_too_large { Err(()) } else { data.decompress().map_err(drop) }
    };
    let sections: gimli::DwarfSections<Cow<[u8]>> = gimli::DwarfSections::load(load).ok()?;
    let context = addr2line::Context::from_dwarf(sections.borrow(|it| EndianSlice::new(it, NativeEndian))).ok()?;
    let line = |&address: &u64| {
        let location = context.find_location(address).ok()??;
        Some((location.file?.rsplit('/').next()?.into(), location.line?))
    };
    Some(addresses.iter().map(line).collect())
}
