//! Cuts a run of columns into strips: the vectors that a kernel works on side by side. Tails are handled here alone.

use smallvec::SmallVec;

use crate::ir::{Machine, Span};
use crate::plan::Plan;
use crate::scalar::Precision;

/// Rows this short get code without masks. A masked vector reaches over several of them, which splits cache lines and
/// holds up the loads after it.
pub(super) const NARROW_BYTES: usize = 16;

/// How many columns a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Columns {
    Fixed(usize),
    /// Given with each call, up to this many.
    UpTo(usize),
}

/// Vectors that follow each other in a row. Only the last may be masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Strip {
    pub spans: SmallVec<[Span; 16]>,
    /// The fewest columns that it can work on: all of its lanes, but at least one of a masked vector.
    pub least_columns: usize,
    /// The columns that its unmasked vectors cover.
    pub whole_columns: usize,
}

impl Strip {
    fn new(spans: &[Span], precision: Precision) -> Self {
        let whole_bytes: usize = spans.iter().filter(|span| !span.masked).map(|span| usize::from(span.bytes)).sum();
        let whole_columns = whole_bytes / precision.bytes();
        let masked = spans.iter().filter(|span| span.masked).count();
        Self { spans: spans.into(), least_columns: whole_columns + masked, whole_columns }
    }

    pub fn is_masked(&self) -> bool {
        self.least_columns != self.whole_columns
    }

    /// Each vector with its offset in bytes.
    pub fn vectors(&self) -> impl Iterator<Item = (Span, i32)> + Clone {
        self.spans
            .iter()
            .scan(0, |offset, &span| Some((span, std::mem::replace(offset, *offset + i32::from(span.bytes)))))
    }

    /// How often it runs when `left` columns remain, and how many remain then. A masked strip takes them all.
    #[inline]
    pub fn repeats(&self, left: usize) -> (usize, usize) {
        match left < self.least_columns {
            true => (0, left),
            false if self.is_masked() => (1, 0),
            false => (left / self.whole_columns, left % self.whole_columns),
        }
    }
}

/// Strips of at most `nr` vectors that cover the columns when each in turn runs as often as it fits.
pub(crate) fn strips(columns: Columns, plan: &Plan, machine: &Machine, precision: Precision) -> Vec<Strip> {
    let (width, vector_bytes, has_masks) = (plan.nr, plan.vector_bytes(machine), plan.uses_masks(machine));
    let span = |bytes: usize, masked| Span { bytes: bytes as u8, masked };
    let full = span(vector_bytes, false);
    let narrower = (precision.bytes().ilog2()..vector_bytes.ilog2()).rev().map(|power| span(1 << power, false));
    let mut groups: Vec<Vec<Span>> = Vec::new();
    match columns {
        Columns::Fixed(columns) => {
            let bytes = columns * precision.bytes();
            let (vectors, tail) = (bytes / vector_bytes, bytes % vector_bytes);
            groups.extend((vectors >= width).then(|| vec![full; width]));
            let mut rest = vec![full; vectors % width];
            if has_masks && tail.count_ones() > 1 {
                rest.push(span(tail.next_power_of_two(), true));
            } else {
                rest.extend(narrower.filter(|span| tail & usize::from(span.bytes) != 0));
            }
            groups.extend(rest.chunks(width).map(<[Span]>::to_vec));
        }
        Columns::UpTo(most) if most * precision.bytes() <= NARROW_BYTES => {
            let spans = [full].into_iter().chain(narrower);
            groups.extend(spans.filter(|span| usize::from(span.bytes) <= NARROW_BYTES).map(|span| vec![span]));
        }
        Columns::UpTo(_) => {
            groups.extend([width, width / 2, 1].iter().filter(|&&width| width > 0).map(|&width| vec![full; width]));
            groups.dedup();
            if has_masks {
                groups.push(vec![span(vector_bytes, true)]);
            } else {
                groups.extend(narrower.map(|span| vec![span]));
            }
        }
    }
    groups.iter().map(|spans| Strip::new(spans, precision)).collect()
}
