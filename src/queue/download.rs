//! A queued copy to the host.

use std::ops::Range;

use gcn_runtime::{DeviceAddress, Gpu};

use super::backlog::Charge;
use super::host_writes::{CertainWrite, ConditionalWrite, LARGEST_CONDITIONAL};
use super::{construct, raw_pointers};
use crate::copy::Transfer;
use crate::error::Result;
use crate::memory::{self, FrameMark, HostBytes};

pub struct Download {
    to: HostBytes,
    from: DeviceAddress,
    write: Write,
}

enum Write {
    Certain {
        _pending: CertainWrite,
    },
    Conditional {
        write: ConditionalWrite,
        /// `None` off the stack.
        frame: Option<FrameMark>,
        _charge: Charge,
    },
}

impl Download {
    /// To be called on the thread that queues it.
    pub fn new(to: HostBytes, from: DeviceAddress) -> Self {
        let size = to.range().len();
        let may_be_temporary = (1..=LARGEST_CONDITIONAL).contains(&size)
            && construct::is_copy_back(from)
            && !raw_pointers::any_points_into(to.range())
            && to.is_writable();
        let write = match may_be_temporary
            .then(|| ConditionalWrite::new(to))
            .flatten()
        {
            Some(write) => Write::Conditional {
                write,
                frame: to.is_on_this_stack().then(|| construct::frame_of(to)),
                _charge: Charge::new(size),
            },
            None => Write::Certain {
                _pending: CertainWrite::new(to.range()),
            },
        };
        Self { to, from, write }
    }

    pub fn source(&self) -> Range<usize> {
        self.from.0..self.from.0.saturating_add(self.to.range().len())
    }

    pub fn target(&self) -> Range<usize> {
        self.to.range()
    }

    pub fn execute(self, gpu: &Gpu) -> Result<()> {
        let from = self.from;
        let download = |to| Transfer::FromDevice { to, from }.execute(gpu);
        if let Write::Certain { .. } = self.write {
            return download(self.to.as_target());
        }
        let mut value = vec![0; self.to.range().len()];
        download((&mut value[..]).into())?;
        self.deliver(gpu, &value)
    }

    /// Ends the copy, given the device's bytes.
    pub fn deliver(self, gpu: &Gpu, value: &[u8]) -> Result<()> {
        let Write::Conditional { write, frame, .. } = &self.write else {
            return Ok(gpu.deliver(self.to.as_target(), value)?);
        };
        if let Some(frame) = frame {
            // A later frame may hold the very bytes that an unset temporary did.
            _ = write.is_needless(value) || frame.has_gone() || write.store(value);
        } else if !write.store(value) && memory::has_other_writers(self.to) && self.to.is_writable()
        {
            // What changed it may have been queued work, and then this copy comes after that.
            self.to.write(value);
        }
        Ok(())
    }
}
