//! The checks and the analysis that a code object gets before ROCr sees it.
//!
//! The first input is a recursive kernel from GCC 12, linked without libraries. A whole program
//! would make the fuzzer fifty times slower.

use gcn_runtime::Image;

pub fn check(input: &[u8]) {
    let image = match Image::parse(input) {
        Ok(image) => image,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    assert!(!format!("{:#}", image.isa()).is_empty());
    for kernel in image.kernel_names() {
        let descriptor = image.symbol(&format!("{kernel}.kd")).unwrap();
        assert!(descriptor.offset < image.memory_size());
        assert!(!image.name_of(kernel).label().contains(char::is_control));
        assert!(
            image
                .occupancy(kernel)
                .is_none_or(|it| it.waves <= it.wave_slots)
        );
    }

    // The file may have been extended, and a recording relies on reading it back alike.
    let again = Image::parse(image.elf()).expect("our own output is refused");
    assert_eq!(again.isa(), image.isa());
    assert_eq!(again.memory_size(), image.memory_size());
}
