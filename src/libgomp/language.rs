//! Which regions are known to come from C or C++.
//!
//! A kernel's name cannot tell, since a `bind(C)` procedure looks like a C function. But the host's
//! copy of each region is a local function, and a symbol table lists those under their source file.

use std::collections::HashMap;

use goblin::elf64::sym::{self, STB_LOCAL, STT_FILE, STT_FUNC};

use super::object;
use super::symbols::SymbolTable;

const OUTLINED: &str = "._omp_fn.";
const C_SUFFIXES: [&str; 11] = [
    "c", "i", "cc", "cp", "cxx", "cpp", "CPP", "c++", "C", "ii", "cppm",
];

/// The regions of one executable or library.
pub struct Languages {
    /// By name. Where regions share a name, this says whether all of them are from C or C++.
    is_c: HashMap<String, bool>,
    /// A `main` is then no Fortran procedure.
    lacks_fortran_runtime: bool,
}

/// Link-time optimisation adds a suffix to names that would clash.
fn without_suffix(name: &str) -> &str {
    name.split_once(".lto_priv.").map_or(name, |(name, _)| name)
}

impl Languages {
    /// Reads the file of the object that contains `address`.
    pub fn of_object_at(address: usize) -> Self {
        let table = object::file_at(address).and_then(|path| SymbolTable::read(&path));
        let symbols = table.iter().flat_map(SymbolTable::iter);
        let local = symbols.filter(|(symbol, _)| sym::st_bind(symbol.st_info) == STB_LOCAL);
        let named = local.map(|(symbol, name)| (sym::st_type(symbol.st_info), name));
        Self::new(named, object::file_named("libgfortran").is_none())
    }

    fn new<'a>(symbols: impl Iterator<Item = (u8, &'a [u8])>, lacks_fortran_runtime: bool) -> Self {
        let (mut is_c, mut file_is_c) = (HashMap::new(), false);
        for (kind, name) in symbols {
            let name = String::from_utf8_lossy(name);
            if kind == STT_FILE {
                let suffix = name.rsplit_once('.').map(|(_, suffix)| suffix);
                file_is_c = suffix.is_some_and(|suffix| C_SUFFIXES.contains(&suffix));
            } else if kind == STT_FUNC && name.contains(OUTLINED) {
                *is_c.entry(without_suffix(&name).to_owned()).or_insert(true) &= file_is_c;
            }
        }
        Self {
            is_c,
            lacks_fortran_runtime,
        }
    }

    pub fn is_c(&self, kernel: &str) -> bool {
        let is_in_main = kernel
            .split_once(OUTLINED)
            .is_some_and(|(f, _)| f == "main");
        self.is_c.get(without_suffix(kernel)) == Some(&true)
            || kernel.starts_with("_Z")
            || is_in_main && self.lacks_fortran_runtime
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_is_from_c_only_if_every_one_of_its_name_is() {
        let symbols = [
            (STT_FILE, "solver.c"),
            (STT_FUNC, "solve._omp_fn.0"),
            (STT_FUNC, "step._omp_fn.0"),
            (STT_FILE, "c.f90"),
            (STT_FUNC, "bound._omp_fn.0"),
            (STT_FUNC, "step._omp_fn.0"),
            (STT_FILE, "<artificial>"),
            (STT_FUNC, "linked._omp_fn.0"),
        ];
        let symbols = symbols.iter().map(|&(kind, name)| (kind, name.as_bytes()));
        let languages = Languages::new(symbols, false);
        assert!(languages.is_c("solve._omp_fn.0.lto_priv.1"));
        for function in ["step", "bound", "linked", "absent", "main"] {
            assert!(
                !languages.is_c(&format!("{function}._omp_fn.0")),
                "{function}"
            );
        }
    }

    #[test]
    fn a_stripped_program_has_only_its_names_to_go_by() {
        let languages = Languages::new(std::iter::empty(), true);
        let kernels = ["main._omp_fn.2", "_Z1fv._omp_fn.0", "f._omp_fn.0"];
        assert_eq!(
            kernels.map(|name| languages.is_c(name)),
            [true, true, false]
        );
    }
}
