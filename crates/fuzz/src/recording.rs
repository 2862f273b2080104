//! The reader of recordings. The input is a launch's manifest, a zero byte and a pack.

use gcn_recording::{PAGE, fuzzing};

pub fn check(input: &[u8]) {
    let Ok(launch) = fuzzing::read(input) else {
        return;
    };
    // What the replayer relies on when it maps, fills and compares memory.
    let placements: Vec<_> = launch.placements().collect();
    for (place, pages) in placements.iter().enumerate() {
        assert!(pages.start.is_multiple_of(PAGE) && !pages.is_empty() && pages.end <= 1 << 47);
        for other in &placements[..place] {
            assert!(other.end <= pages.start || pages.end <= other.start);
        }
    }
    for region in &launch.regions {
        let start = region.address.0;
        for content in region.after.iter().chain([&region.before]) {
            let end = start + content.size;
            assert!(placements.iter().any(|p| p.start <= start && end <= p.end));
        }
    }
}
