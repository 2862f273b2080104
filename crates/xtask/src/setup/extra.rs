//! Packages that are installed only for the task that needs them, because they are large.

#[derive(Clone, Copy)]
pub enum Extra {
    /// LLVM's OpenMP compiler and offload runtime.
    Llvm,
    /// GCC 16 with its offload compiler and plugin, for a root that has no GCC.
    Gcc,
    Hip,
    Hipblas,
    OpenCl,
    OpenMpi,
    Piglit,
    RocblasTests,
}

impl Extra {
    pub const ALL: [Self; 8] = [
        Self::Llvm,
        Self::Gcc,
        Self::Hip,
        Self::Hipblas,
        Self::OpenCl,
        Self::OpenMpi,
        Self::Piglit,
        Self::RocblasTests,
    ];

    /// The name of its stamp and its log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm",
            Self::Gcc => "gcc",
            Self::Hip => "hip",
            Self::Hipblas => "hipblas",
            Self::OpenCl => "opencl",
            Self::OpenMpi => "openmpi",
            Self::Piglit => "piglit",
            Self::RocblasTests => "rocblas-tests",
        }
    }

    pub fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Llvm => &[
                "clang-21",
                "clang-tools-21",
                "liboffload-21-dev",
                "libomp-21-dev",
                "rocm-device-libs-21",
            ],
            Self::Gcc => &[
                "dejagnu",
                "gcc-16",
                "gcc-16-offload-amdgcn",
                "gfortran-16",
                "libgomp-plugin-amdgcn1",
            ],
            Self::Hip => &["hipcc", "libamdhip64-dev"],
            Self::Hipblas => &["libhipblas-dev"],
            Self::OpenCl => &["ocl-icd-opencl-dev", "rocm-opencl-icd"],
            Self::OpenMpi => &["libopenmpi-dev", "openmpi-bin"],
            Self::Piglit => &["piglit"],
            Self::RocblasTests => &["librocblas4-tests"],
        }
    }
}
