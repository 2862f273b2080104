//! What the tool printed: one JSON object for each callback or trace record.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::Outcome;

// The values of `ompt_scope_endpoint_t`.
const BEGIN: u64 = 1;
const END: u64 = 2;
pub const BOTH: u64 = 3;

pub struct Events(pub Vec<Value>);

pub fn number(event: &Value, key: &str) -> u64 {
    event[key]
        .as_u64()
        .unwrap_or_else(|| panic!("no {key} in {event}"))
}

impl Events {
    /// Also checks that each begin has its end, and each operation lies within its region.
    pub fn of(outcome: &Outcome) -> Self {
        outcome.assert_passed().assert_libraries();
        let lines = outcome.stdout.lines().filter(|line| line.starts_with('{'));
        let events: Vec<Value> = lines
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        let mut open = BTreeMap::new();
        for event in &events {
            let key = match event["event"].as_str().unwrap() {
                "target" => number(event, "target"),
                "data_op" | "submit" => {
                    let region = number(event, "target");
                    outcome.check(region == 0 || open.contains_key(&region), event);
                    number(event, "op")
                }
                _ => continue,
            };
            let is_paired = match number(event, "end") {
                BEGIN => open.insert(key, &event["target"]).is_none(),
                END => open.remove(&key) == Some(&event["target"]),
                _ => true,
            };
            outcome.check(key != 0 && is_paired, event);
        }
        outcome.check(open.is_empty(), "a begin has no end");
        Self(events)
    }

    /// The events of one name, without those that only begin something.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Value> {
        let is_wanted = move |event: &&Value| event["event"] == name && event["end"] != BEGIN;
        self.0.iter().filter(is_wanted)
    }

    pub fn table(&self, name: &str, columns: &[&str]) -> Value {
        let row = |event: &Value| Value::from_iter(columns.iter().map(|&key| event[key].clone()));
        self.named(name).map(row).collect()
    }

    pub fn in_region<'a>(
        &'a self,
        name: &'a str,
        region: &'a Value,
    ) -> impl Iterator<Item = &'a Value> {
        self.named(name)
            .filter(|event| event["target"] == region["target"])
    }

    pub fn names(&self) -> Vec<&str> {
        self.0
            .iter()
            .map(|event| event["event"].as_str().unwrap())
            .collect()
    }
}
