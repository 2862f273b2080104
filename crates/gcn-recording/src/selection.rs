//! How users choose launches, on the command line and in the environment.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// The variables through which `gcn-offload record`, or a batch script, instructs the plugin.
pub mod variables {
    pub const DIRECTORY: &str = "GCN_RECORD";
    pub const KERNEL: &str = "GCN_RECORD_KERNEL";
    pub const LAUNCH: &str = "GCN_RECORD_LAUNCH";
    pub const WAIT: &str = "GCN_RECORD_WAIT";
}

/// Launches of a kernel, counted from 1: `3`, `3-5` or `3-`, separated by commas.
#[derive(Clone, Debug)]
pub struct LaunchRange {
    text: String,
    parts: Vec<RangeInclusive<u64>>,
}

impl LaunchRange {
    pub const SYNTAX: &str = "launch numbers from 1 on, such as 3, 3-5, 3- or 1,10";

    pub fn first() -> Self {
        Self {
            text: "1".into(),
            parts: vec![1..=1],
        }
    }

    pub fn contains(&self, occurrence: u64) -> bool {
        self.parts.iter().any(|part| part.contains(&occurrence))
    }
}

impl FromStr for LaunchRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let part = |part: &str| {
            let number = |text: &str| text.trim().parse::<u64>().ok();
            let (first, last) = match part.trim().split_once('-') {
                None => (number(part)?, number(part)?),
                Some((first, "")) => (number(first)?, u64::MAX),
                Some((first, last)) => (number(first)?, number(last)?),
            };
            (1..=last).contains(&first).then_some(first..=last)
        };
        let parts = text.split(',').map(part).collect::<Option<_>>();
        Ok(Self {
            parts: parts.ok_or_else(|| format!("expected {}", Self::SYNTAX))?,
            text: text.to_owned(),
        })
    }
}

impl fmt::Display for LaunchRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_count_from_one() {
        let range: LaunchRange = "2, 4-5,9-".parse().unwrap();
        let chosen: Vec<_> = (0..12).filter(|&n| range.contains(n)).collect();
        assert_eq!(chosen, [2, 4, 5, 9, 10, 11]);
        for bad in ["", "0", "0-2", "5-4", "-3", "1,", "x", "1-2-3"] {
            assert!(bad.parse::<LaunchRange>().is_err(), "{bad}");
        }
    }
}
