//! Making a Debian root and the script that enters it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::apt;
use super::extra::Extra;
use crate::command::{Run, as_root};
use crate::paths::Cache;
use crate::roots::Root;
use crate::{files, progress};

/// A root can be made again, so its files need not reach the disk one by one.
const DPKG_SETTINGS: &str = "force-unsafe-io\npath-exclude=/usr/share/doc/*\n";

fn packages(root: Root) -> Vec<String> {
    let (compilers, tools): (&[u32], &[&str]) = match root {
        Root::Trixie => (&[13], &[]),
        Root::Forky => (&[14, 15, 16], &["dejagnu"]),
        Root::Rocm => return vec!["libhsa-runtime64-1".into()],
    };
    let runtime = [
        "libc6-dev",
        "libgomp-plugin-amdgcn1",
        "libhsa-runtime-dev",
        "libhsa-runtime64-1",
        "rocminfo",
    ];
    let compilers = compilers.iter().flat_map(|version| {
        [
            format!("gcc-{version}"),
            format!("g++-{version}"),
            format!("gfortran-{version}"),
            format!("gcc-{version}-offload-amdgcn"),
        ]
    });
    let others = runtime.iter().chain(tools).map(|&name| name.to_owned());
    compilers.chain(others).collect()
}

/// Makes the root if need be, and installs any packages that it lacks.
pub fn prepare(root: Root, cache: &Cache) -> Result<()> {
    if !root.directory(cache).exists() {
        bootstrap(root, cache)?;
    }
    install(root, cache, "packages", &packages(root))?;

    let script = include_str!("enter.sh").replace("@NAME@", root.name());
    files::write(&root.enter_script(cache), script, files::EXECUTABLE)
}

/// Installs `packages`, unless the stamp called `name` says that it has been done.
fn install(root: Root, cache: &Cache, name: &str, packages: &[String]) -> Result<()> {
    let root_name = root.name();
    let directory = root.directory(cache);
    let wanted = packages.join(" ");
    let stamp = directory.with_extension(name);
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    progress::step(format!("installing in the {root_name} root: {wanted}"));
    let log = cache.log(&format!("{root_name}-{name}"));
    // Finish whatever an interrupted run left half installed.
    chroot(&directory, "dpkg")
        .args(["--configure", "--pending"])
        .run_logged(&log)
        .unwrap_or_else(|error| progress::step(format!("{error}\nleaving that to apt")));
    let mut install = vec![
        "install",
        "--yes",
        "--fix-broken",
        "--no-install-recommends",
    ];
    install.extend(packages.iter().map(String::as_str));
    apt_get(root, cache, &install, &log)?;
    chroot(&directory, "apt-get").arg("clean").run()?;
    files::write(&stamp, wanted, files::DATA)
}

pub fn add(root: Root, extra: Extra, cache: &Cache) -> Result<()> {
    let packages: Vec<_> = extra.packages().iter().map(|&name| name.into()).collect();
    install(root, cache, extra.name(), &packages)
}

/// A command that runs as the superuser of the root at `directory`, in its `/tmp`.
fn chroot(directory: &Path, program: &str) -> Command {
    let mut command = as_root("chroot");
    command.arg(directory);
    // The host's temporary directory need not exist in there.
    command.args(["env", "--chdir=/tmp", "--unset=TMPDIR", program]);
    command
}

/// Runs the root's `apt-get`, reaching the mirror as the host does.
///
/// The package list that debootstrap fetched and verified serves until the mirror moves on.
pub fn apt_get(root: Root, cache: &Cache, arguments: &[&str], log: &Path) -> Result<()> {
    let directory = root.directory(cache);
    for name in ["etc/hosts", "etc/resolv.conf"] {
        if let Ok(contents) = fs::read(Path::new("/").join(name)) {
            put(&directory.join(name), &contents)?;
        }
    }
    let proxies = apt::proxies()?;
    let run = |arguments: &[&str]| {
        chroot(&directory, "env")
            .args(&proxies)
            .arg("apt-get")
            .args(arguments)
            .run_logged(log)
    };
    run(arguments).or_else(|error| {
        progress::step(format!("{error}\ntrying again with a newer package list"));
        run(&["update"])?;
        run(arguments)
    })
}

fn bootstrap(root: Root, cache: &Cache) -> Result<()> {
    let codename = root.codename();
    let directory = root.directory(cache);
    let partial = directory.with_extension("partial");
    progress::step(format!(
        "making a Debian {codename} root in {}",
        directory.display()
    ));
    files::create_parent(&directory)?;
    // The stamps of an earlier root say nothing about this one.
    for stamp in Extra::ALL.map(Extra::name).into_iter().chain(["packages"]) {
        files::write(&directory.with_extension(stamp), "", files::DATA)?;
    }
    // An interrupted debootstrap can leave the host's /proc and /sys mounted in there.
    for mount in ["proc", "sys"].map(|name| partial.join(name)) {
        let is_mounted = Command::new("mountpoint").arg("-q").arg(&mount).run();
        if is_mounted.is_ok() {
            as_root("umount").arg(&mount).run()?;
        }
    }
    as_root("rm")
        .args(["-rf", "--one-file-system"])
        .arg(&partial)
        .run()?;

    let log = cache.log(&format!("{}-bootstrap", root.name()));
    apt::debootstrap(codename, &partial, &log)?;
    put(
        &partial.join("etc/dpkg/dpkg.cfg.d/test-root"),
        DPKG_SETTINGS.as_bytes(),
    )?;
    as_root("mv").arg("-T").arg(partial).arg(directory).run()
}

/// Writes a file that belongs to the superuser.
fn put(path: &Path, contents: &[u8]) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, contents)?;
    as_root("install")
        .arg("--mode=644")
        .arg(file.path())
        .arg(path)
        .run()
}
