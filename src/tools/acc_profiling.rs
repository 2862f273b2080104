//! The events that the OpenACC profiling interface expects from a plugin.

use std::ffi::CString;

use gcn_runtime::{DeviceAddress, Geometry, Model};

use crate::libgomp::{self, AccEvent, ToolInfo};
use crate::observe::{Observer, Operation, Outcome, Watch};

pub struct AccProfiling;

impl Observer for AccProfiling {
    fn begin(&self, operation: &Operation<'_>) -> Option<Box<dyn Watch>> {
        if !libgomp::is_acc_profiling() {
            return None;
        }
        Some(Box::new(match *operation {
            Operation::Allocate { size } => Pending::Allocation(size),
            Operation::Free { address } => Pending::Free(address),
            Operation::Launch {
                name,
                granted,
                model: Model::OpenAcc,
                ..
            } => {
                let tool_info = libgomp::send_acc_event(AccEvent::LaunchStart(name, granted));
                Pending::Launch(name.to_owned(), granted, tool_info)
            }
            _ => return None,
        }))
    }
}

/// The event that is still to be sent, on the thread that began the operation.
enum Pending {
    Allocation(usize),
    Free(DeviceAddress),
    Launch(CString, Geometry, ToolInfo),
    Nothing,
}

impl Watch for Pending {
    fn queued(&mut self) {
        Box::new(std::mem::replace(self, Self::Nothing)).end(&Outcome::Done);
    }

    fn end(self: Box<Self>, outcome: &Outcome<'_>) {
        libgomp::send_acc_event(match (&*self, outcome) {
            (&Self::Allocation(size), &Outcome::Allocated(address)) => {
                AccEvent::Allocate(address, size)
            }
            (&Self::Free(address), _) => AccEvent::Free(address),
            (Self::Launch(name, geometry, tool_info), _) => {
                AccEvent::LaunchEnd(name, *geometry, *tool_info)
            }
            _ => return,
        });
    }
}
