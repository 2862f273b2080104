//! The way in for fuzzers, which could not guess a checksum.

use crate::pack::{PackReader, Source};
use crate::{ContentReader, Launch, PACK_FILE, Problem, envelope, validate};

/// Reads all of `input`: the body of launch 1's manifest, a zero byte, and a pack.
pub fn read(input: &[u8]) -> Result<Launch, Problem> {
    let end = input.iter().position(|&byte| byte == 0);
    let (body, pack) = input.split_at(end.unwrap_or(input.len()));
    let pack = pack.get(1..).unwrap_or_default();
    // The same bytes serve to try the envelope.
    let _ = envelope::open::<Launch>(body);

    let launch = envelope::open(&envelope::seal(body))?;
    validate::launch(&launch, 1)?;
    let pack = PackReader {
        path: PACK_FILE.into(),
        size: pack.len() as u64,
        source: Source::Unchecked(pack.to_vec()),
    };
    let visit = |content| {
        let mut reader = ContentReader::new(&pack, content)?;
        // An odd size makes reads start and end within chunks.
        let (mut buffer, mut offset) = ([0; 40_001], 0);
        while let Some(start) = reader.next_data(offset) {
            assert!(offset <= start && start < content.size);
            reader.read_at(start, &mut buffer)?;
            offset = start.saturating_add(buffer.len());
        }
        reader.check()
    };
    let visited: crate::Result<()> = launch.contents().try_for_each(visit);
    visited.map(|()| launch).map_err(|error| error.problem)
}
