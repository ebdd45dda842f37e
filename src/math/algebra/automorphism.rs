//! Finds signed permutations of rows and columns that leave a block unchanged, whatever its numbering.
//!
//! Rows and then columns are vertices, each taken with both signs. Colour refinement tells vertices apart by their
//! values and neighbours. Where it stalls, one vertex gets a colour of its own; two such choices that end in the same
//! colours are related by a symmetry.

use rustc_hash::FxHashSet;

use super::block::{Block, Budget, Tolerance, scramble};

/// Twice a vertex, plus one if it is negated.
pub(super) type Signed = u32;

/// The image of each vertex.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Permutation(pub Vec<Signed>);

impl Permutation {
    #[inline]
    pub fn apply(&self, vertex: Signed) -> Signed {
        self.0[(vertex / 2) as usize] ^ (vertex & 1)
    }

    /// `self` after `first`, scaled so that vertex 0 keeps its sign: negating everything changes nothing.
    fn after(&self, first: &Self) -> Self {
        let flip = self.apply(first.0[0]) & 1;
        Self(first.0.iter().map(|&vertex| self.apply(vertex) ^ flip).collect())
    }

    pub fn negated(&self) -> Self {
        Self(self.0.iter().map(|vertex| vertex ^ 1).collect())
    }
}

/// Symmetries of a block. A symmetry is known by what it does to the `base` vertices.
pub(super) struct Group {
    pub elements: Vec<Permutation>,
    pub base: Vec<Signed>,
}

/// Twice the symmetries of a cube. Larger groups are listed only in part.
const MOST_ELEMENTS: usize = 96;
const LONGEST_BASE: usize = 8;

struct Graph<'a> {
    block: &'a Block,
    /// For each entry, a number that is the same for equal absolute values.
    weights: Vec<u64>,
    budget: &'a mut Budget,
}

/// A colour for each signed vertex, and the same as sorted `(colour, vertex)`.
#[derive(Clone)]
struct Colouring {
    colours: Vec<u64>,
    sorted: Vec<(u64, Signed)>,
}

impl Colouring {
    fn cells(&self) -> impl Iterator<Item = &[(u64, Signed)]> {
        self.sorted.chunk_by(|a, b| a.0 == b.0)
    }

    fn matches(&self, other: &Self) -> bool {
        self.sorted.iter().zip(&other.sorted).all(|(a, b)| a.0 == b.0)
    }
}

/// Whether enough rows or columns have the same norm as another. This turns most blocks away cheaply.
fn has_twins(block: &Block, tolerance: &Tolerance) -> bool {
    let (mut rows, mut columns) = (vec![0.0; block.height()], vec![0.0; block.columns]);
    for (row, entry) in block.all() {
        rows[row as usize] += entry.value.abs();
        columns[entry.column as usize] += entry.value.abs();
    }
    [rows, columns].into_iter().any(|mut norms| {
        norms.sort_unstable_by(f64::total_cmp);
        let slack = tolerance.absolute * (block.entries.len() as f64 / norms.len() as f64).sqrt();
        5 * norms.windows(2).filter(|pair| pair[1] - pair[0] <= slack).count() >= norms.len()
    })
}

pub(super) fn symmetries(block: &Block, tolerance: &Tolerance, budget: &mut Budget) -> Option<Group> {
    budget.spend(block.entries.len())?;
    if !has_twins(block, tolerance) {
        return None;
    }
    budget.spend(8 * block.entries.len())?;
    let weights = weights_by_size(block, tolerance);
    let (generators, base) = Graph { block, weights, budget }.generators()?;
    let elements = products(&generators, block.height() + block.columns, budget)?;
    Some(Group { elements, base })
}

/// See [`Graph::weights`].
fn weights_by_size(block: &Block, tolerance: &Tolerance) -> Vec<u64> {
    let mut sizes: Vec<(u64, u32)> =
        block.entries.iter().zip(0..).map(|(entry, index)| (entry.value.abs().to_bits(), index)).collect();
    sizes.sort_unstable_by_key(|size| size.0);
    let (mut weights, mut class, mut previous) = (vec![0; sizes.len()], 0, 0.0);
    for (bits, index) in sizes {
        let size = f64::from_bits(bits);
        if size - previous > tolerance.absolute {
            class += 1;
        }
        // Values that may be zero have no sign to go by.
        weights[index as usize] = if class == 0 { 0 } else { scramble(class) | 1 };
        previous = size;
    }
    weights
}

/// The products of the generators, shortest first and without the identity, up to about [`MOST_ELEMENTS`].
fn products(generators: &[Permutation], vertices: usize, budget: &mut Budget) -> Option<Vec<Permutation>> {
    let identity = Permutation((0..vertices as Signed).map(|vertex| 2 * vertex).collect());
    let mut known = FxHashSet::from_iter([identity.clone()]);
    let (mut elements, mut next) = (vec![identity], 0);
    while next < elements.len() && elements.len() < MOST_ELEMENTS {
        for generator in generators {
            budget.spend(generator.0.len() / 2)?;
            let product = generator.after(&elements[next]);
            if known.insert(product.clone()) {
                elements.push(product);
            }
        }
        next += 1;
    }
    elements.remove(0);
    Some(elements)
}

