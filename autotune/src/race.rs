//! Times several ways of doing a job against each other: in turns, on the same buffers, keeping each one's minimum.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use fsspmdm::{Element, FsSpmdm};

/// Makes a given number of calls on B and C.
pub type Runner<'a, T> = Box<dyn Fn(&[T], &mut [T], usize) -> Result<()> + 'a>;

const ROUNDS: usize = 15;
/// Long enough for the clock's own cost and resolution not to matter.
const SHORTEST_MEASUREMENT: f64 = 50e-6;
/// A call this long needs no warming up, and gets few rounds.
const LONG_CALL: f64 = 20e-3;
const ROUNDS_FOR_LONG_CALLS: usize = 3;

/// The loop is compiled around `call`, so that calls follow each other as they do in a solver.
pub fn runner<'a, T>(call: impl Fn(&[T], &mut [T]) + 'a) -> Runner<'a, T> {
    Box::new(move |b, c, calls| {
        for _ in 0..calls {
            call(b, black_box(&mut *c));
        }
        Ok(())
    })
}

pub fn handle_runner<'a, T: Element>(handle: FsSpmdm<T>) -> Runner<'a, T> {
    Box::new(move |b, c, calls| {
        for _ in 0..calls {
            handle.execute(b, black_box(&mut *c))?;
        }
        Ok(())
    })
}

/// Each runner's seconds for one call.
pub fn race<T>(runners: &[Runner<'_, T>], b: &[T], c: &mut [T]) -> Result<Vec<f64>> {
    let mut best_seconds = vec![f64::INFINITY; runners.len()];
    let mut calls_per_measurement = vec![1; runners.len()];
    for round in 0..ROUNDS {
        for (index, runner) in runners.iter().enumerate() {
            let (best, calls) = (&mut best_seconds[index], &mut calls_per_measurement[index]);
            if *best <= LONG_CALL {
                // Brings this runner's code and data back into the caches.
                runner(b, c, 1 + *calls / 3)?;
            } else if round >= ROUNDS_FOR_LONG_CALLS {
                continue;
            }
            *best = best.min(measure(|calls| runner(b, c, calls), calls)?);
        }
    }
    Ok(best_seconds)
}

/// Doubles `calls` until they take long enough to trust the clock.
fn measure(mut run: impl FnMut(usize) -> Result<()>, calls: &mut usize) -> Result<f64> {
    loop {
        let started = Instant::now();
        run(*calls)?;
        let seconds = started.elapsed().as_secs_f64();
        if seconds >= SHORTEST_MEASUREMENT {
            return Ok(seconds / *calls as f64);
        }
        *calls *= 2;
    }
}
