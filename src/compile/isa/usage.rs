//! What a back end must know about a function before it writes the first byte.

use crate::compile::ir::{Function, Gpr, Inst, Label, Vreg};

#[derive(Clone, Copy, PartialEq, Eq)]
enum LabelState {
    Ahead,
    Placed,
    LoopHead,
}

/// The registers that a function writes, and where its loops start.
pub(super) struct Usage {
    gprs: u16,
    vregs: u32,
    wide_vregs: u32,
    pub sets_mask: bool,
    labels: Vec<LabelState>,
}

impl Usage {
    pub fn of(function: &Function) -> Self {
        let labels = vec![LabelState::Ahead; function.labels as usize];
        let mut usage = Self { gprs: 0, vregs: 0, wide_vregs: 0, sets_mask: false, labels };
        for inst in function.body {
            usage.gprs |= written_gpr(inst).map_or(0, |gpr| 1 << gpr.0);
            match *inst {
                Inst::Load { span, dst, .. }
                | Inst::LoadUpper { span, dst, .. }
                | Inst::Broadcast { span, dst, .. }
                | Inst::Binary { span, dst, .. }
                | Inst::Root { span, dst, .. }
                | Inst::Fma { span, dst, .. } => {
                    usage.vregs |= 1 << dst.0;
                    usage.wide_vregs |= u32::from(span.bytes > 16) << dst.0;
                }
                Inst::Zero { dst } => usage.vregs |= 1 << dst.0,
                Inst::SetMask { .. } => usage.sets_mask = true,
                Inst::Label(label) => usage.labels[label.0 as usize] = LabelState::Placed,
                Inst::Jump(target) | Inst::JumpIfBelow { target, .. } | Inst::Repeat { target, .. } => {
                    usage.note_jump(target)
                }
                _ => {}
            }
        }
        usage
    }

    fn note_jump(&mut self, target: Label) {
        let state = &mut self.labels[target.0 as usize];
        if *state == LabelState::Placed {
            *state = LabelState::LoopHead;
        }
    }

    pub fn writes_gpr(&self, gpr: Gpr) -> bool {
        self.gprs >> gpr.0 & 1 != 0
    }

    pub fn written_gprs(&self) -> impl Iterator<Item = Gpr> {
        members(self.gprs.into()).map(Gpr)
    }

    pub fn written_vregs(&self) -> impl Iterator<Item = Vreg> {
        members(self.vregs).map(Vreg)
    }

    /// The registers that receive more than 16 bytes.
    pub fn wide_vregs(&self) -> impl Iterator<Item = Vreg> {
        members(self.wide_vregs).map(Vreg)
    }

    /// Whether some jump goes back to `label`.
    pub fn is_loop_head(&self, label: Label) -> bool {
        self.labels[label.0 as usize] == LabelState::LoopHead
    }
}

pub(crate) fn written_gpr(inst: &Inst) -> Option<Gpr> {
    match *inst {
        Inst::Set { dst, .. }
        | Inst::Offset { dst, .. }
        | Inst::Scale { dst, .. }
        | Inst::Multiply { dst, .. }
        | Inst::LoadIndex { dst, .. }
        | Inst::LoadWord { dst, .. }
        | Inst::Repeat { counter: dst, .. } => Some(dst),
        _ => None,
    }
}

fn members(set: u32) -> impl Iterator<Item = u8> {
    (0..32).filter(move |bit| set >> bit & 1 != 0)
}
