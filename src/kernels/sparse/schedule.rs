//! Orders the terms of a product's sums so that few values are live and several sums are in flight.
//!
//! Sums that share sources advance together, in bundles. Short sums near B are computed only when a bundle asks for
//! them, and a result with few uses is passed on at once. Both put additions between products.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::pieces::Piece;
use crate::math::program::{Program, Value};

/// The next term of this sum. An output with no terms takes one step too, as does a function that is no sum.
pub(super) type Step = u32;

/// Steps, in segments: stretches that leave no temporary of their stage half used, and so may be moved or repeated.
#[derive(Default)]
pub(super) struct Schedule {
    pub steps: Vec<Step>,
    segment_ends: Vec<usize>,
}

impl Schedule {
    pub fn end_segment(&mut self) {
        if self.segment_ends.last().copied().unwrap_or(0) < self.steps.len() {
            self.segment_ends.push(self.steps.len());
        }
    }

    pub fn segments(&self) -> impl Iterator<Item = &[Step]> {
        let starts = [0].into_iter().chain(self.segment_ends.iter().copied());
        starts.zip(&self.segment_ends).map(|(start, &end)| &self.steps[start..end])
    }
}

/// A value with at most this many uses is passed on as soon as it exists.
const FEW_USES: usize = 3;
/// Sums up to this long are hidden by out-of-order execution.
const SHORT: usize = 3;
const DEEPEST_ON_DEMAND: u8 = 6;

type Users = SmallVec<u32, 4>;

struct Scheduler<'p> {
    program: &'p Program,
    bundle_rows: usize,
    /// The sums that use each value.
    users: Vec<Users>,
    on_demand: Vec<bool>,
    /// For each sum, how many of its terms have been taken, and how many may be for now.
    taken: Vec<u32>,
    allowed: Vec<u32>,
    /// Scratch space: how many sources each sum shares with the seed of a bundle.
    shared: Vec<u32>,
    just_finished: Vec<Value>,
    /// The uses of finished temporaries that are still to come.
    open_uses: usize,
    schedule: Schedule,
}

/// A whole product, as one segment.
pub(super) fn whole(program: &Program, bundle_rows: usize) -> Schedule {
    let mut scheduler = Scheduler::new(program, bundle_rows);
    scheduler.allowed = program.sums().map(|sum| sum.sources.len() as u32).collect();
    for sum in 0..program.len() {
        scheduler.start_from(sum);
    }
    scheduler.schedule.end_segment();
    scheduler.schedule
}

/// A product, one piece after another, in segments as short as may be.
pub(super) fn in_pieces(program: &Program, bundle_rows: usize, pieces: &[Piece]) -> Schedule {
    let mut scheduler = Scheduler::new(program, bundle_rows);
    for piece in pieces {
        for &(sum, terms) in piece {
            scheduler.allowed[sum] = terms;
        }
        for &(sum, _) in piece {
            scheduler.start_from(sum);
            if scheduler.open_uses == 0 {
                scheduler.schedule.end_segment();
            }
        }
        scheduler.schedule.end_segment();
    }
    scheduler.schedule
}

/// Which sums wait until they are asked for: short ones, near B, that many sums use.
fn on_demand(program: &Program, users: &[Users]) -> Vec<bool> {
    let mut depths = vec![u8::MAX; program.len()];
    for (index, sum) in program.sums().enumerate() {
        if sum.row.is_none() && (1..=SHORT).contains(&sum.sources.len()) {
            let producers = sum.sources.iter().filter_map(|&source| program.producer(source));
            depths[index] = producers.map(|producer| depths[producer].saturating_add(1)).max().unwrap_or(0);
        }
    }
    let mut on_demand = vec![false; program.len()];
    for index in (0..program.len()).rev() {
        if depths[index] < DEEPEST_ON_DEMAND {
            let users = &users[program.inputs + index];
            on_demand[index] = users.len() > FEW_USES || users.iter().any(|&user| on_demand[user as usize]);
        }
    }
    on_demand
}

impl<'p> Scheduler<'p> {
    fn new(program: &'p Program, bundle_rows: usize) -> Self {
        let mut users = vec![Users::new(); program.values()];
        for (index, sum) in program.sums().enumerate() {
            for &source in sum.sources {
                users[source as usize].push(index as u32);
            }
        }
        Self {
            program,
            bundle_rows,
            on_demand: on_demand(program, &users),
            users,
            taken: vec![0; program.len()],
            allowed: vec![0; program.len()],
            shared: vec![0; program.len()],
            just_finished: Vec::new(),
            open_uses: 0,
            schedule: Schedule { steps: Vec::with_capacity(program.coefficients().len()), segment_ends: Vec::new() },
        }
    }

    /// Takes what is left of a sum, with a bundle of others.
    fn start_from(&mut self, seed: usize) {
        let sum = self.program.sum(seed);
        if sum.sources.is_empty() && sum.row.is_some() {
            self.schedule.steps.push(seed as Step);
        } else if !self.on_demand[seed] && self.next_source(seed).is_some() {
            let bundle = self.bundle(seed);
            self.run(bundle);
        }
    }

