//! Which of our crates may depend on which.
//!
//! Above all, the emulator shares no code with the plugin: a shared mistake would pass every test.

use anyhow::{Result, ensure};

use crate::workspace::{self, Package};

/// Every permitted dependency of one of our crates on another.
const ARROWS: &[(&str, &str)] = &[
    ("libgomp-plugin-gcn", "gcn-runtime"),
    ("gcn-run", "gcn-runtime"),
    ("gcn-offload", "gcn-runtime"),
    ("libgomp-plugin-gcn", "gcn-recording"),
    ("gcn-offload", "gcn-recording"),
    ("libgomp-plugin-gcn", "gcn-profile"),
    ("gcn-offload", "gcn-profile"),
    ("plugin-settings", "gcn-profile"),
    ("libgomp-plugin-gcn", "gomp-abi"),
    ("gcn-offload", "gomp-abi"),
    ("gomp-ext", "gomp-abi"),
    ("libgomp-plugin-gcn", "plugin-settings"),
    ("gcn-offload", "plugin-settings"),
    ("plugin-settings", "gcn-recording"),
    ("plugin-settings", "gcn-runtime"),
    ("gcn-runtime", "hsa"),
    ("hsa", "hsa-sys"),
    ("gcn-check", "check-findings"),
    ("gcn-offload", "check-findings"),
    ("gcn-check", "gcn-debug"),
    ("gcn-check", "gcn-interp"),
    ("kfd-emu", "gcn-check"),
    ("kfd-emu", "gcn-debug"),
    ("kfd-emu", "gcn-interp"),
    ("fuzz", "gcn-interp"),
    ("fuzz", "gcn-recording"),
    ("fuzz", "gcn-runtime"),
    ("gcn-emu", "tool-docs"),
    ("gcn-offload", "tool-docs"),
    ("gcn-run", "tool-docs"),
    ("xtask", "program-gen"),
    ("gcn-emu", "tool-exec"),
    ("gcn-offload", "tool-exec"),
    ("gcn-run", "tool-exec"),
];

pub fn check() -> Result<()> {
    let forbidden = forbidden(&workspace::metadata()?.packages);
    ensure!(
        forbidden.is_empty(),
        "these dependencies break the layers of docs/architecture.md: {}",
        forbidden.join(", ")
    );
    Ok(())
}

fn forbidden(packages: &[Package]) -> Vec<String> {
    let mut forbidden = Vec::new();
    for package in packages {
        for dependency in &package.dependencies {
            let (from, to) = (package.name.as_str(), dependency.name.as_str());
            let is_ours = packages.iter().any(|package| package.name == to);
            if is_ours && !ARROWS.contains(&(from, to)) {
                forbidden.push(format!("{from} -> {to}"));
            }
        }
    }
    forbidden
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_emulator_may_not_use_the_plugins_bindings() {
        let packages: Vec<Package> = serde_json::from_str(
            r#"[{"name": "kfd-emu", "dependencies": [{"name": "hsa-sys"}, {"name": "libc"}]},
                {"name": "hsa", "dependencies": [{"name": "hsa-sys"}]},
                {"name": "hsa-sys", "dependencies": []}]"#,
        )
        .unwrap();
        assert_eq!(forbidden(&packages), ["kfd-emu -> hsa-sys"]);
    }
}
