//! Source files and lines, from a file's debugging information.
//!
//! The file is read and never mapped: if it were cut short meanwhile, a mapping would crash us.

use super::image::open_regular;
use addr2line::{Context, LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{Dwarf, EndianRcSlice, NativeEndian, SectionId};
use object::{Object, ObjectSection, ReadCache};
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

/// Of a section, once it is unpacked. A larger one would take too much time and memory.
const MOST_BYTES: u64 = 256 << 20;
/// Parts of the paths under which compilers and systems keep their headers.
const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/rustc/", "/sysroot/"];

type Reader = EndianRcSlice<NativeEndian>;
/// A source file's name, without its folder, and a line in it.
pub type Line = (String, u32);

fn load(file: &File, name: fn(SectionId) -> Option<&'static str>) -> Option<Dwarf<Reader>> {
    let cache = ReadCache::new(file);
    let elf = object::File::parse(&cache).ok()?;
    let bytes = |id: SectionId| {
        let section = elf.section_by_name(name(id)?)?;
        // The places of variables are not needed.
        let is_wanted = !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists);
        (is_wanted && section.compressed_file_range().ok()?.uncompressed_size <= MOST_BYTES)
            .then(|| section.uncompressed_data().ok())?
    };
    Dwarf::load(|id| Ok::<_, ()>(Reader::new(bytes(id).unwrap_or_default().as_ref().into(), NativeEndian))).ok()
}

/// The `.dwo` file that `-gsplit-dwarf` leaves beside an object file.
#[expect(clippy::arc_with_non_send_sync, reason = "addr2line asks for an Arc")]
fn load_split(wanted: SplitDwarfLoad<Reader>) -> Option<Arc<Dwarf<Reader>>> {
    let text = |bytes: &Reader| String::from_utf8_lossy(bytes).into_owned();
    let path = Path::new(&wanted.comp_dir.as_ref().map(text).unwrap_or_default()).join(text(&wanted.path?));
    let mut dwarf = load(&open_regular(&path)?, SectionId::dwo_name)?;
    dwarf.make_dwo(&wanted.parent);
    Some(Arc::new(dwarf))
}

/// The paths and lines of the inlined calls at an address, from the innermost out.
fn inlined(context: &Context<Reader>, address: u64) -> Option<Vec<(String, u32)>> {
    let mut lookup = context.find_frames(address);
    let mut frames = loop {
        match lookup {
            LookupResult::Output(frames) => break frames.ok()?,
            LookupResult::Load { load, continuation } => lookup = continuation.resume(load_split(load)),
        }
    };
    let places = std::iter::from_fn(|| frames.next().ok()?).filter_map(|frame| frame.location);
    Some(places.filter_map(|place| Some((place.file?.into(), place.line?))).collect())
}

/// The innermost line in the file of the function itself, and so none of a header that it includes.
fn own_line(mut frames: Vec<(String, u32)>) -> Option<Line> {
    frames.retain(|(path, _)| !SYSTEM_FOLDERS.iter().any(|folder| path.contains(folder)));
    let (own_path, _) = frames.last()?;
    let (path, line) = frames.iter().find(|(path, _)| path == own_path)?;
    Some((path.rsplit('/').next()?.into(), *line))
}

/// The line of each address.
pub fn find(file: &File, addresses: &[u64]) -> Option<Vec<Option<Line>>> {
    let context = Context::from_dwarf(load(file, |id| Some(id.name()))?).ok()?;
    Some(addresses.iter().map(|&address| own_line(inlined(&context, address)?)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_the_users_own_and_no_headers() {
        let line = |paths: &[&str]| own_line(paths.iter().map(|&path| path.into()).zip(1..).collect());
        let intrinsic = "/opt/gcc/lib/gcc/x86_64-linux-gnu/12/include/avxintrin.h";
        assert_eq!(line(&[intrinsic, "/src/mesh.h", "/src/step.cc", "/src/step.cc"]), Some(("step.cc".into(), 3)));
        assert_eq!(line(&["/src/less.hpp", "/usr/include/c++/12/bits/stl_tree.h"]), Some(("less.hpp".into(), 1)));
        assert_eq!(line(&["/usr/include/c++/12/bits/stl_tree.h"]), None);
    }
}
