//! What a kernel can reach: how much stack that takes, and which library routines.
//!
//! Only the program's own functions are read. The linker puts them before the libraries, whose
//! needs are modest and covered by a fixed allowance.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::File;
use super::scan::scan;
use crate::address::host_size;

/// A longer chain of distinct functions is treated as recursion, which bounds our own.
const LONGEST_CHAIN: usize = 512;

/// What the machine code reveals of one kernel and all that it can call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeProfile {
    /// Stack bytes on the deepest chain of calls, not counting the libraries or repeats.
    pub deepest_frames: usize,
    pub largest_frame: usize,
    /// It recurses or has arrays of variable length, so its stack use depends on data.
    pub unbounded_stack: bool,
    pub calls_library: bool,
    pub calls_exit: bool,
    /// It makes reverse offloads.
    pub calls_host: bool,
    pub has_teams_construct: bool,
    /// It calls `omp_set_num_teams` or `omp_set_teams_thread_limit`.
    pub sets_team_limits: bool,
}

impl CodeProfile {
    fn note_call(&mut self, name: &str) {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        self.calls_exit |= matches!(name, "exit" | "_exit" | "_Exit")
            || starts(&[
                "_gfortran_stop_",
                "_gfortran_error_stop_",
                "_gfortran_exit_",
            ]);
        self.calls_host |= name == "GOMP_target_ext";
        self.has_teams_construct |= starts(&["GOMP_teams"]);
        self.sets_team_limits |= starts(&["omp_set_num_teams", "omp_set_teams_thread_limit"]);
    }

    /// Adds all of `other` but its depth.
    fn absorb(&mut self, other: &Self) {
        self.largest_frame = self.largest_frame.max(other.largest_frame);
        self.unbounded_stack |= other.unbounded_stack;
        self.calls_library |= other.calls_library;
        self.calls_exit |= other.calls_exit;
        self.calls_host |= other.calls_host;
        self.has_teams_construct |= other.has_teams_construct;
        self.sets_team_limits |= other.sets_team_limits;
    }
}

struct Function {
    /// Of this function alone.
    profile: CodeProfile,
    /// Functions whose address it takes. It calls them, or has a library do so.
    callees: Vec<usize>,
    calls_indirectly: bool,
}

pub struct CallGraph {
    functions: HashMap<usize, Function>,
    /// What an indirect call may reach.
    address_taken: BTreeSet<usize>,
}

/// Names that only GCC's and newlib's libraries use.
fn marks_a_library(name: &str) -> bool {
    [
        "gomp_",
        "GOMP_",
        "GOACC_",
        "_gfortran",
        "__libc_",
        "__malloc_",
        "__gcn_",
        "__getreent",
    ]
    .iter()
    .any(|prefix| name.starts_with(prefix))
        || name.starts_with('_')
            && name.ends_with("_r")
            && !name.starts_with("_Z")
            && !name.contains("_MOD_")
}

/// Where the loader stores addresses, with each address and whether it is in the GOT.
fn stored_addresses(file: &File<'_>) -> HashMap<usize, (usize, bool)> {
    let elf = &file.elf;
    let got = elf
        .section_headers
        .iter()
        .find(|s| elf.shdr_strtab.get_at(s.sh_name) == Some(".got"));
    let got = got.map_or(0..0, |got| {
        got.sh_addr..got.sh_addr.saturating_add(got.sh_size)
    });
    let entry = |relocation: goblin::elf::Reloc| {
        let base = elf
            .dynsyms
            .get(relocation.r_sym)
            .map_or(0, |symbol| symbol.st_value);
        let value = base.wrapping_add_signed(relocation.r_addend.unwrap_or(0));
        (
            host_size(relocation.r_offset),
            (host_size(value), got.contains(&relocation.r_offset)),
        )
    };
    elf.dynrelas.iter().map(entry).collect()
}

