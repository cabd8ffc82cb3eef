//! A program's or library's file: its code, and the names and lines of its functions.

use addr2line::gimli::{self, EndianSlice, NativeEndian};
use memmap2::Mmap;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolIndex, SymbolKind};
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

/// Compressed debug data is unpacked whole, which takes time and memory.
const MOST_UNPACKED_BYTES: u64 = 24 << 20;

struct Entry {
    addresses: Range<u64>,
    index: SymbolIndex,
    is_dynamic: bool,
}

pub struct Image {
    file: Mmap,
    /// Where a distribution has put its symbols apart.
    debug_file: Option<Mmap>,
    /// Each segment's place in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    entries: Vec<Entry>,
    /// The addresses and sizes of `.eh_frame_hdr` and `.eh_frame`.
    pub frame_sections: Option<[(u64, u64); 2]>,
}

fn map(path: &Path) -> Option<Mmap> {
    let file = std::fs::File::open(path).ok().filter(|file| file.metadata().is_ok_and(|it| it.is_file()))?;
    // SAFETY: a linker or installer makes a new file. One that is overwritten in place would crash the job that maps it too.
    unsafe { Mmap::map(&file) }.ok()
}

fn debug_file(file: &object::File) -> Option<Mmap> {
    let id = String::from_iter(file.build_id().ok()??.iter().map(|byte| format!("{byte:02x}")));
    let (folder, name) = id.split_at_checked(2)?;
    map(format!("/usr/lib/debug/.build-id/{folder}/{name}.debug").as_ref())
}

impl Image {
    pub fn open(path: &Path) -> Option<Self> {
        let mapped = map(path)?;
        let file = object::File::parse(&*mapped).ok()?;
        let debug_file = debug_file(&file);
        let debug = debug_file.as_ref().and_then(|it| object::File::parse(&**it).ok());
        let symbols = debug
            .as_ref()
            .unwrap_or(&file)
            .symbols()
            .map(|it| (it, false))
            .chain(file.dynamic_symbols().map(|it| (it, true)));
        let entry = |(symbol, is_dynamic): (object::Symbol, bool)| {
            let addresses = symbol.address()..symbol.address().saturating_add(symbol.size());
            (symbol.kind() == SymbolKind::Text && !addresses.is_empty()).then(|| Entry {
                addresses,
                index: symbol.index(),
                is_dynamic,
            })
        };
        let mut entries = Vec::from_iter(symbols.filter_map(entry));
        entries.sort_by_key(|entry| entry.addresses.start);
        let place = |(start, size): (u64, u64)| start..start.saturating_add(size);
        let segments = file.segments().map(|it| (place(it.file_range()), it.address())).collect();
        let section = |name| file.section_by_name(name).map(|it| (it.address(), it.size()));
        let frame_sections = section(".eh_frame_hdr").zip(section(".eh_frame")).map(Into::into);
        Some(Self { file: mapped, debug_file, segments, entries, frame_sections })
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (place, address) = self.segments.iter().find(|(place, _)| place.contains(&offset))?;
        address.checked_add(offset - place.start)
    }

    /// Up to `count` bytes from an address on.
    pub fn bytes(&self, address: u64, count: u64) -> &[u8] {
        let within = |(place, start): &(Range<u64>, u64)| {
            let from = place.start.checked_add(address.checked_sub(*start)?).filter(|from| place.contains(from))?;
            self.file.get(from as usize..place.end.min(from.saturating_add(count)) as usize)
        };
        self.segments.iter().find_map(within).unwrap_or_default()
    }

    fn entry(&self, address: u64) -> Option<&Entry> {
        let before = &self.entries[..self.entries.partition_point(|entry| entry.addresses.start <= address)];
        before.last().filter(|entry| entry.addresses.contains(&address))
    }

    /// The start of the function at an address, if that has a name.
    pub fn named_start(&self, address: u64) -> Option<u64> {
        Some(self.entry(address)?.addresses.start)
    }

    fn with_symbols(&self) -> Option<object::File<'_>> {
        object::File::parse(&**self.debug_file.as_ref().unwrap_or(&self.file)).ok()
    }

    pub fn name(&self, address: u64) -> Option<String> {
        use object::ObjectSymbolTable;
        let entry = self.entry(address)?;
        let file = if entry.is_dynamic { object::File::parse(&*self.file).ok()? } else { self.with_symbols()? };
        let table = if entry.is_dynamic { file.dynamic_symbol_table() } else { file.symbol_table() }?;
        Some(addr2line::demangle_auto(table.symbol_by_index(entry.index).ok()?.name().ok()?.into(), None).into())
    }

    /// The source file's name and the line of each address, if there is debug data.
    pub fn lines(&self, addresses: &[u64]) -> Option<Vec<Option<(String, u32)>>> {
        let file = self.with_symbols()?;
        let load = |id: gimli::SectionId| {
            let data = file
                .section_by_name(id.name())
                .and_then(|it| it.compressed_data().ok())
                .unwrap_or(object::CompressedData::none(&[]));
            let is_too_large =
                data.format != object::CompressionFormat::None && data.uncompressed_size > MOST_UNPACKED_BYTES;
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
}
