//! The copies and mappings that a program could do without, and how.

use std::collections::{BTreeMap, BTreeSet};

use gcn_profile::{Construct, Copies, Cost, Direction, Item, Measurements};
use gcn_runtime::Bytes;
use serde::Serialize;

use super::report::object_name;

/// Mapping something a second time may be a second phase, but a third is a loop.
const FEWEST_REMAPPINGS: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    SentUnchanged,
    CopiedBackUnchanged,
    MappedInLoop,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: Kind,
    #[serde(flatten)]
    pub item: Item,
    /// Of the needless part.
    #[serde(flatten)]
    pub cost: Cost,
    pub text: String,
    pub advice: String,
}

/// How OpenMP or OpenACC spells what the advice needs.
struct Words {
    data: &'static str,
    enter_data: &'static str,
    update: &'static str,
    to: &'static str,
    tofrom: &'static str,
    alloc: &'static str,
    release: &'static str,
    wait: &'static str,
}

const OPENMP: Words = Words {
    data: "omp target data",
    enter_data: "omp target enter data",
    update: "omp target update",
    to: "map(to:)",
    tofrom: "map(tofrom:)",
    alloc: "map(alloc:)",
    release: "map(release:)",
    wait: "omp taskwait",
};

const OPENACC: Words = Words {
    data: "acc data",
    enter_data: "acc enter data",
    update: "acc update",
    to: "copyin",
    tofrom: "copy",
    alloc: "create",
    release: "delete",
    wait: "acc wait",
};

/// One item that may deserve a finding.
struct Case<'a> {
    item: &'a Item,
    construct: &'a Construct,
    words: &'static Words,
    name: String,
    /// What else a new data construct needs in this program.
    provisos: String,
}

impl<'a> Case<'a> {
    fn of(item: &'a Item, cost: Cost, measured: &Measurements) -> Option<Self> {
        let construct = item.construct.as_ref()?;
        let is_openacc = construct.kind.starts_with("acc");
        let (words, mut provisos) = (if is_openacc { &OPENACC } else { &OPENMP }, String::new());
        if !is_openacc && item.device != 0 {
            provisos += "; give each new directive this construct's `device` clause, if it has one";
        }
        if measured.has_queued_work {
            provisos += &format!(
                "; put `{}` before each new directive, and before a region's end",
                words.wait
            );
        }
        Some(Self {
            item,
            construct,
            words,
            name: object_name(item, cost).unwrap_or_else(|| "the data".to_owned()),
            provisos,
        })
    }

    fn is(&self, kinds: &[&str]) -> bool {
        kinds.iter().any(|it| self.construct.kind.contains(it))
    }

    /// Whether the program asks for this very copy, and not for a mapping.
    fn is_explicit(&self) -> bool {
        self.is(&["update", "memcpy"])
    }

    fn finding(&self, kind: Kind, cost: Cost, what: &str, advice: String) -> Finding {
        Finding {
            kind,
            item: self.item.clone(),
            cost,
            text: format!("{}: {} {what}", self.construct.name, self.name),
            advice,
        }
    }

    fn sent_unchanged(&self, copies: &Copies, has_results: bool) -> Finding {
        let (Words { data, update, .. }, name) = (self.words, &self.name);
        let (all, unchanged) = (copies.all.count, copies.unchanged.count);
        let earlier = copies.earlier.as_ref().filter(|&it| it != self.construct);
        let advice = if self.is_explicit() {
            match all - unchanged {
                0 => format!("if neither side ever changes {name} before this, remove the copy"),
                1 => format!("copy {name} once, before the loop"),
                _ => format!("copy {name} only after the host has changed it"),
            }
        } else if copies.were_mapped {
            format!("take `always` off the clause; add `{update}` where the host changes {name}")
        } else {
            let clause = match has_results || copies.were_results {
                true => self.words.tofrom,
                false => self.words.to,
            };
            // The host may have freed that array, and made this one at its address.
            let (condition, scope) = match earlier {
                Some(it) => (
                    "if both have one array, ",
                    format!("this and the {}", it.name),
                ),
                None => ("", "the loop".to_owned()),
            };
            let private = match self.item.firstprivate {
                true => {
                    format!("if the kernel only reads {name}, take it out of firstprivate and ")
                }
                false => String::new(),
            };
            format!(
                "{condition}{private}put `{data}` around {scope}, with the same section of {name} in \
                 a `{clause}` clause; add `{update}` where the host reads or changes it in between{}",
                self.provisos
            )
        };
        let what = format!("went to the device unchanged {}", how_often(copies));
        self.finding(Kind::SentUnchanged, copies.unchanged, &what, advice)
    }

