; keep_in_scratch of kernels.s, for LLVM to compile into RDNA's waves of 32.

target triple = "amdgcn-amd-amdhsa"

define protected amdgpu_kernel void @keep_in_scratch(ptr addrspace(1) %intact) {
entry:
  %kept = alloca [2 x i32], addrspace(5)
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = shl i32 %group, 6
  %id = add i32 %first, %item
  %odd = and i32 %item, 1
  %place = getelementptr i32, ptr addrspace(5) %kept, i32 %odd
  store volatile i32 %id, ptr addrspace(5) %place
  br label %wait

wait:
  %naps = phi i32 [ 0, %entry ], [ %more, %wait ]
  call void @llvm.amdgcn.s.sleep(i32 1)
  %more = add i32 %naps, 1
  %again = icmp ult i32 %more, 200
  br i1 %again, label %wait, label %check

check:
  %found = load volatile i32, ptr addrspace(5) %place
  %same = icmp eq i32 %found, %id
  %one = zext i1 %same to i32
  atomicrmw add ptr addrspace(1) %intact, i32 %one monotonic
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 400}
