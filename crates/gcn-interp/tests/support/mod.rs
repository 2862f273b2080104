//! An assembler and a small machine, shared by the tests and the benchmark.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use gcn_interp::{
    Access, Arch, CodeCache, Dispatch, Fault, KernelDescriptor, Lent, Memory, Origin, Schedule,
    Scratch, Status, Stop, WaveSize, Window, WorkGroup,
};
use goblin::elf::Elf;
use goblin::elf::section_header::SHF_EXECINSTR;

pub const CODE: u64 = 0x7000_0000_0000;
/// The start of [`Ram::data`], and the kernel's argument pointer.
pub const DATA: u64 = 0x12_0000_0000;
pub const SCRATCH: u64 = DATA + 0x1_0000;
pub const SHARED_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// Runs a tool that must succeed, and returns its output.
pub fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}; run `cargo xtask setup`"));
    assert!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// LLVM's options for a GPU and a size of wave.
pub fn llvm_target(arch: Arch, size: WaveSize) -> [String; 2] {
    [
        format!("--mcpu={arch}"),
        format!("--mattr=+wavefrontsize{}", size.lanes()),
    ]
}

pub fn assemble_object(arch: Arch, size: WaveSize, source: &str, object: &Path) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(source.as_bytes()).unwrap();
    output_of(
        Command::new("llvm-mc-19")
            .args(llvm_target(arch, size))
            .args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-o"])
            .arg(object)
            .arg(file.path()),
    );
}

pub fn assemble(arch: Arch, source: &str) -> Vec<u32> {
    assemble_for(arch, WaveSize::Wave64, source)
}

pub fn assemble_for(arch: Arch, size: WaveSize, source: &str) -> Vec<u32> {
    let directory = tempfile::tempdir().unwrap();
    let object = directory.path().join("code.o");
    assemble_object(arch, size, source, &object);
    code_sections(&std::fs::read(object).unwrap()).concat()
}

pub fn code_sections(object: &[u8]) -> Vec<Vec<u32>> {
    let elf = Elf::parse(object).unwrap();
    let code = elf
        .section_headers
        .iter()
        .filter(|section| section.sh_flags & u64::from(SHF_EXECINSTR) != 0);
    code.filter_map(|section| section.file_range())
        .map(|range| to_words(&object[range]))
        .collect()
}

pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect()
}

/// Code at [`CODE`] and data at [`DATA`]; all else faults.
pub struct Ram {
    pub code: Vec<u32>,
    pub data: Vec<u8>,
    /// Calls of `read`, `write` and `lend`, and lanes served through the window.
    pub accesses: u64,
    pub ticks: u64,
    pub origins: Vec<Origin>,
    pub interrupts: Vec<u32>,
}

impl Ram {
    pub fn new(code: Vec<u32>) -> Self {
        Self {
            code,
            data: vec![0; 0x2_0000],
            accesses: 0,
            ticks: 0,
            origins: Vec::new(),
            interrupts: Vec::new(),
        }
    }

    fn range(&self, address: u64, length: usize, access: Access) -> Result<Range<usize>, Fault> {
        let start = address.wrapping_sub(DATA) as usize;
        let end = start
            .checked_add(length)
            .filter(|&end| end <= self.data.len());
        end.map(|end| start..end).ok_or(Fault { address, access })
    }

    fn exchange<const N: usize>(
        &mut self,
        address: u64,
        expected: [u8; N],
        new: [u8; N],
    ) -> Result<[u8; N], Fault> {
        assert!(
            address.is_multiple_of(N as u64),
            "the interpreter passed on a misaligned atomic"
        );
        let range = self.range(address, N, Access::Write)?;
        let place: &mut [u8; N] = (&mut self.data[range]).try_into().unwrap();
        Ok(if *place == expected {
            std::mem::replace(place, new)
        } else {
            *place
        })
    }
}

