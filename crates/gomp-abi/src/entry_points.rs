//! The functions that a libgomp looks up in a plugin, which are the marks of its interface.
//!
//! libgomp 17 changed the arguments of functions that kept their names, and branches of GCC differ
//! in them under one `GOMP_VERSION`. From that release on, we serve only the list that we know.

use std::collections::BTreeSet;
use std::fmt;

use memchr::memmem;

const PREFIX: &str = "GOMP_OFFLOAD_";

/// Those that show the calls to be libgomp 17's. A branch that lacks the last still passes a mask
/// to `get_num_devices`, and expects other arguments for a reverse offload.
const MARKS_OF_17: [&str; 4] = [
    "session_size",
    "session_start",
    "session_set_target_var_table",
    "get_dev_caps",
];

/// All others that libgomp 17 looks up, whether or not we have them.
const OTHERS_OF_17: &str = "\
    alloc async_run can_run dev2dev dev2host fini_device free get_caps get_interop_int \
    get_interop_ptr get_interop_str get_interop_type_desc get_name get_num_devices get_numa_node \
    get_type get_uid host2dev init_device interop is_accessible_ptr load_image managed_alloc \
    managed_free memcpy2d memcpy3d memset memspace_validate openacc_async_construct \
    openacc_async_destruct openacc_async_dev2dev openacc_async_dev2host openacc_async_exec \
    openacc_async_host2dev openacc_async_queue_callback openacc_async_serialize \
    openacc_async_synchronize openacc_async_test openacc_create_thread_data \
    openacc_cuda_get_current_context openacc_cuda_get_current_device openacc_cuda_get_stream \
    openacc_cuda_set_stream openacc_destroy_thread_data openacc_exec openacc_get_property \
    page_locked_host_alloc page_locked_host_free run session_allocate_target_var_table \
    supported_teams_dim supported_threads_dim unload_image version";

/// How a libgomp's interface differs from the newest that we know.
#[derive(Debug, PartialEq, Eq)]
pub enum UnknownInterface {
    Lacks(&'static str),
    Has(String),
}

impl UnknownInterface {
    /// What the user can do.
    pub const REMEDY: &str =
        "use a newer release of this plugin, or the plugin that came with that libgomp";
}

impl fmt::Display for UnknownInterface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("its interface to plugins is not that of libgomp 12 to 17 as we know them: ")?;
        match self {
            Self::Lacks(name) => write!(f, "it does not ask for {PREFIX}{name}"),
            Self::Has(name) => write!(f, "it asks for {PREFIX}{name}"),
        }
    }
}

/// Checks the names in `constants`, the read-only data of a libgomp that is 17 or later.
pub fn check(constants: &[&[u8]]) -> Result<(), UnknownInterface> {
    let names = BTreeSet::from_iter(constants.iter().flat_map(|bytes| names_in(bytes)));
    if let Some(mark) = MARKS_OF_17.into_iter().find(|mark| !names.contains(mark)) {
        return Err(UnknownInterface::Lacks(mark));
    }
    let known = BTreeSet::from_iter(OTHERS_OF_17.split(' ').chain(MARKS_OF_17));
    let stranger = names.difference(&known).next();
    stranger.map_or(Ok(()), |&name| Err(UnknownInterface::Has(name.into())))
}

/// The C strings that are the prefix and a function's name, without that prefix.
fn names_in(bytes: &[u8]) -> impl Iterator<Item = &str> {
    let is_in_name = |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
    memmem::find_iter(bytes, PREFIX).filter_map(move |start| {
        let rest = &bytes[start + PREFIX.len()..];
        let (name, end) = rest.split_at(rest.iter().position(|byte| !is_in_name(byte))?);
        (end[0] == 0 && !name.is_empty()).then(|| str::from_utf8(name).ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(names: &[&str]) -> Result<(), UnknownInterface> {
        let text = String::from_iter(names.iter().map(|name| format!("{PREFIX}{name}\0")));
        check(&[
            b"GOMP_OFFLOAD_CAP_SHARED_MEM\0GOMP_OFFLOAD_%s\0",
            text.as_bytes(),
        ])
    }

    #[test]
    fn only_the_known_list_is_served() {
        assert_eq!(verdict(&[&MARKS_OF_17[..], &["run"]].concat()), Ok(()));
        let lacking = UnknownInterface::Lacks("get_dev_caps");
        assert_eq!(verdict(&MARKS_OF_17[..3]), Err(lacking));
        let newer = [&MARKS_OF_17[..], &["session_end"]].concat();
        let stranger = UnknownInterface::Has("session_end".into());
        assert_eq!(verdict(&newer), Err(stranger));
    }
}
