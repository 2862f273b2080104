//! The function and the line of an instruction.

use std::fmt;

use crate::CodeObject;
use crate::names::{IN_MODULE, name_of, printable};

/// Where GCC's device libraries were built from.
const LIBRARY_DIRECTORIES: [&str; 4] = ["/libgomp/", "/newlib/", "/libgcc/", "/libgfortran/"];
/// These tell them apart where they were built without lines.
const LIBRARY_PREFIXES: [&str; 6] = ["gomp_", "GOMP_", "GOACC_", "omp_", "_gfortran_", "__"];

/// It is shown with the file's name alone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub path: String,
    pub number: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.path.rsplit('/').next().unwrap_or_default();
        write!(f, "{}:{}", printable(file), self.number)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    /// As the user wrote it. A region has the name of the function around it.
    pub function: String,
    pub line: Option<Line>,
    /// It is in one of GCC's libraries, and not the user's code.
    pub is_library: bool,
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.function)?;
        self.line
            .iter()
            .try_for_each(|line| write!(f, " at {line}"))
    }
}

impl Frame {
    fn new(symbol: &str, line: Option<Line>) -> Self {
        let is_library = match &line {
            Some(line) => LIBRARY_DIRECTORIES.iter().any(|it| line.path.contains(it)),
            None if symbol.contains(IN_MODULE) => false,
            None => LIBRARY_PREFIXES.iter().any(|it| symbol.starts_with(it)),
        };
        let mut function = name_of(symbol);
        let extension = line.as_ref().and_then(|line| line.path.rsplit_once('.'));
        let is_fortran = extension.is_some_and(|(_, it)| it.starts_with(['f', 'F']));
        // That is how gfortran marks an external procedure.
        if is_fortran && function.ends_with('_') && !function.ends_with("__") {
            function.pop();
        }
        Self {
            function,
            line,
            is_library,
        }
    }
}

impl CodeObject {
    /// The function that `address` lies in, after those that were inlined there, innermost first.
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        let mut found = self.debug_frames(address).unwrap_or_default();
        // The symbol table knows the outermost one better than GCC's DWARF does.
        let (_, line) = found.pop().unwrap_or_default();
        let outermost = self.function_at(address).map(|it| it.symbol.clone());
        found.push((outermost, line));
        let frame = |(name, line): (Option<String>, _)| {
            let mut frame = Frame::new(name.as_deref().unwrap_or("?"), line);
            let program = (frame.function == "MAIN__").then(|| self.fortran_program());
            frame.function = program.flatten().map_or(frame.function, str::to_owned);
            frame
        };
        found.into_iter().map(frame).collect()
    }

    fn debug_frames(&self, address: u64) -> Option<Vec<(Option<String>, Option<Line>)>> {
        let context = self.lines.as_ref()?.lock();
        let mut frames = context.find_frames(address).skip_all_loads().ok()?;
        let mut found = Vec::new();
        while let Some(frame) = frames.next().ok()? {
            let name = frame
                .function
                .as_ref()
                .and_then(|name| name.raw_name().ok());
            let line = frame.location.and_then(|location| {
                let (path, number) = (location.file?.to_owned(), location.line?);
                Some(Line { path, number })
            });
            found.push((name.map(Into::into), line));
        }
        Some(found)
    }
}

/// The frames of the instruction that lies `offset` bytes into a program or library of the host's.
pub fn host_frames(file: &[u8], offset: u64) -> Option<Vec<Frame>> {
    let (object, distance) = CodeObject::of_host(file)?;
    Some(object.frames_at(offset.wrapping_add(distance)))
}
