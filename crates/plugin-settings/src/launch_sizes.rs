//! The file that `GCN_LAUNCH_SIZES` names: teams and threads for kernels, by pattern.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use gcn_runtime::{KernelName, KernelPattern, MOST_THREADS};
use serde::Deserialize;
use toml::Spanned;

const LARGEST_FILE: u64 = 1 << 20;

pub struct LaunchSizes {
    pub path: PathBuf,
    pub entries: Vec<SizeEntry>,
}

/// One `[[kernel]]` table.
#[derive(Debug)]
pub struct SizeEntry {
    /// Where its name stands in the file.
    pub line: usize,
    pub pattern: KernelPattern,
    pub teams: Option<u32>,
    pub threads: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    kernel: Vec<Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[kernel]] table")]
struct Table {
    name: Spanned<String>,
    #[serde(alias = "gangs")]
    teams: Option<Spanned<i64>>,
    #[serde(alias = "workers")]
    threads: Option<Spanned<i64>>,
}

/// What is wrong, and at which byte.
struct Mistake(usize, String);

impl LaunchSizes {
    /// The error starts with the file's name, and the line if there is one to blame.
    pub fn read(path: &Path) -> Result<Self, String> {
        let (name, mut bytes) = (path.display(), Vec::new());
        File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("{name}: {error}"))?;
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(format!("{name}: it is larger than 1 MiB"));
        }
        let ends = Vec::from_iter(memchr::memchr_iter(b'\n', &bytes));
        let line_of = |offset| ends.partition_point(|&end| end < offset) + 1;
        let entries = parse(&bytes, line_of)
            .map_err(|Mistake(offset, what)| format!("{name}:{}: {what}", line_of(offset)))?;
        let path = path.to_owned();
        Ok(Self { path, entries })
    }

    /// The index of the first entry that matches.
    pub fn find(&self, kernel: &KernelName) -> Option<usize> {
        let mut entries = self.entries.iter();
        entries.position(|entry| entry.pattern.matches(kernel))
    }
}

fn parse(bytes: &[u8], line_of: impl Fn(usize) -> usize) -> Result<Vec<SizeEntry>, Mistake> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Mistake(error.valid_up_to(), "save the file as UTF-8".into()))?;
    let document: Document = toml::from_str(text).map_err(|error| {
        let what = match error.message() {
            "invalid type: map, expected a sequence" => "write [[kernel]], with double brackets",
            other => other,
        };
        Mistake(error.span().unwrap_or_default().start, what.into())
    })?;
    let entry = |table: Table| {
        let start = table.name.span().start;
        let pattern = table.name.get_ref().parse();
        let entry = SizeEntry {
            line: line_of(start),
            pattern: pattern.map_err(|what: &str| Mistake(start, what.into()))?,
            teams: count(table.teams, "teams or gangs", i32::MAX.cast_unsigned())?,
            threads: count(table.threads, "threads or workers", MOST_THREADS)?,
        };
        match entry.teams.or(entry.threads) {
            Some(_) => Ok(entry),
            None => Err(Mistake(start, "give it teams, threads or both".into())),
        }
    };
    document.kernel.into_iter().map(entry).collect()
}

fn count(value: Option<Spanned<i64>>, what: &str, most: u32) -> Result<Option<u32>, Mistake> {
    let check = |value: Spanned<i64>| {
        let (start, given) = (value.span().start, value.into_inner());
        let count = u32::try_from(given).ok();
        let count = count.filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| Mistake(start, format!("expected 1 to {most} {what}, not {given}")))
    };
    value.map(check).transpose()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn read(text: impl AsRef<[u8]>) -> Result<LaunchSizes, String> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(text.as_ref()).unwrap();
        LaunchSizes::read(file.path())
    }

    #[test]
    fn the_first_match_counts_however_the_file_was_saved() {
        let text = "# Tuned\n[[kernel]]\nname = 'solve'\nteams = 1_200\n\n\
                    [[kernel]]\nname = \"s*\"\ngangs = 3\nworkers = 4";
        for text in [
            text.to_owned(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        ] {
            let sizes = read(text).unwrap();
            let find = |symbol| {
                let entry = &sizes.entries[sizes.find(&KernelName::from_symbol(symbol))?];
                Some((entry.line, entry.teams, entry.threads))
            };
            assert_eq!(find("solve._omp_fn.0"), Some((3, Some(1200), None)));
            assert_eq!(find("sum._omp_fn.0"), Some((7, Some(3), Some(4))));
            assert_eq!(find("main._omp_fn.0"), None);
        }
        assert!(read("").unwrap().entries.is_empty());
    }

    #[test]
    fn a_mistake_gets_its_line() {
        for (text, expected) in [
            (
                &b"[[kernel]]\nname = 'a'\nteam = 2"[..],
                ":3: unknown field `team`",
            ),
            (
                b"[[kernel]]\nname = 'a'\n\nthreads = 256",
                ":4: expected 1 to 16 threads",
            ),
            (b"[[kernel]]\nname = 'a'\nteams = 0", ":3: expected 1 to"),
            (b"[[kernel]]\nname = 'a'\nteams = -1", ":3: expected 1 to"),
            (b"[[kernel]]\nname = 'a'\nteams = 'x'", ":3: invalid type"),
            (b"[[kernel]]\nname = 'a'", ":2: give it teams"),
            (
                b"[[kernel]]\nname = a\nteams = 2",
                ":2: string values must be quoted",
            ),
            (b"[[kernel]]\nname = ''\nteams = 2", ":2: expected names"),
            (b"\n[[kernel]]\nteams = 2", ":2: missing field `name`"),
            (b"\n[kernel]\nname = 'a'\nteams = 2", ":2: write [[kernel]]"),
            (b"\n# caf\xe9", ":2: save the file as UTF-8"),
        ] {
            let error = read(text).err().unwrap();
            assert!(error.contains(expected), "{error}");
        }
        let endless = LaunchSizes::read(Path::new("/dev/zero")).err().unwrap();
        assert!(endless.ends_with("larger than 1 MiB"));
    }
}
