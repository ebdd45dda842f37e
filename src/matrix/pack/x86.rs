//! Copies with x86's vectors.
//!
//! A tile is transposed in two steps: first the 16-byte lanes of its vectors, and then the elements inside the lanes.

use std::arch::is_x86_feature_detected;
use std::arch::x86_64::*;

use super::transpose::{Tile, in_tiles};
use crate::matrix::strided::Strided;
use crate::system::caches::LINE;

const LANE: usize = 16;

/// All methods need the CPU to have such vectors, and their pointers to be valid.
trait Vector: Copy {
    /// Loads one vector for each lane, `step` bytes apart, and transposes their lanes. Any further results are fillers.
    unsafe fn load_crossed(first: *const u8, step: usize) -> [Self; 4];
    /// In each lane, the lower halves of both with their elements in turn, and then the upper halves.
    unsafe fn zip_narrow(self, other: Self) -> [Self; 2];
    unsafe fn zip_wide(self, other: Self) -> [Self; 2];
}

macro_rules! vector {
    ($vector:ty, $low32:ident, $high32:ident, $low64:ident, $high64:ident, |$row:ident| $load:expr) => {
        // SAFETY, for each block: the trait's promise.
        #[allow(unsafe_op_in_unsafe_fn)]
        impl Vector for $vector {
            #[inline(always)]
            unsafe fn load_crossed(first: *const u8, step: usize) -> [Self; 4] {
                let $row = |index: usize| first.add(index * step).cast::<Self>().read_unaligned();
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
    |row| [row(0); 4]
}
vector! {
    __m256i, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64,
    |row| {
        let (a, b) = (row(0), row(1));
        [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b), a, b]
    }
}
vector! {
    __m512i, _mm512_unpacklo_epi32, _mm512_unpackhi_epi32, _mm512_unpacklo_epi64, _mm512_unpackhi_epi64,
    |row| {
        const EVEN: i32 = 0b10_00_10_00;
        const ODD: i32 = 0b11_01_11_01;
        let mut rows = [row(0), row(1), row(2), row(3)];
        for _ in 0..2 {
            let [a, b, c, d] = rows;
            rows = [
                _mm512_shuffle_i32x4::<EVEN>(a, b),
                _mm512_shuffle_i32x4::<EVEN>(c, d),
                _mm512_shuffle_i32x4::<ODD>(a, b),
                _mm512_shuffle_i32x4::<ODD>(c, d),
            ];
        }
        rows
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
        // SAFETY: each load or store is one line of the tile.
        unsafe {
            let step = in_lane * from.down;
            let (a, b) = (V::load_crossed(from.start, step), V::load_crossed(from.at(1, 0).start, step));
            let store = |column, vector: V| to.at(0, column).start.cast::<V>().write_unaligned(vector);
            if in_lane == 2 {
                for lane in 0..size_of::<V>() / LANE {
                    let columns = a[lane].zip_wide(b[lane]);
                    store(2 * lane, columns[0]);
                    store(2 * lane + 1, columns[1]);
                }
                return;
            }
            let (c, d) = (V::load_crossed(from.at(2, 0).start, step), V::load_crossed(from.at(3, 0).start, step));
            for lane in 0..size_of::<V>() / LANE {
                for half in 0..2 {
                    let columns = a[lane].zip_narrow(b[lane])[half].zip_wide(c[lane].zip_narrow(d[lane])[half]);
                    store(4 * lane + 2 * half, columns[0]);
                    store(4 * lane + 2 * half + 1, columns[1]);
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
