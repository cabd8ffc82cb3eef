//! A GPU, or another device that OpenCL drives.

use super::CpuSet;
use super::declare::data;
use serde::{Deserialize, Serialize};

data! {
    /// Rates are from the shortest sample, in STREAM's counting. A device with a `failure` has none.
    pub struct Gpu {
        /// Its number for `--device`.
        pub device: usize,
        pub name: String,
        /// False for a CPU or another kind of device, which is measured only on request.
        pub is_gpu: bool,
        pub platform: String,
        pub driver: String,
        pub compute_units: u32,
        pub memory_bytes: u64,
        /// The NUMA node that its link is attached to.
        pub numa_node: Option<u32>,
        /// The CPUs near it that drove it. Null if its place is unknown, or no CPU on its socket was allowed.
        pub host_cpus: Option<CpuSet>,
        /// Of each of the three arrays.
        pub array_bytes: u64,
        pub failure: Option<GpuFailure>,
        pub triad_gbs: Option<f64>,
        /// An empty kernel's share of a long run of launches.
        pub launch_us: Option<f64>,
        /// An empty kernel's launch, and the wait for its end.
        pub launch_wait_us: Option<f64>,
        /// The bytes of triad's three arrays together at which one launch with its wait reaches half of `triad_gbs`.
        pub half_bandwidth_bytes: Option<u64>,
        /// The same, from which the launch and the wait take under 5% of the time.
        pub cheap_launch_bytes: Option<u64>,
        /// `copy`, `triad` and `dot`; the driver's own `device_copy`; the transfers `to_device` and `to_host`.
        pub kernels: Vec<GpuKernel>,
        /// Triad on growing arrays, timed by the host from the launch to the end of the wait.
        pub sizes: Vec<GpuSize>,
        pub launch_seconds: Vec<f64>,
        pub launch_wait_seconds: Vec<f64>,
    }

    pub struct GpuKernel {
        pub name: String,
        pub best_gbs: f64,
        /// The samples' robust standard deviation over their median.
        pub spread: Option<f64>,
        /// Null for what the driver does itself.
        pub variant: Option<GpuVariant>,
        /// That one run reads and writes.
        pub bytes: u64,
        /// By the device's own events.
        pub seconds: Vec<f64>,
    }

    /// The code that won a kernel's trial.
    #[derive(Copy)]
    pub struct GpuVariant {
        /// Doubles in a vector.
        pub width: usize,
        /// Work items in a group.
        pub group: usize,
        pub nontemporal: bool,
    }

    pub struct GpuSize {
        /// Of the three arrays together.
        pub bytes: u64,
        /// From the median sample.
        pub gbs: f64,
        pub seconds: Vec<f64>,
    }
}

/// Why a device, or the node, gave no figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum GpuFailure {
    StaticBinary,
    NoDriver,
    NoDevice,
    NoDoubles,
    ShortOfMemory {
        needed_bytes: u64,
    },
    WrongResult {
        kernel: String,
    },
    /// An OpenCL call returned an error code.
    Refused {
        call: String,
        code: i32,
    },
    Hung {
        seconds: f64,
    },
    Crashed {
        detail: String,
    },
    Interrupted,
}

impl GpuFailure {
    /// Whether OpenCL merely offers no GPU, as in a job that was given none.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::StaticBinary | Self::NoDriver | Self::NoDevice)
    }
}

impl Gpu {
    pub fn gbs(&self, kernel: &str) -> Option<f64> {
        self.kernels.iter().find(|own| own.name == kernel).map(|own| own.best_gbs)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlowGpu {
    pub device: usize,
    pub name: String,
    pub fault: GpuFault,
}

/// With its share of the best of its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GpuFault {
    Memory(f64),
    Link(f64),
    /// It gave no figures, where others of its kind did.
    Failed,
}
