//! What is wrong, each time with its fix.

use std::fmt::Display;

use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Problems(pub Vec<Problem>);

#[derive(Serialize)]
pub struct Problem {
    pub severity: Severity,
    /// A name that scripts can rely on. `docs/use.md` lists them.
    pub code: &'static str,
    pub message: String,
    pub fix: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Offloading cannot work.
    Error,
    /// It can, though perhaps not as the user expects.
    Warning,
}

impl Problems {
    pub fn error(&mut self, code: &'static str, message: impl Display, fix: impl Display) {
        self.add(Severity::Error, code, message, fix);
    }

    pub fn warning(&mut self, code: &'static str, message: impl Display, fix: impl Display) {
        self.add(Severity::Warning, code, message, fix);
    }

    pub fn add(
        &mut self,
        severity: Severity,
        code: &'static str,
        message: impl Display,
        fix: impl Display,
    ) {
        self.0.push(Problem {
            severity,
            code,
            message: message.to_string(),
            fix: fix.to_string(),
        });
    }

    pub fn has_errors(&self) -> bool {
        let mut problems = self.0.iter();
        problems.any(|problem| problem.severity == Severity::Error)
    }
}
