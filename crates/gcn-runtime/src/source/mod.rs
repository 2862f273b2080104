//! Kernels and variables as their authors know them: by name and line.

mod debug_info;
mod function;
mod host;
mod pattern;

use std::cmp::Ordering;
use std::fmt;
use std::sync::{Arc, OnceLock};

pub use debug_info::{DebugInfo, SourceLine};
pub use host::{HostFile, HostFrame, Parts, data_under};
pub use pattern::KernelPattern;

/// What to tell the user once, in a report in which a kernel [lacks its line](KernelName::lacks_line).
pub const LINE_HINT: &str = "compile and link with -g to see source lines";

/// It is cheap to make and to clone. Debug information is read when it is first shown or matched.
#[derive(Clone)]
pub struct KernelName(Arc<Name>);

struct Name {
    symbol: Box<str>,
    /// The image, and the kernel's first instruction in it.
    code: Option<(Arc<DebugInfo>, usize)>,
    source: OnceLock<Source>,
}

struct Source {
    function: String,
    is_fortran: bool,
    line: Option<SourceLine>,
    label: String,
}

/// Parts `solve._omp_fn.2` into `solve` and `._omp_fn.2`.
fn split_outlined(symbol: &str) -> Option<(&str, &str)> {
    let start = ["._omp_fn", "$_omp_fn"]
        .iter()
        .find_map(|suffix| symbol.find(suffix))?;
    Some(symbol.split_at(start))
}

impl KernelName {
    pub(crate) fn new(symbol: &str, code: Option<(Arc<DebugInfo>, usize)>) -> Self {
        Self(Arc::new(Name {
            symbol: symbol.into(),
            code,
            source: OnceLock::new(),
        }))
    }

    /// For a kernel whose image is not at hand.
    pub fn from_symbol(symbol: &str) -> Self {
        Self::new(symbol, None)
    }

    /// As the compiler spelled it.
    pub fn symbol(&self) -> &str {
        &self.0.symbol
    }

    /// The function or procedure that holds the construct.
    pub fn function(&self) -> &str {
        &self.source().function
    }

    /// Where the construct begins.
    pub fn line(&self) -> Option<&SourceLine> {
        self.source().line.as_ref()
    }

    /// Whether it is a construct of the user's, and its line is not known.
    pub fn lacks_line(&self) -> bool {
        split_outlined(self.symbol()).is_some() && self.line().is_none()
    }

    /// `solve at model.c:42`. Without a line, GCC's suffix tells a function's constructs apart.
    pub fn label(&self) -> &str {
        &self.source().label
    }

    fn source(&self) -> &Source {
        self.0.source.get_or_init(|| {
            let Some((outer, suffix)) = split_outlined(self.symbol()) else {
                return Source {
                    function: self.symbol().to_owned(),
                    is_fortran: false,
                    line: None,
                    label: printable(self.symbol()),
                };
            };
            let code = self.0.code.as_ref();
            let line = code.and_then(|(image, entry)| image.line(*entry));
            let program = || code?.0.fortran_program();
            let may_be_fortran = line.as_ref().is_none_or(SourceLine::is_fortran);
            let fortran = may_be_fortran.then(|| function::fortran(outer, program));
            let fortran = fortran.flatten();
            let is_fortran = fortran.is_some();
            let function = fortran.unwrap_or_else(|| function::c_family(outer));
            let label = printable(&match &line {
                Some(line) => format!("{function} at {line}"),
                None => format!("{function}{suffix}"),
            });
            Source {
                function,
                is_fortran,
                line,
                label,
            }
        })
    }

    /// Kernels of one name in different libraries differ here, but one that is loaded again, or on
    /// another GPU, does not.
    fn identity(&self) -> (&str, Option<(usize, usize)>) {
        let code = self.0.code.as_ref();
        let place = code.map(|(image, entry)| (image.file_size(), *entry));
        (self.symbol(), place)
    }
}

/// A name from a file must not break a line of a report, or drive the terminal.
fn printable(name: &str) -> String {
    name.replace(char::is_control, "?")
}

impl fmt::Display for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.label())
    }
}

impl fmt::Debug for KernelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.symbol().fmt(f)
    }
}

impl Ord for KernelName {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for KernelName {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for KernelName {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for KernelName {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_line_the_suffix_stays() {
        for (symbol, label) in [
            ("solve._omp_fn.2", "solve._omp_fn.2"),
            ("_ZL5solvePdi._omp_fn.0", "solve._omp_fn.0"),
            (
                "_ZN3geo4GridIdE4fillEd._omp_fn.0",
                "geo::Grid<double>::fill._omp_fn.0",
            ),
            ("_Z4axpyIfEvT_PS0_._omp_fn.1", "axpy<float>._omp_fn.1"),
            ("_Znonsense._omp_fn.0", "_Znonsense._omp_fn.0"),
            ("__hydro_MOD_flux._omp_fn.0", "hydro::flux._omp_fn.0"),
            ("__sea.deep_MOD_mix._omp_fn.0", "sea::deep::mix._omp_fn.0"),
            ("advect.12._omp_fn.0", "advect._omp_fn.0"),
            ("outer_one_._omp_fn.0", "outer_one._omp_fn.0"),
            ("Upper_._omp_fn.0", "Upper_._omp_fn.0"),
            ("MAIN__._omp_fn.3", "MAIN__._omp_fn.3"),
            ("_init_array", "_init_array"),
            ("a\n\u{1b}[2J._omp_fn.0", "a??[2J._omp_fn.0"),
        ] {
            assert_eq!(KernelName::from_symbol(symbol).label(), label);
        }
    }
}
