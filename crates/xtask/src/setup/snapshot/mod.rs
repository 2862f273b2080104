//! The next libgomp and ROCr, from Debian's unstable suites.
//!
//! apt fetches them with lists of its own, so the host's lists and packages stay as they are.

use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

use super::apt;
use crate::command::Run;
use crate::snapshot::{LIBGOMP, PLUGIN, ROCR, Snapshot};
use crate::{files, progress};

/// Each with its suite.
const PACKAGES: [(&str, &str); 2] = [
    ("gcc-snapshot", "sid"),
    ("libhsa-runtime64-1", "experimental"),
];

#[derive(clap::Args)]
pub struct Archive {
    /// The Debian mirror for --snapshot [default: the one that apt uses]
    #[arg(long, value_name = "URL", requires = "snapshot")]
    mirror: Option<String>,
    /// The keys that may have signed its lists
    #[arg(long, value_name = "FILE", requires = "snapshot")]
    #[arg(default_value = "/usr/share/keyrings/debian-archive-keyring.gpg")]
    keyring: PathBuf,
}

/// Replaces `snapshot` by what the archive has now. On failure, the old one stays.
pub fn fetch(archive: &Archive, snapshot: &Snapshot) -> Result<()> {
    let mirror = archive.mirror.clone().map_or_else(apt::mirror, Ok)?;
    let parent = files::create_parent(snapshot.directory())?;
    let work = tempfile::Builder::new()
        .prefix("snapshot")
        .tempdir_in(parent)?;
    let work = work.path();
    configure_apt(work, &mirror, &path::absolute(&archive.keyring)?)?;

    progress::step(format!("fetching package lists from {mirror}"));
    let update = apt_get(work).args(["update", "--error-on=any"]).read();
    update.map_err(|error| explain(&error, &mirror))?;
    let (unpacked, mut versions) = (work.join("unpacked"), String::new());
    for (package, suite) in PACKAGES {
        progress::step(format!("fetching {package} from {suite}"));
        let downloads = work.join(package);
        files::create_dir(&downloads)?;
        let download = ["download".into(), format!("{package}/{suite}")];
        (apt_get(work).args(download).current_dir(&downloads).read())
            .with_context(|| format!("cannot fetch {package} from {suite}"))?;
        for name in files::entries(&downloads)? {
            let file = downloads.join(name);
            Command::new("dpkg-deb")
                .arg("--extract")
                .args([&file, &unpacked])
                .run()?;
            let show = ["--show", "--showformat=${Package} ${Version}\\n"];
            versions += &Command::new("dpkg-deb").args(show).arg(file).read()?;
        }
    }

    let fetched = Snapshot::at(work.join("result"));
    for name in [LIBGOMP, PLUGIN, ROCR] {
        files::copy(
            &find_library(&unpacked, name)?,
            &fetched.library(name),
            files::DATA,
        )?;
    }
    files::write(&fetched.versions_file(), &versions, files::DATA)?;
    files::remove_dir(snapshot.directory())?;
    std::fs::rename(fetched.directory(), snapshot.directory())?;
    print!("{versions}");
    Ok(())
}

/// The host's settings still apply, for its proxies. So the checks are turned on by name.
fn configure_apt(work: &Path, mirror: &str, keyring: &Path) -> Result<()> {
    let suites = PACKAGES.map(|(_, suite)| suite).join(" ");
    let keyring = keyring.display();
    let sources = format!(
        "Types: deb\nURIs: {mirror}\nSuites: {suites}\nComponents: main\nArchitectures: amd64\n\
         Signed-By: {keyring}\n"
    );
    files::write(&work.join("sources/snapshot.sources"), sources, files::DATA)?;
    files::create_dir(&work.join("lists/partial"))?;
    let work_name = work.display();
    let settings = format!(
        r#"Dir::Etc::sourcelist "/dev/null";
Dir::Etc::sourceparts "{work_name}/sources";
Dir::State::lists "{work_name}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{work_name}";
Acquire::Languages "none";
Acquire::Check-Date "true";
Acquire::Check-Valid-Until "true";
Acquire::AllowInsecureRepositories "false";
Acquire::AllowWeakRepositories "false";
APT::Get::AllowUnauthenticated "false";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
"#
    );
    files::write(&work.join("apt.conf"), settings, files::DATA)
}

fn apt_get(work: &Path) -> Command {
    let mut command = Command::new("apt-get");
    command
        .env("LC_ALL", "C")
        .arg("-c")
        .arg(work.join("apt.conf"));
    command
}

