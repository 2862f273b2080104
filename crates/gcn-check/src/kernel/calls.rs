//! What a team's calls and returns mean: allocations, parallel regions and tasks.

use gcn_interp::WaveState;

use super::abi;
use super::areas::Area;
use super::heap;
use super::request::Request;
use super::tasks::Dependences;
use super::team::Team;
use super::thread::{Purpose, Scrutiny};
use crate::event::Storage;
use crate::machine::Gpu;
use crate::role::{Role, TaskRoutine};
use crate::shadow::Object;

impl Team {
    pub(super) fn call(&mut self, gpu: &dyn Gpu, wave: WaveState<'_>, target: u64, link: u64) {
        let role = self.launch.program.role(target);
        // A kernel starts with a call, while its frame is the only one.
        if wave.index == 0 && self.stack.is_none() {
            self.stack = Some(wave.scalar_pair(abi::FRAME_POINTER));
        }
        let caller = self.threads[wave.index].current().scrutiny;
        let purpose = match (caller, role) {
            (Scrutiny::Allocator, _) => None,
            (_, Role::Allocator(allocator)) => {
                Request::read(&self.launch, wave, (allocator, target)).map(Purpose::Allocation)
            }
            (Scrutiny::User, Role::Fork) => self.fork(gpu, wave),
            (Scrutiny::User, Role::Dispenser { has_chunks: true }) => Some(Purpose::Chunk),
            (Scrutiny::User, Role::Task(routine)) => self.call_task_routine(gpu, wave, routine),
            (Scrutiny::Runtime, Role::User) => self.call_back(wave.index, target),
            (_, Role::ReverseOffload) => {
                self.launch.exempt();
                None
            }
            _ => None,
        };
        let thread = &mut self.threads[wave.index];
        thread.call(role, wave.pc, link).purpose = purpose.map(Box::new);
        heap::begin(&self.launch, (self.id, wave), thread);
    }

    /// Returns whether another wave should have a turn.
    pub(super) fn jump(&mut self, wave: WaveState<'_>, target: u64) -> bool {
        let thread = &mut self.threads[wave.index];
        if thread.calls.len() == 1 || thread.current().link != target {
            return false;
        }
        heap::end(&self.launch, (self.id, wave), thread);
        let call = thread.calls.pop().expect("it has a caller");
        let takes_turns = matches!(call.purpose.as_deref(), Some(Purpose::Chunk));
        match call.purpose.map(|it| *it) {
            Some(Purpose::Region) => self.areas.shared_stack = None,
            Some(Purpose::Creation { before, .. }) => {
                before.into_iter().for_each(|it| _ = thread.switch_to(it));
            }
            Some(Purpose::Capture { function }) => {
                (self.tasks).create(function, Dependences::default(), &thread.snapshot());
            }
            Some(Purpose::Task { function, outer }) => {
                let past = thread.snapshot();
                self.tasks.end(function, &past);
                outer.into_iter().for_each(|it| _ = thread.switch_to(it));
                thread.learn(&past);
            }
            Some(Purpose::Loop { .. } | Purpose::Wait) => {
                self.tasks.ended().for_each(|it| thread.learn(it));
            }
            Some(Purpose::Allocation(_) | Purpose::Chunk) | None => {}
        }
        takes_turns
    }

    /// The first thread's frames so far are shared, if it is starting an outermost region.
    fn fork(&mut self, gpu: &dyn Gpu, wave: WaveState<'_>) -> Option<Purpose> {
        if wave.index != 0 || self.threads[0].current().regions > 0 {
            return None;
        }
        self.is_parallel = false;
        let range = self.stack?..wave.scalar_pair(abi::STACK_POINTER);
        if range.is_empty() || gpu.extent(range.start)?.end < range.end {
            return None;
        }
        let maker = (&self.launch.program, wave.pc);
        let object = Object::on_device(range.clone(), Storage::Stack, true, maker);
        self.areas.shared_stack = Some(Area::new(range, Some(object)));
        Some(Purpose::Region)
    }

    fn call_task_routine(
        &mut self,
        gpu: &dyn Gpu,
        wave: WaveState<'_>,
        routine: TaskRoutine,
    ) -> Option<Purpose> {
        let (thread, function) = (&mut self.threads[wave.index], abi::argument(wave, 0));
        match routine {
            TaskRoutine::Create => {
                let (dependences, past) = (Dependences::of_call(gpu, wave), thread.snapshot());
                self.tasks.create(function, dependences, &past);
                let before = Some(past);
                Some(Purpose::Creation { function, before })
            }
            TaskRoutine::Loop => {
                (self.tasks).create(function, Dependences::default(), &thread.snapshot());
                Some(Purpose::Loop { function })
            }
            TaskRoutine::Wait => Some(Purpose::Wait),
            TaskRoutine::Fulfil => {
                self.tasks.fulfil(&thread.snapshot());
                None
            }
            TaskRoutine::Link => {
                self.tasks.link_all();
                None
            }
            TaskRoutine::ThreadNumber => {
                thread.bind_tasks();
                None
            }
        }
    }

    /// libgomp calls a region, a task, or the function that copies a new task's variables.
    fn call_back(&mut self, wave: usize, target: u64) -> Option<Purpose> {
        self.is_parallel |= wave != 0;
        let thread = &mut self.threads[wave];
        // The first thread has started the outermost region, and any other has a team of one.
        let has_company = self.is_parallel && thread.current().regions == u32::from(wave == 0);
        let creating = match thread.current_purpose() {
            Some(Purpose::Creation { function, before }) => {
                *before = None;
                Some(*function)
            }
            Some(Purpose::Loop { function }) => Some(*function),
            _ => None,
        };
        if let Some(function) = creating.filter(|&it| it != target) {
            return Some(Purpose::Capture { function });
        }
        let past = self.tasks.start(target)?;
        let outer = match has_company && creating.is_none() {
            true => Some(thread.start_task(past)),
            false => {
                thread.learn(&past);
                None
            }
        };
        let function = target;
        Some(Purpose::Task { function, outer })
    }
}
