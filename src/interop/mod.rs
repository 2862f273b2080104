//! OpenMP's `interop` objects, for HSA and for HIP.

mod hip;

use std::ffi::{CStr, c_void};
use std::ptr;

use gcn_runtime::hsa::{Agent, AgentId, Queue};
use gcn_runtime::live_stack;

use crate::device::Device;
use crate::error::Result;
use crate::memory::pages_of;
use crate::process::exit;

const QUEUE_PACKETS: u32 = 256;
/// OpenMP's number for AMD.
const VENDOR: isize = 1;

/// The values are those of `omp_interop_fr_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    Hip = 5,
    Hsa = 7,
}

/// The values of `omp_interop_property_t` are the negatives of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    RuntimeId = 1,
    RuntimeName,
    Vendor,
    VendorName,
    DeviceNumber,
    Platform,
    Device,
    DeviceContext,
    TargetSync,
}

impl Property {
    pub fn from_id(id: i32) -> Option<Self> {
        use Property::*;
        [
            RuntimeId,
            RuntimeName,
            Vendor,
            VendorName,
            DeviceNumber,
            Platform,
            Device,
            DeviceContext,
            TargetSync,
        ]
        .into_iter()
        .find(|&property| -(property as i32) == id)
    }
}

pub enum Value {
    Int(isize),
    Pointer(*mut c_void),
    Text(&'static CStr),
    Nothing,
}

pub struct Interop {
    device: &'static Device,
    handles: Handles,
}

enum Handles {
    Hsa {
        agent: AgentId,
        queue: Option<Queue>,
    },
    Hip {
        device: hip::HipDevice,
        stream: Option<hip::Stream>,
    },
}

/// Opens the caller's stack to the GPU, for the arguments of packets that the program writes.
///
/// GCC's own example keeps them there. That works with GCC's plugin, whose copies leave the pages
/// of their variables mapped; ours are staged.
fn share_stack(gpu: &Agent) {
    let stack = live_stack();
    let pages = pages_of(&stack);
    let runtime = gpu.runtime();
    if !stack.is_empty() && runtime.supports_svm() && !runtime.shares_all_memory() {
        _ = (gpu.share(pages)).inspect_err(|error| log::info!("cannot share a stack: {error}"));
    }
}

impl Interop {
    /// Uses the first of `preferences` that is available; after them HIP, and last HSA.
    pub fn new(
        device: &'static Device,
        preferences: &[Foreign],
        target_sync: bool,
    ) -> Result<Self> {
        let agent = device.gpu().agent();
        let hip_device = match preferences.first() {
            Some(Foreign::Hsa) => None,
            Some(Foreign::Hip) | None => hip::HipDevice::at(agent.pci_address()?),
        };
        let handles = if let Some(device) = hip_device {
            Handles::Hip {
                device,
                stream: target_sync.then(|| device.create_stream()).transpose()?,
            }
        } else {
            let on_error = |error| {
                crate::complain(format_args!("work on an interop queue stopped: {error}"));
                exit::exit_now(1)
            };
            let queue = target_sync.then(|| Queue::new(agent, QUEUE_PACKETS, on_error));
            if target_sync {
                share_stack(agent);
            }
            Handles::Hsa {
                agent: agent.id(),
                queue: queue.transpose()?,
            }
        };
        Ok(Self { device, handles })
    }

    pub fn foreign(&self) -> Foreign {
        match self.handles {
            Handles::Hsa { .. } => Foreign::Hsa,
            Handles::Hip { .. } => Foreign::Hip,
        }
    }

    /// The queue or stream, or null.
    pub fn stream(&self) -> *mut c_void {
        match &self.handles {
            Handles::Hsa { queue, .. } => queue.as_ref().map(Queue::as_raw),
            Handles::Hip { stream, .. } => stream.as_ref().map(hip::Stream::as_raw),
        }
        .unwrap_or_default()
    }

    /// Waits for all that the program has put on the queue or stream.
    pub fn synchronize(&self) -> Result<()> {
        match &self.handles {
            Handles::Hsa {
                queue: Some(queue), ..
            } => Ok(queue.synchronize()?),
            Handles::Hip {
                stream: Some(stream),
                ..
            } => stream.synchronize(),
            _ => Ok(()),
        }
    }

    /// A pointer is valid for as long as this object stays where it is.
    pub fn get(&self, property: Property) -> Result<Value> {
        Ok(match (property, &self.handles) {
            (Property::RuntimeId, _) => Value::Int(self.foreign() as isize),
            (Property::RuntimeName, Handles::Hsa { .. }) => Value::Text(c"hsa"),
            (Property::RuntimeName, Handles::Hip { .. }) => Value::Text(c"hip"),
            (Property::Vendor, _) => Value::Int(VENDOR),
            (Property::VendorName, _) => Value::Text(c"amd"),
            (Property::DeviceNumber, _) => Value::Int(self.device.number().cast_signed()),
            (Property::Device, Handles::Hsa { agent, .. }) => {
                Value::Pointer(ptr::from_ref(agent).cast_mut().cast())
            }
            (Property::Device, Handles::Hip { device, .. }) => {
                Value::Int(device.ordinal() as isize)
            }
            (Property::DeviceContext, Handles::Hip { device, .. }) => {
                Value::Pointer(device.context()?)
            }
            (Property::TargetSync, _) if !self.stream().is_null() => Value::Pointer(self.stream()),
            (Property::Platform | Property::DeviceContext | Property::TargetSync, _) => {
                Value::Nothing
            }
        })
    }

    /// The C type of a property that depends on the foreign runtime.
    pub fn type_name(&self, property: Property) -> &'static CStr {
        match (self.foreign(), property) {
            (Foreign::Hsa, Property::Device) => c"hsa_agent_t *",
            (Foreign::Hsa, Property::TargetSync) => c"hsa_queue_t *",
            (Foreign::Hip, Property::Device) => c"hipDevice_t",
            (Foreign::Hip, Property::DeviceContext) => c"hipCtx_t",
            (Foreign::Hip, Property::TargetSync) => c"hipStream_t",
            _ => c"N/A",
        }
    }
}

/// Reads the runtimes that we know from a `prefer_type` list, in order.
///
/// Each block is a separator, runtime ids, a separator, NUL-ended attributes and one more NUL.
pub fn parse_preferences(mut bytes: impl Iterator<Item = u8>) -> Vec<Foreign> {
    const SEPARATOR: u8 = 0x80;
    let mut preferences = Vec::new();
    while bytes.next() == Some(SEPARATOR) {
        for id in bytes.by_ref().take_while(|&byte| byte != SEPARATOR) {
            preferences.extend(
                [Foreign::Hip, Foreign::Hsa]
                    .into_iter()
                    .find(|&known| known as u8 == id),
            );
        }
        while bytes.by_ref().take_while(|&byte| byte != 0).count() > 0 {}
    }
    preferences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_runtimes_and_attributes_are_passed_over() {
        let list = b"\x80\x01\x80ompx_a\0ompx_b\0\0\x80\x07\x80\0\x80\x05\x80\0\0\x80\x07";
        assert_eq!(
            parse_preferences(list.iter().copied()),
            [Foreign::Hsa, Foreign::Hip]
        );
    }
}
