//! Cuts a block into pieces that add up to it. Each piece may have structure that the whole lacks.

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
    let piece = |rows: Vec<u32>| {
        let mut columns = Vec::new();
        for entry in rows.iter().flat_map(|&row| block.row(row as usize)).filter(|entry| entry.value != 0.0) {
            columns.extend((std::mem::replace(&mut numbers[entry.column as usize], 0) == NONE).then_some(entry.column));
        }
        columns.sort_unstable();
        columns.iter().zip(0..).for_each(|(&column, number)| numbers[column as usize] = number);
        let mut content = Block::new(columns.len());
        for &row in &rows {
            let renumbered =
                block.row(row as usize).iter().map(|entry| Entry { column: numbers[entry.column as usize], ..*entry });
            content.push_row(renumbered.filter(|entry| entry.column != NONE));
        }
        columns.iter().for_each(|&column| numbers[column as usize] = NONE);
        Piece { rows, columns, content }
    };
    groups.into_iter().filter(|rows| !rows.is_empty()).map(piece).collect()
}

/// The connected components, unless the block is one and has no empty row or column.
pub(super) fn components(block: &Block) -> Option<Vec<Piece<Block>>> {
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
        for column in columns.take(if trees > 1 { usize::MAX } else { 0 }) {
            let other = root(&mut parents, column);
            trees -= usize::from(Some(other) != anchor);
            parents[other as usize] = anchor.unwrap_or(other);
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

/// Groups rows with mostly the same columns. `by_column` is the block's transpose.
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
                group.extend((shared[row] == 0).then_some(row as u32));
                shared[row] += 1;
            }
        }
        let needed = (3 * block.row(seed).len()).div_ceil(5).max(2);
        group.retain(|&row| std::mem::take(&mut shared[row as usize]) >= needed || row as usize == seed);
        group.iter().for_each(|&row| is_placed[row as usize] = true);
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
    if groups.len() + usize::from(!loners.is_empty()) < 2 {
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
    let mut users = vec![smallvec::SmallVec::<[u32; 4]>::new(); columns];
    for (index, piece) in (0..).zip(&pieces) {
        piece.columns.iter().for_each(|&column| users[column as usize].push(index));
    }
    let mut scores = vec![0u32; pieces.len()];
    let mut waiting: Vec<_> = pieces.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    while let Some(piece) = (0..waiting.len())
        .filter(|&index| waiting[index].is_some())
        .min_by_key(|&index| Reverse(scores[index]))
        .and_then(|index| waiting[index].take())
    {
        for &column in &piece.columns {
            std::mem::take(&mut users[column as usize]).iter().for_each(|&user| scores[user as usize] += 1);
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
