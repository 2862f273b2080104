//! The control: other people's programs, which know nothing of this project, work too.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, System, built, source, succeed};

const OFFLOAD_OUTPUT: &str = "sum 4498500\nlast 8994001, 0 on the host\n";

fn offload(system: System, arch: &str, variant: &str) -> PathBuf {
    compile("offload", system, arch, variant)
}

fn compile(name: &str, system: System, arch: &str, variant: &str) -> PathBuf {
    let compiler = if system == System::Host {
        "gcc-12"
    } else {
        "gcc-16"
    };
    built(&format!("{name}-{compiler}-{arch}-{variant}"), |output| {
        succeed(
            system
                .command(compiler)
                .args(["-O2", "-fopenmp", "-no-pie", "-foffload=amdgcn-amdhsa"])
                .args([
                    format!("-foffload-options=-march={arch}"),
                    format!("-D{variant}"),
                ])
                .args([&source(&format!("{name}.c")), Path::new("-o"), output])
                .arg("-lm"),
        );
    })
}

fn assert_offloaded(run: &Run) {
    assert_eq!((run.status, &*run.stdout), (0, OFFLOAD_OUTPUT), "{run:#?}");
    assert!(run.counter("wave_instructions") > 0);
    assert_eq!(run.counter("regions"), 2);
}

#[test]
fn rocminfo_lists_mixed_gpus() {
    for system in System::ALL {
        let options = "--arch gfx900,gfx908,gfx90a,gfx1030 --compute-units 6 --vram 2G";
        let run = system.emulate(options, &["rocminfo"]);
        let lines = run.stdout.lines();
        let lines: Vec<Vec<_>> = lines.map(|it| it.split_whitespace().collect()).collect();
        let count = |wanted: &[&str]| lines.iter().filter(|it| it.starts_with(wanted)).count();
        for name in ["gfx900", "gfx908", "gfx90a", "gfx1030"] {
            assert_eq!(count(&["Name:", name]), 1, "{run:#?}");
        }
        assert!(count(&["Compute", "Unit:", "6"]) >= 4, "{run:#?}");
        assert!(
            count(&["Size:", "2097152(0x200000)", "KB"]) >= 4,
            "{run:#?}"
        );
    }
}

#[test]
fn the_plugin_of_gcc_12_offloads() {
    let program = offload(System::Host, "gfx906", "MAPPED");
    for options in ["", "--strict", "--doorbell trap --seed 3 --compute-units 3"] {
        assert_offloaded(&System::Host.emulate(options, &[&program]));
    }
}

#[test]
fn the_plugin_of_gcc_16_offloads_with_each_kind_of_memory() {
    let variants = [
        ("gfx9-4-generic", "MAPPED", "--arch gfx942"),
        ("gfx9-4-generic", "MAPPED", "--arch gfx942 --strict"),
        ("gfx90a", "MANAGED", "--arch gfx90a"),
        ("gfx90a", "UNIFIED", "HSA_XNACK=1 --arch gfx90a"),
    ];
    for (arch, variant, options) in variants {
        let run = System::Forky.emulate(options, &[offload(System::Forky, arch, variant)]);
        assert_offloaded(&run);
        let array_was_copied = run.counter("bytes_device_to_host") >= 3000 * 4;
        assert_eq!(array_was_copied, variant == "MAPPED", "{run:#?}");
    }
}

#[test]
fn the_plugin_of_gcc_16_offloads_to_radeon_and_ryzen_gpus() {
    for (code, gpus) in [
        ("gfx9-generic", &["gfx90c"][..]),
        ("gfx10-3-generic", &["gfx1030", "gfx1036"]),
        ("gfx11-generic", &["gfx1100", "gfx1103", "gfx1151"]),
    ] {
        let program = offload(System::Forky, code, "MAPPED");
        for gpu in gpus {
            assert_offloaded(&System::Forky.emulate(&format!("--arch {gpu}"), &[&program]));
        }
    }
}

