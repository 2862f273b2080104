//! Orders of events that a program on the emulator cannot bring about at will.

use std::thread;

use gcn_interp::{Arch, Dispatch, KernelDescriptor, Scratch};

use super::group::{Group, InstructionCache};
use super::kernel::GroupSlot;
use super::observers::Observers;
use super::*;
use crate::gpu::{GpuSet, LDS_APERTURE, SCRATCH_APERTURE};
use crate::memory::{Backing, Buffer, Vram};

/// `groups` of `waves` each, whose code starts at address 0.
pub fn dispatch(waves: u16, groups: [u32; 3], private_segment_size: u32) -> Dispatch {
    Dispatch {
        arch: Arch::Gfx906,
        kernel_object: 0,
        descriptor: KernelDescriptor::default(),
        workgroup_size: [64 * waves, 1, 1],
        grid_size: [groups[0] * 64 * u32::from(waves), groups[1], groups[2]],
        private_segment_size,
        group_segment_size: 0,
        kernarg_address: 0,
        packet_address: 0,
        queue_address: 0,
        dispatch_id: 0,
        scratch: Scratch::default(),
        shared_aperture: LDS_APERTURE,
        private_aperture: SCRATCH_APERTURE,
        measures_stack: false,
        counts_instructions: false,
        announces_accesses: false,
        is_inspected: false,
    }
}

/// A machine with one GPU.
fn machine() -> (&'static Device, Gpu) {
    let config = Box::leak(Box::new(Config::parse("gpus=gfx906").unwrap()));
    let file = os::memory_file(c"test").unwrap();
    file.set_len(DOORBELL_PAGES_END).unwrap();
    let device = Box::leak(Box::new(Device::new(config, &file).unwrap()));
    (device, config.gpus().next().unwrap())
}

/// A queue whose doorbell never rings, and so needs no memory.
fn idle_queue(device: &'static Device, gpu: Gpu, kind: QueueKind) -> Arc<Queue> {
    let layout = QueueLayout {
        ring: os::PAGE,
        ring_size: os::PAGE,
        read_pointer: os::PAGE,
        write_pointer: os::PAGE,
        save_area: 0,
    };
    let id = device.create_queue(gpu, kind, layout).unwrap();
    device.queue(id).unwrap()
}

#[test]
fn a_doorbell_is_not_reused_while_its_old_engine_runs() {
    let (device, gpu) = machine();
    let old = idle_queue(device, gpu, QueueKind::Sdma);
    let (id, running) = (old.id, old.engine.lock());
    let destroyer = thread::spawn(move || device.destroy_queue(id));
    while !old.halted.load(SeqCst) {
        thread::yield_now();
    }
    assert_ne!(idle_queue(device, gpu, QueueKind::Aql).id, id);
    drop(running);
    assert_eq!(destroyer.join().unwrap(), Ok(()));
    assert_eq!(idle_queue(device, gpu, QueueKind::Aql).id, id);
}

#[test]
fn s_icache_inv_reaches_every_workers_cache() {
    const S_ENDPGM: u32 = 0xbf81_0000;
    const S_TRAP_2: u32 = 0xbf92_0002;
    const S_ICACHE_INV: u32 = 0xbf93_0000;
    const CODE: u64 = 0x10_0000;

    let (device, gpu) = machine();
    let buffer = Buffer {
        address: CODE,
        size: os::PAGE,
        owner: gpu,
        writable: true,
        fine_grained: false,
        mapped: GpuSet::ALL,
        backing: Backing::Vram(Vram::new(os::PAGE, true).unwrap()),
    };
    device.memory.write(|space| space.insert(buffer)).unwrap();
    let queue = idle_queue(device, gpu, QueueKind::Aql);
    let traps = |code: [u32; 2], cache: &mut InstructionCache| {
        let code = code.map(u32::to_le_bytes);
        let write = |space: &_| Bus::new(space, gpu).write(CODE, code.as_flattened());
        device.memory.read(write).unwrap();
        let dispatch = Arc::new(Dispatch {
            kernel_object: CODE,
            ..dispatch(1, [1; 3], 0)
        });
        let group_slot = GroupSlot {
            id: [0; 3],
            first_scratch_slot: 0,
        };
        Group::new(
            Arc::clone(&queue),
            &dispatch,
            Observers::default(),
            group_slot,
        )
        .run(device, cache, 100);
        queue.halted.load(SeqCst)
    };
    let (mut first, mut second) = Default::default();
    assert!(!traps([S_ENDPGM; 2], &mut first));
    assert!(!traps([S_TRAP_2; 2], &mut first), "the old code is cached");
    assert!(!traps([S_ICACHE_INV, S_ENDPGM], &mut second));
    assert!(traps([S_TRAP_2; 2], &mut first));
}
