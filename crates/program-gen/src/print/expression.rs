//! Expressions, which differ little between the languages.

use super::{CHECKSUM_MODULUS, name_of};
use crate::model::{
    Argument, Assignment, Element, Language, Map, Object, Operator, Section, Shape, Spelling,
};

/// The array, member or scalar that holds a section.
fn variable(language: Language, section: &Section) -> String {
    let name = name_of(&section.object);
    match (section.object.shape, language) {
        (Shape::Structure, _) if section.is_whole() => name,
        (Shape::Structure, Language::C) => format!("{name}.m{}", section.parts.start),
        (Shape::Structure, Language::Fortran) => format!("{name}%m{}", section.parts.start),
        _ => name,
    }
}

/// The element at `index` within a section, counting from 0.
pub fn element(language: Language, section: &Section, index: Option<&str>) -> String {
    let variable = variable(language, section);
    let first = section.offset() + usize::from(language == Language::Fortran);
    let subscript = match index {
        None => first.to_string(),
        Some(index) if first == 0 => index.to_owned(),
        Some(index) => format!("{index} + {first}"),
    };
    match (section.object.shape, language) {
        (Shape::Scalar, _) => variable,
        (_, Language::C) => format!("{variable}[{subscript}]"),
        (_, Language::Fortran) => format!("{variable}({subscript})"),
    }
}

/// An item of a data clause.
pub fn item(language: Language, map: &Map) -> String {
    let variable = variable(language, &map.section);
    let (offset, length) = (map.section.offset(), map.section.length());
    match (map.spelling, language) {
        (Spelling::Implicit | Spelling::Name, _) => variable,
        (Spelling::Bounds, Language::C) => format!("{variable}[{offset}:{length}]"),
        (Spelling::Bounds, Language::Fortran) => {
            format!("{variable}({}:{})", offset + 1, offset + length)
        }
    }
}

/// An item of a `depend` clause. An array's first element has one address in every procedure.
pub fn dependence_item(language: Language, object: &Object) -> String {
    let name = name_of(object);
    match (object.shape, language) {
        (Shape::Array, Language::C) => format!("{name}[0]"),
        (Shape::Array, Language::Fortran) => format!("{name}(1)"),
        _ => name,
    }
}

/// What a call passes, with commas between.
pub fn arguments(arguments: &[Argument]) -> String {
    Vec::from_iter(arguments.iter().map(argument)).join(", ")
}

fn argument(argument: &Argument) -> String {
    match argument {
        Argument::Array { object, .. } => name_of(object),
        Argument::Scalar {
            source, constant, ..
        } => match source {
            Some(source) => format!("{} + {constant}", name_of(source)),
            None => constant.to_string(),
        },
    }
}

/// The assignments of one iteration, whose number is in the variable `index`.
pub fn iteration(language: Language, assignment: &Assignment, index: Option<&str>) -> Vec<String> {
    let at = |section: &Section| {
        let spread = index.and_then(|index| spread(language, section, assignment.trips, index));
        element(language, section, spread.as_deref())
    };
    let value_of = |section: &Section| integer(language, section.element(), &at(section));

    let mut terms: Vec<_> = (assignment.sources.iter().zip(1..))
        .map(|(source, factor)| match factor {
            1 => value_of(source),
            _ => format!("{factor} * {}", value_of(source)),
        })
        .collect();
    terms.extend(index.filter(|_| assignment.adds_index).map(String::from));
    terms.push(assignment.constant.to_string());
    let mut sum = terms.join(" + ");

    let mut lines = Vec::new();
    if let Some(workspace) = &assignment.workspace {
        lines.push(format!("{} = {sum}", at(workspace)));
        sum = value_of(workspace);
    }
    let target = at(&assignment.target);
    let kind = assignment.target.element();
    let modulus = if kind == Element::I8 { 113 } else { 10_007 };
    let value = match assignment.operator {
        Operator::Replace => remainder(language, &sum, modulus),
        Operator::Mix => {
            let mixed = format!("3 * {} + {sum}", value_of(&assignment.target));
            remainder(language, &mixed, modulus)
        }
        Operator::Sum => format!("{target} + {}", remainder(language, &sum, 13)),
        Operator::Max => {
            let value = remainder(language, &sum, modulus);
            match (language, kind) {
                (Language::C, _) => format!("{value} > {target} ? {value} : {target}"),
                (_, Element::F32 | Element::F64) => {
                    format!("max({target}, real({value}, {}))", kind.bytes())
                }
                _ => format!("max({target}, int({value}, {}))", kind.bytes()),
            }
        }
    };
    lines.push(format!("{target} = {value}"));
    lines
}

/// The assignment that folds the element at `index` into a checksum.
pub fn fold(language: Language, section: &Section, slot: usize, index: Option<&str>) -> String {
    let sum = match language {
        Language::C => format!("sums[{slot}]"),
        Language::Fortran => format!("sums({slot})"),
    };
    let value = element(language, section, index);
    let value = format!(
        "31 * {sum} + {} + 1",
        integer(language, section.element(), &value)
    );
    let value = match language {
        Language::C => remainder(language, &value, CHECKSUM_MODULUS),
        Language::Fortran => format!("mod({value}, {CHECKSUM_MODULUS}_8)"),
    };
    format!("{sum} = {value}")
}

/// An index that spreads the trips over the section, or none for its first element. It takes no
/// element twice unless there are too few.
fn spread(language: Language, section: &Section, trips: usize, index: &str) -> Option<String> {
    let length = section.length();
    if length == 1 {
        return None;
    }
    Some(match (length - 1) / (trips - 1).max(1) {
        0 => remainder(language, index, length),
        1 => index.to_owned(),
        stride => format!("{stride} * {index}"),
    })
}

fn integer(language: Language, element: Element, value: &str) -> String {
    match (element, language) {
        (Element::I32, _) => value.to_owned(),
        (_, Language::C) => format!("(int) {value}"),
        (_, Language::Fortran) => format!("int({value})"),
    }
}

fn remainder(language: Language, dividend: &str, divisor: impl std::fmt::Display) -> String {
    match language {
        Language::C => format!("({dividend}) % {divisor}"),
        Language::Fortran => format!("mod({dividend}, {divisor})"),
    }
}
