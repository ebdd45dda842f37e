//! Status codes, and the barrier for panics.

use std::any::Any;
use std::ffi::c_int;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fsspmdm::Error;
use fsspmdm::fused::TextCause;

use crate::message;

/// `FSSPMDM_OK`, or the kind of failure. Later releases may add kinds.
pub type Status = c_int;

/// The call succeeded.
pub const FSSPMDM_OK: Status = 0;
/// A pointer, size, option, value or environment variable is not valid.
pub const FSSPMDM_INVALID_ARGUMENT: Status = 1;
/// An object is NULL, of another kind, or for another precision.
pub const FSSPMDM_WRONG_OBJECT: Status = 2;
/// C shares memory with an input, or a result of a fused kernel with anything else.
pub const FSSPMDM_OVERLAP: Status = 3;
/// A size is past one of the library's limits.
pub const FSSPMDM_TOO_LARGE: Status = 4;
/// The system refused memory.
pub const FSSPMDM_OUT_OF_MEMORY: Status = 5;
/// A file could not be read or written.
pub const FSSPMDM_IO: Status = 6;
/// A Matrix Market or wisdom file, or the text of a fused kernel, is malformed.
pub const FSSPMDM_FORMAT: Status = 7;
/// This machine lacks the instruction set that was asked for.
pub const FSSPMDM_UNSUPPORTED: Status = 8;
/// The registry has nothing under the key.
pub const FSSPMDM_NOT_FOUND: Status = 9;
/// The key is taken, the registry is full, or a kernel to link is from another release.
pub const FSSPMDM_NOT_REGISTERED: Status = 10;
/// A bug in the library. The call's outputs are unspecified.
pub const FSSPMDM_INTERNAL: Status = 11;

/// A failure whose message is already stored, so that the fast paths carry only a number.
pub(crate) struct Failure(Status);

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

#[cold]
#[inline(never)]
pub(crate) fn failure(status: Status, cause: impl Display) -> Failure {
    message::set(cause);
    Failure(status)
}

#[cold]
pub(crate) fn invalid(cause: impl Display) -> Failure {
    failure(FSSPMDM_INVALID_ARGUMENT, cause)
}

impl From<Error> for Failure {
    #[cold]
    #[inline(never)]
    fn from(error: Error) -> Self {
        match error {
            Error::NeedsFixedLayout => invalid("a handle with any_layout takes only fsspmdm_execute_strided"),
            Error::LayoutMismatch { what, expected, found } => {
                invalid(format_args!("{what} is {found}, but the handle was created for {expected}"))
            }
            _ => failure(status_of(&error), error),
        }
    }
}

fn status_of(error: &Error) -> Status {
    match error {
        Error::TooLarge { .. } => FSSPMDM_TOO_LARGE,
        Error::OutOfMemory { .. } | Error::ExecutableMemory(_) => FSSPMDM_OUT_OF_MEMORY,
        Error::Io { .. } => FSSPMDM_IO,
        Error::Parameter { cause, .. } => status_of(cause),
        Error::GraphText { cause: TextCause::Refused(cause), .. } if status_of(cause) != FSSPMDM_INVALID_ARGUMENT => {
            status_of(cause)
        }
        Error::Market { .. } | Error::Wisdom { .. } | Error::NewerWisdom { .. } | Error::GraphText { .. } => {
            FSSPMDM_FORMAT
        }
        Error::UnsupportedTarget(_) => FSSPMDM_UNSUPPORTED,
        Error::Registry(_) => FSSPMDM_NOT_REGISTERED,
        _ => FSSPMDM_INVALID_ARGUMENT,
    }
}

/// Runs the body of an exported function.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Result) -> Status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => FSSPMDM_OK,
        Ok(Err(Failure(status))) => status,
        Err(panic) => internal_failure(panic).0,
    }
}

#[cold]
fn internal_failure(panic: Box<dyn Any + Send>) -> Failure {
    let cause = match panic.downcast_ref::<String>() {
        Some(text) => text.as_str(),
        None => panic.downcast_ref::<&str>().unwrap_or(&"unknown"),
    };
    failure(FSSPMDM_INTERNAL, format_args!("internal error: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message_for_its_own_thread() {
        // SAFETY: the text ends in a NUL, and lasts as long as the thread.
        let latest = || unsafe { std::ffi::CStr::from_ptr(message::fsspmdm_message()) }.to_owned();
        assert_eq!(guard(|| panic!("lost {}", "\0")), FSSPMDM_INTERNAL);
        assert_eq!(latest().as_c_str(), c"internal error: lost \\0");
        assert!(std::thread::spawn(latest).join().unwrap().is_empty());
    }
}
