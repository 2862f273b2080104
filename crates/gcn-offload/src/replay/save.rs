//! `--save-output`: the memory that a replay leaves, as one file for each part.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gcn_recording::MemoryKind;
use gcn_runtime::{DeviceAddress, Geometry, Gpu};

use super::stage::{PIECE, Stage};

pub fn prepare(directory: &Path) -> Result<()> {
    let name = directory.display();
    let create = || fs::create_dir_all(directory).and_then(|()| fs::read_dir(directory));
    let mut entries = create().with_context(|| format!("cannot create {name}"))?;
    ensure!(
        entries.next().is_none(),
        "{name} is not empty, and --save-output never overwrites anything"
    );
    Ok(())
}

/// `size` is given if the launch is saved at several.
pub fn write(root: &Path, stage: &Stage<'_>, size: Option<Geometry>, output: &[u8]) -> Result<()> {
    let recorded = stage.recorded;
    let mut name = recorded.number.to_string();
    if let Some(Geometry { teams, threads }) = size {
        name += &format!("-{teams}x{threads}");
    }
    // The directory gets its name only when it is whole.
    let (directory, partial) = (root.join(&name), root.join(name + ".incomplete"));
    let fill = || -> Result<()> {
        fs::create_dir(&partial)?;
        File::create_new(partial.join("output.txt"))?.write_all(output)?;
        for (name, start, size) in parts(stage)? {
            download(stage.gpu(), &partial.join(name + ".bin"), start, size)?;
        }
        Ok(fs::rename(&partial, &directory)?)
    };
    fill().with_context(|| format!("cannot write {}", directory.display()))
}

fn parts(stage: &Stage<'_>) -> Result<Vec<(String, DeviceAddress, usize)>> {
    let mut parts = Vec::new();
    let regions = stage.recorded.regions.iter();
    for (number, region) in (1..).zip(regions.filter(|r| r.kind == MemoryKind::Allocation)) {
        let start = DeviceAddress(region.address.0);
        parts.push((format!("allocation-{number}"), start, region.size));
    }
    for (number, module) in (1..).zip(&stage.modules) {
        if let Some(start) = module.heap_address() {
            parts.push((format!("heap-{number}"), start, module.heap_in_use()?));
        }
    }
    let mut taken = HashSet::new();
    let images = stage.recorded.images.iter();
    for variable in images.flat_map(|image| &image.variables) {
        let mut name = format!("variable-{}", file_name(&variable.name));
        if !taken.insert(name.clone()) {
            name += &format!("-{}", variable.address);
        }
        parts.push((name, DeviceAddress(variable.address.0), variable.size));
    }
    Ok(parts)
}

/// A name from a recording must not lead to another directory.
fn file_name(name: &str) -> String {
    const LONGEST: usize = 200;
    let tame = |c: char| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '.' => c,
        _ => '_',
    };
    name.chars().map(tame).take(LONGEST).collect()
}

/// Zeros become holes in the file.
fn download(gpu: &Gpu, path: &Path, start: DeviceAddress, size: usize) -> Result<()> {
    let (file, mut buffer) = (File::create_new(path)?, vec![0; PIECE.min(size)]);
    file.set_len(size as u64)?;
    for offset in (0..size).step_by(PIECE) {
        let piece = &mut buffer[..PIECE.min(size - offset)];
        gpu.download(&mut *piece, start.offset(offset))?;
        if piece.iter().any(|&byte| byte != 0) {
            file.write_all_at(piece, offset as u64)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_be_a_path() {
        assert_eq!(file_name("__grid_MOD_u.1"), "__grid_MOD_u.1");
        assert_eq!(file_name("/../../x"), "_.._.._x");
    }
}
