//! The Debian package.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::layout::{HOME, arrange};
use super::{DESCRIPTION, DOCS, NAME, VERSION, binaries, last_commit};
use crate::command::Run;
use crate::setup::host;
use crate::{files, paths};

/// Needed at run time, but never linked with. AMD's own ROCr package is `hsa-rocr`.
const OPENED_LIBRARIES: &str = "libgomp1 (>= 12), libhsa-runtime64-1 (>= 5.2) | hsa-rocr";

/// The field may not be empty, even if the sources came without their history.
const UNKNOWN_MAINTAINER: &str = "Unknown packager <unknown@packager.invalid>";

/// Makes the package from `tree`, and returns its path in `work`.
pub fn build(tree: &Path, work: &Path, time: u64) -> Result<PathBuf> {
    host::install(&["dpkg-dev"])?;
    let maintainer = maintainer();
    let root = work.join("debian").join(NAME);
    let usr = root.join("usr");
    arrange(tree, &usr)?;
    document(&usr, &maintainer, time)?;

    let in_root = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&root).read()
    };
    in_root("chmod -R u=rwX,go=rX .; find usr -type f -name '*.so*' -exec chmod 644 {} +")?;
    let sums = in_root("find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum")?;
    let size = in_root("du --summarize --apparent-size -k usr | cut -f1")?;
    let control = format!(
        "Package: {NAME}\n\
         Version: {VERSION}\n\
         Architecture: amd64\n\
         Maintainer: {maintainer}\n\
         Installed-Size: {}\n\
         Depends: {}, {OPENED_LIBRARIES}\n\
         Suggests: gcc-offload-amdgcn | gcc-12-offload-amdgcn\n\
         Section: devel\n\
         Priority: optional\n\
         Description: AMD GPU offload plugin for GCC's OpenMP and OpenACC\n {}\n",
        size.trim(),
        linked_libraries(work, &usr.join(HOME))?,
        DESCRIPTION.replace("\n\n", "\n.\n").replace('\n', "\n "),
    );
    files::write(&root.join("DEBIAN/control"), control, files::DATA)?;
    files::write(&root.join("DEBIAN/md5sums"), sums, files::DATA)?;
    in_root("chmod 755 DEBIAN; find . -type d -exec chmod g-s {} +")?;

    let deb = work.join(format!("{NAME}_{VERSION}_amd64.deb"));
    Command::new("dpkg-deb")
        .args(["--root-owner-group", "-Zxz", "-z2", "--build"])
        .args([&root, &deb])
        .env("SOURCE_DATE_EPOCH", time.to_string())
        .read()?;
    Ok(deb)
}

/// Whoever builds the package, as Debian's tools have it; else the last committer.
fn maintainer() -> String {
    match (env::var("DEBFULLNAME"), env::var("DEBEMAIL")) {
        (Ok(name), Ok(address)) => format!("{name} <{address}>"),
        _ => last_commit("%cn <%ce>").unwrap_or_else(|_| UNKNOWN_MAINTAINER.to_owned()),
    }
}

/// Gives the documentation the names and forms that Debian's policy asks for.
fn document(usr: &Path, maintainer: &str, time: u64) -> Result<()> {
    let docs = usr.join(DOCS);
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::remove_file(docs.join(licence))?;
    }
    let mit = files::read_lossy(&paths::workspace().join("LICENSE-MIT"))?;
    let copyright = format!(
        "{NAME} may be used under the MIT licence, below, or under the\n\
         Apache License 2.0, which is in /usr/share/common-licenses/Apache-2.0.\n\
         The file NOTICES.gz covers the Rust crates that are linked into it.\n\n{mit}"
    );
    files::write(&docs.join("copyright"), copyright, files::DATA)?;

    let date = Command::new("date")
        .args(["--utc", "--rfc-email", &format!("--date=@{time}")])
        .read()?;
    let changelog = format!(
        "{NAME} ({VERSION}) unstable; urgency=medium\n\n  \
         * Version {VERSION}. NEWS.gz lists its changes.\n\n \
         -- {maintainer}  {date}"
    );
    files::write(&docs.join("changelog"), changelog, files::DATA)?;
    fs::rename(docs.join("ChangeLog"), docs.join("NEWS"))?;

    Command::new("gzip")
        .args(["--best", "--no-name", "--recursive"])
        .args(["changelog", "NEWS", "NOTICES"].map(|name| docs.join(name)))
        .arg(usr.join("share/man"))
        .run()
}

/// The packages, with their least versions, that hold what our binaries are linked with.
fn linked_libraries(work: &Path, home: &Path) -> Result<String> {
    // dpkg-shlibdeps insists on a source package around it.
    let control = format!("Source: {NAME}\n\nPackage: {NAME}\nArchitecture: amd64\n");
    files::write(&work.join("debian/control"), control, files::DATA)?;
    let output = Command::new("dpkg-shlibdeps")
        .arg("-O")
        .args(binaries().map(|name| home.join(name)))
        .current_dir(work)
        .read()?;
    let depends = output.trim().strip_prefix("shlibs:Depends=");
    Ok(depends.context("dpkg-shlibdeps found nothing")?.to_owned())
}
