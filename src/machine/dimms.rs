//! The firmware's table of memory modules, from udev's copy or from `dmidecode`'s text, and EDAC's view of them.

use super::{Root, identity};
use crate::record::{DimmSource, Dimms, Slot};
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const UDEV_FILE: &str = "run/udev/data/+dmi:id";
const EDAC: &str = "sys/devices/system/edac/mc";
/// Twice what the largest servers have.
const MOST_SLOTS: usize = 1536;
/// Of udev's keys. The others hold serial numbers, or may.
const KEPT_KEYS: [&str; 10] = [
    "size",
    "present",
    "locator",
    "bank locator",
    "type",
    "type detail",
    "data width",
    "speed mts",
    "configured speed mts",
    "memory technology",
];
const HYPERVISORS: &str = r"(?i)\b(qemu|kvm|vmware|xen|bochs|innotek|virtualbox|parallels|bhyve|openstack|red hat|virtual machine|google compute engine)\b";
/// Flash chips are listed as memory devices too, and CXL memory is on no channel.
const NO_DIMM: [&str; 4] = ["flash", "rom", "eeprom", "feprom"];

/// Whether the firmware's name for a maker or a product is that of a hypervisor.
pub fn is_hypervisor(name: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(HYPERVISORS).expect("the pattern is valid"));
    PATTERN.is_match(name)
}

/// One structure of the table, with its keys in lower case.
#[derive(Default)]
struct Entry(BTreeMap<String, String>);

impl Entry {
    fn text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    fn number(&self, keys: &[&str]) -> Option<u32> {
        keys.iter().find_map(|key| self.text(key).split(' ').next()?.parse().ok()).filter(|&number| number > 0)
    }

    /// Every version of dmidecode means binary units, whatever it writes. udev gives bytes.
    fn bytes(&self) -> u64 {
        let size = self.text("size").to_lowercase();
        let (digits, unit) = size.split_at(size.find(|it: char| !it.is_ascii_digit()).unwrap_or(size.len()));
        let power = unit.trim().chars().next().and_then(|prefix| "kmgt".find(prefix)).map_or(0, |index| index + 1);
        digits.parse::<u64>().map_or(0, |count| count.saturating_mul(1 << (10 * power)).min(1 << 48))
    }

    fn slot(&self) -> Option<Slot> {
        let name = |key| self.text(key).chars().take(64).collect::<String>();
        let traits = ["type", "type detail", "memory technology"].map(|key| self.text(key)).join(" ").to_lowercase();
        let is_cxl = (name("locator") + &name("bank locator")).to_lowercase().contains("cxl");
        (!is_cxl && !NO_DIMM.contains(&self.text("type").to_lowercase().as_str())).then(|| Slot {
            locator: name("locator"),
            bank: name("bank locator"),
            bytes: self.bytes(),
            kind: name("type").to_uppercase(),
            persistent: ["non-volatile", "persistent"].iter().any(|word| traits.contains(word)),
            width_bits: self.number(&["data width"]),
            rated_mts: self.number(&["speed", "speed mts"]),
            configured_mts: self.number(&["configured memory speed", "configured clock speed", "configured speed mts"]),
        })
    }
}

fn table(devices: &[&Entry], announced: usize) -> Option<Dimms> {
    let slots = Vec::from_iter(devices.iter().take(MOST_SLOTS).filter_map(|device| device.slot()));
    let cut_off = devices.len() < announced || devices.len() > MOST_SLOTS;
    (!slots.is_empty()).then_some(Dimms { slots, cut_off, ..Dimms::default() })
}

/// The device's number, the key and the value of a line such as `E:MEMORY_DEVICE_3_SIZE=17179869184`.
fn udev_field(line: &str) -> Option<(usize, String, &str)> {
    let (name, value) = line.split_once('=')?;
    let name = name.to_lowercase();
    let (number, key) = name.split_once("memory_device_")?.1.split_once('_')?;
    let key = key.trim().replace('_', " ");
    KEPT_KEYS.contains(&key.as_str()).then_some((number.parse().ok()?, key, value.trim()))
}

fn udev_count(line: &str) -> Option<usize> {
    line.to_lowercase().split_once("memory_array_num_devices=")?.1.trim().parse().ok()
}

/// Whether a snapshot needs this line of udev's file.
pub fn is_needed(line: &str) -> bool {
    udev_field(line).is_some() || udev_count(line).is_some()
}

