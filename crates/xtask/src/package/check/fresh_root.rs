//! A minimal Debian that is used once, so that no step can hide on a prepared machine.

use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::command::{Run, as_root};
use crate::paths::Cache;
use crate::roots::Root;
use crate::setup::{apt, host};
use crate::{files, progress};

const PATH: &str = "/opt/rust/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// What lets the root reach the network as the host does: the host's file, and its name inside.
const NETWORK: [(&str, &str); 3] = [
    ("/etc/hosts", "/etc/hosts"),
    ("/etc/resolv.conf", "/etc/resolv.conf"),
    ("/etc/ssl/certs/ca-certificates.crt", CERTIFICATES),
];
const CERTIFICATES: &str = "/opt/certificates.crt";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Debian {
    #[value(name = "12")]
    Bookworm,
    #[value(name = "13")]
    Trixie,
    Testing,
}

impl Debian {
    fn codename(self) -> &'static str {
        match self {
            Self::Bookworm => "bookworm",
            Self::Trixie => Root::Trixie.codename(),
            Self::Testing => Root::Forky.codename(),
        }
    }
}

pub struct FreshRoot {
    holder: TempDir,
}

impl FreshRoot {
    pub fn new(debian: Debian) -> Result<Self> {
        let codename = debian.codename();
        host::install(&["bubblewrap", "debian-archive-keyring", "debootstrap"])?;
        let cache = Cache::locate()?;
        let roots = cache.join("roots");
        files::create_dir(&roots)?;
        let fresh = Self {
            holder: tempfile::Builder::new()
                .prefix("fresh-")
                .tempdir_in(roots)?,
        };
        progress::step(format!(
            "making a Debian {codename} root in {}",
            fresh.top().display()
        ));
        apt::debootstrap(codename, &fresh.top(), &cache.log("fresh-bootstrap"))?;
        Ok(fresh)
    }

    fn top(&self) -> PathBuf {
        self.holder.path().join("root")
    }

    /// Runs `script` as the root's superuser. Of the host it sees only Rust, and `inputs` as
    /// `/mnt`; it can write to neither.
    pub fn run(&self, script: &str, inputs: &Path, argument: Option<&str>) -> Result<()> {
        let mut enter = as_root("bwrap");
        // The test set-up makes and enters further roots, for which it needs a superuser's powers.
        enter.args(["--die-with-parent", "--unshare-pid", "--cap-add", "ALL"]);
        enter.arg("--dev-bind").arg(self.top()).arg("/");
        enter.args(["--dev", "/dev", "--proc", "/proc"]);
        enter.args(["--ro-bind", "/sys", "/sys"]);
        for (outside, inside) in NETWORK {
            enter.args(["--ro-bind-try", outside, inside]);
        }
        enter.arg("--ro-bind").arg(inputs).arg("/mnt");
        let scripts = super::script::directory();
        enter.arg("--ro-bind").arg(scripts).arg("/opt/check");
        let toolchain = super::own_toolchain()?;
        enter.arg("--ro-bind").arg(toolchain).arg("/opt/rust");
        enter
            .args(["--chdir", "/tmp", "--", "env", "--ignore-environment"])
            .args(["HOME=/tmp", "DEBIAN_FRONTEND=noninteractive"])
            .arg(format!("PATH={PATH}"))
            .arg(format!("CARGO_HTTP_CAINFO={CERTIFICATES}"))
            .args(apt::proxies()?)
            .args(["bash", "-euxo", "pipefail"])
            .arg(format!("/opt/check/{script}"))
            .args(argument)
            .run()
    }
}

impl Drop for FreshRoot {
    fn drop(&mut self) {
        let mut remove = as_root("rm");
        remove.args(["-rf", "--one-file-system"]).arg(self.top());
        if let Err(error) = remove.run() {
            progress::step(error);
        }
    }
}
