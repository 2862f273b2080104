//! What a kernel can reach: how much stack that takes, and which library routines.
//!
//! Every function of the image is read, the libraries' too. Recursion, `alloca` and calls through
//! pointers leave a kernel without a proved bound, except where [`Role`] knows better.

use std::collections::{BTreeMap, HashMap};

use goblin::elf::sym::{STB_LOCAL, STV_DEFAULT};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::File;
use super::scan::{Scan, Surroundings, may_return, scan};
use crate::MOST_THREADS;
use crate::address::host_size;
use crate::isa::Generation;

/// How far a kernel's stack can grow beyond [`CodeProfile::deepest_frames`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackGrowth {
    /// Not at all: the bound is proved.
    #[default]
    None,
    /// Only in library routines for output and errors, and so probably little.
    InLibraries,
    /// As far as the data drives it.
    Unlimited,
}

/// What a kernel may ask of the device heap, and so what a full heap would do to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Allocation {
    #[default]
    None,
    /// Only libraries allocate, and they abort if they get nothing.
    Checked,
    /// The program's own code may get a null pointer.
    Unchecked,
}

/// What the machine code reveals of one kernel and all that it can call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CodeProfile {
    /// Stack bytes on the deepest chain of calls, not counting repeats.
    pub deepest_frames: usize,
    pub growth: StackGrowth,
    /// The largest frame of a function that calls another, and of one that does not.
    largest_caller: usize,
    largest_leaf: usize,
    calls_indirectly: bool,
    pub(crate) allocation: Allocation,
    pub calls_exit: bool,
    /// It makes reverse offloads.
    pub calls_host: bool,
    /// It is seen to print, other than as libgomp and the C library do when they fail.
    pub prints: bool,
    pub has_teams_construct: bool,
    /// It calls `omp_set_num_teams` or `omp_set_teams_thread_limit`.
    pub sets_team_limits: bool,
    /// The largest constant `num_threads` that a team can meet, or zero.
    pub num_threads: u32,
}

impl CodeProfile {
    /// Code that we cannot read may do anything.
    pub(super) const UNREAD: Self = Self {
        deepest_frames: 0,
        growth: StackGrowth::Unlimited,
        largest_caller: 0,
        largest_leaf: 0,
        calls_indirectly: true,
        allocation: Allocation::Unchecked,
        calls_exit: true,
        calls_host: true,
        prints: false,
        has_teams_construct: true,
        sets_team_limits: true,
        num_threads: 0,
    };

    /// Whether the host has to serve it while it runs, or to act before anything runs after it.
    pub fn needs_host(&self) -> bool {
        self.prints || self.calls_exit || self.calls_host || self.sets_team_limits
    }

    /// Whether the program's own code seems to call through a pointer.
    pub(crate) fn follows_function_pointers(&self) -> bool {
        self.calls_indirectly && self.growth == StackGrowth::Unlimited
    }

    /// How far fixed frames can reach past the last byte that they are sure to write. A function
    /// that calls another saves its return address at the base of its frame; a leaf need not.
    pub(crate) fn longest_unwritten_stretch(&self) -> usize {
        self.largest_caller + self.largest_leaf
    }

    /// Adds all of `other` but its depth.
    fn absorb(&mut self, other: &Self) {
        self.growth = self.growth.max(other.growth);
        self.largest_caller = self.largest_caller.max(other.largest_caller);
        self.largest_leaf = self.largest_leaf.max(other.largest_leaf);
        self.calls_indirectly |= other.calls_indirectly;
        self.allocation = self.allocation.max(other.allocation);
        self.calls_exit |= other.calls_exit;
        self.calls_host |= other.calls_host;
        self.prints |= other.prints;
        self.has_teams_construct |= other.has_teams_construct;
        self.sets_team_limits |= other.sets_team_limits;
        self.num_threads = self.num_threads.max(other.num_threads);
    }
}