    fn copied_back_unchanged(&self, copies: &Copies) -> Finding {
        let (Words { to, release, .. }, name) = (self.words, &self.name);
        let remedy = if self.is_explicit() {
            "remove this copy".to_owned()
        } else if self.is(&["copyout"]) {
            "call `acc_delete` instead".to_owned()
        } else if self.is(&["exit data"]) {
            format!("put it in a `{release}` clause instead")
        } else {
            format!("put it in a `{to}` clause, which does not copy it back")
        };
        // Other input may well change it.
        let advice = match copies.unchanged.count < copies.all.count {
            true => format!("copy {name} back only after a kernel has changed it"),
            false => format!("if no kernel ever changes {name} before this, {remedy}"),
        };
        let what = format!("came back with no change by a kernel {}", how_often(copies));
        self.finding(Kind::CopiedBackUnchanged, copies.unchanged, &what, advice)
    }

    fn mapped_in_loop(&self, again: Cost, first: u64, is_copied: bool) -> Finding {
        let Words {
            enter_data,
            update,
            alloc,
            ..
        } = self.words;
        let mut advice = format!(
            "map {} once, before the loop, in the `{alloc}` clause of an `{enter_data}`",
            self.name
        );
        if is_copied {
            advice += &format!(", and make the copies with `{update}`");
        }
        advice += &self.provisos;
        let what = format!("was mapped afresh {} times", first + again.count);
        self.finding(Kind::MappedInLoop, again, &what, advice)
    }
}

fn how_often(Copies { all, unchanged, .. }: &Copies) -> String {
    let bytes = Bytes(unchanged.bytes);
    match (unchanged.count, all.count) {
        (1, 1) => format!("({bytes})"),
        (some, all) => format!("in {some} of {all} copies ({bytes})"),
    }
}

/// The most costly come first.
pub fn find(measured: &Measurements) -> Vec<Finding> {
    let copies_of = |item: &Item, direction| measured.copies.0.get(&(item.clone(), direction));
    // Data that stayed mapped would keep a change that another construct's copy now undoes.
    let restored = BTreeSet::from_iter(measured.copies.0.values().flat_map(|it| &it.restored));
    let is_restored = |item: &Item| {
        let own = item.construct.clone().map(|it| (it, item.clause));
        own.is_some_and(|it| restored.contains(&it))
    };
    let mut findings = Vec::new();
    for ((item, direction), copies) in &measured.copies.0 {
        // Values that happen to repeat now and then are no mistake.
        let is_usual = 2 * copies.unchanged.count >= copies.all.count;
        let case = Case::of(item, copies.all, measured);
        let is_needed = !copies.restored.is_empty() || is_restored(item);
        let case = case.filter(|_| is_usual && !is_needed);
        findings.extend(case.map(|case| match direction {
            Direction::ToDevice => {
                let back = copies_of(item, Direction::ToHost);
                let has_results = back.is_some_and(|it| it.unchanged.count < it.all.count);
                case.sent_unchanged(copies, has_results)
            }
            _ => case.copied_back_unchanged(copies),
        }));
    }
    let is_sent = |it: &&Finding| it.kind == Kind::SentUnchanged;
    let sent = findings.iter().filter(is_sent);
    let mut remedies = BTreeMap::from_iter(sent.map(|it| (it.item.clone(), it.advice.clone())));
    for (item, &again) in &measured.mapped_again.0 {
        let directions = [Direction::ToDevice, Direction::ToHost];
        let is_copied = directions.iter().any(|&it| copies_of(item, it).is_some());
        let case = Case::of(item, again, measured).filter(|_| again.count >= FEWEST_REMAPPINGS);
        let first = measured.mapped_first.0.get(item).copied().unwrap_or(0);
        let Some(mut finding) = case.map(|case| case.mapped_in_loop(again, first, is_copied))
        else {
            continue;
        };
        // The data construct that saves the copies also saves the mappings.
        finding.advice = remedies.remove(item).unwrap_or(finding.advice);
        findings.push(finding);
    }
    findings.sort_by(|a, b| b.cost.seconds.total_cmp(&a.cost.seconds));
    findings
}
