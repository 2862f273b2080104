//! Turns a suite's verdicts into pass counts and a list of what is unacceptable.

use std::fmt;

use super::journal::Verdicts;
use super::known::{self, Expectation, Known};
use super::outcome::Verdict;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    passed: u32,
    failed: u32,
    /// Excused, or meant for the host.
    left_out: u32,
}

impl Tally {
    pub fn of(verdicts: &Verdicts, known: &Known) -> Self {
        let mut tally = Self::default();
        for (test, verdict) in verdicts {
            match (verdict, known.get(test)) {
                (Verdict::Fail(_), _) => tally.failed += 1,
                (Verdict::Excused, _)
                | (_, Some(Expectation::HostOnly))
                | (Verdict::Skipped, Some(Expectation::Skipped)) => tally.left_out += 1,
                (Verdict::Pass, _) | (Verdict::NoKernel, Some(Expectation::NoKernel)) => {
                    tally.passed += 1;
                }
                (Verdict::HostOnly | Verdict::NoKernel | Verdict::Skipped, _) => tally.failed += 1,
            }
        }
        tally
    }

    fn counted(&self) -> u32 {
        self.passed + self.failed
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} pass", self.passed, self.counted())?;
        if self.counted() > 0 {
            let percent = 100.0 * f64::from(self.passed) / f64::from(self.counted());
            write!(f, " ({percent:.1}%)")?;
        }
        write!(f, ", {} left out", self.left_out)
    }
}

/// What is wrong with our verdicts on single tests, given GCC's on the same ones.
pub fn test_problems(ours: &Verdicts, gcc: &Verdicts, known: &Known) -> Vec<String> {
    let mut problems = Vec::new();
    for (test, verdict) in ours {
        let gcc_passes = gcc.get(test) == Some(&Verdict::Pass);
        let problem = match (verdict, known.get(test)) {
            (Verdict::HostOnly | Verdict::NoKernel, Some(Expectation::HostOnly))
            | (Verdict::NoKernel, Some(Expectation::NoKernel))
            | (Verdict::Skipped, Some(Expectation::Skipped))
            | (Verdict::Pass | Verdict::Fail(_), Some(Expectation::Varies))
            | (Verdict::Pass, None) => continue,
            (Verdict::Pass | Verdict::Excused, Some(_)) => format!("is listed in {}", known::FILES),
            _ if gcc_passes => "passes with GCC's runtime".into(),
            (Verdict::Excused, None) | (_, Some(Expectation::Fails)) => continue,
            _ => format!("is not listed so in {}", known::FILES),
        };
        problems.push(format!("{test} {verdict}, but {problem}"));
    }
    problems
}

/// What is wrong with our verdicts on a whole suite.
pub fn suite_problems(ours: &Verdicts, known: &Known, required_percent: u32) -> Vec<String> {
    let strays = known.keys().filter(|&test| !ours.contains_key(test));
    let mut problems: Vec<_> = strays
        .map(|test| format!("{test} does not exist, but is listed in {}", known::FILES))
        .collect();
    let tally = Tally::of(ours, known);
    if tally.passed == 0 || tally.passed * 100 < tally.counted() * required_percent {
        problems.push(format!("fewer than {required_percent}% pass"));
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fail() -> Verdict {
        Verdict::Fail("fails".into())
    }

    fn is_accepted(ours: Verdict, gcc: Verdict, listed: Option<Expectation>) -> bool {
        let one = |verdict| Verdicts::from([("a.c".into(), verdict)]);
        let known = listed.map(|entry| ("a.c".into(), entry)).into_iter();
        test_problems(&one(ours), &one(gcc), &known.collect()).is_empty()
    }

    #[test]
    fn a_failure_must_be_listed_and_shared_with_gcc() {
        let listed = Some(Expectation::Fails);
        assert!(is_accepted(fail(), fail(), listed));
        assert!(!is_accepted(fail(), fail(), None));
        assert!(!is_accepted(fail(), Verdict::Pass, listed));
        assert!(!is_accepted(Verdict::Excused, Verdict::Pass, None));
        assert!(is_accepted(Verdict::Pass, fail(), None));
    }

    #[test]
    fn a_listed_test_must_do_as_listed() {
        let host_only = Some(Expectation::HostOnly);
        assert!(!is_accepted(
            Verdict::Pass,
            fail(),
            Some(Expectation::Fails)
        ));
        assert!(is_accepted(Verdict::HostOnly, Verdict::HostOnly, host_only));
        assert!(!is_accepted(Verdict::HostOnly, Verdict::HostOnly, None));
        assert!(!is_accepted(fail(), fail(), host_only));
        let no_kernel = Some(Expectation::NoKernel);
        assert!(is_accepted(Verdict::NoKernel, Verdict::Pass, no_kernel));
        assert!(!is_accepted(Verdict::HostOnly, Verdict::Pass, no_kernel));
    }

    #[test]
    fn a_skip_is_a_failure_unless_it_is_listed() {
        let skipped = Some(Expectation::Skipped);
        assert!(is_accepted(Verdict::Skipped, fail(), skipped));
        assert!(!is_accepted(Verdict::Skipped, fail(), None));
        assert!(!is_accepted(fail(), fail(), skipped));
        let verdicts = Verdicts::from([("a.cl".into(), Verdict::Skipped)]);
        assert_eq!(Tally::of(&verdicts, &Known::new()).failed, 1);
    }

    #[test]
    fn a_suite_needs_98_percent() {
        let suite = |failures| -> Verdicts {
            let verdict = |n| if n < failures { fail() } else { Verdict::Pass };
            (0..100).map(|n| (n.to_string(), verdict(n))).collect()
        };
        assert!(suite_problems(&suite(2), &Known::new(), 98).is_empty());
        assert_eq!(
            suite_problems(&suite(3), &Known::new(), 98),
            ["fewer than 98% pass"]
        );
    }
}
