//! Splits a block along a twofold or threefold symmetry.
//!
//! The symmetry moves rows, and columns, round in orbits. In a basis of sums and differences within each orbit, the
//! cell where two orbits meet has entries only between like parts: half as many, or five ninths.

use std::cmp::Reverse;

use super::automorphism::{Group, Permutation, Signed};
use super::block::{Block, Entry, Split, Tolerance};

/// One symmetry to split along.
pub(super) struct Symmetry<'g> {
    pub fold: usize,
    map: Permutation,
    /// For a rotation, a reflection that reverses it. The basis is chosen to keep that as a symmetry.
    mirror: Option<&'g Permutation>,
}

/// The symmetries most likely to leave others intact, for the halves to be split again.
pub(super) fn most_promising(group: &Group) -> Vec<Symmetry<'_>> {
    let holds = |rule: &dyn Fn(Signed) -> bool| group.base.iter().all(|&vertex| rule(vertex));
    // The vertices that stay, and how far those that keep their sign outnumber the others or fall short of them.
    let fixed = |map: &Permutation| {
        let count = |sign: Signed| (0..).zip(&map.0).filter(|&(vertex, &image)| image == 2 * vertex + sign).count();
        (count(0) + count(1), count(0).abs_diff(count(1)))
    };
    let reflections: Vec<_> = group.elements.iter().filter(|map| holds(&|v| map.apply(map.apply(v)) == v)).collect();

    let commuting = |map: &Permutation| {
        1 + group
            .elements
            .iter()
            .filter(|other| holds(&|v| map.apply(other.apply(v)) == other.apply(map.apply(v))))
            .count()
    };
    let mut ranked: Vec<_> =
        reflections.iter().map(|&map| (Reverse(commuting(map).trailing_zeros()), fixed(map), map)).collect();
    ranked.sort_by_key(|rank| (rank.0, rank.1));
    ranked.dedup_by_key(|rank| (rank.0, rank.1));
    let best = ranked.iter().take_while(|rank| rank.0 == ranked[0].0).take(3);
    let mut chosen: Vec<_> = best.map(|rank| Symmetry { fold: 2, map: rank.2.clone(), mirror: None }).collect();

    // With four or more symmetries of even order, reflections come first, and a rotation survives them.
    if !(group.elements.len() + 1).is_multiple_of(4) {
        let cubes_to = |map: &Permutation, sign| holds(&|v| map.apply(map.apply(map.apply(v))) == v ^ sign);
        if let Some(map) = group.elements.iter().find(|map| cubes_to(map, 0) || cubes_to(map, 1)) {
            let map = if cubes_to(map, 0) { map.clone() } else { map.negated() };
            let reverses = |mirror: &&Permutation| holds(&|v| map.apply(mirror.apply(map.apply(v))) == mirror.apply(v));
            let mirror = reflections.iter().copied().find(reverses);
            chosen.push(Symmetry { fold: 3, map, mirror });
        }
    }
    chosen
}

/// An orthogonal basis of an orbit of one, two or three: each vector, and one over its squared length.
const BASES: [&[([f64; 3], f64)]; 4] = [
    &[],
    &[([1.0, 0.0, 0.0], 1.0)],
    &[([1.0, 1.0, 0.0], 0.5), ([1.0, -1.0, 0.0], 0.5)],
    &[([1.0, 1.0, 1.0], 1.0 / 3.0), ([1.0, -0.5, -0.5], 2.0 / 3.0), ([0.0, 1.0, -1.0], 0.5)],
];

/// The new rows or columns take the places of the orbit's members.
#[derive(Clone, Copy)]
struct Orbit {
    members: [u32; 3],
    signs: [f64; 3],
    len: usize,
    /// A single member that the symmetry negates.
    is_odd: bool,
    is_used: bool,
}

impl Orbit {
    fn is_invariant(&self, vector: usize) -> bool {
        vector == 0 && !self.is_odd
    }
}

