//! Whether the bytes that a kernel reads have values, and current ones.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use check_findings::Kind;
use gcn_interp::Fate;

use super::access::{Access, Piece};
use super::thread::Scrutiny;
use crate::event::Storage;
use crate::journal::{error, warning};
use crate::machine::JUNK;
use crate::shadow::{Flags, Object, Page};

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
            let address = piece.page + share.start as u64;
            let severity = match fate {
                _ if has_values(&share) || share.len() < self.vector.size.into() => continue,
                Fate::Dropped | Fate::Masked => return,
                Fate::Shuffled if has_values(&around) => continue,
                Fate::Copied if has_values(&around) => {
                    self.note_junk_load(object, address, lane);
                    continue;
                }
                // A buffer that is filled in part may be copied whole.
                Fate::Copied | Fate::Shuffled if object.has_values() => {
                    warning(Kind::Uninitialised)
                }
                _ => error(Kind::Uninitialised),
            };
            // Other software, such as HIP or MPI, writes device memory behind the runtime's back.
            let found = &mut [0; 16][..share.len()];
            let is_junk = self.gpu.read(address, found) && found.iter().all(|&it| it == JUNK);
            if !is_junk && object.storage() != Storage::Heap {
                continue;
            }
            let is_copy = page.count(&share, |it| it.written) > 0;
            let source = object.junk_source.get().filter(|_| is_copy);
            self.note(severity, (object, address, lane), (), |action| {
                object.is_lack_reported.store(true, Relaxed);
                let byte = object.byte(address);
                let Some(source) = source else {
                    let message = format!("{action} of {byte}, which nothing has written");
                    return (message, None, self.fix_for_lack_of_value(object, "it"));
                };
                let message = format!(
                    "{action} of {byte}, which is a copy of bytes of {} that nothing has written",
                    source.noun
                );
                (message, Some(source.load.clone()), source.fix.clone())
            });
        }
    }

    pub fn fix_for_lack_of_value(&self, object: &Object, noun: &str) -> String {
        let (clause, dialect) = (object.clause_with_upload(), object.dialect());
        match object.storage().mirrors_host() {
            false => format!("give {noun} a value first"),
            true if self.launch.call().is_some_and(|it| object.is_made_by(it)) => {
                format!("map {noun} with {clause}, or write it before it is read")
            }
            true => format!(
                "map {noun} with {clause}, or send all of it with {}",
                dialect.update_device
            ),
        }
    }

    /// Whether an earlier launch wrote a byte last, at a time when the host's value is known.
    fn is_old_result(page: &Page, byte: usize) -> bool {
        page.follows_results
            && page.count(&(byte..byte + 1), |it| it.written) > 0
            && !page.footprints.iter().any(|it| it.has_written(byte))
    }

    /// A structure may be copied whole for the sake of a member that has not changed.
    fn copies_current_bytes_too(&self, share: &Range<usize>, kept: &[u8], now: &[u8]) -> bool {
        let member = match (self.fate(), self.vector.size) {
            _ if self.scrutiny == Scrutiny::Bytes => 8,
            // A copy of unknown alignment takes single bytes, and joins them.
            (Fate::Copied | Fate::Masked, 1) => 8,
            (Fate::Copied, size) => usize::from(size).clamp(4, 8),
            _ => return false,
        };
        let start = share.start.saturating_sub(PADDING_REACH) / member * member;
        let around = start..now.len().min(share.end + PADDING_REACH);
        let (kept, now) = (
            kept[around.clone()].chunks(member),
            now[around].chunks(member),
        );
        kept.zip(now).any(|(kept, now)| kept == now)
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
        let has =
            |byte: usize, choose: fn(&Flags) -> u64| page.count(&(byte..byte + 1), choose) > 0;
        let is_stale = |byte: usize| {
            // A queued copy may have brought the new value to both sides.
            kept[byte] != now[byte]
                && (has(byte, |it| it.sent) || Self::is_old_result(page, byte))
                && self.gpu.load(piece.page + byte as u64) != Some([now[byte]])
        };
        for (lane, share) in self.shares(piece) {
            let Some(byte) = share.clone().find(|&it| is_stale(it)) else {
                continue;
            };
            let (object, address) = (&**piece.object, piece.page + share.start as u64);
            let is_sent = has(byte, |it| it.sent);
            // The host may be working out the same results in its own copy.
            let class = match !is_sent || self.copies_current_bytes_too(&share, kept, now) {
                true => warning(Kind::Stale),
                false => error(Kind::Stale),
            };
            self.note(class, (object, address, lane), (), |action| {
                let update = object.dialect().update_device;
                (
                    format!(
                        "{action} of {}, which the host has changed since {}",
                        object.byte(address),
                        if is_sent {
                            "it was sent"
                        } else {
                            "a kernel wrote it"
                        }
                    ),
                    None,
                    format!("send the new value with {update} before this region"),
                )
            });
        }
    }
}
