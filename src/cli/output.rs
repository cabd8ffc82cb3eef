//! Files that a command writes, which never take the place of a user's own unasked.

use crate::record::store;
use crate::report::is_our_output;
use crate::saving;
use anyhow::{Result, bail};
use std::io::Read;
use std::path::Path;

/// Enough to tell any report by.
const LOOKED_AT_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, clap::Args)]
pub struct Force {
    /// Replace a file that is read-only, or that memsat did not write
    #[arg(long)]
    pub force: bool,
}

impl Force {
    pub fn permits(self, file: &Path) -> Result<()> {
        let Some(existing) = file.metadata().ok().filter(|_| !self.force && !saving::is_stream(file)) else {
            return Ok(());
        };
        let mut start = Vec::new();
        let read = std::fs::File::open(file).and_then(|it| it.take(LOOKED_AT_BYTES).read_to_end(&mut start));
        let obstacle = if existing.permissions().readonly() {
            "is read-only"
        } else if store::load(file).is_ok() {
            "is a saved record"
        } else if read.is_err() || !start.is_empty() && !is_our_output(&start) {
            "exists, and memsat did not write it"
        } else {
            return Ok(());
        };
        bail!("{} {obstacle}; choose another name, or replace it with --force", file.display())
    }

    pub fn write(self, file: &Path, bytes: &[u8]) -> Result<()> {
        self.permits(file)?;
        saving::write_whole(file, bytes)
    }
}
