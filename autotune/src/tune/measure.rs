//! One operator at one N: creates a handle, checks it, and races it against everything that it is compared with.

use anyhow::{Result, anyhow, bail, ensure};
use fsspmdm::wisdom::Wisdom;
use fsspmdm::{
    Builder, Complex, Effort, Element, FsSpmdm, Kernel, Operator, Outcome, Plan, Report, Scalar, Summation, Target,
};

use super::ceilings;
use super::rival::Rival;
use crate::check::Inputs;
use crate::memory::{self, Room};
use crate::options::{Product, Scaling};
use crate::panel::Panel;
use crate::race::{Runner, handle_runner, race, runner};
use crate::report::{Case, Entrant, Role};

/// The kernels that every chart shows, with and without algebra.
const STANDARD_KERNELS: [(&str, Kernel, Option<usize>); 3] =
    [("sparse 1x", Kernel::Sparse, Some(1)), ("sparse 2x", Kernel::Sparse, Some(2)), ("dense", Kernel::Dense, None)];

/// What is the same for every operator.
pub struct Bench<'a, T> {
    pub product: &'a Product,
    pub scaling: Scaling<Complex<T>>,
    pub effort: Effort,
    pub rival: Option<&'a Rival>,
    pub wisdom: Option<&'a Wisdom>,
}

/// The entrants of one race, and a runner for each that was built.
struct Field<'a, T> {
    entrants: Vec<Entrant>,
    runners: Vec<Runner<'a, T>>,
    room: Room,
    handle_bytes: u128,
}

impl<Real: Scalar> Bench<'_, Real> {
    pub fn measure(&self, a: &Operator, n: usize) -> Result<Case> {
        if self.product.is_complex(a) { self.measure_as::<Complex<Real>>(a, n) } else { self.measure_as::<Real>(a, n) }
    }

    fn measure_as<T: Element>(&self, a: &Operator, n: usize) -> Result<Case> {
        let scaling = self.scaling.converted::<T>();
        let (m, k) = a.shape();
        let rows_read = if scaling.beta == T::default() { 0 } else { m };
        let mut room = Room::now();
        let bytes = memory::for_create(a) + Panel::<T>::bytes(k + m + rows_read, n);
        room.claim(bytes, &format!("a {m}×{k} operator with N = {n}"))?;
        let builder = self.product.builder(a, n, scaling).effort(self.effort);
        let handle = match self.wisdom {
            Some(wisdom) => builder.clone().wisdom(wisdom).create()?,
            None => builder.clone().create()?,
        };
        let report = handle.report().clone();
        // The kernels that are built only for comparison stay out of the user's wisdom, FSSPMDM_WISDOM included.
        let discarded = Wisdom::new();
        let builder = builder.wisdom(&discarded);

        let (b, old_c, mut c) = (Panel::random(k, n, 1)?, Panel::random(rows_read, n, 2)?, Panel::zeros(m, n)?);
        let inputs = Inputs { a, scaling, n, b: &b, c: &old_c, is_random: true, is_plain: self.product.plain };
        // With beta = 0, an entry that is left unwritten then shows.
        let unwritten = T::from_complex(Complex::new(1e30, 1e30));
        let reset = |c: &mut [T]| if rows_read == 0 { c.fill(unwritten) } else { c.copy_from_slice(&old_c) };
        reset(&mut c);
        handle.execute(&b[..], &mut c[..])?;
        let verdict = inputs.check(&c);

        let mut field = Field { entrants: Vec::new(), runners: Vec::new(), room, handle_bytes: memory::for_handle(a) };
        field.enter_by_plan(Role::Kept, handle);
        let mut rival_create_seconds = None;
        if let Some(rival) = self.rival {
            let mut checked_runner = || {
                let handle = rival.create(a, n, scaling, &mut field.room)?;
                reset(&mut c);
                handle.execute(&b, &mut c);
                let verdict = Inputs { is_plain: false, ..inputs }.check(&c);
                ensure!(verdict.holds(), "its result is wrong: {verdict}");
                rival_create_seconds = Some(handle.create_seconds);
                Ok(runner(move |b, c| handle.execute(b, c)))
            };
            let runner = checked_runner();
            field.enter(Role::Rival, rival.name.clone(), runner);
        }
        field.enter_baselines(&builder, report.target);
        field.enter_candidates(&builder, &report);

        // The ceilings run in the same race, so that they see the same clock speed, neighbours and caches.
        let Field { mut entrants, mut runners, .. } = field;
        let target = if report.target == Target::Portable { Target::detect() } else { report.target };
        let traffic_index = runners.len();
        runners.push(ceilings::traffic(target));
        let mut peak_operations = None;
        if let Some((multiply_adds, operations)) = ceilings::multiply_adds(target) {
            runners.push(multiply_adds);
            peak_operations = Some(operations as f64);
        }
        let times = race(&runners, &b, &mut c)?;

        let untimed = entrants.iter_mut().filter(|entrant| entrant.seconds.is_ok());
        for (entrant, &seconds) in untimed.zip(&times) {
            entrant.seconds = Ok(seconds);
        }
        let working_set = Panel::<T>::bytes(k + m, n) as f64;
        let bandwidth = working_set / times[traffic_index];
        let peak = peak_operations.map(|operations| operations / times[traffic_index + 1]);
        let traffic = Panel::<T>::bytes(used_columns(a) + m, n) as f64;
        Ok(Case { report, verdict, entrants, rival_create_seconds, peak, bandwidth, working_set, traffic })
    }
}

