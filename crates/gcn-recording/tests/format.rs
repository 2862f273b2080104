//! What is written is read back, and nothing else is.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use gcn_recording::{
    Address, Content, ContentBuilder, Device, Ending, Image, Launch, Limits, MemoryKind,
    MemoryRange, Model, Outcome, PAGE, Problem, Recording, Resources, Variable, Writer, fuzzing,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

const FILES: [&str; 3] = ["recording.json", "launch-000001.json", "data.pack"];

/// Bytes that do not compress.
fn noise(size: usize, mut state: u64) -> Vec<u8> {
    let next = |_| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        state.to_be_bytes()[0]
    };
    (0..size).map(next).collect()
}

fn sample(writer: &mut Writer) -> Launch {
    let mut region = |kind, address, size, bytes: &[u8]| MemoryRange {
        kind,
        address: Address(address),
        size,
        before: writer.store(bytes).unwrap(),
        after: Some(writer.store(&vec![7; bytes.len()]).unwrap()),
    };
    let sparse = [vec![1; PAGE], vec![0; PAGE], noise(100, 1)].concat();
    let regions = vec![
        region(MemoryKind::ImageData, 0x10_1010, 64, &noise(64, 2)),
        region(MemoryKind::Allocation, 0x20_0000, sparse.len(), &sparse),
        region(MemoryKind::Heap, 0x30_0000, 1 << 20, &[3; 200]),
    ];
    Launch {
        number: 0,
        kernel: "main._omp_fn.0".into(),
        occurrence: 1,
        model: Model::OpenMp,
        device: Device {
            number: 0,
            isa: "gfx906".into(),
            compute_units: 60,
            xnack: false,
        },
        teams: 2,
        threads: 4,
        limits: Some(Limits {
            teams: 2..=u32::MAX,
            threads: 1..=16,
        }),
        resources: Resources {
            stack_per_thread: 32 << 10,
            arena_per_team: 64 << 10,
            lds_per_team: 1024,
            lds_is_fixed: false,
        },
        arguments: [Address(0x20_0000), Address(0)],
        images: vec![Image {
            address: Address(0x10_0000),
            size: 0x2000,
            elf: writer.store(&noise(50, 3)).unwrap(),
            heap: Some(Address(0x30_0000)),
            variables: vec![Variable {
                name: "total".into(),
                address: Address(0x10_1018),
                size: 8,
            }],
        }],
        regions,
        shares_host_memory: false,
        obstacle: None,
        outcome: Some(Outcome {
            ending: Ending::Normal,
            output: writer.store(b"hello\n").unwrap(),
        }),
    }
}

fn new_writer() -> (TempDir, Writer) {
    let directory = TempDir::new().unwrap();
    let writer = Writer::create(directory.path(), "test").unwrap();
    (directory, writer)
}

/// Records the sample as `change` leaves it, with valid checksums.
fn record(change: impl FnOnce(&mut Launch)) -> (TempDir, Launch) {
    let (directory, mut writer) = new_writer();
    let mut launch = sample(&mut writer);
    change(&mut launch);
    writer.add(&mut launch).unwrap();
    (directory, launch)
}

/// The first launch, and all of its data.
fn read(directory: &Path) -> gcn_recording::Result<(Launch, Vec<Vec<u8>>)> {
    let recording = Recording::open(directory)?;
    let launch = recording.launch(1)?;
    recording.check(&launch, &mut HashSet::new())?;
    let read = |content| recording.read(content)?.read_all(1 << 30);
    let data = launch.contents().map(read).collect::<Result<_, _>>()?;
    Ok((launch, data))
}

/// Commits what `writer` has stored, and opens it.
fn reopen(directory: &TempDir, mut writer: Writer) -> Recording {
    let mut launch = sample(&mut writer);
    writer.add(&mut launch).unwrap();
    Recording::open(directory.path()).unwrap()
}

