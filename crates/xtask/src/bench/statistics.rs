//! Summaries of noisy samples, which outliers do not disturb.

/// The median of some samples, and how far to trust it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    /// Half the interquartile range, as a share of the median.
    pub spread: f64,
}

impl Summary {
    /// Gives `None` if there are no samples.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sorted: Vec<f64> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let quartile = |number: usize| {
            let (below, quarters) = (last * number / 4, last * number % 4);
            let above = last.min(below + 1);
            sorted[below] + (sorted[above] - sorted[below]) * quarters as f64 / 4.0
        };
        let (median, range) = (quartile(2), quartile(3) - quartile(1));
        Some(Self {
            median,
            spread: if range > 0.0 {
                range / 2.0 / median
            } else {
                0.0
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(samples: &[f64]) -> Summary {
        Summary::of(samples.iter().copied()).unwrap()
    }

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        let summary = summary(&[11.0, 9.0, 1000.0, 10.0, 8.0]);
        assert_eq!((summary.median, summary.spread), (10.0, 0.1));
    }

    #[test]
    fn few_samples_have_a_summary_and_none_have_not() {
        assert_eq!(Summary::of([]), None);
        assert_eq!(summary(&[0.0]).spread, 0.0);
        assert_eq!(summary(&[1.0, 3.0]).median, 2.0);
    }
}
