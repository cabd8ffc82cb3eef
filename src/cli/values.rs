//! Parsers for options' values.

use crate::record::Stores;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use memsat_stream::Kernel;
use std::time::Duration;

/// A bare number below this lacks its unit: no one means so few bytes.
const FEWEST_BARE_BYTES: u64 = 1_000_000;

pub fn size(text: &str) -> Result<u64, String> {
    let plain = text.parse::<f64>().ok().filter(|bytes| *bytes >= 0.0).map(|bytes| bytes as u64);
    if plain.is_some_and(|bytes| bytes < FEWEST_BARE_BYTES) {
        return Err(format!("give a unit, as in {text}GB"));
    }
    let bytes = plain.or(text.parse::<bytesize::ByteSize>().ok().map(|size| size.0)).filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| "write a size such as 2GB or 512MiB".into())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    pub bytes: u64,
    /// The part of them that is written, if it is stated.
    pub written: Option<u64>,
}

/// `98GB`, or `read=65GB,write=33GB`.
pub fn traffic(text: &str) -> Result<Traffic, String> {
    if !text.contains('=') {
        return Ok(Traffic { bytes: size(text)?, written: None });
    }
    let (wrong, mut parts) = ("write a size, or both parts as in read=65GB,write=33GB (or write=0)", [None; 2]);
    for part in text.split([',', ';']) {
        let (name, amount) = part.split_once('=').ok_or(wrong)?;
        let slot = match name.trim().to_lowercase().as_str() {
            "read" | "reads" => &mut parts[0],
            "write" | "writes" | "written" => &mut parts[1],
            _ => return Err(wrong.into()),
        };
        let is_zero = amount.trim().trim_end_matches(char::is_alphabetic).trim() == "0";
        if slot.replace(if is_zero { 0 } else { size(amount.trim())? }).is_some() {
            return Err(wrong.into());
        }
    }
    match parts {
        [Some(read), Some(written)] if read > 0 || written > 0 => {
            Ok(Traffic { bytes: read.saturating_add(written), written: Some(written) })
        }
        _ => Err(wrong.into()),
    }
}

/// `2.5e12`, `2.5T` or `2.5 Tflop`.
pub fn flops(text: &str) -> Result<f64, String> {
    let lower = text.trim().to_lowercase();
    let plain = lower.strip_suffix("flops").or(lower.strip_suffix("flop")).unwrap_or(&lower);
    let mut prefixes = ['k', 'm', 'g', 't', 'p', 'e'].into_iter().zip(1..);
    let (digits, power) =
        prefixes.find_map(|(letter, power)| Some((plain.strip_suffix(letter)?, power))).unwrap_or((plain, 0));
    let count = digits.trim().parse::<f64>().ok().map(|number| number * 1e3_f64.powi(power));
    count
        .filter(|count| (1e3..1e30).contains(count))
        .ok_or_else(|| "write the whole run's count, such as 2.5e12 or 2.5T".into())
}

pub fn count(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&count| count > 0).ok_or_else(|| "write a whole number from 1 up".into())
}

/// `5%`, `0.05`, or a bare `5`.
pub fn share(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('%').trim().replace(',', ".").parse::<f64>().ok();
    match number.filter(|number| (0.0..=100.0).contains(number)) {
        Some(number) if text.ends_with('%') || number > 1.0 => Ok(number / 100.0),
        Some(1.0) => Err("1 could mean 1% or 100%; write one of those".into()),
        Some(number) => Ok(number),
        None => Err("write a share from 0% to 100%".into()),
    }
}

