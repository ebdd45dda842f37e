//! Fused kernels compute what their graphs say, with the interpreter's bits on every target and plan.
//! It needs no files, so that it also runs on emulated machines.

mod common;

use common::case::Choices;
use common::graph_case::check_graph;
use common::graphs::random_graph;
use common::matrices::Matrix;
use common::{is_emulated, is_same, seeds, targets};
use fastrand::Rng;
use fsspmdm::fused::{Fused, Graph};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Effort, Operator, Outcome, Plan, Target};

fn choices(seed: u64) -> Choices<'static> {
    Choices { bytes: &[], rng: Rng::with_seed(seed) }
}

fn slices(matrices: &[Vec<f64>]) -> Vec<&[f64]> {
    matrices.iter().map(|values| &values[..]).collect()
}

#[test]
fn random_graphs_and_plans_give_the_interpreters_bits() {
    let mut targets = targets();
    if !is_emulated() {
        targets.extend(Target::ALL.into_iter().filter(|target| !target.is_supported()));
    }
    for target in targets {
        for seed in seeds(200) {
            check_graph::<f64>(&mut choices(2 * seed), target);
            check_graph::<f32>(&mut choices(2 * seed + 1), target);
        }
    }
}

#[test]
fn programs_mean_what_their_graphs_say() {
    for seed in seeds(400) {
        let (graph, column) = random_graph(&mut choices(seed), true);
        let (mut found, expected): (Vec<_>, Vec<_>) = column.results.into_iter().map(|[old, new]| (old, new)).unzip();
        let mut results: Vec<&mut [f64]> = found.iter_mut().map(|values| &mut values[..]).collect();
        Fused::builder(&graph, 1).interpret(1, &slices(&column.arguments), &column.numbers, &mut results).unwrap();
        for (found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
            approx::assert_relative_eq!(found, expected, epsilon = 1e-9, max_relative = 1e-9);
        }
    }
}

#[test]
fn special_values_behave_as_in_numpy() {
    let graph = Graph::new();
    let (a, b) = (graph.argument("a", 1), graph.argument("b", 1));
    let all = [a.minimum(b), a.maximum(b), a.maximum(0.0), a.lt(b).choose(1.0, 2.0), a.ne(b).choose(1.0, b), a / b];
    graph.result("all", graph.concatenate(all));
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let (a, b) = ([nan, 3.0, -1.0, 2.0], [3.0, nan, -0.0, 2.0]);
    let expected = [
        [nan, nan, -1.0, 2.0],
        [nan, nan, 0.0, 2.0],
        [nan, 3.0, 0.0, 2.0],
        [2.0, 2.0, 1.0, 2.0],
        [1.0, 1.0, 1.0, 2.0],
        [nan, nan, infinity, 1.0],
    ];
    for target in targets() {
        let (fused, mut found) =
            (Fused::builder(&graph, 4).target(target).effort(Effort::Estimate).create().unwrap(), [0.0; 24]);
        fused.execute(&[&a, &b], &[], &mut [&mut found]).unwrap();
        assert!(found.iter().zip(expected.as_flattened()).all(|(&a, &b)| is_same(a, b)), "{target}: {found:?}");
    }
}

/// Gᵀ·diag(weights)·G on a cube of this side, where G stacks one matrix along each axis.
fn stiffness(side: usize) -> Graph {
    let line = Matrix::mirrored(&mut Rng::with_seed(1), side, side);
    let identity = |size| Matrix::from_fn(size, size, |i, j| f64::from(i == j));
    let along = |axis: u32| identity(side.pow(2 - axis)).kronecker(&line).kronecker(&identity(side.pow(axis)));
    let gradient = along(0).above(&along(1)).above(&along(2)).operator();
    let graph = Graph::new();
    let (u, weights) = (graph.argument("u", side.pow(3)), graph.argument("weights", side.pow(3)));
    let fluxes = (&gradient * u).split::<3>().map(|derivative| weights * derivative);
    graph.result("w", &gradient.transposed().unwrap() * graph.concatenate(fluxes));
    graph
}

#[test]
fn repeated_lines_and_rows_become_loops() {
    let graph = stiffness(6);
    for target in [Target::Avx2, Target::Avx512, Target::Neon] {
        let instructions = |plan: &str| {
            let builder = Fused::<f64>::builder(&graph, 8).target(target).plan(plan.parse::<Plan>().unwrap());
            builder.explain().unwrap().instructions.total
        };
        assert!(8 * instructions("sparse mr=8 repeat=32") < instructions("sparse mr=8 section=500"), "{target}");
    }
}

#[test]
fn rows_that_no_result_needs_cost_nothing() {
    let a = Matrix::random(&mut Rng::with_seed(2), 10, 10, 1.0).operator();
    let graph = Graph::new();
    let x = graph.argument("x", 10);
    graph.result("y", (&a * x).sqrt().row(3));
    assert_eq!(Fused::<f64>::builder(&graph, 8).explain().unwrap().report.operations.products, 11);
}

#[test]
fn every_candidate_and_any_number_of_threads_give_the_same_bits() {
    let (graph, rng) = (stiffness(4), &mut Rng::with_seed(3));
    let (n, blocks) = (24, if is_emulated() { 2 } else { 100 });
    let [u, weights] = [(); 2].map(|()| Matrix::random(rng, blocks * 64, n, 1.0).values);
    let builder = Fused::<f64>::builder(&graph, n).blocks(blocks);
    let mut expected = vec![0.0; u.len()];
    for ((u, weights), w) in u.chunks(64 * n).zip(weights.chunks(64 * n)).zip(expected.chunks_mut(64 * n)) {
        builder.interpret(n, &[u, weights], &[], &mut [w]).unwrap();
    }
    for target in targets() {
        let builder = builder.clone().target(target);
        let fused = builder.create().unwrap();
        let built =
            fused.report().candidates.iter().filter(|candidate| !matches!(candidate.outcome, Outcome::NotBuilt(_)));
        for candidate in built {
            let (forced, mut w) = (builder.clone().plan(candidate.plan).create().unwrap(), vec![0.0; u.len()]);
            forced.par_execute(&[&u, &weights], &[], &mut [&mut w]).unwrap();
            assert!(w == expected, "{target} {}", candidate.plan);
        }
    }
}

#[test]
fn wisdom_keeps_a_graphs_plan() {
    let scaled = |factor: f64| {
        let graph = Graph::new();
        graph.result(
            "y",
            &Operator::from_entries((1, 2), [(0, 0, factor), (0, 1, 3.0)]).unwrap() * graph.argument("x", 2),
        );
        graph
    };
    let create = |graph: &Graph, wisdom: &Wisdom| {
        Fused::<f64>::builder(graph, 8).blocks(4).wisdom(wisdom).create().unwrap().report().clone()
    };
    let wisdom = Wisdom::new();
    let first = create(&scaled(2.0), &wisdom);
    let read_back = Wisdom::load_from(wisdom.to_string().as_bytes(), "the copy").unwrap();
    let again = create(&scaled(2.0), &read_back);
    assert_eq!((again.plan, again.from_wisdom), (first.plan, first.target != Target::Portable));
    assert!(!create(&scaled(5.0), &read_back).from_wisdom);
}
