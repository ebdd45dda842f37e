//! Tracing, names for profilers, and dumps of code.

mod dump;
mod perf;
mod trace;

use std::cell::Cell;
use std::fmt::{self, Display};
use std::io::Write;
use std::panic::Location;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing::Level;
use tracing::level_filters::LevelFilter;

use crate::base::error::Result;
use crate::system::fork;
use crate::system::settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Event {
    /// A handle is asked for.
    Create,
    /// A kernel is asked for by descriptor.
    Dispatch,
    /// Code has become executable. [`mapped`] reports this, under the caller of the event before it.
    Compile,
}

impl Event {
    const ALL: [Self; 3] = [Self::Create, Self::Dispatch, Self::Compile];

    fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Dispatch => "dispatch",
            Self::Compile => "compile",
        }
    }
}

/// What the environment asks for.
struct Observers {
    trace: Option<trace::Filter>,
    names_for_perf: bool,
    dump_folder: Option<PathBuf>,
}

/// False once the environment has been read and does not ask for a trace.
static MAY_PRINT: AtomicBool = AtomicBool::new(true);

thread_local! {
    /// Where this thread's latest create or dispatch was called from.
    static CALLER: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// Reads the environment once; or, while a setting is malformed, each time.
fn observers() -> Result<&'static Observers> {
    static OBSERVERS: OnceLock<Observers> = OnceLock::new();
    if let Some(observers) = OBSERVERS.get() {
        return Ok(observers);
    }
    let _delay = fork::delay();
    let read = Observers {
        trace: settings::read_with("FSSPMDM_TRACE", trace::SYNTAX, trace::Filter::parse)?.flatten(),
        names_for_perf: settings::read_with("FSSPMDM_PERF", "0 or 1", settings::switch)?.unwrap_or(false),
        dump_folder: settings::path("FSSPMDM_DUMP").map(dump::prepare).transpose()?,
    };
    let observers = OBSERVERS.get_or_init(|| read);
    MAY_PRINT.store(observers.trace.is_some(), Ordering::Relaxed);
    Ok(observers)
}

/// Reports a request, before the work on it starts. Fails if a setting of this module is malformed.
///
/// With nobody listening, this is a relaxed load of our flag and one of `tracing`'s, and `what` is not formatted.
#[inline(always)]
#[track_caller]
pub(crate) fn event(kind: Event, what: &dyn Display) -> Result<()> {
    let is_heard = MAY_PRINT.load(Ordering::Relaxed) | (LevelFilter::current() >= Level::DEBUG);
    if is_heard { emit(kind, what, Location::caller()) } else { Ok(()) }
}

#[cold]
fn emit(kind: Event, what: &dyn Display, location: &'static Location<'static>) -> Result<()> {
    // Code is compiled on behalf of the create or dispatch before it.
    let caller = if kind == Event::Compile { CALLER.get().unwrap_or(location) } else { location };
    CALLER.set(Some(caller));
    let filter = observers()?.trace.as_ref();
    if kind == Event::Dispatch && filter.is_none() && LevelFilter::current() < Level::TRACE {
        return Ok(());
    }
    // Backtraces and `tracing` have locks of their own.
    let _delay = fork::delay();
    if let Some(filter) = filter {
        filter.print(kind, what, caller);
    }
    let (event, thread) = (kind.name(), trace::thread_number());
    if kind == Event::Dispatch {
        tracing::trace!(target: "fsspmdm", event, thread, %caller, "{what}");
    } else {
        tracing::debug!(target: "fsspmdm", event, thread, %caller, "{what}");
    }
    Ok(())
}

/// Code has become executable.
pub(crate) fn mapped(name: &dyn Display, code: &[u8]) -> Result<()> {
    event(Event::Compile, &format_args!("{name} ({} bytes)", code.len()))?;
    let Observers { names_for_perf, dump_folder, .. } = observers()?;
    let named = if *names_for_perf { Some(perf::add(name, code)) } else { None };
    let dumped = dump_folder.as_ref().map(|folder| dump::write(folder, name, code));
    // To the tuner an error would mean that the plan is unusable, and watching must not change what runs.
    // What fails for one kernel tends to fail for all, so it is said once.
    static HAS_COMPLAINED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    for (outcome, has_complained) in [named, dumped].into_iter().zip(&HAS_COMPLAINED) {
        if let Some(Err(error)) = outcome
            && !has_complained.swap(true, Ordering::Relaxed)
        {
            say(format_args!("{error}"));
        }
    }
    Ok(())
}

/// Prints a line in one write, so that the lines of threads and processes do not mix.
pub(crate) fn say(message: fmt::Arguments<'_>) {
    // Standard error has a lock.
    let _delay = fork::delay();
    _ = std::io::stderr().write_all(format!("fsspmdm: {message}\n").as_bytes());
}