/// What we know of a library function beyond its code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Role {
    #[default]
    None,
    /// Its only indirect calls are to functions whose addresses this kernel has passed to libgomp.
    RunsParallelBodies,
    /// Barriers call it only if there are tasks. The routines that make tasks have no bound.
    RunsTasks,
    /// It calls an [`Self::Reporter`] only if the stack has overflowed already.
    ChecksStack,
    Reporter,
    /// It ends the program with an error, so no answer depends on its stack.
    Fatal,
    /// Its recursion and indirect calls do not go deep. Only the stack's size relies on that.
    Shallow,
}

impl Role {
    /// Whether such a call is never made in a kernel whose bound is otherwise proved.
    fn never_calls(self, callee: Self) -> bool {
        callee == Self::RunsTasks || (self, callee) == (Self::ChecksStack, Self::Reporter)
    }

    fn of(name: &str, has_libgomp: bool) -> Self {
        match name {
            "printf" | "puts" | "putchar" | "exit" | "__assert_func" => Self::Shallow,
            "__getreent" => Self::ChecksStack,
            "write" | "abort" => Self::Reporter,
            _ if name.starts_with("_gfortran_") => Self::Shallow,
            _ if !has_libgomp => Self::None,
            "gomp_gcn_enter_kernel"
            | "GOMP_parallel"
            | "GOMP_parallel_sections"
            | "GOMP_parallel_loop_static"
            | "GOMP_parallel_loop_dynamic"
            | "GOMP_parallel_loop_guided"
            | "GOMP_parallel_loop_runtime" => Self::RunsParallelBodies,
            "gomp_barrier_handle_tasks" => Self::RunsTasks,
            "gomp_fatal" => Self::Fatal,
            _ => Self::None,
        }
    }
}

#[derive(Default)]
struct Function {
    role: Role,
    /// Of this function alone, until its callees have been added.
    profile: CodeProfile,
    /// A pointer in the program's hands may lead to it.
    is_pointed_to: bool,
    /// Only the host or libgomp starts it, for the function that names it.
    is_outlined: bool,
    /// The most that its callers can notice of its allocations.
    allocation_limit: Option<Allocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reference {
    Call,
    /// The address is passed on, perhaps for libgomp to call.
    Escape,
}

type Graph = DiGraph<Function, Reference, usize>;

/// The functions of an image, before they are scanned.
struct Listing<'a> {
    /// By address, with their code and whether it may return.
    functions: BTreeMap<usize, (NodeIndex<usize>, &'a [u8], bool)>,
    offset_table: HashMap<usize, usize>,
}

impl Surroundings for Listing<'_> {
    fn offset_table_entry(&self, slot: usize) -> Option<usize> {
        self.offset_table.get(&slot).copied()
    }

    fn may_return(&self, function: usize) -> bool {
        let found = self.functions.get(&function);
        found.is_none_or(|&(.., returns)| returns)
    }
}

impl Listing<'_> {
    /// The function that `address` lies in, and whether that is its start.
    fn find(&self, address: usize) -> Option<(NodeIndex<usize>, bool)> {
        let (&start, &(node, code, _)) = self.functions.range(..=address).next_back()?;
        (address - start < code.len()).then_some((node, address == start))
    }
}

/// The profiles of the kernels that start at `entries`.
pub fn profile_kernels(
    file: &File<'_>,
    generation: Generation,
    entries: &[usize],
) -> Vec<CodeProfile> {
    let (mut graph, nodes) = name_functions(file, entries);
    let mut listing = Listing {
        functions: BTreeMap::new(),
        offset_table: HashMap::new(),
    };
    let mut end = usize::MAX;
    for (&start, &node) in nodes.iter().rev() {
        let code = file.loaded_bytes(start).unwrap_or_default();
        let code = &code[..code.len().min(end - start)];
        let entry = (node, code, may_return(generation, code));
        listing.functions.insert(start, entry);
        end = start;
    }
    for stored in file.stored_addresses() {
        if stored.is_in_offset_table {
            listing.offset_table.insert(stored.place, stored.value);
        } else {
            note_pointer(&mut graph, &listing, stored.value);
        }
    }
    for (&start, &(node, code, _)) in &listing.functions {
        let found = scan(generation, code, start, &listing);
        add_function(&mut graph, &listing, node, &found);
    }
    let pointed_to = add_callees(&mut graph);
    let profile = |entry| with_indirect_calls(graph[nodes[entry]].profile, &pointed_to);
    entries.iter().map(profile).collect()
}

