//! Graphs and calls that make no sense get errors that name the cause, and leave the results alone.

use std::assert_matches;

use fsspmdm::fused::{Blocks, BlocksMut, Fused, Graph};
use fsspmdm::{Effort, Error, Operator, Order};

type Build<'a> = &'a dyn Fn(&Graph);

fn refusal(build: impl FnOnce(&Graph)) -> Error {
    let graph = Graph::new();
    build(&graph);
    Fused::<f32>::create(&graph, 8).unwrap_err()
}

#[test]
fn mistakes_in_a_graph_are_named() {
    let a = Operator::from_entries((2, 3), [(0, 0, 1.0)]).unwrap();
    let other = Graph::new();
    let mistakes: [(&str, Build); 13] = [
        ("no result", &|graph| _ = graph.argument("x", 4)),
        ("2×3 matrix cannot multiply a value with 4 rows", &|graph| graph.result("y", &a * graph.argument("x", 4))),
        ("4 and 5 rows", &|graph| graph.result("y", graph.argument("x", 4) + graph.argument("z", 5))),
        ("2..9 are not among the 4", &|graph| graph.result("y", graph.argument("x", 4).slice(2..9))),
        ("row 4 is not among", &|graph| graph.result("y", graph.argument("x", 4).row(4))),
        ("3 equal parts", &|graph| graph.result("y", graph.argument("x", 4).split::<3>()[0])),
        ("used twice", &|graph| graph.result("x", graph.argument("x", 4))),
        ("not a name", &|graph| graph.result("y z", graph.argument("x", 4))),
        ("has no rows", &|graph| graph.result("y", graph.argument("x", 4).slice(..0))),
        ("power", &|graph| graph.result("y", graph.argument("x", 4).powi(i32::MIN))),
        ("too large for f32", &|graph| graph.result("y", graph.argument("x", 4) * 1e300)),
        ("whole argument", &|graph| graph.update(graph.argument("x", 4).slice(..2), graph.argument("z", 2))),
        ("another graph", &|graph| graph.result("y", graph.argument("x", 4) + other.argument("z", 4))),
    ];
    for (words, build) in mistakes {
        let error = refusal(build);
        assert!(matches!(&error, Error::InvalidGraph(cause) if cause.contains(words)), "{words}: {error}");
    }
}

#[test]
fn graphs_past_the_limits_are_refused() {
    let too_large: [&dyn Fn(&Graph); 4] = [
        &|graph| graph.result("y", graph.argument("x", usize::MAX).slice(1..).powi(0)),
        &|graph| graph.result("y", (0..100).fold(graph.argument("x", 2), |x, _| graph.concatenate([x, x]))),
        &|graph| graph.result("y", (0..3).fold(graph.argument("x", 100_000), |x, _| x.sqrt())),
        &|graph| (0..40).for_each(|index| _ = graph.argument(&format!("x{index}"), 1)),
    ];
    for build in too_large {
        assert_matches!(refusal(build), Error::TooLarge { .. });
    }
}

#[test]
fn refused_calls_leave_their_results_alone() {
    let graph = Graph::new();
    graph.result("y", graph.argument("x", 2) * graph.number("s"));
    let fused = Fused::<f64>::builder(&graph, 3).effort(Effort::Estimate).create().unwrap();
    let (x, mut y) = ([1.0; 18], [7.0; 12]);
    let mut message = |x: &[f64], numbers: &[f64]| fused.execute(&[x], numbers, &mut [&mut y]).unwrap_err().to_string();
    assert_eq!(message(&x[..12], &[]), "the number of numbers is 0, but the kernel takes 1");
    assert_eq!(message(&x[..11], &[2.0]), "x: a whole number of blocks needs 12 elements, but the slice has 11");
    assert_eq!(message(&x[..6], &[2.0]), "x: the number of blocks is 1, but the last result has 2");

    let mut on_views = |shape| {
        let result = BlocksMut::new(&mut y, [2, 2, 3], Order::RowMajor).unwrap();
        fused.execute_views(&[Blocks::new(&x, shape, Order::RowMajor).unwrap()], &[2.0], &mut [result])
    };
    assert_eq!(on_views([2, 3, 3]).unwrap_err().to_string(), "x: each block is 3×3, but must be 2×3");
    assert!(
        matches!(on_views([3, 2, 3]), Err(Error::Parameter { cause, .. }) if matches!(*cause, Error::BlockCount { .. }))
    );
    assert_eq!(y, [7.0; 12]);

    // SAFETY: all the entries are in `y`, and the batch is refused.
    let overlapping = unsafe { BlocksMut::from_raw_strides(y.as_mut_ptr(), [2, 2, 3], [2, 3, 1]) };
    assert_matches!(overlapping, Err(Error::BlockStep { found: 2 }));
}

#[test]
fn an_argument_with_one_block_serves_all_blocks() {
    let graph = Graph::new();
    graph.result("y", graph.argument("x", 1) + 1.0);
    let (fused, mut y) = (Fused::<f64>::builder(&graph, 2).effort(Effort::Estimate).create().unwrap(), [0.0; 4]);
    let x = Blocks::new(&[1.0, 2.0], [1, 1, 2], Order::RowMajor).unwrap();
    fused.execute_views(&[x], &[], &mut [BlocksMut::new(&mut y, [2, 1, 2], Order::RowMajor).unwrap()]).unwrap();
    assert_eq!(y, [2.0, 3.0, 2.0, 3.0]);
}
