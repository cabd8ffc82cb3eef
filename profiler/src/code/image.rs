//! A program's or library's file: its code, and the names of its functions.
//!
//! It is read and never mapped: a job may overwrite a program that has ended, and a mapping would then crash us.

use super::debug_file;
use super::frames::FrameTable;
use object::elf::{STT_FUNC, STT_OBJECT, SymbolType};
use object::read::elf::{ElfFile64, SectionHeader, Sym, SymbolTable};
use object::{Object, ObjectSection, ObjectSegment, ReadCache};
use std::cell::OnceCell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const MOST_FRAME_BYTES: u64 = 16 << 20;
const MOST_SYMBOL_BYTES: u64 = 24 << 20;
/// Of code, in which the function that starts an OpenMP region is looked for.
const NEARBY_BYTES: u64 = 64 << 10;
const LONGEST_MANGLED_NAME: u64 = 4096;

pub type Elf<'a> = ElfFile64<'a, object::Endianness, &'a ReadCache<&'a File>>;
type Symbols<'a> = SymbolTable<'a, object::elf::FileHeader64<object::Endianness>, &'a ReadCache<&'a File>>;

struct Entry {
    addresses: Range<u64>,
    /// In the file that has the symbols.
    name_offset: u64,
}

pub struct Image {
    file: File,
    /// Where its symbols have been put apart.
    debug_file: Option<File>,
    /// Each segment's place in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// Both in order.
    functions: Vec<Entry>,
    variables: Vec<Entry>,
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

fn of_kind(elf: &Elf, table: &Symbols, kind: SymbolType) -> Option<Vec<Entry>> {
    let endian = elf.endian();
    let names = elf.elf_section_table().section(table.string_section()).ok()?.sh_offset(endian);
    let entry = |symbol: &object::elf::Sym64<_>| Entry {
        addresses: symbol.st_value(endian)..symbol.st_value(endian).saturating_add(symbol.st_size(endian)),
        name_offset: names.saturating_add(symbol.st_name(endian).into()),
    };
    let is_wanted = |symbol: &&object::elf::Sym64<_>| symbol.st_type() == kind && symbol.st_size(endian) > 0;
    let symbols = table.iter().take(MOST_SYMBOL_BYTES as usize / size_of::<Entry>());
    Some(Vec::from_iter(symbols.filter(is_wanted).map(entry))).filter(|entries| !entries.is_empty())
}

/// In order.
fn entries(elf: &Elf, kind: SymbolType) -> Vec<Entry> {
    let tables = [elf.elf_symbol_table(), elf.elf_dynamic_symbol_table()];
    let mut entries = tables.into_iter().find_map(|table| of_kind(elf, table, kind)).unwrap_or_default();
    entries.sort_by_key(|entry| entry.addresses.start);
    entries
}

fn entry_at(entries: &[Entry], address: u64) -> Option<&Entry> {
    let before = &entries[..entries.partition_point(|entry| entry.addresses.start <= address)];
    before.last().filter(|entry| entry.addresses.contains(&address))
}

/// Never a pipe or a device, which could block.
pub fn open_regular(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

impl Image {
    /// `path` is as a process sees it whose root folder is `root`.
    pub fn open(root: &str, path: &str) -> Option<Self> {
        let file = open_regular(format!("{root}{path}").as_ref())?;
        let cache = ReadCache::new(&file);
        let elf = Elf::parse(&cache).ok()?;
        let debug_file = debug_file::find(&elf, root, path);
        let both = |elf: &Elf| [STT_FUNC, STT_OBJECT].map(|kind| entries(elf, kind));
        let [functions, variables] = match &debug_file {
            Some(debug_file) => both(&Elf::parse(&ReadCache::new(debug_file)).ok()?),
            None => both(&elf),
        };
        let place = |(start, size): (u64, u64)| start..start.saturating_add(size);
        let segments = elf.segments().map(|it| (place(it.file_range()), it.address())).collect();
        let frame_section = elf.section_by_name(".eh_frame").map(|it| (it.address(), it.size().min(MOST_FRAME_BYTES)));
        Some(Self { file, debug_file, segments, functions, variables, frame_section, frame_table: OnceCell::new() })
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

    /// The start of the function at an address, if that has a name.
    pub fn named_start(&self, address: u64) -> Option<u64> {
        Some(entry_at(&self.functions, address)?.addresses.start)
    }

    /// Of the function at an address, from its symbol or its frame's entry.
    pub fn function_addresses(&self, address: u64) -> Option<Range<u64>> {
        let named = entry_at(&self.functions, address).map(|entry| entry.addresses.clone());
        named.or_else(|| self.frame_table()?.function_addresses(address))
    }

    pub fn with_symbols(&self) -> &File {
        self.debug_file.as_ref().unwrap_or(&self.file)
    }

    /// The function nearby that loads this address with an x86 `lea`.
    fn taking_address(&self, address: u64) -> Option<&Entry> {
        let takes_it = |entry: &&Entry| {
            let code =
                self.bytes(entry.addresses.start, (entry.addresses.end - entry.addresses.start).min(NEARBY_BYTES));
            let target = |end: u64, distance: [u8; 4]| end.wrapping_add_signed(i32::from_le_bytes(distance).into());
            code.windows(6).zip(entry.addresses.start + 6..).any(|(bytes, end)| {
                matches!(*bytes, [0x8d, mode, a, b, c, d] if mode & 0xc7 == 5 && target(end, [a, b, c, d]) == address)
            })
        };
        let place = |address: u64| self.functions.partition_point(|entry| entry.addresses.start < address);
        let before = self.functions[place(address.saturating_sub(NEARBY_BYTES))..place(address)].iter().rev();
        before.chain(&self.functions[place(address)..place(address.saturating_add(NEARBY_BYTES))]).find(takes_it)
    }

    /// Of the function at an address. Before version 17, clang leaves an OpenMP region's function out of its name.
    pub fn name(&self, address: u64) -> Option<String> {
        let entry = entry_at(&self.functions, address)?;
        let name = self.name_of(entry)?;
        let parent =
            name.starts_with(".omp_outlined").then(|| self.name_of(self.taking_address(entry.addresses.start)?));
        Some(parent.flatten().unwrap_or_default() + &name)
    }

    /// The addresses of the variable that covers one.
    pub fn variable(&self, address: u64) -> Option<Range<u64>> {
        Some(entry_at(&self.variables, address)?.addresses.clone())
    }

    pub fn variable_name(&self, address: u64) -> Option<String> {
        self.name_of(entry_at(&self.variables, address)?)
    }

    fn name_of(&self, entry: &Entry) -> Option<String> {
        let start = entry.name_offset;
        let bytes = read(self.with_symbols(), start..start.saturating_add(LONGEST_MANGLED_NAME));
        let mangled = String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().filter(|it| !it.is_empty())?);
        Some(super::demangle::demangle(&mangled))
    }
}
