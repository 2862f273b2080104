//! Events as Chrome's trace format has them.

use std::borrow::Cow;
use std::time::Duration;

use gcn_runtime::Geometry;
use serde::{Serialize, Serializer};

use crate::tools::activity::Activity;

#[derive(Serialize)]
pub struct Event<'a> {
    #[serde(flatten)]
    pub phase: Phase,
    pub pid: usize,
    pub tid: u32,
    #[serde(flatten)]
    pub label: Label<'a>,
}

#[derive(Serialize)]
#[serde(tag = "ph")]
pub enum Phase {
    #[serde(rename = "M")]
    Metadata,
    /// A slice that has not ended.
    #[serde(rename = "B")]
    Begun { ts: Microseconds },
    #[serde(rename = "X")]
    Complete { dur: Microseconds, ts: Microseconds },
}

/// The members of an event that say what was done, or what is being named.
#[derive(Serialize)]
pub struct Label<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    cat: Option<&'static str>,
    name: Cow<'a, str>,
    args: Arguments<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Name {
        name: &'a str,
    },
    Kernel {
        teams: u32,
        threads: u32,
        symbol: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        line: Option<u32>,
    },
    Copy {
        bytes: usize,
    },
}

impl<'a> Label<'a> {
    /// `what` is `process_name` or `thread_name`.
    pub fn naming(what: &'a str, name: &'a str) -> Self {
        Self {
            cat: None,
            name: what.into(),
            args: Arguments::Name { name },
        }
    }

    pub fn of(activity: &'a Activity) -> Self {
        match *activity {
            Activity::Kernel(ref name, Geometry { teams, threads }) => Self {
                cat: Some("kernel"),
                name: name.label().into(),
                args: Arguments::Kernel {
                    teams,
                    threads,
                    symbol: name.symbol(),
                    file: name.line().map(|line| line.path.as_str()),
                    line: name.line().map(|line| line.number),
                },
            },
            Activity::Transfer(ref route, bytes) => Self {
                cat: Some("copy"),
                name: route.to_string().into(),
                args: Arguments::Copy { bytes },
            },
        }
    }
}

/// The format's unit of time.
pub struct Microseconds(pub Duration);

impl Serialize for Microseconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.0.as_nanos() as f64 / 1000.0)
    }
}

#[cfg(test)]
mod tests {
    use gcn_runtime::KernelName;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kernel_of_any_name_has_the_formats_fields() {
        let name = "a\"b\\c\n\0\u{1f}é$._omp_fn.0";
        let activity = Activity::Kernel(KernelName::from_symbol(name), Geometry::SINGLE);
        let [dur, ts] = [1500, 86_400_000_000_007].map(|it| Microseconds(Duration::from_nanos(it)));
        let event = Event {
            phase: Phase::Complete { dur, ts },
            pid: 1,
            tid: 1000,
            label: Label::of(&activity),
        };
        let text = serde_json::to_string(&event).unwrap();
        assert_eq!(
            serde_json::from_str::<serde_json::Value>(&text).unwrap(),
            json!({
                "ph": "X", "dur": 1.5, "ts": 86_400_000_000.007, "pid": 1, "tid": 1000,
                "cat": "kernel", "name": "a\"b\\c???é$._omp_fn.0",
                "args": {"teams": 1, "threads": 1, "symbol": name},
            })
        );
    }
}
