//! Recorded launches, with the names that the user knows them by.

use std::collections::HashMap;
use std::fmt;

use gcn_recording::{Content, Launch, Recording};
use gcn_runtime::{Image, KernelName};

use super::stage::read_image;

/// It is shown as the launch's title.
pub struct Entry {
    pub launch: Launch,
    pub name: KernelName,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (launch, name) = (&self.launch, &self.name);
        write!(f, "#{} {name}, launch {}", launch.number, launch.occurrence)
    }
}

/// Names launches from their recorded images, each of which it reads once.
pub struct Catalogue<'a> {
    pub recording: &'a Recording,
    images: HashMap<Content, Option<Image>>,
}

impl<'a> Catalogue<'a> {
    pub fn new(recording: &'a Recording) -> Self {
        let images = HashMap::new();
        Self { recording, images }
    }

    pub fn entry(&mut self, number: u32) -> gcn_recording::Result<Entry> {
        Ok(self.name(self.recording.launch(number)?))
    }

    /// A damaged image is reported by whatever needs more of it than a name.
    pub fn name(&mut self, launch: Launch) -> Entry {
        let image = launch.images.first().and_then(|image| {
            let read = || read_image(self.recording, &launch, image).ok();
            let known = self.images.entry(image.elf.clone());
            known.or_insert_with(read).as_ref()
        });
        let name = match image {
            Some(image) => image.name_of(&launch.kernel),
            None => KernelName::from_symbol(&launch.kernel),
        };
        Entry { launch, name }
    }
}
