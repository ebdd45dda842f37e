//! Undoes what printing does to equal values.
//!
//! Two entries that differ only by rounding noise nearly always print alike, but now and then they fall on either side of
//! the last digit. One such pair would hide a symmetry. So the search sees the commonest spelling of each value, and the
//! accuracy check then adds the differences back as a few corrections.

use super::block::Block;

/// Values this close, relative to the largest, count as spellings of one. With fewer digits, noise changes none.
const CLOSENESS: f64 = 2e-10;
const SAMPLED_VALUES: usize = 32;

/// Whether the values seem to have been printed with at most 15 digits.
pub(super) fn is_printed(values: &[f64]) -> bool {
    let mut sample = values.iter().step_by(values.len().div_ceil(SAMPLED_VALUES).max(1));
    sample.all(|value| format!("{value:.14e}").parse() == Ok(*value))
}

/// Gives entries whose sizes differ only in their last digits the commonest of those sizes.
pub(super) fn unify(block: &mut Block) {
    let closeness = CLOSENESS * block.largest();
    let mut sizes: Vec<(f64, usize)> = block.entries.iter().map(|entry| entry.value.abs()).zip(0..).collect();
    sizes.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    for alike in sizes.chunk_by(|a, b| b.0 - a.0 <= closeness.min(1e-4 * a.0)) {
        let Some(commonest) = alike.chunk_by(|a, b| a.0 == b.0).max_by_key(|equal| equal.len()) else { continue };
        for &(_, index) in alike {
            let value = &mut block.entries[index].value;
            *value = commonest[0].0.copysign(*value);
        }
    }
}
