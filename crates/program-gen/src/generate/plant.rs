//! Puts one mistake into a valid program, to measure a checker by.
//!
//! The mistake has a block and objects of its own, so that nothing else in the program can hide it.

use std::fmt;
use std::rc::Rc;

use fastrand::Rng;

use super::Generator;
use crate::model::{
    Api, Assignment, Construct, Dialect, Holder, Language, Map, MapKind, Mode, Object, Operator,
    Part, Program, Queue, Region, Scope, Section, Shape, Spelling, Statement, Storage, Timing,
    Transfer, View,
};

/// Above the ids of any generated program.
const FIRST_ID: usize = 9000;

/// Those that share a loop out among several threads, whatever is in it.
const OPENMP_PARALLEL: [&str; 3] = [
    "target teams distribute parallel for",
    "target teams distribute",
    "target parallel for",
];
const OPENACC_PARALLEL: [&str; 2] = ["parallel loop gang", "parallel loop gang worker vector"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mistake {
    OutOfBounds,
    NotMapped,
    Uninitialised,
    UseAfterRelease,
    Stale,
    Lost,
    Race,
    Leak,
}

impl Mistake {
    /// Those that a model can express in `dialect`. OpenMP counts references for its tasks, and
    /// Fortran maps every array that a region uses.
    pub fn all_in(dialect: Dialect) -> Vec<Self> {
        use Mistake::*;
        let mut all = vec![OutOfBounds, Uninitialised, Stale, Lost, Race, Leak];
        all.extend((dialect != Dialect::new(Api::OpenMp, Language::Fortran)).then_some(NotMapped));
        all.extend((dialect.api == Api::OpenAcc).then_some(UseAfterRelease));
        all
    }
}

/// As `gcn-offload check` names its kind.
impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::NotMapped => "not-mapped",
            Self::Uninitialised => "uninitialised",
            Self::UseAfterRelease => "use-after-release",
            Self::Stale => "stale",
            Self::Lost => "lost",
            Self::Race => "race",
            Self::Leak => "leak",
        })
    }
}

/// Puts `mistake`, which is one of [`Mistake::all_in`] its dialect, somewhere into `program`.
pub fn plant(program: &mut Program, mistake: Mistake, seed: u64) {
    let mut generator = Generator::new(program.dialect, program.release, Rng::with_seed(seed));
    generator.next_id = FIRST_ID;
    let block = Statement::Block(generator.mistaken_scope(mistake));
    let position = generator.rng.usize(..=program.main.body.len());
    program.main.body.insert(position, block);
}

/// Whether a line of a printed program names an object of the planted block.
pub fn is_planted(line: &str) -> bool {
    let names = line.split(|it: char| !it.is_ascii_alphanumeric());
    let ids = names.filter_map(|it| it.strip_prefix(char::is_alphabetic)?.parse::<usize>().ok());
    ids.max() >= Some(FIRST_ID)
}

fn map(section: &Section, kind: MapKind) -> Map {
    let has_bounds = section.object.shape == Shape::Array;
    Map {
        section: section.clone(),
        kind,
        always: false,
        spelling: if has_bounds {
            Spelling::Bounds
        } else {
            Spelling::Name
        },
        view: View::Declared,
    }
}

fn transfer(transfer: Transfer, map: Map) -> Statement {
    Statement::Transfer {
        transfer,
        maps: vec![map],
        timing: Timing::default(),
        is_call: false,
    }
}

