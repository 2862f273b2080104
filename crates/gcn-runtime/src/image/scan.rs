//! Reads one function's stack frame and references from its machine code.
//!
//! GCC keeps the stack pointer in `s[16:17]`, and reaches other symbols by adding a constant to the
//! program counter. The few scalar instructions involved are encoded alike from gfx9 to gfx11, so
//! they are matched word by word, without a full decoder. Other data can look like them only by
//! rare chance, and then the estimate errs on the safe side.

const FRAME_POINTER: u32 = 14;
const STACK_POINTER: u32 = 16;
const LINK_REGISTER: u32 = 18;
const FIRST_CONSTANT: u32 = 128;
const LARGEST_CONSTANT: u32 = 192;
const LITERAL: u32 = 255;

/// `s_mov_b32` and `s_mov_b64`, on gfx9 and gfx11, then on gfx10.
const MOVE_OPCODES: [u32; 4] = [0, 1, 3, 4];
/// `s_swappc_b64` on gfx9, gfx10 and gfx11.
const CALL_OPCODES: [u32; 3] = [0x1e, 0x21, 0x49];
/// `v_readlane_b32 s16, ...` on gfx9, then on gfx10 and gfx11.
const READ_LANE_INTO_STACK_POINTER: [u32; 2] = [0xd289_0010, 0xd760_0010];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Scan {
    /// Bytes that it adds to the stack pointer.
    pub frame: usize,
    /// It also moves the stack pointer by amounts that are known only when it runs.
    pub allocates_dynamically: bool,
    /// It calls an address that it did not compute itself.
    pub calls_indirectly: bool,
    pub references: Vec<Reference>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Reference {
    pub target: usize,
    /// False if the address is only passed on or stored.
    pub called: bool,
}

enum Instruction {
    /// `s_add_u32`
    Add {
        to: u32,
        left: u32,
        right: u32,
    },
    /// Any SOP1 instruction.
    Unary {
        opcode: u32,
        to: u32,
        from: u32,
    },
    Other,
}

fn classify(word: u32) -> Instruction {
    let (to, second, first) = (word >> 16 & 0x7f, word >> 8 & 0xff, word & 0xff);
    match word >> 23 {
        0x100 => Instruction::Add {
            to,
            left: first,
            right: second,
        },
        0x17d => Instruction::Unary {
            opcode: second,
            to,
            from: first,
        },
        _ => Instruction::Other,
    }
}

/// Scans the function at `address`.
pub fn scan(code: &[u8], address: usize) -> Scan {
    let words = code.as_chunks().0;
    let word = |index: usize| words.get(index).map_or(0, |&word| u32::from_le_bytes(word));
    let mut result = Scan::default();
    // Sets of scalar registers, one bit each.
    let (mut computed, mut called) = (0_u128, 0_u128);
    let mut targets = Vec::new();

    for index in 0..words.len() {
        match classify(word(index)) {
            Instruction::Add {
                to: STACK_POINTER,
                left,
                right,
            } => match (left, right) {
                (STACK_POINTER | FRAME_POINTER, LITERAL) => {
                    // Releasing a frame by adding a negative amount does not count.
                    result.frame += usize::try_from(word(index + 1).cast_signed()).unwrap_or(0);
                }
                (STACK_POINTER | FRAME_POINTER, FIRST_CONSTANT..=LARGEST_CONSTANT) => {
                    result.frame += (right - FIRST_CONSTANT) as usize;
                }
                (..FIRST_CONSTANT, _) if right < FIRST_CONSTANT || right == LITERAL => {
                    result.allocates_dynamically = true;
                }
                _ => {}
            },
            Instruction::Add {
                to,
                left,
                right: LITERAL,
            } if to == left => {
                // `s_getpc_b64` has no source, and yields the address of this instruction.
                let previous = classify(word(index.wrapping_sub(1)));
                if matches!(previous, Instruction::Unary { to: pc, from: 0, .. } if pc == to) {
                    let distance = word(index + 1).cast_signed() as isize;
                    targets.push(((address + 4 * index).wrapping_add_signed(distance), to));
                    computed |= 1 << to;
                }
            }
            Instruction::Unary {
                opcode,
                to: LINK_REGISTER,
                from: from @ ..FIRST_CONSTANT,
            } if CALL_OPCODES.contains(&opcode) => {
                called |= 1 << from;
                result.calls_indirectly |= computed & 1 << from == 0;
            }
            Instruction::Unary { opcode, to, from } if MOVE_OPCODES.contains(&opcode) => {
                result.allocates_dynamically |= to == STACK_POINTER && from != FRAME_POINTER;
                computed &= !(1 << to);
            }
            _ => {
                result.allocates_dynamically |= READ_LANE_INTO_STACK_POINTER.contains(&word(index))
            }
        }
    }
    let reference = |(target, register): (usize, u32)| Reference {
        target,
        called: called & 1 << register != 0,
    };
    result.references = targets.into_iter().map(reference).collect();
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan_words(words: &[u32]) -> Scan {
        let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        scan(&code, 0x1000)
    }

    #[test]
    fn frames_are_summed() {
        // s_add_u32 s16, s16, 0xc350; s_add_u32 s16, s14, 32; s_sub_u32 s16, s16, 0xc350
        let found = scan_words(&[0x8010_ff10, 0xc350, 0x8010_a00e, 0x8090_ff10, 0xc350]);
        assert_eq!(
            found,
            Scan {
                frame: 50_032,
                ..Scan::default()
            }
        );
    }

    #[test]
    fn a_computed_stack_pointer_is_dynamic() {
        // s_add_u32 s16, s16, s2; s_mov_b64 s[16:17], s[32:33]; s_mov_b64 s[16:17], s[14:15]
        let dynamic =
            [0x8010_0210, 0xbe90_0120, 0xbe90_010e].map(|w| scan_words(&[w]).allocates_dynamically);
        assert_eq!(dynamic, [true, true, false]);
    }

    #[test]
    fn calls_are_told_from_addresses_and_from_indirect_calls() {
        // s_getpc_b64 s[24:25]; s_add_u32 s24, s24, -0x104; s_swappc_b64 s[18:19], s[24:25]
        let (address, call) = ([0xbe98_1c00, 0x8018_ff18, 0xffff_fefc], 0xbe92_1e18);
        let reference = |called| {
            vec![Reference {
                target: 0xf00,
                called,
            }]
        };
        assert_eq!(scan_words(&address).references, reference(false));
        let direct = scan_words(&[&address[..], &[call]].concat());
        assert_eq!(
            (direct.references, direct.calls_indirectly),
            (reference(true), false)
        );
        assert!(scan_words(&[call]).calls_indirectly);
    }
}
