//! Undoes what compilers do to the names of functions.

use cpp_demangle::{DemangleOptions, Symbol};

/// The procedure that gfortran would call `symbol`, if any. `program` names the main program.
pub fn fortran(symbol: &str, program: impl FnOnce() -> Option<String>) -> Option<String> {
    let is_name = |name: &str| {
        let is_allowed = |c| matches!(c, 'a'..='z' | '0'..='9' | '_' | '$');
        name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_allowed)
    };
    if symbol == "MAIN__" {
        return program();
    }
    let in_module = symbol.strip_prefix("__");
    if let Some((module, procedure)) = in_module.and_then(|rest| rest.split_once("_MOD_")) {
        // A dot parts a submodule from its ancestor.
        return Some(format!("{}::{procedure}", module.replace('.', "::")));
    }
    let internal = without_number(symbol);
    let name = internal.or_else(|| symbol.strip_suffix('_'))?;
    is_name(name).then(|| name.to_owned())
}

/// A function of C or C++, without its parameters.
pub fn c_family(symbol: &str) -> String {
    let demangle = || {
        let options = DemangleOptions::new().no_params().no_return_type();
        let symbol = Symbol::new(symbol).ok()?;
        symbol.demangle_with_options(&options).ok()
    };
    // The demangler would take a C function called `f` for the type `float`.
    let demangled = symbol.starts_with("_Z").then(demangle).flatten();
    demangled.unwrap_or_else(|| without_number(symbol).unwrap_or(symbol).to_owned())
}

/// GCC numbers the functions that lie inside others.
fn without_number(symbol: &str) -> Option<&str> {
    let (name, number) = symbol.rsplit_once('.')?;
    number.parse::<u32>().is_ok().then_some(name)
}