/// The orbits of the vertices in `range`, with members counted from its start.
fn orbits(symmetry: &Symmetry<'_>, range: std::ops::Range<u32>) -> Option<Vec<Orbit>> {
    let Symmetry { map, mirror, fold } = symmetry;
    let (mut orbits, mut is_seen) = (Vec::new(), vec![false; range.len()]);
    for vertex in range.clone() {
        let cycle = |first: Signed| [first, map.apply(first), map.apply(map.apply(first))];
        let on_mirror = mirror
            .and_then(|mirror| cycle(2 * vertex).into_iter().find(|&member| mirror.apply(member) / 2 == member / 2));
        let first = on_mirror.unwrap_or(2 * vertex);
        for first in [Some(first), mirror.map(|mirror| mirror.apply(first))].into_iter().flatten() {
            let cycle = cycle(first);
            let members = cycle.map(|member| member / 2 - range.start);
            if is_seen[members[0] as usize] {
                continue;
            }
            let len = if members[0] == members[1] { 1 } else { *fold };
            for &member in &members[..len] {
                if is_seen[member as usize] {
                    return None;
                }
                is_seen[member as usize] = true;
            }
            let signs = cycle.map(|member| if member & 1 == 0 { 1.0 } else { -1.0 });
            orbits.push(Orbit { members, signs, len, is_odd: len == 1 && cycle[0] != cycle[1], is_used: false });
        }
    }
    if is_seen.contains(&false) { None } else { Some(orbits) }
}

type Cell = [[Entry; 3]; 3];

/// A full cell in the new basis, if it is symmetric and no entry would be amplified past its cap.
/// Entries between unlike parts get a negative cap.
#[inline(always)]
fn transform<const R: usize, const C: usize>(
    cell: &Cell,
    row: &Orbit,
    column: &Orbit,
    tolerance: &Tolerance,
) -> Option<Cell> {
    let (left, right) = (BASES[R], BASES[C]);
    let positions = || (0..R).flat_map(|i| (0..C).map(move |j| (i, j)));
    let mut core = [[Entry { column: 0, value: 0.0, cap: -1.0 }; 3]; 3];
    let size = positions().fold(0.0f64, |size, (i, j)| size.max(cell[i][j].value.abs()));
    let like_parts = || positions().filter(|&(a, b)| row.is_invariant(a) == column.is_invariant(b));
    for (a, b) in like_parts() {
        let sum: f64 = positions().map(|(i, j)| left[a].0[i] * right[b].0[j] * cell[i][j].value).sum();
        let value = sum * left[a].1 * right[b].1;
        core[a][b].value = if value.abs() <= 2.0 * tolerance.epsilon * size { 0.0 } else { value };
    }
    let mut slack = f64::MAX;
    for (i, j) in positions() {
        let (mut value, mut magnitude, mut paths) = (0.0, 0.0, 0.0);
        for (a, b) in like_parts() {
            let weight = left[a].0[i] * right[b].0[j];
            value += weight * core[a][b].value;
            magnitude += (weight * core[a][b].value).abs();
            paths += weight.abs();
        }
        let fits = tolerance.allows(&cell[i][j], value) && magnitude <= cell[i][j].cap * 1.0001;
        if !fits {
            return None;
        }
        slack = slack.min((cell[i][j].cap - magnitude).max(0.0) / paths);
    }
    for (a, b) in like_parts() {
        core[a][b] = Entry { column: column.members[b], value: core[a][b].value, cap: core[a][b].value.abs() + slack };
    }
    Some(core)
}

/// The stages that take members to basis vectors. Threefold orbits take two, with four operations in all.
fn to_basis(orbits: &[Orbit], size: usize, fold: usize) -> Vec<Block> {
    let mut stages = vec![Vec::new(); fold - 1];
    for orbit in orbits.iter().filter(|orbit| orbit.is_used) {
        // As (stage, to, from, value).
        let entries: &[(usize, usize, usize, f64)] = match (fold, orbit.len) {
            (2, 1) => &[(0, 0, 0, 1.0)],
            (2, _) => &[(0, 0, 0, 1.0), (0, 0, 1, 1.0), (0, 1, 0, 1.0), (0, 1, 1, -1.0)],
            (_, 1) => &[(0, 0, 0, 1.0), (1, 0, 0, 1.0)],
            _ => &[
                (0, 0, 0, 1.0),
                (0, 1, 1, 1.0),
                (0, 1, 2, 1.0),
                (0, 2, 1, 1.0),
                (0, 2, 2, -1.0),
                (1, 0, 0, 1.0),
                (1, 0, 1, 1.0),
                (1, 1, 0, 1.0),
                (1, 1, 1, -0.5),
                (1, 2, 2, 1.0),
            ],
        };
        for &(stage, to, from, value) in entries {
            let sign = if stage == 0 { orbit.signs[from] } else { 1.0 };
            stages[stage].push((orbit.members[to], Entry::exact(orbit.members[from], sign * value)));
        }
    }
    stages.iter().map(|entries| Block::from_entries((size, size), entries.iter().copied())).collect()
}

