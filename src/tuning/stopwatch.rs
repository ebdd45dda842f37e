//! The tuner's only clock. It is passed in, so that tests can script the times.

use std::time::Duration;

use quanta::Clock;

use crate::base::error::Result;
use crate::kernels::job::Job;
use crate::runtime::compiled::Compiled;
use crate::runtime::ring::Ring;
use crate::runtime::sample::Sample;
use crate::runtime::stand_ins::StandIns;
use crate::system::fork::Lazy;

static CLOCK: Lazy<Clock> = Lazy::new(Clock::new);

/// Calibrates the clock that candidates are timed with, and returns its raw count.
///
/// The first call takes about a millisecond, and now and then far longer. It is exported, but not part of the documented
/// API, for the command, which keeps that time out of what it measures, and for the LIBXSMM interface's timer.
pub fn calibrate_clock() -> u64 {
    CLOCK.raw()
}

pub(crate) trait Stopwatch {
    /// The seconds that so many runs of a kernel take together.
    fn time(&mut self, kernel: &Compiled, runs: usize) -> Result<f64>;

    /// The columns that one run of a kernel computes.
    fn columns_for(&self, kernel: &Compiled) -> usize;

    /// The time since it was made, compiling included.
    fn elapsed(&self) -> Duration;
}

/// Makes the stopwatch for a job's candidates.
pub(crate) type MakeStopwatch<'a> = &'a dyn Fn(&Job<'_>) -> Result<Box<dyn Stopwatch>>;

/// Times real runs on a sample of at most `N` operands.
pub(crate) fn on_sample<const N: usize>(job: &Job<'_>) -> Result<Box<dyn Stopwatch>> {
    Ok(Box::new(Real { stand_ins: Sample::<N>::new(job)?, started: CLOCK.raw() }))
}

/// Times real runs on a ring of at most `N` operands.
pub(crate) fn on_ring<const N: usize>(job: &Job<'_>) -> Result<Box<dyn Stopwatch>> {
    let stand_ins = Ring::<N>::new(job)?;
    Ok(Box::new(Real { stand_ins, started: CLOCK.raw() }))
}

struct Real<S> {
    stand_ins: S,
    started: u64,
}

impl<S: StandIns> Stopwatch for Real<S> {
    fn time(&mut self, kernel: &Compiled, runs: usize) -> Result<f64> {
        let start = CLOCK.raw();
        self.stand_ins.run(kernel, runs)?;
        Ok(CLOCK.delta(start, CLOCK.raw()).as_secs_f64())
    }

    fn columns_for(&self, kernel: &Compiled) -> usize {
        self.stand_ins.columns_for(kernel)
    }

    fn elapsed(&self) -> Duration {
        CLOCK.delta(self.started, CLOCK.raw())
    }
}
