//! The kernels that every language is tried on, with data and the interpreter's results.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use fsspmdm::emit::{Language, Options};
use fsspmdm::fused::{Fused, Graph};
use fsspmdm::{FsSpmdm, Layout, Operator, Precision, Scalar};

use crate::common::case::Choices;
use crate::common::graphs::random_graph;
use crate::common::is_same;
use crate::common::matrices::{Matrix, number};

/// Whole vectors and a part of one, at every vector length.
pub const N: usize = 23;
/// It would end or carry on a careless comment, in each language.
pub const COMMENT: &str = "*/ x \\\n#error ??/\n\r#error\u{2028}\u{202e} ${body} \0 \\ \t\n/";

/// What a call passes for a parameter. Values are held as f64 in either precision.
pub enum Argument {
    Number(f64),
    /// With `N` columns and no gaps. What is only read has no result.
    Matrix {
        before: Vec<f64>,
        after: Option<Vec<f64>>,
    },
}

pub struct Case {
    pub name: String,
    pub precision: Precision,
    pub source: String,
    pub arguments: Vec<Argument>,
}

pub fn all(language: Language) -> Vec<Case> {
    let rng = &mut Rng::with_seed(1);
    let structured = Matrix::triangular(rng, 2, 2).kronecker(&Matrix::mirrored(rng, 2, 3)).operator();
    // A product and then an addition invite a compiler to fuse them. Two rows are empty.
    let entries = [(0, 0, 0.1), (0, 1, 1.0), (2, 1, -1.0), (2, 2, -1.0), (3, 0, 1e-30), (3, 2, 3e20), (4, 2, 1.0)];
    let small = Operator::from_entries((6, 4), entries).unwrap();
    let options = |name: &str| (name.to_owned(), Options::new(language).name(name).comment(COMMENT));
    let for_n = |name: &str| (name.to_owned(), options(name).1.columns(N));
    let mut cases = vec![
        product::<f64>(options("structured"), &structured, [1.0, 0.0]),
        product::<f32>(for_n("scaled"), &structured, [-0.3, 0.7]),
        product::<f64>(options("b"), &small, [1.0, 0.0]),
        product::<f64>(for_n("n"), &small, [1.0, 1.0]),
        product::<f32>(options("only_beta"), &small, [0.0, -1.0]),
    ];
    for seed in 0..6 {
        let (graph, _) = random_graph(&mut Choices { bytes: &[], rng: Rng::with_seed(seed) }, false);
        let options = options(&format!("graph{seed}"));
        cases.push(if seed % 2 == 0 { fused::<f64>(options, &graph) } else { fused::<f32>(options, &graph) });
    }
    cases.push(fused::<f64>(for_n("pointwise"), &every_function()));
    cases
}

/// Its names are taken in C, and it updates an argument whose rows it swaps.
fn every_function() -> Graph {
    let text = "argument double 2\nargument n 2\nnumber v0\n\
        result a = minimum(double, n) + maximum(n, 0.25) / sqrt(abs(double))\n\
        result c = where(double < n, double * n, -n) + where(double <= 0, n, 1) + double * n\n\
        update double = double[[1, 0]] * n + v0";
    Graph::read(text.as_bytes(), "text", None, &[]).unwrap()
}

fn values<T: Scalar>(rng: &mut Rng, count: usize) -> Vec<T> {
    (0..count).map(|_| T::from_f64(if rng.u8(..100) == 0 { f64::NAN } else { number(rng) })).collect()
}

fn widened<T: Scalar>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn product<T: Scalar>((name, options): (String, Options), a: &Operator, [alpha, beta]: [f64; 2]) -> Case {
    let builder = FsSpmdm::<T>::builder(a, Layout::packed(N)).alpha(T::from_f64(alpha)).beta(T::from_f64(beta));
    let (rng, (m, k)) = (&mut Rng::with_seed(2), a.shape());
    let (b, mut c) = (values::<T>(rng, k * N), values::<T>(rng, m * N));
    let before = widened(&c);
    builder.interpret(N, &b, &mut c).unwrap();
    let arguments = vec![
        Argument::Matrix { before: widened(&b), after: None },
        Argument::Matrix { before, after: Some(widened(&c)) },
    ];
    Case { name, precision: T::PRECISION, source: builder.emit(&options).unwrap(), arguments }
}

fn fused<T: Scalar>((name, options): (String, Options), graph: &Graph) -> Case {
    let (builder, parameters, rng) = (Fused::<T>::builder(graph, N), graph.parameters(), &mut Rng::with_seed(3));
    let read: Vec<Vec<T>> = parameters.arguments.iter().map(|it| values(rng, it.rows * N)).collect();
    let before: Vec<Vec<T>> = parameters.results.iter().map(|it| values(rng, it.rows * N)).collect();
    let (numbers, mut after) = (values::<T>(rng, parameters.numbers.len()), before.clone());
    let mut results: Vec<&mut [T]> = after.iter_mut().map(Vec::as_mut_slice).collect();
    builder.interpret(N, &Vec::from_iter(read.iter().map(Vec::as_slice)), &numbers, &mut results).unwrap();

    let mut arguments = Vec::from_iter(read.iter().map(|it| Argument::Matrix { before: widened(it), after: None }));
    arguments.extend(widened(&numbers).into_iter().map(Argument::Number));
    for (before, after) in before.iter().zip(&after) {
        arguments.push(Argument::Matrix { before: widened(before), after: Some(widened(after)) });
    }
    Case { name, precision: T::PRECISION, source: builder.emit(&options).unwrap(), arguments }
}

/// A matrix with its rows `stride` apart, and a mark in the gaps.
pub fn spread(matrix: &[f64], stride: usize) -> Vec<f64> {
    matrix.chunks(N).flat_map(|row| row.iter().copied().chain([77.0].repeat(stride - N))).collect()
}

/// Without gaps, and with.
pub const STRIDES: [usize; 2] = [N, N + 2];

/// A driver calls each case with each stride, and after each call prints the bits of every result as f64, in decimal.
pub fn check_output(cases: &[Case], output: &str) {
    let mut printed = output.split_whitespace().map(|word| f64::from_bits(word.parse().unwrap()));
    for case in cases {
        for stride in STRIDES {
            for argument in &case.arguments {
                let Argument::Matrix { after: Some(after), .. } = argument else { continue };
                for (at, wanted) in spread(after, stride).into_iter().enumerate() {
                    let found = printed.next().unwrap();
                    assert!(is_same(found, wanted), "{} at {at}, stride {stride}: {found} for {wanted}", case.name);
                }
            }
        }
    }
    assert_eq!(printed.next(), None);
}

/// Runs a command in a folder, and returns its standard output.
pub fn run(folder: &Path, command: &mut Command) -> String {
    let output = command.current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