impl Memory for Ram {
    #[inline]
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        self.accesses += 1;
        bytes.copy_from_slice(&self.data[self.range(address, bytes.len(), Access::Read)?]);
        Ok(())
    }

    #[inline]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        self.accesses += 1;
        let range = self.range(address, bytes.len(), Access::Write)?;
        self.data[range].copy_from_slice(bytes);
        Ok(())
    }

    fn window(&mut self, _: u64, _: Access) -> Option<Window<'_>> {
        Some(Window {
            address: DATA,
            bytes: self.data.as_mut_slice().into(),
            accesses: &mut self.accesses,
        })
    }

    fn lend(&mut self, address: u64, length: usize, access: Access) -> Option<Lent<'_>> {
        let range = self.range(address, length, access).ok()?;
        self.accesses += 1;
        Some((&mut self.data[range]).into())
    }

    fn compare_exchange_u32(
        &mut self,
        address: u64,
        expected: u32,
        new: u32,
    ) -> Result<u32, Fault> {
        self.exchange(address, expected.to_le_bytes(), new.to_le_bytes())
            .map(u32::from_le_bytes)
    }

    fn compare_exchange_u64(
        &mut self,
        address: u64,
        expected: u64,
        new: u64,
    ) -> Result<u64, Fault> {
        self.exchange(address, expected.to_le_bytes(), new.to_le_bytes())
            .map(u64::from_le_bytes)
    }

    fn fetch(&mut self, address: u64) -> Result<u32, Fault> {
        assert!(
            address.is_multiple_of(4),
            "the interpreter passed on a misaligned fetch"
        );
        let index = (address.wrapping_sub(CODE) / 4) as usize;
        self.code.get(index).copied().ok_or(Fault {
            address,
            access: Access::Execute,
        })
    }

    fn clock(&mut self) -> u64 {
        self.ticks
    }

    fn interrupt(&mut self, event: u32) {
        self.interrupts.push(event);
    }

    fn announce(&mut self, origin: Origin) {
        self.origins.push(origin);
    }
}

/// One group of `items` work-items, with 32 VGPRs, 32 accumulation registers, 1 KiB of LDS,
/// denormals, [`DATA`] in `s[0:1]` and the work-item's number in `v0`.
pub fn dispatch(arch: Arch, items: u16) -> Dispatch {
    Dispatch {
        arch,
        kernel_object: CODE - 64,
        descriptor: KernelDescriptor {
            entry_offset: 64,
            rsrc1: 0xf << 16 | 7,
            rsrc2: 2 << 1,
            rsrc3: 7,
            properties: 1 << 3,
        },
        workgroup_size: [items, 1, 1],
        grid_size: [items.into(), 1, 1],
        private_segment_size: 16,
        group_segment_size: 1024,
        kernarg_address: DATA,
        packet_address: 0x1111_0000_2222,
        queue_address: 0x3333_0000_4444,
        dispatch_id: 0x5555_0000_6666,
        scratch: Scratch {
            descriptor: [0xa0, 0xa1, 0xa2, 0xa3],
            base: SCRATCH,
            slot_size: 1024,
        },
        shared_aperture: SHARED_APERTURE,
        private_aperture: PRIVATE_APERTURE,
        measures_stack: false,
        counts_instructions: false,
        announces_accesses: false,
        is_inspected: false,
    }
}

/// Runs a dispatch's first group to its end, and returns the number of instructions.
pub fn run(dispatch: &Dispatch, ram: &mut Ram) -> Result<u64, Stop> {
    finish(
        WorkGroup::new(dispatch, [0; 3], 0, Schedule::default()).unwrap(),
        ram,
    )
}

pub fn finish(mut group: WorkGroup, ram: &mut Ram) -> Result<u64, Stop> {
    let progress = group.run(ram, &mut CodeCache::new(), 1 << 28);
    match progress.status {
        Status::Finished => Ok(progress.instructions),
        Status::Stopped(stop) => Err(stop),
        status => panic!("the kernel did not finish: {status:?}"),
    }
}
