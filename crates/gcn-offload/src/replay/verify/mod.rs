//! `--verify`: compares a replay with the original run.
//!
//! What is compared belongs to the program: its allocations, its variables, the heap blocks that
//! they lead to, and its output. The libraries' own state depends on timing and on where stacks
//! lie, so it is left out.

mod arguments;
mod heap;
mod numbers;
mod output;

use std::ops::Range;

use anyhow::Result;
use gcn_recording::{self as format, Content, ContentReader, Ending, MemoryKind, Recording};
use gcn_runtime::{Bytes, DeviceAddress, Geometry, Gpu};

use super::stage::PIECE;
use crate::counted;
use arguments::Arguments;
use numbers::Mismatch;
pub use numbers::Tolerance;

const LARGEST_OUTPUT: usize = 1 << 30;
const MOST_REPORTED: usize = 20;

/// The memory that the recorded run left in one region, and which of it counts.
struct Area<'a> {
    start: usize,
    content: &'a Content,
    /// In the order of their addresses.
    parts: Vec<Part<'a>>,
}

struct Part<'a> {
    name: Name<'a>,
    addresses: Range<usize>,
}

enum Name<'a> {
    Allocation(usize),
    Variable(&'a str),
    HeapBlock,
}

pub struct Verifier<'a> {
    recording: &'a Recording,
    tolerances: &'a [Tolerance],
    ending: Option<&'a Ending>,
    output: Vec<u8>,
    areas: Vec<Area<'a>>,
    arguments: Arguments,
}

impl<'a> Verifier<'a> {
    pub fn new(
        recording: &'a Recording,
        recorded: &'a format::Launch,
        tolerances: &'a [Tolerance],
    ) -> Result<Self> {
        let outcome = recorded.outcome.as_ref();
        let output = outcome.map(|end| recording.read(&end.output)?.read_all(LARGEST_OUTPUT));
        let (mut areas, arguments) = (named_areas(recorded), Arguments::read(recording, recorded)?);
        let heaps = heap::reachable(recording, recorded, &areas, &arguments)?;
        areas.extend(heaps);
        Ok(Self {
            recording,
            tolerances,
            ending: outcome.map(|outcome| &outcome.ending),
            output: output.transpose()?.unwrap_or_default(),
            areas,
            arguments,
        })
    }

    /// Describes each difference of a run that ended normally.
    pub fn compare(&self, gpu: &Gpu, geometry: Geometry, output: &[u8]) -> Result<Vec<String>> {
        if let Some(ending) = self.ending.filter(|&ending| *ending != Ending::Normal) {
            let text = format!("the kernel ended normally, but in the recorded run it {ending}");
            return Ok(vec![text]);
        }
        let (mut differences, mut unreported) = (Vec::new(), 0);
        for area in &self.areas {
            let mut window = Window::new(gpu, area.start, self.recording.read(area.content)?);
            for part in &area.parts {
                match self.compare_part(&mut window, part)? {
                    Some(_) if differences.len() == MOST_REPORTED => unreported += 1,
                    Some(mismatch) => differences.push(self.describe(part, &mismatch)),
                    None => {}
                }
            }
        }
        if unreported > 0 {
            differences.push(format!("and {}", counted(unreported, "more place")));
        }
        differences.extend(self.compare_output(geometry, output));
        Ok(differences)
    }

    pub fn compare_output(&self, geometry: Geometry, output: &[u8]) -> Option<String> {
        output::compare(&self.output, output, geometry != Geometry::SINGLE)
    }

    fn compare_part(&self, window: &mut Window<'_>, part: &Part<'_>) -> Result<Option<Mismatch>> {
        let (Range { start, end }, mut mismatch) = (part.addresses.clone(), None);
        for address in (start..end).step_by(PIECE) {
            let pair = window.view(address..end.min(address + PIECE))?;
            numbers::compare(pair, address - start, self.tolerances, &mut mismatch);
        }
        Ok(mismatch)
    }

