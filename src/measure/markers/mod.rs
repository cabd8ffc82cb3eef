//! memsat's side of the marker library: writing it out, having an application load it, and the board that they share.

#[path = "../../../markers/board.rs"]
pub mod board;
mod demand;
mod install;
mod membership;
mod preload;
mod segment;
mod stub;

pub use demand::uses_markers;
pub use install::{SOURCES, install_library};
pub use preload::Preload;
pub use segment::{SharedBoard, board_variables};

/// By their sonames: a preloaded copy also serves a program that was linked to that name, or opens it.
const LINKED: Library =
    Library { name: "libmemsat-markers.so", bytes: include_bytes!(concat!(env!("OUT_DIR"), "/libmemsat-markers.so")) };
const OPENED: Library =
    Library { name: "liblikwid.so", bytes: include_bytes!(concat!(env!("OUT_DIR"), "/liblikwid.so")) };

struct Library {
    name: &'static str,
    bytes: &'static [u8],
}

fn ensure_loadable_from(dir: &std::path::Path) -> anyhow::Result<()> {
    let noexec = rustix::fs::statvfs(dir).is_ok_and(|it| it.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC));
    anyhow::ensure!(
        !noexec,
        "{} is mounted noexec, so no library can be loaded from it; choose another folder",
        dir.display()
    );
    Ok(())
}
