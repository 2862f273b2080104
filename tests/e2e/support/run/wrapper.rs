//! Commands that run another.

use std::ffi::OsStr;

use super::Run;

impl Run {
    /// Puts `wrapper` in front of the command, inside the emulator.
    pub fn through(mut self, wrapper: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let wrapper = wrapper.into_iter().map(|word| word.as_ref().into());
        self.command.splice(..0, wrapper);
        self
    }
}
