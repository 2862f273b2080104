//! A program as data, apart from its spelling in C or Fortran.
//!
//! All values are small natural numbers, which every element type holds exactly, so no result
//! depends on rounding or on the order of a reduction.

use std::fmt;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    OpenMp,
    OpenAcc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub api: Api,
    pub language: Language,
}

impl Dialect {
    pub const ALL: [Self; 4] = [
        Self::new(Api::OpenAcc, Language::C),
        Self::new(Api::OpenAcc, Language::Fortran),
        Self::new(Api::OpenMp, Language::C),
        Self::new(Api::OpenMp, Language::Fortran),
    ];

    pub const fn new(api: Api, language: Language) -> Self {
        Self { api, language }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let api = match self.api {
            Api::OpenMp => "OpenMP",
            Api::OpenAcc => "OpenACC",
        };
        write!(f, "{api} in {:?}", self.language)
    }
}

/// The compiler that a program is meant for, whose faults it avoids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Gcc12,
    Gcc16,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub dialect: Dialect,
    pub release: Release,
    /// Holds the global objects too, which it allocates and initialises.
    pub main: Scope,
    /// How many checksums it prints.
    pub checksums: usize,
    /// It is meant for a GPU with less memory than its queued regions map in all.
    pub needs_little_vram: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }
}

/// The unit in which data is tracked: a scalar, a run of an array, or a member of a structure.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub element: Element,
    pub length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    Array,
    /// Its members are arrays.
    Structure,
}

/// Where an object's variable is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// At file scope, or in a module.
    Global,
    /// `static` or `save`, in a procedure.
    Static,
    Stack,
}

/// How the variable holds the data.
#[derive(Clone, Debug)]
pub enum Holder {
    Direct,
    Allocatable,
    Pointer,
    /// A pointer to pages that can be mapped again.
    SharedPages,
    /// A pointer to another object's shared pages, at a second address.
    Alias(Rc<Object>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Data,
    /// A loop's counter or a procedure's scalar parameter, which statements only read.
    Parameter,
    /// Large, and of use only within one iteration of a region's loop.
    Workspace,
}

#[derive(Debug)]
pub struct Object {
    /// Unique in its program.
    pub id: usize,
    pub shape: Shape,
    pub parts: Vec<Part>,
    pub storage: Storage,
    pub holder: Holder,
    pub role: Role,
    /// It may be passed to a procedure. Fortran then needs the `target` attribute, or queued work
    /// could not outlive the call.
    pub is_passable: bool,
}

impl Object {
    pub fn whole(self: &Rc<Self>) -> Section {
        self.section(0..self.parts.len())
    }

    pub fn section(self: &Rc<Self>, parts: Range<usize>) -> Section {
        let object = Rc::clone(self);
        Section { object, parts }
    }

    pub fn length(&self) -> usize {
        self.parts.iter().map(|part| part.length).sum()
    }

    pub fn bytes(&self) -> usize {
        let bytes = |part: &Part| part.length * part.element.bytes();
        self.parts.iter().map(bytes).sum()
    }

    pub fn is_direct(&self) -> bool {
        matches!(self.holder, Holder::Direct)
    }

    /// The id of the object that owns this one's host memory.
    pub fn owner(&self) -> usize {
        match &self.holder {
            Holder::Alias(original) => original.id,
            _ => self.id,
        }
    }
}

/// Adjacent parts of an object. Of a structure, it is one member or all.
#[derive(Clone, Debug)]
pub struct Section {
    pub object: Rc<Object>,
    pub parts: Range<usize>,
}

impl Section {
    pub fn is_whole(&self) -> bool {
        self.parts.len() == self.object.parts.len()
    }

    pub fn element(&self) -> Element {
        self.object.parts[self.parts.start].element
    }

    /// The index of its first element, in the array or the member, counting from 0.
    pub fn offset(&self) -> usize {
        match self.object.shape {
            Shape::Array => self.object.section(0..self.parts.start).length(),
            Shape::Scalar | Shape::Structure => 0,
        }
    }

    pub fn length(&self) -> usize {
        let parts = &self.object.parts[self.parts.clone()];
        parts.iter().map(|part| part.length).sum()
    }

    /// Sections that each have a single element type, and together make up this one.
    pub fn runs(&self) -> Vec<Self> {
        match self.object.shape {
            Shape::Structure => (self.parts.clone())
                .map(|part| self.object.section(part..part + 1))
                .collect(),
            Shape::Scalar | Shape::Array => vec![self.clone()],
        }
    }
}

/// What an assignment does with its target's old value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Replace,
    /// Mixes it in, so that the result depends on the order of statements.
    Mix,
    /// A reduction into a scalar.
    Sum,
    /// A reduction into a scalar.
    Max,
}

impl Operator {
    pub fn is_reduction(self) -> bool {
        matches!(self, Self::Sum | Self::Max)
    }
}