    fn remaining(&self, sum: usize) -> &'p [Value] {
        &self.program.sum(sum).sources[self.taken[sum] as usize..self.allowed[sum] as usize]
    }

    fn next_source(&self, sum: usize) -> Option<Value> {
        self.remaining(sum).first().copied()
    }

    /// Only an output is ever allowed some of its terms, so a temporary with none left is finished.
    fn exists(&self, value: Value) -> bool {
        self.program.producer(value).is_none_or(|producer| self.remaining(producer).is_empty())
    }

    fn is_at_hand(&self, value: Value) -> bool {
        self.exists(value) || self.program.producer(value).is_some_and(|producer| self.on_demand[producer])
    }

    fn can_advance(&self, sum: usize) -> bool {
        !self.on_demand[sum] && self.next_source(sum).is_some_and(|source| self.is_at_hand(source))
    }

    /// The later sums that have sources in common with what is left of `seed`, each with how many.
    fn neighbours(&mut self, seed: usize) -> Vec<(u32, usize)> {
        let (sources, mut found) = (self.remaining(seed), Vec::new());
        // A sample of a long sum tells as much, and keeps the work linear.
        for &source in sources.iter().step_by(sources.len().div_ceil(32)) {
            let users = &self.users[source as usize];
            let later = users.partition_point(|&user| user as usize <= seed);
            for &user in users[later..].iter().take(256) {
                if self.shared[user as usize] == 0 {
                    found.push(user as usize);
                }
                self.shared[user as usize] += 1;
            }
        }
        found.into_iter().map(|sum| (std::mem::take(&mut self.shared[sum]), sum)).collect()
    }

    /// `seed` and the sums that share most of their next sources with it.
    fn bundle(&mut self, seed: usize) -> Vec<usize> {
        let (most, length) = (self.bundle_rows, self.remaining(seed).len());
        let mut ranked = if most > 1 { self.neighbours(seed) } else { Vec::new() };
        let is_like_seed = |shared: u32| 2 * shared as usize > length.min(32);
        ranked.retain(|&(shared, sum)| self.can_advance(sum) && (length > SHORT || is_like_seed(shared)));
        ranked.sort_unstable_by_key(|&(shared, sum)| (Reverse(shared), sum));

        // Even bundles leave no short one, with too few sums in flight, at the end of a block.
        let alike = 1 + ranked.iter().take_while(|ranked| is_like_seed(ranked.0)).count();
        let size = if 2 * alike >= most.min(8) { alike.div_ceil(alike.div_ceil(most)) } else { most };
        let mut bundle = vec![seed];
        bundle.extend(ranked.iter().take(size - 1).map(|ranked| ranked.1));
        // Long sums need company to hide their latency, even if it shares nothing with them.
        if length > 2 * SHORT {
            for sum in (seed + 1..self.program.len()).take(2 * most) {
                if bundle.len() < size && self.can_advance(sum) && !bundle.contains(&sum) {
                    bundle.push(sum);
                }
            }
        }
        bundle
    }

    /// Takes one source after another into all sums of the bundle that want it next.
    fn run(&mut self, mut bundle: Vec<usize>) {
        loop {
            bundle.retain(|&sum| self.can_advance(sum));
            // A leading ±1 term costs nothing, and is often out of line with the others.
            let is_free = |sum: usize| self.taken[sum] == 0 && self.program.sum(sum).coefficients[0].abs() == 1.0;
            let source = match bundle.iter().find(|&&sum| is_free(sum)) {
                Some(&sum) => self.next_source(sum),
                None => bundle.iter().filter_map(|&sum| self.next_source(sum)).min(),
            };
            let Some(source) = source else { return };
            self.demand(source);
            for &sum in &bundle {
                if self.next_source(sum) == Some(source) {
                    self.step(sum);
                }
            }
            self.pass_on();
        }
    }

    fn demand(&mut self, value: Value) {
        let Some(sum) = self.program.producer(value) else { return };
        while let Some(source) = self.next_source(sum) {
            self.demand(source);
            self.step(sum);
        }
    }

    fn step(&mut self, sum: usize) {
        let sources = self.remaining(sum);
        self.schedule.steps.push(sum as Step);
        self.taken[sum] += 1;
        if self.program.producer(sources[0]).is_some() {
            // An empty temporary is never finished, and its uses are not counted.
            self.open_uses = self.open_uses.saturating_sub(1);
        }
        if sources.len() == 1 {
            let value = self.program.inputs + sum;
            self.open_uses += self.users[value].len();
            self.just_finished.push(value as Value);
        }
    }

    /// Advances the users of new values that have few of them, so that those values die young.
    fn pass_on(&mut self) {
        let mut next = 0;
        while let Some(&value) = self.just_finished.get(next) {
            next += 1;
            if self.users[value as usize].len() > FEW_USES {
                continue;
            }
            for user in self.users[value as usize].clone().into_iter().map(|user| user as usize) {
                let remaining = self.remaining(user);
                let ready = remaining.iter().take(4 * SHORT).take_while(|&&source| self.exists(source)).count();
                let is_worth_starting = self.taken[user] > 0 || ready > 1 || ready == remaining.len();
                if is_worth_starting && remaining[..ready].contains(&value) {
                    for _ in 0..ready {
                        self.step(user);
                    }
                }
            }
        }
        self.just_finished.clear();
    }
}
