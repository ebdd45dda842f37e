//! Tables and micro-kernels are proved whenever a kernel is compiled. These show that wrong ones are not.

use bumpalo::Bump;

use super::layout::{INDICES_AHEAD, Shape, Table};
use super::micro_kernel::{self, CacheUse};
use crate::base::scalar::Precision;
use crate::base::target::Target;
use crate::compile::core::Core;
use crate::compile::emitter::Emitter;
use crate::compile::ir::{Function, Inst};
use crate::compile::strips::{Columns, Strip, Vectors};
use crate::compile::verify::verify;
use crate::kernels::plan::{Kernel, Plan};
use crate::math::program::{Program, Scaling, Start};
use crate::matrix::operator::Operator;

const PRECISION: Precision = Precision::F64;
const ROWS_OF_C: usize = 4;
const ROWS_OF_B: usize = 3;

/// Whether the table of a full A passes the check after `spoil`. It is one pass of two tiles with two rows each.
fn accepts(kernel: Kernel, spoil: impl Fn(&mut Table)) -> bool {
    let entries = (0..ROWS_OF_C * ROWS_OF_B).map(|at| (at / ROWS_OF_B, at % ROWS_OF_B, at as f64 + 2.0));
    let a = Operator::from_entries((ROWS_OF_C, ROWS_OF_B), entries).unwrap();
    let program = Program::plain(&a, Scaling { precision: PRECISION, alpha: 1.0, beta: 0.0 }, false).unwrap();
    let mut table = Table::new(&program, &Plan { mr: 2, nr: 1, ..Plan::new(kernel) }, 0..program.len()).unwrap();
    assert_eq!((table.passes.len(), table.passes[0].tiles), (1, 2));
    spoil(&mut table);
    table.check(&program).is_ok()
}

#[test]
fn a_table_names_only_rows_that_exist() {
    for kernel in [Kernel::Looped, Kernel::Dense] {
        let with_destination = |row: usize| accepts(kernel, |table| table.indices[1] = row as u32);
        assert!(with_destination(ROWS_OF_C - 1) && !with_destination(ROWS_OF_C));
        let with_last_source = |row: usize| {
            accepts(kernel, |table| *table.indices.iter_mut().nth_back(INDICES_AHEAD).unwrap() = row as u32)
        };
        assert!(with_last_source(ROWS_OF_B - 1) && !with_last_source(ROWS_OF_B));
        // There is no buffer.
        assert!(!accepts(kernel, |table| table.shapes[0].reads_b = false));
        assert!(!accepts(kernel, |table| table.shapes[0].writes_c = false));
    }
}

#[test]
fn a_pass_ends_within_its_table() {
    for kernel in [Kernel::Looped, Kernel::Dense] {
        assert!(accepts(kernel, |_| ()));
        assert!(!accepts(kernel, |table| table.passes[0].tiles += 1));
        assert!(!accepts(kernel, |table| table.passes[0].first_value += 1));
        assert!(!accepts(kernel, |table| _ = table.indices.pop()));
        // Both loops test their counts only after a turn.
        assert!(!accepts(kernel, |table| table.passes[0].tiles = 0));
        assert!(!accepts(kernel, |table| (table.passes[0].tiles, table.indices[0]) = (1, 0)));
    }
}

#[test]
fn rows_with_the_same_coefficients_share_one_list_of_them() {
    let entries = (0..100).flat_map(|row| (0..2 + row % 3).map(move |step| (row, row + step, step as f64 + 2.0)));
    let a = Operator::from_entries((100, 104), entries).unwrap();
    let program = Program::plain(&a, Scaling { precision: PRECISION, alpha: 1.0, beta: 0.0 }, false).unwrap();
    let mut table = Table::new(&program, &Plan { mr: 4, nr: 1, ..Plan::new(Kernel::Looped) }, 0..100).unwrap();
    assert_eq!(table.values.len(), 1 + 4);
    table.passes[0].first_value += 1;
    assert!(table.check(&program).is_err());
}

const LOOPED: Shape = Shape {
    rows: 2,
    shares_sources: false,
    shares_values: false,
    is_empty: false,
    start: Start::Scaled,
    reads_b: true,
    writes_c: true,
};
const STENCIL: Shape = Shape { shares_values: true, ..LOOPED };
const DENSE: Shape = Shape { shares_sources: true, ..LOOPED };

/// What a micro-kernel is made for: a shape, and a strip of so many vectors.
type Purpose = (Shape, usize);

/// Whether the micro-kernel made for one purpose, after `spoil`, is proved safe for another.
fn is_proved(target: Target, made_for: Purpose, used_for: Purpose, spoil: impl Fn(&mut Inst)) -> bool {
    let (arena, machine) = (Bump::new(), Core::of(target).unwrap().machine);
    let bytes = usize::from(machine.vector_bytes);
    let vectors = Vectors { precision: PRECISION, bytes, may_mask: false, may_idle: true, may_overlap: false };
    let strip = |width| -> Strip { vectors.strips(Columns::Fixed(width * bytes / PRECISION.bytes()), width).remove(0) };
    let contract = |(shape, width)| micro_kernel::contract(shape, &strip(width), [ROWS_OF_B, ROWS_OF_C], PRECISION);

    let mut out = Emitter::new(&arena, machine, PRECISION, 0);
    micro_kernel::lower(&mut out, made_for.0, &strip(made_for.1), CacheUse::default());
    let function = out.finish(0, contract(made_for)).unwrap();
    let mut body = function.body.to_vec();
    for inst in &mut body {
        spoil(inst);
    }
    verify(&Function { body: &body, ..function }, contract(used_for)).is_ok()
}

#[test]
fn a_micro_kernel_serves_only_its_own_shape_and_strip() {
    for target in [Target::Avx2, Target::Avx512, Target::Neon] {
        let serves = |made_for, used_for| is_proved(target, made_for, used_for, |_| ());
        for shape in [LOOPED, STENCIL, DENSE] {
            assert!(serves((shape, 2), (shape, 2)));
            assert!(!serves((shape, 2), (shape, 1)));
            assert!(!serves((shape, 2), (Shape { rows: 1, ..shape }, 2)));
            assert!(!serves((shape, 2), (Shape { is_empty: true, ..shape }, 2)));
        }
        assert!(!serves((LOOPED, 2), (DENSE, 2)));
        assert!(!serves((LOOPED, 2), (STENCIL, 2)));
    }
}

#[test]
fn a_micro_kernel_that_strays_is_refused() {
    let faults: [fn(&mut Inst); 3] = [
        |inst| {
            if let Inst::Store { dst, .. } = inst {
                dst.offset += 8;
            }
        },
        |inst| {
            if let Inst::LoadIndex { src, .. } = inst {
                src.offset += 4;
            }
        },
        // A row number that is not multiplied by its stride.
        |inst| {
            if let Inst::Multiply { dst, .. } = *inst {
                *inst = Inst::Offset { dst, src: dst.at(0) };
            }
        },
    ];
    for target in [Target::Avx2, Target::Avx512, Target::Neon] {
        for (index, fault) in faults.into_iter().enumerate() {
            for purpose in [(LOOPED, 1), (DENSE, 2)] {
                assert!(!is_proved(target, purpose, purpose, fault), "fault {index} on {target} in {purpose:?}");
            }
        }
    }
}
