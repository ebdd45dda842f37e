//! The unit cube, cut into curved hexahedra that share the nodes on their faces.
//!
//! Local values are stored in blocks: row-major matrices with a row for each node and a column for each element.

use std::f64::consts::PI;

/// The elements in a block, which make each of its rows one cache line.
pub const WIDTH: usize = 8;
/// How far the centre of the cube is pushed along each axis.
const BULGE: [f64; 3] = [0.1, -0.07, 0.05];

pub struct Mesh {
    pub blocks: usize,
    pub unknowns: usize,
    /// Each local node's x, y and z.
    pub coordinates: [Vec<f64>; 3],
    /// Each local node's unknown. Those on the boundary have none, because the solution is zero there.
    indices: Vec<Option<u32>>,
}

impl Mesh {
    /// `side`³ elements, with nodes at `line` along each axis. An even `side` fills every block.
    pub fn new(side: usize, line: &[f64]) -> Self {
        assert!(side.pow(3).is_multiple_of(WIDTH));
        let degree = line.len() - 1;
        let (blocks, inner) = (side.pow(3) / WIDTH, side * degree - 1);
        let mut mesh = Self { blocks, unknowns: inner.pow(3), coordinates: Default::default(), indices: Vec::new() };
        for block in 0..blocks {
            for node in (0..line.len().pow(3)).map(|node| digits(node, line.len())) {
                for cell in (0..WIDTH).map(|column| digits(block * WIDTH + column, side)) {
                    let straight = [0, 1, 2].map(|k| (cell[k] as f64 + (line[node[k]] + 1.0) / 2.0) / side as f64);
                    for axis in 0..3 {
                        mesh.coordinates[axis].push(straight[axis] + BULGE[axis] * bump(straight));
                    }
                    let [i, j, k] = [0, 1, 2].map(|axis| cell[axis] * degree + node[axis]);
                    let is_inside = [i, j, k].iter().all(|place| (1..=inner).contains(place));
                    mesh.indices.push(is_inside.then(|| (i - 1 + inner * (j - 1 + inner * (k - 1))) as u32));
                }
            }
        }
        mesh
    }

    /// Gives each element its nodes' values.
    pub fn gather(&self, global: &[f64], local: &mut [f64]) {
        for (value, index) in local.iter_mut().zip(&self.indices) {
            *value = index.map_or(0.0, |index| global[index as usize]);
        }
    }

    /// Adds up what the elements have for each unknown.
    pub fn assemble(&self, local: &[f64], global: &mut [f64]) {
        global.fill(0.0);
        for (value, index) in local.iter().zip(&self.indices) {
            if let Some(index) = *index {
                global[index as usize] += value;
            }
        }
    }
}

/// It is 1 at the centre of the cube and 0 on its faces.
pub fn bump(point: [f64; 3]) -> f64 {
    point.iter().map(|x| (PI * x).sin()).product()
}

/// A place in a cube with `base` places along each axis, of which the first varies fastest.
fn digits(number: usize, base: usize) -> [usize; 3] {
    [number % base, number / base % base, number / (base * base)]
}
