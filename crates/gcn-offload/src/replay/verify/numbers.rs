//! Compares memory whose types are not known.

use std::fmt;
use std::str::FromStr;

use crate::counted;

const WORD: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Float {
    Single,
    Double,
}

impl Float {
    fn size(self) -> usize {
        match self {
            Self::Single => 4,
            Self::Double => 8,
        }
    }

    /// The number around `offset`, if all of it is there and it is normal or zero. Small integers
    /// and addresses would be subnormal, and small negative ones not numbers.
    fn read(self, bytes: &[u8], offset: usize) -> Option<f64> {
        let bytes = &bytes[offset - offset % self.size()..];
        let (value, is_normal) = match self {
            Self::Single => {
                let value = f32::from_le_bytes(*bytes.first_chunk()?);
                (value.into(), value.is_normal())
            }
            Self::Double => {
                let value = f64::from_le_bytes(*bytes.first_chunk()?);
                (value, value.is_normal())
            }
        };
        (is_normal || value == 0.0).then_some(value)
    }

    fn read_both(self, [recorded, replayed]: [&[u8]; 2], offset: usize) -> Option<(f64, f64)> {
        self.read(recorded, offset).zip(self.read(replayed, offset))
    }
}

/// How far numbers of one type may be from the recorded ones.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance {
    float: Float,
    relative: f64,
    absolute: f64,
}

impl Tolerance {
    fn allows(&self, pair: [&[u8]; 2], offset: usize) -> bool {
        self.float.read_both(pair, offset).is_some_and(|(a, b)| {
            (a - b).abs() <= self.absolute + self.relative * a.abs().max(b.abs())
        })
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (float, bounds) = match text.split_once(':')? {
                ("f32", bounds) => (Float::Single, bounds),
                ("f64", bounds) => (Float::Double, bounds),
                _ => return None,
            };
            let (relative, absolute) = bounds.split_once(':').unwrap_or((bounds, "0"));
            let bound = |text: &str| {
                text.parse()
                    .ok()
                    .filter(|b| (0.0..f64::INFINITY).contains(b))
            };
            Some(Self {
                float,
                relative: bound(relative)?,
                absolute: bound(absolute)?,
            })
        };
        parse().ok_or("expected a type and bounds, such as f32:1e-5 or f64:1e-12:1e-20")
    }
}

/// The first word that differs, and how many do.
#[derive(Debug)]
pub struct Mismatch {
    pub offset: usize,
    words: usize,
    /// Recorded, then replayed.
    values: [u32; 2],
    doubles: Option<(f64, f64)>,
}

/// Adds to `mismatch` the differences of the recorded and the replayed bytes, which lie at `base`
/// in something that is aligned for its numbers. `base` is a multiple of 8.
pub fn compare(
    pair: [&[u8]; 2],
    base: usize,
    tolerances: &[Tolerance],
    mismatch: &mut Option<Mismatch>,
) {
    if pair[0] == pair[1] {
        return;
    }
    for (index, (a, b)) in pair[0].chunks(WORD).zip(pair[1].chunks(WORD)).enumerate() {
        let offset = index * WORD;
        if a == b || tolerances.iter().any(|t| t.allows(pair, offset)) {
            continue;
        }
        let value = |word: &[u8]| {
            word.iter()
                .rfold(0, |high, &byte| high << 8 | u32::from(byte))
        };
        let first = mismatch.get_or_insert_with(|| Mismatch {
            offset: base + offset,
            words: 0,
            values: [a, b].map(value),
            doubles: Float::Double.read_both(pair, offset),
        });
        first.words += 1;
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b] = self.values;
        write!(f, "recorded {a:#010x}, replayed {b:#010x}")?;
        let [a, b] = self.values.map(u32::cast_signed);
        write!(f, "\n  as int32: {a} and {b}")?;
        let [a, b] = self.values.map(f32::from_bits);
        if a.is_normal() || b.is_normal() {
            write!(f, "; as f32: {a:?} and {b:?}")?;
        }
        if let Some((a, b)) = self.doubles {
            write!(
                f,
                "; as f64 at offset {}: {a:?} and {b:?}",
                self.offset / 8 * 8
            )?;
        }
        write!(
            f,
            "\n  {} in all",
            counted(self.words, "differing 32-bit word")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mismatch(recorded: &[u8], replayed: &[u8], tolerance: &[&str]) -> Option<Mismatch> {
        let tolerances: Vec<_> = tolerance.iter().map(|t| t.parse().unwrap()).collect();
        let mut mismatch = None;
        compare([recorded, replayed], 80, &tolerances, &mut mismatch);
        mismatch
    }

    fn doubles_match(a: f64, b: f64, tolerance: &str) -> bool {
        mismatch(&a.to_le_bytes(), &b.to_le_bytes(), &[tolerance]).is_none()
    }

    #[test]
    fn the_first_difference_is_given_with_both_values() {
        let [a, b] = [[1.0, 1.5, 2.0], [1.0, 2.5, 3.0]].map(|v| v.map(f64::to_le_bytes));
        let found = mismatch(a.as_flattened(), b.as_flattened(), &[]).unwrap();
        assert_eq!((found.offset, found.words), (92, 2));
        let text = found.to_string();
        assert!(text.starts_with("recorded 0x3ff80000, replayed 0x40040000"));
        assert!(text.contains("as f64 at offset 88: 1.5 and 2.5"), "{text}");
        assert_eq!(mismatch(b"abcde", b"abcdf", &[]).unwrap().offset, 84);
    }

    #[test]
    fn a_tolerance_holds_for_its_type_and_bounds() {
        assert!(doubles_match(1e10, 1e10 + 1.0, "f64:2e-10"));
        assert!(!doubles_match(1e10, 1e10 + 3.0, "f64:2e-10"));
        assert!(!doubles_match(0.0, 1e-20, "f64:1e-3"));
        assert!(doubles_match(0.0, 1e-20, "f64:0:1e-19"));
        let [a, b] = [1.0_f32, 1.000_001].map(f32::to_le_bytes);
        assert!(mismatch(&a, &b, &["f64:1e-5", "f32:1e-5"]).is_none());
        assert!(mismatch(&a, &b, &["f64:1e-5"]).is_some());
    }

    #[test]
    fn no_tolerance_covers_integers_addresses_or_infinity() {
        for (a, b) in [
            (1_000_000, 1_000_001),
            (-1, -2),
            (0x7f12 << 32, (0x7f12 << 32) + 8),
        ] {
            let [a, b] = [a, b].map(i64::to_le_bytes);
            assert!(mismatch(&a, &b, &["f32:1:1", "f64:1:1"]).is_some());
        }
        assert!(!doubles_match(1.0, f64::INFINITY, "f64:1"));
        assert!(!doubles_match(1.0, f64::NAN, "f64:1"));
    }

    #[test]
    fn a_tolerance_needs_a_type_and_sane_bounds() {
        for bad in ["1e-5", "f16:1", "f32:", "f32:-1", "f64:nan", "f64:1:inf"] {
            assert!(bad.parse::<Tolerance>().is_err(), "{bad}");
        }
    }
}