impl Generator {
    fn mistaken_scope(&mut self, mistake: Mistake) -> Scope {
        use MapKind::{Alloc, From, Present, To, ToFrom};
        let lengths = [self.rng.usize(2..=1200), self.one_of(&[1, 2, 30, 700])];
        let (source, target) = (self.array(lengths), self.array(lengths));
        let (a, b, head) = (source.whole(), target.whole(), |it: &Rc<Object>| {
            it.section(0..1)
        });
        let mut objects = vec![Rc::clone(&source), Rc::clone(&target)];
        let mut body = vec![self.host_fill(&a, 1), self.host_fill(&b, 2)];
        let mut region = self.plain_region(&b, &a);
        let other_way = self.chance(50);
        match mistake {
            Mistake::OutOfBounds if other_way => region.maps[0] = map(&head(&target), From),
            Mistake::OutOfBounds => region.maps[1] = map(&head(&source), To),
            Mistake::NotMapped if self.dialect.language == Language::C && !source.is_direct() => {
                region.maps[1].spelling = Spelling::Implicit;
            }
            Mistake::NotMapped if self.is_openacc() => region.maps[1].kind = Present,
            // Only a pointer goes unmapped in OpenMP.
            Mistake::NotMapped => return self.mistaken_scope(mistake),
            Mistake::Uninitialised if other_way => region.assignment.operator = Operator::Mix,
            Mistake::Uninitialised if self.chance(50) => region.maps[1].kind = Alloc,
            Mistake::Uninitialised => {
                let inner = vec![
                    transfer(Transfer::Update, map(&head(&source), To)),
                    Statement::Region(region),
                ];
                body.push(Statement::Data(vec![map(&a, Alloc)], inner));
                return Scope { objects, body };
            }
            Mistake::UseAfterRelease => {
                region.timing.mode = Mode::Queued(Queue::Numbered(7));
                let inner = vec![Statement::Region(region)];
                body.extend([
                    Statement::Data(vec![map(&a, To)], inner),
                    Statement::WaitAll,
                ]);
                return Scope { objects, body };
            }
            Mistake::Stale => {
                let changed = if other_way {
                    a.clone()
                } else {
                    source.section(1..2)
                };
                let inner = vec![self.host_fill(&changed, 3), Statement::Region(region)];
                body.push(Statement::Data(vec![map(&a, To)], inner));
                return Scope { objects, body };
            }
            Mistake::Lost => region.maps[0].kind = if other_way { To } else { Alloc },
            Mistake::Race
                if other_way && self.dialect != Dialect::new(Api::OpenMp, Language::Fortran) =>
            {
                let mut inner = Vec::new();
                for (number, mut region) in (7..).zip([region, self.plain_region(&a, &b)]) {
                    region.timing.mode = match self.is_openacc() {
                        true => Mode::Queued(Queue::Numbered(number)),
                        false => Mode::Deferred,
                    };
                    inner.push(Statement::Region(region));
                }
                inner.push(Statement::WaitAll);
                body.push(Statement::Data(
                    vec![map(&a, ToFrom), map(&b, ToFrom)],
                    inner,
                ));
                return Scope { objects, body };
            }
            // Every iteration changes one scalar, with no reduction clause.
            Mistake::Race => {
                let scalar = Rc::new(self.object(Shape::Scalar, Storage::Stack));
                let choices = if self.is_openacc() {
                    &OPENACC_PARALLEL[..]
                } else {
                    &OPENMP_PARALLEL
                };
                let (outer, inner) = (self.one_of(choices), None);
                (region.construct, region.teams, region.threads) =
                    (Construct { outer, inner }, Some(2), Some(2));
                (region.assignment.target, region.assignment.operator) =
                    (scalar.whole(), Operator::Mix);
                region.maps[0] = map(&scalar.whole(), ToFrom);
                body.push(self.host_fill(&scalar.whole(), 1));
                objects.push(scalar);
            }
            Mistake::Leak => body.push(transfer(Transfer::Enter, map(&a, To))),
        }
        body.push(Statement::Region(region));
        Scope { objects, body }
    }

    /// One of two parts.
    fn array(&mut self, lengths: [usize; 2]) -> Rc<Object> {
        let object = self.object(Shape::Array, Storage::Static);
        let element = object.parts[0].element;
        Rc::new(Object {
            parts: lengths.map(|length| Part { element, length }).into(),
            holder: self.one_of(&[Holder::Direct, Holder::Allocatable]),
            is_passable: false,
            ..object
        })
    }

    fn host_fill(&mut self, section: &Section, constant: u32) -> Statement {
        let assignment = Assignment {
            constant,
            adds_index: false,
            ..self.fill(section.clone())
        };
        Statement::Host(assignment, Timing::default())
    }

    /// A synchronous one, with a random construct, that computes all of `target` from `source`.
    fn plain_region(&mut self, target: &Section, source: &Section) -> Region {
        let assignment = Assignment {
            sources: vec![source.clone()],
            ..self.fill(target.clone())
        };
        Region {
            maps: vec![map(target, MapKind::From), map(source, MapKind::To)],
            timing: Timing::default(),
            ..self.region_for(assignment)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Release;
    use crate::{generate, rules};

    /// The rules take the iterations of a loop to be independent, so they see no race between those.
    #[test]
    fn the_rules_refuse_a_program_with_a_mistake() {
        for (seed, dialect) in (0..12).zip(Dialect::ALL.into_iter().cycle()) {
            let valid = generate(dialect, Release::Gcc16, seed);
            let is_modelled = |it: &Mistake| !matches!(it, Mistake::Race | Mistake::NotMapped);
            for mistake in Mistake::all_in(dialect).into_iter().filter(is_modelled) {
                let mut program = valid.clone();
                plant(&mut program, mistake, seed);
                assert!(rules::check(&program).is_err(), "{mistake}, seed {seed}");
            }
        }
    }
}
