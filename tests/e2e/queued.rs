//! What queued work sees of the host, its order, and a host that runs ahead of it.

use rstest::rstest;

use crate::support::{Gcc, Gcc12, Gcc15, Gcc16, Program, Run, source};

#[rstest]
fn host_values_are_those_at_the_construct(
    #[values("queued/host_values.c", "queued/host_values.f90")] program: &str,
    #[values(Gcc12, Gcc16)] compiler: Gcc,
) {
    Program::openacc(program).compiler(compiler).run().pass();
}

fn run_ahead(compiler: Gcc, case: &str) -> Run {
    let program = Program::openacc("queued/run_ahead.c").compiler(compiler);
    program.run().arg(case)
}

#[test]
fn the_backlog_of_copies_is_bounded() {
    run_ahead(Gcc12, "backlog").pass();
}

#[rstest]
fn a_long_kernel_stops_no_other_launch(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    let run = run_ahead(compiler, "long_kernel");
    run.env("GCN_MAX_QUEUES", "1").pass();
}

#[test]
fn many_small_copies_can_wait_behind_a_kernel() {
    run_ahead(Gcc12, "rows").finish().assert_passed();
}

#[rstest]
fn the_extension_saves_the_scalars_of_a_kernels_construct(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    run_ahead(compiler, "kernels").extended().pass();
}

fn mixed_program(compiler: Gcc) -> Program {
    let program = Program::openmp("queued/nowait.f90").compiler(compiler);
    program.flag(source("queued/nowait_in_c.c"))
}

#[rstest]
fn fortran_regions_keep_their_order(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    mixed_program(compiler).run().pass();
}

#[test]
fn regions_of_a_stripped_program_keep_their_order() {
    mixed_program(Gcc12).flag("-s").run().pass();
}

#[test]
fn a_setting_lets_fortran_regions_overlap() {
    let run = mixed_program(Gcc12).run().arg("meet");
    run.env("GCN_NOWAIT", "concurrent").pass();
}

fn nowait(compiler: Gcc, case: &str) -> Run {
    let program = Program::openmp("queued/nowait.c").compiler(compiler);
    program.run().arg(case)
}

#[test]
fn a_setting_orders_regions_in_c() {
    nowait(Gcc12, "ordered").env("GCN_NOWAIT", "ordered").pass();
}

#[rstest]
fn regions_with_different_numbers_of_teams_take_turns(#[values(Gcc12, Gcc16)] compiler: Gcc) {
    nowait(compiler, "team_counts").pass();
}

mod emulated {
    use super::*;

    fn on_small_gpu(run: Run, vram: &str) -> Run {
        run.emulator(["--vram", vram]).env("GCN_HEAP_SIZE", "4M")
    }

    #[rstest]
    fn a_construct_sees_what_a_kernel_stored_on_the_host(#[values(Gcc15, Gcc16)] compiler: Gcc) {
        let program = Program::openacc("queued/raw_pointer.c").isa("gfx90a");
        let run = program.compiler(compiler).run().libgomp(compiler.release());
        run.env("HSA_XNACK", "1").pass();
    }

    #[rstest]
    fn allocations_wait_for_queued_frees(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        on_small_gpu(run_ahead(compiler, "memory"), "128M").pass();
    }

    #[rstest]
    fn regions_wait_for_each_others_stacks(#[values(false, true)] is_recorded: bool) {
        let run = on_small_gpu(nowait(Gcc16, "stacks"), "24M");
        let directory = if is_recorded { "recording" } else { "" };
        let outcome = run.env("GCN_RECORD", directory).finish();
        outcome.assert_passed().assert_offloaded();
    }

    #[rstest]
    fn a_team_frees_blocks_as_fast_as_it_queues_regions(#[values(Gcc12, Gcc16)] compiler: Gcc) {
        on_small_gpu(nowait(compiler, "blocks"), "96M").pass();
    }
}
