//! Plans as one line of text: the kernel, then `name=value` for whatever is set.

use std::fmt;
use std::str::FromStr;

use super::{Kernel, Packing, Plan, Prefetch, Stores};
use crate::base::error::{Error, Result};

/// Gives an enum `Display` and `FromStr` from one table of words.
macro_rules! words {
    ($type:ident, $what:literal, $($variant:ident = $word:literal),*) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $word),* })
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text.trim().to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(Error::InvalidPlan(format!("{} is {text:?}, not one of {}", $what, [$($word),*].join(", ")))),
                }
            }
        }
    };
}
macro_rules! kernel_words {
    ($($(#[$doc:meta])* $name:ident = $word:literal => $strategy:path,)*) => {
        words!(Kernel, "the kernel", $($name = $word),*);
    };
}
with_kernel_kinds!(kernel_words);
words!(Prefetch, "prefetch", None = "none", Ahead = "ahead", NextPanel = "next-panel");
words!(Stores, "stores", Cached = "cached", NonTemporal = "non-temporal");
words!(Packing, "pack", None = "none", B = "b");

trait Field: fmt::Display {
    fn set(&mut self, name: &str, text: &str) -> Result<()>;

    /// Tells its values apart.
    fn number(&self) -> usize;
}

impl Field for usize {
    fn set(&mut self, name: &str, text: &str) -> Result<()> {
        *self = text.parse().map_err(|_| Error::InvalidPlan(format!("{name} is {text:?}, not a whole number")))?;
        Ok(())
    }

    fn number(&self) -> usize {
        *self
    }
}

macro_rules! word_fields {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn set(&mut self, _: &str, text: &str) -> Result<()> {
                *self = text.parse()?;
                Ok(())
            }

            fn number(&self) -> usize {
                *self as usize
            }
        }
    )*};
}
word_fields!(Prefetch, Stores, Packing);

impl Plan {
    fn fields(&mut self) -> [(&'static str, &mut dyn Field); 14] {
        [
            ("nc", &mut self.nc),
            ("pack", &mut self.packing),
            ("mc", &mut self.mc),
            ("kc", &mut self.kc),
            ("reuse", &mut self.reuse),
            ("section", &mut self.section),
            ("repeat", &mut self.repeat),
            ("mr", &mut self.mr),
            ("nr", &mut self.nr),
            ("bits", &mut self.bits),
            ("fuse", &mut self.fused_additions),
            ("prefetch", &mut self.prefetch),
            ("cache", &mut self.cache),
            ("stores", &mut self.stores),
        ]
    }

    /// The names of the fields that differ from those of [`Plan::new`].
    pub(crate) fn changed_fields(&self) -> Vec<&'static str> {
        let (mut plan, mut defaults) = (*self, Self::new(self.kernel));
        let mut changed = Vec::new();
        for ((name, value), (_, default)) in plan.fields().into_iter().zip(defaults.fields()) {
            if value.number() != default.number() {
                changed.push(name);
            }
        }
        changed
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut plan, changed) = (*self, self.changed_fields());
        let mut line = self.kernel.to_string();
        for (name, value) in plan.fields() {
            let is_always_shown = matches!(name, "mr" | "nr") && self.kernel.takes(name);
            if is_always_shown || changed.contains(&name) {
                line += &format!(" {name}={value}");
            }
        }
        f.pad(&line)
    }
}

impl FromStr for Plan {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut words = text.split([' ', '\t', ',']).filter(|word| !word.trim().is_empty());
        let mut plan = Self::new(words.next().unwrap_or_default().parse()?);
        for word in words {
            let mut fields = plan.fields();
            let names = fields.each_ref().map(|field| field.0).join(", ");
            let unknown = || Error::InvalidPlan(format!("{word:?} is not name=value with a name among {names}"));
            let (name, value) = word.trim().split_once('=').ok_or_else(unknown)?;
            let field = fields.iter_mut().find(|field| field.0.eq_ignore_ascii_case(name)).ok_or_else(unknown)?;
            field.1.set(name, value)?;
        }
        Ok(plan)
    }
}
