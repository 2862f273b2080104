//! The printer for C.

use std::rc::Rc;

use super::directive::{self, Directive};
use super::{BUNDLED, OUTER_TEAM, Text, expression, name_of, procedures_in, structures_in};
use crate::model::{
    Api, Argument, Assignment, Dialect, Element, Holder, Language, Map, MapKind, Mode, Object,
    Procedure, Program, Scope, Section, Shape, Statement, Storage, Timing, Transfer,
};

const C: Language = Language::C;

const PRELUDE: &str = "\
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#if defined _OPENACC || defined _OPENMP
#include <omp.h>
#include <openacc.h>
#include <pthread.h>
#define START(thread, run) pthread_t thread; if (pthread_create(&thread, 0, run, 0)) abort()
#define JOIN(thread) pthread_join(thread, 0)
#else
#define START(thread, run) run(0)
#define JOIN(thread)
#endif
";

/// Whether an update is written as a copy to or from a device pointer. Half of the objects get
/// that, where a routine can say all that the directive would.
fn goes_by_device_pointer(dialect: Dialect, maps: &[Map], timing: &Timing, is_call: bool) -> bool {
    let is_plain = timing.mode == Mode::Synchronous && timing.after.is_empty();
    matches!(maps, [only] if only.section.object.id % 2 == 0)
        && (is_call || dialect.api == Api::OpenMp && is_plain)
}

pub fn source(program: &Program, name: &str) -> String {
    let mut printer = Printer {
        text: Text::default(),
        dialect: program.dialect,
        pointers: Vec::new(),
    };
    printer.program(program, name);
    printer.text.lines
}

struct Printer {
    text: Text,
    dialect: Dialect,
    /// The ids of the arrays that are parameters of the current function.
    pointers: Vec<usize>,
}

impl Printer {
    fn program(&mut self, program: &Program, name: &str) {
        self.text.line(PRELUDE);
        for structure in structures_in(program) {
            self.text.open(format!("struct t{} {{", structure.id));
            for (index, part) in structure.parts.iter().enumerate() {
                let element = type_of(part.element);
                (self.text).line(format!("{element} m{index}[{}];", part.length));
            }
            self.text.close("};");
        }
        let objects = program.main.objects.iter();
        for object in objects.filter(|object| object.storage == Storage::Global) {
            self.declare(object);
        }
        let checksums = program.checksums;
        self.text.line(format!("static long sums[{checksums}];"));
        for procedure in procedures_in(&program.main.body) {
            self.procedure(procedure);
        }

        self.pointers.clear();
        self.text.line("");
        self.text.open(format!("void {name}(void) {{"));
        self.scope(&program.main);
        self.text.line(format!(
            r#"for (int j = 0; j < {checksums}; j++) printf("%d %ld\n", j, sums[j]);"#
        ));
        self.text.close("}");
        self.text.line(format!(
            "\n#ifndef {BUNDLED}\nint main(void) {{ {name}(); }}\n#endif"
        ));
    }

    /// One with no arguments has the type of a thread's start routine.
    fn procedure(&mut self, procedure: &Procedure) {
        self.pointers.clear();
        let mut parameters = Vec::new();
        for argument in &procedure.arguments {
            parameters.push(match argument {
                Argument::Array { object, .. } => {
                    self.pointers.push(object.id);
                    let element = type_of(object.parts[0].element);
                    format!("{element} *{}", name_of(object))
                }
                Argument::Scalar { parameter, .. } => format!("int {}", name_of(parameter)),
            });
        }
        if parameters.is_empty() {
            parameters.push("void *unused".into());
        }
        let (id, parameters) = (procedure.id, parameters.join(", "));
        self.text.line("");
        self.text
            .open(format!("static void *f{id}({parameters}) {{"));
        self.scope(&procedure.scope);
        self.text.line("return 0;");
        self.text.close("}");
    }

