//! The board, in System V shared memory that is marked for removal at once.
//!
//! Linux lets processes attach it even so, and frees it with the last of them. So no signal can leave it behind, and no
//! limit on files applies.

use super::board::{BOARD_VARIABLE, Board, RANK_VARIABLE};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::sync::atomic::Ordering::Relaxed;

/// The variables that tell the library, however it was loaded, where to report.
pub fn board_variables(address: &str, rank: u32) -> [(String, OsString); 2] {
    [(BOARD_VARIABLE, address.into()), (RANK_VARIABLE, rank.to_string().into())]
        .map(|(name, value)| (name.to_string_lossy().into(), value))
}

pub struct SharedBoard {
    id: i32,
    pub board: &'static Board,
}

impl SharedBoard {
    pub fn new() -> Result<Self> {
        // SAFETY: a new segment has the board's size and a page's alignment, any bits make valid atomics, and it is
        // never detached.
        let shared = unsafe {
            let id = libc::shmget(libc::IPC_PRIVATE, size_of::<Board>(), libc::IPC_CREAT | 0o600);
            let address = if id < 0 { usize::MAX as *mut _ } else { libc::shmat(id, std::ptr::null(), 0) };
            let error = std::io::Error::last_os_error();
            libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
            if address as isize == -1 { Err(error) } else { Ok(Self { id, board: &*address.cast() }) }
        };
        let shared = shared.context("the kernel gives no System V shared memory for the regions")?;
        shared.board.token.store(fastrand::u64(1..), Relaxed);
        Ok(shared)
    }

    /// What tells the library where it is.
    pub fn address(&self) -> String {
        format!("{}:{}", self.id, self.board.token.load(Relaxed))
    }

    pub fn regions(&self) -> Box<dyn memsat_profiler::Regions> {
        Box::new(super::membership::MarkedRegions(self.board))
    }

    pub fn has_dropped_regions(&self) -> bool {
        self.board.dropped.load(Relaxed) > 0
    }
}
