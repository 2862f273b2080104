//! Packages that are installed only for the task that needs them, because they are large.

#[derive(Clone, Copy)]
pub enum Extra {
    /// LLVM's OpenMP compiler and offload runtime.
    Llvm,
    Hip,
    Hipblas,
    OpenCl,
    Piglit,
    RocblasTests,
}

impl Extra {
    pub const ALL: [Self; 6] = [
        Self::Llvm,
        Self::Hip,
        Self::Hipblas,
        Self::OpenCl,
        Self::Piglit,
        Self::RocblasTests,
    ];

    /// The name of its stamp and its log.
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm",
            Self::Hip => "hip",
            Self::Hipblas => "hipblas",
            Self::OpenCl => "opencl",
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
            Self::Hip => &["hipcc", "libamdhip64-dev"],
            Self::Hipblas => &["libhipblas-dev"],
            Self::OpenCl => &["ocl-icd-opencl-dev", "rocm-opencl-icd"],
            Self::Piglit => &["piglit"],
            Self::RocblasTests => &["librocblas4-tests"],
        }
    }
}
