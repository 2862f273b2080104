//! Tells the plugin which construct or routine the program is calling, and with which clauses.

use std::ffi::CStr;
use std::ptr;

pub use gomp_abi::extension::{gcn_ext_action as Action, gcn_ext_call as Call};

use crate::caller::Caller;
use crate::libgomp::{Addresses, Kinds, Libgomp, Sizes};

/// libgomp's kinds of mapping.
pub const ALLOC: u16 = 0;
pub const TO: u16 = 1;
pub const FROM: u16 = 2;
pub const RELEASE: u16 = 0x17;

/// The three lists of a construct.
#[derive(Clone, Copy)]
pub struct Clauses {
    pub count: usize,
    pub addresses: Addresses,
    pub sizes: Sizes,
    pub kinds: Kinds,
}

impl Clauses {
    pub const NONE: Self = Self {
        count: 0,
        addresses: ptr::null(),
        sizes: ptr::null(),
        kinds: ptr::null(),
    };

    /// For a routine that does what one clause would.
    pub fn one(address: &usize, size: &usize, kind: &u16) -> Self {
        Self {
            count: 1,
            addresses: address,
            sizes: size,
            kinds: kind,
        }
    }

    pub fn call(self, name: &'static CStr, action: Action, caller: Caller) -> Call {
        Call {
            action,
            name: name.as_ptr(),
            is_nowait: false,
            caller: caller.0,
            count: self.count,
            addresses: self.addresses,
            sizes: self.sizes,
            kinds: self.kinds,
            depend: ptr::null(),
            outer: ptr::null_mut(),
            state: ptr::null(),
        }
    }
}

/// `name` ends in a null byte.
pub const fn c_name(name: &str) -> &CStr {
    match CStr::from_bytes_until_nul(name.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("the name has no end"),
    }
}

impl Libgomp {
    /// Attributes what `work` does on this thread to `call`. It gets the kinds to give libgomp.
    ///
    /// # Safety
    /// The lists of `call` have their stated length, and last while `work` runs.
    pub unsafe fn during<T>(&self, mut call: Call, work: impl FnOnce(Kinds) -> T) -> T {
        let Some(plugin) = self.plugin() else {
            return work(call.kinds);
        };
        let call = &raw mut call;
        // SAFETY: the call stays in place until it is left, and so do its lists by the contract.
        // Calls that `work` enters are left before it returns.
        unsafe {
            (plugin.enter_call)(call);
            let result = work((*call).kinds);
            (plugin.leave_call)(call);
            result
        }
    }
}
