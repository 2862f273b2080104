//! Man pages and shell completions, made from the same definition as a command's `--help`.
//!
//! Only a command knows its own options, so `cargo xtask package` runs each one as
//! `COMMAND --write-docs SHARE`. That form is private between the two.

#![forbid(unsafe_code)]

use std::path::Path;
use std::{env, fs, io, process};

use clap::{Command, CommandFactory};
use clap_complete::{Shell, generate};

/// Returns at once, unless the process was started to write the files of the command `T`.
#[expect(clippy::exit, reason = "like --help, this is all that was asked for")]
pub fn write_if_asked<T: CommandFactory>() {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    if let [option, share] = arguments.as_slice()
        && option == "--write-docs"
    {
        if let Err(error) = write(T::command(), share.as_ref()) {
            eprintln!("cannot write to {}: {error}", share.display());
            process::exit(1);
        }
        process::exit(0);
    }
}

fn write(mut command: Command, share: &Path) -> io::Result<()> {
    let directory = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    clap_mangen::generate_to(command.clone(), directory("man/man1")?)?;
    let name = command.get_name().to_owned();
    for (shell, place, file) in [
        (Shell::Bash, "bash-completion/completions", name.clone()),
        (
            Shell::Fish,
            "fish/vendor_completions.d",
            format!("{name}.fish"),
        ),
        (Shell::Zsh, "zsh/vendor-completions", format!("_{name}")),
    ] {
        let mut script = Vec::new();
        generate(shell, &mut command, &name, &mut script);
        fs::write(directory(place)?.join(file), script)?;
    }
    Ok(())
}
