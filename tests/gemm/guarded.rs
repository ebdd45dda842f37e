//! Matrices beside pages that fault when touched.

use std::ptr;

use super::*;

/// A copy of some values, against one of the two inaccessible pages around it.
struct Guarded<T> {
    mapping: (*mut libc::c_void, usize),
    values: *mut [T],
}

impl<T: Copy> Guarded<T> {
    fn new(values: &[T], at_end: bool) -> Self {
        // SAFETY: a fresh mapping, of which only the pages made accessible are written.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (inner, flags) = (size_of_val(values).next_multiple_of(page), libc::MAP_PRIVATE | libc::MAP_ANON);
            let start = libc::mmap(ptr::null_mut(), inner + 2 * page, libc::PROT_NONE, flags, -1, 0);
            assert_ne!(start, libc::MAP_FAILED);
            assert!(inner == 0 || libc::mprotect(start.add(page), inner, libc::PROT_READ | libc::PROT_WRITE) == 0);
            let first = start.add(page + if at_end { inner - size_of_val(values) } else { 0 }).cast::<T>();
            first.copy_from(values.as_ptr(), values.len());
            Self { mapping: (start, inner + 2 * page), values: ptr::slice_from_raw_parts_mut(first, values.len()) }
        }
    }
}

impl<T> AsMut<[T]> for Guarded<T> {
    fn as_mut(&mut self) -> &mut [T] {
        // SAFETY: the values are initialised, and live as long as `self`.
        unsafe { &mut *self.values }
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows it.
        unsafe { libc::munmap(self.mapping.0, self.mapping.1) };
    }
}

#[test]
fn nothing_outside_the_matrices_is_touched() {
    let mut rng = Rng::with_seed(5);
    for n in 1..=35 {
        let sizes = [rng.usize(1..9), n, rng.usize(1..6)];
        for case in [Case { products: 1, ..Case::plain(sizes) }, Case::random(sizes, &mut rng)] {
            for at_end in [false, true] {
                case.check_in(&mut rng, |values: &[f32]| Guarded::new(values, at_end));
                case.check_in(&mut rng, |values: &[f64]| Guarded::new(values, at_end));
            }
        }
    }
}

#[test]
fn a_zero_alpha_never_reads_the_factors() {
    let (gemm, mut c) = (Gemm::<f64>::dispatch(&Descriptor::new(1, 2, 3).alpha(0.0).beta(2.0)).unwrap(), [1.0, 2.0]);
    // SAFETY: C is valid, and with alpha = 0 the other pointers may be null.
    unsafe { gemm.execute_raw(ptr::null(), ptr::null(), c.as_mut_ptr()) }.unwrap();
    assert_eq!(c, [2.0, 4.0]);
}

#[test]
fn rows_may_be_far_apart() {
    const LEADING: usize = 1 << 26;
    let gemm = Gemm::<f64>::dispatch(&Descriptor::new(2, 2, 2).leading_dimensions(LEADING, LEADING, LEADING)).unwrap();
    // Pages that are never touched take no memory. A, B and C lie side by side.
    let mut memory = vec![0.0; LEADING + 6];
    memory[..4].copy_from_slice(&[1.0, 2.0, 5.0, 6.0]);
    memory[LEADING..][..4].copy_from_slice(&[3.0, 4.0, 7.0, 8.0]);
    let start = memory.as_mut_ptr();
    // SAFETY: the three matrices are within the vector, and share no entry.
    unsafe { gemm.execute_raw(start, start.add(2), start.add(4)) }.unwrap();
    assert_eq!([&memory[4..6], &memory[LEADING + 4..]], [[19.0, 22.0], [43.0, 50.0]]);
}
