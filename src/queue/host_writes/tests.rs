use proptest::prelude::*;

use super::*;

const SIZE: usize = 24;

/// The program's memory. It is leaked, so that no other test's lies at its address.
fn variable(value: &[u8]) -> HostBytes {
    HostBytes::leaked(value)
}

fn at(memory: HostBytes, part: &Range<usize>) -> HostBytes {
    let start = memory.range().start;
    memory.part(start + part.start..start + part.end)
}

/// What a copy from `bytes` sends, if it is queued now and `earlier_work` runs before it.
fn sent_after(bytes: HostBytes, earlier_work: impl FnOnce()) -> Vec<u8> {
    let (earlier, mut snapshot) = (EarlierWrites::to(bytes), bytes.read().unwrap());
    earlier_work();
    earlier.apply(bytes, &mut snapshot);
    snapshot
}

#[test]
fn a_reused_temporary_keeps_its_new_value() {
    let temporary = variable(&[1, 0]);
    let first = ConditionalWrite::new(temporary).unwrap();
    temporary.write(&[2, 0]);
    assert!(!first.store(&[7, 7]));
    assert_eq!(temporary.read().unwrap(), [2, 0]);
}

#[test]
fn a_temporary_that_gets_its_old_value_back_is_still_known_to_be_reused() {
    let temporary = variable(&[1]);
    let first = ConditionalWrite::new(temporary).unwrap();
    temporary.write(&[2]);
    let second = sent_after(temporary, || {
        temporary.write(&[1]);
        assert!(!first.store(&[7]));
    });
    assert_eq!((second, temporary.read().unwrap()), (vec![2], vec![1]));
}

#[test]
fn a_dead_temporary_does_not_follow_a_later_write_to_its_place() {
    let memory = variable(&[0, 0]);
    let dead = ConditionalWrite::new(at(memory, &(0..1))).unwrap();
    assert!(ConditionalWrite::new(memory).unwrap().store(&[5, 6]));
    assert!(dead.is_needless(&[0]) && !dead.store(&[9]));
    assert_eq!(memory.read().unwrap(), [5, 6]);
}

#[test]
fn a_new_variable_that_looks_like_a_dead_temporary_is_kept_apart_from_it() {
    let place = variable(&[0]);
    let dead = ConditionalWrite::new(place).unwrap();
    let sent = sent_after(place, || {
        assert!(ConditionalWrite::new(place).unwrap().store(&[5]));
        assert!(dead.is_needless(&[0]) && !dead.store(&[0]));
    });
    assert_eq!((sent, place.read().unwrap()), (vec![0], vec![5]));
}

#[derive(Clone, Debug)]
enum Action {
    Upload(Range<usize>),
    Download(Range<usize>, u8, bool),
    Advance,
}

enum Queued {
    Upload(EarlierWrites, Vec<u8>, Vec<u8>),
    Conditional(ConditionalWrite, Vec<u8>),
    Certain(CertainWrite, Vec<u8>),
}

fn action() -> impl Strategy<Value = Action> {
    let part = || (0..SIZE / 2, 1..SIZE / 2).prop_map(|(start, size)| start..start + size);
    let part = move || prop_oneof![part(), Just(4..8)];
    prop_oneof![
        part().prop_map(Action::Upload),
        (part(), 0..3u8, prop::bool::weighted(0.8)).prop_map(|(p, v, c)| Action::Download(p, v, c)),
        Just(Action::Advance),
    ]
}

proptest! {
    /// The model makes each copy at once.
    #[test]
    fn copies_of_any_shape_agree_with_a_model(actions in prop::collection::vec(action(), 0..60)) {
        let (memory, mut model) = (variable(&[0; SIZE]), [0; SIZE]);
        let mut queue = std::collections::VecDeque::new();
        let rest = vec![Action::Advance; actions.len()];
        for action in actions.into_iter().chain(rest) {
            match action {
                Action::Upload(part) => {
                    let bytes = at(memory, &part);
                    let upload = Queued::Upload(EarlierWrites::to(bytes), bytes.read().unwrap(), model[part].to_vec());
                    queue.push_back((bytes, upload));
                }
                Action::Download(part, value, is_conditional) => {
                    let (bytes, value) = (at(memory, &part), vec![value; part.len()]);
                    model[part].copy_from_slice(&value);
                    queue.push_back((bytes, match is_conditional.then(|| ConditionalWrite::new(bytes)).flatten() {
                        Some(write) => Queued::Conditional(write, value),
                        None => Queued::Certain(CertainWrite::new(bytes.range()), value),
                    }));
                }
                Action::Advance => match queue.pop_front() {
                    Some((bytes, Queued::Upload(earlier, mut snapshot, expected))) => {
                        earlier.apply(bytes, &mut snapshot);
                        prop_assert_eq!(snapshot, expected);
                    }
                    Some((_, Queued::Conditional(write, value))) => {
                        prop_assert!(write.is_needless(&value) || write.store(&value));
                    }
                    Some((bytes, Queued::Certain(_write, value))) => bytes.write(&value),
                    None => {}
                },
            }
        }
        prop_assert_eq!(memory.read().unwrap(), model);
        let left = EarlierWrites::to(memory);
        prop_assert_eq!(left.size(), 0);
    }
}
