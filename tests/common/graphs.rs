//! Random graphs, each with its results for one column worked out directly as it is built.

use fsspmdm::fused::{Graph, Rows};

use super::case::Choices;
use super::matrices::{Matrix, number};

/// A value of the graph, and its entries in the one column.
#[derive(Clone)]
struct Known<'g> {
    rows: Rows<'g>,
    column: Vec<f64>,
}

impl<'g> Known<'g> {
    /// One row serves every row.
    fn at(&self, row: usize) -> f64 {
        self.column[row.min(self.column.len() - 1)]
    }

    fn combined(rows: Rows<'g>, entry: impl Fn(usize) -> f64) -> Self {
        Self { rows, column: (0..rows.rows()).map(entry).collect() }
    }
}

/// The one column of everything that a call passes, in the call's order.
#[derive(Default)]
pub struct Column {
    pub arguments: Vec<Vec<f64>>,
    pub numbers: Vec<f64>,
    /// What each result holds before the call, and after it.
    pub results: Vec<[Vec<f64>; 2]>,
}

struct Maker<'g, 'c, 'b> {
    graph: &'g Graph,
    choices: &'c mut Choices<'b>,
    values: Vec<Known<'g>>,
    /// Every division and root is well conditioned.
    is_tame: bool,
}

/// A `tame` graph's results hardly depend on rounding. The others also divide by zero and take roots of anything.
pub fn random_graph(choices: &mut Choices<'_>, is_tame: bool) -> (Graph, Column) {
    let (graph, mut column) = (Graph::new(), Column::default());
    let rows = choices.among(&[1, 3, 8, 16, 27, 36, 64]);
    let mut maker = Maker { graph: &graph, choices, values: Vec::new(), is_tame };
    let count = maker.choices.among(&[1, 2, 2, 3, 4, 11]);
    for index in 0..count {
        let rows = if index == 0 { rows } else { maker.choices.among(&[rows, rows, rows, 1, 2 * rows]) };
        let column = maker.numbers(rows);
        maker.values.push(Known { rows: graph.argument(&format!("a{index}"), rows), column });
    }
    let arguments = maker.values.clone();
    for index in 0..maker.choices.below(3) {
        column.numbers.extend(maker.numbers(1));
        maker.values.push(Known { rows: graph.number(&format!("s{index}")), column: vec![column.numbers[index]] });
    }
    for _ in 0..maker.choices.below(16) {
        let value = maker.operation();
        maker.values.push(value);
    }

    let mut is_updated = vec![false; count];
    for index in 0..maker.choices.among(&[1, 1, 2, 3]) {
        let value = if index == 0 { maker.values[maker.values.len() - 1].clone() } else { maker.any() };
        let fits = |argument: usize| !is_updated[argument] && arguments[argument].column.len() == value.column.len();
        match (0..count).find(|&argument| fits(argument)) {
            Some(argument) if maker.choices.below(2) == 0 => {
                graph.update(arguments[argument].rows, value.rows);
                is_updated[argument] = true;
                column.results.push([arguments[argument].column.clone(), value.column]);
            }
            _ => {
                graph.result(&format!("r{index}"), value.rows);
                column.results.push([vec![f64::NAN; value.column.len()], value.column]);
            }
        }
    }
    for (argument, is_updated) in arguments.into_iter().zip(is_updated) {
        if !is_updated {
            column.arguments.push(argument.column);
        }
    }
    (graph, column)
}

