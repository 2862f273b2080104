//! What the host had at each copy, by which a later change of its own is told.

use std::ops::Range;

use crate::checker::Checker;
use crate::schedule::Schedule;
use crate::shadow::{Flags, Object, PAGE, Page};

impl Checker {
    /// As [`Self::remember_host`], when the program asks for an upload. If that may send what a
    /// queued download has yet to bring, the pages are no longer compared.
    pub(super) fn remember_upload(
        &self,
        schedule: &Schedule,
        object: &Object,
        addresses: &Range<u64>,
        is_sent: bool,
    ) {
        let host = object.on_host(addresses.start)..object.on_host(addresses.end);
        match schedule.is_downloading(&host) {
            true => {
                (object.parts(addresses)).for_each(|(number, _)| object.page(number).host = None)
            }
            false => self.remember_host(object, addresses, is_sent),
        }
    }

    /// Keeps the host's bytes that stand for `addresses`. With `is_sent`, the device has them too.
    pub(super) fn remember_host(&self, object: &Object, addresses: &Range<u64>, is_sent: bool) {
        for (number, part) in object.parts(addresses) {
            let page = &mut *object.page(number);
            // Other bytes of a new page may count as sent already.
            let read = if page.host.is_some() {
                part.clone()
            } else {
                0..page.length
            };
            let from = object.on_host(object.address(number, read.start));
            let kept = page.host.get_or_insert_with(|| vec![0; page.length].into());
            if !self.host.read(from, &mut kept[read]) {
                page.host = None;
            } else if is_sent {
                page.update(&part, |flags, bits| flags.sent |= bits);
            }
        }
    }

    /// What the host has in a page, if that is not what it had at the last copy.
    pub(crate) fn changed_host(
        &self,
        object: &Object,
        number: usize,
        page: &Page,
    ) -> Option<Box<[u8]>> {
        let matters = |it: &Flags| it.sent != 0 || page.follows_results;
        let kept = (page.host.as_deref()).filter(|_| page.flags.iter().any(matters))?;
        let now = &mut [0; PAGE][..page.length];
        let is_readable = self
            .host
            .read(object.on_host(object.address(number, 0)), now);
        (is_readable && now != kept).then(|| Box::from(&*now))
    }
}
