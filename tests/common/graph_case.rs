//! One random graph, layout and forced plan, run against guard pages and compared with the interpreter.

use fsspmdm::fused::{Blocks, BlocksMut, Fused, Parameter};
use fsspmdm::{Error, Kernel, Order, Scalar, Summation, Target};

use super::case::{Choices, Placement};
use super::graphs::random_graph;
use super::is_same;
use super::matrices::number;

/// Panics, with a description of the case, on any difference. For a target that this machine lacks, the code is only
/// generated and proved safe.
pub fn check_graph<T: Scalar + super::element::Tested>(choices: &mut Choices<'_>, target: Target) {
    let (graph, _) = random_graph(choices, false);
    let parameters = graph.parameters();
    let mut plan = choices.plan(if target == Target::Portable { Kernel::Portable } else { Kernel::Sparse }, target);
    if plan.kernel == Kernel::Sparse {
        (plan.repeat, plan.mc) = (choices.among(&[0, 1, 1, 16, 64]), choices.among(&[0, 0, 1, 4, 16]));
        plan.nr = plan.nr.min(3);
    }
    let (limit, count) = (choices.among(&[4, 20, 40]), choices.among(&[1, 1, 3]));
    let n = choices.among(&[0, 0, 16]) + choices.below(limit);
    let all: Vec<&Parameter> = parameters.arguments.iter().chain(&parameters.results).collect();
    let mut placements = Vec::new();
    for parameter in &all {
        let order = choices.among(&[Order::RowMajor, Order::RowMajor, Order::RowMajor, Order::ColumnMajor]);
        placements.push(Placement::choose(choices, (parameter.rows, n), order));
    }
    // One handle in four is made for another layout than it is called with.
    let mut builder = Fused::<T>::builder(&graph, 8);
    if choices.below(4) > 0 {
        builder = Fused::builder(&graph, n);
        for (parameter, placement) in all.iter().zip(&placements) {
            builder = builder.storage(&parameter.name, placement.order, placement.leading);
        }
    }
    let builder = builder
        .summation(choices.among(&[Summation::Fast, Summation::Fast, Summation::Plain]))
        .target(target)
        .plan(plan);
    let case = || format!("{} {target} {plan} {count} {placements:?} {builder:?}", T::PRECISION);
    let refused = |error: Error| {
        let is_too_deep = matches!(&error, Error::InvalidPlan(why) if why.contains("the stack limit"));
        assert!(is_too_deep && plan.section == 0, "{error}: {}", case());
    };
    if !target.is_supported() {
        return builder.explain().map_or_else(refused, drop);
    }
    let Ok(fused) = builder.create().map_err(refused) else { return };
    assert_eq!(fused.report().target, target);

    let numbers = values::<T>(choices, parameters.numbers.len());
    let mut matrices: Vec<Vec<T>> = all.iter().map(|parameter| values(choices, parameter.rows * n)).collect();
    let gap = T::from_f64(77.0);
    let mut memory: Vec<_> =
        placements.iter().zip(&matrices).map(|(at, values)| at.place(values, count, gap)).collect();
    let (arguments, results) = matrices.split_at_mut(parameters.arguments.len());
    let arguments: Vec<&[T]> = arguments.iter().map(|values| &values[..]).collect();
    builder
        .interpret(n, &arguments, &numbers, &mut results.iter_mut().map(|values| &mut values[..]).collect::<Vec<_>>())
        .unwrap();

    let (mut read, mut written) = (Vec::new(), Vec::new());
    for (index, (at, memory)) in placements.iter().zip(&mut memory).enumerate() {
        let (start, (rows, _), leading) = (memory.values().as_mut_ptr(), at.shape, at.leading as isize);
        let strides = match at.order {
            Order::RowMajor => [leading * rows as isize, leading, 1],
            Order::ColumnMajor => [leading * n as isize, 1, leading],
        };
        // SAFETY: each batch has memory of its own, in this placement, which outlives the call.
        unsafe {
            if index < parameters.arguments.len() {
                read.push(Blocks::from_raw_strides(start.cast_const(), [count, rows, n], strides).unwrap());
            } else {
                written.push(BlocksMut::from_raw_strides(start, [count, rows, n], strides).unwrap());
            }
        }
    }
    fused.execute_views(&read, &numbers, &mut written).unwrap();
    for ((at, expected), found) in placements.iter().zip(&matrices).zip(&mut memory) {
        let mut expected = at.place(expected, count, gap);
        let difference =
            found.values().iter().zip(&*expected.values()).position(|(&found, &wanted)| !is_same(found, wanted));
        assert_eq!(difference, None, "{}", case());
    }
}

/// Mostly ordinary numbers, with enough others to make ties, zeros of both signs and NaNs.
fn values<T: Scalar>(choices: &mut Choices<'_>, count: usize) -> Vec<T> {
    let special = [0.0, -0.0, 1.0, -1.0, 1.0, -1.0, f64::INFINITY, f64::NAN];
    let (one_in, rng) = (choices.among(&[2, 200, 200]), &mut choices.rng);
    let mut value = || if rng.usize(..one_in) == 0 { special[rng.usize(..special.len())] } else { number(rng) };
    (0..count).map(|_| T::from_f64(value())).collect()
}
