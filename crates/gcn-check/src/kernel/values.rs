//! Whether the bytes that a kernel reads have values, and current ones.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use check_findings::Kind;
use gcn_interp::Fate;

use super::access::{Access, Piece};
use crate::event::Storage;
use crate::journal::{error, warning};
use crate::machine::JUNK;
use crate::shadow::{Page, words};
use crate::wording::Dialect;

/// A copied structure may have bytes without values this near to some with.
const PADDING_REACH: usize = 128;

impl Access<'_> {
    #[inline]
    pub fn read(&self, piece: &Piece<'_>, page: &mut Page, footprint: usize) {
        let mut lacking = 0;
        page.update(&piece.bytes, |flags, bits| {
            lacking |= bits & !flags.initialised;
            flags.unread &= !bits;
        });
        if lacking != 0 {
            let Range { start, end } = piece.bytes;
            page.settle(
                footprint,
                &(start.saturating_sub(PADDING_REACH)..end + PADDING_REACH),
            );
            page.update(&piece.bytes, |flags, bits| flags.unread &= !bits);
            self.check_values(piece, page);
        }
        let footprint = &page.footprints[footprint];
        let compare = || self.launch.changed_host(piece.object, piece.number, page);
        if let Some(now) = footprint.changed_host.get_or_init(compare) {
            self.check_currency(piece, page, now);
        } else if let Some(cells) = &footprint.cells
            && !cells.is_sound.load(Relaxed)
            && page.is_initialised()
        {
            cells.is_sound.store(true, Relaxed);
        }
    }

    #[cold]
    fn check_values(&self, piece: &Piece<'_>, page: &Page) {
        let (object, fate) = (&**piece.object, self.fate());
        for (lane, share) in self.shares(piece) {
            let has_values = |bytes: &Range<usize>| page.count(bytes, |it| it.initialised) > 0;
            let around = share.start.saturating_sub(PADDING_REACH)
                ..page.length.min(share.end + PADDING_REACH);
            let severity = match fate {
                _ if has_values(&share) || share.len() < self.vector.size.into() => continue,
                Fate::Dropped | Fate::Masked => return,
                Fate::Copied | Fate::Shuffled if has_values(&around) => continue,
                // A buffer that is filled in part may be copied whole.
                Fate::Copied | Fate::Shuffled if object.has_values() => {
                    warning(Kind::Uninitialised)
                }
                _ => error(Kind::Uninitialised),
            };
            // Other software, such as HIP or MPI, writes device memory behind the runtime's back.
            let address = piece.page + share.start as u64;
            let found = &mut [0; 16][..share.len()];
            let is_junk = self.gpu.read(address, found) && found.iter().all(|&it| it == JUNK);
            if !is_junk && object.storage() != Storage::Heap {
                continue;
            }
            self.note(severity, (object, address, lane), (), |action| {
                let Dialect {
                    to,
                    both,
                    update_device,
                    ..
                } = object.dialect();
                let fix = match (object.storage().mirrors_host(), object.has_values()) {
                    (false, _) => "give it a value first".to_owned(),
                    (true, _) if self.launch.call().is_some_and(|it| object.is_made_by(it)) => {
                        format!("map it with {to} or {both}, or write it before it is read")
                    }
                    (true, _) => {
                        format!("map it with {to}, or send all of it with {update_device}")
                    }
                };
                (
                    format!(
                        "{action} of {}, which nothing has written",
                        object.byte(address)
                    ),
                    None,
                    fix,
                )
            });
        }
    }

    /// `now` is what the host has in this page.
    #[cold]
    fn check_currency(&self, piece: &Piece<'_>, page: &Page, now: &[u8]) {
        let Some(kept) = page.host.as_deref() else {
            return;
        };
        if kept[piece.bytes.clone()] == now[piece.bytes.clone()] || self.is_shuffled {
            return;
        }
        let is_stale = |&byte: &usize| {
            let is_sent =
                words(&(byte..byte + 1)).all(|(word, bit)| page.flags[word].sent & bit != 0);
            // A queued copy may have brought the new value to both sides.
            is_sent
                && kept[byte] != now[byte]
                && self.gpu.load(piece.page + byte as u64) != Some([now[byte]])
        };
        for (lane, share) in self
            .shares(piece)
            .filter(|(_, share)| share.clone().any(|it| is_stale(&it)))
        {
            let (object, address) = (&**piece.object, piece.page + share.start as u64);
            // A structure may be copied whole for the sake of a member that has not changed.
            let around = share.start.saturating_sub(PADDING_REACH) & !7
                ..now.len().min(share.end + PADDING_REACH);
            let mut neighbours = kept[around.clone()].chunks(8).zip(now[around].chunks(8));
            let class = match self.fate() {
                Fate::Dropped => return,
                Fate::Copied if neighbours.any(|(kept, now)| kept == now) => warning(Kind::Stale),
                _ => error(Kind::Stale),
            };
            self.note(class, (object, address, lane), (), |action| {
                let update = object.dialect().update_device;
                (
                    format!(
                        "{action} of {}, which the host has changed since it was sent",
                        object.byte(address)
                    ),
                    None,
                    format!("send the new value with {update} before this region"),
                )
            });
        }
    }
}
