//! Finds the small pieces that a product repeats, such as one matrix on every line of a cube.
//!
//! Temporaries that read each other belong to one piece. So do those that share two inputs and an output, as the even
//! and the odd half of a line do; lines that merely cross share less. A piece also has the terms that add its
//! temporaries to outputs, and an output may collect terms from several. What does not repeat is left for the end.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::math::program::{Program, Value};

/// Sums in the program's order, each with how many of its terms have been taken by the end of the piece.
pub(super) type Piece = Vec<(usize, u32)>;

/// Fewer like pieces are not worth the loads that parting them costs.
const FEWEST_REPEATS: usize = 4;
/// A loop could not hold a piece with more inputs.
const MOST_INPUTS: usize = 256;

/// Sets of sums, each named by its first.
struct Sets(Vec<usize>);

impl Sets {
    fn first(&mut self, mut sum: usize) -> usize {
        while self.0[sum] != sum {
            self.0[sum] = self.0[self.0[sum]];
            sum = self.0[sum];
        }
        sum
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b)] = a.min(b);
    }
}

/// The pieces, in an order in which they can run. Together they have every term.
pub(super) fn pieces(program: &Program) -> Vec<Piece> {
    let mut sets = Sets((0..program.len()).collect());
    for (index, sum) in program.sums().enumerate() {
        for producer in sum.sources.iter().filter_map(|&source| program.producer(source)) {
            if sum.row.is_none() {
                sets.join(index, producer);
            }
        }
    }
    join_halves(program, &mut sets);
    let (inputs, piece_of) = (inputs_of(program, &mut sets), number_repeated(program, &mut sets));
    let rest = piece_of.iter().flatten().max().map_or(0, |last| last + 1);
    let piece_of_temporary = |source: Value| program.producer(source).map(|sum| (sum, piece_of[sum].unwrap_or(rest)));

    let mut pieces = vec![Piece::new(); rest + 1];
    for (index, sum) in program.sums().enumerate() {
        if sum.row.is_none() || sum.sources.iter().all(|&source| program.producer(source).is_none()) {
            pieces[piece_of[index].unwrap_or(rest)].push((index, sum.sources.len() as u32));
            continue;
        }
        // An output's terms keep their order, so their pieces can only rise.
        let (mut current, mut position) = (None, 0);
        for terms in sum.sources.split_inclusive(|&source| program.producer(source).is_some()) {
            let temporary = piece_of_temporary(terms[terms.len() - 1]);
            for source in terms {
                // An input goes with the temporary after it, unless that has nothing to do with it.
                if let Some((producer, piece)) = temporary
                    && (current.is_none()
                        || program.producer(*source).is_some()
                        || inputs[sets.first(producer)].contains(source))
                {
                    current = current.max(Some(piece));
                }
                position += 1;
                match &mut pieces[current.unwrap_or(rest)][..] {
                    [.., last] if last.0 == index => last.1 = position,
                    _ => pieces[current.unwrap_or(rest)].push((index, position)),
                }
            }
        }
    }
    pieces
}

/// For the first temporary of each set, the inputs that the set reads.
fn inputs_of(program: &Program, sets: &mut Sets) -> Vec<FxHashSet<Value>> {
    let mut inputs = vec![FxHashSet::default(); program.len()];
    for (index, sum) in program.sums().enumerate() {
        if sum.row.is_none() {
            inputs[sets.first(index)].extend(sum.sources.iter().filter(|&&source| program.producer(source).is_none()));
        }
    }
    inputs
}

/// Joins the sets that follow each other in an output and share two inputs.
fn join_halves(program: &Program, sets: &mut Sets) {
    let inputs = inputs_of(program, sets);
    let mut neighbours = Vec::new();
    for sum in program.sums().filter(|sum| sum.row.is_some()) {
        let producers = sum.sources.iter().filter_map(|&source| program.producer(source));
        let firsts: Vec<usize> = producers.map(|producer| sets.first(producer)).collect();
        neighbours.extend(firsts.windows(2).map(|pair| (pair[0], pair[1])));
    }
    neighbours.sort_unstable();
    neighbours.dedup();
    for (a, b) in neighbours {
        let is_small = inputs[a].len().min(inputs[b].len()) <= MOST_INPUTS;
        if !is_small || inputs[a].intersection(&inputs[b]).nth(1).is_some() {
            sets.join(a, b);
        }
    }
}

/// For each temporary whose set is one of several of its size, the number of that set among such sets.
fn number_repeated(program: &Program, sets: &mut Sets) -> Vec<Option<usize>> {
    let mut sizes = vec![(0, 0); program.len()];
    for (index, sum) in program.sums().enumerate() {
        if sum.row.is_none() {
            let (sums, terms) = &mut sizes[sets.first(index)];
            (*sums, *terms) = (*sums + 1, *terms + sum.sources.len());
        }
    }
    let mut counts = FxHashMap::<_, usize>::default();
    for &size in &sizes {
        *counts.entry(size).or_default() += 1;
    }
    let (mut numbers, mut count) = (vec![None; program.len()], 0);
    for index in 0..program.len() {
        let first = sets.first(index);
        // A lone temporary is a shared sum in a matrix that is otherwise plain.
        if first == index && sizes[index].0 > 1 && counts[&sizes[index]] >= FEWEST_REPEATS {
            numbers[index] = Some(count);
            count += 1;
        }
        numbers[index] = numbers[first];
    }
    numbers
}
