//! One random operator, layout and forced plan, run against guard pages and compared with the interpreter.

use fastrand::Rng;
use fsspmdm::{
    Builder, Error, FsSpmdm, Input, Kernel, Layout, MatMut, MatRef, Operator, Order, Output, Packing, Plan, Precision,
    Prefetch, Scalar, Stores, Summation, Target,
};

use super::element::Tested;
use super::guarded::{Edge, Guarded};
use super::matrices::{Matrix, number};

/// Multiply-adds that the library shares among several threads, even if algebra saves half of them.
const THREADED_WORK: usize = 5 << 20;

/// Decisions: from a fuzzer's bytes while they last, and then from the seed.
pub struct Choices<'a> {
    pub bytes: &'a [u8],
    pub rng: Rng,
}

impl Choices<'_> {
    pub fn below(&mut self, limit: usize) -> usize {
        self.bytes.split_off_first().map_or_else(|| self.rng.usize(..limit), |&byte| usize::from(byte) % limit)
    }

    pub fn among<T: Copy>(&mut self, options: &[T]) -> T {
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

    /// One that makes work for several threads out of a few thousand columns.
    fn large_operator(&mut self) -> Operator {
        loop {
            let (rows, columns) = (30 + self.below(30), 30 + self.below(30));
            let a = self.matrix(rows, columns).operator();
            if a.stored_entries() >= 1000 {
                return a;
            }
        }
    }

    /// A valid plan. A kind with no arm here varies only in the fields that all kinds have.
    pub fn plan(&mut self, kernel: Kernel, target: Target) -> Plan {
        let mut plan = Plan::new(kernel);
        plan.nc = self.among(&[1, 3, 8, 16, 20, 32, 64, 256, 256]);
        plan.packing = self.among(&[Packing::None, Packing::None, Packing::B]);
        match kernel {
            Kernel::Sparse => {
                (plan.stores, plan.bits) = (self.stores(), self.bits(target));
                (plan.mr, plan.nr) = (1 + self.below(16), self.among(&[1, 1, 2, 2, 3, 4, 5, 8]));
                plan.section = self.among(&[0, 0, 8, 30, 200]);
                plan.fused_additions = self.among(&[0, 0, 30, 100]);
                plan.prefetch = self.among(&[Prefetch::None, Prefetch::None, Prefetch::Ahead, Prefetch::NextPanel]);
            }
            Kernel::Looped | Kernel::Dense => {
                (plan.stores, plan.bits) = (self.stores(), self.bits(target));
                let registers = if target == Target::Avx2 { 16 } else { 32 };
                plan.nr = 1 + self.below(6);
                plan.mr = 1 + self.below(((registers - plan.nr - 1) / plan.nr).max((registers - 1) / (plan.nr + 1)));
                (plan.mc, plan.kc) = (self.among(&[0, 0, 1, 5]), self.among(&[0, 0, 1, 3, 16]));
                plan.reuse = self.among(&[0, 0, 1, 4, 100]);
                plan.prefetch = self.among(&[Prefetch::None, Prefetch::Ahead, Prefetch::NextPanel]);
            }
            Kernel::Sliced => (plan.mc, plan.mr) = (self.among(&[0, 0, 1, 5, 20]), self.among(&[1, 3, 32])),
            _ => {}
        }
        plan
    }

    fn stores(&mut self) -> Stores {
        self.among(&[Stores::Cached, Stores::Cached, Stores::NonTemporal])
    }

    fn bits(&mut self, target: Target) -> usize {
        self.among(&[0, 0, 0, 128, if target == Target::Neon { 128 } else { 256 }])
    }
}

/// Where a matrix lies in its slice.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub shape: (usize, usize),
    pub order: Order,
    pub leading: usize,
    edge: Edge,
}

