//! Keeps two copies from pinning one page.

use std::ops::Range;

use parking_lot::Mutex;

use crate::PAGE;

/// Host pages that the runtime is pinning, for any GPU.
static CLAIMED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

/// The sole right to have some host pages pinned. ROCr can abort when two copies pin one page.
pub struct PageClaim(Range<usize>);

impl PageClaim {
    pub fn try_new(start: *const u8, size: usize) -> Option<Self> {
        let pages = start.addr() / PAGE..start.addr().saturating_add(size).div_ceil(PAGE);
        let mut claimed = CLAIMED.lock();
        if claimed
            .iter()
            .any(|other| other.start < pages.end && pages.start < other.end)
        {
            return None;
        }
        claimed.push(pages.clone());
        Some(Self(pages))
    }
}

/// Whether the runtime is making a copy to or from the host page at `address`.
pub fn is_being_copied(address: usize) -> bool {
    let claimed = CLAIMED.lock();
    claimed
        .iter()
        .any(|pages| pages.contains(&(address / PAGE)))
}

impl Drop for PageClaim {
    fn drop(&mut self) {
        CLAIMED.lock().retain(|pages| *pages != self.0);
    }
}

#[cfg(test)]
mod tests {
    use std::ptr::without_provenance;

    use super::*;

    #[test]
    fn ranges_that_share_a_page_exclude_each_other() {
        let claim = |start, size| PageClaim::try_new(without_provenance(start), size);
        let first = claim(10 * PAGE, PAGE + 1).unwrap();
        assert!(claim(12 * PAGE - 1, 100).is_none());
        assert!(claim(12 * PAGE, 100).is_some());
        drop(first);
        assert!(claim(12 * PAGE - 1, 100).is_some());
    }
}
