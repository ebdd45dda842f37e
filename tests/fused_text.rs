//! The text form of a graph: what it means, what it refuses, and that it survives printing.

use std::assert_matches;
use std::io::Read;

use fastrand::Rng;
use fsspmdm::fused::{Fused, Graph, Rows, TextCause};
use fsspmdm::{Error, Operator};

const SEEDS: [&str; 2] =
    [include_str!("../fuzz/graph_text_seeds/products.graph"), include_str!("../fuzz/graph_text_seeds/pointwise.graph")];

fn parsed(text: &str) -> Graph {
    text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The value of an expression in one column, where u is (1, 2, 3, 4).
fn value_of(expression: &str) -> Vec<f64> {
    let graph = parsed(&format!("matrix D = [[1, 1, 0, 0], [0, 0, 2, -1]]\nargument u 4\nresult w = {expression}"));
    let mut w = vec![0.0; graph.parameters().results[0].rows];
    Fused::<f64>::create(&graph, 1).unwrap().execute(&[&[1.0, 2.0, 3.0, 4.0]], &[], &mut [&mut w]).unwrap();
    w
}

#[test]
fn expressions_mean_what_they_do_in_numpy() {
    let cases: &[(&str, &[f64])] = &[
        ("10 - u[0] - u[1] * 2 / 4", &[8.0]),
        ("-u[1] ** 2 + 2 ** 3 ** 2", &[508.0]),
        ("u[1] ** -2 * 8 - -1", &[3.0]),
        ("2 * (D @ u) + [10, 20]", &[16.0, 24.0]),
        ("D.T @ D @ u", &[3.0, 3.0, 4.0, -2.0]),
        ("D @ u * [[1], [3]]", &[3.0, 6.0]),
        ("sparse(1, 4, [[0, 3, 2], [0, 3, 1],]) @ u", &[12.0]),
        (
            "concatenate([u[-1], u[:2], 7, u[1::2], u[[2, -4]], u[-3:-2]])",
            &[4.0, 1.0, 2.0, 7.0, 2.0, 4.0, 3.0, 1.0, 2.0],
        ),
        ("concatenate((where(u > 3, 1, 0), where(u >= 3, 1, 0)))", &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0]),
        ("where(u < 2, 5, where(u <= 1 + 1, 6, where(u == 3, 7, 8)))", &[5.0, 6.0, 7.0, 8.0]),
        ("where(u != 2, minimum(u, 3), maximum(u, 9))", &[1.0, 9.0, 3.0, 3.0]),
        ("sqrt(abs(-u[3])) * sqrt(abs(-9))", &[6.0]),
        ("[1.5D0, 25.E-2, .5_dp, 1d+2, −2, float('-inf')]", &[1.5, 0.25, 0.5, 100.0, -2.0, f64::NEG_INFINITY]),
    ];
    for (expression, expected) in cases {
        assert_eq!(value_of(expression), *expected, "{expression}");
    }
}

#[test]
fn mistakes_name_their_line_and_cause() {
    let cases = [
        ("result w = v", 3, "v is neither defined"),
        ("result w = (u +\n\n u[:2])", 3, "3 and 2 rows"),
        ("result w = (u +\n u", 3, "( is never closed"),
        ("t = (u\nresult w = t", 4, "`(` of line 3"),
        ("result w = exp(u)", 3, "found `exp` with 1"),
        ("result u = u", 3, "write `update u"),
        ("update u = 2 * u\nresult w = u", 4, "old or its new"),
        ("v = u\nupdate v = u", 4, "an argument to update"),
        ("update u = u[0]", 3, "its new value has 1"),
        ("result w = u[1:9]", 3, "not among the 3"),
        ("result w = u[-4]", 3, "at least -3"),
        ("result w = u[::-1]", 3, "a step of 1 or more"),
        ("result w = u[0, 1]", 3, "found `,`"),
        ("result w = u[]", 3, "found nothing"),
        ("result w = u ** 0.5", 3, "use sqrt"),
        ("result w = u < 1", 3, "only `where`"),
        ("result w = (0,5) * u", 3, "commas"),
        ("result w = 2 * A @ u", 3, "2 * (A @ x)"),
        ("result w = 1_000 * u", 3, "\"1_000\""),
        ("result w = 1.234.567", 3, "\"1.234.567\""),
        ("result w = 1e999", 3, "range of f64"),
        ("matrix B = [[1, 2], [3]]", 3, "1 in row 1"),
        ("matrix B = sparse(1, 1, [[1, 0, 1]])", 3, "outside a 1×1"),
        ("matrix B = \"b.mtx\"", 3, "may not open"),
        ("matrix B = sparse(1e8, 1, [])", 3, "above the limit"),
        ("argument v 1e30", 3, "above the limit"),
        ("# Nothing.", 3, "expected `result"),
    ];
    for (statements, line, words) in cases {
        let error = format!("matrix A = [[1, 2, 3]]\nargument u 3\n{statements}").parse::<Graph>().unwrap_err();
        let message = error.to_string();
        assert!(message.starts_with(&format!("the text, line {line}: ")) && message.contains(words), "{message}");
    }
}

