//! A sample of what the ROCm suites of `cargo xtask conformance` reach, with ROCr alone.

use crate::support::System;

#[test]
fn rocrs_image_kernels_run() {
    for case in ["every_shape_keeps_its_texels", "colours_take_their_formats"] {
        for arch in ["gfx906", "gfx90a", "gfx1030", "gfx1100"] {
            let run = System::Forky.run_case("images", case, &format!("--arch {arch}"));
            assert_eq!((run.status, &*run.stdout), (0, "passed\n"), "{run:#?}");
            assert!(run.counter("kernels") >= 15, "{run:#?}");
        }
    }
}
