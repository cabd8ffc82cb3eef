//! Checksums of the files that memsat has written, which prove that one is its own and that nobody has edited it.
//!
//! The list is in the cache folder, since CSV and JSON have no place for a checksum, and many network file systems
//! have no extended attributes. An entry that gets lost only makes memsat ask for `--force`.

use crate::machine::cache_folder;
use crate::saving;
use crate::text::stable_hash;
use std::io::Write;

const FILE_NAME: &str = "written";
/// A longer list loses its older half. That leaves some 20,000 files.
const MOST_BYTES: usize = 1 << 20;

fn entry(content: &[u8]) -> String {
    format!("{} {}\n", stable_hash(content), content.len())
}

pub fn contains(content: &[u8]) -> bool {
    let list = cache_folder().and_then(|folder| std::fs::read(folder.join(FILE_NAME)).ok());
    list.is_some_and(|list| memchr::memmem::find(&list, entry(content).as_bytes()).is_some())
}

pub fn add(content: &[u8]) -> Option<()> {
    let folder = cache_folder()?;
    let file = folder.join(FILE_NAME);
    saving::create_guarded_folder(&folder).ok()?;
    if file.metadata().is_ok_and(|it| it.len() > MOST_BYTES as u64) {
        let list = std::fs::read(&file).ok()?;
        saving::write_guarded(&file, &list[list.len() / 2..]).ok()?;
    }
    std::fs::File::options().create(true).append(true).open(file).ok()?.write_all(entry(content).as_bytes()).ok()
}
