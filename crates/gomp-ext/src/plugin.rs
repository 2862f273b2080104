//! The plugin's table.

use std::ffi::{CStr, c_int, c_uint};
use std::num::NonZeroU32;

use gomp_abi::extension::TABLE_VERSION;
pub use gomp_abi::extension::gcn_ext_table as Plugin;

use crate::loader;

pub type RegionKey = NonZeroU32;

pub const FILE: &CStr = c"libgomp-plugin-gcn.so.1";

/// The plugin's `gcn_ext_explain_fallback`.
pub fn find_explainer() -> Option<extern "C" fn(c_int)> {
    let library = loader::keep(loader::loaded(FILE)?);
    // SAFETY: that is the function's type in the plugin's header, and the plugin stays loaded.
    let function = unsafe { library.get(c"gcn_ext_explain_fallback") };
    function.ok().map(|function| *function)
}

/// `None` if no GCN plugin is loaded, or it is GCC's.
pub fn find() -> Option<&'static Plugin> {
    type GetTable = extern "C" fn(c_uint) -> Option<&'static Plugin>;
    let library = loader::keep(loader::loaded(FILE)?);
    // SAFETY: that is the function's type in the plugin's header, and the plugin stays loaded.
    let get_table = unsafe { library.get::<GetTable>(c"gcn_ext_get_table") }.ok()?;
    get_table(TABLE_VERSION)
}
