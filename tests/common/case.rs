//! One random operator, layout and forced plan, run against guard pages and compared with the interpreter.

use fastrand::Rng;
use fsspmdm::{
    Error, FsSpmdm, Kernel, Layout, MatMut, MatRef, Operator, Order, Packing, Plan, Prefetch, Scalar, Stores,
    Summation, Target,
};

use super::guarded::{Edge, Guarded};
use super::is_same;
use super::matrices::{Matrix, number};

/// Decisions: from a fuzzer's bytes while they last, and then from the seed.
pub struct Choices<'a> {
    pub bytes: &'a [u8],
    pub rng: Rng,
}

impl Choices<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.bytes.split_off_first().map_or_else(|| self.rng.usize(..limit), |&byte| usize::from(byte) % limit)
    }

    fn among<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    fn size(&mut self) -> usize {
        let limit = self.among(&[4, 12, 12, 40]);
        self.below(limit)
    }

    fn matrix(&mut self, rows: usize, columns: usize) -> Matrix {
        let (kind, density) = (self.below(8), self.among(&[0.0, 0.1, 0.3, 0.3, 0.7, 1.0]));
        let rng = &mut self.rng;
        match kind {
            0 => Matrix::mirrored(rng, rows, columns).shuffled(rng),
            1 => Matrix::triangular(rng, rows / 3, columns / 3).shuffled(rng),
            2 => Matrix::mirrored(rng, rows / 3, columns / 3).kronecker(&Matrix::random(rng, 3, 3, 0.9)),
            3 => Matrix::random(rng, rows, columns, density).map(|value| (2.0 * value).round()),
            4 => Matrix::random(rng, rows, 2, 0.8).times(&Matrix::random(rng, 2, columns, 1.0)),
            _ => Matrix::random(rng, rows, columns, density),
        }
    }

    fn operator(&mut self) -> Operator {
        let (rows, columns, last_rows) = (self.size(), self.size(), self.size());
        let first = self.matrix(rows, columns);
        match self.below(8) {
            0 => first.operator().then(&Matrix::random(&mut self.rng, last_rows, first.rows, 0.4).operator()).unwrap(),
            _ => first.operator(),
        }
    }

    fn plan(&mut self, kernel: Kernel, target: Target) -> Plan {
        let mut plan = Plan::new(kernel);
        plan.nc = self.among(&[1, 3, 8, 16, 20, 32, 64, 256, 256]);
        plan.packing = self.among(&[Packing::None, Packing::None, Packing::B]);
        if kernel == Kernel::Portable {
            return plan;
        }
        plan.stores = self.among(&[Stores::Cached, Stores::Cached, Stores::NonTemporal]);
        plan.bits = self.among(&[0, 0, 0, 128, if target == Target::Neon { 128 } else { 256 }]);
        if kernel == Kernel::Sparse {
            (plan.mr, plan.nr) = (1 + self.below(16), self.among(&[1, 1, 2, 2, 3, 4, 5, 8]));
            plan.section = self.among(&[0, 0, 8, 30, 200]);
            plan.fused_additions = self.among(&[0, 0, 30, 100]);
            plan.prefetch = self.among(&[Prefetch::None, Prefetch::None, Prefetch::Ahead, Prefetch::NextPanel]);
        } else {
            let registers = if target == Target::Avx2 { 16 } else { 32 };
            plan.nr = 1 + self.below(6);
            plan.mr = 1 + self.below((registers - plan.nr - 1) / plan.nr);
            (plan.mc, plan.kc) = (self.among(&[0, 0, 1, 5]), self.among(&[0, 0, 1, 3, 16]));
        }
        plan
    }
}

/// Where a matrix lies in its slice.
#[derive(Clone, Copy, Debug)]
struct Placement {
    shape: (usize, usize),
    order: Order,
    leading: usize,
    edge: Edge,
}

impl Placement {
    fn choose(choices: &mut Choices<'_>, shape: (usize, usize), order: Order) -> Self {
        let least = if order == Order::RowMajor { shape.1 } else { shape.0 };
        let leading = choices.among(&[
            least,
            least,
            least + 1,
            least + 5,
            least.next_multiple_of(16),
            least.next_multiple_of(256),
        ]);
        Self { shape, order, leading, edge: choices.among(&[Edge::Start, Edge::End]) }
    }

    fn index(&self, at: usize) -> usize {
        let (row, column) = (at / self.shape.1, at % self.shape.1);
        if self.order == Order::RowMajor { row * self.leading + column } else { column * self.leading + row }
    }

    /// `count` copies of a row-major matrix, with `gap` between their entries.
    fn place<T: Scalar>(&self, values: &[T], count: usize, gap: T) -> Guarded<T> {
        let step = self.leading * if self.order == Order::RowMajor { self.shape.0 } else { self.shape.1 };
        let len = values.len().checked_sub(1).map_or(0, |last| (count - 1) * step + self.index(last) + 1);
        let mut memory = Guarded::new(len, self.edge);
        memory.values().fill(gap);
        for copy in 0..count {
            values.iter().enumerate().for_each(|(at, &value)| memory.values()[copy * step + self.index(at)] = value);
        }
        memory
    }
}

