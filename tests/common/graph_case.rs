//! One random graph, layout and forced plan, run against guard pages and compared with the interpreter.

use fsspmdm::fused::{Blocks, BlocksMut, Fused, Parameter};
use fsspmdm::{Error, Kernel, Order, Plan, Prefetch, Scalar, Summation, Target};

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
        plan.cache = choices.below(3);
        (plan.repeat, plan.mc) = (choices.among(&[0, 1, 1, 16, 64]), choices.among(&[0, 0, 1, 4, 16]));
        plan.nr = plan.nr.min(3);
    }
    let (limit, count) = (choices.among(&[4, 20, 40]), choices.among(&[1, 1, 2, 3]));
    let mut n = choices.among(&[0, 0, 16]) + choices.below(limit);
    // Blocks that are one strip wide get code with no loop over the columns, and prefetches of their own.
    if plan.kernel == Kernel::Sparse && choices.below(3) == 0 {
        n = plan.nr * vector_bytes(&plan, target) / size_of::<T>();
        (plan.nc, plan.prefetch) = (n, choices.among(&[plan.prefetch, Prefetch::Ahead]));
    }
    let all: Vec<&Parameter> = parameters.arguments.iter().chain(&parameters.results).collect();
    let (row, column) = (Order::RowMajor, Order::ColumnMajor);
    let orders = choices.among(&[[row; 3], [row; 3], [row, row, column], [row, row, column], [column; 3]]);
    let mut placements = Vec::new();
    for parameter in &all {
        let order = choices.among(&orders);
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

    // The interpreter sees each batch as one matrix, with its blocks side by side.
    let (numbers, width) = (values::<T>(choices, parameters.numbers.len()), count * n);
    let (mut matrices, mut counts) = (Vec::new(), Vec::new());
    for (index, parameter) in all.iter().enumerate() {
        // An argument with one block serves them all.
        let blocks = if index < parameters.arguments.len() && choices.below(4) == 0 { 1 } else { count };
        let distinct = values::<T>(choices, parameter.rows * blocks * n);
        matrices.push(Vec::from_iter(distinct.chunks(blocks * n.max(1)).flat_map(|row| row.repeat(count / blocks))));
        counts.push(blocks);
    }
    let place = |index: usize, matrix: &[T]| {
        let entry = |block, at| matrix[at / n * width + block * n + at % n];
        placements[index].place_blocks(counts[index], T::from_f64(77.0), entry)
    };
    let mut memory: Vec<_> = matrices.iter().enumerate().map(|(index, matrix)| place(index, matrix)).collect();
    let (arguments, results) = matrices.split_at_mut(parameters.arguments.len());
    let arguments: Vec<&[T]> = arguments.iter().map(|values| &values[..]).collect();
    let mut results: Vec<&mut [T]> = results.iter_mut().map(|values| &mut values[..]).collect();
    builder.interpret(width, &arguments, &numbers, &mut results).unwrap();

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
                read.push(Blocks::from_raw_strides(start.cast_const(), [counts[index], rows, n], strides).unwrap());
            } else {
                written.push(BlocksMut::from_raw_strides(start, [count, rows, n], strides).unwrap());
            }
        }
    }
    fused.execute_views(&read, &numbers, &mut written).unwrap();
    for (index, found) in memory.iter_mut().enumerate() {
        let mut expected = place(index, &matrices[index]);
        let difference =
            found.values().iter().zip(&*expected.values()).position(|(&found, &wanted)| !is_same(found, wanted));
        assert_eq!(difference, None, "matrix {index} with {} blocks: {}", counts[index], case());
    }
}

fn vector_bytes(plan: &Plan, target: Target) -> usize {
    match target {
        _ if plan.bits != 0 => plan.bits / 8,
        Target::Avx512 => 64,
        Target::Avx2 => 32,
        _ => 16,
    }
}

/// Mostly ordinary numbers, with enough others to make ties, zeros of both signs and NaNs.
fn values<T: Scalar>(choices: &mut Choices<'_>, count: usize) -> Vec<T> {
    let special = [0.0, -0.0, 1.0, -1.0, 1.0, -1.0, f64::INFINITY, f64::NAN];
    let (one_in, rng) = (choices.among(&[2, 200, 200]), &mut choices.rng);
    let mut value = || if rng.usize(..one_in) == 0 { special[rng.usize(..special.len())] } else { number(rng) };
    (0..count).map(|_| T::from_f64(value())).collect()
}
