//! Bad, ambiguous and oversized files get an error with their name, the line and the cause.

use std::assert_matches;
use std::io::{self, Read};

use fsspmdm::market::{self, Cause};
use fsspmdm::{Error, Operator};

const REAL: &str = "%%MatrixMarket matrix coordinate real general\n";

#[track_caller]
fn assert_refused(text: &str, line: u64, cause: &str) {
    let message = market::read_operator_from(text.as_bytes(), "a.mtx").expect_err(text).to_string();
    assert!(message.starts_with(&format!("a.mtx, line {line}: ")) && message.contains(cause), "{text:?}: {message}");
}

#[test]
fn bad_headers() {
    assert_refused("", 1, "empty");
    assert_refused("2 2 1\n1 1 1\n", 1, "no banner");
    for (rest, line, cause) in [
        ("tensor coordinate real general", 1, "\"tensor\""),
        ("matrix coordinate real", 1, "general, symmetric"),
        ("matrix coordinate string general", 1, "string values are not supported"),
        ("matrix coordinate string general", 1, "string values are not supported"),
        ("matrix array pattern general", 1, "in a coordinate file"),
        ("matrix array real general\n% only this", 2, "ends before"),
        ("matrix array real general\n2 2 4", 2, "rows and columns, but found 3"),
        ("matrix array real general\n2 -2", 2, "not negative"),
        ("matrix array real symmetric\n2 3", 2, "must be square"),
    ] {
        assert_refused(&format!("%%MatrixMarket {rest}\n"), line, cause);
    }
}

#[test]
fn bad_entries() {
    for (entry, cause) in [
        ("0 1 1", "row 0 is outside 1 to 2"),
        ("1 4 1", "column 4 is outside 1 to 3"),
        ("1 99999999999999999999999 1", "outside 1 to 3"),
        ("1.5 1 1", "whole number"),
        ("#REF! 1 1", "not a number"),
        ("1 1", "found 2"),
        ("1 1.5", "found 2"),
        ("1 1,5", "found 2"),
        ("1 1 1 0", "found 4"),
        ("1,1,1,5", "found 4"),
        ("1,,1,5", "found 4"),
        ("1 1 5 %", "found 4"),
        ("1 1 nan", "not a finite"),
        ("1 1 -Inf", "not a finite"),
        ("1 1 1e999", "not a finite"),
        ("1 1 1,234", "decimals or thousands"),
    ] {
        assert_refused(&format!("{REAL}2 3 2\n{entry}\n2 2 2\n"), 3, cause);
    }
    for value in ["1O", "5%", "1/3", "1-2", "1.2.3", "1,23.4", "1.5,2.5", "1e", "0x10", "--1", "(1)", "$1", "#N/A"] {
        assert_refused(&format!("{REAL}1 1 1\n1,1,\"{value}\"\n"), 3, "is not a number");
    }
}

#[test]
fn entries_that_contradict_the_header_or_each_other() {
    for (rest, line, cause) in [
        ("real general\n2 2 2\n1 1 1", 3, "after 1 of the 2"),
        ("real general\n2 2 1\n1 1 1\n\n2 2 1", 5, "more than the 1"),
        ("real general\n2 2 2\n1 1 1.250\n2 2 0,5", 3, "decimals or thousands"),
        ("real general\n2 2 2\n1 1 1e308\n1 1 1e308", 2, "not finite"),
        ("integer general\n2 2 1\n1 1 1.5", 3, "not an integer"),
        ("pattern general\n2 2 1\n1 1 5", 3, "\"5\" is ambiguous"),
        ("pattern general\n2 2 1\n1 1 0", 3, "\"0\" is ambiguous"),
        ("pattern general\n2 2 1\n1 1 1 1", 3, "a row and a column"),
        ("real symmetric\n2 2 2\n2 1 1\n1 2 1", 4, "both sides"),
        ("real skew-symmetric\n2 2 1\n1 1 1", 3, "diagonal"),
    ] {
        assert_refused(&format!("%%MatrixMarket matrix coordinate {rest}\n"), line, cause);
    }
}

#[test]
fn a_header_alone_claims_no_memory() {
    assert_refused(&format!("{REAL}5000000000 1 0\n"), 2, "above the limit");
    assert_refused(&format!("{REAL}2 2 5000000000\n"), 2, "above the limit");
    assert_refused(&format!("{REAL}2 2 {}\n1 1 1\n", Operator::MAX_ENTRIES), 3, "after 1 of");
    assert_refused(&format!("{REAL}{} 1 1\n1 1 1\n", Operator::MAX_DIMENSION), 2, "out of all proportion");
    assert_refused("%%MatrixMarket matrix array real general\n30000 30000\n1\n", 3, "after 1 of");

    let dense = market::read_dense_from(format!("{REAL}30000 30000 0\n").as_bytes(), "b.mtx");
    assert_matches!(dense, Err(Error::Market { line: 2, cause: Cause::OutOfProportion { .. }, .. }));
}

#[test]
fn endless_input_is_cut_short() {
    let cause = |start: &str, filler| match market::read_operator_from(start.as_bytes().chain(io::repeat(filler)), "-")
    {
        Err(Error::Market { cause, .. }) => cause,
        other => panic!("{other:?}"),
    };
    assert_matches!(cause("", 0), Cause::LongLine);
    assert_matches!(cause(REAL, b'1'), Cause::LongLine);

    let comments = format!("%{}\n", "x".repeat(1023)).repeat(market::MAX_COMMENT_BYTES / 1024);
    assert_matches!(cause(&comments, b'\n'), Cause::NoBanner);
    assert_matches!(cause(&format!("{REAL}{comments}"), b'\n'), Cause::LongComments);
    assert_matches!(cause(&format!("{REAL}1 1 0\n{comments}"), b'\n'), Cause::LongComments);
}

#[test]
fn paths_that_are_not_files_are_named() {
    for path in ["no-such-file.mtx", env!("CARGO_TARGET_TMPDIR")] {
        assert_matches!(Operator::from_matrix_market(path), Err(Error::Io { name, .. }) if name == path);
    }
}