impl Placement {
    pub fn choose(choices: &mut Choices<'_>, shape: (usize, usize), order: Order) -> Self {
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
    pub fn place<T: Tested>(&self, values: &[T], count: usize, gap: T) -> Guarded<T> {
        self.place_blocks(count, gap, |_, at| values[at])
    }

    /// `count` matrices. `entry` takes the number of one, and a row-major index into it.
    pub fn place_blocks<T: Tested>(&self, count: usize, gap: T, entry: impl Fn(usize, usize) -> T) -> Guarded<T> {
        let step = self.leading * if self.order == Order::RowMajor { self.shape.0 } else { self.shape.1 };
        let entries = self.shape.0 * self.shape.1;
        let len = entries.checked_sub(1).map_or(0, |last| (count - 1) * step + self.index(last) + 1);
        let mut memory = Guarded::new(len, self.edge);
        memory.values().fill(gap);
        for block in 0..count {
            for at in 0..entries {
                memory.values()[block * step + self.index(at)] = entry(block, at);
            }
        }
        memory
    }
}

/// Panics, with a description of the case, on any difference. For a target that this machine lacks, the code is only
/// generated and proved safe.
pub fn check<T: Tested<Real: Tested>>(choices: &mut Choices<'_>, target: Target, kernel: Kernel) {
    let (a, limit) = (choices.operator(), choices.among(&[4, 20, 20, 100]));
    let n = choices.below(limit) + if choices.below(12) == 0 { 510 } else { 0 };
    check_product::<T>(choices, target, kernel, &a, Columns { n, distinct: n }, Threads::Caller);
}

/// The same for a product that is large enough to be shared among the threads of the current pool.
pub fn check_on_threads<T: Tested<Real: Tested>>(choices: &mut Choices<'_>, target: Target, kernel: Kernel) {
    let a = choices.large_operator();
    let n = THREADED_WORK / (a.stored_entries() * T::PARTS) + choices.below(100);
    check_product::<T>(choices, target, kernel, &a, Columns { n, distinct: 37 }, Threads::Pool);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Threads {
    Caller,
    Pool,
}

/// B and C have `n` columns, which repeat after `distinct` because the interpreter is slow.
#[derive(Clone, Copy)]
struct Columns {
    n: usize,
    distinct: usize,
}

impl Columns {
    /// The whole row-major matrix, from the parts of its distinct columns.
    fn repeat<T: Tested>(self, parts: &[T::Real]) -> Vec<T> {
        let mut matrix = Vec::new();
        for row in parts.chunks(T::PARTS * self.distinct.max(1)) {
            matrix.extend(row.chunks(T::PARTS).map(T::from_parts).cycle().take(self.n));
        }
        matrix
    }
}

#[derive(Clone, Copy, Debug)]
struct Options {
    layout: Layout,
    alpha: f64,
    beta: f64,
    summation: Summation,
    accumulation: Precision,
    target: Target,
    plan: Plan,
    is_updatable: bool,
}

impl Options {
    fn builder<T: Tested>(self, a: &Operator) -> Builder<'_, T> {
        let [alpha, beta] = [self.alpha, self.beta].map(T::Real::from_f64);
        let builder = FsSpmdm::builder(a, self.layout).alpha(alpha).beta(beta).summation(self.summation);
        let builder = T::accumulating(builder, self.accumulation).target(self.target).plan(self.plan);
        if self.is_updatable { builder.updatable() } else { builder }
    }
}

fn check_product<T: Tested<Real: Tested>>(
    choices: &mut Choices<'_>,
    target: Target,
    kernel: Kernel,
    a: &Operator,
    columns: Columns,
    threads: Threads,
) {
    let ((m, k), n) = (a.shape(), columns.n);
    let orders = [Order::RowMajor, Order::RowMajor, Order::RowMajor, Order::ColumnMajor];
    let (is_fixed, b_order) = (choices.below(4) > 0, choices.among(&orders));
    let c_order = if is_fixed { b_order } else { choices.among(&orders) };
    let (at_b, at_c) = (Placement::choose(choices, (k, n), b_order), Placement::choose(choices, (m, n), c_order));
    let layout = match b_order {
        _ if !is_fixed => Layout::any(choices.among(&[n, n, 0, 7, 100])),
        Order::RowMajor => Layout::strided(n, at_b.leading, at_c.leading),
        Order::ColumnMajor => Layout::column_major(n, at_b.leading, at_c.leading),
    };

    let options = Options {
        layout,
        alpha: choices.among(&[1.0, 1.0, 1.0, -1.0, 0.3, 0.0]),
        beta: choices.among(&[0.0, 0.0, 1.0, -1.0, 0.5]),
        summation: choices.among(&[Summation::Fast, Summation::Fast, Summation::Plain]),
        accumulation: if T::PARTS == 1 && choices.below(4) == 0 { Precision::F64 } else { T::Real::PRECISION },
        target,
        plan: choices.plan(kernel, target),
        is_updatable: choices.below(6) == 0 && a.factors().len() == 1,
    };
    let count = if is_fixed { choices.among(&[1, 1, 1, 3]) } else { 1 };
    let case = || format!("{} {threads:?} {options:?} {count} {at_b:?} {at_c:?} {a:?}", std::any::type_name::<T>());

    // The widest strips of a large, dense A can need more stack than a kernel may take.
    let refused = |error: Error| {
        let is_too_deep = matches!(&error, Error::InvalidPlan(why) if why.contains("the stack limit"));
        assert!(is_too_deep && options.plan.nr >= 5, "{error}: {}", case());
    };
    if !target.is_supported() {
        return options.builder::<T>(a).explain().map_or_else(refused, drop);
    }

    // The parts of a complex number are two real columns.
    let real_columns = columns.distinct * T::PARTS;
    let mut random = |len| (0..len).map(|_| T::Real::from_f64(number(&mut choices.rng))).collect::<Vec<_>>();
    let (mut b, mut c) = (random(k * real_columns), random(m * real_columns));
    if let Some(entry) = b.get_mut(choices.below(250)) {
        *entry = T::Real::from_f64(f64::NAN);
    }
    if options.beta == 0.0 {
        c.fill(T::Real::from_f64(f64::NAN));
    }
    let untouched = T::splat(77.0);
    let mut placed_b = at_b.place(&columns.repeat(&b), count, T::splat(f64::NAN));
    let mut placed_c = at_c.place(&columns.repeat(&c), count, untouched);
    options.builder::<T::Real>(a).interpret(real_columns, &b, &mut c).unwrap();

    let other_values = Matrix::of(a).map(|value| value.abs().ceil().min(1.0)).operator();
    let first = if options.is_updatable { &other_values } else { a };
    let Ok(mut op) = options.builder::<T>(first).create().map_err(refused) else { return };
    if options.is_updatable {
        op.update(a).unwrap();
    }
    assert_eq!(op.report().target, if kernel == Kernel::Portable { Target::Portable } else { target });
    run(&op, threads, count, is_fixed, (at_b, placed_b.values()), (at_c, placed_c.values())).unwrap();
    let mut expected = at_c.place(&columns.repeat(&c), count, untouched);
    let difference =
        placed_c.values().iter().zip(&*expected.values()).position(|(found, wanted)| !found.is_same(*wanted));
    assert_eq!(difference, None, "{}", case());
}

fn run<T: Tested>(
    op: &FsSpmdm<T>,
    threads: Threads,
    count: usize,
    is_fixed: bool,
    (at_b, b): (Placement, &[T]),
    (at_c, c): (Placement, &mut [T]),
) -> Result<(), Error> {
    if count > 1 {
        return match threads {
            Threads::Caller => op.execute_batch(count, b, c),
            Threads::Pool => op.par_execute_batch(count, b, c),
        };
    }
    let (b, c): (Input<'_, T>, Output<'_, T>) = if is_fixed {
        (b.into(), c.into())
    } else {
        let view_b = if at_b.order == Order::RowMajor { MatRef::strided } else { MatRef::column_major };
        let view_c = if at_c.order == Order::RowMajor { MatMut::strided } else { MatMut::column_major };
        let ((k, n), (m, _)) = (at_b.shape, at_c.shape);
        (view_b(b, k, n, at_b.leading)?.into(), view_c(c, m, n, at_c.leading)?.into())
    };
    match threads {
        Threads::Caller => op.execute(b, c),
        Threads::Pool => op.par_execute(b, c),
    }
}
