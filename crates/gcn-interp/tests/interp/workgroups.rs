//! Starting work-groups, scheduling their waves, and the ways they stop.

use std::collections::HashSet;

use gcn_interp::{
    Access, Arch, CodeCache, DispatchError, Fault, KernelDescriptor, Schedule, Status, Stop,
    StopReason, WorkGroup,
};

use crate::support::{CODE, DATA, Ram, SCRATCH, assemble, dispatch, finish, run, to_words};

const ARCH: Arch = Arch::Gfx906;
/// Leaves the wave's number in `s2` and zero in `v1`, with one lane active.
const ONE_LANE: &str =
    "v_readfirstlane_b32 s2, v0\n s_lshr_b32 s2, s2, 6\n s_mov_b64 exec, 1\n v_mov_b32 v1, 0\n";

fn program(source: &str) -> Ram {
    Ram::new(assemble(ARCH, source))
}

fn group(waves: u16, schedule: Schedule) -> WorkGroup {
    WorkGroup::new(&dispatch(ARCH, 64 * waves), [0; 3], 0, schedule).unwrap()
}

fn stop_of(source: &str) -> Stop {
    run(&dispatch(ARCH, 64), &mut program(source)).unwrap_err()
}

/// Has LLVM build the descriptor, runs group (1, 2, 0) in scratch slot 3, and returns `s0` to
/// `s19`, flat scratch, EXEC, and each lane's `v0` to `v2`, all of the last wave.
fn initial_registers(arch: Arch, directives: &str) -> (Vec<u32>, Vec<u32>) {
    let scalar_stores: String = (0..20)
        .map(|n| format!("s_store_dword s{n}, s[30:31], {}\n", 4 * n))
        .collect();
    let mut code = assemble(
        arch,
        &format!(
            ".amdhsa_kernel k\n .amdhsa_next_free_vgpr 8\n .amdhsa_next_free_sgpr 40\n {directives}\n .end_amdhsa_kernel
             k: s_mov_b32 s30, 0\n s_mov_b32 s31, {}\n {scalar_stores}
             s_mov_b64 s[32:33], flat_scratch\n s_mov_b64 s[34:35], exec\n s_store_dwordx4 s[32:35], s[30:31], 80
             v_mbcnt_lo_u32_b32 v4, -1, 0\n v_mbcnt_hi_u32_b32 v4, -1, v4\n v_mul_u32_u24 v4, 12, v4
             global_store_dwordx3 v4, v[0:2], s[30:31] offset:96\n s_endpgm",
            DATA >> 32
        ),
    );
    let descriptor: Vec<u8> = code.drain(..16).flat_map(u32::to_le_bytes).collect();
    let mut dispatch = dispatch(arch, 1);
    dispatch.descriptor = KernelDescriptor {
        entry_offset: 64,
        ..KernelDescriptor::parse(&descriptor.try_into().unwrap())
    };
    // The group is cut to 3 x 5 x 5 by the edge of the grid: a wave of 64 and one of 11.
    (dispatch.workgroup_size, dispatch.grid_size) = ([4, 5, 5], [7, 15, 5]);
    assert_eq!(
        (dispatch.group_counts(), dispatch.waves_per_group()),
        ([2, 3, 1], 2)
    );
    let mut ram = Ram::new(code);
    finish(
        WorkGroup::new(&dispatch, [1, 2, 0], 3, Schedule::default()).unwrap(),
        &mut ram,
    )
    .unwrap();
    (
        to_words(&ram.data[..96]),
        to_words(&ram.data[96..][..12 * 11]),
    )
}

