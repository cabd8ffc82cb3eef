//! Finds the file that a program's symbols were split off into, in the places where gdb looks.

use super::image::{Elf, open_regular};
use object::{Object, ReadCache};
use std::fs::File;
use std::io::Read;

const SYSTEM_FOLDER: &str = "/usr/lib/debug";
/// Of a file that only its checksum can vouch for. It is read while the job runs.
const MOST_CHECKED_BYTES: u64 = 64 << 20;

fn by_build_id(id: &[u8], root: &str) -> Option<File> {
    let id = String::from_iter(id.iter().map(|byte| format!("{byte:02x}")));
    let (folder, name) = id.split_at_checked(2)?;
    [root, ""]
        .iter()
        .find_map(|root| open_regular(format!("{root}{SYSTEM_FOLDER}/.build-id/{folder}/{name}.debug").as_ref()))
}

/// A file of another build would give wrong names.
fn belongs(file: &File, id: Option<&[u8]>, checksum: u32) -> bool {
    if id.is_some() {
        return Elf::parse(&ReadCache::new(file)).is_ok_and(|elf| elf.build_id().ok().flatten() == id);
    }
    let mut bytes = Vec::new();
    file.take(MOST_CHECKED_BYTES).read_to_end(&mut bytes).is_ok() && crc32fast::hash(&bytes) == checksum
}

/// `path` is that of `elf`, as a process sees it whose root folder is `root`.
pub fn find(elf: &Elf, root: &str, path: &str) -> Option<File> {
    let id = elf.build_id().ok()?;
    id.and_then(|id| by_build_id(id, root)).or_else(|| {
        let (name, checksum) = elf.gnu_debuglink().ok()??;
        let name = String::from_utf8_lossy(name);
        let (folder, _) = path.rsplit_once('/')?;
        let folders = [folder.into(), format!("{folder}/.debug"), format!("{SYSTEM_FOLDER}{folder}")];
        let others = folders.iter().map(|folder| format!("{folder}/{name}")).filter(|other| other != path);
        others.filter_map(|other| open_regular(format!("{root}{other}").as_ref())).find(|it| belongs(it, id, checksum))
    })
}
