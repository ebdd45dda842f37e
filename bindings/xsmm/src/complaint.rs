//! Messages on standard error, which is the only way that this interface has to say why something failed.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

const MOST_MESSAGES: usize = 100;
const FREE: u64 = 0;

/// The hashes of the messages printed so far. It has no lock, which a fork could leave held.
static PRINTED: [AtomicU64; MOST_MESSAGES] = [const { AtomicU64::new(FREE) }; MOST_MESSAGES];

/// Prints each distinct message once, because a solver may repeat a failing call millions of times.
pub fn complain(message: std::fmt::Arguments<'_>) {
    let mut text = format!("fsspmdm: {message}\n");
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let hash = hasher.finish().max(FREE + 1);
    for (index, place) in PRINTED.iter().enumerate() {
        match place.compare_exchange(FREE, hash, Ordering::Relaxed, Ordering::Relaxed) {
            Err(earlier) if earlier == hash => return,
            Err(_) => {}
            Ok(_) => {
                if index + 1 == MOST_MESSAGES {
                    text += "fsspmdm: further failures are not reported\n";
                }
                // One write keeps the lines of several processes apart.
                _ = std::io::stderr().write_all(text.as_bytes());
                return;
            }
        }
    }
}
