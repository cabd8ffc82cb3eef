//! Which CPU this is.

use super::Root;
use crate::record::CpuIdentity;

pub fn read(root: &Root, cpuinfo: &str) -> CpuIdentity {
    #[cfg(target_arch = "x86_64")]
    if let Some(identity) = root.is_live().then(from_cpuid).flatten() {
        return identity;
    }
    from_cpuinfo(cpuinfo, root.text("sys/devices/soc0/machine"))
}

#[cfg(target_arch = "x86_64")]
fn from_cpuid() -> Option<CpuIdentity> {
    let cpuid = raw_cpuid::CpuId::new();
    let features = cpuid.get_feature_info()?;
    Some(CpuIdentity {
        name: tidy(cpuid.get_processor_brand_string()?.as_str()),
        vendor: cpuid.get_vendor_info()?.as_str().into(),
        family: Some(features.family_id().into()),
        model: Some(features.model_id().into()),
    })
}

fn from_cpuinfo(cpuinfo: &str, soc: Option<String>) -> CpuIdentity {
    let field = |key: &str| {
        cpuinfo
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(name, _)| name.trim() == key)
            .map(|it| it.1.trim())
    };
    let hex = |digits: &str| u32::from_str_radix(digits.trim_start_matches("0x"), 16).ok();
    let decimal = |key| field(key)?.parse().ok();
    let name = field("model name").or(field("cpu")).map(tidy).or(soc);
    let pvr = field("revision").and_then(|revision| hex(revision.split_once("(pvr ")?.1.get(..4)?));
    let (vendor, family, model) = match (field("CPU implementer"), pvr) {
        (Some(implementer), _) => ("Arm", hex(implementer), field("CPU part").and_then(hex)),
        (None, Some(_)) => ("IBM", None, pvr),
        (None, None) => (field("vendor_id").unwrap_or("unknown"), decimal("cpu family"), decimal("model")),
    };
    let by_number = || format!("{vendor} CPU {:#x}/{:#x}", family.unwrap_or(0), model.unwrap_or(0));
    CpuIdentity { name: name.unwrap_or_else(by_number), vendor: vendor.into(), family, model }
}

pub fn tidy(name: &str) -> String {
    name.replace("(R)", "").replace("(TM)", "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The level and size of the calling CPU's data caches, for when sysfs is hidden.
pub fn cache_sizes() -> Vec<(u8, u64)> {
    #[cfg(target_arch = "x86_64")]
    if let Some(caches) = raw_cpuid::CpuId::new().get_cache_parameters() {
        let bytes = |cache: &raw_cpuid::CacheParameter| {
            cache.associativity() * cache.physical_line_partitions() * cache.coherency_line_size() * cache.sets()
        };
        let data = caches.filter(|cache| cache.cache_type() != raw_cpuid::CacheType::Instruction);
        return data.map(|cache| (cache.level(), bytes(&cache) as u64)).collect();
    }
    Vec::new()
}