/// A node for each function, with what its names say, and the nodes by address.
fn name_functions(
    file: &File<'_>,
    kernels: &[usize],
) -> (Graph, BTreeMap<usize, NodeIndex<usize>>) {
    let (mut graph, mut nodes) = (Graph::default(), BTreeMap::new());
    let mut node_at = |graph: &mut Graph, address| {
        let node = nodes.entry(address);
        *node.or_insert_with(|| graph.add_node(Function::default()))
    };
    for &entry in kernels {
        let node = node_at(&mut graph, entry);
        graph[node].is_outlined = true;
    }
    let symbols: Vec<_> = file.symbols().filter(|(_, s)| s.is_function()).collect();
    let has_libgomp = symbols.iter().any(|s| s.0 == "gomp_gcn_enter_kernel");
    for (name, symbol) in symbols {
        let node = node_at(&mut graph, host_size(symbol.st_value));
        let function = &mut graph[node];
        // No identifier has a dot.
        function.is_outlined |= name.contains("._omp_fn.");
        // A program may give its static functions any name.
        if symbol.st_bind() == STB_LOCAL && symbol.st_visibility() == STV_DEFAULT {
            continue;
        }
        if function.role == Role::None {
            function.role = Role::of(name, has_libgomp);
        }
        function.allocation_limit = function.allocation_limit.or(allocation_limit(name));
        let profile = &mut function.profile;
        if matches!(
            name,
            "malloc" | "calloc" | "realloc" | "memalign" | "aligned_alloc"
        ) {
            profile.allocation = Allocation::Unchecked;
        }
        profile.calls_exit |= matches!(name, "exit" | "_exit" | "_Exit");
        profile.calls_host |= name == "GOMP_target_ext";
        profile.prints |= matches!(name, "printf" | "vprintf" | "puts" | "putchar");
        profile.has_teams_construct |= matches!(name, "GOMP_teams" | "GOMP_teams4");
        profile.sets_team_limits |=
            name.starts_with("omp_set_num_teams") || name.starts_with("omp_set_teams_thread_limit");
    }
    (graph, nodes)
}

fn allocation_limit(name: &str) -> Option<Allocation> {
    match name {
        // A team's own structures come from its arena.
        "gomp_gcn_enter_kernel" | "gomp_gcn_exit_kernel" => Some(Allocation::None),
        "gomp_malloc" | "gomp_malloc_cleared" | "gomp_realloc" | "gomp_aligned_alloc" => {
            Some(Allocation::Checked)
        }
        _ => name
            .starts_with("_gfortran_")
            .then_some(Allocation::Checked),
    }
}

/// Notes that `address` is stored somewhere, and gives the function that it leads to.
fn note_pointer(
    graph: &mut Graph,
    listing: &Listing<'_>,
    address: usize,
) -> Option<NodeIndex<usize>> {
    let (node, is_start) = listing.find(address)?;
    let function = &mut graph[node];
    function.is_pointed_to |= !function.is_outlined;
    // A label for a computed `goto`, or a function that has no symbol.
    if !is_start {
        function.profile.growth = StackGrowth::Unlimited;
        function.profile.calls_indirectly = true;
    }
    Some(node)
}

