//! The IR as text, one instruction a line.

use std::fmt::{Display, Formatter, Result};

use super::{Address, Function, Gpr, Inst, Label, Operand, Span, Vreg};

macro_rules! display {
    ($($type:ty: |$value:ident, $f:ident| $body:expr;)*) => {$(
        impl Display for $type {
            fn fmt(&self, $f: &mut Formatter<'_>) -> Result {
                let $value = *self;
                $body
            }
        }
    )*};
}

display! {
    Vreg: |register, f| write!(f, "v{}", register.0);
    Gpr: |register, f| if register == Gpr::FRAME { f.write_str("frame") } else { write!(f, "r{}", register.0) };
    Label: |label, f| write!(f, "L{}", label.0);
    Span: |span, f| write!(f, "{}{}", 8 * u32::from(span.bytes), if span.masked { "m" } else { "" });
    Address: |address, f| match address.index {
        Some(index) => write!(f, "[{}+{index}{:+}]", address.base, address.offset),
        None => write!(f, "[{}{:+}]", address.base, address.offset),
    };
    Operand: |operand, f| match operand {
        Operand::Reg(register) => write!(f, "{register}"),
        Operand::Memory(address) => write!(f, "{address}"),
        Operand::Splat(address) => write!(f, "splat {address}"),
        Operand::Lane(register, lane) => write!(f, "{register}[{lane}]"),
    };
    Function<'_>: |function, f| {
        writeln!(f, "kernel {}, frame of {} bytes", function.precision, function.frame_bytes)?;
        let indent = |inst: &Inst| if matches!(inst, Inst::Label(_)) { "" } else { "  " };
        function.body.iter().try_for_each(|inst| writeln!(f, "{}{inst}", indent(inst)))
    };
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match *self {
            Self::Load { span, dst, src } => write!(f, "{dst} = load.{span} {src}"),
            Self::Broadcast { span, dst, src } => write!(f, "{dst} = splat.{span} {src}"),
            Self::Store { span, dst, src, streaming } => {
                write!(f, "{dst} = {}.{span} {src}", if streaming { "stream" } else { "store" })
            }
            Self::LoadUpper { span, dst, src } => write!(f, "{dst} = load.upper.{span} {src}"),
            Self::StoreUpper { span, dst, src } => write!(f, "{dst} = store.upper.{span} {src}"),
            Self::Zero { dst } => write!(f, "{dst} = 0"),
            Self::Binary { op, span, dst, a, b } => {
                write!(f, "{dst} = {}.{span} {a}, {b}", format!("{op:?}").to_lowercase())
            }
            Self::Root { span, dst, src } => write!(f, "{dst} = root.{span} {src}"),
            Self::Fma { span, dst, a, b, c, negate_product, negate_addend } => {
                let (product, addend) = (if negate_product { "-" } else { "" }, if negate_addend { '-' } else { '+' });
                write!(f, "{dst} = fma.{span} {product}{a} * {b} {addend} {c}")
            }
            Self::Prefetch { hint, at } => write!(f, "prefetch.{} {at}", format!("{hint:?}").to_lowercase()),
            Self::SetMask { lanes } => write!(f, "mask = first {lanes} lanes"),
            Self::Set { dst, value } => write!(f, "{dst} = {value}"),
            Self::Offset { dst, src } => write!(f, "{dst} = address {src}"),
            Self::Scale { dst, src, factor } => write!(f, "{dst} = {src} * {factor}"),
            Self::Multiply { dst, src } => write!(f, "{dst} = {dst} * {src}"),
            Self::LoadIndex { dst, src } => write!(f, "{dst} = load.u32 {src}"),
            Self::LoadWord { dst, src } => write!(f, "{dst} = load.u64 {src}"),
            Self::Label(label) => write!(f, "{label}:"),
            Self::Jump(target) => write!(f, "jump {target}"),
            Self::JumpIfBelow { value, limit, target } => write!(f, "jump {target} if {value} < {limit}"),
            Self::Repeat { counter, target } => write!(f, "jump {target} if --{counter} != 0"),
        }
    }
}
