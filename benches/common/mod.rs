//! Times contenders against each other.

use std::time::Instant;

/// Seconds for one call of each contender: the lower quartile of nine rounds, in which they take turns.
pub fn race(contenders: &mut [&mut dyn FnMut()]) -> Vec<f64> {
    const ROUNDS: usize = 9;
    const SHORTEST_TURN: f64 = 1e-3;
    let time = |contender: &mut dyn FnMut(), calls: usize| {
        let start = Instant::now();
        (0..calls).for_each(|_| contender());
        start.elapsed().as_secs_f64() / calls as f64
    };
    let calls_in_turn = |contender: &mut &mut dyn FnMut()| {
        contender();
        (0..).map(|power| 1 << power).find(|&calls| time(contender, calls) * calls as f64 >= SHORTEST_TURN).unwrap_or(1)
    };
    let calls: Vec<usize> = contenders.iter_mut().map(calls_in_turn).collect();
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..ROUNDS {
        for index in (0..contenders.len()).map(|turn| (turn + round) % times.len()).collect::<Vec<_>>() {
            times[index].push(time(contenders[index], calls[index]));
        }
    }
    times.into_iter().map(|mut times| *times.select_nth_unstable_by(ROUNDS / 4, f64::total_cmp).1).collect()
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
