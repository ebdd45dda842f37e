//! Why a handle has no generated code.

use std::fmt;

use crate::base::target::Target;
use crate::system::code::Code;

/// Why generated code could not be used, so that a linked-in or portable kernel runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fallback {
    /// The system refused executable memory, with this message.
    ExecutableMemory(String),
    /// No code is generated for this CPU.
    UnsupportedCpu,
    /// No candidate could be built. The [report](crate::Report::candidates) has the reason for each.
    NoCandidate,
}

impl Fallback {
    /// What keeps all code for `target` from running now. It is no fallback if the user chose the portable target.
    pub(crate) fn of_system(target: Target) -> Option<Self> {
        if Target::detect() == Target::Portable {
            Some(Self::UnsupportedCpu)
        } else if target == Target::Portable {
            None
        } else {
            // The byte is never run.
            Code::map(&[0]).err().map(|refusal| Self::ExecutableMemory(refusal.to_string()))
        }
    }
}

impl fmt::Display for Fallback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ExecutableMemory(why) => write!(f, "executable memory was refused: {why}"),
            Self::UnsupportedCpu => f.write_str("no code is generated for this CPU"),
            Self::NoCandidate => f.write_str("no generated kernel could be built"),
        }
    }
}
