//! Notices a solver walking through memory, one panel after another, so that the next panel can be prefetched.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A handle's last B and C on this thread, and how far each had moved.
#[derive(Clone, Copy)]
struct Visit {
    at: [usize; 2],
    step: [usize; 2],
}

const SLOTS: usize = 32;

thread_local! {
    // Handles that share a slot only spoil each other's guesses.
    static VISITS: [Cell<Visit>; SLOTS] = const { [const { Cell::new(Visit { at: [0; 2], step: [0; 2] }) }; SLOTS] };
}

/// One handle's calls.
pub(super) struct History {
    slot: usize,
    /// The first B and C that were used twice running, as fixed scratch space is. Calls on those skip the thread's
    /// record, which is slow to reach from a shared library. It is written once, so threads never contend for it.
    scratch: AtomicUsize,
}

impl History {
    /// Handles made one after another, as a solver's are, get different slots.
    pub fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self { slot: NEXT.fetch_add(1, Relaxed) % SLOTS, scratch: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn is_scratch(&self, b: *const u8, c: *const u8) -> bool {
        self.scratch.load(Relaxed) == pair(b, c)
    }

    /// Records a call. If B and C have moved by the same steps twice, returns those.
    #[inline]
    pub fn steps(&self, b: *const u8, c: *const u8) -> Option<[usize; 2]> {
        VISITS.with(|visits| {
            let (visit, at) = (&visits[self.slot % SLOTS], [b.addr(), c.addr()]);
            let last = visit.get();
            let step = [at[0].wrapping_sub(last.at[0]), at[1].wrapping_sub(last.at[1])];
            if step == [0; 2] {
                if self.scratch.load(Relaxed) == 0 {
                    self.scratch.store(pair(b, c), Relaxed);
                }
                return None;
            }
            visit.set(Visit { at, step });
            if step == last.step { Some(step) } else { None }
        })
    }
}

/// Two pairs that share a number only spoil a guess.
#[inline]
fn pair(b: *const u8, c: *const u8) -> usize {
    b.addr().wrapping_add(c.addr())
}
