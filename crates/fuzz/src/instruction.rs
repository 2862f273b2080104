//! The instruction decoder and disassembler, for every instruction set.

use gcn_interp::{Arch, DecodeError, WaveSize, decode_for};

pub fn check(input: &[u8]) {
    let (words, _) = input.as_chunks();
    let words: Vec<_> = words.iter().copied().map(u32::from_le_bytes).collect();
    for arch in Arch::DISTINCT {
        // Only waves of 32 have every encoding.
        let size = if arch.features().is_rdna() {
            WaveSize::Wave32
        } else {
            WaveSize::Wave64
        };
        let mut rest = &words[..];
        loop {
            let length = match decode_for(arch, size, rest) {
                Ok(instruction) => {
                    let own = instruction.words();
                    assert!(rest.starts_with(own));
                    // What follows an instruction has no say in it.
                    let alone =
                        decode_for(arch, size, own).expect("it needs more than its own words");
                    assert_eq!(alone.to_string(), instruction.to_string());
                    own.len()
                }
                Err(DecodeError::Illegal { length, .. }) => length,
                Err(DecodeError::Truncated) => {
                    assert!(rest.len() < 3);
                    break;
                }
            };
            assert!((1..=3).contains(&length));
            rest = &rest[length..];
        }
    }
}
