//! Copies with x86's vectors.
//!
//! Shuffles across the 16-byte lanes of a vector are slow. So a tile's loads put each lane where it belongs, and only
//! the elements inside the lanes are shuffled.

use std::arch::is_x86_feature_detected;
use std::arch::x86_64::*;

use super::transpose::{Tile, in_tiles};
use crate::matrix::strided::Strided;
use crate::system::caches::LINE;

const LANE: usize = 16;

/// All methods need the CPU to have such vectors, and their pointers to be valid.
trait Vector: Copy {
    /// Lane `i` comes from `i * step` bytes past `first`.
    unsafe fn load_lanes(first: *const u8, step: usize) -> Self;
    /// In each lane, the lower halves of both with their elements in turn, and then the upper halves.
    unsafe fn zip_narrow(self, other: Self) -> [Self; 2];
    unsafe fn zip_wide(self, other: Self) -> [Self; 2];
}

macro_rules! vector {
    ($vector:ty, $low32:ident, $high32:ident, $low64:ident, $high64:ident, |$lane:ident| $load:expr) => {
        // SAFETY, for each block: the trait's promise.
        #[allow(unsafe_op_in_unsafe_fn)]
        impl Vector for $vector {
            #[inline(always)]
            unsafe fn load_lanes(first: *const u8, step: usize) -> Self {
                let $lane = |index: usize| first.add(index * step).cast::<__m128i>().read_unaligned();
                $load
            }

            #[inline(always)]
            unsafe fn zip_narrow(self, other: Self) -> [Self; 2] {
                [$low32(self, other), $high32(self, other)]
            }

            #[inline(always)]
            unsafe fn zip_wide(self, other: Self) -> [Self; 2] {
                [$low64(self, other), $high64(self, other)]
            }
        }
    };
}

vector! {
    __m128i, _mm_unpacklo_epi32, _mm_unpackhi_epi32, _mm_unpacklo_epi64, _mm_unpackhi_epi64,
    |lane| lane(0)
}
vector! {
    __m256i, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64,
    |lane| _mm256_set_m128i(lane(1), lane(0))
}
vector! {
    __m512i, _mm512_unpacklo_epi32, _mm512_unpackhi_epi32, _mm512_unpacklo_epi64, _mm512_unpackhi_epi64,
    |lane| {
        let lower = _mm512_castsi256_si512(_mm256_set_m128i(lane(1), lane(0)));
        _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(lower, lane(2)), lane(3))
    }
}

/// Elements of 4 or 8 bytes, with one vector to a side.
struct Square<V, T>(V, T);

impl<V: Vector, T> Tile for Square<V, T> {
    type Element = T;
    const SIDE: usize = size_of::<V>() / size_of::<T>();

    #[inline(always)]
    unsafe fn transpose(from: Strided, to: Strided) {
        let in_lane = LANE / size_of::<T>();
        for lane in 0..size_of::<V>() / LANE {
            let (from, to) = (from.at(0, lane * in_lane), to.at(0, lane * in_lane));
            let (step, store) = (in_lane * from.down, |column| to.at(0, column).start.cast::<V>());
            // SAFETY: each load or store stays in one line of the tile.
            unsafe {
                let (a, b) = (V::load_lanes(from.start, step), V::load_lanes(from.at(1, 0).start, step));
                if in_lane == 2 {
                    store(0).write_unaligned(a.zip_wide(b)[0]);
                    store(1).write_unaligned(a.zip_wide(b)[1]);
                    continue;
                }
                let (c, d) = (V::load_lanes(from.at(2, 0).start, step), V::load_lanes(from.at(3, 0).start, step));
                for half in 0..2 {
                    let columns = a.zip_narrow(b)[half].zip_wide(c.zip_narrow(d)[half]);
                    store(2 * half).write_unaligned(columns[0]);
                    store(2 * half + 1).write_unaligned(columns[1]);
                }
            }
        }
    }

    #[inline(always)]
    fn prefetch(line: *const u8) {
        prefetch(line);
    }
}

/// With the longest vectors that the CPU has and the shape fills.
///
/// # Safety
/// As for [`in_tiles`]. `T` has 4 or 8 bytes.
#[inline]
pub(super) unsafe fn transpose<T>(from: Strided, to: Strided, shape: (usize, usize), ahead: Option<*const u8>) {
    #[target_feature(enable = "avx512f")]
    unsafe fn long<T>(from: Strided, to: Strided, shape: (usize, usize), ahead: Option<*const u8>) {
        // SAFETY: the caller's promise.
        unsafe { in_tiles::<Square<__m512i, T>>(from, to, shape, ahead) }
    }

    #[target_feature(enable = "avx2")]
    unsafe fn medium<T>(from: Strided, to: Strided, shape: (usize, usize), ahead: Option<*const u8>) {
        // SAFETY: the caller's promise.
        unsafe { in_tiles::<Square<__m256i, T>>(from, to, shape, ahead) }
    }

    // SAFETY: the caller's promise, and the CPU has the features.
    unsafe {
        match shape.0.min(shape.1) * size_of::<T>() {
            64.. if is_x86_feature_detected!("avx512f") => long::<T>(from, to, shape, ahead),
            32.. if is_x86_feature_detected!("avx2") => medium::<T>(from, to, shape, ahead),
            _ => in_tiles::<Square<__m128i, T>>(from, to, shape, ahead),
        }
    }
}

/// As [`super::stream`].
pub(super) unsafe fn stream(from: *const u8, to: *mut u8, bytes: usize) {
    #[target_feature(enable = "avx")]
    unsafe fn whole_lines(from: *const u8, to: *mut u8, bytes: usize) {
        for offset in (0..bytes).step_by(size_of::<__m256i>()) {
            // SAFETY: the caller's promise, and `to` starts a line.
            unsafe { _mm256_stream_si256(to.add(offset).cast(), _mm256_loadu_si256(from.add(offset).cast())) };
        }
    }

    let head = if is_x86_feature_detected!("avx") { to.align_offset(LINE).min(bytes) } else { bytes };
    let tail = head + (bytes - head) / LINE * LINE;
    // Ordinary stores would wait for the line that two panels share, so it is fetched two panels early.
    prefetch(to.wrapping_add(3 * bytes));
    // SAFETY: the caller's promise. There are whole lines only if the CPU has the feature.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        if tail > head {
            whole_lines(from.add(head), to.add(head), tail - head);
        }
        to.add(tail).copy_from_nonoverlapping(from.add(tail), bytes - tail);
    }
}

/// Into the second-level cache.
#[inline(always)]
fn prefetch(line: *const u8) {
    // SAFETY: every x86-64 CPU has SSE, and a prefetch takes any address.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(line.cast()) }
}
