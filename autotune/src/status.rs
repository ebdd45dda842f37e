//! The exit codes.

/// How the command ended; of several, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    Refused = 1,
    Usage = 2,
    WrongResult = 3,
}
