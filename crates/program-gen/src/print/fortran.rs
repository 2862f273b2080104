//! The printer for Fortran. The text needs the preprocessor, and lines of any length.

use super::directive::{self, Directive};
use super::{
    BUNDLED, OUTER_TEAM, Text, expression, name_of, procedures_in, statements_in, structures_in,
};
use crate::model::{
    Argument, Assignment, Dialect, Element, Holder, Language, Map, Object, Procedure, Program,
    Scope, Shape, Spelling, Statement, Storage, Timing,
};

const FORTRAN: Language = Language::Fortran;

const PRELUDE: &str = "\
#ifdef _OPENACC
  use openacc
#endif
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function pthread_create(thread, attributes, run, argument) bind(C)
      import
      integer(c_long) :: thread
      type(c_ptr), value :: attributes, argument
      type(c_funptr), value :: run
    end function
    integer(c_int) function pthread_join(thread, result) bind(C)
      import
      integer(c_long), value :: thread
      type(c_ptr), value :: result
    end function
  end interface";

pub fn source(program: &Program, name: &str) -> String {
    let mut printer = Printer {
        text: Text::default(),
        dialect: program.dialect,
        name,
    };
    printer.program(program);
    printer.text.lines
}

struct Printer<'a> {
    text: Text,
    dialect: Dialect,
    name: &'a str,
}

