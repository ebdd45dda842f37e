//! Files read as the format defines them, however they were saved.

use std::assert_matches;
use std::io::{Read, Write};

use fsspmdm::market;

const CLEAN: &str = "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 2.5\n1 3 -7\n2 2 1e-2\n";
const VALUES: [f64; 6] = [2.5, 0.0, -7.0, 0.0, 0.01, 0.0];

#[track_caller]
fn values(bytes: impl AsRef<[u8]>) -> Vec<f64> {
    market::read_dense_from(bytes.as_ref(), "input").unwrap().matrix.values
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_kind_of_matrix() {
    let cases: [(&str, &[f64]); 13] = [
        ("matrix array real general\n2 3\n1\n2\n3\n4\n5\n6", &[1., 3., 5., 2., 4., 6.]),
        ("matrix array double symmetric\n3 3\n1\n2\n3\n4\n5\n6", &[1., 2., 3., 2., 4., 5., 3., 5., 6.]),
        ("matrix array integer skew-symmetric\n3 3\n1\n2\n3", &[0., -1., -2., 1., 0., -3., 2., 3., 0.]),
        ("matrix array real general\n0 3", &[]),
        ("matrix coordinate real general\n1 2 0", &[0., 0.]),
        ("matrix coordinate real general\n1 2 3\n1 2 1\n1 1 5\n1 2 3", &[5., 4.]),
        ("matrix coordinate real symmetric\n2 2 2\n1 2 3\n2 2 4", &[0., 3., 3., 4.]),
        ("matrix coordinate real hermitian\n2 2 1\n2 1 3", &[0., 3., 3., 0.]),
        ("matrix coordinate integer skew-symmetric\n2 2 2\n2 1 3\n1 1 0", &[0., -3., 3., 0.]),
        ("matrix coordinate pattern general\n2 2 3\n1 2 1\n2,1,1\n2 2 1.0e0", &[0., 1., 1., 1.]),
        ("matrix coordinate pattern symmetric\n2 2 2\n1 1\n2 1", &[1., 1., 1., 0.]),
        ("vector coordinate real general\n3 1\n2 8", &[0., 8., 0.]),
        ("vector array real general\n2\n8\n9", &[8., 9.]),
    ];
    for (text, expected) in cases {
        let text = format!("%%MatrixMarket {text}");
        assert_eq!(values(&text), expected, "{text}");

        let a = market::read_operator_from(text.as_bytes(), "input").unwrap().matrix;
        let mut copy = Vec::new();
        market::write_operator_to(&mut copy, "copy", &a, "").unwrap();
        assert_eq!(values(copy), expected, "{text}");
    }
}

#[test]
fn an_arrays_zeros_are_not_entries() {
    let text = "%%MatrixMarket matrix array real general\n3 1\n0\n-0.0\n2\n";
    assert_eq!(market::read_operator_from(text.as_bytes(), "input").unwrap().matrix.stored_entries(), 1);
}

#[test]
fn layouts_of_people_and_spreadsheets() {
    let mut texts = vec![CLEAN.to_uppercase(), CLEAN.to_lowercase(), CLEAN[1..].to_owned(), CLEAN.trim().to_owned()];
    for separator in ["\t", "   ", ",", ", ", " , ", ";", "|", "\u{a0}"] {
        texts.push(CLEAN.replace(' ', separator));
    }
    for ending in ["\r\n", "\r", "\n\n", " \n  ", "\n;;\n", "\n% note\n", "\n# note\n", " % note\n", ";;\n"] {
        texts.push(CLEAN.replace('\n', ending));
    }
    for title in ["Run 3, final\n\n", "% MatrixMarket export\n", "2 3 4\n", "\u{feff}"] {
        texts.push(format!("{title}{CLEAN}"));
    }
    texts.push(format!("{CLEAN}\u{1a}"));
    texts.push(format!("```\n{CLEAN}```\n"));
    texts.push(CLEAN.replace(' ', ",").replace('\n', ",,\n"));
    texts.push(CLEAN.replace(' ', ";").replace('.', ","));
    texts.push(format!("\"{}", CLEAN.replace(' ', "\",\"").replace('\n', "\"\n\"").replace('.', ",")));
    for text in texts {
        assert_eq!(values(&text), VALUES, "{text:?}");
    }
}

#[test]
fn spellings_of_numbers() {
    let cases = [
        ("+.5", 0.5),
        ("5.", 5.0),
        ("0.25D+02", 25.0),
        ("-1d-1", -0.1),
        ("0.5-100", 0.5e-100),
        ("−2", -2.0),
        ("1,5E3", 1500.0),
        ("0,125", 0.125),
        ("1.125", 1.125),
        ("1,234.5", 1234.5),
        ("-1.234,5", -1234.5),
        ("1,234,567", 1234567.0),
        ("1'234", 1234.0),
    ];
    for (spelling, value) in cases {
        assert_eq!(values(CLEAN.replace("2.5", spelling))[0], value, "{spelling}");
    }
    assert_eq!(values(CLEAN.replace("1 3", "1.0e+00 3.0e+00")), VALUES);
}

#[test]
fn one_sure_decimal_comma_settles_the_doubtful_ones() {
    assert_eq!(values(CLEAN.replace("2.5", "1,125").replace("1e-2", "0,01"))[0], 1.125);
}

#[test]
fn encodings_and_compression() {
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(order).collect();
    let (head, tail) = CLEAN.as_bytes().split_at(50);
    let files: [Vec<u8>; 8] = [
        utf16(u16::to_le_bytes),
        gzip(&utf16(u16::to_be_bytes)),
        [b"% d\xe9riv\xe9e\n", CLEAN.as_bytes()].concat(),
        gzip(CLEAN.as_bytes()),
        [gzip(head), gzip(tail)].concat(),
        bzip2(CLEAN.as_bytes()),
        [bzip2(head), bzip2(tail)].concat(),
        format!("BZh, a title\n{CLEAN}").into_bytes(),
    ];
    for bytes in files {
        assert_eq!(values(bytes), VALUES);
    }
}

#[test]
fn damaged_compressed_data_is_named() {
    for (format, whole) in [("gzip", gzip(CLEAN.as_bytes())), ("bzip2", bzip2(CLEAN.as_bytes()))] {
        for length in 4..whole.len() {
            let message = market::read_operator_from(&whole[..length], "a").unwrap_err().to_string();
            assert!(message.starts_with(&format!("a: cannot unpack {format} data")), "{message}");
        }
    }
}

#[test]
fn a_stream_may_break_anywhere() {
    let text = format!("\u{feff}{CLEAN}").replace('\n', "\r\n");
    let faulty = text.replace("1e-2", "x");
    for at in 0..faulty.len() {
        let read = |text: &str| market::read_dense_from(text.as_bytes()[..at].chain(&text.as_bytes()[at..]), "pipe");
        assert_eq!(read(&text).unwrap().matrix.values, VALUES);
        assert_matches!(read(&faulty), Err(fsspmdm::Error::Market { line: 5, .. }));
    }
}

#[test]
fn titles_and_comments_above_the_size_are_kept() {
    let text = format!("Title\n{}% late\n", CLEAN.replace("2 3 3", "%\n%% first\n\n%  sécond <b>\n2 3 3"));
    assert_eq!(market::read_operator_from(text.as_bytes(), "input").unwrap().comments, "Title\nfirst\nsécond <b>");
}
