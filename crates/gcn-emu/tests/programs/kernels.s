// Kernels for the tests.  Each takes two 64-bit arguments, which its prologue
// leaves in s[8:9] and s[10:11].  ANSWER is defined on the command line.

// The kernel receives the scratch descriptor in s[0:3], its arguments' address
// in s[4:5], its group's id in s6 and its scratch offset in s7.
.macro descriptor name, target_specific:vararg
  .rodata
  .p2align 6
  .amdhsa_kernel \name
    .amdhsa_user_sgpr_private_segment_buffer 1
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_system_sgpr_workgroup_id_x 1
    .amdhsa_system_sgpr_private_segment_wavefront_offset 1
    .amdhsa_next_free_vgpr 8
    .amdhsa_next_free_sgpr 16
    \target_specific
  .end_amdhsa_kernel
.endm

.macro kernel name
  .if .amdgcn.gfx_generation_stepping == 10
    descriptor \name, .amdhsa_accum_offset 8
  .else
    descriptor \name
  .endif
  .text
  .globl \name
  .protected \name
  .type \name, @function
  .p2align 8
\name:
  s_load_dwordx4 s[8:11], s[4:5], 0
  v_mov_b32 v1, 0
  s_waitcnt lgkmcnt(0)
.endm

// *first = *second
kernel copy_word
  global_load_dword v2, v1, s[10:11]
  s_waitcnt vmcnt(0)
  global_store_dword v1, v2, s[8:9]
  s_endpgm

// *first = ANSWER
kernel answer
  v_mov_b32 v2, ANSWER
  global_store_dword v1, v2, s[8:9]
  s_endpgm

// Sets *first, then sleeps until *second is set.
kernel meet
  v_mov_b32 v2, 1
  global_store_dword v1, v2, s[8:9]
.Lmeet_again:
  s_sleep 16
  global_load_dword v2, v1, s[10:11] glc
  s_waitcnt vmcnt(0)
  v_cmp_eq_u32 vcc, 0, v2
  s_cbranch_vccnz .Lmeet_again
  s_endpgm

// Sets first[0] and then second[0], sleeps until second[1] is set, and copies
// first[1] to first[2].
kernel talk
  v_mov_b32 v2, 1
  global_store_dword v1, v2, s[8:9]
  s_waitcnt vmcnt(0)
  global_store_dword v1, v2, s[10:11]
.Ltalk_again:
  s_sleep 16
  global_load_dword v2, v1, s[10:11] offset:4 glc
  s_waitcnt vmcnt(0)
  v_cmp_eq_u32 vcc, 0, v2
  s_cbranch_vccnz .Ltalk_again
  global_load_dword v2, v1, s[8:9] offset:4 glc
  s_waitcnt vmcnt(0)
  global_store_dword v1, v2, s[8:9] offset:8
  s_endpgm

// Each wave adds 1 to *first, then spins until that has reached `second'.
kernel gather
  s_mov_b64 exec, 1
  v_mov_b32 v2, 1
  global_atomic_add v1, v2, s[8:9]
.Lgather_again:
  global_load_dword v2, v1, s[8:9] glc
  s_waitcnt vmcnt(0)
  v_cmp_gt_u32 vcc, s10, v2
  s_cbranch_vccnz .Lgather_again
  s_endpgm

// Each work-item of a one-wave group keeps its global id in scratch while
// other groups run.  Those that find it unchanged add 1 to *first.
kernel keep_in_scratch
  s_lshl_b32 s12, s6, 6
  v_add_u32 v2, s12, v0
  buffer_store_dword v2, off, s[0:3], s7
  s_movk_i32 s12, 200
.Lkeep_again:
  s_sleep 1
  s_sub_u32 s12, s12, 1
  s_cbranch_scc0 .Lkeep_again
  buffer_load_dword v3, off, s[0:3], s7
  s_waitcnt vmcnt(0)
  v_cmp_eq_u32 vcc, v2, v3
  v_cndmask_b32 v2, 0, 1, vcc
  global_atomic_add v1, v2, s[8:9]
  s_endpgm

kernel illegal
  .long 0xbfff0000
  s_endpgm

kernel trap
  s_trap 2
  s_endpgm
