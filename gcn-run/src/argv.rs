//! `argv` for the device.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use gcn_runtime::{Block, DeviceAddress, Gpu, Purpose, Result};

const POINTER: usize = 8;

/// Copies the arguments to the device. The block starts with the pointers.
pub fn upload(gpu: &Gpu, arguments: &[OsString]) -> Result<Block> {
    let size = lay_out(arguments, DeviceAddress(0)).len();
    let block = gpu.allocate_block(size, Purpose::Table)?;
    gpu.upload(block.address(), &lay_out(arguments, block.address())[..])?;
    Ok(block)
}

/// The pointers, a null pointer and the strings, as they should lie at `base`.
fn lay_out(arguments: &[OsString], base: DeviceAddress) -> Vec<u8> {
    let mut bytes = vec![0; (arguments.len() + 1) * POINTER];
    for (index, argument) in arguments.iter().enumerate() {
        let address = base.offset(bytes.len()).0.to_le_bytes();
        bytes[index * POINTER..][..POINTER].copy_from_slice(&address);
        bytes.extend(argument.as_bytes());
        bytes.push(0);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_array_and_each_string_are_terminated() {
        let bytes = lay_out(&["a.out".into(), "".into()], DeviceAddress(0x1000));
        let pointers = [0x1018_u64, 0x101e, 0].map(u64::to_le_bytes);
        assert_eq!(bytes, [pointers.as_flattened(), b"a.out\0\0"].concat());
    }
}
