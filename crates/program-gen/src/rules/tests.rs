//! Each classic mistake is refused, and its corrected twin accepted.

use super::*;
use crate::model::{
    Construct, Dependence, Element, Holder, Operator, Part, Queue, Role, Shape, Spelling, Storage,
    View,
};

const OPENACC: Dialect = Dialect::new(Api::OpenAcc, Language::C);
const OPENMP: Dialect = Dialect::new(Api::OpenMp, Language::C);
const GFORTRAN: Dialect = Dialect::new(Api::OpenMp, Language::Fortran);

/// An array of two parts.
fn array(id: usize, holder: Holder) -> Rc<Object> {
    let (element, length) = (Element::I32, 4);
    Rc::new(Object {
        id,
        shape: Shape::Array,
        parts: vec![Part { element, length }; 2],
        storage: Storage::Global,
        holder,
        role: Role::Data,
        is_passable: false,
    })
}

fn assignment(target: Section, operator: Operator, sources: Vec<Section>) -> Assignment {
    Assignment {
        trips: target.length(),
        target,
        operator,
        sources,
        constant: 1,
        adds_index: true,
        rounds: 1,
        workspace: None,
    }
}

fn fill(object: &Rc<Object>) -> Statement {
    let assignment = assignment(object.whole(), Operator::Replace, Vec::new());
    Statement::Host(assignment, Timing::default())
}

fn read(object: &Rc<Object>) -> Statement {
    Statement::Checksum(object.whole(), 0)
}

fn map(section: Section, kind: MapKind) -> Map {
    Map {
        section,
        kind,
        always: false,
        spelling: Spelling::Bounds,
        view: View::Declared,
    }
}

/// A region that changes the first of `maps`, and reads the others.
fn region(outer: &'static str, maps: &[(&Section, MapKind)], timing: Timing) -> Statement {
    let sources = maps[1..].iter().map(|&(section, _)| section.clone());
    Statement::Region(Region {
        construct: Construct { outer, inner: None },
        teams: None,
        threads: None,
        assignment: assignment(maps[0].0.clone(), Operator::Mix, sources.collect()),
        maps: (maps
            .iter()
            .map(|&(section, kind)| map(section.clone(), kind)))
        .collect(),
        timing,
    })
}

fn change(section: &Section, timing: Timing) -> Statement {
    region("target", &[(section, MapKind::ToFrom)], timing)
}

fn update(section: Section, kind: MapKind, timing: Timing) -> Statement {
    Statement::Transfer {
        transfer: Transfer::Update,
        maps: vec![map(section, kind)],
        timing,
        is_call: false,
    }
}

fn data(object: &Rc<Object>, kind: MapKind, body: Vec<Statement>) -> Statement {
    Statement::Data(vec![map(object.whole(), kind)], body)
}

fn queued(queue: u32, after: &[u32]) -> Timing {
    Timing {
        mode: Mode::Queued(Queue::Numbered(queue)),
        after: after.iter().copied().map(Dependence::Queue).collect(),
    }
}

fn task(after: Dependence) -> Timing {
    let (mode, after) = (Mode::Deferred, vec![after]);
    Timing { mode, after }
}

fn run(dialect: Dialect, body: &[Statement]) -> Outcome {
    Machine::new(dialect, Release::Gcc16).run_all(body)
}

#[track_caller]
fn assert_races(outcome: Outcome) {
    assert!(matches!(outcome, Err(Violation::Race(_))), "{outcome:?}");
}

#[test]
fn the_host_waits_before_it_reads_a_queued_result() {
    let a = array(1, Holder::Direct);
    let launch = change(&a.whole(), queued(1, &[]));
    let program = |wait| run(OPENACC, &[fill(&a), launch.clone(), wait, read(&a)]);
    let wait_for = |queue| {
        let (mode, after) = (Mode::Synchronous, vec![Dependence::Queue(queue)]);
        Statement::Wait(Timing { mode, after })
    };
    program(wait_for(1)).unwrap();
    program(Statement::WaitAll).unwrap();
    assert_races(program(wait_for(2)));
    assert_races(program(Statement::Wait(queued(2, &[1]))));
}

#[test]
fn queues_share_only_what_a_wait_orders() {
    let a = array(1, Holder::Direct);
    let program = |second: Statement| {
        let first = change(&a.section(0..1), queued(1, &[]));
        let body = vec![first, second, Statement::WaitAll];
        run(OPENACC, &[fill(&a), data(&a, MapKind::ToFrom, body)])
    };
    program(change(&a.section(1..2), queued(2, &[]))).unwrap();
    program(change(&a.whole(), queued(1, &[]))).unwrap();
    program(change(&a.whole(), queued(2, &[1]))).unwrap();
    assert_races(program(change(&a.whole(), queued(2, &[]))));
}

