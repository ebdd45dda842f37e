//! One fused kernel at one N: creates it, checks it against the interpreter, and races its candidates.

use std::hint::black_box;

use anyhow::Result;
use fsspmdm::fused::{Fused, FusedBuilder, Graph, Parameter, Parameters};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{Outcome, Scalar};

use super::measure::Bench;
use crate::memory::{self, Room};
use crate::panel::Panel;
use crate::race::{Runner, race};
use crate::report::{Entrant, FusedCase, Role};

/// A call has this much data unless `--blocks` says otherwise, as the library assumes too.
const USUAL_BYTES: u128 = 4 << 20;

/// The data of a call: one panel holds all the arguments, each a batch of blocks, and another all the results.
struct Call<'a, T> {
    parameters: &'a Parameters,
    n: usize,
    blocks: usize,
    numbers: Vec<T>,
}

impl<T: Scalar> Bench<'_, T> {
    pub fn measure_fused(&self, graph: &Graph, n: usize, blocks: Option<usize>) -> Result<FusedCase> {
        let parameters = &graph.parameters();
        let (rows_read, rows_written) = (rows(&parameters.arguments), rows(&parameters.results));
        let block_bytes = Panel::<T>::bytes(rows_read + rows_written, n);
        let mut builder = self.product.fused_builder::<T>(graph, n)?.effort(self.effort);
        if let Some(blocks) = blocks {
            builder = builder.blocks(blocks);
        }
        let blocks = blocks.unwrap_or((USUAL_BYTES / block_bytes).max(1) as usize);
        // The check keeps copies of a few blocks.
        let bytes = block_bytes.saturating_mul(blocks as u128 + 5).saturating_add(memory::FOR_FUSED_CREATE);
        Room::now().claim(bytes, &format!("{blocks} block(s) with N = {n}"))?;
        let kernel = match self.wisdom {
            Some(wisdom) => builder.clone().wisdom(wisdom).create()?,
            None => builder.clone().create()?,
        };
        let report = kernel.report().clone();

        let numbers = (0..parameters.numbers.len()).map(|index| T::from_f64(1.0 / (index + 3) as f64)).collect();
        let call = &Call { parameters, n, blocks, numbers };
        let (mut read, mut written) =
            (Panel::random(rows_read * blocks, n, 1)?, Panel::random(rows_written * blocks, n, 2)?);
        // Values of both signs reach both sides of a choice, and positive ones keep roots from being NaN.
        let mut wrong_entries = call.count_wrong(&builder, &kernel, &read, &mut written)?;
        let mut random = fastrand::Rng::with_seed(3);
        for panel in [&mut read, &mut written] {
            panel.fill_with(|| T::from_f64(0.5 + random.f64()));
        }
        wrong_entries += call.count_wrong(&builder, &kernel, &read, &mut written)?;

        let (mut entrants, mut runners) = (Vec::new(), Vec::new());
        let mut enter = |role, label: String, kernel: Result<Fused<T>, String>| {
            // The race fills the time in.
            let seconds = kernel.as_ref().map(|_| f64::NAN).map_err(String::clone);
            entrants.push(Entrant { role, label, seconds });
            runners.extend(kernel.map(|kernel| call.runner(kernel)));
        };
        enter(Role::Kept, report.plan.to_string(), Ok(kernel));
        // Create has freed the candidates that lost. Built again, they stay out of the user's wisdom.
        let discarded = Wisdom::new();
        for candidate in report.candidates.iter().filter(|candidate| candidate.plan != report.plan) {
            let kernel = match &candidate.outcome {
                Outcome::NotBuilt(why) => Err(why.clone()),
                _ => builder.clone().wisdom(&discarded).plan(candidate.plan).create().map_err(|why| why.to_string()),
            };
            enter(Role::Candidate, candidate.plan.to_string(), kernel);
        }
        let times = race(&runners, &read, &mut written)?;
        for (entrant, seconds) in entrants.iter_mut().filter(|entrant| entrant.seconds.is_ok()).zip(times) {
            entrant.seconds = Ok(seconds);
        }
        Ok(FusedCase { report, blocks, wrong_entries, entrants })
    }
}

fn rows(matrices: &[Parameter]) -> usize {
    matrices.iter().map(|matrix| matrix.rows).sum()
}

impl<'a, T: Scalar> Call<'a, T> {
    fn arguments<'p>(&self, mut panel: &'p [T]) -> Vec<&'p [T]> {
        let lengths = self.parameters.arguments.iter().map(|matrix| matrix.rows * self.n * self.blocks);
        lengths.map(|length| panel.split_off(..length).expect("the panel holds every argument")).collect()
    }

    fn results<'p>(&self, mut panel: &'p mut [T]) -> Vec<&'p mut [T]> {
        let lengths = self.parameters.results.iter().map(|matrix| matrix.rows * self.n * self.blocks);
        lengths.map(|length| panel.split_off_mut(..length).expect("the panel holds every result")).collect()
    }

    fn block<'p>(&self, batch: &'p [T], block: usize) -> &'p [T] {
        let length = batch.len() / self.blocks;
        &batch[block * length..][..length]
    }

    /// Runs the kernel once, and counts the entries of the first and the last block that are not the interpreter's.
    fn count_wrong(
        &self,
        builder: &FusedBuilder<'_, T>,
        kernel: &Fused<T>,
        read: &[T],
        written: &mut [T],
    ) -> Result<usize> {
        let (arguments, mut results) = (self.arguments(read), self.results(written));
        let mut expected = Vec::new();
        for block in [0, self.blocks - 1].into_iter().take(self.blocks) {
            let inputs: Vec<_> = arguments.iter().map(|batch| self.block(batch, block)).collect();
            let mut outputs: Vec<_> = results.iter().map(|batch| self.block(batch, block).to_vec()).collect();
            let mut slices: Vec<_> = outputs.iter_mut().map(Vec::as_mut_slice).collect();
            builder.interpret(self.n, &inputs, &self.numbers, &mut slices)?;
            expected.push((block, outputs));
        }
        kernel.execute(&arguments, &self.numbers, &mut results)?;
        let mut wrong = 0;
        for (block, outputs) in expected {
            for (output, batch) in outputs.iter().zip(&results) {
                wrong += count_different(output, self.block(batch, block));
            }
        }
        Ok(wrong)
    }

    fn runner(&'a self, kernel: Fused<T>) -> Runner<'a, T> {
        Box::new(move |read, written, calls| {
            let (arguments, mut results) = (self.arguments(read), self.results(written));
            for _ in 0..calls {
                kernel.execute(&arguments, &self.numbers, black_box(&mut results))?;
            }
            Ok(())
        })
    }
}

/// Bit for bit, except that all NaNs are alike.
fn count_different<T: Scalar>(expected: &[T], found: &[T]) -> usize {
    let differ = |a: f64, b: f64| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
    expected.iter().zip(found).filter(|&(&a, &b)| differ(a.into(), b.into())).count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_nans_may_differ_in_their_bits() {
        let (expected, found) = ([1.0, 0.0, f64::NAN, 2.0, 3.0], [1.0f64.next_up(), -0.0, -f64::NAN, f64::NAN, 3.0]);
        assert_eq!(super::count_different(&expected, &found), 3);
    }
}
