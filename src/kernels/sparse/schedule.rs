//! Orders the terms of a program's sums so that few values are live and several sums are in flight.
//!
//! Sums that share sources advance together, in bundles. Short sums near B are computed only when a bundle asks for
//! them, and a result with few uses is passed on at once. Both put additions between products.

use smallvec::SmallVec;

use crate::math::program::{Program, Value};

/// The next term of this sum. A row of C with no terms takes one step too.
pub(super) type Step = u32;

/// A value with at most this many uses is passed on as soon as it exists.
const FEW_USES: usize = 3;
/// Sums up to this long are hidden by out-of-order execution.
const SHORT: usize = 3;
const DEEPEST_ON_DEMAND: u8 = 6;

struct Scheduler<'p> {
    program: &'p Program,
    /// The sums that use each value.
    users: Vec<SmallVec<[u32; 4]>>,
    on_demand: Vec<bool>,
    taken: Vec<u32>,
    shared: Vec<u32>,
    just_finished: Vec<Value>,
    steps: Vec<Step>,
}

pub(super) fn schedule(program: &Program, bundle_rows: usize) -> Vec<Step> {
    let mut users = vec![SmallVec::new(); program.values()];
    for (index, sum) in program.sums().enumerate() {
        sum.sources.iter().for_each(|&source| users[source as usize].push(index as u32));
    }
    let mut scheduler = Scheduler {
        program,
        on_demand: on_demand(program, &users),
        users,
        taken: vec![0; program.len()],
        shared: vec![0; program.len()],
        just_finished: Vec::new(),
        steps: Vec::with_capacity(program.coefficients().len()),
    };
    for (index, sum) in program.sums().enumerate() {
        if sum.sources.is_empty() {
            scheduler.steps.extend(sum.row.map(|_| index as Step));
        } else if !scheduler.on_demand[index] && scheduler.next_source(index).is_some() {
            let bundle = scheduler.bundle(index, bundle_rows);
            scheduler.run(bundle);
        }
    }
    scheduler.steps
}

fn on_demand(program: &Program, users: &[SmallVec<[u32; 4]>]) -> Vec<bool> {
    let mut depths = vec![u8::MAX; program.len()];
    for (index, sum) in program.sums().enumerate() {
        if sum.row.is_none() && (1..=SHORT).contains(&sum.sources.len()) {
            let producers = sum.sources.iter().filter_map(|&source| program.producer(source));
            depths[index] = producers.map(|producer| depths[producer].saturating_add(1)).max().unwrap_or(0);
        }
    }
    let mut on_demand = vec![false; program.len()];
    for index in (0..program.len()).rev().filter(|&index| depths[index] < DEEPEST_ON_DEMAND) {
        let users = &users[program.inputs + index];
        on_demand[index] = users.len() > FEW_USES || users.iter().any(|&user| on_demand[user as usize]);
    }
    on_demand
}

impl Scheduler<'_> {
    fn remaining(&self, sum: usize) -> &[Value] {
        &self.program.sum(sum).sources[self.taken[sum] as usize..]
    }

    fn next_source(&self, sum: usize) -> Option<Value> {
        self.remaining(sum).first().copied()
    }

    fn exists(&self, value: Value) -> bool {
        self.program.producer(value).is_none_or(|producer| self.remaining(producer).is_empty())
    }

    fn is_at_hand(&self, value: Value) -> bool {
        self.exists(value) || self.program.producer(value).is_some_and(|producer| self.on_demand[producer])
    }

    fn can_advance(&self, sum: usize) -> bool {
        !self.on_demand[sum] && self.next_source(sum).is_some_and(|source| self.is_at_hand(source))
    }

    /// `seed` and the sums that share most of their next sources with it.
    fn bundle(&mut self, seed: usize, most: usize) -> Vec<usize> {
        let (program, length) = (self.program, self.remaining(seed).len());
        let mut bundle = Vec::new();
        if most > 1 {
            // A sample of a long sum tells as much, and keeps the work linear.
            let sources = &program.sum(seed).sources[self.taken[seed] as usize..];
            for &source in sources.iter().step_by(length.div_ceil(32)) {
                let users = &self.users[source as usize];
                let later = users.partition_point(|&user| user as usize <= seed);
                for &user in users[later..].iter().take(256) {
                    bundle.extend((self.shared[user as usize] == 0).then_some(user as usize));
                    self.shared[user as usize] += 1;
                }
            }
        }
        let mut ranked: Vec<_> = bundle.drain(..).map(|sum| (std::mem::take(&mut self.shared[sum]), sum)).collect();
        let is_like_seed = |shared: u32| 2 * shared as usize > length.min(32);
        ranked.retain(|&(shared, sum)| self.can_advance(sum) && (length > SHORT || is_like_seed(shared)));
        ranked.sort_unstable_by_key(|&(shared, sum)| (std::cmp::Reverse(shared), sum));

        // Even bundles leave no short one, with too few sums in flight, at the end of a block.
        let alike = 1 + ranked.iter().take_while(|ranked| is_like_seed(ranked.0)).count();
        let size = if 2 * alike >= most.min(8) { alike.div_ceil(alike.div_ceil(most)) } else { most };
        bundle.push(seed);
        bundle.extend(ranked.iter().take(size - 1).map(|ranked| ranked.1));
        if length > 2 * SHORT {
            for sum in (seed + 1..program.len()).take(2 * most) {
                if bundle.len() < size && self.can_advance(sum) && !bundle.contains(&sum) {
                    bundle.push(sum);
                }
            }
        }
        bundle
    }

    fn run(&mut self, mut bundle: Vec<usize>) {
        loop {
            bundle.retain(|&sum| self.can_advance(sum));
            // A leading ±1 term costs nothing, and is often out of line with the others.
            let is_free = |&&sum: &&usize| self.taken[sum] == 0 && self.program.sum(sum).coefficients[0].abs() == 1.0;
            let lowest = || bundle.iter().filter_map(|&sum| self.next_source(sum)).min();
            let Some(source) = bundle.iter().find(is_free).and_then(|&sum| self.next_source(sum)).or_else(lowest)
            else {
                return;
            };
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
        self.steps.push(sum as Step);
        self.taken[sum] += 1;
        if self.remaining(sum).is_empty() {
            self.just_finished.push((self.program.inputs + sum) as Value);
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
                    (0..ready).for_each(|_| self.step(user));
                }
            }
        }
        self.just_finished.clear();
    }
}
