//! Times kernels against each other: in turns, keeping each one's minimum.

use super::effort::Effort;
use super::stopwatch::Stopwatch;
use crate::base::error::Result;
use crate::runtime::compiled::Compiled;

pub(super) struct Contender {
    pub kernel: Box<Compiled>,
    pub seconds_per_column: f64,
    /// Runs in one measurement.
    runs: usize,
}

pub(super) struct Timer {
    pub stopwatch: Box<dyn Stopwatch>,
    rounds: usize,
    /// Long enough for the clock's own cost and resolution not to matter.
    shortest_measurement: f64,
}

/// A kernel this much slower than the fastest is timed again only in the last round.
const HOPELESS: f64 = 1.3;
/// A run this long is steady enough to be timed in fewer rounds.
const LONG_RUN: f64 = 200e-6;
/// Longer code takes up to twice as long right after another kernel, and needs several runs to settle.
const LONG_CODE_BYTES: usize = 32 << 10;
const SETTLING_RUNS: f64 = 8.0;

impl Timer {
    pub fn new(stopwatch: Box<dyn Stopwatch>, effort: Effort) -> Self {
        let (rounds, shortest_measurement) = if effort == Effort::Patient { (15, 30e-6) } else { (7, 6e-6) };
        Self { stopwatch, rounds, shortest_measurement }
    }

    /// Runs a new kernel, and finds how many runs make a measurement.
    pub fn warm_up(&mut self, kernel: Box<Compiled>) -> Result<Contender> {
        let mut seconds = self.stopwatch.time(&kernel, 1)?;
        if seconds < LONG_RUN {
            seconds = self.stopwatch.time(&kernel, 2)? / 2.0;
        }
        let runs = (self.shortest_measurement / seconds.max(5e-9)).ceil() as usize;
        Ok(Contender { kernel, seconds_per_column: f64::INFINITY, runs })
    }

    pub fn race(&mut self, field: &mut [Contender]) {
        for contender in field.iter_mut() {
            contender.seconds_per_column = f64::INFINITY;
        }
        for round in 0..self.rounds {
            let fastest = field.iter().map(|contender| contender.seconds_per_column).fold(f64::INFINITY, f64::min);
            for Contender { kernel, seconds_per_column, runs } in field.iter_mut() {
                let columns = self.stopwatch.columns_for(kernel) as f64;
                let is_long = round > 0 && *seconds_per_column * columns > LONG_RUN;
                let is_hopeless = round >= 2 && *seconds_per_column > HOPELESS * fastest;
                // One disturbance can spoil both early times of some kernels, so all have a last chance.
                let has_had_enough =
                    if is_hopeless { round + 1 < self.rounds } else { is_long && 2 * round > self.rounds };
                if has_had_enough {
                    continue;
                }
                if kernel.code_bytes() > LONG_CODE_BYTES {
                    let affordable_runs = LONG_RUN / (*seconds_per_column * columns);
                    _ = self.stopwatch.time(kernel, affordable_runs.clamp(1.0, SETTLING_RUNS) as usize);
                } else if !is_long {
                    _ = self.stopwatch.time(kernel, 1 + *runs / 4);
                }
                if let Ok(seconds) = self.stopwatch.time(kernel, *runs) {
                    *seconds_per_column = seconds_per_column.min(seconds / *runs as f64 / columns);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::base::scalar::Precision;
    use crate::base::target::Target;
    use crate::kernels::job::Job;
    use crate::kernels::plan::{Kernel, Plan};
    use crate::math::program::{Program, Scaling};
    use crate::matrix::layout::Layout;
    use crate::matrix::operator::Operator;

    /// A plan takes a millisecond for each column of its panel, but ten times that in the first measurements.
    struct BusyAtFirst {
        disturbed: usize,
    }

    impl Stopwatch for BusyAtFirst {
        fn time(&mut self, kernel: &Compiled, _: usize) -> Result<f64> {
            let disturbance = if self.disturbed > 0 { 10.0 } else { 1.0 };
            self.disturbed = self.disturbed.saturating_sub(1);
            Ok(1e-3 * kernel.plan.nc as f64 * disturbance)
        }

        fn columns_for(&self, _: &Compiled) -> usize {
            1
        }

        fn elapsed(&self) -> Duration {
            Duration::ZERO
        }
    }

    #[test]
    fn a_disturbance_that_ends_during_a_round_does_not_choose_the_winner() {
        let a = Operator::from_entries((1, 1), [(0, 0, 1.0)]).unwrap();
        let program = Program::plain(&a, Scaling::new(Precision::F64, 1.0, 0.0).unwrap(), false).unwrap();
        let signature = Layout::packed(8).resolve::<f64>(a.shape()).unwrap();
        let job = Job::new(&program, &signature, Target::Portable);
        for disturbed in 0..8 {
            let mut field = [1, 3].map(|nc| {
                let kernel = Compiled::new(&job, Plan { nc, ..Plan::new(Kernel::Portable) }).unwrap();
                Contender { kernel, seconds_per_column: f64::INFINITY, runs: 1 }
            });
            Timer::new(Box::new(BusyAtFirst { disturbed }), Effort::Measure).race(&mut field);
            assert!(field[0].seconds_per_column < field[1].seconds_per_column, "{disturbed} were disturbed");
        }
    }
}
