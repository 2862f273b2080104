//! Compiling a handler for each generation of the host's vector instructions.

#![allow(unsafe_code)]

use super::{Flow, Handler, Op, Wave};

/// A handler whose loops over lanes are worth vectorising.
pub trait Vectorised {
    /// This, and the loops that it calls, must be `#[inline(always)]`.
    fn execute(wave: &mut Wave, op: &Op) -> Flow;
}

/// The version of `V` that suits this host. Lowering asks, so that running has nothing to choose.
pub fn version<V: Vectorised>() -> Handler {
    #[cfg(target_arch = "x86_64")]
    if let Some(handler) = x86::version::<V>() {
        return handler;
    }
    V::execute
}

/// A mask of each byte's top bit. The compiler does not find the host's instruction for this.
#[inline(always)]
pub fn top_bits(bytes: &[u8; 64]) -> u64 {
    let mut mask = 0;
    for (index, &group) in bytes.as_chunks::<16>().0.iter().enumerate() {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: x86-64 has SSE2.
        let bits = unsafe { std::arch::x86_64::_mm_movemask_epi8(bytemuck::cast(group)) };
        #[cfg(not(target_arch = "x86_64"))]
        let bits = (group.iter().rev()).fold(0, |bits, byte| bits << 1 | i32::from(byte >> 7));
        mask |= u64::from(bits as u16) << (16 * index);
    }
    mask
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Flow, Handler, Op, Vectorised, Wave};

    type Version = unsafe fn(&mut Wave, &Op) -> Flow;

    #[inline(always)]
    pub fn version<V: Vectorised>() -> Option<Handler> {
        choose(with_avx512::<V>, with_avx2::<V>)
    }

    fn choose(with_avx512: Version, with_avx2: Version) -> Option<Handler> {
        let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let has_avx512 = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512bw");
        let version = if has_avx512 {
            with_avx512
        } else {
            has_avx2.then_some(with_avx2)?
        };
        // SAFETY: the two types differ only in `unsafe`. The function is one of those below, whose
        // one demand is that the host has its target features, and we have just found that it does.
        Some(unsafe { std::mem::transmute::<Version, Handler>(version) })
    }

    #[target_feature(enable = "avx512f,avx512vl,avx512dq,avx512bw")]
    fn with_avx512<V: Vectorised>(wave: &mut Wave, op: &Op) -> Flow {
        V::execute(wave, op)
    }

    #[target_feature(enable = "avx2,fma")]
    fn with_avx2<V: Vectorised>(wave: &mut Wave, op: &Op) -> Flow {
        V::execute(wave, op)
    }
}