#[test]
fn an_integrated_gpu_looks_like_one_and_others_can_be_listed() {
    let run = System::Forky.emulate("--arch gfx1103,gfx1010,gfx1201", &["rocminfo"]);
    let text = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    let gpus: Vec<_> = text.split(" Name: gfx").skip(1).collect();
    assert_eq!(gpus.len(), 3, "{run:#?}");
    for (gpu, is_integrated) in gpus.iter().zip([true, false, false]) {
        assert_eq!(gpu.contains("Properties: APU"), is_integrated, "{gpu}");
        assert_eq!(
            gpu.contains("Size: 524288(0x80000) KB"),
            is_integrated,
            "{gpu}"
        );
    }
}

#[test]
fn skipped_regions_are_counted() {
    let program = offload(System::Forky, "gfx10-3-generic", "MAPPED");
    let skipped = System::Forky.emulate("--arch gfx1030 --skip-kernels", &[&program]);
    assert_eq!(skipped.status, 0, "{skipped:#?}");
    assert_eq!(skipped.counter("regions"), 2);
}

#[test]
fn the_gcn_run_of_gcc_12_runs_a_bare_program() {
    // Debian ships no C compiler for the GPU, only the back end that offloading uses.
    let back_end = || {
        let mut command = Command::new("x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-12");
        command.args(["-march=gfx906", "-O2"]);
        command
    };
    let program = built("bare", |output| {
        let (object, assembly) = (output.with_extension("o"), output.with_extension("s"));
        succeed(
            Command::new("gcc-12")
                .args([
                    "-O2",
                    "-fno-pie",
                    "-fopenmp",
                    "-foffload=amdgcn-amdhsa",
                    "-c",
                ])
                .args([&source("bare.c"), Path::new("-o"), &object]),
        );
        succeed(
            back_end()
                .args(["-xlto", "-foffload-abi=lp64", "-S"])
                .args([&object, Path::new("-o"), &assembly]),
        );
        succeed(back_end().args([&assembly, Path::new("-o"), output]));
    });
    let gcn_run = Path::new("/usr/lib/gcc/x86_64-linux-gnu/12/accel/amdgcn-amdhsa/gcn-run");
    let run = System::Host.emulate("", &[gcn_run, &program, Path::new("word")]);
    let expected = (7, "2 arguments, the last word\n");
    assert_eq!((run.status, &*run.stdout), expected, "{run:#?}");
    assert_eq!(run.counter("regions"), 1);
}

#[test]
fn the_hosts_floating_point_modes_do_not_reach_the_device() {
    let program = compile("floats", System::Host, "gfx906", "PLAIN");
    for options in ["", "--doorbell trap"] {
        let run = System::Host.emulate(options, &[&program]);
        let expected = (0, "200 7f800000 3f800000\n");
        assert_eq!((run.status, &*run.stdout), expected, "{run:#?}");
        assert_eq!(run.counter("regions"), 1);
    }
}

#[test]
fn each_kernels_deepest_stack_is_reported() {
    /// More than the frames of libgomp and what the program cannot see of its own.
    const SLACK: u64 = 2048;
    for (system, arch) in [(System::Host, "gfx906"), (System::Forky, "gfx90a")] {
        let program = compile("stack", system, arch, "PLAIN");
        let report = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let options = format!("--arch {arch} --stack-report {}", report.path().display());
        let run = system.emulate(&options, &[&program, Path::new("20")]);
        let spans: Vec<u64> = run.stdout.lines().map(|it| it.parse().unwrap()).collect();
        assert!(spans[0] >= 1000 && spans[1] >= 21_000, "{run:#?}");

        let report = fs::read_to_string(report).unwrap();
        let parse = |line| serde_json::from_str::<serde_json::Value>(line).unwrap();
        let lines: Vec<_> = report.lines().map(parse).collect();
        for (kernel, span) in ["main._omp_fn.0", "main._omp_fn.1"].iter().zip(spans) {
            let lines = lines.iter().filter(|line| line["kernel"] == *kernel);
            let depths = lines.map(|line| line["stack_bytes"].as_u64().unwrap());
            let deepest = depths.max().unwrap();
            assert!((span..span + SLACK).contains(&deepest), "{span}: {report}");
        }
    }
}
