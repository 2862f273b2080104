//! Making objects, and choosing among those in sight.

use std::rc::Rc;

use super::{Generator, Visible};
use crate::model::{Element, Holder, Language, Object, Part, Role, Section, Shape, Storage, View};

/// Sizes at which the plugin changes how it copies: for queued sources, and for staging.
const SMALL_COPY_BYTES: usize = 4 << 10;
const STAGING_BYTES: usize = 256 << 10;
/// Fifty of these exceed the little VRAM that their program is given.
const WORKSPACE_BYTES: usize = 16 << 20;

const ELEMENTS: [Element; 8] = {
    use Element::{F32, F64, I8, I16, I32, I64};
    [I8, I16, I32, I32, I64, F32, F64, F64]
};

impl Generator {
    pub(super) fn main_objects(&mut self) -> Vec<Rc<Object>> {
        let mut objects = Vec::new();
        for index in 0..self.rng.usize(4..=7) {
            let storage = self.one_of(&[Storage::Global, Storage::Global, Storage::Stack]);
            let shape = match index {
                0 | 1 => Shape::Array,
                2 => Shape::Scalar,
                _ => self.shape(),
            };
            objects.push(Rc::new(self.object(shape, storage)));
        }
        if self.is_openacc() && self.dialect.language == Language::C && self.chance(20) {
            objects.extend(self.aliased_pair());
        }
        if self.style.has_workspace {
            objects.push(Rc::new(self.workspace()));
        }
        objects
    }

    pub(super) fn local_objects(&mut self, at_least: usize) -> Vec<Rc<Object>> {
        let count = self.rng.usize(at_least..=2);
        let local = |_| {
            let storage = self.one_of(&[Storage::Stack, Storage::Stack, Storage::Static]);
            let shape = self.shape();
            Rc::new(self.object(shape, storage))
        };
        (0..count).map(local).collect()
    }

    pub(super) fn parameter(&mut self) -> Rc<Object> {
        let (element, length) = (Element::I32, 1);
        Rc::new(Object {
            parts: vec![Part { element, length }],
            role: Role::Parameter,
            ..self.object(Shape::Scalar, Storage::Stack)
        })
    }

    fn shape(&mut self) -> Shape {
        use Shape::{Array, Scalar, Structure};
        self.one_of(&[Scalar, Scalar, Array, Array, Array, Structure])
    }

    pub(super) fn object(&mut self, shape: Shape, storage: Storage) -> Object {
        let element = self.one_of(&ELEMENTS);
        let parts = match shape {
            Shape::Scalar => vec![Part { element, length: 1 }],
            Shape::Array => self.array_parts(element),
            Shape::Structure => (0..self.rng.usize(2..=3)).map(|_| self.member()).collect(),
        };
        let holder = match shape {
            Shape::Array if self.chance(30) => Holder::Allocatable,
            Shape::Array if self.chance(15) => Holder::Pointer,
            _ => Holder::Direct,
        };
        Object {
            id: self.new_id(),
            shape,
            parts,
            storage,
            holder,
            role: Role::Data,
            is_passable: shape == Shape::Array && storage != Storage::Global && self.chance(70),
        }
    }

    fn member(&mut self) -> Part {
        let element = self.one_of(&ELEMENTS);
        let length = self.length(element);
        Part { element, length }
    }

    fn length(&mut self, element: Element) -> usize {
        let small_copy = SMALL_COPY_BYTES / element.bytes();
        let staging = STAGING_BYTES / element.bytes();
        match self.rng.u8(..20) {
            0 => 1,
            1..=2 => self.rng.usize(2..=4),
            3..=9 => self.rng.usize(5..=70),
            10..=12 => self.rng.usize(71..=300),
            13 => self.rng.usize(small_copy - 1..=small_copy + 1),
            14..=17 => self.rng.usize(small_copy..=2 * small_copy),
            18 => self.rng.usize(staging - 1..=staging + 1),
            _ => self.rng.usize(staging..=2 * staging),
        }
    }

    fn array_parts(&mut self, element: Element) -> Vec<Part> {
        let length = self.length(element);
        let mut cuts = vec![0, length];
        cuts.extend((0..self.rng.usize(..=2)).map(|_| self.rng.usize(..length)));
        cuts.sort_unstable();
        cuts.dedup();
        let lengths = cuts.windows(2).map(|cut| cut[1] - cut[0]);
        lengths.map(|length| Part { element, length }).collect()
    }

    fn aliased_pair(&mut self) -> [Rc<Object>; 2] {
        let original = Rc::new(Object {
            holder: Holder::SharedPages,
            ..self.object(Shape::Array, Storage::Global)
        });
        let alias = Rc::new(Object {
            parts: original.parts.clone(),
            holder: Holder::Alias(Rc::clone(&original)),
            ..self.object(Shape::Array, Storage::Global)
        });
        [original, alias]
    }

    fn workspace(&mut self) -> Object {
        let element = Element::F64;
        let length = WORKSPACE_BYTES / element.bytes();
        Object {
            parts: vec![Part { element, length }],
            holder: Holder::Allocatable,
            role: Role::Workspace,
            ..self.object(Shape::Array, Storage::Global)
        }
    }

    /// A visible object that `is_wanted`. The innermost are likelier.
    pub(super) fn choose(&mut self, is_wanted: impl Fn(&Object) -> bool) -> Option<Rc<Object>> {
        let visible = self.visible.iter().map(|visible| &visible.object);
        let candidates: Vec<_> = visible.filter(|object| is_wanted(object)).collect();
        let count = Some(candidates.len()).filter(|&count| count > 0)?;
        let index = self.rng.usize(..count).max(self.rng.usize(..count));
        Some(Rc::clone(candidates[index]))
    }

    /// The visible objects that statements may map and change.
    pub(super) fn data_objects(&self) -> Vec<Rc<Object>> {
        let objects = self.visible.iter().map(|visible| &visible.object);
        let data = objects.filter(|object| object.role == Role::Data);
        data.cloned().collect()
    }

    pub(super) fn show(&mut self, object: &Rc<Object>, view: View) {
        let object = Rc::clone(object);
        self.visible.push(Visible { object, view });
    }

    /// Whether the object's name stands for its data, and not for a pointer or a descriptor.
    pub(super) fn is_plain(&self, object: &Object) -> bool {
        object.is_direct() && self.view_of(object) == View::Declared
    }

    pub(super) fn view_of(&self, object: &Object) -> View {
        let mut all = self.visible.iter();
        let visible = all.find(|visible| visible.object.id == object.id);
        visible.map_or(View::Declared, |visible| visible.view)
    }

    /// All of `object` that a construct could map now: what is present, if anything is.
    pub(super) fn mappable(&self, object: &Rc<Object>) -> Section {
        (self.machine.mapped(object)).map_or_else(|| object.whole(), |parts| object.section(parts))
    }

    /// A section within `outer` that has a single element type.
    pub(super) fn operand_in(&mut self, outer: &Section) -> Section {
        let start = self.rng.usize(outer.parts.clone());
        let parts = match outer.object.shape {
            Shape::Structure => start..start + 1,
            _ if self.chance(60) => outer.parts.clone(),
            _ => start..self.rng.usize(start..outer.parts.end) + 1,
        };
        outer.object.section(parts)
    }

    /// A section within `outer` that one item of a clause can name.
    pub(super) fn section_in(&mut self, outer: &Section) -> Section {
        if self.chance(60) {
            outer.clone()
        } else {
            self.operand_in(outer)
        }
    }
}
