//! Lets a table row be a plain function.
//!
//! The types of its parameters and result tell the decoder which operands the instruction has,
//! and tell the executors how to fetch and store them.

use crate::float::Half;

/// How an operand's bits are understood, which decides its size and what constants mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    U16,
    I16,
    F16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
    /// 32 bits in an accumulation register.
    Accumulator,
    /// 32 bits in a scalar register, although the instruction is a vector one.
    Scalar,
}

impl Type {
    pub const fn bits(self) -> u32 {
        match self {
            Self::U16 | Self::I16 | Self::F16 => 16,
            Self::U32 | Self::I32 | Self::F32 | Self::Accumulator | Self::Scalar => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }

    pub const fn dwords(self) -> u8 {
        self.bits().div_ceil(32) as u8
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }
}

/// Where a parameter comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// The encoding's next source field.
    Source(Type),
    /// The destination's value beforehand.
    Old(Type),
    /// The word after the instruction.
    Literal(Type),
    /// The encoding's next source field, as a number.
    Immediate,
    /// SCC, or the lane's bit of VCC or of the mask that stands in for it.
    Flag,
    /// The lane's number.
    Lane,
}

impl Param {
    pub const fn value_type(self) -> Option<Type> {
        match self {
            Self::Source(ty) | Self::Old(ty) | Self::Literal(ty) => Some(ty),
            Self::Immediate => Some(Type::U32),
            Self::Flag | Self::Lane => None,
        }
    }
}

/// What an ALU instruction reads and writes.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// Those with a [`Param::value_type`] come first, and there are at most three of them.
    pub params: &'static [Param],
    pub result: Option<Type>,
    /// Whether it sets SCC, or the lane's bit of a mask.
    pub sets_flag: bool,
}

impl Signature {
    pub const fn new(params: &'static [Param], result: Option<Type>) -> Self {
        Self {
            params,
            result,
            sets_flag: false,
        }
    }

    pub const fn of<Args, F: Operation<Args>>(_: &F) -> Self {
        F::SIGNATURE
    }

    pub const fn source_type(&self, position: usize) -> Option<Type> {
        if position < self.params.len() {
            self.params[position].value_type()
        } else {
            None
        }
    }

    pub const fn source_dwords(&self, position: usize) -> u8 {
        match self.source_type(position) {
            Some(ty) => ty.dwords(),
            None => 0,
        }
    }

    /// Whether a source or the result has this many bits.
    pub const fn has_width(&self, bits: u32) -> bool {
        let mut position = 0;
        while let Some(ty) = self.source_type(position) {
            if ty.bits() == bits {
                return true;
            }
            position += 1;
        }
        matches!(self.result, Some(ty) if ty.bits() == bits)
    }

    pub const fn result_dwords(&self) -> u8 {
        match self.result {
            Some(ty) => ty.dwords(),
            None => 0,
        }
    }

    pub const fn reads_flag(&self) -> bool {
        matches!(self.params.last(), Some(Param::Flag))
    }
}

/// The operands of one lane, wherever they are kept.
pub trait Operands {
    fn narrow(&self, position: usize) -> u32;
    fn wide(&self, position: usize) -> u64;
    fn flag(&self) -> bool;
    fn lane(&self) -> u32;
}

/// A type that a row can take.
pub trait Input {
    const PARAM: Param;
    fn fetch(operands: &impl Operands, position: usize) -> Self;
}

/// A type that a row can return.
pub trait Output {
    const TYPE: Option<Type>;
    const SETS_FLAG: bool = false;
    /// The result's bits, zero-extended, and its flag.
    fn split(self) -> (u64, bool);
}

/// The destination's value beforehand, as a parameter.
pub struct Old<T>(pub T);
/// The word after the instruction, as a parameter.
pub struct Literal<T>(pub T);
/// The lane's number, as a parameter.
pub struct Lane(pub u32);
/// A value that comes from or goes to an accumulation register.
pub struct Acc(pub u32);

macro_rules! values {
    ($($rust:ty, $ty:ident, $read:ident, |$bits:ident| $decode:expr, |$value:ident| $encode:expr;)*) => {$(
        impl Input for $rust {
            const PARAM: Param = Param::Source(Type::$ty);
            #[inline(always)]
            fn fetch(operands: &impl Operands, position: usize) -> Self {
                let $bits = operands.$read(position);
                $decode
            }
        }

        impl Output for $rust {
            const TYPE: Option<Type> = Some(Type::$ty);
            #[inline(always)]
            fn split(self) -> (u64, bool) {
                let $value = self;
                (u64::from($encode), false)
            }
        }
    )*};
}

values! {
    u16,  U16,         narrow, |bits| bits as u16,                  |value| value;
    i16,  I16,         narrow, |bits| bits as i16,                  |value| value as u16;
    Half, F16,         narrow, |bits| Half::from_bits(bits as u16), |value| value.to_bits();
    u32,  U32,         narrow, |bits| bits,                         |value| value;
    i32,  I32,         narrow, |bits| bits as i32,                  |value| value as u32;
    f32,  F32,         narrow, |bits| f32::from_bits(bits),         |value| value.to_bits();
    Acc,  Accumulator, narrow, |bits| Acc(bits),                    |value| value.0;
    u64,  U64,         wide,   |bits| bits,                         |value| value;
    i64,  I64,         wide,   |bits| bits as i64,                  |value| value as u64;
    f64,  F64,         wide,   |bits| f64::from_bits(bits),         |value| value.to_bits();
}

impl<T: Input> Input for Old<T> {
    const PARAM: Param = Param::Old(T::PARAM.value_type().unwrap());
    #[inline(always)]
    fn fetch(operands: &impl Operands, position: usize) -> Self {
        Self(T::fetch(operands, position))
    }
}

impl<T: Input> Input for Literal<T> {
    const PARAM: Param = Param::Literal(T::PARAM.value_type().unwrap());
    #[inline(always)]
    fn fetch(operands: &impl Operands, position: usize) -> Self {
        Self(T::fetch(operands, position))
    }
}

impl Input for Lane {
    const PARAM: Param = Param::Lane;
    #[inline(always)]
    fn fetch(operands: &impl Operands, _: usize) -> Self {
        Self(operands.lane())
    }
}

impl Input for bool {
    const PARAM: Param = Param::Flag;
    #[inline(always)]
    fn fetch(operands: &impl Operands, _: usize) -> Self {
        operands.flag()
    }
}

impl Output for bool {
    const TYPE: Option<Type> = None;
    const SETS_FLAG: bool = true;
    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (0, self)
    }
}

impl<T: Output> Output for (T, bool) {
    const TYPE: Option<Type> = T::TYPE;
    const SETS_FLAG: bool = true;
    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.split().0, self.1)
    }
}

/// A function from [`Input`]s to an [`Output`].
pub trait Operation<Args> {
    const SIGNATURE: Signature;
    fn apply(&self, operands: &impl Operands) -> (u64, bool);
}

macro_rules! operations {
    ($(($($param:ident $position:literal),*))*) => {$(
        impl<F: Fn($($param),*) -> R, R: Output, $($param: Input),*> Operation<($($param,)*)> for F {
            const SIGNATURE: Signature =
                Signature { params: &[$($param::PARAM),*], result: R::TYPE, sets_flag: R::SETS_FLAG };

            #[inline(always)]
            fn apply(&self, operands: &impl Operands) -> (u64, bool) {
                self($($param::fetch(operands, $position)),*).split()
            }
        }
    )*};
}

operations! { (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }
