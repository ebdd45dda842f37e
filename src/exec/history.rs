//! Notices a solver walking through memory, one panel after another, so that the next panel can be prefetched.

use std::cell::Cell;

/// A handle's last B and C on this thread, and how far each had moved.
#[derive(Clone, Copy)]
struct Visit {
    at: [usize; 2],
    step: [usize; 2],
}

const SLOT_BITS: u32 = 5;

thread_local! {
    // Handles that share a slot only spoil each other's guesses.
    static VISITS: [Cell<Visit>; 1 << SLOT_BITS] = const { [const { Cell::new(Visit { at: [0; 2], step: [0; 2] }) }; 1 << SLOT_BITS] };
}

/// A slot for a new handle. Handles made one after another, as a solver's are, get different ones.
pub(super) fn new_slot() -> usize {
    static NEXT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)
}

/// Records a call. If B and C have moved by the same steps twice, returns where the next steps lead.
#[inline]
pub(super) fn next_panel(slot: usize, b: *const u8, c: *const u8) -> Option<(*const u8, *const u8)> {
    VISITS.with(|visits| {
        let visit = &visits[slot % visits.len()];
        let (last, at) = (visit.get(), [b.addr(), c.addr()]);
        let step = [at[0].wrapping_sub(last.at[0]), at[1].wrapping_sub(last.at[1])];
        if step[0] | step[1] == 0 {
            return None;
        }
        visit.set(Visit { at, step });
        (step == last.step).then(|| (b.wrapping_add(step[0]), c.wrapping_add(step[1])))
    })
}
