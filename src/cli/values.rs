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
