//! The memory modules and their peak.

use crate::record::{DimmRemark, NoPeak};
use crate::text::{count, gbs, size};
use std::fmt::{Display, Formatter, Result};

const TYPE_IT: &str = "Give the data sheet's figure for the whole node with --peak";

impl Display for NoPeak {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::NoTable => write!(
                out,
                "udev has no table of the DIMMs here. Save `sudo dmidecode` for --dimms, or give the figure with --peak"
            ),
            Self::VirtualMachine => write!(out, "a virtual machine's DIMMs are invented"),
            Self::CutOff => write!(out, "the table lists fewer slots than it announces. Save all of `sudo dmidecode`"),
            Self::OtherMachine { cpu, sockets } => {
                write!(out, "the table is of another machine, with {sockets} × {}", cpu.as_deref().unwrap_or("CPU"))
            }
            Self::Incomplete => {
                write!(out, "the table lists less memory, or fewer sockets, than the node has. {TYPE_IT}")
            }
            Self::Unsupported => write!(
                out,
                "the table does not show one kind of DDR3 to DDR5 or LPDDR, straight on the CPU's channels. {TYPE_IT}"
            ),
            Self::Speed => write!(out, "the table's configured speed is missing, or may be the clock's. {TYPE_IT}"),
            Self::Width => write!(out, "the table's data widths do not add up to whole channels. {TYPE_IT}"),
            Self::Channels { cpu_known: true } => {
                write!(out, "the slots' names do not tell which of them share a channel. {TYPE_IT}")
            }
            Self::Channels { cpu_known: false } => write!(
                out,
                "the slots' names do not tell which of them share a channel, and the CPU is not named or not known. If the file lacks the processors, save all of `sudo dmidecode`; or give the figure with --peak"
            ),
            Self::Beaten { peak_gbs, measured_gbs } => write!(
                out,
                "a socket moves {}, so {} cannot be its peak. {TYPE_IT}",
                gbs(*measured_gbs),
                gbs(*peak_gbs)
            ),
        }
    }
}

impl Display for DimmRemark {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::EmptyChannels { socket, filled, possible } => write!(
                out,
                "Socket {socket} has DIMMs on only {filled} of its {possible} channels; all of them would give {:.2} times the peak.",
                *possible as f64 / *filled as f64
            ),
            Self::UnevenChannels { socket, least_bytes, most_bytes } => write!(
                out,
                "Socket {socket}'s channels are filled unevenly, with {} to {}, so a part of its memory is spread over fewer of them.",
                size(*least_bytes),
                size(*most_bytes)
            ),
            Self::BelowRated { configured_mts, rated_mts } => write!(
                out,
                "The memory runs at {configured_mts} MT/s, under its rated {rated_mts}: the CPU's limit, a second DIMM on a channel, or a BIOS setting."
            ),
            Self::RatedSpeedTaken => {
                write!(out, "The table has no configured speed, so this takes the rated one, which the CPU supports.")
            }
            Self::Persistent { modules } => {
                write!(out, "It leaves out {} of persistent memory.", count(*modules, "module"))
            }
        }
    }
}
