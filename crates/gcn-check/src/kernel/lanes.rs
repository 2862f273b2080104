//! Races between the lanes of a loop that was declared free of dependences, and is not.
//!
//! Lanes run in lockstep, and compilers rely on that. So only what no valid loop turns into counts.

use check_findings::Kind;
use gcn_interp::Addresses;

use super::access::Access;
use super::races::Word;
use super::sweeps::Dependence;
use crate::journal::error;
use crate::shadow::{Cell, Object};

impl Access<'_> {
    /// Lanes that read one element and then all write it lose each other's updates.
    #[cold]
    pub fn check_collision(&self, word: Word<'_>, write: Cell, read: Cell) {
        let (Addresses::Each(addresses), Some(other)) = (self.vector.addresses, write.lane().lane)
        else {
            return;
        };
        let (own, other) = (word.lane, other as usize);
        let is_this_store = other != own
            && self.vector.lanes >> other & 1 != 0
            && addresses[other] == addresses[own]
            && addresses[own] == word.address();
        if !is_this_store || word.cell.is_atomic() || read.epoch() != word.cell.epoch() {
            return;
        }
        if self.launch.feeds(self.gpu, read, self.pc) {
            let (object, address) = (word.object, word.address());
            self.note(error(Kind::Race), (object, address, own), (), |_| {
                (
                    format!("two lanes update {} at once", object.byte(address)),
                    Some(self.launch.accessor(write).party()),
                    "make the update atomic, or take simd or vector off the loop".to_owned(),
                )
            });
        }
    }

    #[cold]
    pub fn report_dependence(&self, object: &Object, Dependence { load, lane }: Dependence) {
        let address = self.vector.address(0);
        self.note(error(Kind::Race), (object, address, 0), load.site(), |_| {
            (
                format!(
                    "write of {} comes after the read by a later iteration, in another lane",
                    object.byte(address)
                ),
                Some(self.launch.accessor(load.by(lane)).party()),
                "take simd or vector off the loop".to_owned(),
            )
        });
    }
}