/// A loop whose iterations are independent. They visit evenly spaced elements of each operand.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub target: Section,
    pub operator: Operator,
    /// No more than the target's length, unless this is a reduction.
    pub trips: usize,
    /// None shares memory with the target.
    pub sources: Vec<Section>,
    pub constant: u32,
    pub adds_index: bool,
    /// How often each iteration repeats itself, which makes a region slow enough to be overtaken.
    pub rounds: usize,
    /// Each value passes through an element of this.
    pub workspace: Option<Section>,
}

impl Assignment {
    /// Whether nothing of the target's old contents matters.
    pub fn overwrites(&self) -> bool {
        self.operator == Operator::Replace && self.trips == self.target.length()
    }

    pub fn operands(&self) -> impl Iterator<Item = &Section> {
        let read = self.sources.iter().chain(&self.workspace);
        std::iter::once(&self.target).chain(read)
    }
}

/// An OpenACC queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Queue {
    /// That of a bare `async`.
    Default,
    Numbered(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Synchronous,
    /// OpenACC's `async`.
    Queued(Queue),
    /// OpenMP's `nowait`, or a host task.
    Deferred,
}

#[derive(Clone, Debug)]
pub enum Dependence {
    /// OpenACC's `wait`.
    Queue(u32),
    In(Rc<Object>),
    Out(Rc<Object>),
    InOut(Rc<Object>),
}

/// When a statement takes effect.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    pub mode: Mode,
    pub after: Vec<Dependence>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapKind {
    To,
    From,
    ToFrom,
    Alloc,
    Present,
    Firstprivate,
}

impl MapKind {
    pub fn uploads(self) -> bool {
        matches!(self, Self::To | Self::ToFrom)
    }

    pub fn downloads(self) -> bool {
        matches!(self, Self::From | Self::ToFrom)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// No clause: the map is the one that the specification implies.
    Implicit,
    Name,
    Bounds,
}

/// How a procedure knows an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Declared,
    /// As an explicit-shape dummy argument, or a pointer parameter in C.
    Address,
    AssumedShape,
}

/// One item of a data clause.
#[derive(Clone, Debug)]
pub struct Map {
    pub section: Section,
    pub kind: MapKind,
    /// OpenMP's modifier.
    pub always: bool,
    pub spelling: Spelling,
    pub view: View,
}

/// The directives of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Construct {
    /// The directive that offloads, which takes the data clauses: `target teams`, say.
    pub outer: &'static str,
    /// A separate directive on the loop. Fortran spells `for` as `do`.
    pub inner: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Region {
    pub construct: Construct,
    /// The number of teams or gangs, if it is given.
    pub teams: Option<u32>,
    /// The number of threads or workers, if it is given.
    pub threads: Option<u32>,
    /// One for each object that the assignment uses.
    pub maps: Vec<Map>,
    pub timing: Timing,
    pub assignment: Assignment,
}

/// An executable data directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Enter,
    Exit,
    Update,
}

/// Objects, and the statements during which they live.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub objects: Vec<Rc<Object>>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    /// The procedure knows it by the same name. In C it is a pointer there.
    Array {
        object: Rc<Object>,
        is_assumed_shape: bool,
    },
    /// The parameter gets the sum of a constant and the caller's scalar.
    Scalar {
        parameter: Rc<Object>,
        source: Option<Rc<Object>>,
        constant: u32,
        by_value: bool,
    },
}

/// A procedure, with the arguments of its only call.
#[derive(Clone, Debug)]
pub struct Procedure {
    /// Unique in its program.
    pub id: usize,
    pub arguments: Vec<Argument>,
    pub is_bind_c: bool,
    pub scope: Scope,
}

#[derive(Clone, Debug)]
pub enum Statement {
    /// Runs on the host, in a task if it is deferred.
    Host(Assignment, Timing),
    Region(Region),
    /// The host folds a section into one of the checksums.
    Checksum(Section, usize),
    Transfer {
        transfer: Transfer,
        maps: Vec<Map>,
        timing: Timing,
        /// It is a call of OpenACC's library, with one map and no dependence.
        is_call: bool,
    },
    /// `wait` with queues, or `taskwait` with dependences.
    Wait(Timing),
    WaitAll,
    Data(Vec<Map>, Vec<Statement>),
    Loop {
        counter: Rc<Object>,
        trips: usize,
        body: Vec<Statement>,
    },
    Block(Scope),
    Call(Procedure),
    /// One thread of an OpenMP team of this size runs the body, and all run its tasks.
    Team(u32, Vec<Statement>),
    /// Host threads run these at once. They have no arguments.
    Threads {
        procedures: Vec<Procedure>,
        /// They are POSIX threads, and not OpenMP's sections.
        are_posix: bool,
    },
}

impl Statement {
    /// The statements directly within this one, apart from those of other procedures.
    pub fn body(&self) -> &[Self] {
        match self {
            Self::Data(_, body) | Self::Loop { body, .. } | Self::Team(_, body) => body,
            Self::Block(scope) => &scope.body,
            _ => &[],
        }
    }

    /// The procedures that this statement itself calls.
    pub fn callees(&self) -> &[Procedure] {
        match self {
            Self::Call(procedure) => std::slice::from_ref(procedure),
            Self::Threads { procedures, .. } => procedures,
            _ => &[],
        }
    }
}
