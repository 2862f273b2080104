//! Fuzz targets for what we parse. `cargo xtask fuzz` runs them.
//!
//! Each module's `check` takes any bytes, and panics if the code under test panics or breaks a
//! promise. `corpus/TARGET` holds the starting inputs and those that once failed; `cargo test`
//! replays them all.

pub mod descriptor;
pub mod environment;
pub mod image;
pub mod instruction;
pub mod recording;

// The plugin is only a `cdylib`, which no crate can depend on.
#[allow(unsafe_code)]
#[path = "../../../src/libgomp/image.rs"]
pub mod plugin_image;

/// Stands in for the plugin's module of this name.
pub mod error {
    pub type Result<T> = std::result::Result<T, Error>;

    #[derive(Debug)]
    pub enum Error {
        UnknownImageVersion(u32),
        DamagedDescriptor(&'static str),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    fn replay(target: &str, check: fn(&[u8])) {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus");
        let files: Vec<_> = fs::read_dir(corpus.join(target)).unwrap().collect();
        assert!(!files.is_empty());
        for file in files {
            let path = file.unwrap().path();
            eprintln!("{}", path.display());
            check(&fs::read(path).unwrap());
        }
    }

    #[test]
    fn kept_descriptors_pass() {
        replay("descriptor", crate::descriptor::check);
    }

    #[test]
    fn kept_environments_pass() {
        replay("environment", crate::environment::check);
    }

    #[test]
    fn kept_images_pass() {
        replay("image", crate::image::check);
    }

    #[test]
    fn kept_instructions_pass() {
        replay("instruction", crate::instruction::check);
    }

    #[test]
    fn kept_recordings_pass() {
        replay("recording", crate::recording::check);
    }
}
