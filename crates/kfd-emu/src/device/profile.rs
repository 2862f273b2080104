//! The counts that `--profile` prints at exit.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::process;
use std::sync::{Arc, OnceLock};

use gcn_debug::{CodeObject, Frame};
use gcn_interp::{CodeCache, Counts, Dispatch, WAVE_SIZE};
use parking_lot::Mutex;

use super::symbols::Symbol;
use crate::memory::Bus;
use crate::os;

const HOTTEST_LINES: usize = 5;
/// An instruction is in a loop worth vectorising if each wave runs it this often.
const LOOP_TRIPS: u64 = 8;

static KERNELS: Mutex<Vec<Arc<KernelProfile>>> = Mutex::new(Vec::new());
/// The process that has counted. Its forked children inherit the counts, but not the job.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// One kernel, on any GPU and however often its library is loaded.
pub struct KernelProfile {
    symbol: String,
    entry: u64,
    object: Option<Arc<CodeObject>>,
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    launches: u64,
    waves: u64,
    /// By offset in the image.
    counts: HashMap<u64, Counts>,
}

impl KernelProfile {
    /// Counts a launch.
    pub fn launch(bus: Bus<'_>, symbol: &Symbol, dispatch: &Dispatch) -> Arc<Self> {
        let index = *symbol
            .profile_index
            .get_or_init(|| Self::index_of(bus, symbol));
        let profile = Arc::clone(&KERNELS.lock()[index]);
        let groups: u64 = dispatch.group_counts().map(u64::from).iter().product();
        let mut totals = profile.totals.lock();
        totals.launches += 1;
        totals.waves += groups * u64::from(dispatch.waves_per_group());
        drop(totals);
        profile
    }

    fn index_of(bus: Bus<'_>, symbol: &Symbol) -> usize {
        PROCESS.get_or_init(|| {
            os::at_exit(print);
            process::id()
        });
        let object = symbol.code(bus).cloned();
        let identity = |object: &Option<Arc<CodeObject>>| object.as_ref().map(Arc::as_ptr);
        let mut kernels = KERNELS.lock();
        let mut all = kernels.iter();
        let same = all
            .position(|it| it.symbol == symbol.name && identity(&it.object) == identity(&object));
        same.unwrap_or_else(|| {
            kernels.push(Arc::new(Self {
                symbol: symbol.name.clone(),
                entry: symbol.entry - symbol.base,
                object,
                totals: Mutex::default(),
            }));
            kernels.len() - 1
        })
    }

    /// Takes what a slice of the kernel, which is loaded at `base`, has left in `code`.
    pub fn collect(&self, base: u64, code: &mut CodeCache) {
        let totals = &mut self.totals.lock().counts;
        for (pc, counts) in code.take_counts() {
            *totals.entry(pc.wrapping_sub(base)).or_default() += counts;
        }
    }

    /// The innermost frame at `offset`.
    fn frame(&self, offset: u64) -> Option<Frame> {
        self.object.as_ref()?.frames_at(offset).into_iter().next()
    }

    fn instructions(&self) -> u64 {
        let totals = self.totals.lock();
        totals.counts.values().map(|it| it.instructions).sum()
    }

    fn print(&self) {
        let totals = self.totals.lock();
        let (mut all, mut libraries) = (Counts::default(), Counts::default());
        let (mut lines, mut looped) = (BTreeMap::<Frame, Counts>::new(), Counts::default());
        for (&offset, &counts) in &totals.counts {
            all += counts;
            match self.frame(offset) {
                Some(frame) if frame.is_library => libraries += counts,
                Some(frame) => {
                    *lines.entry(frame).or_default() += counts;
                    if counts.instructions >= LOOP_TRIPS * totals.waves {
                        looped += counts;
                    }
                }
                None => {}
            }
        }
        let suffix = self.symbol.find("._omp_fn.").map(|at| &self.symbol[at..]);
        let name = match self.frame(self.entry) {
            Some(frame) if frame.line.is_some() => frame.to_string(),
            Some(frame) => format!("{frame}{}", suffix.unwrap_or_default().escape_debug()),
            None => self.symbol.escape_debug().to_string(),
        };
        let plural = if totals.launches == 1 { "" } else { "es" };
        row(
            all,
            format_args!("{name}, {} launch{plural}", totals.launches),
        );

        let mut lines = Vec::from_iter(lines);
        lines.sort_by_key(|(_, counts)| Reverse(counts.instructions));
        for (frame, counts) in lines.iter().take(HOTTEST_LINES) {
            row(*counts, format_args!("  {frame}"));
        }
        if libraries.instructions > 0 {
            row(libraries, format_args!("  libgomp and other libraries"));
        }
        // Each trip of such a loop is a lane's work that takes a whole wave.
        if looped.vector_instructions > 0 && looped.lanes < 2 * looped.vector_instructions {
            os::say(format_args!(
                "    {name} uses 1 lane of {WAVE_SIZE} in its loops: add simd, or vector in OpenACC; \
                 if it has that, -foffload-options=-fopt-info-vec-missed says why GCC did not use it"
            ));
        }
    }
}

fn row(counts: Counts, label: std::fmt::Arguments<'_>) {
    let lanes = match counts.vector_instructions {
        0 => "-".to_owned(),
        vectors => format!("{:.1}", counts.lanes as f64 / vectors as f64),
    };
    let (instructions, accesses) = (counts.instructions, counts.accesses);
    os::say(format_args!(
        "{instructions:13} {lanes:>6} {accesses:13}  {label}"
    ));
}

extern "C" fn print() {
    if PROCESS.get() != Some(&process::id()) {
        return;
    }
    let mut kernels = KERNELS.lock().clone();
    kernels.sort_by_cached_key(|kernel| Reverse(kernel.instructions()));
    let process = process::id();
    os::say(format_args!(
        "profile of process {process}; these are counts, not times"
    ));
    os::say(format_args!(
        " instructions  lanes      accesses  kernel, and its hottest lines"
    ));
    kernels.iter().for_each(|kernel| kernel.print());
}
