//! `gcn-offload doctor`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{
    Gcc, Gcc12, Gcc13, Gcc14, Gcc15, Gcc16, Plugin, Program, Root, Run, installed, scratch_dir,
    source,
};

fn doctor() -> Run {
    Run::tool("gcn-offload").arg("doctor")
}

fn example() -> Program {
    Program::openmp("offload/globals.c")
}

/// The JSON report, whose problems have to be `expected`, each as `severity code`.
#[track_caller]
fn report(run: Run, expected: &[&str]) -> Value {
    let outcome = run.arg("--json").finish();
    let has_errors = expected.iter().any(|it| it.starts_with("error"));
    outcome.assert_status(has_errors.into());
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let problems = report["problems"].as_array().unwrap().iter();
    let found: Vec<_> = problems
        .map(|it| format!("{} {}", text(&it["severity"]), text(&it["code"])))
        .collect();
    outcome.check(found == expected, format_args!("expected {expected:?}"));
    assert_eq!(report["ok"], !has_errors);
    report
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn assert_has(value: &Value, part: &str) {
    assert!(text(value).contains(part), "no `{part}` in {value}");
}

#[test]
fn a_sound_emulated_machine_is_described() {
    let run = doctor().emulator(["--vram", "2G", "--devices", "2"]);
    let outcome = run.arg(example().build()).finish();
    outcome.assert_status(0).assert_quiet();
    let plugin = installed("lib/libgomp-plugin-gcn.so.1");
    outcome.assert_prints(&[
        "libhsa-runtime64.so.1.5.0 (HSA 1.1)",
        "libgomp.so.1 (GCC 12)",
        &format!("{} (ours", plugin.display()),
        "GPU 1     gfx906",
        "2 GiB",
        "-foffload-options=-march=gfx906",
        "matches GPU 0, 1",
        "No problems found.",
    ]);
}

#[rstest]
fn each_release_is_recognised_on_an_emulated_gpu(
    #[values(Gcc12, Gcc13, Gcc14, Gcc15, Gcc16)] compiler: Gcc,
) {
    let program = example().compiler(compiler);
    let run = doctor().arg(program.build()).libgomp(compiler.release());
    let report = report(run.emulator(["--arch", &program.target_isa()]), &[]);
    assert_eq!(report["libgomp"]["gcc"], compiler.release());
    let image = &report["program"]["images"][0];
    assert_has(&image["isa"], &program.target_isa());
    assert_eq!(image["kernels"][0], "main._omp_fn.0");
    assert_eq!(image["runs_on"], json!([0]));
}

#[test]
fn mixed_emulated_gpus_each_get_their_verdict_and_march() {
    let run = doctor().root(Root::Forky).arg(example().build());
    let run = run.emulator(["--arch", "gfx1101,gfx906"]);
    let report = report(run, &["warning image-mismatch"]);
    assert_eq!(report["program"]["images"][0]["runs_on"], json!([1]));
    assert_eq!(
        report["gpus"][0]["builds"],
        json!([{"gcc": "16", "march": "gfx11-generic"}])
    );
    let sibling = json!({"gcc": "14", "march": "gfx1100", "gfx_version": "11.0.0"});
    assert_eq!(report["gpus"][0]["sibling_builds"][0], sibling);
    assert_has(&report["problems"][0]["fix"], "use device 1");
}

#[test]
fn code_for_another_emulated_gpu_is_an_error() {
    let run = doctor().arg(example().build());
    // Debian's GCC 12 accepts this -march, but has no libgomp for it.
    let expected = ["warning no-compiler", "error image-mismatch"];
    let report = report(run.emulator(["--arch", "gfx908"]), &expected);
    let problem = &report["problems"][1];
    assert_has(&problem["message"], "is a gfx908");
    assert_has(&problem["message"], "for gfx906");
    assert_has(&problem["fix"], "-march=gfx908");
}

#[test]
fn generic_code_is_refused_by_an_old_rocr_on_an_emulated_gpu() {
    let program = example().compiler(Gcc16).isa("gfx9-generic").build();
    report(doctor().root(Root::Forky).arg(&program), &[]);
    report(doctor().arg(&program), &["error image-mismatch"]);
}

#[test]
fn the_images_of_needed_libraries_are_checked_on_an_emulated_gpu() {
    let dir = scratch_dir();
    let library = Program::openmp("libraries/library.c").isa("gfx900");
    let library = library
        .shared()
        .flag("-DNAME=linked_next")
        .flag("-DFIRST=1");
    let library = library.flag("-Wl,-soname,liblinked.so").build();
    let program = Program::openmp("libraries/any_order.c").flag(&library);
    let run = doctor().arg(program.with_rocr().build());

    let missing = report(run.clone(), &["error missing-library"]);
    assert_has(&missing["problems"][0]["message"], "liblinked.so");

    fs::copy(library, dir.path().join("liblinked.so")).unwrap();
    let path = format!("{}:{}", installed("lib").display(), dir.path().display());
    let found = report(run.env("LD_LIBRARY_PATH", path), &["error image-mismatch"]);
    let images = found["program"]["images"].as_array().unwrap();
    assert_eq!(images.len(), 2);
    assert_eq!(images[0]["runs_on"], json!([0]));
    assert_has(&images[1]["file"], "liblinked.so");
    assert_eq!(images[1]["runs_on"], json!([]));
}

#[test]
fn a_standalone_program_needs_no_plugin_on_an_emulated_gpu() {
    let program = Program::standalone("standalone/tour.c").build();
    let report = report(doctor().plugin(Plugin::Stock).arg(program), &[]);
    assert_eq!(report["program"]["images"][0]["runs_on"], json!([0]));
}

#[test]
fn a_program_without_device_code_is_an_error_on_an_emulated_gpu() {
    report(doctor().arg("ls"), &["error no-image"]);
}

#[test]
fn gccs_plugin_is_told_from_ours_on_an_emulated_gpu() {
    let stock = report(doctor().plugin(Plugin::Stock), &["warning other-plugin"]);
    assert_eq!(stock["plugin"]["origin"], "gcc");

    // An RPATH, unlike a RUNPATH, comes before LD_LIBRARY_PATH and also serves libgomp.
    let linked = |tags| {
        let option = format!("-Wl,{tags},-rpath,/usr/lib/x86_64-linux-gnu");
        example().flag(option).build()
    };
    let rpath = doctor().arg(linked("--disable-new-dtags"));
    report(rpath, &["warning other-plugin"]);
    report(doctor().arg(linked("--enable-new-dtags")), &[]);
}

#[rstest]
#[case("HSA_RUNTIME_LIB", "libabsent.so", "error no-rocr")]
#[case("HSA_RUNTIME_LIB", "libm.so.6", "error old-rocr")]
#[case("ROCR_VISIBLE_DEVICES", "-1", "error hidden-gpu")]
#[case("OMP_TARGET_OFFLOAD", "DISABLED", "error offload-disabled")]
#[case("GCN_STACK_SIZE", "large", "warning bad-setting")]
#[case("GCN_STACKSIZE", "1M", "warning bad-setting")]
#[case("GCN_NOWAIT", "serial", "warning bad-setting")]
#[case("GCN_RECORD_KERNEL", "solve*", "warning bad-setting")]
#[case("GCN_TRACE", "/nowhere/trace.json", "warning bad-setting")]
#[case("OMP_TOOL", "off", "warning bad-setting")]
#[case("OMP_DEFAULT_DEVICE", "1", "warning bad-setting")]
#[case("ACC_DEVICE_TYPE", "host", "warning offload-disabled")]
#[case("PATH", "/nowhere", "warning no-compiler")]
fn a_variable_gets_in_the_way_of_an_emulated_gpu(
    #[case] name: &str,
    #[case] value: &str,
    #[case] problem: &str,
) {
    report(doctor().env(name, value), &[problem]);
}

#[test]
fn an_emulated_gpu_that_rocr_does_not_know_is_noticed() {
    let run = doctor().emulator(["--arch", "gfx942"]);
    report(run, &["error unknown-gpu"]);
}

#[test]
fn an_emulated_gpu_that_no_gcc_can_target_is_named() {
    let with = |gpus| doctor().root(Root::Forky).emulator(["--arch", gpus]);
    let alone = report(with("gfx1201"), &["error unsupported-gpu"]);
    assert_has(
        &alone["problems"][0]["message"],
        "no GCC can build for a gfx1201",
    );
    let beside = report(with("gfx1010,gfx90a"), &["warning unsupported-gpu"]);
    assert_eq!(beside["gpus"][0]["march"], "gfx90a");
}

#[test]
fn an_override_to_another_family_is_noticed_on_an_emulated_gpu() {
    let run = doctor().root(Root::Forky).emulator(["--arch", "gfx1031"]);
    let with = |version| run.clone().env("HSA_OVERRIDE_GFX_VERSION", version);
    report(with("10.3.0"), &[]);
    report(with("11.0.0"), &["warning bad-setting"]);
}

#[test]
fn rocrs_emulated_gpus_are_trusted_where_there_is_no_driver_file() {
    let wsl = Program::host("runtime/no_kfd.c").shared().build();
    let script = r#"LD_PRELOAD=$0:$LD_PRELOAD exec "$@""#;
    let run = doctor().through([&wsl]).through(["sh", "-c", script]);
    assert_eq!(report(run, &[])["gpus"][0]["march"], "gfx906");
}

/// A doctor without privileges, whose `/dev`, `/sys` and `/dev/kfd` are made up.
fn doctor_in_sandbox(sys: &Path, kfd: Option<&Path>) -> Run {
    let mut sandbox = vec!["--unshare-user", "--cap-drop", "ALL"];
    sandbox.extend(["--bind", "/", "/", "--dev", "/dev"]);
    sandbox.extend(["--bind", sys.to_str().unwrap(), "/sys"]);
    if let Some(kfd) = kfd {
        sandbox.extend(["--bind", kfd.to_str().unwrap(), "/dev/kfd"]);
    }
    // A rehearsal's emulator would supply a driver.
    let run = Run::new("bwrap").without_gpu().env("LD_PRELOAD", "");
    let run = run.args(sandbox);
    run.arg(installed("bin/gcn-offload")).arg("doctor")
}

#[test]
fn what_the_kernel_lacks_is_named_with_its_fix() {
    let dir = scratch_dir();
    let sys = dir.path();
    let no_gpu = report(doctor_in_sandbox(sys, None), &["error no-gpu"]);
    assert_has(&no_gpu["problems"][0]["fix"], "gcn-emu");

    let write = |name: &str, contents: &str| {
        fs::create_dir_all(sys.join(name).parent().unwrap()).unwrap();
        fs::write(sys.join(name), contents).unwrap();
    };
    write("bus/pci/devices/0000:03:00.0/vendor", "0x1002\n");
    write("bus/pci/devices/0000:03:00.0/class", "0x038000\n");
    let no_driver = report(doctor_in_sandbox(sys, None), &["error no-driver"]);
    assert_has(&no_driver["problems"][0]["fix"], "modprobe amdgpu");

    let node = "devices/virtual/kfd/kfd/topology/nodes/0/properties";
    write(node, "drm_render_minor 128\n");
    let container = report(doctor_in_sandbox(sys, None), &["error no-access"]);
    assert_has(&container["problems"][0]["fix"], "--device /dev/kfd");

    let kfd = sys.join("kfd");
    write("kfd", "");
    fs::set_permissions(&kfd, Permissions::from_mode(0o000)).unwrap();
    let closed = report(doctor_in_sandbox(sys, Some(&kfd)), &["error no-access"]);
    assert_has(&closed["problems"][0]["message"], "Permission denied");
    assert_has(&closed["problems"][0]["fix"], "chmod g+rw /dev/kfd");
}

#[test]
fn a_file_that_is_no_program_gets_one_line() {
    let dir = scratch_dir();
    let program = fs::read(example().build()).unwrap();
    fs::write(dir.path().join("cut"), &program[..100]).unwrap();
    fs::write(dir.path().join("script"), "#!/bin/sh\n").unwrap();
    for (path, cause) in [
        (dir.path().join("absent"), "No such file"),
        (dir.path().join("cut"), "truncated"),
        (dir.path().join("script"), "script"),
        (dir.path().to_owned(), "not a regular file"),
        (source("offload/globals.c"), "not an ELF"),
    ] {
        let outcome = doctor().arg(&path).finish();
        outcome.assert_status(125).assert_stdout("");
        outcome.assert_says(&[path.to_str().unwrap(), cause]);
        outcome.check(outcome.stderr.lines().count() == 1, "expected one line");
    }
}