/// Says why apt refused the lists.
fn explain(error: &anyhow::Error, mirror: &str) -> anyhow::Error {
    let text = error.to_string();
    let expired = Vec::from_iter(text.lines().filter_map(|line| {
        let (list, _) = line
            .strip_prefix("E: Release file for ")?
            .split_once(" is expired")?;
        Some(list)
    }));
    if expired.is_empty() {
        return anyhow!("apt cannot use the package lists of {mirror}: {text}");
    }
    anyhow!(
        "these package lists have expired, so apt refuses them:\n  {}\n\
         Check this machine's clock, or name a mirror that is up to date with --mirror",
        expired.join("\n  ")
    )
}

/// GCC also ships libraries of the same names for 32-bit programs.
fn find_library(unpacked: &Path, name: &str) -> Result<PathBuf> {
    const ELF_64: &[u8] = b"\x7fELF\x02";
    let mut find = Command::new("find");
    let found = find
        .arg(unpacked)
        .args(["-name", name, "-xtype", "f"])
        .read()?;
    let mut libraries = Vec::new();
    for path in found.lines().map(Path::new) {
        if files::read(path)?.starts_with(ELF_64) {
            libraries.push(path.canonicalize()?);
        }
    }
    libraries.sort();
    libraries.dedup();
    ensure!(
        libraries.len() == 1,
        "expected one 64-bit {name} in the packages, but found {libraries:?}"
    );
    Ok(libraries.remove(0))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    /// A signed archive, and a place for what is fetched from it.
    struct Mirror(TempDir);

    impl Mirror {
        /// Its lists expire at `valid_until`, as `date` understands that.
        fn publish(valid_until: &str) -> Self {
            let mirror = Self(tempfile::tempdir().unwrap());
            mirror.shell(include_str!("publish.sh"), valid_until);
            mirror
        }

        fn shell(&self, script: &str, argument: &str) {
            let mut shell = Command::new("sh");
            shell.args(["-euc", script, "sh", argument]);
            shell.current_dir(&self.0).read().unwrap();
        }

        fn snapshot(&self) -> Snapshot {
            Snapshot::at(self.0.path().join("cache/snapshot"))
        }

        fn fetch(&self) -> Result<()> {
            let archive = Archive {
                mirror: Some(format!("file:{}/debian", self.0.path().display())),
                keyring: self.0.path().join("keyring.gpg"),
            };
            fetch(&archive, &self.snapshot())
        }

        #[track_caller]
        fn assert_refused(&self, facts: &[&str]) {
            let error = format!("{:#}", self.fetch().unwrap_err());
            assert!(facts.iter().all(|fact| error.contains(fact)), "{error}");
        }
    }

    #[test]
    fn the_64_bit_libraries_are_kept_until_others_have_been_fetched() {
        let mirror = Mirror::publish("tomorrow");
        mirror.fetch().unwrap();
        mirror.shell(
            "sed -i s/^Size/size/ debian/dists/sid/main/binary-amd64/Packages",
            "",
        );
        mirror.assert_refused(&["Hash Sum mismatch"]);

        let snapshot = mirror.snapshot();
        for name in [LIBGOMP, PLUGIN, ROCR] {
            let contents = fs::read_to_string(snapshot.library(name)).unwrap();
            assert_eq!(contents, format!("\x7fELF\x02{name}"));
        }
        let versions = "gcc-snapshot 1:20261020-1, libhsa-runtime64-1 7.2.4-1";
        assert_eq!(snapshot.versions().unwrap(), versions);
        assert_eq!(
            files::entries(&mirror.0.path().join("cache")).unwrap(),
            ["snapshot"]
        );
    }

    #[test]
    fn expired_lists_are_named() {
        let mirror = Mirror::publish("yesterday");
        mirror.assert_refused(&[
            "have expired",
            "dists/sid/InRelease",
            "dists/experimental/InRelease",
        ]);
        assert!(mirror.snapshot().versions().is_err());
    }

    #[test]
    fn a_list_needs_a_signature_by_a_known_key() {
        let mirror = Mirror::publish("tomorrow");
        mirror.shell(
            "cp /usr/share/keyrings/debian-archive-keyring.gpg keyring.gpg",
            "",
        );
        mirror.assert_refused(&["NO_PUBKEY"]);
        mirror.shell("rm debian/dists/*/InRelease", "");
        mirror.assert_refused(&["is not signed"]);
    }

    #[test]
    fn a_package_must_be_the_one_that_was_listed() {
        let mirror = Mirror::publish("tomorrow");
        mirror.shell(
            "sed -i s/debian-binary/debian-BINARY/ debian/pool/gcc-snapshot.deb",
            "",
        );
        mirror.assert_refused(&["cannot fetch gcc-snapshot from sid", "Hash Sum mismatch"]);
    }
}
