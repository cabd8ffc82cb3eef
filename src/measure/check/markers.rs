//! The embedded marker library: writing it out, and having an application load it.

use crate::record::store::write_whole;
use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/markers.so"));
/// Its soname: a preloaded copy then also serves a program that was linked to it.
const LIBRARY_NAME: &str = "libmemsat-markers.so";
const HEADER: &str = include_str!("../../../markers/likwid-marker.h");
const FORTRAN_MODULE: &str = include_str!("../../../markers/likwid.f90");

fn write_library(dir: &Path) -> Result<PathBuf> {
    let noexec = statvfs(dir).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC));
    ensure!(!noexec, "{} is mounted noexec, so no library can be loaded from it; choose another folder", dir.display());
    write_whole(&dir.join(LIBRARY_NAME), LIBRARY)?;
    Ok(dir.join(LIBRARY_NAME))
}

/// Writes `include/` and `lib/` to build against.
pub fn install(dir: &Path) -> Result<()> {
    let (include, lib) = (dir.join("include"), dir.join("lib"));
    let is_ours = |file: &Path| std::fs::read_to_string(file).is_ok_and(|text| text.contains("memsat"));
    let link = lib.join("liblikwid.so");
    let headers = [("likwid-marker.h", HEADER), ("likwid.h", HEADER), ("likwid.f90", FORTRAN_MODULE)];
    let foreign_header = headers.iter().any(|(name, _)| include.join(name).exists() && !is_ours(&include.join(name)));
    let link_is_ours = link.read_link().is_ok_and(|target| target == Path::new(LIBRARY_NAME));
    ensure!(
        !foreign_header && (link_is_ours || !link.exists()),
        "{} holds LIKWID's own files; choose another folder",
        dir.display()
    );
    for folder in [&include, &lib] {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    write_library(&lib)?;
    if !link_is_ours {
        std::os::unix::fs::symlink(LIBRARY_NAME, &link).with_context(|| format!("cannot create {}", link.display()))?;
    }
    headers.iter().try_for_each(|(name, text)| write_whole(&include.join(name), text.as_bytes()))
}

/// A copy of the library for one run, removed with the folder.
pub fn stage() -> Result<(TempDir, PathBuf)> {
    let stage_in = |parent: &Path| {
        std::fs::create_dir_all(parent)?;
        let dir = tempfile::Builder::new().prefix("memsat-").tempdir_in(parent)?;
        ensure!(
            !dir.path().to_string_lossy().contains([' ', ':']),
            "LD_PRELOAD cannot name a path with a space or colon"
        );
        let library = write_library(dir.path())?;
        anyhow::Ok((dir, library))
    };
    stage_in(&std::env::temp_dir()).or_else(|error| {
        let cache = crate::machine::cache_folder().and_then(|folder| stage_in(&folder).ok());
        cache.ok_or_else(|| anyhow!("{error:#} (set TMPDIR)"))
    })
}

/// The variables that make an application's markers, ours or LIKWID's, report to `board`.
pub fn environment(library: &Path, board: &Path, rank: u32) -> Vec<(String, OsString)> {
    let appended = |name: &str, addition: &std::ffi::OsStr| {
        let parts: Vec<OsString> = std::env::var_os(name).into_iter().chain([addition.into()]).collect();
        (name.to_string(), parts.join(":".as_ref()))
    };
    vec![
        appended("LD_PRELOAD", library.as_ref()),
        // A program built with AddressSanitizer refuses to start behind any preloaded library without this.
        appended("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref()),
        (super::regions::board::BOARD_VARIABLE.into(), board.into()),
        (super::regions::board::RANK_VARIABLE.into(), rank.to_string().into()),
    ]
}
