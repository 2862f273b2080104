//! Within a crate, a top-level module names only what lies below it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Result, ensure};

use super::imports::{self, Graph};
use crate::{files, workspace};

/// The crates that have cycles. Every other library and program must have none.
const EXEMPT: &[&str] = &[
    // `Gpu` holds the state of memory, transfers and launches, and they are its methods.
    "gcn-runtime",
    // An instruction's row names its executor, which takes the decoded instruction.
    "gcn-interp",
    // The emulator reaches the C library through the same table as the functions that it replaces.
    "kfd-emu",
];

pub fn check() -> Result<()> {
    let mut faults = Vec::new();
    for package in workspace::metadata()?.packages {
        if EXEMPT.contains(&package.name.as_str()) {
            continue;
        }
        for target in package.targets.iter().filter(|target| target.is_product()) {
            let graph = imports::graph(&target.src_path, &files::read_lossy)?;
            let cycles = cycles(&graph).into_iter();
            faults.extend(cycles.map(|cycle| describe(&package.name, &cycle, &graph)));
        }
    }
    ensure!(
        faults.is_empty(),
        "modules import each other in a circle; move what they share below them\n{}",
        faults.join("\n")
    );
    Ok(())
}

/// The shortest cycle through each module that is on one, unless an earlier cycle shows it.
fn cycles(graph: &Graph) -> Vec<Vec<&str>> {
    let mut cycles: Vec<_> = graph
        .keys()
        .filter_map(|module| shortest_cycle(graph, module))
        .collect();
    cycles.sort_by_key(Vec::len);
    let mut shown = BTreeSet::new();
    cycles.retain(|cycle| {
        let is_new = !shown.contains(cycle[0]);
        if is_new {
            shown.extend(cycle.iter().copied());
        }
        is_new
    });
    cycles
}

/// It begins and ends with `start`.
fn shortest_cycle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut paths = VecDeque::from([vec![start]]);
    while let Some(path) = paths.pop_front() {
        for next in graph
            .get(*path.last()?)
            .into_iter()
            .flat_map(BTreeMap::keys)
        {
            let longer = [&path[..], &[next.as_str()]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                paths.push_back(longer);
            }
        }
    }
    None
}

fn describe(package: &str, cycle: &[&str], graph: &Graph) -> String {
    let mut text = format!("  {package}: {}", cycle.join(" -> "));
    for step in cycle.windows(2) {
        let (file, name) = &graph[step[0]][step[1]];
        text += &format!("\n    {} names {name}", file.display());
    }
    text
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use anyhow::Context;

    use super::*;

    fn graph(sources: &[(&str, &str)]) -> Graph {
        let read = |path: &Path| {
            let source = sources.iter().find(|source| Path::new(source.0) == path);
            Ok(source.context("no such file")?.1.to_owned())
        };
        imports::graph(Path::new("lib.rs"), &read).unwrap()
    }

    /// Whether `low`, with this source, closes a cycle with a module that imports it.
    fn closes_a_cycle(low: &str) -> bool {
        let root = "mod high; mod low; mod free;
                    pub use high::{inner::Exported, Old as Renamed}; pub use high::*;
                    pub use free::Harmless;
                    const LIMIT: u8 = 1;
                    fn helper() { second() } fn second() { high::f() }";
        let graph = graph(&[
            ("lib.rs", root),
            ("high.rs", "use crate::low::Thing; pub struct Globbed;"),
            ("low.rs", low),
            ("free.rs", ""),
        ]);
        !cycles(&graph).is_empty()
    }

    #[test]
    fn every_way_to_name_a_module_counts() {
        for source in [
            "use crate::high;",
            "use super::high::f;",
            "use self::super::high as other;",
            "use crate::{free::{a, b}, high::f};",
            "use {std::fmt, crate::{{free, high}}};",
            "fn f() { crate::high::f() }",
            "fn f() { use crate::high::*; }",
            "struct S { field: Vec<super::high::T> }",
            "fn f() { assert!(matches!(x, crate::high::E::A)) }",
            "macro_rules! m { () => { $crate::high::f() } }",
            "#[error(\"{}\", crate::high::f())] struct E;",
            "mod inner { use super::super::high; }",
            "fn f() { mod inner { use super::{super::high}; } }",
            "use crate::Exported;",
            "use crate::Renamed;",
            "use crate::Globbed;",
            "use crate::*;",
            "use crate as root;",
            "fn f() { crate::helper() }",
        ] {
            assert!(closes_a_cycle(source), "{source}");
        }
    }

    #[test]
    fn what_only_looks_like_an_import_does_not() {
        for source in [
            "use crate::{free::high, Harmless, LIMIT};",
            "use crate::free::{high, Exported};",
            "use other::high; use crate::low::Thing;",
            "mod inner { use super::high; use super::*; }",
            "macro_rules! m { ($name:ident) => { mod $name { use super::*; } } }",
            "pub(crate) struct A; pub(super) struct B; pub(in crate) struct C;",
            "/// See [`crate::high`].\nconst TEXT: &str = \"crate::high\";",
        ] {
            assert!(!closes_a_cycle(source), "{source}");
        }
    }

    #[test]
    fn the_message_follows_the_cycle_through_files_at_any_depth() {
        let graph = graph(&[
            (
                "lib.rs",
                "mod a; mod b; mod c; #[path = \"x/t.rs\"] mod top; pub use c::C;",
            ),
            ("a/mod.rs", "mod deep;"),
            ("a/deep.rs", "use super::c; use super::super::b;"),
            ("b.rs", "mod inline { mod file; }"),
            ("b/inline/file.rs", "use crate::C;"),
            ("c.rs", "use crate::a;"),
            ("x/t.rs", "use crate::{a, b, c};"),
        ]);
        let cycles = cycles(&graph);
        assert_eq!(cycles, [["a", "b", "c", "a"]]);
        assert_eq!(
            describe("p", &cycles[0], &graph),
            "  p: a -> b -> c -> a\n    a/deep.rs names b\n    b/inline/file.rs names C\n    \
             c.rs names a"
        );
    }
}
