//! Having every process of a job load the marker library, if it can.
//!
//! The path in `LD_PRELOAD` holds `$PLATFORM`. glibc's loader fills that in, and so finds an empty library for a 32-bit
//! program. musl's does not, finds nothing, and says nothing.

use super::{LINKED, OPENED, ensure_loadable_from, stub};
use crate::machine::{Root, cache_folder};
use crate::saving::{GUARDED_FOLDER, create_guarded_folder, write_guarded};
use crate::text::stable_hash;
use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, flock};
use std::ffi::{CStr, OsStr, OsString};
use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const TEMPORARY_PREFIX: &str = "memsat-markers-";
/// What glibc calls some CPUs in place of the kernel's name.
const OTHER_PLATFORMS: &[&str] = if cfg!(target_arch = "x86_64") { &["haswell", "xeon_phi"] } else { &[] };

pub struct Preload {
    folder: PathBuf,
    /// With the lock that tells later runs that it is in use.
    _temporary: Option<(TempDir, File)>,
}

impl Preload {
    /// The libraries stay in the cache folder, which a job's other hosts often share. Failing that, they are temporary.
    pub fn new() -> Result<Self> {
        remove_abandoned(&std::env::temp_dir());
        let cached = cache_folder().map(|cache| cache.join(format!("markers-{}", stable_hash(LINKED.bytes))));
        if let Some(folder) = cached.filter(|folder| fill(folder).is_ok()) {
            return Ok(Self { folder, _temporary: None });
        }
        let mode = Permissions::from_mode(GUARDED_FOLDER);
        let temporary = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).permissions(mode).tempdir();
        let temporary = temporary.context("set TMPDIR or XDG_CACHE_HOME to a writable folder")?;
        let lock = File::open(&temporary)?;
        // A file system without locks refuses a later run's too, which then leaves the folder alone.
        let _ = flock(&lock, FlockOperation::LockExclusive);
        fill(temporary.path()).context("set TMPDIR or XDG_CACHE_HOME")?;
        Ok(Self { folder: temporary.path().into(), _temporary: Some((temporary, lock)) })
    }

    /// The variables that put the library in the place of LIKWID's.
    pub fn variables(&self) -> [(String, OsString); 2] {
        let appended = |name: &str, addition: &OsStr| {
            let parts: Vec<OsString> = std::env::var_os(name).into_iter().chain([addition.into()]).collect();
            (name.to_string(), parts.join(":".as_ref()))
        };
        let libraries = [LINKED, OPENED].map(|it| self.folder.join("$PLATFORM").join(it.name).into_os_string());
        [
            appended("LD_PRELOAD", &libraries.join(":".as_ref())),
            // A program built with AddressSanitizer refuses to start behind any preloaded library without this.
            appended("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref()),
        ]
    }
}

fn is_only_ours(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw() && it.mode() & 0o022 == 0)
}

fn fill(folder: &Path) -> Result<()> {
    let name = folder.to_str().unwrap_or(" ");
    ensure!(!name.contains([' ', ':', '$']), "LD_PRELOAD cannot name {}", folder.display());
    let platform = platform();
    // A shell that expands the variable again leaves nothing of it.
    let wide = ["", &platform].into_iter().chain(OTHER_PLATFORMS.iter().copied()).map(|platform| (platform, None));
    let empty = stub::library();
    for (platform, substitute) in wide.chain(stub::NARROW.platforms.iter().map(|&it| (it, Some(&empty[..])))) {
        let dir = folder.join(platform);
        create_guarded_folder(&dir)?;
        ensure!(is_only_ours(&dir), "others can write to {}", dir.display());
        ensure_loadable_from(&dir)?;
        for library in [LINKED, OPENED] {
            let (file, bytes) = (dir.join(library.name), substitute.unwrap_or(library.bytes));
            if !is_only_ours(&file) || std::fs::read(&file).ok().as_deref() != Some(bytes) {
                write_guarded(&file, bytes)?;
            }
        }
    }
    Ok(())
}

/// Removes the temporary folders of runs that were killed outright.
fn remove_abandoned(parent: &Path) {
    let names = Root::live().names(parent).into_iter().filter(|name| name.starts_with(TEMPORARY_PREFIX));
    // An empty one may be about to be locked.
    let is_filled = |dir: &PathBuf| dir.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    for dir in names.map(|name| parent.join(name)).filter(|dir| is_only_ours(dir) && is_filled(dir)) {
        if File::open(&dir).is_ok_and(|lock| flock(&lock, FlockOperation::NonBlockingLockExclusive).is_ok()) {
            let _ = std::fs::remove_dir_all(&dir);
        }
    }
}

/// The kernel's name for this kind of CPU.
fn platform() -> String {
    // SAFETY: the entry is absent, or points to a string that lives as long as the process.
    let name =
        unsafe { (libc::getauxval(libc::AT_PLATFORM) as *const libc::c_char).as_ref().map(|it| CStr::from_ptr(it)) };
    name.unwrap_or_default().to_string_lossy().into()
}