#[test]
fn a_source_may_change_at_once_only_if_it_is_firstprivate() {
    let [a, b] = [1, 2].map(|id| array(id, Holder::Direct));
    let program = |kind| {
        let maps = [(&a.whole(), MapKind::ToFrom), (&b.whole(), kind)];
        let launch = region("serial", &maps, queued(1, &[]));
        run(OPENACC, &[fill(&a), fill(&b), launch, fill(&b)])
    };
    program(MapKind::Firstprivate).unwrap();
    assert_races(program(MapKind::To));
}

#[test]
fn stale_and_lost_data_is_refused() {
    let a = array(1, Holder::Direct);
    let launch = || change(&a.whole(), Timing::default());
    let fetch = |parts| update(a.section(parts), MapKind::From, Timing::default());
    let stale = |kind, body| match run(OPENMP, &[fill(&a), data(&a, kind, body)]) {
        Ok(()) => None,
        Err(Violation::Stale(side, section)) => Some((side, section.parts)),
        Err(other) => panic!("{other:?}"),
    };
    assert_eq!(stale(MapKind::To, vec![launch(), fetch(0..2)]), None);
    let on_host = Some((Side::Host, 1..2));
    assert_eq!(stale(MapKind::To, vec![launch(), fetch(0..1)]), on_host);
    let on_device = Some((Side::Device, 0..2));
    assert_eq!(stale(MapKind::From, vec![launch()]), on_device);
    assert_eq!(stale(MapKind::ToFrom, vec![fill(&a), launch()]), on_device);
}

#[test]
fn data_outlives_the_work_on_it() {
    let a = array(1, Holder::Direct);
    let launch = change(&a.whole(), queued(1, &[]));
    let (objects, body) = (vec![Rc::clone(&a)], vec![fill(&a), launch.clone()]);
    assert_races(run(OPENACC, &[Statement::Block(Scope { objects, body })]));
    let construct = data(&a, MapKind::ToFrom, vec![launch]);
    assert_races(run(OPENACC, &[fill(&a), construct]));
}

#[test]
fn a_loop_is_checked_against_its_own_earlier_trips() {
    let a = array(1, Holder::Direct);
    let program = |trips, after: &[u32]| {
        let body = [queued(1, after), queued(2, &[1])].map(|timing| change(&a.whole(), timing));
        let repetition = Statement::Loop {
            counter: array(2, Holder::Direct),
            trips,
            body: body.into(),
        };
        run(OPENACC, &[fill(&a), repetition])
    };
    program(1, &[]).unwrap();
    program(3, &[2]).unwrap();
    assert_races(program(2, &[]));
}

#[test]
fn an_alias_races_with_its_original() {
    let a = array(1, Holder::SharedPages);
    let alias = array(2, Holder::Alias(Rc::clone(&a)));
    let program = |queue| {
        let first = change(&a.whole(), queued(1, &[]));
        let second = change(&alias.whole(), queued(queue, &[]));
        run(OPENACC, &[fill(&a), first, second])
    };
    program(1).unwrap();
    assert_races(program(2));
}

#[test]
fn two_in_dependences_order_nothing() {
    let a = array(1, Holder::Direct);
    let program = |kind: fn(Rc<Object>) -> Dependence| {
        let launch = change(&a.whole(), task(kind(Rc::clone(&a))));
        run(OPENMP, &[fill(&a), launch.clone(), launch])
    };
    program(Dependence::InOut).unwrap();
    assert_races(program(Dependence::In));
}

#[test]
fn host_threads_share_nothing_that_one_of_them_maps() {
    let [a, b] = [1, 2].map(|id| array(id, Holder::Direct));
    let program = |objects: [&Rc<Object>; 2]| {
        let procedures = objects.map(|object| Procedure {
            id: 0,
            arguments: Vec::new(),
            is_bind_c: false,
            scope: Scope {
                objects: Vec::new(),
                body: vec![change(&object.whole(), Timing::default())],
            },
        });
        let threads = Statement::Threads {
            procedures: procedures.into(),
            are_posix: true,
        };
        run(OPENMP, &[fill(&a), fill(&b), threads, read(&a), read(&b)])
    };
    program([&a, &b]).unwrap();
    assert_races(program([&a, &a]));
}

#[test]
fn a_combined_fortran_region_follows_only_what_the_plugin_has_been_given() {
    let a = array(1, Holder::Direct);
    let timing = || task(Dependence::InOut(Rc::clone(&a)));
    let separate = change(&a.whole(), timing());
    let combined = region("target teams", &[(&a.whole(), MapKind::ToFrom)], timing());
    let program = |dialect, [first, second]: [&Statement; 2]| {
        let body = [fill(&a), first.clone(), second.clone(), combined.clone()];
        run(dialect, &body)
    };
    program(GFORTRAN, [&separate, &combined]).unwrap();
    program(OPENMP, [&separate, &separate]).unwrap();
    // libgomp holds the second back until the first has ended.
    let overtaking = program(GFORTRAN, [&separate, &separate]);
    assert!(matches!(overtaking, Err(Violation::DroppedDependence(_))));
}
