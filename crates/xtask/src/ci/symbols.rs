//! The plugin's dynamic symbols: it exports what its header declares, and takes nothing from
//! libgomp, which may be static, renamed or loaded privately.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use regex::Regex;

use crate::command::Run;
use crate::{files, header, install};

pub fn check() -> Result<()> {
    let prefix = install::stage()?;
    let plugin = prefix.join(install::PLUGIN);

    let declared = declared_functions(&files::read_lossy(&prefix.join(header::FILE))?)?;
    let exported = symbols(&plugin, "--defined-only")?;
    ensure!(
        declared == exported,
        "exported but not in the header: {:?}; in the header but not exported: {:?}",
        &exported - &declared,
        &declared - &exported
    );

    let mut imported = symbols(&plugin, "--undefined-only")?;
    let libgomp_prefixes = ["GOMP_", "GOACC_", "omp_", "acc_"];
    imported.retain(|name| libgomp_prefixes.iter().any(|start| name.starts_with(start)));
    ensure!(
        imported.is_empty(),
        "the plugin imports {imported:?} from libgomp"
    );

    let dynamic = Command::new("readelf")
        .arg("--dynamic")
        .arg(&plugin)
        .read()?;
    let has = |tag, name| {
        let mut entries = dynamic.lines();
        entries.any(|entry| entry.contains(tag) && entry.contains(name))
    };
    ensure!(!has("(NEEDED)", "libgomp"), "the plugin links to libgomp");
    ensure!(
        has("(SONAME)", "[libgomp-plugin-gcn.so.1]"),
        "the plugin's SONAME is not libgomp-plugin-gcn.so.1"
    );
    Ok(())
}

fn symbols(library: &Path, selection: &str) -> Result<BTreeSet<String>> {
    let names = Command::new("nm")
        .args(["--dynamic", "--just-symbols", "--without-symbol-versions"])
        .arg(selection)
        .arg(library)
        .read()?;
    Ok(names.lines().map(str::to_owned).collect())
}

/// In cbindgen's layout, a prototype starts a line and has its name before the first parenthesis.
fn declared_functions(header: &str) -> Result<BTreeSet<String>> {
    let prototype = Regex::new(r"(?m)^\w[\w *]*[ *](\w+)\([^*]")?;
    let found = prototype.captures_iter(header);
    Ok(found.map(|found| found[1].to_owned()).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_prototypes_count_as_functions() {
        let header = "/**\n * Calls f(x).\n */\n\
                      const char *get_name(void);\n\
                      typedef void (*Callback)(void*);\n\
                      void queue(int device,\n           void (*callback)(void*));\n";
        let functions = super::declared_functions(header).unwrap();
        assert_eq!(Vec::from_iter(functions), ["get_name", "queue"]);
    }
}
