//! The installed tree.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::support::{Program, Run, copy_installation, gcc_source, installed, scratch_dir, source};

#[test]
fn a_moved_tree_runs_on_its_own_emulated_gpu() {
    let dir = scratch_dir();
    let moved = dir.path().join("moved");
    copy_installation(&moved);

    let outcome = Run::new(moved.join("bin/gcn-emu"))
        .args(["--arch", "gfx906", "--"])
        .arg(Program::openmp("offload/globals.c").build())
        .without_gpu()
        .env("ROCR_VISIBLE_DEVICES", "0")
        .env("LD_LIBRARY_PATH", moved.join("lib"))
        .finish();
    outcome.assert_passed();
    for library in ["lib/libgomp-plugin-gcn.so.1", "lib/libkfd-emu.so"] {
        let expected = moved.join(library).canonicalize().unwrap();
        let loaded = outcome.loaded_libraries();
        let found = loaded
            .iter()
            .any(|path| path.canonicalize().is_ok_and(|path| path == expected));
        outcome.check(found, format_args!("{library} is not among {loaded:?}"));
    }
}

fn entry_points(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| {
            word.strip_prefix("GOMP_OFFLOAD_")
                .is_some_and(|name| name.starts_with(char::is_lowercase))
        })
        .collect()
}

#[test]
fn exports_every_entry_point_of_gcc_12_to_16_but_cudas_and_those_that_we_serve_of_17() {
    let headers: String = (12..=16)
        .map(|release| gcc_source(release).join("libgomp/libgomp-plugin.h"))
        .map(|header| fs::read_to_string(header).unwrap())
        .collect();
    let of_17 = "GOMP_OFFLOAD_session_size GOMP_OFFLOAD_session_start \
        GOMP_OFFLOAD_session_allocate_target_var_table GOMP_OFFLOAD_session_set_target_var_table \
        GOMP_OFFLOAD_get_numa_node GOMP_OFFLOAD_supported_teams_dim \
        GOMP_OFFLOAD_supported_threads_dim";
    let mut wanted = entry_points(&headers);
    wanted.extend(entry_points(of_17));
    wanted.retain(|name| !name.contains("cuda"));

    let symbols = Command::new("nm")
        .args(["--dynamic", "--defined-only"])
        .arg(installed("lib/libgomp-plugin-gcn.so"))
        .output();
    let symbols = String::from_utf8(symbols.unwrap().stdout).unwrap();
    assert_eq!(entry_points(&symbols), wanted);
}

#[test]
fn the_header_agrees_with_that_of_gcc_16() {
    let mut header = fs::read_to_string(installed("include/libgomp-plugin.h")).unwrap();
    for name in ["addr_pair", "interop_obj_t", "goacc_property_value"] {
        header = header.replace(&format!(" {name} {{"), &format!(" our_{name} {{"));
    }
    let dir = scratch_dir();
    fs::write(dir.path().join("ours.h"), header).unwrap();

    let output = Command::new("gcc-12")
        .args(["-fsyntax-only", "-Werror", "-I"])
        .arg(gcc_source(16).join("libgomp"))
        .arg("-I")
        .arg(dir.path())
        .arg(source("install/prototypes.c"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
