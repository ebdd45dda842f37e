//! Times kernels against each other: in turns, keeping each one's minimum.

use std::time::Duration;

use quanta::Clock;

use super::Effort;
use crate::error::Result;
use crate::exec::{Compiled, Sample};
use crate::fork::Lazy;

static CLOCK: Lazy<Clock> = Lazy::new(Clock::new);

/// Calibrates the clock that candidates are timed with, and returns its raw count.
///
/// The first call takes about a millisecond, and now and then far longer. Make it at start-up to keep that time out
/// of the first create.
///
/// ```
/// let start = fsspmdm::calibrate_clock();
/// assert!(fsspmdm::calibrate_clock() >= start);
/// ```
pub fn calibrate_clock() -> u64 {
    CLOCK.raw()
}

pub(super) struct Contender {
    pub kernel: Compiled,
    pub seconds_per_column: f64,
    /// Calls in one measurement.
    repeats: usize,
}

pub(super) struct Timer {
    sample: Sample,
    started: u64,
    rounds: usize,
    /// Long enough for the clock's own cost and resolution not to matter.
    shortest_measurement: f64,
}

/// A kernel this much slower than the fastest is not timed again.
const HOPELESS: f64 = 1.3;
/// A call this long does not need the caches and predictors warmed for it.
const LONG_CALL: f64 = 200e-6;

impl Timer {
    pub fn new(sample: Sample, effort: Effort) -> Self {
        let (rounds, shortest_measurement) = if effort == Effort::Patient { (15, 30e-6) } else { (7, 6e-6) };
        Self { sample, started: CLOCK.raw(), rounds, shortest_measurement }
    }

    pub fn elapsed(&self) -> Duration {
        CLOCK.delta(self.started, CLOCK.raw())
    }

    fn seconds_per_call(&mut self, kernel: &Compiled, repeats: usize) -> Result<f64> {
        let start = CLOCK.raw();
        self.sample.run(kernel, repeats)?;
        Ok(CLOCK.delta(start, CLOCK.raw()).as_secs_f64() / repeats as f64)
    }

    /// Runs a new kernel, and finds how many calls make a measurement.
    pub fn warm_up(&mut self, kernel: Compiled) -> Result<Contender> {
        let mut seconds = self.seconds_per_call(&kernel, 1)?;
        if seconds < LONG_CALL {
            seconds = self.seconds_per_call(&kernel, 2)?;
        }
        let repeats = (self.shortest_measurement / seconds.max(5e-9)).ceil() as usize;
        Ok(Contender { kernel, seconds_per_column: f64::INFINITY, repeats })
    }

    pub fn race(&mut self, field: &mut [Contender]) {
        field.iter_mut().for_each(|contender| contender.seconds_per_column = f64::INFINITY);
        for round in 0..self.rounds {
            let fastest = field.iter().map(|contender| contender.seconds_per_column).fold(f64::INFINITY, f64::min);
            for Contender { kernel, seconds_per_column, repeats } in field.iter_mut() {
                let columns = self.sample.columns_for(kernel) as f64;
                let is_long = round > 0 && *seconds_per_column * columns > LONG_CALL;
                if round >= 2 && *seconds_per_column > HOPELESS * fastest || is_long && 2 * round > self.rounds {
                    continue;
                }
                let warmed = self.sample.run(kernel, if is_long { 0 } else { 1 + *repeats / 4 });
                if let Ok(seconds) = warmed.and_then(|()| self.seconds_per_call(kernel, *repeats)) {
                    *seconds_per_column = seconds_per_column.min(seconds / columns);
                }
            }
        }
    }
}