/// The core is the middle stage; the others only add and subtract.
pub(super) fn split(block: &Block, symmetry: &Symmetry<'_>, tolerance: &Tolerance) -> Option<Split> {
    let (rows, columns) = block.shape();
    let mut row_orbits = orbits(symmetry, 0..rows as u32)?;
    let mut column_orbits = orbits(symmetry, rows as u32..(rows + columns) as u32)?;
    // Each column's orbit, and its place there.
    let mut places = vec![(0, 0); columns];
    for (index, orbit) in column_orbits.iter().enumerate() {
        for member in 0..orbit.len {
            places[orbit.members[member] as usize] = (index, member);
        }
    }

    let (mut core, mut remainder) = (Vec::with_capacity(block.entries.len() * 5 / 9 + 8), Vec::new());
    // Where the current orbit of rows meets each orbit of columns: how many entries wait there, and those entries.
    let mut cells = vec![(0, [[Entry::exact(0, 0.0); 3]; 3]); column_orbits.len()];
    let mut met = Vec::new();
    for row in &mut row_orbits {
        let entries =
            || (0..row.len).flat_map(|i| block.row(row.members[i] as usize).iter().map(move |entry| (i, entry)));
        for (i, entry) in entries() {
            let (orbit, j) = places[entry.column as usize];
            if cells[orbit].0 == 0 {
                met.push(orbit);
            }
            cells[orbit].0 += 1;
            cells[orbit].1[i][j] =
                Entry { value: entry.value * row.signs[i] * column_orbits[orbit].signs[j], ..*entry };
        }
        let before = core.len();
        for &orbit in &met {
            let (column, (count, cell)) = (&mut column_orbits[orbit], &mut cells[orbit]);
            let new = match (row.len, column.len) {
                (height, width) if *count != height * width => None,
                (1, 1) => transform::<1, 1>(cell, row, column, tolerance),
                (1, 2) => transform::<1, 2>(cell, row, column, tolerance),
                (2, 1) => transform::<2, 1>(cell, row, column, tolerance),
                (2, 2) => transform::<2, 2>(cell, row, column, tolerance),
                (1, 3) => transform::<1, 3>(cell, row, column, tolerance),
                (3, 1) => transform::<3, 1>(cell, row, column, tolerance),
                _ => transform::<3, 3>(cell, row, column, tolerance),
            };
            if let Some(new) = new {
                for (entries, &member) in new.iter().zip(&row.members[..row.len]) {
                    core.extend(entries.iter().filter(|entry| entry.cap >= 0.0).map(|&entry| (member, entry)));
                }
                (column.is_used, *count) = (true, 0);
            }
        }
        if met.iter().any(|&orbit| cells[orbit].0 > 0) {
            let is_left = |(_, entry): &(usize, &Entry)| cells[places[entry.column as usize].0].0 > 0;
            remainder.extend(entries().filter(is_left).map(|(i, &entry)| (row.members[i], entry)));
        }
        for orbit in met.drain(..) {
            cells[orbit].0 = 0;
        }
        row.is_used = core.len() > before;
    }

    let mut stages = to_basis(&column_orbits, columns, symmetry.fold);
    stages.push(Block::from_entries(block.shape(), core.iter().copied()));
    stages.extend(to_basis(&row_orbits, rows, symmetry.fold).iter().rev().map(Block::transposed));
    Some(Split { stages, remainder: Block::from_entries(block.shape(), remainder.iter().copied()) })
}
