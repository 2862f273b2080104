//! What the plugin, its extension library and `gcn-offload doctor` must agree on: how libgomp's
//! releases are told apart, and the table through which the extension library calls the plugin.

mod entry_points;
pub mod extension;
mod version;

pub use entry_points::UnknownInterface;
pub use version::Version;
