//! The three standard streams, as file descriptors.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::{fmt, io, iter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    Input,
    Output,
    Error,
}

impl Standard {
    /// The stream that is redirected to the regular file at `path`, under whatever name.
    pub fn stored_at(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        [Self::Output, Self::Error, Self::Input]
            .into_iter()
            .find(|stream| {
                let own = stream.metadata();
                own.is_ok_and(|own| (own.dev(), own.ino()) == (file.dev(), file.ino()))
            })
    }

    fn metadata(self) -> io::Result<fs::Metadata> {
        let copy = match self {
            Self::Input => io::stdin().as_fd().try_clone_to_owned(),
            Self::Output => io::stdout().as_fd().try_clone_to_owned(),
            Self::Error => io::stderr().as_fd().try_clone_to_owned(),
        };
        File::from(copy?).metadata()
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Input => "standard input",
            Self::Output => "standard output",
            Self::Error => "standard error",
        })
    }
}

/// Calls `open`, whose files then cannot get the number of a standard stream that is closed. If one
/// did, the program would print into it.
pub fn sparing_closed<T>(open: impl FnOnce() -> T) -> T {
    // Reads and writes fail on such a descriptor just as on a closed one.
    let mut placeholder = File::options();
    placeholder.read(true).custom_flags(libc::O_PATH);
    let _placeholders: Vec<_> = iter::from_fn(|| placeholder.open("/").ok())
        .take_while(|file| file.as_raw_fd() <= libc::STDERR_FILENO)
        .collect();
    open()
}
