//! Source text for a program.
//!
//! A file is a whole program, unless [`BUNDLED`] is defined. Then it defines only the function
//! `void NAME (void)`, so that many programs can share the cost of one link.

mod c;
mod directive;
mod expression;
mod fortran;

use crate::model::{Language, Object, Procedure, Program, Role, Shape, Statement};

/// The macro that leaves out a program's `main`.
pub const BUNDLED: &str = "BUNDLED";

/// Checksums are taken modulo this prime.
const CHECKSUM_MODULUS: u32 = 1_000_000_007;

/// Goes around each host team. After a `nowait` construct outside any, libgomp frees an outermost
/// team that its threads still use.
const OUTER_TEAM: &str = "parallel num_threads(1)";

/// `name` is an identifier that no other program of the same executable has.
pub fn source(program: &Program, name: &str) -> String {
    match program.dialect.language {
        Language::C => c::source(program, name),
        Language::Fortran => fortran::source(program, name),
    }
}

/// A C program that runs the bundled program that its argument names.
pub fn bundle_main(names: &[String]) -> String {
    let mut text = Text::default();
    text.line("#include <string.h>");
    text.open("int main(int argc, char **argv) {");
    for name in names {
        text.line(format!("void {name}(void);"));
        text.line(format!(
            "if (argc == 2 && strcmp(argv[1], \"{name}\") == 0) return {name}(), 0;"
        ));
    }
    text.line("return 2;");
    text.close("}");
    text.lines
}

/// Indented lines.
#[derive(Default)]
struct Text {
    lines: String,
    depth: usize,
}

impl Text {
    fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        if !line.is_empty() && !line.starts_with('#') || line.starts_with("#pragma") {
            self.lines.push_str(&"  ".repeat(self.depth));
        }
        self.lines.push_str(line);
        self.lines.push('\n');
    }

    fn open(&mut self, line: impl AsRef<str>) {
        self.line(line);
        self.depth += 1;
    }

    fn close(&mut self, line: impl AsRef<str>) {
        self.depth -= 1;
        self.line(line);
    }
}

fn name_of(object: &Object) -> String {
    let letter = match (object.role, object.shape) {
        (Role::Parameter, _) => 'n',
        (Role::Workspace, _) => 'w',
        (Role::Data, Shape::Scalar) => 'x',
        (Role::Data, Shape::Array) => 'a',
        (Role::Data, Shape::Structure) => 's',
    };
    format!("{letter}{}", object.id)
}

/// The statements of one procedure, at every depth.
fn statements_in(body: &[Statement]) -> Vec<&Statement> {
    let with_inner = |statement| [vec![statement], statements_in(Statement::body(statement))];
    body.iter().flat_map(with_inner).flatten().collect()
}

/// The procedures that `body` reaches, each after those that it calls.
fn procedures_in(body: &[Statement]) -> Vec<&Procedure> {
    let mut found = Vec::new();
    for procedure in statements_in(body).into_iter().flat_map(Statement::callees) {
        found.extend(procedures_in(&procedure.scope.body));
        found.push(procedure);
    }
    found
}

/// The program's structures, each of which has a type of its own.
fn structures_in(program: &Program) -> Vec<&Object> {
    let procedures = procedures_in(&program.main.body).into_iter();
    let mut scopes: Vec<_> = procedures.map(|procedure| &procedure.scope).collect();
    scopes.push(&program.main);
    for scope in scopes.clone() {
        for statement in statements_in(&scope.body) {
            if let Statement::Block(block) = statement {
                scopes.push(block);
            }
        }
    }
    let objects = scopes.into_iter().flat_map(|scope| &scope.objects);
    let structures = objects.filter(|object| object.shape == Shape::Structure);
    structures.map(AsRef::as_ref).collect()
}
