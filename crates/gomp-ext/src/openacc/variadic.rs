//! Wraps functions whose arguments vary in number. None of those is a floating-point number.

use crate::caller::Caller;

pub type Function = unsafe extern "C" fn();

/// The stack as a stub leaves it: the registers that it saved, then the caller's own words.
#[repr(C)]
pub struct Arguments {
    _vector_count: usize,
    /// The sixth comes first.
    registers: [usize; 6],
    pub caller: Caller,
    /// The seventh and later ones go on from here.
    pub on_stack: [usize; 0],
}

impl Arguments {
    pub fn first_six(&self) -> [usize; 6] {
        let mut words = self.registers;
        words.reverse();
        words
    }

    /// Changes one of the first six, counting from zero.
    pub fn replace(&mut self, index: usize, word: usize) {
        self.registers[5 - index] = word;
    }
}

/// Exports a function that shows its [`Arguments`] to `$handler`. That returns a function to jump
/// to with the stack and the registers as they were, or `None` if it has made the call itself.
macro_rules! export_variadic {
    ($name:ident, $handler:expr) => {
        /// # Safety
        /// As for libgomp's function of this name.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name() {
            unsafe extern "C" fn handle(arguments: *mut Arguments) -> Option<Function> {
                let handler: unsafe fn(*mut Arguments, &'static Libgomp, Function) -> _ = $handler;
                // SAFETY: the stub has filled the record, on the stack of a valid call of this
                // function, which is what its handler asks for.
                unsafe {
                    let libgomp = Libgomp::of((*arguments).caller);
                    let function = libgomp.functions.$name;
                    let function = function.unwrap_or_else(|| missing(stringify!($name)));
                    handler(arguments, libgomp, function)
                }
            }
            std::arch::naked_asm!(
                ".cfi_startproc",
                $crate::caller::push_arguments!(),
                "mov rdi, rsp",
                "call {handle}",
                "mov r11, rax",
                $crate::caller::pop_arguments!(),
                "test r11, r11",
                "jz 2f",
                "jmp r11",
                "2: ret",
                ".cfi_endproc",
                handle = sym handle,
            )
        }
    };
}
pub(super) use export_variadic;

/// Calls `function` with `arguments`, of which `on_stack` lie on the stack.
///
/// # Safety
/// There are that many, and they suit `function`.
#[unsafe(naked)]
pub unsafe extern "C" fn forward(arguments: *const Arguments, on_stack: usize, function: Function) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov r11, rdx",
        // The stack must be aligned to 16 bytes at the call.
        "test rsi, 1",
        "jz 3f",
        "push 0",
        "jmp 3f",
        "2: push qword ptr [rdi + 64 + 8 * rsi]",
        "3: sub rsi, 1",
        "jae 2b",
        "mov rax, [rdi]",
        "mov r9, [rdi + 8]",
        "mov r8, [rdi + 16]",
        "mov rcx, [rdi + 24]",
        "mov rdx, [rdi + 32]",
        "mov rsi, [rdi + 40]",
        "mov rdi, [rdi + 48]",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}
