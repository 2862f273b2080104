//! What became of a test, and the evidence that a pass needs.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::files;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It succeeded, and the emulator saw it use the device.
    Pass,
    /// It succeeded without the device. That is a failure unless the test means to.
    HostOnly,
    /// It succeeded and opened the device, but none of its kernels ran there. Likewise.
    NoKernel,
    Fail(String),
    /// GCC skips it on this GPU or expects it to fail there, or it is no valid bare program.
    Excused,
    /// It found that the device lacks something. That is a failure unless hardware lacks it too.
    Skipped,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pass => "passes",
            Self::HostOnly => "succeeds, but not on the device",
            Self::NoKernel => "succeeds, but runs no kernel of its own",
            Self::Fail(reason) => reason,
            Self::Excused => "is skipped or expected to fail",
            Self::Skipped => "skips itself",
        })
    }
}

impl Verdict {
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::Pass | Self::Excused)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub test: String,
    pub verdict: Verdict,
    /// How long the program ran.
    pub milliseconds: u64,
    /// The program's path and output, which go to a file of their own.
    #[serde(skip)]
    pub log: String,
}

/// What the emulator saw of a program.
#[derive(Default, Deserialize)]
pub struct Evidence {
    driver_requests: u64,
    regions: u64,
}

impl Evidence {
    /// Adds up a file of `gcn-emu --report`, which is absent if the driver was never opened.
    pub fn read(report: &Path) -> Self {
        Self::parse(&files::read_lossy(report).unwrap_or_default())
    }

    pub fn parse(report: &str) -> Self {
        let processes = report.lines().flat_map(serde_json::from_str::<Self>);
        processes.fold(Self::default(), |sum, process| Self {
            driver_requests: sum.driver_requests + process.driver_requests,
            regions: sum.regions + process.regions,
        })
    }

    pub fn ran_regions(&self) -> bool {
        self.regions > 0
    }

    /// The verdict on a program that succeeded.
    pub fn verdict(&self, launches: bool) -> Verdict {
        if self.driver_requests == 0 {
            Verdict::HostOnly
        } else if launches && self.regions == 0 {
            Verdict::NoKernel
        } else {
            Verdict::Pass
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Evidence, Verdict};

    #[test]
    fn a_test_with_a_region_needs_more_than_constructors() {
        let opened = r#"{"driver_requests": 90, "kernels": 2, "regions": 0}"#;
        let launched = format!("{opened}\n{}", r#"{"driver_requests": 9, "regions": 1}"#);
        assert_eq!(Evidence::parse("").verdict(false), Verdict::HostOnly);
        assert_eq!(Evidence::parse(opened).verdict(false), Verdict::Pass);
        assert_eq!(Evidence::parse(opened).verdict(true), Verdict::NoKernel);
        assert_eq!(Evidence::parse(&launched).verdict(true), Verdict::Pass);
    }
}
