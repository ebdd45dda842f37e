//! The text of each thread's latest failure, and other text that C borrows.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::sync::OnceLock;

use fsspmdm::Report;

/// Room for the longest path and a cause.
const MOST_BYTES: usize = 8191;

thread_local! {
    /// Never moved or resized, since C may take its address before the failure, as in `check(call(), message())`.
    static MESSAGE: Box<[Cell<u8>]> = vec![Cell::new(0); MOST_BYTES + 1].into();
}

/// What C can ask about a handle or a fused kernel.
#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Report,
    Plan,
    Target,
}

/// The text for each topic.
#[derive(Default)]
pub(crate) struct ReportTexts([KeptText; 3]);

impl ReportTexts {
    pub fn get(&self, report: &Report, topic: Topic) -> &CStr {
        let text = &self.0[topic as usize];
        match topic {
            Topic::Report => text.get(report),
            Topic::Plan => text.get(report.plan),
            Topic::Target => text.get(report.target),
        }
    }
}

/// A text that is formatted when it is first asked for, and lasts as long as its owner.
#[derive(Default)]
struct KeptText(OnceLock<CString>);

impl KeptText {
    fn get(&self, source: impl Display) -> &CStr {
        if let Some(text) = self.0.get() {
            return text;
        }
        // Formatted first, so that a fork in the meantime does not leave the child waiting for it.
        let text = c_text(source);
        self.0.get_or_init(|| text)
    }
}

pub(crate) fn c_text(text: impl Display) -> CString {
    CString::new(text.to_string().replace('\0', "\\0")).unwrap_or_default()
}

pub(crate) fn set(cause: impl Display) {
    let text = c_text(cause);
    let text = shortened(&text.to_string_lossy()) + "\0";
    // A thread that is exiting may have no message left to set.
    _ = MESSAGE.try_with(|message| {
        for (place, byte) in message.iter().zip(text.bytes()) {
            place.set(byte);
        }
    });
}

/// Leaves out the middle, since a message names its subject first and its cause last.
fn shortened(text: &str) -> String {
    const GAP: &str = "...";
    if text.len() <= MOST_BYTES {
        return text.to_owned();
    }
    let half = (MOST_BYTES - GAP.len()) / 2;
    let head = &text[..text.floor_char_boundary(half)];
    let tail = &text[text.ceil_char_boundary(text.len() - half)..];
    [head, GAP, tail].concat()
}

/// The cause of this thread's latest failure, or "". The pointer is the same until the thread ends, and each failure
/// rewrites the text behind it.
#[unsafe(no_mangle)]
pub extern "C" fn fsspmdm_message() -> *const c_char {
    MESSAGE.try_with(|message| message.as_ptr().cast()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_taken_first_shows_each_later_message() {
        let pointer = fsspmdm_message();
        // SAFETY: the text ends in a NUL, and lasts as long as the thread.
        let shown = || unsafe { std::ffi::CStr::from_ptr(pointer) }.to_str().unwrap().to_owned();
        assert_eq!(shown(), "");
        set(format_args!("name {}: cause", "é".repeat(MOST_BYTES)));
        assert!(shown().starts_with("name é") && shown().ends_with("é: cause") && shown().len() <= MOST_BYTES);
        set("short");
        assert_eq!((shown().as_str(), fsspmdm_message()), ("short", pointer));
    }
}