impl CallGraph {
    pub fn read(file: &File<'_>, kernels: &[usize]) -> Self {
        let mut names: BTreeMap<usize, Vec<&str>> =
            kernels.iter().map(|&entry| (entry, Vec::new())).collect();
        for (name, symbol) in file.symbols().filter(|(_, symbol)| symbol.is_function()) {
            names
                .entry(host_size(symbol.st_value))
                .or_default()
                .push(name);
        }
        let last_kernel = kernels.iter().copied().max().unwrap_or(0);
        let libraries = names
            .range(last_kernel..)
            .find(|(_, names)| names.iter().copied().any(marks_a_library));
        let libraries = libraries.map_or(usize::MAX, |(&address, _)| address);
        // Bodies of OpenMP constructs are called only by libgomp, on behalf of their parent.
        let can_be_pointed_to = |address: usize| {
            let outlined = |name: &&str| name.contains("_omp_fn");
            address < libraries
                && names
                    .get(&address)
                    .is_some_and(|names| !names.iter().any(outlined))
        };

        let stored = stored_addresses(file);
        let in_data = stored
            .values()
            .filter(|&&(_, in_got)| !in_got)
            .map(|&(value, _)| value);
        let mut address_taken: BTreeSet<_> =
            in_data.filter(|&value| can_be_pointed_to(value)).collect();
        let mut functions = HashMap::new();
        for (&address, _) in names.range(..libraries) {
            let code = file.loaded_bytes(address).unwrap_or_default();
            let length = names
                .range(address + 1..)
                .next()
                .map_or(usize::MAX, |(&next, _)| next - address);
            let found = scan(&code[..length.min(code.len())], address);
            let mut function = Function {
                profile: CodeProfile {
                    largest_frame: found.frame,
                    unbounded_stack: found.allocates_dynamically,
                    calls_library: found.calls_indirectly,
                    ..CodeProfile::default()
                },
                callees: Vec::new(),
                calls_indirectly: found.calls_indirectly,
            };
            for reference in found.references {
                let target = stored
                    .get(&reference.target)
                    .map_or(reference.target, |&(value, _)| value);
                let Some(target_names) = names.get(&target) else {
                    continue;
                };
                target_names
                    .iter()
                    .for_each(|name| function.profile.note_call(name));
                if target >= libraries {
                    function.profile.calls_library = true;
                } else if !kernels.contains(&target) {
                    function.callees.push(target);
                }
                if !reference.called && can_be_pointed_to(target) {
                    address_taken.insert(target);
                }
            }
            functions.insert(address, function);
        }
        Self {
            functions,
            address_taken,
        }
    }

    pub fn profile(&self, kernel: usize) -> CodeProfile {
        let mut profile = CodeProfile::default();
        profile.deepest_frames = self.depth(kernel, 0, &mut HashMap::new(), &mut profile);
        profile
    }

    /// The deepest chain of frames from `address`. `depths` holds `None` for the functions on the
    /// current chain, which has `length` of them.
    fn depth(
        &self,
        address: usize,
        length: usize,
        depths: &mut HashMap<usize, Option<usize>>,
        profile: &mut CodeProfile,
    ) -> usize {
        let function = match (depths.get(&address), self.functions.get(&address)) {
            (Some(&Some(depth)), _) => return depth,
            (None, Some(function)) if length < LONGEST_CHAIN => function,
            _ => {
                profile.unbounded_stack = true;
                return 0;
            }
        };
        profile.absorb(&function.profile);
        depths.insert(address, None);
        let indirect = self
            .address_taken
            .iter()
            .take_while(|_| function.calls_indirectly);
        let callees = function.callees.iter().chain(indirect);
        let deepest = callees
            .map(|&callee| self.depth(callee, length + 1, depths, profile))
            .max();
        let depth = function
            .profile
            .largest_frame
            .saturating_add(deepest.unwrap_or(0));
        depths.insert(address, Some(depth));
        depth
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Functions are numbered from 0, and given as frame, callees and whether they call indirectly.
    fn profile(functions: &[(usize, &[usize], bool)], address_taken: &[usize]) -> (usize, bool) {
        let function =
            |&(largest_frame, callees, calls_indirectly): &(usize, &[usize], bool)| Function {
                profile: CodeProfile {
                    largest_frame,
                    ..CodeProfile::default()
                },
                callees: callees.to_vec(),
                calls_indirectly,
            };
        let graph = CallGraph {
            functions: functions.iter().map(function).enumerate().collect(),
            address_taken: address_taken.iter().copied().collect(),
        };
        let profile = graph.profile(0);
        (profile.deepest_frames, profile.unbounded_stack)
    }

    #[test]
    fn the_deepest_chain_counts_and_a_diamond_is_no_recursion() {
        let diamond: [(usize, &[usize], bool); 4] = [
            (1, &[1, 2], false),
            (10, &[3], false),
            (100, &[3], false),
            (1000, &[], false),
        ];
        assert_eq!(profile(&diamond, &[]), (1101, false));
    }

    #[test]
    fn recursion_is_found_through_pointers_too() {
        assert_eq!(
            profile(&[(1, &[1], false), (10, &[1], false)], &[]),
            (11, true)
        );
        assert_eq!(
            profile(&[(1, &[], true), (10, &[], false)], &[1]),
            (11, false)
        );
        assert_eq!(
            profile(&[(1, &[1], false), (10, &[], true)], &[1]),
            (11, true)
        );
    }
}