/// In GB/s: `409.6`, `409.6GB/s`, `1.2 TB/s`, or channels and MT/s as `16x3200`.
pub fn peak(text: &str) -> Result<f64, String> {
    let text = text.trim().to_lowercase();
    let gbs = match text.split_once(['x', '×', '*']) {
        Some((channels, mts)) => {
            let [channels, mts] = [channels, mts.trim_end_matches("mt/s")].map(|it| it.trim().parse::<u32>().ok());
            channels.zip(mts).map(|(channels, mts)| 8e-3 * f64::from(channels) * f64::from(mts))
        }
        None => text.parse().ok().or(size(text.trim_end_matches("/s")).ok().map(|bytes| bytes as f64 / 1e9)),
    };
    let wrong = "write the whole node's peak, from 1 to 20000 GB/s, as 409.6GB/s, or channels and MT/s as 16x3200";
    gbs.filter(|gbs| (1.0..=crate::thresholds::IMPOSSIBLE_GBS).contains(gbs)).ok_or_else(|| wrong.into())
}

/// `500ms`, `2m`, or bare seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let bare = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = bare.or(humantime::parse_duration(text).ok()).filter(|it| !it.is_zero() && it.as_secs() < 1 << 30);
    duration.ok_or_else(|| "write a time such as 500ms, 10s or 2m".into())
}

pub fn kernel(choices: &'static [Kernel]) -> impl TypedValueParser<Value = Kernel> {
    let by_name = move |name: String| {
        choices.iter().copied().find(|kernel| kernel.name().eq_ignore_ascii_case(&name)).ok_or("no such kernel")
    };
    PossibleValuesParser::new(choices.iter().map(|kernel| kernel.name())).try_map(by_name)
}

/// The first kernel that lacks the non-temporal stores which are asked for.
pub fn lacking(kernels: &[Kernel], stores: Option<Stores>) -> Option<Kernel> {
    let lacks = |kernel: &Kernel| !kernel.store_kinds().contains(&Some(memsat_stream::Stores::Nontemporal));
    kernels.iter().copied().find(lacks).filter(|_| stores == Some(Stores::Nontemporal))
}

/// The kinds of store to run a kernel with: the one asked for if the kernel has it, else those that it has.
pub fn loops(kernels: &[Kernel], stores: Option<Stores>) -> Vec<crate::plan::Loop> {
    let wanted = stores.map(|it| {
        if it == Stores::Regular { memsat_stream::Stores::Regular } else { memsat_stream::Stores::Nontemporal }
    });
    let mut loops = crate::plan::loops(kernels);
    loops.retain(|it| wanted.is_none() || it.stores == wanted || !it.kernel.store_kinds().contains(&wanted));
    loops
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traffic_is_a_total_or_both_of_its_parts() {
        let split = |bytes, written| Ok(Traffic { bytes, written });
        assert_eq!(
            ["read=2kB,write=1kB", "Write = 1 kb; READS=2kB"].map(traffic),
            [0; 2].map(|_| split(3000, Some(1000)))
        );
        assert_eq!(["3kB", "read=3kB,write=0"].map(traffic), [split(3000, None), split(3000, Some(0))]);
        for wrong in
            ["read=2GB", "read=1GB,read=1GB,write=0", "read=0,write=0", "read=1,5GB,write=1GB", "in=1GB,out=1GB", "="]
        {
            assert!(traffic(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_peak_is_a_rate_or_channels_times_a_speed() {
        for text in ["409.6", "409.6GB/s", "409600 MB/s", "16x3200", "16 X 3200 MT/s"] {
            assert!((peak(text).unwrap() - 409.6).abs() < 1e-6, "{text}");
        }
        assert!(["0", "nan", "409600", "x", "fast", "-5"].iter().all(|text| peak(text).is_err()));
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        assert_eq!(
            ["2GB", "512MiB", "1.5 gb", "2e9"].map(size),
            [2_000_000_000, 512 << 20, 1_500_000_000, 2_000_000_000].map(Ok)
        );
        assert_eq!(["5%", "0.05", "5", "0,05"].map(share), [0.05; 4].map(Ok));
        assert_eq!(["2", "2s", "2000ms"].map(duration), [Duration::from_secs(2); 3].map(Ok));
        assert!(
            size("-1").is_err()
                && size("14.7") == Err("give a unit, as in 14.7GB".into())
                && size("nan").is_err()
                && share("1").is_err()
                && share("120%").is_err()
                && duration("0").is_err()
        );
    }
}
