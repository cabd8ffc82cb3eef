//! Axis ranges and their ticks. plotters' own know no core counts and no sizes, and not how wide a label is.

use crate::Scale;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

#[derive(Clone)]
pub struct Ticks {
    low: f64,
    high: f64,
    logarithmic: bool,
    pub marks: Vec<(f64, String)>,
}

/// A value that can be placed on an axis.
pub fn drawable(value: f64) -> Option<f64> {
    Some(value).filter(|value| (0.0..1e18).contains(value))
}

/// Three significant digits.
pub fn short(value: f64) -> String {
    format!("{value:.*}", if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize } else { 0 })
}

/// The least of 1, 2, 5, 10, … times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powi(least.log10().floor() as i32);
    [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|&step| step >= least).unwrap_or(10.0 * power)
}

impl Ticks {
    /// An axis that holds `least..=most` with about `count` ticks or fewer.
    pub fn new(scale: Scale, (least, most): (f64, f64), count: f64) -> Self {
        let (count, most) = (count.max(2.0), if most > 1e-12 { most } else { 1.0 });
        let multiples = |step: f64, from: f64, to: f64| {
            ((from / step).ceil() as u64..=(to / step + 1e-9).floor() as u64).map(move |it| it as f64 * step)
        };
        match scale {
            Scale::Linear => {
                let step = round_step(most / count);
                let decimals = (-step.log10().floor()).max(0.0) as usize;
                let marks = multiples(step, 0.0, most).map(|at| (at, format!("{at:.decimals$}"))).collect();
                Self { low: 0.0, high: most, logarithmic: false, marks }
            }
            Scale::Whole => {
                let least = least.min(most).floor();
                let span = (most - least).max(1.0);
                // Core counts read best in powers of two.
                let step = if most <= 1024.0 {
                    (span / count).max(1.0).log2().ceil().exp2()
                } else {
                    round_step(span / count).max(1.0)
                };
                let first = (least == 1.0 && step > 2.0).then_some(1.0);
                let marks =
                    first.into_iter().chain(multiples(step, least, most)).map(|at| (at, at.to_string())).collect();
                Self { low: least - 0.05 * span, high: most + 0.05 * span, logarithmic: false, marks }
            }
            Scale::Log => {
                let (low, high) = (least.clamp(1e-12, most), most.max(least * 2.0));
                let decades = (high / low).log10();
                let factors: &[f64] = if 3.0 * decades <= count { &[1.0, 2.0, 5.0] } else { &[1.0] };
                let powers = (low.log10().floor() as i32..=high.log10().ceil() as i32)
                    .step_by((decades / count).ceil().max(1.0) as usize);
                let mark = |power: i32, factor: f64| {
                    let at = factor * 10f64.powi(power);
                    (low..=high).contains(&at).then(|| (at, format!("{at:.*}", (-power).max(0) as usize)))
                };
                let marks =
                    powers.flat_map(|power| factors.iter().filter_map(move |&factor| mark(power, factor))).collect();
                Self { low: low.log2(), high: high.log2(), logarithmic: true, marks }
            }
            Scale::Bytes => {
                let (low, high) = (least.min(most).max(1.0).log2() - 0.5, most.max(1.0).log2() + 0.5);
                let name = |power: f64| {
                    format!(
                        "{} {}",
                        (power % 10.0).exp2(),
                        ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize / 10]
                    )
                };
                let marks = multiples((1.5 * (high - low) / count).ceil(), low.max(0.0), high)
                    .map(|power| (power.exp2(), name(power)))
                    .collect();
                Self { low, high, logarithmic: true, marks }
            }
        }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        ((if self.logarithmic { value.max(1e-12).log2() } else { value }) - self.low) / (self.high - self.low)
    }
}

impl Ranged for Ticks {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value).clamp(-10.0, 10.0) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.marks.iter().filter(|_| !hint.weight().allow_light_points()).map(|mark| mark.0).collect()
    }

    fn range(&self) -> std::ops::Range<f64> {
        if self.logarithmic { self.low.exp2()..self.high.exp2() } else { self.low..self.high }
    }
}

impl ValueFormatter<f64> for Ticks {
    fn format_ext(&self, value: &f64) -> String {
        self.marks.iter().find(|mark| mark.0 == *value).map_or(String::new(), |mark| mark.1.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, range: (f64, f64)) -> String {
        Ticks::new(scale, range, 8.0).marks.into_iter().map(|mark| mark.1).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn ticks_are_round_and_cores_are_whole() {
        assert_eq!(labels(Scale::Whole, (1.0, 2.0)), "1|2");
        assert_eq!(labels(Scale::Whole, (1.0, 128.0)), "1|16|32|48|64|80|96|112|128");
        assert_eq!(labels(Scale::Linear, (0.0, 1.1)), "0.0|0.2|0.4|0.6|0.8|1.0");
        assert_eq!(labels(Scale::Log, (0.03, 4.0)), "0.05|0.1|0.2|0.5|1|2");
        assert_eq!(labels(Scale::Log, (0.03, 400.0)), "0.1|1|10|100");
        assert_eq!(labels(Scale::Bytes, (6e3, 2e7)), "32 KiB|256 KiB|2 MiB|16 MiB");
    }
}