#[test]
fn matrices_come_from_beside_the_file_or_from_the_caller() {
    let folder = tempfile::tempdir().unwrap();
    let (path, a) = (folder.path().join("k.graph"), Operator::from_entries((1, 2), [(0, 1, 3.0)]).unwrap());
    std::fs::write(&path, "argument u 2\nmatrix A = 'a.mtx'\nresult w = C.T @ (A @ u)").unwrap();
    let Err(Error::GraphText { name, line: 2, cause: TextCause::Refused(cause) }) = Graph::from_file(&path, &[]) else {
        panic!("a missing matrix file was not refused")
    };
    assert!(name.ends_with("k.graph") && matches!(*cause, Error::Io { .. }));

    fsspmdm::market::write_operator(folder.path().join("a.mtx"), &a, "").unwrap();
    let expected = Graph::new();
    expected.result("w", &a.transposed().unwrap() * (&a * expected.argument("u", 2)));
    assert_eq!(Graph::from_file(&path, &[("C", &a)]).unwrap(), expected);
    assert_matches!(Graph::from_file(&path, &[("C", &a), ("C", &a)]), Err(Error::InvalidGraph(_)));
    let clash = Graph::from_file(&path, &[("A", &a)]);
    assert_matches!(clash, Err(Error::GraphText { cause: TextCause::NameTaken(_), .. }));
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let clean = SEEDS[0];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}\u{1a}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r").replace(' ', "\t\u{a0}"),
        clean.replace("argument", "Argument").replace("update", "UPDATE").replace("sparse", "Sparse"),
    ];
    let latin1_comment = [b"# caf\xe9\n", clean.as_bytes()].concat();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, latin1_comment]) {
        assert_eq!(Graph::read(&bytes[..], "saved", None, &[]).unwrap(), parsed(clean));
    }
}

#[test]
fn deep_and_endless_texts_need_little_stack_or_are_refused() {
    let nested = |depth| format!("argument u 1\nresult w = {}u{}", "abs(-".repeat(depth), ")".repeat(depth));
    let (deep, deeper) = (nested(400), nested(100_000));
    let read = move || (deep.parse::<Graph>().is_ok(), deeper.parse::<Graph>().unwrap_err().to_string());
    let (is_read, message) = std::thread::Builder::new().stack_size(64 << 10).spawn(read).unwrap().join().unwrap();
    assert!(is_read && message.contains("the depth of an expression"), "{message}");

    let endless = Graph::read(b"#".chain(std::io::repeat(b'x')), "endless", None, &[]).unwrap_err();
    assert!(endless.to_string().starts_with("endless, line 1: expected a line of at most"));
    let squares: String = (0..40).map(|power| format!("A{} = A{power} @ A{power}\n", power + 1)).collect();
    let doubling = format!("matrix A0 = [[1]]\n{squares}").parse::<Graph>().unwrap_err();
    assert!(doubling.to_string().contains("the size of a text's matrices"));
}

