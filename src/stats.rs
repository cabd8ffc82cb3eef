//! Robust statistics. Each gives `None` where there is too little to go on.

/// The value that `share` of the values lie below, interpolated.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    let position = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(below + (above - below) * position.fract())
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    (count > 0.0).then(|| sum / count)
}

pub fn least(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    values.into_iter().reduce(f64::min)
}

pub fn most(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    values.into_iter().reduce(f64::max)
}

/// The standard deviation, estimated from the median absolute deviation, over the median.
pub fn spread(values: &[f64]) -> Option<f64> {
    let centre = median(values.iter().copied()).filter(|&centre| values.len() > 1 && centre > 0.0)?;
    Some(1.4826 * median(values.iter().map(|value| (value - centre).abs()))? / centre)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        assert_eq!(median([1.0, 900.0, 3.0, 2.0]), Some(2.5));
        assert_eq!(spread(&[9.0, 10.0, 11.0, 10.0, 500.0]), Some(0.14826));
        assert_eq!((median([]), spread(&[1.0])), (None, None));
    }
}
