//! How users choose kernels.

use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use super::{KernelName, split_outlined};

/// Names with `*` and `?`, separated by commas.
#[derive(Clone, Debug)]
pub struct KernelPattern(String);

impl KernelPattern {
    pub fn matches(&self, kernel: &KernelName) -> bool {
        split(&self.0, ",").into_iter().any(|pattern| {
            // A file matches with any of its directories, and `.` is none of those.
            let pattern = &*tight(pattern.trim().trim_start_matches("./"));
            // Otherwise `*solve*` would match all that is in solve.c.
            let (spellings, ignores_case) = match names_line(pattern) {
                true => (places(kernel), false),
                false => (names(kernel), kernel.source().is_fortran),
            };
            let pattern = match ignores_case {
                true => WildMatch::new_case_insensitive(pattern),
                false => WildMatch::new(pattern),
            };
            spellings.iter().any(|name| pattern.matches(&tight(name)))
        })
    }
}

/// Template arguments are written with spaces, or without.
fn tight(name: &str) -> String {
    name.replace(", ", ",").replace(" >", ">")
}

fn names_line(pattern: &str) -> bool {
    let is_number = |text: &str| text.chars().all(|c| matches!(c, '0'..='9' | '*' | '?'));
    let parts = pattern.rsplit_once(':');
    parts.is_some_and(|(file, line)| !file.ends_with(':') && is_number(line))
}

/// The kernel's label, and its `file:line` with any number of directories.
fn places(kernel: &KernelName) -> Vec<String> {
    let Some(line) = kernel.line() else {
        return Vec::new();
    };
    let starts = line.path.match_indices('/').map(|(slash, _)| slash + 1);
    let paths = starts.chain([0]).map(|start| &line.path[start..]);
    let places = paths.map(|path| format!("{path}:{}", line.number));
    places.chain([kernel.label().to_owned()]).collect()
}

/// Its symbol, and its function with or without scopes and template arguments.
fn names(kernel: &KernelName) -> Vec<String> {
    let mut all = vec![kernel.symbol().to_owned()];
    if let Some((outer, suffix)) = split_outlined(kernel.symbol()) {
        all.extend([outer.to_owned(), format!("{}{suffix}", kernel.function())]);
    }
    let scopes = split(kernel.function(), "::");
    // A lambda has no name but that of the function around it.
    let lambda = scopes.iter().position(|it| it.starts_with("{lambda"));
    let named = &scopes[..lambda.unwrap_or(scopes.len())];
    let plain = Vec::from_iter(named.iter().map(|&scope| without_arguments(scope)));
    for scopes in [&scopes[..], &plain] {
        all.extend((0..scopes.len()).map(|first| scopes[first..].join("::")));
    }
    all
}

fn without_arguments(scope: &str) -> &str {
    let start = scope.find(['<', '(', '[']);
    let start = start.filter(|&start| start > 0 && &scope[..start] != "operator");
    start.map_or(scope, |start| &scope[..start])
}

/// Splits at each `separator` that is in no brackets: `sum<int, 2>` is one name.
fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, c) in text.char_indices() {
        let rest = &text[at..];
        match c {
            // That of `operator<` is never closed.
            '<' | '(' if rest.contains(['>', ')']) => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && rest.starts_with(separator) => {
                parts.push(&text[start..at]);
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

impl FromStr for KernelPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if split(text, ",").iter().any(|name| name.trim().is_empty()) {
            return Err(
                "expected names such as solve, 'advect*' or model.c:42, separated by commas",
            );
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for KernelPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, symbol: &str) -> bool {
        let pattern: KernelPattern = pattern.parse().unwrap();
        pattern.matches(&KernelName::from_symbol(symbol))
    }

    #[test]
    fn a_pattern_matches_a_whole_kernel_or_function_name() {
        assert!(matches("solve", "solve._omp_fn.10") && matches("solve", "solve$_omp_fn$0"));
        assert!(matches("init, *fn.1?", "solve._omp_fn.10"));
        assert!(matches("*solve*", "_Z5solvePd._omp_fn.0"));
        assert!(!matches("solve._omp_fn.1", "solve._omp_fn.10"));
        assert!(!matches("solve", "resolve._omp_fn.0"));
        assert!(!matches("Solve", "solve._omp_fn.0"));
        assert!("a,,b".parse::<KernelPattern>().is_err());
    }

    #[test]
    fn cpp_names_match_with_or_without_scopes_and_arguments() {
        let fill = "_ZN3geo4GridIdLi2EE4fillEd._omp_fn.0";
        for pattern in [
            "fill",
            "Grid::fill",
            "Grid<double,2>::fill",
            "geo::Grid::fill",
            "other, geo::Grid<double, 2>::fill",
            "_ZN3geo4GridIdLi2EE4fillEd",
            fill,
        ] {
            assert!(matches(pattern, fill), "{pattern}");
        }
        for pattern in ["geo", "Grid", "Grid<float, 2>::fill", "double"] {
            assert!(!matches(pattern, fill), "{pattern}");
        }
        assert!(matches("solve", "_ZZL5solvePdiENKUlvE_clEv._omp_fn.0"));
        assert!(matches("operator<, f", "f._omp_fn.0"));
        assert!(matches("Step::operator()", "_ZN4StepclEv._omp_fn.0"));
    }

    #[test]
    fn fortran_names_match_in_any_case() {
        for symbol in ["advect.0", "advect_", "__sea_MOD_advect"] {
            let kernel = format!("{symbol}._omp_fn.0");
            for pattern in ["advect", "ADVECT", symbol] {
                assert!(matches(pattern, &kernel), "{pattern} {symbol}");
            }
            assert!(!matches("sea", &kernel));
        }
    }
}