impl Printer<'_> {
    fn program(&mut self, program: &Program) {
        let name = self.name;
        self.text.open(format!("module {name}_module"));
        self.text.line(PRELUDE);
        for structure in structures_in(program) {
            self.text.open(format!("type t{}", structure.id));
            for (index, part) in structure.parts.iter().enumerate() {
                let element = type_of(part.element);
                (self.text).line(format!("{element} :: m{index}({})", part.length));
            }
            self.text.close("end type");
        }
        let objects = program.main.objects.iter();
        for object in objects.filter(|object| object.storage == Storage::Global) {
            self.declare(object);
        }
        let last = program.checksums - 1;
        self.text.line(format!("integer(8) :: sums(0:{last}) = 0"));
        self.text.close("contains");
        self.text.depth += 1;
        for procedure in procedures_in(&program.main.body) {
            self.procedure(procedure);
        }

        self.text.open("recursive subroutine run()");
        self.procedure_body(&program.main);
        (self.text).line(format!(
            r#"print '(i0, " ", i0)', (j, sums(j), j = 0, {last})"#
        ));
        self.text.close("end subroutine");
        self.text.close("end module");
        self.text.line(format!(
            "\n#ifdef {BUNDLED}\nsubroutine {name}() bind(C)\n#else\nprogram {name}\n#endif\n  \
             use {name}_module, only: run\n  call run()\nend"
        ));
    }

    /// `recursive` keeps local arrays on the stack, whatever their size.
    fn procedure(&mut self, procedure: &Procedure) {
        let dummies = procedure.arguments.iter().map(|argument| match argument {
            Argument::Array { object, .. } => name_of(object),
            Argument::Scalar { parameter, .. } => name_of(parameter),
        });
        let (id, dummies) = (procedure.id, dummies.collect::<Vec<_>>().join(", "));
        let mut head = format!("recursive subroutine f{id}({dummies})");
        if procedure.is_bind_c {
            head += &format!(" bind(C, name='{}_f{id}')", self.name);
        }
        self.text.open(head);
        for argument in &procedure.arguments {
            self.text.line(dummy(argument));
        }
        self.procedure_body(&procedure.scope);
        self.text.close("end subroutine\n");
    }

    fn procedure_body(&mut self, scope: &Scope) {
        let mut counters = String::from("i, j, k");
        for statement in statements_in(&scope.body) {
            if let Statement::Loop { counter, .. } = statement {
                counters += &format!(", {}", name_of(counter));
            }
        }
        self.text.line(format!("integer :: {counters}"));
        let callees = statements_in(&scope.body)
            .into_iter()
            .map(Statement::callees);
        if let Some(count @ 2..) = callees.map(<[_]>::len).max() {
            let last = count - 1;
            (self.text).line(format!("integer(c_long) :: threads(0:{last})"));
        }
        self.scope(scope);
    }

    fn declare(&mut self, object: &Object) {
        let mut attributes = vec![match object.shape {
            Shape::Structure => format!("type(t{})", object.id),
            Shape::Scalar | Shape::Array => type_of(object.parts[0].element),
        }];
        let is_pointer = matches!(object.holder, Holder::Pointer);
        let further = [
            ("allocatable", matches!(object.holder, Holder::Allocatable)),
            ("pointer, contiguous", is_pointer),
            ("target", object.is_passable && !is_pointer),
            ("save", object.storage == Storage::Static),
        ];
        let further = further.into_iter().filter(|(_, applies)| *applies);
        attributes.extend(further.map(|(attribute, _)| attribute.into()));
        let bounds = match object.shape {
            Shape::Array if object.is_direct() => format!("({})", object.length()),
            Shape::Array => "(:)".into(),
            Shape::Scalar | Shape::Structure => String::new(),
        };
        let (attributes, name) = (attributes.join(", "), name_of(object));
        self.text.line(format!("{attributes} :: {name}{bounds}"));
    }

    fn scope(&mut self, scope: &Scope) {
        let objects = scope.objects.iter();
        for object in (objects.clone()).filter(|object| object.storage != Storage::Global) {
            self.declare(object);
        }
        let on_heap = objects.filter(|object| !object.is_direct());
        for object in on_heap.clone() {
            let (name, length) = (name_of(object), object.length());
            self.text.line(format!("allocate({name}({length}))"));
        }
        self.statements(&scope.body);
        for object in on_heap {
            self.text.line(format!("deallocate({})", name_of(object)));
        }
    }

    fn statements(&mut self, body: &[Statement]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let dialect = self.dialect;
        match statement {
            Statement::Host(assignment, timing) => {
                let task = directive::task(dialect, assignment, timing, |_| true);
                let index = (assignment.trips > 1).then_some("j");
                self.within(task.as_slice(), |this| this.assignment(assignment, index));
            }
            Statement::Region(region) => self.within(&directive::region(dialect, region), |this| {
                this.assignment(&region.assignment, Some("i"));
            }),
            Statement::Checksum(section, slot) => {
                let index = (section.length() > 1).then_some("j");
                let fold = expression::fold(FORTRAN, section, *slot, index);
                self.repeat(index, section.length(), |this| this.text.line(fold));
            }
            Statement::Transfer {
                transfer,
                maps,
                timing,
                is_call: true,
            } => {
                let (routine, queue) = directive::routine(*transfer, &maps[0], timing);
                let (spelling, map) = (Spelling::Bounds, maps[0].clone());
                let array = expression::item(FORTRAN, &Map { spelling, ..map });
                self.text.line("#ifdef _OPENACC");
                self.text.line(format!("call {routine}({array}{queue})"));
                self.text.line("#endif");
            }
            Statement::Transfer {
                transfer,
                maps,
                timing,
                ..
            } => self.directive(&directive::transfer(dialect, *transfer, maps, timing)),
            Statement::Wait(timing) => self.directive(&directive::wait(dialect, timing)),
            Statement::WaitAll => self.directive(&directive::wait(dialect, &Timing::default())),
            Statement::Data(maps, body) => self.within(&[directive::data(dialect, maps)], |this| {
                this.structured_block(body);
            }),
            Statement::Loop {
                counter,
                trips,
                body,
            } => self.repeat(Some(&name_of(counter)), *trips, |this| {
                this.statements(body);
            }),
            Statement::Block(scope) => {
                self.text.open("block");
                self.scope(scope);
                self.text.close("end block");
            }
            Statement::Call(procedure) => self.call(procedure),
            Statement::Team(size, body) => {
                self.text.line(format!("!$omp {OUTER_TEAM}"));
                (self.text).line(format!("!$omp parallel num_threads({size})"));
                self.text.line("!$omp single");
                self.structured_block(body);
                self.text.line("!$omp end single");
                self.text.line("!$omp end parallel");
                self.text.line("!$omp end parallel");
            }
            Statement::Threads {
                procedures,
                are_posix: true,
            } => self.posix_threads(procedures),
            Statement::Threads { procedures, .. } => {
                let count = procedures.len();
                self.text.line(format!("!$omp {OUTER_TEAM}"));
                (self.text).line(format!("!$omp parallel sections num_threads({count})"));
                for procedure in procedures {
                    self.text.line("!$omp section");
                    self.call(procedure);
                }
                self.text.line("!$omp end parallel sections");
                self.text.line("!$omp end parallel");
            }
        }
    }

    fn posix_threads(&mut self, procedures: &[Procedure]) {
        self.text.line("#if defined _OPENACC || defined _OPENMP");
        for (index, Procedure { id, .. }) in procedures.iter().enumerate() {
            self.text.line(format!(
                "if (pthread_create(threads({index}), c_null_ptr, c_funloc(f{id}), c_null_ptr) /= 0) \
                 error stop"
            ));
        }
        for index in 0..procedures.len() {
            self.text.line(format!(
                "if (pthread_join(threads({index}), c_null_ptr) /= 0) error stop"
            ));
        }
        self.text.line("#else");
        procedures.iter().for_each(|procedure| self.call(procedure));
        self.text.line("#endif");
    }

    fn structured_block(&mut self, body: &[Statement]) {
        self.text.depth += 1;
        // OpenMP would take a leading `block` for the construct's whole body.
        if let Some(Statement::Block(_)) = body.first() {
            self.text.line("continue");
        }
        self.statements(body);
        self.text.depth -= 1;
    }

    fn assignment(&mut self, assignment: &Assignment, index: Option<&str>) {
        let rounds = (assignment.rounds > 1).then_some("k");
        self.repeat(index, assignment.trips, |this| {
            this.repeat(rounds, assignment.rounds, |this| {
                for line in expression::iteration(FORTRAN, assignment, index) {
                    this.text.line(line);
                }
            });
        });
    }

    fn call(&mut self, procedure: &Procedure) {
        let (id, arguments) = (procedure.id, expression::arguments(&procedure.arguments));
        self.text.line(format!("call f{id}({arguments})"));
    }

    /// With no index there is no loop.
    fn repeat(&mut self, index: Option<&str>, trips: usize, fill: impl FnOnce(&mut Self)) {
        let Some(index) = index else {
            return fill(self);
        };
        self.text.open(format!("do {index} = 0, {}", trips - 1));
        fill(self);
        self.text.close("end do");
    }

    fn within(&mut self, directives: &[Directive], fill: impl FnOnce(&mut Self)) {
        directives.iter().for_each(|one| self.directive(one));
        fill(self);
        for directive in directives.iter().rev().filter(|one| !one.is_on_loop()) {
            let (sentinel, name) = (directive.sentinel(), &directive.name);
            self.text.line(format!("!${sentinel} end {name}"));
        }
    }

    fn directive(&mut self, directive: &Directive) {
        self.text.line(format!("!${}", directive.text()));
    }
}

fn dummy(argument: &Argument) -> String {
    match argument {
        Argument::Array {
            object,
            is_assumed_shape,
        } => {
            let (element, name) = (type_of(object.parts[0].element), name_of(object));
            if *is_assumed_shape {
                format!("{element}, target :: {name}(:)")
            } else {
                format!("{element}, target :: {name}({})", object.length())
            }
        }
        Argument::Scalar {
            parameter,
            by_value,
            ..
        } => {
            let attribute = if *by_value { ", value" } else { "" };
            format!("integer{attribute} :: {}", name_of(parameter))
        }
    }
}

fn type_of(element: Element) -> String {
    match element {
        Element::F32 | Element::F64 => format!("real({})", element.bytes()),
        _ => format!("integer({})", element.bytes()),
    }
}
