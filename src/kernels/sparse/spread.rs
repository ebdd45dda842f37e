//! Spreads prefetches evenly over other work, so that memory is busy all the while.

/// Hands `emit` the `work` in order, with each of the `prefetches` before its share of it.
pub(super) fn spread<T: Copy>(prefetches: &[T], work: &[T], mut emit: impl FnMut(T)) {
    let mut issued = 0;
    for (position, &item) in work.iter().enumerate() {
        while issued * work.len() < (position + 1) * prefetches.len() {
            emit(prefetches[issued]);
            issued += 1;
        }
        emit(item);
    }
}