    fn describe(&self, part: &Part<'_>, mismatch: &Mismatch) -> String {
        let (start, offset) = (part.addresses.start, mismatch.offset);
        let name = match part.name {
            Name::Allocation(number) => format!("allocation {number}"),
            Name::Variable(name) => format!("variable {name}"),
            Name::HeapBlock => "a heap block".to_owned(),
        };
        let argument = match self.arguments.nearest(start..start + offset + 1) {
            Some((number, base)) if matches!(part.name, Name::Allocation(_)) => {
                format!(" (argument {number} + {})", start + offset - base)
            }
            _ => String::new(),
        };
        let size = Bytes(part.addresses.len());
        format!("{name} ({size} at {start:#x}), offset {offset}{argument}: {mismatch}")
    }
}

/// The allocations, and the variables within the images' data.
fn named_areas(recorded: &format::Launch) -> Vec<Area<'_>> {
    let (mut areas, mut allocations) = (Vec::new(), 0);
    for region in &recorded.regions {
        let mut parts = match region.kind {
            MemoryKind::Allocation => {
                allocations += 1;
                let (name, addresses) = (Name::Allocation(allocations), region.range());
                vec![Part { name, addresses }]
            }
            MemoryKind::ImageData => (recorded.images.iter())
                .flat_map(|image| &image.variables)
                .filter(|variable| region.holds(variable))
                .map(|variable| Part {
                    name: Name::Variable(&variable.name),
                    addresses: variable.range(),
                })
                .collect(),
            MemoryKind::Heap | MemoryKind::Table => continue,
        };
        parts.sort_by_key(|part| part.addresses.start);
        areas.extend(region.after.as_ref().map(|content| Area {
            start: region.address.0,
            content,
            parts,
        }));
    }
    areas
}

/// The same piece of an area from the recording and from the device. Small parts share one.
struct Window<'a> {
    gpu: &'a Gpu,
    area_start: usize,
    content: ContentReader<'a>,
    addresses: Range<usize>,
    sides: [Vec<u8>; 2],
}

impl<'a> Window<'a> {
    fn new(gpu: &'a Gpu, area_start: usize, content: ContentReader<'a>) -> Self {
        Self {
            gpu,
            area_start,
            content,
            addresses: 0..0,
            sides: Default::default(),
        }
    }

    /// The recorded and the replayed bytes of at most a piece, within the area.
    fn view(&mut self, wanted: Range<usize>) -> Result<[&[u8]; 2]> {
        if wanted.start < self.addresses.start || wanted.end > self.addresses.end {
            let offset = wanted.start - self.area_start;
            let size = PIECE.min(self.content.size() - offset);
            self.sides.iter_mut().for_each(|side| side.resize(size, 0));
            let [recorded, replayed] = &mut self.sides;
            self.content.read_at(offset, recorded)?;
            let from = DeviceAddress(wanted.start);
            self.gpu.download(&mut replayed[..], from)?;
            self.addresses = wanted.start..wanted.start + size;
        }
        let skipped = wanted.start - self.addresses.start;
        let sides = self.sides.each_ref();
        Ok(sides.map(|side| &side[skipped..][..wanted.len()]))
    }
}

/// Calls `visit` with each 64-bit word in `offsets` that is not zero.
fn for_each_word(
    content: &mut ContentReader<'_>,
    offsets: Range<usize>,
    mut visit: impl FnMut(usize),
) -> Result<()> {
    let (mut buffer, mut offset) = (vec![0; PIECE.min(offsets.len())], offsets.start);
    while let Some(start) = content.next_data(offset).filter(|&at| at < offsets.end) {
        let piece = &mut buffer[..PIECE.min(offsets.end - start)];
        content.read_at(start, piece)?;
        let words = piece
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(usize::from_le_bytes);
        words.filter(|&word| word != 0).for_each(&mut visit);
        offset = start + piece.len();
    }
    Ok(())
}

fn word_at(content: &mut ContentReader<'_>, offset: usize) -> Result<usize> {
    let mut word = [0; 8];
    content.read_at(offset, &mut word)?;
    Ok(usize::from_le_bytes(word))
}