impl<'g> Maker<'g, '_, '_> {
    fn numbers(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| number(&mut self.choices.rng)).collect()
    }

    /// Mostly a recent value, so that few are left unused.
    fn any(&mut self) -> Known<'g> {
        let reach = self.choices.among(&[1, 2, 4, usize::MAX]).min(self.values.len());
        self.values[self.values.len() - 1 - self.choices.below(reach)].clone()
    }

    /// A value that can be combined with one of so many rows.
    fn partner(&mut self, rows: usize) -> Known<'g> {
        for _ in 0..self.choices.among(&[0, 6, 6, 6]) {
            let other = self.any();
            if other.column.len() == rows || other.column.len() == 1 {
                return other;
            }
        }
        let column = match self.choices.below(3) {
            0 => self.numbers(rows),
            1 => self.numbers(1),
            _ if self.is_tame => vec![self.choices.among(&[1.0, -1.0, 2.0, 0.0])],
            _ => vec![self.choices.among(&[1.0, -1.0, 0.5, 0.0, -0.0, f64::INFINITY, f64::NAN])],
        };
        Known { rows: self.graph.constants(&column), column }
    }

    fn operation(&mut self) -> Known<'g> {
        let x = self.any();
        let y = self.partner(x.column.len());
        let (a, b) = (x.rows, y.rows);
        let both = |rows, entry: fn(f64, f64) -> f64| Known::combined(rows, |row| entry(x.at(row), y.at(row)));
        match self.choices.below(20) {
            0..=3 => self.product(&x),
            4 | 5 => both(a + b, |a, b| a + b),
            6 => both(b - a, |a, b| b - a),
            7 => both(a * b, |a, b| a * b),
            8 => both(-(a * b) - a * a, |a, b| -(a * b) - a * a),
            9 if self.is_tame => both(a / -(1.0 + b.abs()), |a, b| a / -(1.0 + b.abs())),
            9 => both(a / -(b + a), |a, b| a / -(b + a)),
            10 if self.is_tame => both((a.powi(2) + 1.0).sqrt().powi(-3), |a, _| (a * a + 1.0).sqrt().powi(-3)),
            10 => both((-a).sqrt() / b, |a, b| (-a).sqrt() / b),
            11 => both(a.minimum(-b), |a, b| a.min(-b)),
            12 => both(b.maximum(a), f64::max),
            13 => self.choice(&x, &y),
            14 => both(-a, |a, _| -a),
            15 | 16 => self.some_rows(&x),
            17 if x.column.len() <= 64 => self.fields(&x),
            _ if x.column.len() + y.column.len() > 200 => self.some_rows(&x),
            _ => Known { rows: self.graph.concatenate([a, b]), column: [&x.column[..], &y.column].concat() },
        }
    }

    fn choice(&mut self, x: &Known<'g>, y: &Known<'g>) -> Known<'g> {
        let (a, b, other) = (x.rows, y.rows, self.partner(x.column.len()));
        // Rounding can decide whether two ways to one value are equal.
        let (b, shift) = if self.is_tame { (b + 0.123, 0.123) } else { (b, 0.0) };
        let (test, holds): (_, fn(&f64, &f64) -> bool) = match self.choices.below(6) {
            0 => (a.lt(b), f64::lt),
            1 => (a.le(b), f64::le),
            2 => (a.gt(b), f64::gt),
            3 => (a.ge(b), f64::ge),
            4 => (a.eq(b), f64::eq),
            _ => (a.ne(b), f64::ne),
        };
        let entry = |row| if holds(&x.at(row), &(y.at(row) + shift)) { other.at(row) } else { -x.at(row) };
        Known::combined(test.choose(other.rows, -a), entry)
    }

    fn some_rows(&mut self, x: &Known<'g>) -> Known<'g> {
        let (count, mut rows) = (x.column.len(), Vec::from_iter(0..x.column.len()));
        match self.choices.below(4) {
            0 => rows.reverse(),
            1 => self.choices.rng.shuffle(&mut rows),
            2 => rows = vec![self.choices.below(count)],
            _ => rows.truncate(count.div_ceil(2)),
        }
        Known::combined(x.rows.pick(&rows), |row| x.column[rows[row]])
    }

    /// A matrix with so many columns: often one small matrix along each axis of a grid, stacked or summed.
    fn matrix(&mut self, columns: usize) -> Matrix {
        let identity = |size: usize| Matrix::from_fn(size, size, |i, j| f64::from(i == j));
        let length = [6, 4, 3].into_iter().find(|&length| columns.is_multiple_of(length)).unwrap_or(1);
        let (line, others) = (Matrix::mirrored(&mut self.choices.rng, length, length), identity(columns / length));
        let transposed = |a: &Matrix| Matrix::from_fn(a.columns, a.rows, |i, j| a.at(j, i));
        let stack = |others: &Matrix| others.kronecker(&line).above(&line.kronecker(others));
        match self.choices.below(6) {
            0 => others.kronecker(&line),
            1 if columns <= 64 => stack(&others),
            2 | 3 if others.rows.is_multiple_of(2) => transposed(&stack(&identity(others.rows / 2))),
            4 => Matrix::mirrored(&mut self.choices.rng, columns.min(24), columns),
            _ => Matrix::random(&mut self.choices.rng, columns.min(40), columns, 0.3),
        }
    }

    fn applied(a: &Matrix, x: &Known<'g>) -> Known<'g> {
        let entry = |row| (0..a.columns).map(|j| a.at(row, j) * x.column[j]).sum();
        Known::combined(&a.operator() * x.rows, entry)
    }

    fn product(&mut self, x: &Known<'g>) -> Known<'g> {
        Self::applied(&self.matrix(x.column.len()), x)
    }

    /// One matrix on several multiples of a value.
    fn fields(&mut self, x: &Known<'g>) -> Known<'g> {
        let a = self.matrix(x.column.len());
        let field = |factor: f64| Self::applied(&a, &Known::combined(x.rows * factor, |row| x.at(row) * factor));
        let fields = [0.5, -1.5, 0.75].map(field);
        let column = fields.iter().flat_map(|field| &field.column).copied().collect();
        Known { rows: self.graph.concatenate(fields.iter().map(|field| field.rows)), column }
    }
}
