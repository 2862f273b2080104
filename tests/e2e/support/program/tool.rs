//! The product's commands, in the surroundings of a program.

use super::{Program, Run};

impl Program {
    /// Prepares a run of a command on the system and the GPU that this program would get.
    pub fn run_tool(&self, name: &str) -> Run {
        Run::tool(name).built_for(self.compiler.root(), self.target_isa())
    }
}