#[test]
fn zero_pages_and_unchanged_data_take_no_space() {
    let (_directory, mut writer) = new_writer();
    let mut data = vec![0; 8 << 20];
    writer.store(&data).unwrap();
    assert_eq!(writer.stored_bytes(), 0);

    data[5 * PAGE..6 * PAGE].copy_from_slice(&noise(PAGE, 1));
    writer.store(&data).unwrap();
    assert!((4096..4200).contains(&writer.stored_bytes()));

    data = noise(1 << 20, 2);
    let (first, size) = (writer.store(&data).unwrap(), writer.stored_bytes());
    assert_eq!(writer.store(&data).unwrap(), first);
    assert_eq!(writer.stored_bytes(), size);
    data[500_000] ^= 1;
    writer.store(&data).unwrap();
    assert!((65_536..67_000).contains(&(writer.stored_bytes() - size)));
}

#[test]
fn repetitive_data_is_compressed() {
    let (_directory, mut writer) = new_writer();
    writer.store(&noise(100, 1).repeat(10_000)).unwrap();
    assert!(writer.stored_bytes() < 20_000);
}

#[test]
fn an_index_can_outgrow_its_chunk() {
    let (directory, mut writer) = new_writer();
    let mut data = vec![0; 4000 * PAGE];
    for (number, pair) in (1_u32..).zip(data.chunks_mut(2 * PAGE)) {
        pair[..4].copy_from_slice(&number.to_le_bytes());
    }
    let content = writer.store(&data).unwrap();
    let recording = reopen(&directory, writer);
    let all = |limit| recording.read(&content).unwrap().read_all(limit);
    assert!(all(data.len()).unwrap() == data);
    assert!(all(data.len() - 1).is_err());
}

#[test]
fn nothing_is_overwritten() {
    let (directory, launch) = record(|_| ());
    let refusal = Writer::create(directory.path(), "test").err().unwrap();
    assert!(matches!(refusal.problem, Problem::Occupied));
    assert_eq!(read(directory.path()).unwrap().0, launch);
}

#[test]
fn a_place_is_tried_without_a_trace() {
    let home = TempDir::new().unwrap();
    for place in ["", "several/new/levels"] {
        Writer::check_vacant(&home.path().join(place)).unwrap();
        assert_eq!(fs::read_dir(&home).unwrap().count(), 0);
    }
    let link = home.path().join("link");
    std::os::unix::fs::symlink("absent", &link).unwrap();
    let refusal = Writer::check_vacant(&link.join("recording")).unwrap_err();
    assert!(matches!(refusal.problem, Problem::Unwritable(_)));
}

#[test]
fn a_writer_that_stops_leaves_only_what_it_had_committed() {
    let (directory, mut writer) = new_writer();
    let mut launch = sample(&mut writer);
    let open = || Recording::open(directory.path()).unwrap();
    assert!(open().numbers().is_empty());

    let complete = launch.clone();
    launch.outcome = None;
    launch.regions.iter_mut().for_each(|r| r.after = None);
    writer.add(&mut launch).unwrap();
    // The next manifest cannot be created, as on a full disk.
    fs::create_dir(directory.path().join("incomplete.tmp")).unwrap();
    let number = launch.number;
    assert!(writer.update(&Launch { number, ..complete }).is_err());
    assert_eq!(open().numbers(), 1..=1);
    assert_eq!(read(directory.path()).unwrap().0.outcome, None);
}

#[test]
fn no_damage_to_any_byte_goes_unnoticed() {
    let (directory, _) = record(|_| ());
    let intact = read(directory.path()).unwrap();
    for name in FILES {
        let path = directory.path().join(name);
        let bytes = fs::read(&path).unwrap();
        for place in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[place] ^= 1 << (place % 8);
            for damaged in [&flipped, &bytes[..place]] {
                fs::write(&path, damaged).unwrap();
                match read(directory.path()) {
                    Err(error) => assert_eq!(error.file, path),
                    // Such as the last newline, or the case of a checksum's digit.
                    Ok(found) => assert!(found == intact, "byte {place} of {name}"),
                }
            }
        }
        fs::write(&path, bytes).unwrap();
    }
}

#[test]
fn a_missing_or_special_file_is_named() {
    for name in FILES {
        let (directory, _) = record(|_| ());
        let path = directory.path().join(name);
        fs::remove_file(&path).unwrap();
        assert_eq!(read(directory.path()).unwrap_err().file, path);
        std::os::unix::fs::symlink("/dev/zero", &path).unwrap();
        let problem = read(directory.path()).unwrap_err().problem;
        assert!(matches!(problem, Problem::NotAFile));
    }
}

