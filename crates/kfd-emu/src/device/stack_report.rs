//! The lines that `--stack-report` appends.

use std::ffi::CStr;
use std::process;
use std::sync::atomic::Ordering::Relaxed;

use gcn_interp::WorkGroup;

use super::symbols::Symbol;
use crate::os;

/// Adds a line if a wave of the group `id` has gone deeper than any of its kernel before.
pub fn update(path: &CStr, kernel: &Symbol, id: [u32; 3], group: &WorkGroup) {
    let Some((wave, bytes)) = group.stack_depths().enumerate().max_by_key(|it| it.1) else {
        return;
    };
    let record = u64::from(bytes) + 1;
    if kernel.reported_stack.fetch_max(record, Relaxed) >= record {
        return;
    }
    let line = serde_json::json!({
        "pid": process::id(),
        "kernel": kernel.name,
        "stack_bytes": bytes,
        "group": id,
        "wave": wave,
    });
    if let Err(error) = os::append(path, format!("{line}\n").as_bytes()) {
        os::say(format_args!("cannot write the report {path:?}: {error}"));
    }
}
