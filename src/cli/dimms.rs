//! Options that give the memory's peak where udev has no table.

use super::values;
use crate::import;
use crate::record::{DimmSource, Dimms, Machine};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct DimmArgs {
    /// Take the DIMMs from this saved output of `sudo dmidecode` [default: udev's copy of the table]
    #[arg(long, value_name = "FILE")]
    dimms: Option<PathBuf>,
    /// The whole node's theoretical peak, in place of the DIMMs': 409.6GB/s, or 16x3200 for channels and MT/s
    #[arg(long, value_name = "RATE", value_parser = values::peak, conflicts_with = "dimms")]
    peak: Option<f64>,
}

impl DimmArgs {
    pub fn apply(&self, machine: &mut Machine) -> Result<()> {
        if let Some(file) = &self.dimms {
            let edac = machine.dimms.take().map(|dimms| dimms.edac).unwrap_or_default();
            machine.dimms = Some(Dimms { edac, ..import::dimm_table(file)? });
        } else if self.peak.is_some() {
            machine.dimms = Some(Dimms { source: DimmSource::Typed, typed_gbs: self.peak, ..Dimms::default() });
        }
        Ok(())
    }
}
