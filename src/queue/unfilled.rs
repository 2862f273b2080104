//! The blocks whose tables were held back.
//!
//! An `iterator` in a `map` clause gives only its first item an entry, so what passed for a table
//! may end in data. It is written after all, if a copy or another table points to it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gcn_runtime::{DeviceAddress, Gpu, HostSource, Launch};
use parking_lot::Mutex;

use super::words::{WORD, words_in};
use crate::error::Result;

struct Unfilled {
    /// Where the words belong.
    address: DeviceAddress,
    words: Arc<[usize]>,
}

/// By their starts.
type Blocks = BTreeMap<DeviceAddress, Unfilled>;

/// It is locked while one is written, so that nobody finds it missing.
static BLOCKS: Mutex<Blocks> = Mutex::new(BTreeMap::new());
/// libgomp's device lock orders a block's entry before any use of its data.
static HAS_BLOCKS: AtomicBool = AtomicBool::new(false);

pub fn add(block: DeviceAddress, address: DeviceAddress, words: &Arc<[usize]>) {
    let (mut blocks, words) = (BLOCKS.lock(), Arc::clone(words));
    blocks.insert(block, Unfilled { address, words });
    HAS_BLOCKS.store(true, Relaxed);
}

/// To be called before `block` is freed.
pub fn forget(block: DeviceAddress) {
    if HAS_BLOCKS.load(Relaxed) {
        let mut blocks = BLOCKS.lock();
        blocks.remove(&block);
        HAS_BLOCKS.store(!blocks.is_empty(), Relaxed);
    }
}

pub fn fill(gpu: &Gpu, block: DeviceAddress) -> Result<()> {
    write(gpu, &mut BLOCKS.lock(), block)
}

fn write(gpu: &Gpu, blocks: &mut Blocks, block: DeviceAddress) -> Result<()> {
    let unfilled = blocks.remove(&block);
    Ok(unfilled.map_or(Ok(()), |it| gpu.write_words(it.address, &it.words))?)
}

pub fn before_use(gpu: &Gpu, addresses: impl IntoIterator<Item = DeviceAddress>) -> Result<()> {
    if !HAS_BLOCKS.load(Relaxed) {
        return Ok(());
    }
    let mut blocks = BLOCKS.lock();
    for used in addresses {
        if let Some((&start, Unfilled { address, words })) = blocks.range(..=used).next_back()
            && used.0.wrapping_sub(address.0) < words.len() * WORD
        {
            write(gpu, &mut blocks, start)?;
        }
    }
    Ok(())
}

/// The copy may begin with a table, or be a pointer.
pub fn before_upload(gpu: &Gpu, to: DeviceAddress, from: HostSource<'_>) -> Result<()> {
    if !HAS_BLOCKS.load(Relaxed) {
        return Ok(());
    }
    let head = from.first(Launch::LONGEST_TABLE * WORD).to_vec();
    let words = words_in(head.as_deref().unwrap_or_default()).map(DeviceAddress);
    before_use(gpu, words.chain([to]))
}
