//! What can go wrong.

use hsa_sys::*;

pub(crate) const DRIVER: &str = "/dev/kfd";

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot load the HSA runtime: {0}")]
    NoLibrary(String),
    #[error("{library} lacks {function}; ROCr 5.2 or later is needed")]
    TooOld {
        library: String,
        function: &'static str,
    },
    #[error("cannot open {DRIVER}: {0}")]
    NoDriver(String),
    #[error("{function} failed: {text}")]
    Call {
        function: &'static str,
        status: Status,
        text: String,
    },
}

impl Error {
    /// Whether there is no usable runtime or driver at all, as on a machine without a GPU.
    pub fn means_no_runtime(&self) -> bool {
        matches!(
            self,
            Self::NoLibrary(_)
                | Self::TooOld { .. }
                | Self::NoDriver(_)
                | Self::Call {
                    function: "hsa_init",
                    ..
                }
        )
    }

    /// The runtime's own verdict, if a call got that far.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Call { status, .. } => Some(*status),
            Self::NoLibrary(_) | Self::TooOld { .. } | Self::NoDriver(_) => None,
        }
    }
}

/// The failures that callers tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Memory, queues or events ran out, or the request exceeds what exists.
    Exhausted,
    /// The loader does not accept this code for this agent.
    UnsuitableCode,
    Other(u32),
}

impl From<hsa_status_t> for Status {
    fn from(status: hsa_status_t) -> Self {
        match status {
            HSA_STATUS_ERROR_OUT_OF_RESOURCES | HSA_STATUS_ERROR_INVALID_ALLOCATION => {
                Self::Exhausted
            }
            HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
            | HSA_STATUS_ERROR_INVALID_ISA_NAME
            | HSA_STATUS_ERROR_INVALID_CODE_OBJECT => Self::UnsuitableCode,
            other => Self::Other(other.0),
        }
    }
}
