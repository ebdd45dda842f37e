//! No input panics the reader, and what it accepts survives being written and read again.
#![no_main]

use fsspmdm::market;

/// Empty rows are cheap to declare and slow to walk.
const MOST_ROWS_AND_COLUMNS: usize = 300;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = market::read_operator_from(bytes, "input") else { return };
    let (rows, columns) = file.matrix.shape();
    if rows.max(columns) > MOST_ROWS_AND_COLUMNS {
        return;
    }
    let mut copy = Vec::new();
    market::write_operator_to(&mut copy, "copy", &file.matrix, &file.comments).unwrap();
    assert_eq!(market::read_operator_from(&copy[..], "copy").unwrap().matrix, file.matrix);

    let dense = |bytes| market::read_any_dense_from(bytes, "dense").unwrap().matrix;
    assert_eq!(dense(bytes), dense(&copy[..]));
});