    fn declare(&mut self, object: &Object) {
        let (name, element) = (name_of(object), type_of(object.parts[0].element));
        let declaration = match object.shape {
            Shape::Scalar => format!("{element} {name}"),
            Shape::Structure => format!("struct t{} {name}", object.id),
            Shape::Array if object.is_direct() => format!("{element} {name}[{}]", object.length()),
            Shape::Array => format!("{element} *{name}"),
        };
        self.text.line(match object.storage {
            Storage::Global | Storage::Static => format!("static {declaration};"),
            Storage::Stack => format!("{declaration};"),
        });
    }

    fn scope(&mut self, scope: &Scope) {
        for object in &scope.objects {
            if object.storage != Storage::Global {
                self.declare(object);
            }
            let bytes = object.bytes();
            let memory = match &object.holder {
                Holder::Direct => continue,
                Holder::Allocatable | Holder::Pointer => format!("malloc({bytes})"),
                Holder::SharedPages => format!(
                    "mmap(0, {bytes}, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)"
                ),
                Holder::Alias(original) => {
                    format!("mremap({}, 0, {bytes}, MREMAP_MAYMOVE)", name_of(original))
                }
            };
            self.text.line(format!("{} = {memory};", name_of(object)));
        }
        self.statements(&scope.body);
        let is_on_heap =
            |object: &&Rc<Object>| matches!(object.holder, Holder::Allocatable | Holder::Pointer);
        for object in scope.objects.iter().filter(is_on_heap) {
            self.text.line(format!("free({});", name_of(object)));
        }
    }

    fn statements(&mut self, body: &[Statement]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let dialect = self.dialect;
        match statement {
            Statement::Host(assignment, timing) => {
                // A task gets its own copy of a pointer, which may end before the task runs.
                let is_shared = |operand: &Section| {
                    operand.object.is_direct() && !self.pointers.contains(&operand.object.id)
                };
                if let Some(task) = directive::task(dialect, assignment, timing, is_shared) {
                    self.pragma(&task);
                }
                self.assignment(assignment, (assignment.trips > 1).then_some("j"));
            }
            Statement::Region(region) => {
                for directive in directive::region(dialect, region) {
                    self.pragma(&directive);
                }
                self.assignment(&region.assignment, Some("i"));
            }
            Statement::Checksum(section, slot) => {
                let index = (section.length() > 1).then_some("j");
                let head = loop_head(index, section.length());
                let fold = expression::fold(C, section, *slot, index);
                self.text.line(format!("{head}{fold};"));
            }
            Statement::Transfer {
                transfer: Transfer::Update,
                maps,
                timing,
                is_call,
            } if goes_by_device_pointer(dialect, maps, timing, *is_call) => {
                self.copy_by_device_pointer(&maps[0], timing);
            }
            Statement::Transfer {
                transfer,
                maps,
                timing,
                is_call: true,
            } => {
                let (routine, queue) = directive::routine(*transfer, &maps[0], timing);
                let section = &maps[0].section;
                let first = expression::element(C, section, None);
                let bytes = section.length() * section.element().bytes();
                self.text.line("#ifdef _OPENACC");
                (self.text).line(format!("{routine}(&{first}, {bytes}{queue});"));
                self.text.line("#endif");
            }
            Statement::Transfer {
                transfer,
                maps,
                timing,
                ..
            } => self.pragma(&directive::transfer(dialect, *transfer, maps, timing)),
            Statement::Wait(timing) => self.pragma(&directive::wait(dialect, timing)),
            Statement::WaitAll => self.pragma(&directive::wait(dialect, &Timing::default())),
            Statement::Data(maps, body) => {
                self.pragma(&directive::data(dialect, maps));
                self.braces("", |this| this.statements(body));
            }
            Statement::Loop {
                counter,
                trips,
                body,
            } => {
                let head = loop_head(Some(&name_of(counter)), *trips);
                self.braces(&head, |this| this.statements(body));
            }
            Statement::Block(scope) => self.braces("", |this| this.scope(scope)),
            Statement::Call(procedure) => self.call(procedure),
            Statement::Team(size, body) => {
                self.text.line(format!("#pragma omp {OUTER_TEAM}"));
                (self.text).line(format!("#pragma omp parallel num_threads({size})"));
                self.text.line("#pragma omp single");
                self.braces("", |this| this.statements(body));
            }
            Statement::Threads {
                procedures,
                are_posix,
            } => self.threads(procedures, *are_posix),
        }
    }

