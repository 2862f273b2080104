//! Errors. Each names the file, then the reason.

use std::io;
use std::path::{Path, PathBuf};

use crate::VERSION;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", file.display())]
pub struct Error {
    pub file: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error("it exists and is not empty, and a recording never overwrites anything")]
    Occupied,

    #[error("a recording cannot be written there: {0}")]
    Unwritable(io::Error),

    #[error("not a regular file")]
    NotAFile,

    #[error(
        "there is no recording here; a run that launches none of the chosen kernels makes none"
    )]
    Absent,

    #[error("not part of a kernel recording")]
    Foreign,

    #[error(
        "the recording has format version {0}, but this release reads only up to {VERSION}; \
         use a newer gcn-offload"
    )]
    Newer(u64),

    #[error("truncated: {0}")]
    Truncated(String),

    #[error("damaged: {0}")]
    Damaged(String),
}

impl Problem {
    pub(crate) fn damaged(reason: impl ToString) -> Self {
        Self::Damaged(reason.to_string())
    }

    pub(crate) fn at(self, file: &Path) -> Error {
        Error {
            file: file.to_owned(),
            problem: self,
        }
    }
}

pub(crate) trait InFile<T> {
    fn in_file(self, file: &Path) -> Result<T>;
}

impl<T, E: Into<Problem>> InFile<T> for std::result::Result<T, E> {
    fn in_file(self, file: &Path) -> Result<T> {
        self.map_err(|problem| problem.into().at(file))
    }
}