impl<'a, T: Element> Field<'a, T> {
    fn enter(&mut self, role: Role, label: String, runner: Result<Runner<'a, T>>) {
        let seconds = match runner {
            Ok(runner) => {
                self.runners.push(runner);
                // The race fills this in.
                Ok(f64::NAN)
            }
            Err(why) => Err(format!("{why:#}")),
        };
        self.entrants.push(Entrant { role, label, seconds });
    }

    fn enter_handle(&mut self, role: Role, label: &str, handle: Result<FsSpmdm<T>>) {
        self.enter(role, label.into(), handle.map(handle_runner));
    }

    fn enter_by_plan(&mut self, role: Role, handle: FsSpmdm<T>) {
        self.enter_handle(role, &handle.report().plan.to_string(), Ok(handle));
    }

    fn create(&mut self, builder: Builder<'_, T>) -> Result<FsSpmdm<T>> {
        self.room.claim(self.handle_bytes, "one more kernel")?;
        Ok(builder.create()?)
    }

    /// The best plan of one kind, or why there is none.
    fn create_only(&mut self, builder: &Builder<'_, T>, kernel: Kernel, nr: Option<usize>) -> Result<FsSpmdm<T>> {
        let handle = self.create(builder.clone().only(kernel, nr))?;
        let report = handle.report();
        if report.plan.kernel == kernel {
            return Ok(handle);
        }
        if let Some(candidate) = report.candidates.iter().find(|candidate| is_kind(candidate.plan, kernel, nr))
            && let Outcome::NotBuilt(why) = &candidate.outcome
        {
            bail!("{why}");
        }
        bail!("no code is generated on the {} target", report.target)
    }

    fn enter_baselines(&mut self, builder: &Builder<'_, T>, target: Target) {
        let plain = builder.clone().summation(Summation::Plain).target(target);
        for (name, kernel, nr) in STANDARD_KERNELS {
            let handle = self.create_only(&plain, kernel, nr);
            self.enter_handle(Role::Plain, &format!("plain {name}"), handle);
        }
        let portable = self.create(plain.target(Target::Portable));
        self.enter_handle(Role::Portable, "plain portable", portable);
    }

    /// Create has freed the candidates that lost, and timed them in several heats, so they are built again.
    fn enter_candidates(&mut self, builder: &Builder<'_, T>, report: &Report) {
        for candidate in report.candidates.iter().filter(|candidate| candidate.plan != report.plan) {
            let handle = match &candidate.outcome {
                Outcome::NotBuilt(why) => Err(anyhow!("{why}")),
                _ => self.create(builder.clone().plan(candidate.plan)),
            };
            self.enter_handle(Role::Candidate, &candidate.plan.to_string(), handle);
        }
        for (name, kernel, nr) in STANDARD_KERNELS {
            if !report.candidates.iter().any(|candidate| is_kind(candidate.plan, kernel, nr)) {
                let handle = self.create_only(&builder.clone().effort(Effort::Estimate), kernel, nr);
                match handle {
                    Ok(handle) => self.enter_by_plan(Role::Candidate, handle),
                    Err(why) => self.enter(Role::Candidate, name.into(), Err(why)),
                }
            }
        }
    }
}

fn is_kind(plan: Plan, kernel: Kernel, nr: Option<usize>) -> bool {
    plan.kernel == kernel && nr.is_none_or(|nr| nr == plan.nr)
}

/// The rows of B that a product has to read.
fn used_columns(a: &Operator) -> usize {
    let mut is_used = vec![false; a.shape().1];
    for (_, column, value) in a.entries() {
        if value != Complex::ZERO {
            is_used[column] = true;
        }
    }
    is_used.into_iter().filter(|&is_used| is_used).count()
}