    fn assignment(&mut self, assignment: &Assignment, index: Option<&str>) {
        let rounds = (assignment.rounds > 1).then_some("k");
        let head = loop_head(index, assignment.trips) + &loop_head(rounds, assignment.rounds);
        match &expression::iteration(C, assignment, index)[..] {
            [line] => self.text.line(format!("{head}{line};")),
            lines => self.braces(&head, |this| {
                lines
                    .iter()
                    .for_each(|line| this.text.line(format!("{line};")));
            }),
        }
    }

    fn call(&mut self, procedure: &Procedure) {
        let arguments = match &procedure.arguments[..] {
            [] => "0".into(),
            arguments => expression::arguments(arguments),
        };
        self.text.line(format!("f{}({arguments});", procedure.id));
    }

    fn threads(&mut self, procedures: &[Procedure], are_posix: bool) {
        if are_posix {
            for Procedure { id, .. } in procedures {
                self.text.line(format!("START(thread{id}, f{id});"));
            }
            for Procedure { id, .. } in procedures {
                self.text.line(format!("JOIN(thread{id});"));
            }
            return;
        }
        let count = procedures.len();
        self.text.line(format!("#pragma omp {OUTER_TEAM}"));
        (self.text).line(format!(
            "#pragma omp parallel sections num_threads({count})"
        ));
        self.braces("", |this| {
            for procedure in procedures {
                this.text.line("#pragma omp section");
                this.call(procedure);
            }
        });
    }

    /// An update that goes round libgomp's table, as HIP's or MPI's copies would.
    fn copy_by_device_pointer(&mut self, map: &Map, timing: &Timing) {
        let host = format!("&{}", expression::element(C, &map.section, None));
        let bytes = map.section.length() * map.section.element().bytes();
        let is_upload = map.kind == MapKind::To;
        let ordered = |device: &str, host: &str| match is_upload {
            true => format!("{device}, {host}"),
            false => format!("{host}, {device}"),
        };
        self.text.line("#if defined _OPENACC || defined _OPENMP");
        self.braces("", |this| {
            this.text
                .line(format!("void *host = {host}, *device = host;"));
            if this.dialect.api == Api::OpenAcc {
                let (suffix, queue) = directive::queue_of_routine(timing);
                let way = if is_upload { "to" } else { "from" };
                let sides = ordered("acc_deviceptr(device)", "host");
                (this.text).line(format!(
                    "acc_memcpy_{way}_device{suffix}({sides}, {bytes}{queue});"
                ));
            } else {
                let sides = ordered("device", "host");
                let devices = ordered("omp_get_default_device()", "omp_get_initial_device()");
                this.text
                    .line("#pragma omp target data use_device_ptr(device)");
                (this.text).line(format!(
                    "if (omp_target_memcpy({sides}, {bytes}, 0, 0, {devices})) abort();"
                ));
            }
        });
        self.text.line("#endif");
    }

    fn braces(&mut self, head: &str, fill: impl FnOnce(&mut Self)) {
        self.text.open(format!("{head}{{"));
        fill(self);
        self.text.close("}");
    }

    fn pragma(&mut self, directive: &Directive) {
        self.text.line(format!("#pragma {}", directive.text()));
    }
}

fn loop_head(index: Option<&str>, trips: usize) -> String {
    index.map_or_else(String::new, |i| {
        format!("for (int {i} = 0; {i} < {trips}; {i}++) ")
    })
}

fn type_of(element: Element) -> &'static str {
    match element {
        Element::I8 => "signed char",
        Element::I16 => "short",
        Element::I32 => "int",
        Element::I64 => "long",
        Element::F32 => "float",
        Element::F64 => "double",
    }
}
