//! The one data model. Whatever memsat shows is a function of a [`Record`].
//!
//! The doc comments here become the JSON Schema. Rates are in GB/s of 10^9 bytes; `None` is "not measured".

mod bandwidth;
mod check;
mod counters;
mod cpuset;
pub mod curves;
mod declare;
mod dimms;
mod domain;
mod findings;
mod gains;
mod gpu;
mod health;
mod log_findings;
pub mod logs;
mod machine;
mod placement;
mod profile;
pub mod raw_samples;
mod renumbering;
mod roofline;
mod sampling;
mod setting;
pub mod store;
mod summary;
pub mod timeline;

pub use bandwidth::*;
pub use check::*;
pub use counters::*;
pub use cpuset::CpuSet;
pub use dimms::*;
pub use domain::Domain;
pub use findings::*;
pub use gains::*;
pub use gpu::*;
pub use health::*;
pub use machine::*;
pub use placement::{FillOrder, deal};
pub use profile::*;
pub use roofline::*;
pub use sampling::*;
pub use setting::{Hardware, Setting};
pub use summary::*;

use declare::data;
use serde::Serialize;

/// The format that this version writes.
pub const FORMAT: u32 = 1;

data! {
    /// What one memsat command measured on one node. Rates are in GB/s of 10^9 bytes; null is "not measured".
    #[cfg_attr(test, schemars(extend("required" = ["format", "machine"])))]
    pub struct Record {
        pub format: u32,
        /// The version of memsat that wrote it.
        pub version: String,
        /// UTC, as in RFC 3339.
        pub created: String,
        /// False if the run was interrupted or failed part-way.
        pub complete: bool,
        /// The name of the model, if this is a modelled node and no measurement.
        pub model: Option<String>,
        pub summary: Summary,
        pub machine: Machine,
        pub peak: Peak,
        pub counters: Counters,
        /// The arrays of each NUMA domain, and where their pages landed.
        pub buffers: Vec<Buffer>,
        /// The reference of each NUMA domain, each socket and the node, from a tuned variant of STREAM.
        pub stream: Vec<Reference>,
        pub sweeps: Vec<Sweep>,
        pub sizes: Option<SizeCurve>,
        pub roofs: Option<Roofs>,
        pub latency: Option<Latency>,
        pub numa_matrix: Vec<NumaCell>,
        pub cores: Vec<CoreResult>,
        pub gpus: Vec<Gpu>,
        /// Those that fall short of another of their kind on this node.
        pub slow_gpus: Vec<Worded<SlowGpu>>,
        /// In a full run: why a GPU or a driver that is there gave no device to measure.
        pub gpu_failure: Option<GpuFailure>,
        pub check: Option<Check>,
        pub health: Option<Health>,
        /// What else went on during the whole run.
        pub load: Option<Load>,
        /// Where the time went, and the effort that it allowed.
        pub steps: Vec<StepTaken>,
        pub warnings: Vec<Warning>,
    }
}

impl Record {
    /// An empty record, dated now.
    pub fn new(machine: Machine) -> Self {
        let created = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
        Self { format: FORMAT, version: env!("CARGO_PKG_VERSION").into(), created, machine, ..Self::default() }
    }

    pub fn reference(&self, domain: Domain) -> Option<&Reference> {
        self.stream.iter().find(|reference| reference.domain == domain)
    }

    /// The same, unless it has a flaw or was adopted from other hardware.
    pub fn fit_reference(&self, domain: Domain) -> Option<&Reference> {
        let is_foreign = self.check.iter().flat_map(|check| &check.reference).any(|origin| origin.foreign);
        self.reference(domain).filter(|reference| reference.flaws.is_empty() && !is_foreign)
    }

    /// Of the whole node, with its better kind of stores.
    pub fn best_triad_gbs(&self) -> Option<f64> {
        Some(self.reference(Domain::Node)?.best("triad")?.best_gbs)
    }

    /// Of its references and sweeps.
    pub fn timings(&self) -> impl Iterator<Item = &Timing> + Clone {
        let sweeps = self.sweeps.iter().flat_map(|sweep| &sweep.points).map(|point| &point.timing);
        self.stream.iter().flat_map(Reference::timings).chain(sweeps)
    }

    /// The NUMA matrix, in which the longer measurement of one domain's idle latency stands for the brief one.
    pub fn numa_cells(&self) -> Vec<NumaCell> {
        let cell = |cell: &NumaCell| {
            let is_its_own =
                |it: &&Latency| it.domain == Domain::Numa(cell.cpu_node) && cell.cpu_node == cell.memory_node;
            let idle_ns = self.latency.as_ref().filter(is_its_own).map(|latency| latency.idle_ns);
            NumaCell { latency_ns: idle_ns.or(cell.latency_ns), ..cell.clone() }
        };
        self.numa_matrix.iter().map(cell).collect()
    }

    /// Whether a CPU quota keeps the allowed cores from all working at once.
    pub fn is_throttled(&self) -> bool {
        let topology = &self.machine.topology;
        let is_short = |cores: f64| cores < topology.cores_in(&topology.allowed) as f64;
        self.machine.settings.cpu_quota.is_some_and(is_short) || self.load.is_some_and(|load| load.throttled)
    }

    pub fn warns_of(&self, kind: WarningKind) -> bool {
        self.warnings.iter().any(|warning| warning.kind == kind)
    }
}

/// The word that stands for an enum value in JSON.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}

/// The JSON Schema of the record. Only the tests derive it, since that would add a tenth to every build.
pub const SCHEMA: &str = include_str!("../../docs/record.schema.json");

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_the_one_that_the_types_give() {
        let generator = schemars::generate::SchemaSettings::draft2020_12().into_generator();
        let derived = serde_json::to_string_pretty(&generator.into_root_schema_for::<super::Record>()).unwrap() + "\n";
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            return std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/record.schema.json"), derived).unwrap();
        }
        assert!(derived == super::SCHEMA, "`UPDATE_SNAPSHOTS=1 cargo test` rewrites it");
    }
}
