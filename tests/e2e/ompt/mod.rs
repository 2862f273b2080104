//! OMPT, with a tool that is written against LLVM's `omp-tools.h`.

mod discovery;
mod events;
mod regions;
mod routines;
mod tracing;

use crate::support::{Gcc12, Program, Run};

/// After GCC's own headers, which that directory has rivals to. Only GCC 12's system has it.
const HEADERS: &str = "-idirafter/usr/lib/llvm-19/lib/clang/19/include";

fn tool() -> Program {
    Program::host("ompt/tool.c")
        .compiler(Gcc12)
        .flag(HEADERS)
        .shared()
}

fn program() -> Program {
    Program::openmp("ompt/program.c")
        .flag("-rdynamic")
        .with_extension()
}

/// The program has no extension library, so it must not call an asynchronous routine.
fn bare_program() -> Program {
    Program::openmp("ompt/program.c").flag("-Wl,--defsym=omp_target_memcpy_async=main")
}

fn with_tool(program: &Program, mode: &str) -> Run {
    let run = program.run().env("OMP_TOOL_LIBRARIES", tool().build());
    run.env("TOOL_MODE", mode)
}