impl Graph<'_> {
    /// Mixes each vertex's neighbours into its colour, until that tells no more vertices apart.
    fn refine(&mut self, mut colours: Vec<u64>) -> Option<Colouring> {
        let (rows, mut distinct) = (self.block.height(), 0);
        let mut sorted: Vec<(u64, Signed)> = Vec::with_capacity(colours.len());
        loop {
            self.budget.spend(self.weights.len() + 2 * colours.len())?;
            let mut sums = vec![0u64; colours.len()];
            let mut weights = self.weights.iter();
            for (row, entries) in self.block.rows().enumerate() {
                let (own, mut seen) = ([colours[2 * row], colours[2 * row + 1]], [0u64; 2]);
                for (entry, &weight) in entries.iter().zip(&mut weights) {
                    let column = 2 * (rows + entry.column as usize) + usize::from(entry.value < 0.0);
                    for sign in 0..2 {
                        seen[sign] = seen[sign].wrapping_add(weight.wrapping_mul(colours[column ^ sign]));
                        sums[column ^ sign] = sums[column ^ sign].wrapping_add(weight.wrapping_mul(own[sign]));
                    }
                }
                sums[2 * row..2 * row + 2].copy_from_slice(&seen);
            }
            for (colour, sum) in colours.iter_mut().zip(sums) {
                *colour = scramble(colour.rotate_left(29) ^ sum);
            }
            sorted.clear();
            sorted.extend(colours.iter().copied().zip(0..));
            sorted.sort_unstable();
            let before = std::mem::replace(&mut distinct, sorted.chunk_by(|a, b| a.0 == b.0).count());
            if distinct <= before || distinct == colours.len() {
                return Some(Colouring { colours, sorted });
            }
        }
    }

    fn single_out(&mut self, from: &Colouring, vertex: Signed) -> Option<Colouring> {
        let mut colours = from.colours.clone();
        colours[vertex as usize] = scramble(colours[vertex as usize] ^ 1);
        colours[vertex as usize ^ 1] = scramble(colours[vertex as usize ^ 1] ^ 2);
        self.refine(colours)
    }

    /// The vertices to try next: the largest cell, which settles the most, on the block's shorter side. There are none
    /// once that side is told apart. Vertices that are still alike are then equal rows or columns, and swapping those
    /// would only crowd out the symmetries that matter.
    fn target(&self, colouring: &Colouring) -> Vec<Signed> {
        let (rows, columns) = self.block.shape();
        let is_on_shorter_side = |vertex: Signed| ((vertex as usize) < 2 * rows) == (rows < columns);
        let cells = colouring.cells().filter(|cell| cell.len() > 1 && is_on_shorter_side(cell[0].1));
        cells.max_by_key(|cell| cell.len()).unwrap_or_default().iter().map(|member| member.1).collect()
    }

    /// Symmetries that generate all the others, and the vertices that were singled out.
    fn generators(&mut self) -> Option<(Vec<Permutation>, Vec<Signed>)> {
        let mut rows_and_columns = vec![scramble(1); 2 * self.block.height()];
        rows_and_columns.resize(2 * (self.block.height() + self.block.columns), scramble(2));
        let mut path = vec![self.refine(rows_and_columns)?];
        // Cells of two hold a vertex and its negative only.
        if path[0].cells().all(|cell| cell.len() <= 2) {
            return None;
        }
        let mut base = Vec::new();
        while let Some(&vertex) = self.target(&path[base.len()]).first() {
            if base.len() == LONGEST_BASE {
                return None;
            }
            path.push(self.single_out(&path[base.len()], vertex)?);
            base.push(vertex);
        }

        let mut generators: Vec<Permutation> = Vec::new();
        for level in (0..base.len()).rev() {
            let mut orbit = FxHashSet::from_iter([base[level], base[level] ^ Signed::from(level == 0)]);
            close(&mut orbit, &generators);
            let mut failures = 0;
            for vertex in self.target(&path[level]) {
                if !orbit.contains(&vertex) && failures < 8 {
                    match self.follow(&path[level], vertex, &path[level + 1..]) {
                        Some(found) => generators.push(found),
                        None => failures += 1,
                    }
                    close(&mut orbit, &generators);
                }
            }
        }
        if generators.is_empty() { None } else { Some((generators, base)) }
    }

    /// Singles out `vertex`, and then others, so as to get the colourings in `path` again.
    fn follow(&mut self, from: &Colouring, vertex: Signed, path: &[Colouring]) -> Option<Permutation> {
        let found = self.single_out(from, vertex)?;
        if !found.matches(&path[0]) {
            return None;
        }
        if path.len() > 1 {
            return self.target(&found).into_iter().take(8).find_map(|next| self.follow(&found, next, &path[1..]));
        }
        let mut images = vec![0; found.sorted.len()];
        for (from, to) in path[0].sorted.iter().zip(&found.sorted) {
            images[from.1 as usize] = to.1;
        }
        let first_column = 2 * self.block.height() as Signed;
        for (vertex, pair) in (0..).zip(images.chunks(2)) {
            let keeps_negatives = pair[0] ^ 1 == pair[1];
            let keeps_side = (pair[0] < first_column) == (2 * vertex < first_column);
            if !keeps_negatives || !keeps_side {
                return None;
            }
        }
        Some(Permutation(images.into_iter().step_by(2).collect()))
    }
}

/// Adds every vertex that the generators reach.
fn close(orbit: &mut FxHashSet<Signed>, generators: &[Permutation]) {
    let mut waiting: Vec<Signed> = orbit.iter().copied().collect();
    while let Some(vertex) = waiting.pop() {
        for generator in generators {
            let image = generator.apply(vertex);
            if orbit.insert(image) {
                waiting.push(image);
            }
        }
    }
}
