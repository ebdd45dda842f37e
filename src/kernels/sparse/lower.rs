//! Takes a program through the steps of lowering, to one function for one range of columns.

use std::ops::Range;

use bumpalo::Bump;

use super::body::Needs;
use super::loops::{Loops, Table};
use super::ops::{Matrix, Selection};
use super::places::Setting;
use super::prefetch::NextPanel;
use super::sections::{Section, sections};
use super::shifts::Shifts;
use super::{repeats, row_prefetch, schedule, select, stages, updates};
use crate::base::error::{Error, Result};
use crate::compile::constants::Constants;
use crate::compile::emitter::Emitter;
use crate::compile::ir::{Function, Machine};
use crate::compile::panel::{self, Geometry};
use crate::compile::staging::{LARGEST_OFFSET, Staging, Stride};
use crate::compile::strips::Columns;
use crate::compile::verify::{Content, Linear, Region};
use crate::kernels::job::Job;
use crate::kernels::plan::{Plan, Prefetch};
use crate::math::program::Program;
use crate::matrix::signature::{Role, Signature};
use crate::system::room::ensure_room;

/// Whole-vector constants save an instruction each, which pays until they crowd the second-level cache.
const MOST_REPLICATED: usize = 2048;
/// The most operations in one turn of a repeat, over all vectors of a strip. More would not stay decoded.
const LONGEST_TURN: usize = 3500;

pub(super) fn lower<'a>(
    arena: &'a Bump,
    job: &Job<'_>,
    plan: &Plan,
    staging: &Staging,
    columns: Columns,
) -> Result<(Function<'a>, Needs)> {
    let (program, signature, core) = (job.program, job.signature, job.core()?);
    let (machine, precision, vector_bytes) = (core.machine, program.precision, plan.vector_bytes(&core.machine));
    let (geometry, strips) = (geometry(job, staging, columns), job.vectors(plan)?.strips(columns, plan.nr));
    let vectors: usize = strips.iter().map(|strip| strip.vectors.len()).sum();
    ensure_room(
        "generating code",
        768 * (program.coefficients().len() + program.len()) * vectors + 64 * program.inputs,
    )?;

    let selection = operations(job, plan, &machine);
    let repeats =
        if plan.repeat == 0 { Vec::new() } else { repeats::find(&selection, plan.repeat, LONGEST_TURN / plan.nr) };
    let factors_per_register =
        if machine.lane_operands { usize::from(machine.vector_bytes) / precision.bytes() } else { 1 };
    let (mut sections, carried_rows) = sections(&selection, plan.section, &repeats, factors_per_register as u32);
    let next_strides = row_prefetch::strides(signature, staging.panels.columns);
    let has_column_loops =
        !matches!((columns, &strips[..]), (Columns::Fixed(all), [only]) if all == only.whole_columns);
    let is_one_strip = !has_column_loops && staging.panels.columns == signature.columns();
    let prefetches_along_rows = plan.prefetch == Prefetch::Ahead && !(signature.is_graph() && is_one_strip);
    if signature.is_graph() && plan.prefetch != Prefetch::None && !prefetches_along_rows {
        row_prefetch::add(&mut sections, signature, &next_strides, plan);
    }

    // An odd number of rows keeps neighbouring vectors in different cache sets.
    let carried_step = if carried_rows == 0 { 0 } else { (carried_rows as usize | 1) * vector_bytes };
    let carried_vectors = match columns {
        Columns::Fixed(columns) => job.vectors(plan)?.cover(columns * precision.bytes()).len(),
        Columns::UpTo(most) => most * precision.bytes() / vector_bytes + 2 * plan.nr + 8,
    };
    let buffer_bytes = carried_step * carried_vectors;
    if buffer_bytes > LARGEST_OFFSET {
        return Err(Error::InvalidPlan("its sections pass too many values on for panels this wide".into()));
    }
    let panel_bytes = (program.inputs + program.outputs) * columns.most() * precision.bytes();
    let setting = Setting {
        core,
        precision,
        plan,
        signature,
        geometry: &geometry,
        replicas: replicas(&selection, plan, &machine, precision.bytes()),
        staging,
        carried_step,
        next_strides,
        is_next_near: plan.cache == 1 || plan.cache == 0 && panel_bytes <= core.caches.near_bytes(),
        prefetches_along_rows,
        has_column_loops,
    };
    let mut constants =
        Constants::with_capacity(precision, setting.replicas * selection.constants.len(), program.variable)?;
    for &(value, term) in &selection.constants {
        for _ in 0..setting.replicas {
            constants.push(value, term);
        }
    }
    let (tables, fields) = add_tables(&sections, &setting, &mut constants);

    let out = Emitter::new(
        arena,
        machine,
        precision,
        3 * plan.nr * sections.iter().map(|section| section.ops.len()).sum::<usize>() + 64,
    );
    let next_panel = if signature.is_graph() { None } else { NextPanel::new(program, plan, &geometry, core.caches) };
    let mut loops = Loops::new(out, &setting, &strips, next_panel);
    loops.run(&sections, &tables);
    if loops.frame_bytes > Function::MAX_FRAME_BYTES as usize {
        return Err(Error::InvalidPlan("it would spill more than the stack limit allows; use sections".into()));
    }
    let constants_region = Region { fields, ..Region::flat(Linear::of(constants.bytes())) };
    let contract =
        geometry.contract(signature, precision, constants_region, (buffer_bytes / vector_bytes, vector_bytes));
    let function = loops.out.finish(loops.frame_bytes as u32, contract)?;
    Ok((function, Needs { constants, buffer_bytes, reads_panel: loops.reads_panel || signature.is_graph() }))
}

