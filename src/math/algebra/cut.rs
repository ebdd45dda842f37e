//! Cuts a block into pieces that add up to it. Each piece may have structure that the whole lacks.
//!
//! [`components`] separates rows that have no column in common, which costs nothing. [`by_row_pattern`] separates rows
//! that have few in common, as the elements of an assembled operator do.

use std::cmp::Reverse;

use super::PieceOrder;
use super::block::{Block, Budget, Entry};

/// A block whose rows and columns are these of a larger one.
pub(super) struct Piece<T> {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub content: T,
}

const NONE: u32 = u32::MAX;
/// Smaller groups have nothing to find, and stay together.
pub(super) const FEWEST_ENTRIES: usize = 4;

/// One piece for each group of rows, without the columns that it does not use.
pub(super) fn pieces(block: &Block, groups: Vec<Vec<u32>>) -> Vec<Piece<Block>> {
    let mut numbers = vec![NONE; block.columns];
    let mut pieces = Vec::with_capacity(groups.len());
    for rows in groups.into_iter().filter(|rows| !rows.is_empty()) {
        let mut columns = Vec::new();
        for entry in rows.iter().flat_map(|&row| block.row(row as usize)).filter(|entry| entry.value != 0.0) {
            if numbers[entry.column as usize] == NONE {
                numbers[entry.column as usize] = 0;
                columns.push(entry.column);
            }
        }
        columns.sort_unstable();
        for (number, &column) in (0..).zip(&columns) {
            numbers[column as usize] = number;
        }
        let mut content = Block::new(columns.len());
        for &row in &rows {
            let renumbered =
                block.row(row as usize).iter().map(|entry| Entry { column: numbers[entry.column as usize], ..*entry });
            content.push_row(renumbered.filter(|entry| entry.column != NONE));
        }
        for &column in &columns {
            numbers[column as usize] = NONE;
        }
        pieces.push(Piece { rows, columns, content });
    }
    pieces
}

/// The connected components, unless the block is one and has no empty row or column.
pub(super) fn components(block: &Block) -> Option<Vec<Piece<Block>>> {
    // Union-find over the columns: each row joins the trees of all its columns to that of its first, its anchor.
    let mut parents: Vec<u32> = (0..block.columns as u32).collect();
    fn root(parents: &mut [u32], mut column: u32) -> u32 {
        while parents[column as usize] != column {
            parents[column as usize] = parents[parents[column as usize] as usize];
            column = parents[column as usize];
        }
        column
    }
    let (mut trees, mut anchors) = (block.columns, Vec::with_capacity(block.height()));
    for row in block.rows() {
        let mut columns = row.iter().filter(|entry| entry.value != 0.0).map(|entry| entry.column);
        let anchor = columns.next().map(|column| root(&mut parents, column));
        anchors.push(anchor);
        if trees > 1
            && let Some(anchor) = anchor
        {
            for column in columns {
                let other = root(&mut parents, column);
                if other != anchor {
                    parents[other as usize] = anchor;
                    trees -= 1;
                }
            }
        }
    }
    if trees == 1 && anchors.iter().all(Option::is_some) {
        return None;
    }

    let (mut groups, mut group_of_root) = (Vec::<Vec<u32>>::new(), vec![NONE; block.columns]);
    for (row, anchor) in (0..).zip(anchors) {
        let Some(anchor) = anchor else { continue };
        let group = &mut group_of_root[root(&mut parents, anchor) as usize];
        if *group == NONE {
            *group = groups.len() as u32;
            groups.push(Vec::new());
        }
        groups[*group as usize].push(row);
    }
    Some(pieces(block, groups))
}

/// Groups rows with just the same columns.
pub(super) fn by_exact_pattern(block: &Block) -> Vec<Piece<Block>> {
    let pattern = |row: &u32| block.row(*row as usize).iter().map(|entry| entry.column);
    let mut rows: Vec<u32> = (0..block.height() as u32).filter(|row| pattern(row).len() > 0).collect();
    rows.sort_by(|a, b| pattern(a).cmp(pattern(b)));
    pieces(block, rows.chunk_by(|a, b| pattern(a).eq(pattern(b))).map(<[u32]>::to_vec).collect())
}

/// Groups rows with mostly the same columns. `by_column` is the block's transpose.
///
/// The longest row that is left seeds a group, and every row that has three fifths of its columns joins it.
pub(super) fn by_row_pattern(
    block: &Block,
    by_column: &Block,
    order: PieceOrder,
    budget: &mut Budget,
) -> Option<Vec<Piece<Block>>> {
    let mut seeds: Vec<usize> = (0..block.height()).collect();
    seeds.sort_by_key(|&row| Reverse(block.row(row).len()));
    let (mut groups, mut loners) = (Vec::<Vec<u32>>::new(), Vec::new());
    let (mut is_placed, mut shared) = (vec![false; block.height()], vec![0; block.height()]);
    for seed in seeds {
        if is_placed[seed] {
            continue;
        }
        let mut group = Vec::new();
        for entry in block.row(seed) {
            let neighbours = by_column.row(entry.column as usize);
            budget.spend(neighbours.len() / 4)?;
            for row in neighbours.iter().map(|entry| entry.column as usize).filter(|&row| !is_placed[row]) {
                if shared[row] == 0 {
                    group.push(row as u32);
                }
                shared[row] += 1;
            }
        }
        let needed = (3 * block.row(seed).len()).div_ceil(5).max(2);
        group.retain(|&row| std::mem::take(&mut shared[row as usize]) >= needed || row as usize == seed);
        for &row in &group {
            is_placed[row as usize] = true;
        }
        group.sort_unstable();
        if group.len() > 1 {
            groups.push(group)
        } else {
            loners.append(&mut group)
        }
        if loners.len() > 16 + 8 * groups.len() {
            return None;
        }
    }
    loners.sort_unstable();
    let is_cut = groups.len() >= 2 || groups.len() == 1 && !loners.is_empty();
    if !is_cut {
        return None;
    }
    groups.sort_by_key(|rows| rows[0]);
    let mut pieces = pieces(block, groups);
    if order == PieceOrder::Local {
        pieces = in_local_order(pieces, block.columns, budget);
    }
    pieces.append(&mut self::pieces(block, vec![loners]));
    Some(pieces)
}

/// Orders pieces so that those with columns in common come close together, whatever the numbering.
fn in_local_order(pieces: Vec<Piece<Block>>, columns: usize, budget: &mut Budget) -> Vec<Piece<Block>> {
    if budget.spend(pieces.len() * pieces.len() / 8).is_none() {
        return pieces;
    }
    let mut users = vec![smallvec::SmallVec::<u32, 4>::new(); columns];
    for (index, piece) in (0..).zip(&pieces) {
        for &column in &piece.columns {
            users[column as usize].push(index);
        }
    }
    // How many of each piece's columns the pieces before it have used.
    let mut scores = vec![0u32; pieces.len()];
    let mut waiting: Vec<_> = pieces.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    loop {
        let left = (0..waiting.len()).filter(|&index| waiting[index].is_some());
        let closest = left.min_by_key(|&index| Reverse(scores[index]));
        let Some(piece) = closest.and_then(|index| waiting[index].take()) else { break };
        for &column in &piece.columns {
            for user in std::mem::take(&mut users[column as usize]) {
                scores[user as usize] += 1;
            }
        }
        ordered.push(piece);
    }
    ordered
}

impl Piece<Block> {
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, content: self.content.transposed() }
    }
}