#[test]
fn waves_start_with_what_the_descriptor_asks_for() {
    let enabled = [
        "private_segment_buffer",
        "dispatch_ptr",
        "queue_ptr",
        "kernarg_segment_ptr",
        "dispatch_id",
        "flat_scratch_init",
        "private_segment_size",
    ];
    let user: String = enabled
        .map(|name| format!(".amdhsa_user_sgpr_{name} 1\n"))
        .concat();
    let system = ".amdhsa_system_sgpr_workgroup_id_y 1\n .amdhsa_system_sgpr_private_segment_wavefront_offset 1
                  .amdhsa_system_vgpr_workitem_id 2";
    let (scalars, ids) = initial_registers(Arch::Gfx906, &(user + system));
    assert_eq!(scalars[..4], [0xa0, 0xa1, 0xa2, 0xa3]);
    assert_eq!(
        scalars[4..15],
        [
            0x2222,
            0x1111,
            0x4444,
            0x3333,
            0,
            0x12,
            0x6666,
            0x5555,
            SCRATCH as u32,
            0x12,
            16
        ]
    );
    assert_eq!(scalars[15..], [1, 2, 4 * 1024, 0, 0, 0, 0, 0x7ff, 0]);
    assert_eq!(ids[..9], [1, 1, 4, 2, 1, 4, 0, 2, 4]);
    assert_eq!(ids[30..], [2, 4, 4]);
}

#[test]
fn gfx942_packs_ids_and_sets_up_flat_scratch() {
    let directives =
        ".amdhsa_accum_offset 8\n .amdhsa_user_sgpr_queue_ptr 1\n .amdhsa_enable_private_segment 1
                      .amdhsa_system_vgpr_workitem_id 2";
    let (scalars, ids) = initial_registers(Arch::Gfx942, directives);
    assert_eq!(scalars[..4], [0x4444, 0x3333, 1, 0]);
    assert_eq!(scalars[20..22], [SCRATCH as u32 + 4 * 1024, 0x12]);
    assert_eq!(ids[30..], [2 | 4 << 10 | 4 << 20, 0, 0]);
}

#[test]
fn impossible_dispatches_are_refused() {
    let refusal = |change: fn(&mut gcn_interp::Dispatch), id| {
        let mut dispatch = dispatch(ARCH, 64);
        change(&mut dispatch);
        WorkGroup::new(&dispatch, id, 0, Schedule::default()).err()
    };
    assert_eq!(
        refusal(|d| d.workgroup_size = [64, 17, 1], [0; 3]),
        Some(DispatchError::WorkGroupSize([64, 17, 1]))
    );
    assert_eq!(
        refusal(|d| d.group_segment_size = 65537, [0; 3]),
        Some(DispatchError::GroupSegmentSize(65537))
    );
    assert_eq!(
        refusal(|_| {}, [1, 0, 0]),
        Some(DispatchError::GroupId([1, 0, 0]))
    );
    assert!(matches!(
        refusal(|d| d.descriptor.rsrc1 |= 1 << 12, [0; 3]),
        Some(DispatchError::Descriptor(_))
    ));
}

#[test]
fn a_barrier_holds_waves_back_but_not_for_those_that_ended() {
    let mut ram = program(&format!(
        "{ONE_LANE} s_cmp_eq_u32 s2, 2\n s_cbranch_scc1 2f
         s_mul_i32 s3, s2, 3000\n 1: s_sub_u32 s3, s3, 1\n s_cbranch_scc0 1b
         v_mov_b32 v2, 1\n global_atomic_add v1, v2, s[0:1] offset:16\n s_barrier
         global_load_dword v2, v1, s[0:1] offset:16\n v_lshlrev_b32 v1, 2, s2\n global_store_dword v1, v2, s[0:1]\n 2: s_endpgm"
    ));
    for seed in [None, Some(1), Some(2)] {
        ram.data.fill(0);
        finish(group(4, Schedule { quantum: 50, seed }), &mut ram).unwrap();
        assert_eq!(to_words(&ram.data[..16]), [3, 3, 0, 3]);
    }
}

#[test]
fn a_wave_that_spins_without_sleeping_is_preempted() {
    // Each wave waits for the one after it.
    let mut ram = program(&format!(
        "{ONE_LANE} s_sub_u32 s2, 15, s2\n 1: s_load_dword s3, s[0:1], 0\n s_cmp_lg_u32 s3, s2\n s_cbranch_scc1 1b
         s_add_u32 s3, s3, 1\n s_store_dword s3, s[0:1], 0\n s_endpgm"
    ));
    finish(group(16, Schedule::default()), &mut ram).unwrap();
    assert_eq!(ram.data[0], 16);
}