/// A stride that puts rows out of a displacement's reach is taken from the call instead.
fn geometry(job: &Job<'_>, staging: &Staging, columns: Columns) -> Geometry {
    let mut strides = Vec::new();
    for (index, operand) in job.signature.operands.iter().enumerate() {
        strides.push(match staging.stride(index) {
            Stride::Fixed(bytes) if bytes.saturating_mul(operand.storage.rows) > LARGEST_OFFSET => Stride::Any,
            stride => stride,
        });
    }
    Geometry { columns, strides }
}

fn scheduled(program: &Program, signature: &Signature, plan: &Plan) -> schedule::Schedule {
    if signature.is_graph() { stages::schedule(program, plan) } else { schedule::whole(program, plan.mr) }
}

/// For each step of a sparse kernel, the sum that takes its next term.
pub(crate) fn steps_in_order(program: &Program, signature: &Signature, plan: &Plan) -> Vec<u32> {
    scheduled(program, signature, plan).steps
}

fn operations(job: &Job<'_>, plan: &Plan, machine: &Machine) -> Selection {
    let (program, signature) = (job.program, job.signature);
    let schedule = scheduled(program, signature, plan);
    let mut selection = select::select(program, signature, &schedule, machine, plan.fused_additions);
    if signature.operands.iter().any(|operand| operand.role == Role::Update) {
        updates::hold_overwritten_inputs(&mut selection, program.inputs);
    }
    selection
}

fn replicas(selection: &Selection, plan: &Plan, machine: &Machine, element_bytes: usize) -> usize {
    let folds_constants = machine.memory_operands && !machine.broadcast_operands && plan.nr == 1;
    if folds_constants && selection.constants.len() <= MOST_REPLICATED {
        plan.vector_bytes(machine) / element_bytes
    } else {
        1
    }
}

/// Puts each section's shifts after the constants, as byte offsets. Returns where, and what the proof may take them for.
fn add_tables(
    sections: &[Section],
    setting: &Setting<'_>,
    constants: &mut Constants,
) -> (Vec<Table>, Vec<(Range<usize>, Content)>) {
    let (mut offsets, mut tables, mut fields) = (Vec::new(), Vec::new(), Vec::new());
    let first_byte = constants.bytes();
    let byte = |entry: usize| first_byte + entry * size_of::<u32>();
    for section in sections {
        let (shifts, start) = (Shifts::of(section), byte(offsets.len()));
        for shift in &shifts.all {
            // A graph's strides are all fixed. With any other, the proof would fail.
            let Stride::Fixed(stride) = setting.stride(shift.matrix) else { continue };
            let (first, last_row) = (offsets.len(), shift.rows.iter().copied().max().unwrap_or(0).into());
            offsets.extend(shift.rows.iter().map(|&row| row * stride as u32));
            let content = match shift.matrix {
                Matrix::Operand(operand) => Content::RowOffset(panel::operand_region(operand.into()), last_row),
                Matrix::Carried => Content::RowOffset(panel::BUFFER_REGION, last_row),
                Matrix::Next(_) | Matrix::Ahead(_) => Content::Unknown,
            };
            fields.push((byte(first)..byte(offsets.len()), content));
        }
        tables.push(Table { shifts, start });
    }
    constants.append_offsets(&offsets);
    (tables, fields)
}
