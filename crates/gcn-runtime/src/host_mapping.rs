//! What the process has mapped at an address.

use std::fmt;

/// Memory that the host can read. It is shown as its name in brackets, if it has one.
pub struct HostMapping {
    /// The whole path of a file, or a word such as `heap`.
    pub name: String,
    pub(crate) is_writable: bool,
    pub(crate) is_code: bool,
}

impl HostMapping {
    pub fn at(address: usize) -> Option<Self> {
        let maps = std::fs::read("/proc/self/maps").ok()?;
        let number = |text: &str| usize::from_str_radix(text, 16).ok();
        String::from_utf8_lossy(&maps).lines().find_map(|line| {
            let mut fields = line.splitn(6, ' ');
            let (start, end) = fields.next()?.split_once('-')?;
            let (range, access) = (number(start)?..number(end)?, fields.next()?);
            let name = fields.nth(3).unwrap_or_default().trim();
            (range.contains(&address) && access.starts_with('r')).then(|| Self {
                name: name.trim_matches(['[', ']']).to_owned(),
                is_writable: access.contains('w'),
                is_code: access.contains('x'),
            })
        })
    }
}

impl fmt::Display for HostMapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => Ok(()),
            name => write!(f, " ({name})"),
        }
    }
}