fn random_number(rng: &mut Rng) -> f64 {
    let any = f64::from_bits(rng.u64(..));
    rng.choice([0.0, -0.0, 1.234, 5e-324, f64::MAX, if any.is_finite() { any } else { 1.0 }]).unwrap()
}

fn random_value<'g>(graph: &'g Graph, known: &[Rows<'g>], rng: &mut Rng) -> Rows<'g> {
    let x = known[rng.usize(..known.len())];
    let fitting: Vec<_> = known.iter().filter(|other| other.rows() == x.rows() || other.rows() == 1).collect();
    let y = *fitting[rng.usize(..fitting.len())];
    match rng.usize(..8) {
        0 => [x + y, x - y, x * y, x / y, x.minimum(y), x.maximum(y)][rng.usize(..6)],
        1 => [-x, x.abs(), x.sqrt(), x.powi(rng.i32(-3..4)), x * f64::NEG_INFINITY][rng.usize(..5)],
        2 => [x.lt(y), x.le(y), x.gt(y), x.ge(y), x.eq(y), x.ne(y)][rng.usize(..6)].choose(y, random_number(rng)),
        3 => graph.constants(&(0..rng.usize(..20)).map(|_| random_number(rng)).collect::<Vec<_>>()),
        4 => graph.concatenate((0..rng.usize(..3)).map(|_| known[rng.usize(..known.len())])),
        5 if x.rows() > 0 => x.pick(&(0..rng.usize(..12)).map(|_| rng.usize(..x.rows())).collect::<Vec<_>>()),
        6 => x.slice(rng.usize(..=x.rows())..),
        _ => {
            let (rows, mut entries) = (rng.usize(..5), Vec::new());
            for at in 0..rows * x.rows() {
                if rng.bool() {
                    entries.push((at % rows, at / rows, random_number(rng)));
                }
            }
            &Operator::from_entries((rows, x.rows()), entries).unwrap() * x
        }
    }
}

#[test]
fn printing_and_parsing_gives_the_same_graph_under_any_names() {
    let mut names = ["t3", "t3_", "t4", "A0", "r0", "r1", "result", "argument", "where", "T", "inf", "e5", "ρ²", "_"];
    for seed in 0..500 {
        let (rng, graph) = (&mut Rng::with_seed(seed), Graph::new());
        rng.shuffle(&mut names);
        let (p, q) = (graph.argument(names[0], 3), graph.argument(names[1], 3));
        let mut known = vec![p, q, graph.number(names[2])];
        for step in 0..rng.usize(..20) {
            known.push(if step == 5 { graph.argument(names[3], 2) } else { random_value(&graph, &known, rng) });
        }
        graph.update(q, p);
        known.retain(|value| value.rows() > 0);
        graph.result(names[4], known[rng.usize(..known.len())]);
        graph.update(p, q);
        let copy = parsed(&graph.to_string());
        // Unlike `==`, the debug form tells 0 from -0.
        assert_eq!(format!("{copy:?}"), format!("{graph:?}"), "seed {seed}");
    }
}

#[test]
fn a_graph_with_a_mistake_prints_nothing_that_parses() {
    let graph = Graph::new();
    graph.result("w", graph.argument("u", 2).row(2));
    assert!(graph.to_string().contains("row 2") && graph.to_string().parse::<Graph>().is_err());
}

#[test]
fn mutated_texts_are_refused_by_line_or_survive_printing() {
    let (rng, mut accepted) = (&mut Rng::with_seed(1), 0);
    for round in 0..20_000 {
        let seed = SEEDS[round % 2].as_bytes();
        let mut bytes = seed.to_vec();
        for _ in 0..rng.usize(1..4) {
            let (at, from) = (rng.usize(..bytes.len() - 3), rng.usize(..seed.len() - 3));
            bytes.splice(at..at + rng.usize(..3), seed[from..from + rng.usize(..3)].iter().copied());
        }
        match Graph::read(&bytes[..], "mutated", None, &[]) {
            Ok(graph) => {
                assert_eq!(parsed(&graph.to_string()).to_string(), graph.to_string());
                accepted += 1;
            }
            Err(error) => assert!(matches!(error, Error::GraphText { line: 1.., .. }), "{error}"),
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
