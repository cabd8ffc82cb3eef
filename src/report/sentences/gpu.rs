//! GPUs: why one gave no figures, why one is odd, and how a PETSc log stands to one.

use crate::record::logs::{GpuFill, GpuRate};
use crate::record::{GpuFailure, GpuFault, SlowGpu};
use crate::text::{count, gbs, number, percent, size, volume};
use crate::thresholds::CHEAP_LAUNCH;
use std::fmt::{Display, Formatter, Result};

/// A clause.
impl Display for GpuFailure {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::StaticBinary => {
                write!(out, "a static memsat cannot load a GPU's driver; use one from `cargo install`")
            }
            Self::NoDriver => write!(
                out,
                "there is no OpenCL driver; a GPU needs libOpenCL.so.1, and its vendor's file in /etc/OpenCL/vendors"
            ),
            Self::NoDevice => write!(out, "OpenCL shows no GPU; in a batch job, ask for one"),
            Self::NoDoubles => write!(out, "it has no double precision, which the kernels need"),
            Self::ShortOfMemory { needed_bytes } => {
                write!(out, "it is short of memory: arrays well beyond its cache need {} free", size(*needed_bytes))
            }
            Self::WrongResult { kernel } => write!(out, "its {kernel} gave wrong results, so it gets no figures"),
            Self::Refused { call, code } => write!(out, "the driver failed in {call} with OpenCL error {code}"),
            Self::Hung { seconds } => write!(out, "the driver did not answer for {seconds} s, and was stopped"),
            Self::Crashed { detail } => write!(out, "the driver crashed ({detail})"),
            Self::Interrupted => write!(out, "the run was interrupted"),
        }
    }
}

impl Display for SlowGpu {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(out, "GPU {} ({}) ", self.device, self.name)?;
        match self.fault {
            GpuFault::Memory(share) => write!(
                out,
                "reaches {} of the best triad of its kind: check its memory clock, cooling and other users",
                percent(share)
            ),
            GpuFault::Link(share) => write!(
                out,
                "transfers at {} of the best of its kind: check the width and speed of its link",
                percent(share)
            ),
            GpuFault::Failed => write!(out, "gave no figures, where others of its kind did"),
        }
    }
}

impl Display for GpuRate {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let range = |words: fn(f64) -> String, over: f64| match self.gbs.map(|gbs| words(gbs / over)) {
            [low, high] if low == high => low,
            [low, high] => format!("{low} to {high}"),
        };
        write!(
            out,
            "While the GPUs work on {}, they move {} GB/s in all, computed from their flop rate",
            self.event,
            range(number, 1.0)
        )?;
        if let Some((gpus, each)) = self.reference {
            write!(
                out,
                ": {} of {} at {}",
                range(percent, gpus as f64 * each),
                count(gpus as usize, "GPU"),
                gbs(each)
            )?;
        }
        out.write_str(match self.fill {
            GpuFill::NoReference => ". To judge that, give --reference a record of `memsat gpu`, or a BabelStream log.",
            GpuFill::GpusUnknown => ". The log does not say how many GPUs ran; give --gpus.",
            GpuFill::Above => ". Their caches serve part of it, ranks take turns on a GPU, or there were more GPUs.",
            GpuFill::Saturated => ". Do not expect better.",
            GpuFill::Perhaps => ". That may be their limit; the log does not give the bytes for each flop.",
            GpuFill::CallsTooSmall => ". Expect better from a larger problem for each rank.",
            GpuFill::Below => ". Expect better: check for other work on the GPUs, and for their clocks.",
        })?;
        let Some([half, cheap]) = self.sizes.map(|sizes| sizes.map(|bytes| bytes as f64)) else { return Ok(()) };
        write!(out, " One call moves {} on a rank", volume(self.call_bytes))?;
        if let Some(bytes) = self.vector_bytes {
            write!(out, ", on vectors of {}", volume(bytes))?;
        }
        write!(
            out,
            ". The reference reaches half its bandwidth at {}, and a launch costs under {} from {}",
            volume(half),
            percent(CHEAP_LAUNCH),
            volume(cheap)
        )?;
        if cheap > self.call_bytes {
            write!(out, ", which is {} times as much", number(cheap / self.call_bytes))?;
        }
        write!(out, ".")
    }
}
