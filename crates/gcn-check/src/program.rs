//! A loaded image: whose code each function is, and the instructions that touch shared data.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use check_findings::Frame;
use gcn_debug::CodeObject;
use gcn_interp::{Effect, Fate};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::role::Role;

/// An instruction, or for one of a library the user's call that led there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub pc: u64,
    pub effect: Effect,
}

pub struct Program {
    pub base: u64,
    pub code: Arc<CodeObject>,
    /// The addresses of its writable variables.
    pub data: Option<Range<u64>>,
    /// In the order of their offsets.
    functions: Vec<Function>,
    /// The linker puts the user's code before all libraries. It reaches at least this far.
    users_end: u64,
    sites: Mutex<(Vec<Site>, FxHashMap<Site, u16>)>,
    /// The number of the first site that was asked for at each place in the source.
    lines: Mutex<FxHashMap<(Vec<Frame>, Effect), u16>>,
    twins: Mutex<FxHashMap<Site, u16>>,
    fates: Mutex<FxHashMap<u64, Fate>>,
    hoisted: Mutex<FxHashMap<u64, bool>>,
    /// By a load and a store.
    feeds: Mutex<FxHashMap<[u64; 2], bool>>,
}

struct Function {
    offsets: Range<u64>,
    symbol: String,
    role: OnceLock<Role>,
}

impl Program {
    /// The number of a site beyond all that a shadow cell can tell apart.
    pub const UNKNOWN_SITE: u16 = (1 << 14) - 1;

    pub fn new(base: u64, code: Arc<CodeObject>) -> Self {
        let functions = Vec::from_iter(code.functions().map(|(offsets, symbol)| Function {
            offsets,
            symbol: symbol.to_owned(),
            role: OnceLock::new(),
        }));
        let last_region = functions.iter().rfind(|it| it.symbol.contains("._omp_fn."));
        Self {
            base,
            users_end: last_region.map_or(0, |it| it.offsets.end),
            functions,
            data: code.data().map(|it| base + it.start..base + it.end),
            code,
            sites: Mutex::default(),
            lines: Mutex::default(),
            twins: Mutex::default(),
            fates: Mutex::default(),
            hoisted: Mutex::default(),
            feeds: Mutex::default(),
        }
    }

    fn function_at(&self, pc: u64) -> Option<&Function> {
        let offset = pc.wrapping_sub(self.base);
        let position = (self.functions).partition_point(|it| it.offsets.end <= offset);
        (self.functions.get(position)).filter(|it| it.offsets.contains(&offset))
    }

    /// The role of the function that holds `pc`.
    pub fn role(&self, pc: u64) -> Role {
        let role = |it: &Function| *it.role.get_or_init(|| self.classify(it));
        self.function_at(pc).map_or(Role::Helper, role)
    }

    fn classify(&self, function: &Function) -> Role {
        if function.offsets.end <= self.users_end {
            return Role::User;
        }
        Role::of_symbol(&function.symbol).unwrap_or_else(|| {
            match self.code.frames_at(function.offsets.start).pop() {
                Some(frame) if frame.line.is_some() && !frame.is_library => Role::User,
                _ => Role::Helper,
            }
        })
    }

    /// Whether the allocator at `pc` takes newlib's state before its own arguments.
    pub fn is_reentrant(&self, pc: u64) -> bool {
        self.function_at(pc)
            .is_some_and(|it| it.symbol.ends_with("_r"))
    }

    pub fn number(&self, site: Site) -> u16 {
        let (list, numbers) = &mut *self.sites.lock();
        *numbers.entry(site).or_insert_with(|| {
            if list.len() == usize::from(Self::UNKNOWN_SITE) {
                return Self::UNKNOWN_SITE;
            }
            list.push(site);
            list.len() as u16 - 1
        })
    }

    /// One number for all the sites that a report cannot tell apart, as in an unrolled loop.
    pub fn line_number(&self, site: Site) -> u16 {
        *self.twins.lock().entry(site).or_insert_with(|| {
            let line = (self.frames(site.pc), site.effect);
            *self.lines.lock().entry(line).or_insert(self.number(site))
        })
    }

    pub fn site(&self, number: u16) -> Option<Site> {
        self.sites.lock().0.get(usize::from(number)).copied()
    }

    pub fn fate(&self, pc: u64, follow: impl FnOnce() -> Fate) -> Fate {
        *self.fates.lock().entry(pc).or_insert_with(follow)
    }

    pub fn is_hoisted(&self, pc: u64, follow: impl FnOnce() -> bool) -> bool {
        *self.hoisted.lock().entry(pc).or_insert_with(follow)
    }

    pub fn feeds(&self, pcs: [u64; 2], follow: impl FnOnce() -> bool) -> bool {
        *self.feeds.lock().entry(pcs).or_insert_with(follow)
    }

    /// The function at `pc`, after those that are inlined there. libgomp's are left out.
    pub fn frames(&self, pc: u64) -> Vec<Frame> {
        let role = self.role(pc);
        if role.is_hidden() {
            return Vec::new();
        }
        let frames = self.code.frames_at(pc.wrapping_sub(self.base)).into_iter();
        let convert = |frame: gcn_debug::Frame| {
            let is_library = role != Role::User && (role != Role::Helper || frame.is_library);
            frame_of(gcn_debug::Frame {
                is_library,
                ..frame
            })
        };
        frames.map(convert).collect()
    }
}

pub fn frame_of(frame: gcn_debug::Frame) -> Frame {
    let (file, line) = frame.line.map(|it| (it.path, it.number)).unzip();
    Frame {
        function: Some(frame.function).filter(|name| name != "?"),
        file,
        line,
        is_library: frame.is_library,
    }
}