#[test]
fn a_newer_version_is_refused_whatever_else_it_holds() {
    let (directory, _) = record(|_| ());
    let newer = r#"{"format": "gcn-recording", "version": 2, "novelty": []}"#;
    fs::write(directory.path().join(FILES[0]), newer).unwrap();
    let problem = read(directory.path()).unwrap_err().problem;
    assert!(matches!(problem, Problem::Newer(2)));
}

#[test]
fn impossible_launches_are_refused_despite_their_checksums() {
    type Forgery = fn(&mut Launch);
    let forgeries: [(Forgery, &str); 14] = [
        (|l| l.teams = 0, "0 teams"),
        (|l| l.threads = 17, "17 threads"),
        (|l| l.resources.lds_per_team = 1 << 20, "LDS"),
        (|l| l.kernel = "\x1b[2J".into(), "control characters"),
        (|l| l.images.clear(), "no image"),
        (|l| l.images[0].size = usize::MAX, "no memory can lie"),
        (|l| l.images[0].heap = Some(Address(0x20_0000)), "no heap"),
        (|l| l.images[0].variables[0].size = 57, "total lies outside"),
        (|l| l.regions[0].address.0 += 0x1000, "lies in no image"),
        (|l| l.regions[1].address.0 += 8, "no memory can lie"),
        (|l| l.regions[1].address.0 = 0x10_1000, "overlaps"),
        (|l| l.regions[1].size += 1, "size of its region"),
        (|l| l.regions[1].after = None, "kernel's ending"),
        (|l| l.regions[2].before.size = 199, "out of place"),
    ];
    for (forge, reason) in forgeries {
        let (directory, _) = record(forge);
        let message = read(directory.path()).unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
}

/// The sample, in the form that fuzzers take.
fn fuzzer_input() -> Vec<u8> {
    let (directory, launch) = record(|_| ());
    let pack = fs::read(directory.path().join("data.pack")).unwrap();
    let input = [serde_json::to_vec(&launch).unwrap(), vec![0], pack].concat();
    assert_eq!(fuzzing::read(&input).unwrap(), launch);
    input
}

#[test]
fn mutations_behind_the_checksums_never_cause_a_panic() {
    const ROUNDS: usize = 10_000;
    let (input, mut accepted) = (fuzzer_input(), 0);
    for dice in noise(ROUNDS * 8, 7).as_chunks::<8>().0 {
        let mut mutant = input.clone();
        for &[low, high, kind, value] in dice.as_chunks().0 {
            let place = usize::from(u16::from_le_bytes([low, high])) % mutant.len();
            match kind % 5 {
                0 => mutant[place] = value,
                1 => mutant[place] = b'0' + value % 10,
                2 => drop(mutant.splice(place..place, *b"9999999999999999")),
                3 => mutant[place..].iter_mut().take(8).for_each(|b| *b = 0xff),
                _ => {}
            }
        }
        accepted += usize::from(fuzzing::read(&mutant).is_ok());
    }
    assert!((ROUNDS / 50..ROUNDS / 2).contains(&accepted), "{accepted}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_part_reads_back_however_it_was_written(
        pieces in prop::collection::vec((0..3_u8, 0..50_000_usize), 0..10),
        reads in prop::collection::vec((0..300_000_usize, 0..100_000_usize), 8),
    ) {
        let (directory, mut writer) = new_writer();
        let (mut builder, mut model) = (ContentBuilder::default(), Vec::new());
        for (kind, size) in pieces {
            let piece = if kind == 2 { noise(size, 5) } else { vec![kind; size] };
            builder.push(&mut writer, &piece).unwrap();
            model.extend(piece);
        }
        let content: Content = builder.finish(&mut writer).unwrap();
        prop_assert_eq!(content.size, model.len());

        let recording = reopen(&directory, writer);
        let mut reader = recording.read(&content).unwrap();
        model.resize(600_000, 0);
        for (offset, size) in reads {
            let mut buffer = vec![0xee; size];
            reader.read_at(offset, &mut buffer).unwrap();
            prop_assert!(buffer == model[offset..offset + size]);
            let skipped = &model[offset..reader.next_data(offset).unwrap_or(model.len())];
            prop_assert!(skipped.iter().all(|&byte| byte == 0));
        }
    }
}
