//! Builds GCC's compiler tests as standalone GCN programs, and runs them with gcn-run.
//!
//! Debian has no C front end for amdgcn. So the host's compiler parses each test as offload code,
//! and the offload compiler turns that into a program whose kernel is `main`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::compiler::Compiler;
use crate::conformance::emulation::Emulation;
use crate::conformance::job::{Job, Runtime, Subject};
use crate::conformance::outcome::{Outcome, Verdict};
use crate::conformance::suite::Test;
use crate::files;

/// Options that a test asks for on every target.
static OPTIONS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\{\s*dg-(?:additional-)?options\s+(?:"([^"]*)"|\{\s*"([^"]*)"\s*\})\s*\}"#)
        .expect("a valid pattern")
});

/// Builds and runs tests in the empty directory `scratch`.
pub fn run(
    job: &Job,
    compiler: &Compiler,
    tests: &[&Test],
    scratch: &Path,
) -> Result<Vec<Outcome>> {
    let run_one = |test: &&Test| match (executable(job, compiler, test, scratch)?, job.subject) {
        (Some(program), Some(subject)) => execute(job, compiler, subject, test, &program, scratch),
        _ => Ok(Outcome {
            test: test.name.clone(),
            verdict: Verdict::Excused,
            milliseconds: 0,
            log: String::new(),
        }),
    };
    tests.iter().map(run_one).collect()
}

/// The test's program, if the compiler can build it. Either answer is kept for later runs.
fn executable(
    job: &Job,
    compiler: &Compiler,
    test: &Test,
    scratch: &Path,
) -> Result<Option<PathBuf>> {
    let program = compiler.built.join(&test.name).with_extension("exe");
    let refusal = program.with_extension("errors");
    if program.exists() {
        return Ok(Some(program));
    }
    if refusal.exists() {
        return Ok(None);
    }
    for mut step in build_steps(job, compiler, test, scratch)? {
        let output = step
            .current_dir(scratch)
            .env("TMPDIR", scratch)
            .env("GCC_OFFLOAD_OMP_REQUIRES_FILE", scratch.join("requires"))
            .output()
            .context("cannot start the compiler")?;
        if !output.status.success() {
            // 1 is an error in the program, and 4 a crash in the compiler.
            ensure!(
                matches!(output.status.code(), Some(1 | 4)),
                "compiling {} was cut short ({})",
                test.name,
                output.status
            );
            files::write(&refusal, output.stderr, files::DATA)?;
            return Ok(None);
        }
    }
    files::copy(&scratch.join("test.exe"), &program, files::EXECUTABLE)?;
    Ok(Some(program))
}

fn build_steps(
    job: &Job,
    compiler: &Compiler,
    test: &Test,
    scratch: &Path,
) -> Result<[Command; 3]> {
    let gcc = compiler.release;
    let (level, file) = test.name.split_once('/').context("a level and a file")?;
    let source = compiler.sources.join(file);
    let wrapper = format!(
        "#pragma omp declare target\n#include \"{}\"\n#pragma omp end declare target\n",
        source.display()
    );
    fs::write(scratch.join("test.c"), wrapper)?;

    let mut options = vec![format!("-{level}"), "-w".into()];
    options.extend(requested_options(&files::read_lossy(&source)?));
    let offload_compiler = || {
        let mut command = job.command(format!("x86_64-linux-gnu-accel-amdgcn-amdhsa-gcc-{gcc}"));
        command.arg(format!("-march={}", compiler.march));
        command
    };

    let mut parse = job.command(format!("gcc-{gcc}"));
    parse
        .args(["-std=gnu17", "-fpermissive", "-fno-pie"])
        .args(["-fopenmp", "-foffload=amdgcn-amdhsa"])
        .args(options.iter().filter(|option| !option.starts_with("-m")))
        .args(["-c", "test.c", "-o", "test.o"]);
    let mut generate = offload_compiler();
    generate
        .args(&options)
        .args(["-xlto", "-foffload-abi=lp64"])
        .args(["-S", "test.o", "-o", "test.s"]);
    let mut link = offload_compiler();
    link.args(["test.s", "-lm", "-o", "test.exe"]);
    Ok([parse, generate, link])
}

fn requested_options(source: &str) -> Vec<String> {
    let lists = OPTIONS.captures_iter(source);
    let lists = lists.filter_map(|found| found.get(1).or_else(|| found.get(2)));
    let options = lists.flat_map(|list| list.as_str().split_whitespace());
    // The suite chooses the GPU, and nobody reads the dumps.
    options
        .filter(|option| !option.starts_with("-march=") && !option.starts_with("-fdump-"))
        .map(str::to_owned)
        .collect()
}

fn execute(
    job: &Job,
    compiler: &Compiler,
    subject: Subject,
    test: &Test,
    program: &Path,
    scratch: &Path,
) -> Result<Outcome> {
    let gcn_run = match subject.runtime {
        Runtime::Ours => subject.prefix.join("bin/gcn-run"),
        Runtime::Gcc => gcc_gcn_run(compiler.release),
    };
    let stacks = scratch.join("stacks");
    fs::write(&stacks, "")?;
    let run = Emulation::of(job, subject, scratch, |emulator| {
        emulator.arg("--stack-report").arg(&stacks);
        emulator.arg("--").args([&gcn_run, program]);
    })?;
    let verdict = match run.failure() {
        Some(failure) => failure,
        None => subject.judge(test, program, [&run.report, &stacks]),
    };
    Ok(run.outcome(test, verdict))
}

/// Where Debian puts GCC's own gcn-run.
fn gcc_gcn_run(gcc: u32) -> PathBuf {
    let programs = if gcc == 12 { "lib" } else { "libexec" };
    format!("/usr/{programs}/gcc/x86_64-linux-gnu/{gcc}/accel/amdgcn-amdhsa/gcn-run").into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_for_other_targets_are_left_out() {
        let source = r#"
            /* { dg-options "-fwrapv -march=gfx900" } */
            /* { dg-additional-options "-mno-mmx" { target i?86-*-* } } */
            /* { dg-additional-options { "-ftree-vectorize" } } */"#;
        let options = super::requested_options(source);
        assert_eq!(options, ["-fwrapv", "-ftree-vectorize"]);
    }
}