fn add_function(graph: &mut Graph, listing: &Listing<'_>, node: NodeIndex<usize>, found: &Scan) {
    let mut calls_indirectly =
        found.calls_indirectly && graph[node].role != Role::RunsParallelBodies;
    for &target in &found.called {
        match listing.find(target) {
            Some((callee, true)) if graph[node].role.never_calls(graph[callee].role) => {}
            Some((callee, true)) => drop(graph.add_edge(node, callee, Reference::Call)),
            _ => {
                note_pointer(graph, listing, target);
                calls_indirectly = true;
            }
        }
    }
    for &target in &found.escaped {
        if let Some(callee) = note_pointer(graph, listing, target) {
            graph.add_edge(node, callee, Reference::Escape);
        }
    }
    let starts_threads = |callee| {
        let found = listing.find(callee);
        found.is_some_and(|(it, _)| graph[it].role == Role::RunsParallelBodies)
    };
    let counts = found.third_arguments.iter();
    let counts = counts.filter(|&&(callee, count)| count <= MOST_THREADS && starts_threads(callee));
    let num_threads = counts.map(|&(_, count)| count).max();
    let profile = &mut graph[node].profile;
    profile.num_threads = num_threads.unwrap_or(0);
    profile.deepest_frames = found.frame;
    profile.calls_indirectly |= calls_indirectly;
    if found.calls_indirectly || !found.called.is_empty() {
        profile.largest_caller = found.frame;
    } else {
        profile.largest_leaf = found.frame;
    }
    if calls_indirectly || found.allocates_dynamically {
        profile.growth = StackGrowth::Unlimited;
    }
}

/// Adds to each function all that it reaches. Gives the sum of those that pointers may lead to.
fn add_callees(graph: &mut Graph) -> CodeProfile {
    let runners = graph.node_weights();
    let runners = runners.filter(|function| function.role == Role::RunsParallelBodies);
    let runner_frame = runners.map(|runner| runner.profile.deepest_frames).max();
    let mut pointed_to = CodeProfile::default();
    let mut is_finished = vec![false; graph.node_count()];

    // Each set of functions that call one another comes after all that it calls.
    for members in kosaraju_scc(&*graph) {
        let (mut all, mut own_frames, mut below) = (CodeProfile::default(), 0_usize, 0);
        for &member in &members {
            all.absorb(&graph[member].profile);
            own_frames += graph[member].profile.deepest_frames;
            for edge in graph.edges(member) {
                let callee = &graph[edge.target()].profile;
                if !is_finished[edge.target().index()] {
                    all.growth = StackGrowth::Unlimited;
                    continue;
                }
                let between = runner_frame.filter(|_| *edge.weight() == Reference::Escape);
                below = below.max(callee.deepest_frames + between.unwrap_or(0));
                all.absorb(callee);
            }
        }
        all.deepest_frames = own_frames + below;
        for member in members {
            is_finished[member.index()] = true;
            let function = &mut graph[member];
            function.profile = match function.role {
                Role::Fatal => CodeProfile::default(),
                Role::Shallow => CodeProfile {
                    growth: all.growth.min(StackGrowth::InLibraries),
                    ..all
                },
                _ => all,
            };
            if let Some(limit) = function.allocation_limit {
                function.profile.allocation = function.profile.allocation.min(limit);
            }
            if function.is_pointed_to {
                pointed_to.absorb(&function.profile);
                pointed_to.deepest_frames = pointed_to
                    .deepest_frames
                    .max(function.profile.deepest_frames);
            }
        }
    }
    pointed_to
}

/// One call through a pointer is counted in the depth. Longer chains are left to the guards.
fn with_indirect_calls(direct: CodeProfile, pointed_to: &CodeProfile) -> CodeProfile {
    let mut profile = direct;
    if direct.calls_indirectly {
        profile.absorb(pointed_to);
        if direct.growth == StackGrowth::Unlimited {
            profile.deepest_frames += pointed_to.deepest_frames;
        }
        profile.growth = direct.growth;
        if !direct.follows_function_pointers() {
            profile.allocation = direct.allocation;
        }
        profile.has_teams_construct = direct.has_teams_construct;
        profile.num_threads = direct.num_threads;
    }
    profile
}
