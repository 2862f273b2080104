//! Summaries of noisy samples, which outliers do not disturb.

/// The median of some samples, and how far to trust it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    /// Half the interquartile range, as a share of the median.
    pub spread: f64,
    count: usize,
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
            count: sorted.len(),
        })
    }

    /// The median's 95% confidence interval, as a share of it: the notch of a box plot.
    fn uncertainty(self) -> f64 {
        1.58 * 2.0 * self.spread / (self.count as f64).sqrt()
    }

    pub fn over(self, other: Self) -> Ratio {
        Ratio {
            value: self.median / other.median,
            uncertainty: self.uncertainty().hypot(other.uncertainty()),
        }
    }
}

/// One median divided by another.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    pub value: f64,
    uncertainty: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Met,
    /// Above the ceiling, but by less than the uncertainty.
    WithinNoise,
    Missed,
}

impl Ratio {
    pub fn against(self, ceiling: f64) -> Verdict {
        if self.value <= ceiling {
            Verdict::Met
        } else if self.value / (1.0 + self.uncertainty) <= ceiling {
            Verdict::WithinNoise
        } else {
            Verdict::Missed
        }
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

    #[test]
    fn only_noise_excuses_a_ratio_above_its_ceiling() {
        let theirs = summary(&[10.0; 3]);
        let verdict = |ours: &[f64]| summary(ours).over(theirs).against(1.0);
        assert_eq!(verdict(&[10.0; 3]), Verdict::Met);
        assert_eq!(verdict(&[9.0, 10.5, 12.0]), Verdict::WithinNoise);
        assert_eq!(verdict(&[10.4, 10.5, 10.6]), Verdict::Missed);
    }
}
