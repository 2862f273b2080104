//! Integer helpers for the decoder and the tables.

/// The `width` bits of `word` from bit `low` up. `width` is below 32.
#[inline]
pub const fn field(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

#[inline]
pub const fn bit(word: u32, index: u32) -> bool {
    word >> index & 1 != 0
}

/// The low `width` bits of `value` as a signed number. `width` is from 1 to 32.
#[inline]
pub const fn sign_extend(value: u32, width: u32) -> i32 {
    (value << (32 - width)) as i32 >> (32 - width)
}

#[inline]
pub const fn join(low: u32, high: u32) -> u64 {
    (high as u64) << 32 | low as u64
}

#[inline]
pub const fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// A mask of the low `count` bits; all ones from 64 on.
#[inline]
pub const fn ones(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

/// The positions of the set bits, lowest first.
#[inline]
pub fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = mask.trailing_zeros() as usize;
        mask &= mask.checked_sub(1)?;
        Some(position)
    })
}

/// A bit field, which may reach past the top of `value`, sign-extended.
#[inline]
pub fn extract_signed(value: i64, offset: u32, width: u32) -> i64 {
    let unused = 64 - width.min(64);
    if width == 0 {
        0
    } else {
        value >> offset << unused >> unused
    }
}

/// A count of leading or trailing zeros, or all ones if no bit was found in `width` bits.
#[inline]
pub fn found(count: u32, width: u32) -> u32 {
    if count == width { u32::MAX } else { count }
}

/// Pairs a result with the SCC that most scalar instructions set: whether it is not zero.
#[inline]
pub fn nonzero<T: Default + PartialEq>(value: T) -> (T, bool) {
    let flag = value != T::default();
    (value, flag)
}

// Carries are spelled out because `overflowing_add` does not vectorise.

#[inline]
pub fn add_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    (sum, ((a & b | (a | b) & !sum) as i32) < 0)
}

#[inline]
pub fn sub_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (
        a.wrapping_sub(b).wrapping_sub(borrow.into()),
        (a < b) | ((a == b) & borrow),
    )
}

#[inline]
pub fn mul_high_unsigned(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

#[inline]
pub fn mul_high_signed(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

/// The product of the operands' low 24 bits, unsigned.
#[inline]
pub fn mul_u24(a: u32, b: u32) -> u64 {
    u64::from(field(a, 0, 24)) * u64::from(field(b, 0, 24))
}

/// The product of the operands' low 24 bits, signed.
#[inline]
pub fn mul_i24(a: u32, b: u32) -> i64 {
    i64::from(sign_extend(a, 24)) * i64::from(sign_extend(b, 24))
}

#[inline]
pub fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

#[inline]
pub fn pack(low: u16, high: u16) -> u32 {
    u32::from(high) << 16 | u32::from(low)
}

/// `v_perm_b32`: each byte of `selectors` picks a byte, a sign or a constant.
pub fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = join(low, high).to_le_bytes();
    u32::from_le_bytes(
        selectors
            .to_le_bytes()
            .map(|selector| match usize::from(selector) {
                index @ 0..8 => bytes[index],
                index @ 8..12 => (bytes[(index - 8) * 2 + 1] as i8 >> 7) as u8,
                12 => 0,
                _ => 0xff,
            }),
    )
}

/// Sums `term` over the pairs of `width`-bit fields of `a` and `b`.
pub fn sum_fields(a: u32, b: u32, width: u32, term: impl Fn(u32, u32) -> u32) -> u32 {
    (0..32 / width).fold(0, |sum, index| {
        sum.wrapping_add(term(
            field(a, index * width, width),
            field(b, index * width, width),
        ))
    })
}

/// `addend` plus the dot product of the signed `width`-bit fields of `a` and `b`.
pub fn dot_signed(a: u32, b: u32, width: u32, addend: u32) -> u32 {
    sum_fields(a, b, width, |x, y| {
        (sign_extend(x, width) * sign_extend(y, width)) as u32
    })
    .wrapping_add(addend)
}

/// As [`dot_signed`], for unsigned fields.
pub fn dot_unsigned(a: u32, b: u32, width: u32, addend: u32) -> u32 {
    sum_fields(a, b, width, u32::wrapping_mul).wrapping_add(addend)
}
