//! Valid programs that a compiler refuses, or lowers so that no plugin can make them right.
//!
//! `docs/differential.md` lists the same shapes.

use super::memory::Memory;
use super::order::Operations;
use super::{Outcome, Violation};
use crate::model::{
    Api, Construct, Dialect, Language, Map, MapKind, Mode, Region, Release, Role, Shape, Spelling,
    Transfer, View,
};

/// What has a clause.
#[derive(Clone, Copy)]
pub enum Site<'a> {
    Region(&'a Region),
    Data,
    Transfer(Transfer),
    /// An `enter data` that is a task with a predecessor.
    DependentEnter,
}

/// Whether the compiler mishandles this item of a clause, given what is mapped before it.
pub fn is_mishandled(
    dialect: Dialect,
    release: Release,
    site: Site,
    map: &Map,
    memory: &Memory,
) -> bool {
    let object = &map.section.object;
    let is_member = object.shape == Shape::Structure && !map.section.is_whole();
    let has_bounds = map.spelling == Spelling::Bounds;
    let is_dummy = map.view != View::Declared;
    let has_descriptor = !is_dummy && !object.is_direct();
    match (dialect.api, dialect.language, release, site) {
        (Api::OpenAcc, _, _, Site::Region(region)) if map.kind == MapKind::Firstprivate => {
            let Construct { outer, inner } = region.construct;
            let has_workers =
                inner.unwrap_or(outer).contains("worker") && region.threads != Some(1);
            // It is mapped like `copyin`, so the region gets the device's copy and not the host's.
            // And an aggregate is copied to the stack of each gang's first worker alone.
            memory.mapped(object).is_some() || has_workers && object.shape != Shape::Scalar
        }
        // `kernels` maps a scalar by force, which libgomp refuses if it is present. And the host
        // takes the result from a temporary as soon as the construct is queued.
        (Api::OpenAcc, _, _, Site::Region(region)) if object.shape == Shape::Scalar => {
            let is_queued_result = region.timing.mode != Mode::Synchronous
                && region.assignment.target.object.id == object.id;
            region.construct.outer.starts_with("kernels")
                && map.spelling == Spelling::Implicit
                && (memory.mapped(object).is_some() || is_queued_result)
        }
        // The member's first bytes are taken for a pointer.
        (Api::OpenAcc, Language::Fortran, _, _) if is_member => has_bounds,
        // The descriptor stays mapped, with the address of the data that has gone.
        (Api::OpenAcc, Language::Fortran, Release::Gcc16, Site::Transfer(Transfer::Exit)) => {
            has_descriptor && !has_bounds && map.kind == MapKind::Alloc
        }
        // As a task that had to wait, it leaves the host's address in the device's descriptor.
        (Api::OpenMp, Language::Fortran, _, Site::DependentEnter) if has_descriptor => true,
        // It maps a pointer too, which `exit data` leaves behind.
        (
            Api::OpenMp,
            Language::Fortran,
            Release::Gcc12,
            Site::Transfer(Transfer::Enter) | Site::DependentEnter,
        ) => object.shape == Shape::Array && !has_descriptor && (is_dummy || has_bounds),
        (Api::OpenMp, language, Release::Gcc12, Site::Region(region)) => {
            // The host's vectors set the size of its partial results, and the GPU's overrun that.
            let overruns = region.construct.outer.ends_with("simd")
                && region.assignment.operator.is_reduction();
            // libgomp reads the section's pointer when the task starts, perhaps from a dead frame.
            let has_fleeting_pointer = language == Language::Fortran
                && region.timing.mode == Mode::Deferred
                && region.construct.outer == "target"
                && has_bounds
                && !has_descriptor
                && !is_dummy;
            overruns || has_fleeting_pointer
        }
        // A syntax error.
        (Api::OpenMp, Language::Fortran, Release::Gcc12, Site::Transfer(Transfer::Update)) => {
            is_member
        }
        _ => false,
    }
}

/// gfortran drops `depend` from a combined target construct, so libgomp launches that region at
/// once, and nothing waits for it. A plugin can restore the order among the launches and copies
/// that it is given in order, but it has no say in when libgomp maps and unmaps a task's data.
#[derive(Clone, Default)]
pub struct DroppedDependences {
    /// The tasks whose dependences libgomp never sees.
    dropped: Operations,
    /// Regions that reach the plugin as soon as they are met, and that others may run behind.
    prompt: Operations,
    /// Those of them whose data was all present.
    resident: Operations,
    /// A region that the plugin has waited for, but whose mappings libgomp still holds.
    unreleased: Option<usize>,
}

impl DroppedDependences {
    /// Admits operation `id`, which has to follow `predecessors`. Host work has no site.
    pub fn admit(
        &mut self,
        id: usize,
        mode: Mode,
        site: Option<Site>,
        predecessors: &Operations,
        memory: &Memory,
    ) -> Outcome {
        let (is_dropped, maps) = match site {
            Some(Site::Region(region)) => (region.construct.outer != "target", Some(&region.maps)),
            _ => (false, None),
        };
        let all_maps = |holds: &dyn Fn(&Map) -> bool| {
            let holds = |map: &Map| map.kind == MapKind::Firstprivate || !map.always && holds(map);
            maps.is_some_and(|maps| maps.iter().all(holds))
        };
        let is_present = |map: &Map| memory.mapped(&map.section.object).is_some();
        let can_chain = all_maps(&|map| is_present(map) || is_symmetric(map));

        if let Some(last) = predecessors.maximum()
            && (is_dropped || !predecessors.is_disjoint(&self.dropped))
        {
            let is_update = matches!(site, Some(Site::Transfer(Transfer::Update)));
            let is_mended = if mode == Mode::Synchronous {
                self.unreleased = Some(last);
                (is_update || all_maps(&|_| true)) && predecessors.is_subset(&self.resident)
            } else {
                can_chain && predecessors.is_subset(&self.prompt)
            };
            if !is_mended {
                return Err(Violation::DroppedDependence(last));
            }
        }
        if is_dropped {
            self.dropped.grow_and_insert(id);
        }
        if can_chain && (is_dropped || predecessors.is_subset(&self.dropped)) {
            self.prompt.grow_and_insert(id);
            if all_maps(&is_present) {
                self.resident.grow_and_insert(id);
            }
        }
        Ok(())
    }

    /// Data must not be unmapped, nor a procedure end, while libgomp holds such mappings.
    pub fn require_released(&self) -> Outcome {
        (self.unreleased).map_or(Ok(()), |region| Err(Violation::DroppedDependence(region)))
    }

    /// After a `taskwait`.
    pub fn release(&mut self) {
        self.unreleased = None;
    }
}

/// Regions in flight share a mapping: the first uploads it, and the last downloads it.
fn is_symmetric(map: &Map) -> bool {
    let is_workspace = map.section.object.role == Role::Workspace;
    (map.kind == MapKind::ToFrom || is_workspace) && map.section.is_whole()
}
