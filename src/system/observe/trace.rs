//! `FSSPMDM_TRACE`: events printed to standard error. It installs no subscriber, so a program's own is undisturbed.

use std::backtrace::Backtrace;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Event, say};
use crate::system::settings;

pub(super) const SYNTAX: &str =
    "0, 1, or a list of create, dispatch, compile, thread=NUMBER, thread=NAME, depth=MOST and depth=LEAST-MOST";

/// The events to print. An empty list admits all.
pub(super) struct Filter {
    kinds: Vec<Event>,
    threads: Vec<String>,
    depths: RangeInclusive<usize>,
}

impl Filter {
    /// `None` if the text is malformed, and `Some(None)` if it turns tracing off.
    pub fn parse(text: &str) -> Option<Option<Self>> {
        let mut filter = Self { kinds: Vec::new(), threads: Vec::new(), depths: 0..=usize::MAX };
        if let Some(is_on) = settings::switch(text) {
            return Some(is_on.then_some(filter));
        }
        for item in text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()) {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            match (name.trim().to_ascii_lowercase().as_str(), value.trim()) {
                (name, "") => filter.kinds.push(Event::ALL.into_iter().find(|kind| kind.name() == name)?),
                ("thread", thread) if thread != "0" && !thread.contains('=') => filter.threads.push(thread.into()),
                ("depth", range) => {
                    let (least, most) = range.split_once('-').unwrap_or(("0", range));
                    filter.depths = least.trim().parse().ok()?..=most.trim().parse().ok()?;
                }
                _ => return None,
            }
        }
        if filter.depths.is_empty() { None } else { Some(Some(filter)) }
    }

    pub fn print(&self, kind: Event, what: &dyn Display, caller: &Location<'_>) {
        let (number, thread) = (thread_number().to_string(), std::thread::current());
        let is_this_thread = |wanted: &String| *wanted == number || Some(wanted.as_str()) == thread.name();
        let is_wanted = (self.kinds.is_empty() || self.kinds.contains(&kind))
            && (self.threads.is_empty() || self.threads.iter().any(is_this_thread));
        if !is_wanted {
            return;
        }
        let depth = stack_depth();
        if self.depths.contains(&depth) {
            say(format_args!("{} thread={number} depth={depth} caller={caller}: {what}", kind.name()));
        }
    }
}

/// Threads count from 1, in the order of their first events.
pub(super) fn thread_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    thread_local!(static NUMBER: usize = NEXT.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}

/// The frames on this thread's stack. The standard library gives them only as numbered lines.
fn stack_depth() -> usize {
    let is_frame = |line: &&str| line.split_once(':').is_some_and(|(number, _)| number.trim().parse::<usize>().is_ok());
    Backtrace::force_capture().to_string().lines().filter(is_frame).count()
}
