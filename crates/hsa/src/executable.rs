//! Code loaded on an agent.

use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;

use hsa_sys::*;

use crate::runtime::log_leak;
use crate::{Agent, Result, Runtime};

/// One code object, loaded and frozen.
pub struct Executable {
    agent: Agent,
    raw: hsa_executable_t,
    /// Dropped after the executable, which refers to it.
    reader: Reader,
}

struct Reader {
    runtime: Arc<Runtime>,
    raw: hsa_code_object_reader_t,
    _elf: Arc<[u8]>,
}

impl Executable {
    pub fn load(agent: &Agent, elf: Arc<[u8]>) -> Result<Self> {
        let runtime = &agent.runtime;
        let mut raw = hsa_code_object_reader_t::default();
        // SAFETY: the reader keeps the bytes alive.
        unsafe {
            call!(
                runtime,
                hsa_code_object_reader_create_from_memory(
                    elf.as_ptr().cast(),
                    elf.len(),
                    &raw mut raw
                )
            )
        }?;
        let reader = Reader {
            runtime: Arc::clone(runtime),
            raw,
            _elf: elf,
        };

        let mut raw = hsa_executable_t::default();
        let (rounding, no_options) = (HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, c"".as_ptr());
        // SAFETY: the options are a C string.
        unsafe {
            call!(
                runtime,
                hsa_executable_create_alt(HSA_PROFILE_FULL, rounding, no_options, &raw mut raw)
            )
        }?;
        let executable = Self {
            agent: agent.clone(),
            raw,
            reader,
        };
        let code = executable.reader.raw;
        // SAFETY: all three handles are alive.
        unsafe {
            call!(
                runtime,
                hsa_executable_load_agent_code_object(
                    raw,
                    agent.raw,
                    code,
                    no_options,
                    ptr::null_mut()
                )
            )?;
            call!(runtime, hsa_executable_freeze(raw, no_options))?;
        }
        Ok(executable)
    }

    /// The device address of the kernel descriptor called `name`.
    pub fn kernel_descriptor(&self, name: &CStr) -> Result<usize> {
        let Agent {
            runtime,
            raw: agent,
        } = &self.agent;
        let attribute = HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT;
        // SAFETY: the executable is alive, and both results have the types asked for.
        unsafe {
            let symbol = query!(runtime, hsa_executable_get_symbol_by_name(self.raw, name.as_ptr(), agent) -> hsa_executable_symbol_t)?;
            query!(runtime, hsa_executable_symbol_get_info(symbol, attribute) -> usize)
        }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: we alone own it, and whoever dispatches a kernel keeps it until the end.
        log_leak(unsafe { call!(self.agent.runtime, hsa_executable_destroy(self.raw)) });
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // SAFETY: we alone own it, and any executable made from it is gone.
        log_leak(unsafe { call!(self.runtime, hsa_code_object_reader_destroy(self.raw)) });
    }
}
