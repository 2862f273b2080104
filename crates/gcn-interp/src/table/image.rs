//! Image instructions.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ImageAccess {
    Load,
    Store,
    Sample,
}

pub static image_load: ImageAccess = ImageAccess::Load;
pub static image_store: ImageAccess = ImageAccess::Store;
pub static image_sample: ImageAccess = ImageAccess::Sample;
