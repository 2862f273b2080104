//! Data operations and kernel launches, as callbacks and as trace records.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use gcn_runtime::Launch;

use super::abi::{
    self, Address, Data, DataOpKind, DataOpRecord, Endpoint, Event, KernelRecord, RecordBody,
};
use super::buffers::{Header, nanoseconds};
use super::construct::Construct;
use super::{Ompt, device_number};
use crate::mapping::current;
use crate::observe::{Operation, Outcome, Place, Watch};
use crate::tools::activity;

thread_local!(static CURRENT_ID: Cell<u64> = const { Cell::new(0) });

/// The `host_op_id` of the operation whose callback this thread is in, or zero.
pub fn current_id() -> u64 {
    CURRENT_ID.get()
}

/// An address, and the device that it belongs to.
type Location = (Address, c_int);

#[derive(Clone, Copy)]
enum Details {
    Data {
        kind: DataOpKind,
        from: Location,
        to: Location,
        bytes: usize,
    },
    Kernel {
        requested_teams: c_uint,
        granted_teams: c_uint,
    },
}

/// One operation, from the program's request until the device has done it.
pub struct Report {
    ompt: &'static Ompt,
    details: Details,
    region: Option<Arc<Construct>>,
    /// Stands in for a region's data outside any region, since tools follow those pointers.
    no_region: [Data; 2],
    caller: Address,
    host_op_id: Data,
    /// The tool has had the begin callback, but not the end.
    is_open: bool,
    /// The thread and the start of the trace record, if there is to be one.
    traced: Option<Header>,
}

impl Ompt {
    pub(super) fn begin_operation(&'static self, operation: &Operation<'_>) -> Report {
        let mut report = Report::new(self, self.describe(operation));
        report.dispatch(Endpoint::Begin);
        report.is_open = true;
        report.start_clock();
        report
    }

    /// Reports that `host` now stands for `size` bytes at `address`, or with `None` no longer does.
    pub fn report_association(&'static self, host: Address, address: Option<Address>, size: usize) {
        let details = Details::Data {
            kind: address.map_or(DataOpKind::Disassociate, |_| DataOpKind::Associate),
            from: (host, self.tool.initial_device),
            to: (address.unwrap_or(0), self.number()),
            bytes: size,
        };
        let mut report = Report::new(self, details);
        report.start_clock();
        report.dispatch(Endpoint::BeginEnd);
        report.record(&Outcome::Done);
    }

    fn describe(&self, operation: &Operation<'_>) -> Details {
        let (host, device) = (self.tool.initial_device, self.number());
        let locate = |place| match place {
            Place::Host(address) => (address, host),
            Place::Device(address) => (address.0, device),
        };
        let (kind, from, to, bytes) = match *operation {
            Operation::Launch {
                requested, granted, ..
            } => {
                return Details::Kernel {
                    requested_teams: requested.teams,
                    granted_teams: granted.teams,
                };
            }
            Operation::Allocate { size } => (DataOpKind::Alloc, (0, host), (0, device), size),
            Operation::Free { address } => {
                let size = self
                    .device
                    .gpu()
                    .live_block_at(address)
                    .map_or(0, |block| block.size);
                (DataOpKind::Delete, (address.0, device), (0, host), size)
            }
            Operation::Copy { to, from, size, .. } => {
                let kind = match from {
                    Place::Host(_) => DataOpKind::ToDevice,
                    Place::Device(_) => DataOpKind::FromDevice,
                };
                (kind, locate(from), locate(to), size)
            }
            Operation::PeerCopy { to, from, size, .. } => {
                let [from, to] =
                    [from, to].map(|side| (side.address.0, device_number(side.device)));
                (DataOpKind::FromDevice, from, to, size)
            }
            Operation::Fill { start, size } => {
                (DataOpKind::Memset, (0, host), (start.0, device), size)
            }
        };
        Details::Data {
            kind,
            from,
            to,
            bytes,
        }
    }
}

impl Report {
    fn new(ompt: &'static Ompt, details: Details) -> Self {
        let context = current::context();
        let region = ompt.enter_region(context.region);
        ompt.unfinished.fetch_add(1, SeqCst);
        Self {
            ompt,
            details,
            caller: region
                .as_ref()
                .map_or(context.caller, |region| region.caller),
            region,
            no_region: Default::default(),
            host_op_id: Data::new(ompt.tool.new_id()),
            is_open: false,
            traced: None,
        }
    }

    fn target_id(&self) -> u64 {
        self.region.as_ref().map_or(0, |region| region.id())
    }

