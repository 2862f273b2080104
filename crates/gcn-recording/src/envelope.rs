//! The wrapping of every JSON file: the format's name and version, and a checksum of the body.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use twox_hash::XxHash3_128;

use crate::{Problem, VERSION};

const FORMAT: &str = "gcn-recording";

/// The 128-bit XXH3 of some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Checksum(pub u128);

impl Checksum {
    pub fn of(bytes: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(bytes))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Checksum> for String {
    fn from(checksum: Checksum) -> Self {
        checksum.to_string()
    }
}

impl TryFrom<String> for Checksum {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16)
            .map(Self)
            .map_err(|_| "not a hexadecimal checksum")
    }
}

/// All that every version of the format must keep.
#[derive(Deserialize)]
struct Label {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    xxh3: Checksum,
    #[serde(borrow)]
    body: &'a RawValue,
}

pub(crate) fn seal(body: &[u8]) -> Vec<u8> {
    let checksum = Checksum::of(body);
    let head = format!(
        "{{\"format\": \"{FORMAT}\", \"version\": {VERSION}, \"xxh3\": \"{checksum}\", \"body\":\n"
    );
    [head.as_bytes(), body, b"}\n"].concat()
}

pub(crate) fn open<T: DeserializeOwned>(file: &[u8]) -> Result<T, Problem> {
    let label: Label = serde_json::from_slice(file).map_err(malformed)?;
    match (label.format.as_deref(), label.version) {
        (Some(FORMAT), Some(VERSION)) => {}
        (Some(FORMAT), Some(newer)) if newer > VERSION => return Err(Problem::Newer(newer)),
        (Some(FORMAT), _) => return Err(Problem::damaged("it has no valid version")),
        _ => return Err(Problem::Foreign),
    }
    let Envelope { xxh3, body } = serde_json::from_slice(file).map_err(malformed)?;
    if Checksum::of(body.get().as_bytes()) != xxh3 {
        return Err(Problem::damaged("its text does not match its checksum"));
    }
    serde_json::from_str(body.get()).map_err(malformed)
}

fn malformed(error: serde_json::Error) -> Problem {
    // The message can quote the file, which must not get to steer a terminal.
    let reason = error.to_string().replace(char::is_control, "?");
    if error.is_eof() {
        Problem::Truncated(reason)
    } else {
        Problem::Damaged(reason)
    }
}
