//! Writing files whole or not at all.

use anyhow::{Context, Result};
use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io::{Result as IoResult, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

/// Of the name of a file that is still being written.
const UNFINISHED: &str = ".memsat-unfinished-";
/// Only the owner may write, whatever the umask.
pub const GUARDED_FOLDER: u32 = 0o755;
const GUARDED_FILE: u32 = 0o644;

/// Whether it is a device, a pipe, or a file that the shell has opened for us. Those are added to, and never replaced.
pub fn is_stream(file: &Path) -> bool {
    let names_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|it| file.starts_with(it));
    names_descriptor || file.metadata().is_ok_and(|existing| !existing.is_file() || is_stdout(&existing))
}

fn is_stdout(file: &Metadata) -> bool {
    rustix::fs::fstat(std::io::stdout()).is_ok_and(|out| (out.st_dev, out.st_ino) == (file.dev(), file.ino()))
}

fn add_to_stream(file: &Path, bytes: &[u8]) -> IoResult<()> {
    // Opened anew, it would not share the shell's position in it.
    if file.metadata().is_ok_and(|existing| is_stdout(&existing)) {
        return std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush());
    }
    File::options().append(true).open(file)?.write_all(bytes)
}

/// `new_mode` is subject to the umask.
fn replace(target: &Path, bytes: &[u8], new_mode: u32, earlier: Option<Metadata>) -> IoResult<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(UNFINISHED).permissions(Permissions::from_mode(new_mode));
    let mut new = builder.tempfile_in(target.parent().unwrap_or(target))?;
    if let Some(earlier) = earlier {
        // We may not be in its group, and some file systems have no modes.
        let _ = std::os::unix::fs::fchown(new.as_file(), None, Some(earlier.gid()));
        let _ = new.as_file().set_permissions(earlier.permissions());
    }
    new.write_all(bytes)?;
    new.as_file().sync_all()?;
    new.persist(target)?;
    Ok(())
}

/// Replaces `file` only once all of `bytes` is on disk. It keeps its mode and group.
pub fn write_whole(file: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        if is_stream(file) {
            return add_to_stream(file, bytes);
        }
        let target = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        replace(&target, bytes, 0o666, target.metadata().ok())
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}

/// The same for code that others' programs will run.
pub fn write_guarded(file: &Path, bytes: &[u8]) -> Result<()> {
    let written = std::path::absolute(file).and_then(|target| replace(&target, bytes, GUARDED_FILE, None));
    written.with_context(|| format!("cannot write {}", file.display()))
}

/// A file for its owner alone that is written bit by bit, and gets its name once it is whole.
pub fn start_private(dir: &Path) -> Result<tempfile::NamedTempFile> {
    let started = tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(dir);
    started.with_context(|| format!("cannot write to {}", dir.display()))
}

pub fn create_guarded_folder(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(GUARDED_FOLDER).create(dir);
    created.with_context(|| format!("cannot create {}", dir.display()))
}

/// Removes what a run that was killed in mid-write has left. No other may be writing to `dir`.
pub fn remove_unfinished(dir: &Path) {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(UNFINISHED)) {
        let _ = std::fs::remove_file(entry.path());
    }
}
