//! The cases for Open MPI with UCX.

use super::{Case, Program};

const MESSAGES: Program = Program {
    source: "crates/xtask/src/conformance/interop/programs/mpi.c",
    compiler: "mpicc",
    options: &["-fopenmp"],
    calls_kernels: false,
};

const EXAMPLE: Program = Program {
    source: "docs/examples/halo.c",
    options: &["-fopenmp", "-DGPU_AWARE_MPI", "-lm"],
    ..MESSAGES
};

const VARIABLES: &[&str] = &[
    // Open MPI takes UCX only for a fast network, unless told otherwise.
    "OMPI_MCA_pml=ucx",
    "OMPI_MCA_pml_ucx_tls=any",
    "OMPI_MCA_pml_ucx_devices=any",
    "OMPI_MCA_btl=self",
    "UCX_TLS=self,sm,rocm_copy",
    // UCX fills that cache by patching calls to ROCr, and misses those made through `dlsym`.
    "UCX_MEMTYPE_CACHE=n",
    // Below these sizes UCX touches device memory from the host, which needs a large BAR.
    "UCX_ROCM_COPY_D2H_THRESH=0",
    "UCX_ROCM_COPY_H2D_THRESH=0",
    // The first would look for X displays, and the others start further GPU runtimes.
    "HWLOC_COMPONENTS=-gl,-opencl,-levelzero",
    // The suite has no other interface; see `Job::command`.
    "PRTE_MCA_prte_if_include=lo",
    "PMIX_MCA_ptl_base_if_include=lo",
];

const TWO_RANKS: Case = Case {
    variables: VARIABLES,
    launcher: &[
        "mpirun",
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
        "-np",
        "2",
    ],
    output: &["PASS", "PASS"],
    ..Case::new("one-gpu", MESSAGES, &[])
};

pub const CASES: &[Case] = &[
    TWO_RANKS,
    Case {
        name: "two-gpus",
        emulator: &["--devices", "2"],
        ..TWO_RANKS
    },
    Case {
        name: "halo-example",
        program: EXAMPLE,
        emulator: &["--devices", "2"],
        output: &["rank 0 on GPU 0: correct", "rank 1 on GPU 1: correct"],
        ..TWO_RANKS
    },
];
