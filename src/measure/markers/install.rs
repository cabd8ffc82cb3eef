//! The header, the Fortran module and the library, to build against.

use super::{LINKED, ensure_loadable_from};
use crate::saving::{create_guarded_folder, write_guarded};
use anyhow::{Context, Result, ensure};
use std::path::Path;

const HEADER: &str = include_str!("../../../markers/likwid-marker.h");
const FORTRAN_MODULE: &str = include_str!("../../../markers/likwid.f90");

/// The files of `include/`, each with its text.
pub const SOURCES: [(&str, &str); 3] =
    [("likwid-marker.h", HEADER), ("likwid.h", HEADER), ("likwid.f90", FORTRAN_MODULE)];

/// Writes `lib/`.
pub fn install_library(dir: &Path) -> Result<()> {
    let lib = dir.join("lib");
    let link = lib.join("liblikwid.so");
    let link_is_ours = link.read_link().is_ok_and(|target| target == Path::new(LINKED.name));
    ensure!(link_is_ours || !link.exists(), "{} holds LIKWID's own files; choose another folder", dir.display());
    create_guarded_folder(&lib)?;
    ensure_loadable_from(&lib)?;
    write_guarded(&lib.join(LINKED.name), LINKED.bytes)?;
    if !link_is_ours {
        std::os::unix::fs::symlink(LINKED.name, &link).with_context(|| format!("cannot create {}", link.display()))?;
    }
    Ok(())
}
