//! One PMU in sysfs, and the packing of `term=value` lists into its config words.

use crate::machine::Root;
use crate::record::CpuSet;
use anyhow::{Context, Result, bail, ensure};

const DEVICES: &str = "sys/bus/event_source/devices";
const WORDS: [&str; 3] = ["config", "config1", "config2"];
const TERMS_LIMIT: usize = 1024;

pub struct Pmu<'a> {
    root: &'a Root,
    pub name: String,
    /// For `perf_event_attr.type`.
    pub kind: u32,
}

pub fn parse_number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

impl<'a> Pmu<'a> {
    pub fn all(root: &'a Root) -> Vec<Self> {
        let pmu = |name: String| Some(Self { root, kind: root.value(format!("{DEVICES}/{name}/type"))?, name });
        root.names(DEVICES).into_iter().filter_map(pmu).collect()
    }

    fn file(&self, name: &str) -> Option<String> {
        self.root.text(format!("{DEVICES}/{}/{name}", self.name))
    }

    /// Reads every file, so that a snapshot has what a new platform's row would need.
    pub fn read_all_files(&self) {
        for folder in ["", "format/", "events/"] {
            for name in self.root.names(format!("{DEVICES}/{}/{folder}", self.name)) {
                self.file(&format!("{folder}{name}"));
            }
        }
    }

    /// One CPU for each hardware instance. An open on any other is redirected to these, and would count twice.
    pub fn instances(&self) -> Option<CpuSet> {
        self.file("cpumask")?.parse().ok()
    }

    /// The CPUs that a core PMU covers.
    pub fn cpus(&self) -> Option<CpuSet> {
        self.file("cpus")?.parse().ok()
    }

    pub fn aliases(&self) -> Vec<String> {
        self.root
            .names(format!("{DEVICES}/{}/events", self.name))
            .into_iter()
            .filter(|name| !name.contains('.'))
            .collect()
    }

    pub fn scale(&self, alias: &str) -> Option<f64> {
        self.file(&format!("events/{alias}.scale"))?.parse().ok().filter(|scale: &f64| scale.is_normal())
    }

    /// The bytes in one count of an alias, if its scale and unit say.
    pub fn bytes_per_count(&self, alias: &str) -> Option<f64> {
        let unit = self.file(&format!("events/{alias}.unit"))?;
        let unit = if unit.eq_ignore_ascii_case("bytes") {
            1
        } else {
            format!("1{unit}").parse::<bytesize::ByteSize>().ok()?.0
        };
        Some(self.scale(alias).unwrap_or(1.0) * unit as f64)
    }

    /// Packs terms such as `event=0x04,umask=0x0f`, among which may be the names of the PMU's own events.
    pub fn encode(&self, terms: &str) -> Result<[u64; 3]> {
        ensure!(terms.len() <= TERMS_LIMIT, "an event is over the limit of {TERMS_LIMIT} characters");
        let is_name = |term: &str| term.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
        let expand =
            |term: &str| is_name(term).then(|| self.file(&format!("events/{term}"))).flatten().unwrap_or(term.into());
        let expanded = terms.split(',').map(str::trim).map(expand).collect::<Vec<_>>().join(",");
        let pairs = expanded.split(',').map(|term| term.split_once('=').unwrap_or((term, "1")));
        let pairs: Vec<_> = pairs.map(|(name, value)| (name.trim(), value.trim())).take(TERMS_LIMIT).collect();
        let mut config = [0; 3];
        for &(name, value) in &pairs {
            if name == "name" || value == "?" && pairs.iter().any(|&(other, given)| other == name && given != "?") {
                continue;
            }
            let value = parse_number(value).with_context(|| format!("'{name}' needs a number, not '{value}'"))?;
            match (is_name(name).then(|| self.file(&format!("format/{name}"))).flatten(), WORDS.contains(&name)) {
                (Some(format), _) => {
                    place(&mut config, &format, value).with_context(|| format!("{name}={value:#x}"))?
                }
                (None, true) => place(&mut config, &format!("{name}:0-63"), value)?,
                (None, false) => bail!("{0} has no field or event '{name}'; see /{DEVICES}/{0}", self.name),
            }
        }
        Ok(config)
    }
}

/// Puts `value` into a field such as `config:0-7,32-35`, its lowest bits first.
fn place(config: &mut [u64; 3], format: &str, mut value: u64) -> Result<()> {
    let unknown = || format!("cannot use the field layout '{format:.60}'");
    let (word, bits) = format.split_once(':').with_context(unknown)?;
    let word = &mut config[WORDS.iter().position(|&name| name == word).with_context(unknown)?];
    for bit in bits.parse::<CpuSet>().with_context(unknown)?.iter() {
        ensure!(bit < 64, unknown());
        *word = *word & !(1 << bit) | (value & 1) << bit;
        value >>= 1;
    }
    ensure!(value == 0, "the value does not fit the field {format}");
    Ok(())
}
