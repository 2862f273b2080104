//! The instruction decoder and disassembler, for every GPU model.

use gcn_interp::{Arch, DecodeError, decode};

pub fn check(input: &[u8]) {
    let (words, _) = input.as_chunks();
    let words: Vec<_> = words.iter().copied().map(u32::from_le_bytes).collect();
    for arch in Arch::ALL {
        let mut rest = &words[..];
        loop {
            let length = match decode(arch, rest) {
                Ok(instruction) => {
                    let own = instruction.words();
                    assert!(rest.starts_with(own));
                    // What follows an instruction has no say in it.
                    let alone = decode(arch, own).expect("it needs more than its own words");
                    assert_eq!(alone.to_string(), instruction.to_string());
                    own.len()
                }
                Err(DecodeError::Illegal { length, .. }) => length,
                Err(DecodeError::Truncated) => {
                    assert!(rest.len() < 2);
                    break;
                }
            };
            assert!((1..=2).contains(&length));
            rest = &rest[length..];
        }
    }
}
