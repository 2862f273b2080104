//! What stands in for the host program while a kernel is replayed.

use gcn_runtime::{Host, ReverseCall, stdio};

use super::{FAILED, warn};

pub struct Console {
    /// Only the first run's output is.
    is_shown: bool,
    kept: Option<Vec<u8>>,
    ends_mid_line: bool,
}

impl Console {
    pub fn new(is_shown: bool, is_kept: bool) -> Self {
        Self {
            is_shown,
            kept: is_kept.then(Vec::new),
            ends_mid_line: false,
        }
    }

    /// Gives what was kept, and leaves standard output at the start of a line.
    pub fn finish(self) -> Vec<u8> {
        if self.is_shown && self.ends_mid_line {
            stdio::write(b"\n");
        }
        self.kept.unwrap_or_default()
    }
}

impl Host for Console {
    fn print(&mut self, text: &[u8]) {
        if self.is_shown {
            stdio::write(text);
        }
        if let Some(kept) = &mut self.kept {
            kept.extend(text);
        }
        if let Some(&last) = text.last() {
            self.ends_mid_line = last != b'\n';
        }
    }

    /// The kernel must not go on as if it had been answered.
    fn call(&mut self, _: ReverseCall) {
        warn("the kernel made a reverse offload, which needs the host program");
        std::process::exit(FAILED.into())
    }
}
