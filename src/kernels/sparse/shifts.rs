//! The table that tells a repeated section where its rows are on each turn.
//!
//! Accesses that move in step share one *shift*: a list with an offset for each turn. The code adds that to a fixed
//! displacement. With regular numbering a turn needs only a few shifts, and with any numbering it needs no more than
//! one for each access.

use rustc_hash::FxHashMap;

use super::ops::Matrix;
use super::sections::{Access, Section};

pub(super) struct Shift {
    pub matrix: Matrix,
    /// For each turn, the lowest row among its accesses.
    pub rows: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Shifts {
    pub all: Vec<Shift>,
    of_access: FxHashMap<Access, usize>,
}

impl Shifts {
    pub fn of(section: &Section) -> Self {
        let (mut shifts, mut by_moves) = (Self::default(), FxHashMap::default());
        for (access, rows) in &section.rows {
            let moves: Vec<i64> = rows.iter().map(|&row| i64::from(row) - i64::from(rows[0])).collect();
            if moves.iter().all(|&moved| moved == 0) {
                continue;
            }
            let index = *by_moves.entry((access.matrix, moves)).or_insert(shifts.all.len());
            if index == shifts.all.len() {
                shifts.all.push(Shift { matrix: access.matrix, rows: rows.clone() });
            } else if rows[0] < shifts.all[index].rows[0] {
                shifts.all[index].rows.clone_from(rows);
            }
            shifts.of_access.insert(*access, index);
        }
        shifts
    }

    /// The shift that an access follows, if it moves, and its row counted from that.
    pub fn locate(&self, access: Access) -> (Option<usize>, u32) {
        match self.of_access.get(&access) {
            Some(&index) => (Some(index), access.row - self.all[index].rows[0]),
            None => (None, access.row),
        }
    }
}
