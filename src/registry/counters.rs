//! Counting. Each thread counts the hits in its own cache on its own cache lines; a reader adds them all up.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Counts, Kind, SizeClass};
use crate::base::scalar::Precision;
use crate::system::fork::Lock;

pub(super) const ROWS: usize = 2 * 2 * SizeClass::ALL.len();

pub(super) fn row(kind: Kind, precision: Precision, class: SizeClass) -> usize {
    (kind as usize * 2 + precision as usize) * SizeClass::ALL.len() + class as usize
}

#[derive(Default)]
#[repr(align(128))]
struct Tally([AtomicU64; ROWS]);

impl Tally {
    fn add_to(&self, rows: &mut [Counts; ROWS]) {
        for (counts, hits) in rows.iter_mut().zip(&self.0) {
            *counts = counts.plus(Counts::hits(hits.load(Ordering::Relaxed)));
        }
    }
}

struct Totals {
    /// Everything but the hits of living threads.
    rows: [Counts; ROWS],
    threads: Vec<Arc<Tally>>,
}

static TOTALS: Lock<Totals> = Lock::new(Totals { rows: [Counts::hits(0); ROWS], threads: Vec::new() });

pub(super) fn add(row: usize, counts: Counts) {
    let rows = &mut TOTALS.lock().rows;
    rows[row] = rows[row].plus(counts);
}

pub(super) fn read() -> [Counts; ROWS] {
    let totals = TOTALS.lock();
    let mut rows = totals.rows;
    for tally in &totals.threads {
        tally.add_to(&mut rows);
    }
    rows
}

/// One thread's hits.
pub(super) struct Hits(Arc<Tally>);

impl Hits {
    #[inline]
    pub fn count(&self, row: usize) {
        // Only this thread writes, so no locked instruction is needed.
        let hits = &self.0.0[row % ROWS];
        hits.store(hits.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    }
}

impl Default for Hits {
    fn default() -> Self {
        let tally = Arc::default();
        TOTALS.lock().threads.push(Arc::clone(&tally));
        Self(tally)
    }
}

impl Drop for Hits {
    fn drop(&mut self) {
        let mut totals = TOTALS.lock();
        self.0.add_to(&mut totals.rows);
        totals.threads.retain(|tally| !Arc::ptr_eq(tally, &self.0));
    }
}
