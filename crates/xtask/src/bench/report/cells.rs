//! How figures are written in a table.

use super::table::{MISSING, duration, significant};
use crate::bench::statistics::Summary;

/// A figure is missing if the row has none, or if every run failed.
pub fn cell<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| MISSING.into(), show)
}

pub fn with_spread(figure: Option<Summary>, show: impl FnOnce(f64) -> String) -> String {
    cell(figure, |figure| {
        format!("{} ±{:.0}%", show(figure.median), figure.spread * 100.0)
    })
}

pub fn time(seconds: Option<Summary>) -> String {
    with_spread(seconds, duration)
}

pub fn ratio(above: Option<Summary>, below: Option<Summary>) -> String {
    cell(above.zip(below), |(above, below)| {
        significant(above.median / below.median)
    })
}

/// Three decimals show one round trip in 40 launches exactly.
pub fn count(figure: Option<Summary>) -> String {
    cell(figure, |figure| {
        ((figure.median * 1000.0).round() / 1000.0).to_string()
    })
}