/// Panics, with a description of the case, on any difference. For a target that this machine lacks, the code is only
/// generated and proved safe.
pub fn check<T: Scalar>(choices: &mut Choices<'_>, target: Target, kernel: Kernel) {
    let a = choices.operator();
    let other_values = Matrix::of(&a).map(|value| value.abs().ceil().min(1.0)).operator();
    let ((m, k), limit) = (a.shape(), choices.among(&[4, 20, 20, 100]));
    let n = choices.below(limit) + if choices.below(12) == 0 { 510 } else { 0 };
    let orders = [Order::RowMajor, Order::RowMajor, Order::RowMajor, Order::ColumnMajor];
    let (is_fixed, b_order) = (choices.below(4) > 0, choices.among(&orders));
    let c_order = if is_fixed { b_order } else { choices.among(&orders) };
    let (at_b, at_c) = (Placement::choose(choices, (k, n), b_order), Placement::choose(choices, (m, n), c_order));
    let layout = match b_order {
        _ if !is_fixed => Layout::any(choices.among(&[n, n, 0, 7, 100])),
        Order::RowMajor => Layout::strided(n, at_b.leading, at_c.leading),
        Order::ColumnMajor => Layout::column_major(n, at_b.leading, at_c.leading),
    };

    let (alpha, beta) = (choices.among(&[1.0, 1.0, 1.0, -1.0, 0.3, 0.0]), choices.among(&[0.0, 0.0, 1.0, -1.0, 0.5]));
    let (plan, summation) =
        (choices.plan(kernel, target), choices.among(&[Summation::Fast, Summation::Fast, Summation::Plain]));
    let options = |a| {
        let scaled = FsSpmdm::<T>::builder(a, layout).alpha(T::from_f64(alpha)).beta(T::from_f64(beta));
        scaled.summation(summation).target(target).plan(plan)
    };
    let mut builder = options(&a);
    let is_updated = choices.below(6) == 0 && a.factors().len() == 1;
    if is_updated {
        builder = builder.updatable();
    }
    let count = if is_fixed { choices.among(&[1, 1, 1, 3]) } else { 1 };
    let case = || {
        format!(
            "{} {target} {plan} {summation:?} {alpha} {beta} {count} {layout:?} {at_b:?} {at_c:?} {a:?}",
            T::PRECISION
        )
    };

    // The widest strips of a large, dense A can need more stack than a kernel may take.
    let refused = |error: Error| {
        let is_too_deep = matches!(&error, Error::InvalidPlan(why) if why.contains("the stack limit"));
        assert!(is_too_deep && plan.nr >= 5, "{error}: {}", case());
    };
    if !target.is_supported() {
        return builder.explain().map_or_else(refused, drop);
    }

    let mut random = |len| (0..len).map(|_| T::from_f64(number(&mut choices.rng))).collect::<Vec<_>>();
    let (mut b, mut c) = (random(k * n), random(m * n));
    let nan = T::from_f64(f64::NAN);
    b.iter_mut().skip(choices.below(250)).take(1).for_each(|entry| *entry = nan);
    c.iter_mut().filter(|_| beta == 0.0).for_each(|entry| *entry = nan);
    let untouched = T::from_f64(77.0);
    let (mut placed_b, mut placed_c) = (at_b.place(&b, count, nan), at_c.place(&c, count, untouched));
    builder.interpret(n, &b, &mut c).unwrap();

    let first = if is_updated { options(&other_values).updatable() } else { builder };
    let Ok(mut op) = first.create().map_err(refused) else { return };
    if is_updated {
        op.update(&a).unwrap();
    }
    assert_eq!(op.report().target, if kernel == Kernel::Portable { Target::Portable } else { target });
    run(&op, count, is_fixed, (at_b, placed_b.values()), (at_c, placed_c.values())).unwrap();
    let mut expected = at_c.place(&c, count, untouched);
    let difference =
        placed_c.values().iter().zip(&*expected.values()).position(|(found, wanted)| !is_same(*found, *wanted));
    assert_eq!(difference, None, "{}", case());
}

fn run<T: Scalar>(
    op: &FsSpmdm<T>,
    count: usize,
    is_fixed: bool,
    (at_b, b): (Placement, &[T]),
    (at_c, c): (Placement, &mut [T]),
) -> Result<(), Error> {
    if count > 1 {
        return op.execute_batch(count, b, c);
    }
    if is_fixed {
        return op.execute(b, c);
    }
    let b = if at_b.order == Order::RowMajor { MatRef::strided } else { MatRef::column_major }(
        b,
        at_b.shape.0,
        at_b.shape.1,
        at_b.leading,
    )?;
    let c = if at_c.order == Order::RowMajor { MatMut::strided } else { MatMut::column_major }(
        c,
        at_c.shape.0,
        at_c.shape.1,
        at_c.leading,
    )?;
    op.execute(b, c)
}
