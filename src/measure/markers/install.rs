//! The header, the Fortran module and the library, to build against.

use super::{LINKED, ensure_loadable_from};
use crate::saving::{create_guarded_folder, write_guarded};
use anyhow::{Context, Result, ensure};
use std::path::Path;

const HEADER: &str = include_str!("../../../markers/likwid-marker.h");
const FORTRAN_MODULE: &str = include_str!("../../../markers/likwid.f90");

/// Writes `include/` and `lib/`.
pub fn install(dir: &Path) -> Result<()> {
    let (include, lib) = (dir.join("include"), dir.join("lib"));
    let is_ours = |file: &Path| std::fs::read_to_string(file).is_ok_and(|text| text.contains("memsat"));
    let link = lib.join("liblikwid.so");
    let headers = [("likwid-marker.h", HEADER), ("likwid.h", HEADER), ("likwid.f90", FORTRAN_MODULE)];
    let foreign_header = headers.iter().any(|(name, _)| include.join(name).exists() && !is_ours(&include.join(name)));
    let link_is_ours = link.read_link().is_ok_and(|target| target == Path::new(LINKED.name));
    ensure!(
        !foreign_header && (link_is_ours || !link.exists()),
        "{} holds LIKWID's own files; choose another folder",
        dir.display()
    );
    for folder in [&include, &lib] {
        create_guarded_folder(folder)?;
    }
    ensure_loadable_from(&lib)?;
    write_guarded(&lib.join(LINKED.name), LINKED.bytes)?;
    if !link_is_ours {
        std::os::unix::fs::symlink(LINKED.name, &link).with_context(|| format!("cannot create {}", link.display()))?;
    }
    headers.iter().try_for_each(|(name, text)| write_guarded(&include.join(name), text.as_bytes()))
}
