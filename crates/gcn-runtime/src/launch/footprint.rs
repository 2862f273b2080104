//! The sizes that settings, code and GPU give a launch between them.

use super::Launch;

/// In bytes. Given as settings, they lead to the same launch on any GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    pub stack_per_thread: usize,
    pub arena_per_team: usize,
    pub lds_per_team: u32,
}

impl Launch {
    pub fn footprint(&self) -> Footprint {
        Footprint {
            stack_per_thread: self.kernel.stack_size(self.model),
            arena_per_team: self.kernel.arena_size(self.model),
            lds_per_team: self.lds_size(),
        }
    }
}
