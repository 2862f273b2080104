//! The cases for HIP and hipBLAS.

use super::{Case, Program};

const POINTERS: Program = Program {
    source: "crates/xtask/src/conformance/interop/programs/pointers.c",
    compiler: "gcc-16",
    options: &["-fopenmp", "-D__HIP_PLATFORM_AMD__", "-lamdhip64"],
    calls_kernels: true,
};

const OPENACC: Program = Program {
    source: "crates/xtask/src/conformance/interop/programs/openacc.c",
    options: &["-fopenacc", "-D__HIP_PLATFORM_AMD__", "-lamdhip64"],
    ..POINTERS
};

const STREAM: Program = Program {
    source: "crates/xtask/src/conformance/interop/programs/stream.c",
    ..POINTERS
};

const EXAMPLE: Program = Program {
    source: "docs/examples/hipblas.c",
    options: &[
        "-fopenmp",
        "-D__HIP_PLATFORM_AMD__",
        "-lhipblas",
        "-lamdhip64",
    ],
    calls_kernels: false,
    ..POINTERS
};

const HIPBLAS: Case = Case {
    output: &["4096 of 4096 entries are right"],
    ..Case::new("hipblas-example", EXAMPLE, &[])
};

pub const CASES: &[Case] = &[
    Case::new("ours-in-kernels", POINTERS, &["ours-in-kernels"]),
    Case::new(
        "ours-in-device-copies",
        POINTERS,
        &["ours-in-device-copies"],
    ),
    Case {
        emulator: &["--large-bar"],
        ..Case::new("ours-in-host-copies", POINTERS, &["ours-in-host-copies"])
    },
    Case::new("hips-in-regions", POINTERS, &["hips-in-regions"]),
    Case::new("hips-in-copies", POINTERS, &["hips-in-copies"]),
    Case::new("hips-host-memory", POINTERS, &["hips-host-memory"]),
    Case::new("device-reset", POINTERS, &["reset"]),
    Case::new("openacc-ours", OPENACC, &["ours"]),
    Case::new("openacc-hips", OPENACC, &["hips"]),
    Case::new("stream-use", STREAM, &["waits", "use"]),
    Case::new("stream-destroy", STREAM, &["waits", "destroy"]),
    Case::new("stream-nowait", STREAM, &["waits", "nowait"]),
    two_gpus("visible-all", &[], &["numbers", "01"]),
    two_gpus(
        "visible-reversed",
        &["HIP_VISIBLE_DEVICES=1,0"],
        &["numbers", "10"],
    ),
    two_gpus(
        "visible-second",
        &["HIP_VISIBLE_DEVICES=1"],
        &["numbers", "-0"],
    ),
    two_gpus(
        "visible-none",
        &["HIP_VISIBLE_DEVICES=-1"],
        &["numbers", "--"],
    ),
    two_gpus(
        "visible-to-rocr",
        &["ROCR_VISIBLE_DEVICES=1"],
        &["numbers", "0"],
    ),
    HIPBLAS,
    Case {
        name: "hipblas-example-reversed",
        emulator: TWO_GPUS,
        variables: &["HIP_VISIBLE_DEVICES=1,0"],
        ..HIPBLAS
    },
];

const TWO_GPUS: &[&str] = &["--devices", "2"];

const fn two_gpus(
    name: &'static str,
    variables: &'static [&'static str],
    arguments: &'static [&'static str],
) -> Case {
    Case {
        emulator: TWO_GPUS,
        variables,
        ..Case::new(name, STREAM, arguments)
    }
}
