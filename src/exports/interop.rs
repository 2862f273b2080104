//! OpenMP's `interop` construct and routines.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr;

use crate::device;
use crate::interop::{Interop, Property, Value, parse_preferences};
use crate::process::boundary;

/// libgomp's `omp_interop_t`.
#[repr(C)]
pub struct interop_obj_t {
    pub stream: *mut c_void,
    pub device_data: *mut c_void,
    pub fr: c_uint,
    pub device_num: c_int,
}

const _: () = assert!(size_of::<interop_obj_t>() == 24);

// The values of `omp_interop_rc_t`.
const NO_VALUE: c_int = 1;
const SUCCESS: c_int = 0;
const OUT_OF_RANGE: c_int = -2;
const IS_INT: c_int = -3;
const IS_POINTER: c_int = -4;
const IS_STRING: c_int = -5;
const OTHER_FAILURE: c_int = -6;

/// Initialises (`action` 0), uses (1) or destroys (2) an interop object. The last two wait for its
/// stream. A failure ends the process.
///
/// # Safety
/// `object` is valid, and initialised unless `action` is 0. `prefer_type` is null or GCC's list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_interop(
    object: *mut interop_obj_t,
    device: c_int,
    action: c_uint,
    target_sync: bool,
    prefer_type: *const c_char,
) {
    const INIT: c_uint = 0;
    const DESTROY: c_uint = 2;
    boundary::or_exit(|| {
        // SAFETY: `object` is valid by this function's contract, and OpenMP lets one construct at a
        // time use it.
        let object = unsafe { &mut *object };
        if action == INIT {
            // SAFETY: the parser stops at the end of the list.
            let list = unsafe { super::read_on(prefer_type.cast::<u8>()) };
            let device = device::get(device)?;
            let interop = Box::new(Interop::new(device, &parse_preferences(list), target_sync)?);
            *object = interop_obj_t {
                stream: interop.stream(),
                fr: interop.foreign() as c_uint,
                // libgomp stores our ordinal here, but reads it as OpenMP's number.
                device_num: device.number().try_into().unwrap_or(object.device_num),
                device_data: Box::into_raw(interop).cast(),
            };
            return Ok(());
        }
        let interop = object.device_data.cast::<Interop>();
        // SAFETY: initialisation boxed an `Interop`, and only destruction frees it.
        unsafe {
            (*interop).synchronize()?;
            if action == DESTROY {
                drop(Box::from_raw(interop));
            }
        }
        Ok(())
    });
}

/// Gives what `pick` makes of a property. If that is nothing, `*code` says what the property is.
///
/// # Safety
/// `object` is initialised, and `code` is null or valid.
unsafe fn query<T: Default>(
    object: *mut interop_obj_t,
    property: c_int,
    code: *mut c_int,
    pick: impl FnOnce(&Value) -> Option<T>,
) -> T {
    let result = boundary::report_or(Err(OTHER_FAILURE), || {
        let Some(property) = Property::from_id(property) else {
            return Ok(Err(OUT_OF_RANGE));
        };
        // SAFETY: `object` is initialised, so its data is the `Interop` that initialisation boxed.
        let value = unsafe { &*(*object).device_data.cast::<Interop>() }.get(property)?;
        Ok(pick(&value).ok_or(match value {
            Value::Int(_) => IS_INT,
            Value::Pointer(_) => IS_POINTER,
            Value::Text(_) => IS_STRING,
            Value::Nothing => NO_VALUE,
        }))
    });
    // SAFETY: `code` is null or valid by this function's contract, and nothing else refers to it.
    if let Some(code) = unsafe { code.as_mut() } {
        *code = result.as_ref().err().copied().unwrap_or(SUCCESS);
    }
    result.unwrap_or_default()
}

/// # Safety
/// `object` is initialised, and `code` is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_get_interop_int(
    object: *mut interop_obj_t,
    property: c_int,
    code: *mut c_int,
) -> isize {
    let pick = |value: &Value| {
        if let Value::Int(int) = *value {
            Some(int)
        } else {
            None
        }
    };
    // SAFETY: `query` asks of `object` and `code` just what this function does.
    unsafe { query(object, property, code, pick) }
}

/// # Safety
/// `object` is initialised, and `code` is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_get_interop_ptr(
    object: *mut interop_obj_t,
    property: c_int,
    code: *mut c_int,
) -> *mut c_void {
    let pick = |value: &Value| {
        if let Value::Pointer(pointer) = *value {
            Some(pointer)
        } else {
            None
        }
    };
    // SAFETY: `query` asks of `object` and `code` just what this function does.
    unsafe { query(object, property, code, pick) }
}

/// # Safety
/// `object` is initialised, and `code` is null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_get_interop_str(
    object: *mut interop_obj_t,
    property: c_int,
    code: *mut c_int,
) -> *const c_char {
    let pick = |value: &Value| {
        if let Value::Text(text) = *value {
            Some(text.as_ptr())
        } else {
            None
        }
    };
    // SAFETY: `query` asks of `object` and `code` just what this function does.
    unsafe { query(object, property, code, pick) }
}

/// Names the C type of a property, or returns null if there is no such property.
///
/// # Safety
/// `object` is initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn GOMP_OFFLOAD_get_interop_type_desc(
    object: *mut interop_obj_t,
    property: c_int,
) -> *const c_char {
    // SAFETY: `object` is initialised, so its data is the `Interop` that initialisation boxed.
    let interop = unsafe { &*(*object).device_data.cast::<Interop>() };
    Property::from_id(property).map_or(ptr::null(), |property| interop.type_name(property).as_ptr())
}