#[test]
fn a_seed_fixes_the_order_of_waves_and_seeds_differ() {
    let mut ram = program(&format!(
        "{ONE_LANE} s_mov_b32 s3, 4\n s_atomic_add s3, s[0:1], 0 glc\n s_store_dword s2, s[0:1], s3 offset:4\n s_endpgm"
    ));
    let mut order = |seed| {
        ram.data.fill(0);
        finish(
            group(
                8,
                Schedule {
                    seed,
                    ..Schedule::default()
                },
            ),
            &mut ram,
        )
        .unwrap();
        to_words(&ram.data[4..36])
    };
    assert_eq!(order(None), [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(order(Some(5)), order(Some(5)));
    assert_eq!(
        (0..4)
            .map(|seed| order(Some(seed)))
            .collect::<HashSet<_>>()
            .len(),
        4
    );
}

#[test]
fn sleeping_is_told_apart_from_working() {
    let waiting = |pause| {
        format!(
            "1: {pause}\n s_load_dword s3, s[0:1], 0\n s_cmp_eq_u32 s3, 0\n s_cbranch_scc1 1b\n s_endpgm"
        )
    };
    for (pause, expected) in [
        ("s_sleep 1", Status::Sleeping),
        ("s_nop 0", Status::Preempted),
    ] {
        let (mut ram, mut group, mut cache) = (
            program(&waiting(pause)),
            group(3, Schedule::default()),
            CodeCache::new(),
        );
        let progress = group.run(&mut ram, &mut cache, 10_000);
        assert_eq!(progress.status, expected);
        assert!(progress.instructions <= 10_064);
        ram.data[0] = 1;
        let status = (0..5)
            .map(|_| group.run(&mut ram, &mut cache, 10_000).status)
            .last();
        assert_eq!(status, Some(Status::Finished));
    }
}

#[test]
fn instructions_are_counted_once_per_wave() {
    let mut ram = program(
        "s_movk_i32 s2, 9\n 1: s_waitcnt 0\n v_cmpx_t_u32 vcc, 0, v0\n s_sub_u32 s2, s2, 1\n s_cbranch_scc0 1b\n s_endpgm",
    );
    assert_eq!(
        run(&dispatch(ARCH, 128), &mut ram),
        Ok(2 * (1 + 10 * 4 + 1))
    );
}

#[test]
fn consecutive_lanes_make_one_access() {
    let mut ram = program(
        "v_lshlrev_b32 v0, 3, v0\n global_load_dwordx2 v[2:3], v0, s[0:1]\n global_store_dwordx2 v0, v[2:3], s[0:1]\n s_endpgm",
    );
    run(&dispatch(ARCH, 64), &mut ram).unwrap();
    assert_eq!(ram.accesses, 2);
}

#[test]
fn lds_does_not_start_as_zeros() {
    let mut ram = program("ds_read_b32 v1, v0\n global_store_dword v0, v1, s[0:1]\n s_endpgm");
    run(&dispatch(ARCH, 1), &mut ram).unwrap();
    assert_eq!(ram.data[..4], [0xcd; 4]);
}

#[test]
fn the_clock_is_the_embedders() {
    let mut ram = program("s_memrealtime s[2:3]\n s_store_dwordx2 s[2:3], s[0:1], 0\n s_endpgm");
    ram.ticks = 0x5_0000_0007;
    run(&dispatch(ARCH, 1), &mut ram).unwrap();
    assert_eq!(to_words(&ram.data[..8]), [7, 5]);
}

#[test]
fn code_is_decoded_again_only_after_invalidation() {
    let (mut ram, mut cache) = (program("s_endpgm"), CodeCache::new());
    assert_eq!(
        group(1, Schedule::default())
            .run(&mut ram, &mut cache, 10)
            .status,
        Status::Finished
    );
    ram.code = assemble(ARCH, "s_trap 2");
    assert_eq!(
        group(1, Schedule::default())
            .run(&mut ram, &mut cache, 10)
            .status,
        Status::Finished
    );
    cache.invalidate();
    assert!(matches!(
        group(1, Schedule::default())
            .run(&mut ram, &mut cache, 10)
            .status,
        Status::Stopped(_)
    ));
}

#[test]
fn stops_name_the_instruction_and_the_cause() {
    let at = |offset, reason| Stop {
        pc: CODE + offset,
        wave: 0,
        reason,
    };
    assert_eq!(stop_of("s_nop 0\n s_trap 1"), at(4, StopReason::Trap(1)));
    let fault = |address, access| StopReason::Fault(Fault { address, access });
    assert_eq!(
        stop_of("s_nop 0\n flat_load_dword v0, v[2:3] offset:8"),
        at(4, fault(8, Access::Read))
    );
    assert_eq!(
        stop_of("s_store_dword s0, s[0:1], -4"),
        at(0, fault(DATA - 4, Access::Write))
    );
    assert_eq!(stop_of("s_nop 0"), at(4, fault(CODE + 4, Access::Execute)));
    let misaligned = StopReason::Violation {
        address: DATA + 2,
        problem: "misaligned atomic operation",
    };
    assert_eq!(
        stop_of("global_atomic_add v1, v1, s[0:1] offset:2"),
        at(0, misaligned)
    );
}

#[test]
fn illegal_instructions_are_reported_with_their_words() {
    let message = |source| stop_of(source).to_string();
    assert_eq!(
        message("s_nop 0\n .long 0xffffffff"),
        "illegal instruction ffffffff: unknown encoding (pc 0x700000000004, wave 0)"
    );
    // gfx908's v_accvgpr_read_b32.
    assert!(
        message(".long 0xd3d84000, 0x18000101")
            .starts_with("illegal instruction d3d84000 18000101: this GPU model lacks")
    );
    assert!(
        message("v_lshlrev_b64 v[31:32], 1, v[0:1]")
            .contains("register that the kernel descriptor does not allocate")
    );
}

#[test]
fn waves_of_32_divide_a_group_and_say_so_in_the_scratch_descriptor() {
    let source = "v_lshlrev_b32 v1, 3, v0\n v_mov_b32 v2, exec_lo\n v_mov_b32 v3, s3
                  global_store_dwordx2 v1, v[2:3], s[4:5]\n s_endpgm";
    let mut ram = Ram::new(assemble(Arch::Gfx1030, source));
    let mut dispatch = dispatch(Arch::Gfx1030, 70);
    (dispatch.descriptor.properties, dispatch.descriptor.rsrc2) = (1 << 10 | 1 << 3 | 1, 6 << 1);
    assert_eq!(dispatch.waves_per_group(), 3);
    run(&dispatch, &mut ram).unwrap();
    let words = to_words(&ram.data[..8 * 71]);
    assert_eq!(words[..128], [u32::MAX, 2 << 21 | 0xa3].repeat(64));
    assert_eq!(words[138..], [0x3f, 2 << 21 | 0xa3, 0, 0]);
}

#[test]
fn accesses_are_announced_only_on_request() {
    let source = "s_mov_b64 exec, 6\n v_lshlrev_b32 v1, 2, v0\n s_load_dword s4, s[0:1], 0 glc
                  global_store_dword v1, v0, s[0:1] slc dlc\n s_endpgm";
    let mut ram = Ram::new(assemble(Arch::Gfx1100, source));
    let mut dispatch = dispatch(Arch::Gfx1100, 128);
    run(&dispatch, &mut ram).unwrap();
    assert_eq!(ram.origins, []);

    dispatch.announces_accesses = true;
    run(&dispatch, &mut ram).unwrap();
    let facts = |it: &gcn_interp::Origin| {
        (
            it.pc - CODE,
            it.wave,
            it.lane,
            [it.cache.glc, it.cache.slc, it.cache.dlc],
        )
    };
    let expected = [0, 1].map(|wave| {
        [
            (8, wave, None, [true, false, false]),
            (16, wave, Some(1), [false, true, true]),
            (16, wave, Some(2), [false, true, true]),
        ]
    });
    assert_eq!(
        Vec::from_iter(ram.origins.iter().map(facts)),
        expected.as_flattened()
    );
}

#[test]
fn a_message_interrupts_the_host_and_another_rounding_mode_is_refused() {
    let mut ram = program("s_mov_b32 m0, 77\n s_sendmsg sendmsg(MSG_INTERRUPT)\n s_endpgm");
    run(&dispatch(ARCH, 1), &mut ram).unwrap();
    assert_eq!(ram.interrupts, [77]);
    let stop = stop_of("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3");
    assert!(stop.to_string().contains("rounding mode"), "{stop}");
}
