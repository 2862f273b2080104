//! From symbols to the names in the source.

use cpp_demangle::{DemangleOptions, Symbol};

/// Parts a Fortran module from its procedure.
pub const IN_MODULE: &str = "_MOD_";

/// A function or variable as the user wrote it.
pub fn name_of(symbol: &str) -> String {
    printable(&demangle(symbol))
}

fn demangle(symbol: &str) -> String {
    if let Some((module, rest)) = symbol
        .strip_prefix("__")
        .and_then(|it| it.split_once(IN_MODULE))
    {
        return format!("{}::{}", module.replace('.', "::"), demangle(rest));
    }
    // After a dot, GCC numbers a function's regions, clones and internal procedures.
    let name = symbol.split('.').next().unwrap_or(symbol);
    let options = DemangleOptions::new().no_params().no_return_type();
    let mangled = name.starts_with("_Z").then(|| Symbol::new(name).ok());
    let demangled = mangled
        .flatten()
        .and_then(|it| it.demangle_with_options(&options).ok());
    demangled.unwrap_or_else(|| name.to_owned())
}

pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_become_the_names_of_functions() {
        for (symbol, name) in [
            ("f", "f"),
            ("solve.constprop.0._omp_fn.1", "solve"),
            (
                "_ZN3geo4GridIdE4fillEd._omp_fn.0",
                "geo::Grid<double>::fill",
            ),
            ("__sea.deep_MOD_mix._omp_fn.0", "sea::deep::mix"),
        ] {
            assert_eq!(demangle(symbol), name);
        }
    }
}
