//! The functions on fused kernels. cbindgen does not expand macros, so each precision is written out.

use std::ffi::{c_char, c_int};
use std::path::Path;

use fsspmdm::fused::Graph;
use fsspmdm::{Operator, Precision};

use crate::arguments::{self, size, slice, store};
use crate::checked_fused::{CheckedFused, OpaqueFused, StridedBlocks};
use crate::message::Topic;
use crate::object;
use crate::operator::OpaqueOperator;
use crate::options::{self, FusedOptions};
use crate::status::{Result, Status, guard, invalid};

unsafe fn named_matrices<'a>(
    count: i64,
    names: *const *const c_char,
    matrices: *const *mut OpaqueOperator,
) -> Result<Vec<(&'a str, &'a Operator)>> {
    let (count, mut named) = (size("matrix_count", count)?, Vec::new());
    // SAFETY: the caller's promise.
    unsafe {
        for (&name, &matrix) in slice("names", names, count)?.iter().zip(slice("matrices", matrices, count)?) {
            let name = arguments::text("a matrix's name", name)?.to_str();
            named.push((name.map_err(|_| invalid("a matrix's name is not UTF-8"))?, object::get::<Operator>(matrix)?));
        }
    }
    Ok(named)
}

unsafe fn compile(
    graph: &Graph,
    precision: c_int,
    order: c_int,
    n: i64,
    options: *const FusedOptions,
) -> Result<*mut OpaqueFused> {
    // SAFETY: the caller's promise.
    unsafe {
        let (order, n, options) = (arguments::order(order)?, size("n", n)?, options::read(options)?);
        Ok(match arguments::precision(precision)? {
            Precision::F32 => object::new(CheckedFused::<f32>::new(graph, order, n, &options)?),
            Precision::F64 => object::new(CheckedFused::<f64>::new(graph, order, n, &options)?),
        })
    }
}

/// Compiles the kernel that `text` states (see docs/graph-text.md), for blocks of `n` columns in this order.
/// The text may use `matrices[i]` as `names[i]`, and files from the current folder. `options` may be NULL.
/// The kernel needs none of these afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_create(
    result: *mut *mut OpaqueFused,
    text: *const c_char,
    matrix_count: i64,
    names: *const *const c_char,
    matrices: *const *mut OpaqueOperator,
    precision: c_int,
    order: c_int,
    n: i64,
    options: *const FusedOptions,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || {
            let matrices = named_matrices(matrix_count, names, matrices)?;
            let text = arguments::text("text", text)?.to_bytes();
            let graph = Graph::read(text, "the text", Some(Path::new("")), &matrices)?;
            compile(&graph, precision, order, n, options)
        })
    })
}

/// `fsspmdm_fused_create` for a text in a file. Files that it names are looked for from its own folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_create_from_file(
    result: *mut *mut OpaqueFused,
    path: *const c_char,
    matrix_count: i64,
    names: *const *const c_char,
    matrices: *const *mut OpaqueOperator,
    precision: c_int,
    order: c_int,
    n: i64,
    options: *const FusedOptions,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        object::create(result, || {
            let matrices = named_matrices(matrix_count, names, matrices)?;
            let graph = Graph::from_file(arguments::path(path)?, &matrices)?;
            compile(&graph, precision, order, n, options)
        })
    })
}

/// Runs the kernel. Each argument and result holds `blocks` blocks in the kernel's layout, with no gaps.
/// The three lists are in the order of the text, and an argument that is updated is only among the results.
/// No result may overlap anything else. `parallel` is 0 or 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_execute_f64(
    kernel: *const OpaqueFused,
    blocks: i64,
    argument_count: i64,
    arguments: *const *const f64,
    number_count: i64,
    numbers: *const f64,
    result_count: i64,
    results: *const *mut f64,
    parallel: c_int,
) -> Status {
    let (arguments, numbers, results) = ((argument_count, arguments), (number_count, numbers), (result_count, results));
    // SAFETY: the caller's promise.
    unsafe { CheckedFused::with(kernel, |kernel| kernel.execute(blocks, arguments, numbers, results, parallel)) }
}

/// `fsspmdm_fused_execute_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_execute_f32(
    kernel: *const OpaqueFused,
    blocks: i64,
    argument_count: i64,
    arguments: *const *const f32,
    number_count: i64,
    numbers: *const f32,
    result_count: i64,
    results: *const *mut f32,
    parallel: c_int,
) -> Status {
    let (arguments, numbers, results) = ((argument_count, arguments), (number_count, numbers), (result_count, results));
    // SAFETY: the caller's promise.
    unsafe { CheckedFused::with(kernel, |kernel| kernel.execute(blocks, arguments, numbers, results, parallel)) }
}

/// Like `fsspmdm_fused_execute_f64`, with the same bits, for any layout; the kernel's own is the fastest. All have the
/// same numbers of columns and of blocks, but an argument with one block serves them all. A result may not
/// interleave with another array of the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_execute_strided_f64(
    kernel: *const OpaqueFused,
    argument_count: i64,
    arguments: *const StridedBlocks,
    number_count: i64,
    numbers: *const f64,
    result_count: i64,
    results: *const StridedBlocks,
    parallel: c_int,
) -> Status {
    let (arguments, numbers, results) = ((argument_count, arguments), (number_count, numbers), (result_count, results));
    // SAFETY: the caller's promise.
    unsafe { CheckedFused::with(kernel, |kernel| kernel.execute_strided(arguments, numbers, results, parallel)) }
}

/// `fsspmdm_fused_execute_strided_f64` for `float`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_execute_strided_f32(
    kernel: *const OpaqueFused,
    argument_count: i64,
    arguments: *const StridedBlocks,
    number_count: i64,
    numbers: *const f32,
    result_count: i64,
    results: *const StridedBlocks,
    parallel: c_int,
) -> Status {
    let (arguments, numbers, results) = ((argument_count, arguments), (number_count, numbers), (result_count, results));
    // SAFETY: the caller's promise.
    unsafe { CheckedFused::with(kernel, |kernel| kernel.execute_strided(arguments, numbers, results, parallel)) }
}

unsafe fn give_text(kernel: *const OpaqueFused, topic: Topic, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        let kept = if object::is::<CheckedFused<f32>>(kernel) {
            object::get::<CheckedFused<f32>>(kernel)?.text(topic)
        } else {
            object::get::<CheckedFused<f64>>(kernel)?.text(topic)
        };
        store("text", text, kept.as_ptr())
    })
}

/// Gives a table, in UTF-8, of the structure found and every candidate's time. It lives as long as the kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_report(kernel: *const OpaqueFused, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    unsafe { give_text(kernel, Topic::Report, text) }
}

/// Gives the plan that was kept, as one line for the option `plan`. It lives as long as the kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_plan(kernel: *const OpaqueFused, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    unsafe { give_text(kernel, Topic::Plan, text) }
}

/// Gives the name of the instruction set. It lives as long as the kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_target(kernel: *const OpaqueFused, text: *mut *const c_char) -> Status {
    // SAFETY: the caller's promise.
    unsafe { give_text(kernel, Topic::Target, text) }
}

/// Frees a fused kernel. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsspmdm_fused_destroy(kernel: *mut OpaqueFused) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { object::destroy_either::<CheckedFused<f32>, CheckedFused<f64>>(kernel) })
}
