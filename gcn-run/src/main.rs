//! `gcn-run`: runs a standalone GCN executable on an AMD GPU.

mod argv;
mod program;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use gcn_runtime::settings::{Environment, start_logging};
use gcn_runtime::{Failure, Settings, stdio};

const NAME: &str = "gcn-run";

/// Runs a standalone GCN executable on an AMD GPU, and returns its exit status.
#[derive(Parser)]
#[command(name = NAME, version, after_help = AFTER_HELP)]
struct Options {
    /// Describe each step on standard error
    #[arg(long)]
    debug: bool,

    /// Use this GPU [default: the first that can run the program]
    #[arg(long, value_name = "N")]
    device: Option<usize>,

    /// The executable, then its own arguments
    #[arg(
        required = true,
        trailing_var_arg = true,
        value_name = "PROGRAM [ARGUMENTS]"
    )]
    command: Vec<OsString>,
}

const AFTER_HELP: &str = "\
GCN_HEAP_SIZE (default 10M) and GCN_STACK_SIZE (default 1M) size the program's memory.

Example:
  gcn-run ./a.out input.txt --verbose";

fn main() -> ExitCode {
    tool_exec::restore_sigpipe();
    tool_docs::write_if_asked::<Options>();
    let options = Options::parse();
    let mut env = Environment::of_process();
    start_logging(&mut env, options.debug);
    let settings = Settings::read(&mut env);
    for warning in env.into_warnings() {
        stdio::complain(NAME, warning);
    }
    match program::run(&options.command, options.device, &settings) {
        // The program's own writes cannot fail, so it has no way to know.
        Ok(status) if stdio::has_lost_output() => {
            stdio::complain(NAME, "some output could not be written to standard output");
            status.max(1).into()
        }
        Ok(status) => status.into(),
        Err(error) => {
            let path = Path::new(&options.command[0]);
            stdio::complain(NAME, format_args!("{}: {error}", path.display()));
            ExitCode::FAILURE
        }
    }
}

#[expect(
    clippy::exit,
    reason = "the main thread is waiting for a GPU that has stopped"
)]
fn end_after_failure(failure: Failure) -> ! {
    stdio::complain(NAME, failure);
    std::process::exit(1)
}
