//! A program's or library's file: its code, and the names of its functions.
//!
//! It is read and never mapped: a job may overwrite a program that has ended, and a mapping would then crash us.

use super::frames::FrameTable;
use object::read::elf::{ElfFile64, SectionHeader, Sym, SymbolTable};
use object::{Object, ObjectSection, ObjectSegment, ReadCache};
use std::cell::OnceCell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const MOST_FRAME_BYTES: u64 = 16 << 20;
const MOST_SYMBOL_BYTES: u64 = 24 << 20;
const LONGEST_MANGLED_NAME: u64 = 4096;

type Elf<'a> = ElfFile64<'a, object::Endianness, &'a ReadCache<&'a File>>;
type Symbols<'a> = SymbolTable<'a, object::elf::FileHeader64<object::Endianness>, &'a ReadCache<&'a File>>;

struct Entry {
    addresses: Range<u64>,
    /// In the file that has the symbols.
    name_offset: u64,
}

pub struct Image {
    file: File,
    /// Where a distribution has put its symbols apart.
    debug_file: Option<File>,
    /// Each segment's place in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    entries: Vec<Entry>,
    /// Its address and size.
    frame_section: Option<(u64, u64)>,
    frame_table: OnceCell<FrameTable>,
}

fn read(file: &File, place: Range<u64>) -> Vec<u8> {
    let mut bytes = vec![0; place.end.saturating_sub(place.start) as usize];
    let count = file.read_at(&mut bytes, place.start).unwrap_or(0);
    bytes.truncate(count);
    bytes
}

fn debug_file(elf: &Elf) -> Option<File> {
    let id = String::from_iter(elf.build_id().ok()??.iter().map(|byte| format!("{byte:02x}")));
    let (folder, name) = id.split_at_checked(2)?;
    File::open(format!("/usr/lib/debug/.build-id/{folder}/{name}.debug")).ok()
}

fn functions(elf: &Elf, table: &Symbols) -> Option<Vec<Entry>> {
    let endian = elf.endian();
    let names = elf.elf_section_table().section(table.string_section()).ok()?.sh_offset(endian);
    let entry = |symbol: &object::elf::Sym64<_>| Entry {
        addresses: symbol.st_value(endian)..symbol.st_value(endian).saturating_add(symbol.st_size(endian)),
        name_offset: names.saturating_add(symbol.st_name(endian).into()),
    };
    let is_function =
        |symbol: &&object::elf::Sym64<_>| symbol.st_type() == object::elf::STT_FUNC && symbol.st_size(endian) > 0;
    let symbols = table.iter().take(MOST_SYMBOL_BYTES as usize / size_of::<Entry>());
    Some(Vec::from_iter(symbols.filter(is_function).map(entry))).filter(|entries| !entries.is_empty())
}

/// In order.
fn entries(elf: &Elf) -> Vec<Entry> {
    let tables = [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()];
    let mut entries = tables.into_iter().find_map(|table| functions(elf, table)).unwrap_or_default();
    entries.sort_by_key(|entry| entry.addresses.start);
    entries
}

impl Image {
    pub fn open(path: &Path) -> Option<Self> {
        let file = path.is_file().then(|| File::open(path).ok())??;
        let cache = ReadCache::new(&file);
        let elf = Elf::parse(&cache).ok()?;
        let debug_file = debug_file(&elf);
        let entries = match &debug_file {
            Some(debug_file) => entries(&Elf::parse(&ReadCache::new(debug_file)).ok()?),
            None => entries(&elf),
        };
        let place = |(start, size): (u64, u64)| start..start.saturating_add(size);
        let segments = elf.segments().map(|it| (place(it.file_range()), it.address())).collect();
        let frame_section = elf.section_by_name(".eh_frame").map(|it| (it.address(), it.size().min(MOST_FRAME_BYTES)));
        Some(Self { file, debug_file, segments, entries, frame_section, frame_table: OnceCell::new() })
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let (place, address) = self.segments.iter().find(|(place, _)| place.contains(&offset))?;
        address.checked_add(offset - place.start)
    }

    /// Up to `count` bytes from an address on.
    pub fn bytes(&self, address: u64, count: u64) -> Vec<u8> {
        let within = |(place, start): &(Range<u64>, u64)| {
            let from = place.start.checked_add(address.checked_sub(*start)?).filter(|from| place.contains(from))?;
            Some(read(&self.file, from..place.end.min(from.saturating_add(count))))
        };
        self.segments.iter().find_map(within).unwrap_or_default()
    }

    pub fn frame_table(&self) -> Option<&FrameTable> {
        let (address, size) = self.frame_section?;
        Some(self.frame_table.get_or_init(|| FrameTable::new(address, self.bytes(address, size))))
    }

    pub fn frame_bytes(&self) -> usize {
        self.frame_table.get().map_or(0, FrameTable::size)
    }

    pub fn drop_frame_table(&mut self) {
        self.frame_table.take();
    }

    fn entry(&self, address: u64) -> Option<&Entry> {
        let before = &self.entries[..self.entries.partition_point(|entry| entry.addresses.start <= address)];
        before.last().filter(|entry| entry.addresses.contains(&address))
    }

    /// The start of the function at an address, if that has a name.
    pub fn named_start(&self, address: u64) -> Option<u64> {
        Some(self.entry(address)?.addresses.start)
    }

    pub fn with_symbols(&self) -> &File {
        self.debug_file.as_ref().unwrap_or(&self.file)
    }

    pub fn name(&self, address: u64) -> Option<String> {
        let start = self.entry(address)?.name_offset;
        let bytes = read(self.with_symbols(), start..start.saturating_add(LONGEST_MANGLED_NAME));
        let mangled = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().filter(|it| !it.is_empty())?);
        Some(super::demangle::demangle(&mangled))
    }
}
