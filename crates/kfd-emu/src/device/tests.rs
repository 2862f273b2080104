//! Orders of events that a program on the emulator cannot bring about at will.

use std::thread;

use super::*;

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
