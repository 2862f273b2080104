//! Requests about shared virtual memory.

use super::{Driver, abi};
use crate::counters::COUNTERS;
use crate::memory::{Attribute, Reach};
use crate::os::Errno;

const OPERATION_SET: u32 = 0;
const OPERATION_GET: u32 = 1;

const PREFERRED_LOCATION: u32 = 0;
const PREFETCH_LOCATION: u32 = 1;
const ACCESS: u32 = 2;
const ACCESS_IN_PLACE: u32 = 3;
const NO_ACCESS: u32 = 4;
const SET_FLAGS: u32 = 5;
const CLEAR_FLAGS: u32 = 6;
const GRANULARITY: u32 = 7;

impl Driver {
    pub(super) fn svm(
        &self,
        request: &abi::Svm,
        raw: &mut [abi::SvmAttribute],
    ) -> Result<(), Errno> {
        COUNTERS.svm_ioctls.add(1);
        let attributes = raw.iter().map(|&raw| self.decode_attribute(raw));
        let attributes = attributes.collect::<Result<Vec<_>, _>>()?;
        match request.op {
            OPERATION_SET => self.device.memory.write(|space| {
                let range = space.svm_range(request.start_addr, request.size)?;
                space.svm.set(range, &attributes);
                Ok(())
            }),
            OPERATION_GET => self.device.memory.read(|space| {
                let range = space.svm_range(request.start_addr, request.size)?;
                for (raw, question) in raw.iter_mut().zip(attributes) {
                    *raw = encode_attribute(space.svm.get(range.clone(), question));
                }
                Ok(())
            }),
            _ => Err(Errno::INVALID),
        }
    }

    fn decode_attribute(&self, raw: abi::SvmAttribute) -> Result<Attribute, Errno> {
        Ok(match raw.kind {
            PREFERRED_LOCATION => Attribute::PreferredLocation(raw.value),
            PREFETCH_LOCATION => Attribute::PrefetchLocation(raw.value),
            ACCESS => Attribute::Access(self.gpu(raw.value)?, Reach::Migrating),
            ACCESS_IN_PLACE => Attribute::Access(self.gpu(raw.value)?, Reach::InPlace),
            NO_ACCESS => Attribute::Access(self.gpu(raw.value)?, Reach::None),
            SET_FLAGS => Attribute::FlagsSet(raw.value),
            CLEAR_FLAGS => Attribute::FlagsClear(raw.value),
            GRANULARITY => Attribute::Granularity(raw.value),
            _ => return Err(Errno::INVALID),
        })
    }

    /// A negative value only asks. The mode is the process's, so every GPU must support it.
    pub(super) fn set_xnack_mode(&self, mode: &mut abi::XnackMode) -> Result<(), Errno> {
        let models = &self.device.config.models;
        self.device.memory.write(|space| {
            match mode.xnack_enabled {
                ..0 => mode.xnack_enabled = space.svm.xnack.into(),
                _ if COUNTERS.live_queues.get() > 0 => return Err(Errno(libc::EBUSY)),
                0 => space.svm.xnack = false,
                1.. if models.iter().all(|model| model.has(|it| it.xnack)) => {
                    space.svm.xnack = true
                }
                1.. => return Err(Errno(libc::EPERM)),
            }
            Ok(())
        })
    }
}

fn encode_attribute(attribute: Attribute) -> abi::SvmAttribute {
    let (kind, value) = match attribute {
        Attribute::PreferredLocation(location) => (PREFERRED_LOCATION, location),
        Attribute::PrefetchLocation(location) => (PREFETCH_LOCATION, location),
        Attribute::Access(gpu, Reach::Migrating) => (ACCESS, gpu.id()),
        Attribute::Access(gpu, Reach::InPlace) => (ACCESS_IN_PLACE, gpu.id()),
        Attribute::Access(gpu, Reach::None) => (NO_ACCESS, gpu.id()),
        Attribute::FlagsSet(flags) => (SET_FLAGS, flags),
        Attribute::FlagsClear(flags) => (CLEAR_FLAGS, flags),
        Attribute::Granularity(log2_pages) => (GRANULARITY, log2_pages),
    };
    abi::SvmAttribute { kind, value }
}