fn from_udev<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Option<Dimms> {
    let mut devices: BTreeMap<usize, Entry> = BTreeMap::new();
    for (number, key, value) in lines.clone().filter_map(udev_field).filter(|field| field.0 <= MOST_SLOTS) {
        devices.entry(number).or_default().0.insert(key, value.into());
    }
    table(&Vec::from_iter(devices.values()), lines.filter_map(udev_count).last().unwrap_or(0))
}

fn from_dmidecode<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Dimms> {
    const TITLES: [&str; 4] = ["memory device", "physical memory array", "processor information", "system information"];
    let (mut entries, mut is_wanted, mut names_hypervisor) = (Vec::<(&str, Entry)>::new(), false, false);
    let mut inactive = 0;
    for line in lines {
        let lower = line.to_lowercase();
        names_hypervisor |= lower == "system is a virtual machine";
        // A slot that is switched off is listed without its fields.
        inactive += usize::from(lower == "inactive");
        if let Some(title) = TITLES.into_iter().find(|&title| title == lower) {
            is_wanted = entries.len() < 2 * MOST_SLOTS;
            entries.extend(is_wanted.then(|| (title, Entry::default())));
        } else if lower.starts_with("handle ") {
            is_wanted = false;
        } else if let Some(((key, value), (_, entry))) = line.split_once(':').zip(entries.last_mut())
            && is_wanted
            && entry.0.len() < 64
        {
            entry.0.entry(key.trim().to_lowercase()).or_insert_with(|| value.trim().into());
        }
    }
    let all = |title: usize| entries.iter().filter(move |entry| entry.0 == TITLES[title]).map(|entry| &entry.1);
    let announced: usize =
        all(1).filter_map(|array| array.number(&["number of devices"])).map(|count| count as usize).sum();
    let is_populated = |cpu: &&Entry| cpu.text("status").to_lowercase().starts_with("populated");
    let cpus = Vec::from_iter(all(2).filter(is_populated));
    let mut makers = entries.iter().flat_map(|(_, entry)| ["manufacturer", "product name"].map(|key| entry.text(key)));
    Some(Dimms {
        cpu: cpus.first().map(|cpu| identity::tidy(cpu.text("version"))).filter(|name| !name.is_empty()),
        sockets: Some(cpus.len()).filter(|&sockets| sockets > 0),
        virtual_machine: names_hypervisor || makers.any(is_hypervisor),
        ..table(&Vec::from_iter(all(0)), announced.saturating_sub(inactive))?
    })
}

/// A saved table in either form.
pub fn parse<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Option<Dimms> {
    let dimms = from_dmidecode(lines.clone()).or_else(|| from_udev(lines))?;
    Some(Dimms { source: DimmSource::File, ..dimms })
}

/// Empty unless the driver names each module's channel. Intel's labels name the socket; AMD has a controller for each.
fn edac(root: &Root) -> Vec<Vec<u64>> {
    let mut sockets: BTreeMap<u32, BTreeMap<(u32, u32), u64>> = BTreeMap::new();
    for controller in root.numbered(EDAC, "mc") {
        let dir = format!("{EDAC}/mc{controller}");
        for module in root.names(&dir).iter().filter(|name| name.starts_with("dimm") || name.starts_with("rank")) {
            let file = |name: &str| format!("{dir}/{module}/{name}");
            let Some(channel) = root.field(file("dimm_location"), "channel") else { return Vec::new() };
            let label = root.text(file("dimm_label")).unwrap_or_default();
            let socket = label.strip_prefix("CPU_SrcID#").and_then(|rest| rest.split('_').next()?.parse().ok());
            let mib: u32 = root.value(file("size")).unwrap_or(0);
            if mib > 0 && !root.text(file("dimm_mem_type")).unwrap_or_default().contains("Non-volatile") {
                let channels = sockets.entry(socket.unwrap_or(controller)).or_default();
                *channels.entry((controller, channel)).or_default() += u64::from(mib) << 20;
            }
        }
    }
    sockets.into_values().map(|channels| channels.into_values().collect()).collect()
}

pub fn read(root: &Root) -> Option<Dimms> {
    Some(Dimms { edac: edac(root), ..from_udev(root.text(UDEV_FILE)?.lines())? })
}