    fn start_clock(&mut self) {
        self.traced = self
            .ompt
            .trace
            .is_on()
            .then(|| self.ompt.record_header(self.target_id()));
    }

    fn dispatch(&self, endpoint: Endpoint) {
        self.dispatch_to(endpoint, true);
    }

    fn dispatch_to(&self, endpoint: Endpoint, plain_too: bool) {
        match &self.region {
            Some(region) => region.on_own_thread(|| self.call_tool(endpoint, plain_too)),
            None => self.call_tool(endpoint, plain_too),
        }
    }

    /// OpenMP has the plain callbacks called when a launch begins and when a data operation ends.
    fn call_tool(&self, endpoint: Endpoint, plain_too: bool) {
        let (tool, caller, id) = (self.ompt.tool, self.caller, &self.host_op_id);
        let [task, target] = match &self.region {
            Some(region) => [&region.target_task_data, &region.target_data],
            None => self.no_region.each_ref(),
        };
        let outer = CURRENT_ID.replace(id.load(Relaxed));
        // SAFETY: these are the callbacks' types, and `self` outlives the calls.
        unsafe {
            match self.details {
                Details::Data {
                    kind,
                    from,
                    to,
                    bytes,
                } => {
                    if let Some(callback) = tool.callback::<abi::DataOpEmi>(Event::DataOpEmi) {
                        callback(
                            endpoint, task, target, id, kind, from.0, from.1, to.0, to.1, bytes,
                            caller,
                        );
                    } else if let Some(callback) = tool.callback::<abi::DataOp>(Event::DataOp)
                        && endpoint != Endpoint::Begin
                        && plain_too
                    {
                        callback(
                            self.target_id(),
                            id.load(Relaxed),
                            kind,
                            from.0,
                            from.1,
                            to.0,
                            to.1,
                            bytes,
                            caller,
                        );
                    }
                }
                Details::Kernel {
                    requested_teams, ..
                } => {
                    if let Some(callback) = tool.callback::<abi::SubmitEmi>(Event::SubmitEmi) {
                        callback(endpoint, target, id, requested_teams);
                    } else if let Some(callback) = tool.callback::<abi::Submit>(Event::Submit)
                        && endpoint == Endpoint::Begin
                    {
                        callback(self.target_id(), id.load(Relaxed), requested_teams);
                    }
                }
            }
        }
        CURRENT_ID.set(outer);
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.is_open) {
            self.dispatch(Endpoint::End);
        }
    }

    fn record(&self, outcome: &Outcome<'_>) {
        let Some(mut header) = self.traced else {
            return;
        };
        let span = activity::span(self.ompt.device, Duration::from_nanos(header.time), outcome);
        header.time = nanoseconds(span.start);
        let (host_op_id, end_time) = (self.host_op_id.load(Relaxed), nanoseconds(span.end));
        match self.details {
            Details::Data {
                kind,
                from,
                to,
                bytes,
            } => {
                let data_op = DataOpRecord {
                    host_op_id,
                    kind,
                    source: from.0,
                    source_device: from.1,
                    destination: to.0,
                    destination_device: to.1,
                    bytes,
                    end_time,
                    caller: self.caller,
                };
                self.ompt.trace.add(
                    [Event::DataOp, Event::DataOpEmi],
                    header,
                    RecordBody { data_op },
                );
            }
            Details::Kernel {
                requested_teams,
                granted_teams,
            } => {
                let kernel = KernelRecord {
                    host_op_id,
                    requested_teams,
                    granted_teams,
                    end_time,
                };
                self.ompt.trace.add(
                    [Event::Submit, Event::SubmitEmi],
                    header,
                    RecordBody { kernel },
                );
            }
        }
    }
}

impl Watch for Report {
    /// Callbacks come while the program's call lasts, so only the record waits for the real end.
    fn queued(&mut self) {
        self.close();
    }

    fn starting(&mut self, _: Option<&Launch>) {
        if let Some(header) = &mut self.traced {
            header.time = nanoseconds(activity::now(self.ompt.device));
        }
    }

    fn end(mut self: Box<Self>, outcome: &Outcome<'_>) {
        if let (Details::Data { to, .. }, Outcome::Allocated(address)) =
            (&mut self.details, outcome)
        {
            to.0 = address.0;
        }
        // The tool may flush its trace in the end callback.
        self.record(outcome);
        self.close();
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        // A failed operation did not happen, but a begin must have its end.
        if self.is_open {
            self.dispatch_to(Endpoint::End, false);
        }
        self.ompt.unfinished.fetch_sub(1, SeqCst);
    }
}
