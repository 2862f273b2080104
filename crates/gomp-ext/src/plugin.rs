//! The plugin's table.

use std::ffi::c_uint;
use std::num::NonZeroU32;

use gomp_abi::extension::TABLE_VERSION;
pub use gomp_abi::extension::gcn_ext_table as Plugin;

use crate::loader;

pub type RegionKey = NonZeroU32;

/// `None` if no GCN plugin is loaded, or it is GCC's.
pub fn find() -> Option<&'static Plugin> {
    type GetTable = extern "C" fn(c_uint) -> Option<&'static Plugin>;
    let library = loader::keep(loader::loaded(c"libgomp-plugin-gcn.so.1")?);
    // SAFETY: that is the function's type in the plugin's header, and the plugin stays loaded.
    let get_table = unsafe { library.get::<GetTable>(c"gcn_ext_get_table") }.ok()?;
    get_table(TABLE_VERSION)
}
