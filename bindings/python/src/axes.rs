//! The axes along which N arrays are stacks of matrices, and loops over them.

use std::cmp::Reverse;

#[derive(Clone, Copy)]
pub struct Axis<const N: usize> {
    pub count: usize,
    /// In each array, the entries from one index to the next.
    pub steps: [isize; N],
}

impl<const N: usize> Axis<N> {
    pub const SINGLE: Self = Self { count: 1, steps: [0; N] };
}

/// Leaves as few axes as reach the same entries, from the outermost in the last array to the innermost.
pub fn join<const N: usize>(axes: &mut Vec<Axis<N>>) {
    axes.retain(|axis| axis.count != 1);
    axes.sort_by_key(|axis| Reverse(axis.steps[N - 1].unsigned_abs()));
    for index in (1..axes.len()).rev() {
        let (outer, inner) = (axes[index - 1], axes[index]);
        if outer.steps == inner.steps.map(|step| step.wrapping_mul(inner.count as isize))
            && let Some(count) = outer.count.checked_mul(inner.count)
        {
            axes[index - 1] = Axis { count, ..inner };
            axes.remove(index);
        }
    }
}

/// Visits every index of the axes, with the address that it has in each array.
pub fn for_each<T, const N: usize>(
    axes: &[Axis<N>],
    mut starts: [*mut T; N],
    visit: &mut impl FnMut([*mut T; N]) -> fsspmdm::Result<()>,
) -> fsspmdm::Result<()> {
    let Some((outermost, inner)) = axes.split_first() else { return visit(starts) };
    for _ in 0..outermost.count {
        if inner.is_empty() {
            visit(starts)?;
        } else {
            for_each(inner, starts, visit)?;
        }
        for (start, step) in starts.iter_mut().zip(outermost.steps) {
            *start = start.wrapping_offset(step);
        }
    }
    Ok(())
}
