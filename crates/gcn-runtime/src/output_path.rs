//! Names for the files that the processes of a parallel job write.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use crate::settings::Environment;

/// The variables in which a launcher gives a process its place.
struct Launcher {
    rank: &'static str,
    ranks: &'static str,
    ranks_on_this_node: &'static str,
}

/// An MPI's own come first: under `mpirun` in a Slurm job, Slurm's describe the daemons.
const LAUNCHERS: [Launcher; 4] = [
    Launcher {
        rank: "OMPI_COMM_WORLD_RANK",
        ranks: "OMPI_COMM_WORLD_SIZE",
        ranks_on_this_node: "OMPI_COMM_WORLD_LOCAL_SIZE",
    },
    Launcher {
        rank: "PMI_RANK",
        ranks: "PMI_SIZE",
        ranks_on_this_node: "MPI_LOCALNRANKS",
    },
    Launcher {
        rank: "PMIX_RANK",
        ranks: "PMIX_SIZE",
        ranks_on_this_node: "PMIX_LOCAL_SIZE",
    },
    Launcher {
        rank: "SLURM_PROCID",
        ranks: "SLURM_NTASKS",
        ranks_on_this_node: "SLURM_NTASKS_PER_NODE",
    },
];

/// What tells this process from the others of its job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ProcessIdentity {
    pub id: u32,
    /// `None` unless a launcher started it.
    pub rank: Option<u32>,
    is_only_rank: bool,
    /// If so, another rank may have the same process id.
    spans_nodes: bool,
}

impl ProcessIdentity {
    pub fn read(env: &Environment<'_>) -> Self {
        let id = std::process::id();
        let number = |name| env.text(name)?.trim().parse::<u32>().ok();
        let launched = LAUNCHERS.iter().find_map(|launcher| {
            let ranks = number(launcher.ranks);
            let local = number(launcher.ranks_on_this_node);
            Some(Self {
                id,
                rank: Some(number(launcher.rank)?),
                is_only_rank: ranks == Some(1),
                spans_nodes: ranks.zip(local).is_some_and(|(all, local)| local < all)
                    || number("SLURM_NNODES").is_some_and(|nodes| nodes > 1),
            })
        });
        launched.unwrap_or(Self {
            id,
            ..Self::default()
        })
    }

    /// That of a tool that writes on behalf of a rank, which a command that it ran may have started.
    #[must_use]
    pub fn of_rank(self, rank: Option<u32>, is_only_rank: bool) -> Self {
        match rank == self.rank {
            true => self,
            // Our process id does not tell those ranks apart.
            false => Self {
                rank,
                is_only_rank,
                spans_nodes: true,
                ..self
            },
        }
    }

    /// Replaces `%p` with the process id, `%r` with the rank (zero without one) and `%%` with `%`.
    ///
    /// Where two ranks could still get one name, the rank goes before the extension.
    pub fn output_path(&self, pattern: impl AsRef<OsStr>) -> PathBuf {
        let mut text = Vec::new();
        let mut is_unique = self.is_only_rank;
        let mut bytes = pattern.as_ref().as_bytes().iter().peekable();
        while let Some(&byte) = bytes.next() {
            match bytes.next_if(|next| byte == b'%' && b"pr%".contains(next)) {
                Some(b'p') => {
                    text.extend(self.id.to_string().bytes());
                    is_unique |= !self.spans_nodes;
                }
                Some(b'r') => {
                    text.extend(self.rank.unwrap_or(0).to_string().bytes());
                    is_unique = true;
                }
                _ => text.push(byte),
            }
        }
        let mut path = PathBuf::from(OsString::from_vec(text));
        match (self.rank.filter(|_| !is_unique), path.file_stem()) {
            (None, _) => {}
            (Some(rank), None) => path.push(rank.to_string()),
            (Some(rank), Some(stem)) => {
                let mut name = stem.to_owned();
                name.push(format!(".{rank}"));
                if let Some(extension) = path.extension() {
                    name.push(".");
                    name.push(extension);
                }
                path.set_file_name(name);
            }
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(pattern: &str, variables: &[(&str, &str)]) -> String {
        let lookup = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.into());
        let identity = ProcessIdentity {
            id: 77,
            ..ProcessIdentity::read(&Environment::new(&lookup))
        };
        identity.output_path(pattern).display().to_string()
    }

    #[test]
    fn a_lone_process_gets_the_name_it_asked_for() {
        assert_eq!(path("a/t.json", &[]), "a/t.json");
        assert_eq!(path("%p-%r-%%p-%x-%", &[]), "77-0-%p-%x-%");
        assert_eq!(path("t", &[("PMI_RANK", "0"), ("PMI_SIZE", "1")]), "t");
    }

    #[test]
    fn every_launcher_gives_the_rank_and_an_mpi_overrules_slurm() {
        for launcher in LAUNCHERS {
            assert_eq!(path("t%r", &[(launcher.rank, "3")]), "t3");
        }
        let nested = [("SLURM_PROCID", "0"), ("OMPI_COMM_WORLD_RANK", "5")];
        assert_eq!(path("t%r", &nested), "t5");
        assert_eq!(path("t%r", &[("PMI_RANK", "../x")]), "t0");
    }

    #[test]
    fn ranks_never_share_a_name() {
        let rank = [("SLURM_PROCID", "2")];
        assert_eq!(path("a.b/t.json", &rank), "a.b/t.2.json");
        assert_eq!(path("recordings/", &rank), "recordings.2");
        assert_eq!(path(".", &rank), "./2");
        assert_eq!(path("%%r", &rank), "%r.2");
        assert_eq!(path("t%p.json", &rank), "t77.json");
        let two_nodes = [("SLURM_PROCID", "2"), ("SLURM_NNODES", "2")];
        assert_eq!(path("t%p.json", &two_nodes), "t77.2.json");
    }
}
