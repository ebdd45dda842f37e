//! Integers that are known only in terms of others, and what can be proved about them.

use smallvec::SmallVec;

/// Stands for an integer from 0 to the most that its [`Knowledge`] allows.
type Symbol = usize;

/// A constant plus multiples of symbols, in the order of the symbols and with no zero multiple.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Linear {
    pub constant: i64,
    terms: SmallVec<(Symbol, i64), 3>,
}

impl Linear {
    pub fn of(constant: usize) -> Self {
        Self::default().shifted(constant as i64)
    }

    pub fn shifted(&self, amount: i64) -> Self {
        Self { constant: self.constant + amount, terms: self.terms.clone() }
    }

    /// `self + factor·other`.
    pub fn plus(&self, factor: i64, other: &Self) -> Self {
        let mut sum = self.shifted(factor * other.constant);
        for &(symbol, multiple) in &other.terms {
            match sum.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(at) => sum.terms[at].1 += factor * multiple,
                Err(at) => sum.terms.insert(at, (symbol, factor * multiple)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The symbols' part as `quotient·divisor + remainder`, unless a multiple is negative.
    pub(super) fn divided(&self, divisor: i64) -> Option<[Self; 2]> {
        let part = |of: &dyn Fn(i64) -> i64| Self {
            constant: 0,
            terms: self.terms.iter().map(|term| (term.0, of(term.1))).filter(|term| term.1 != 0).collect(),
        };
        let is_rising = self.terms.iter().all(|term| term.1 > 0);
        is_rising.then(|| [part(&|multiple| multiple / divisor), part(&|multiple| multiple % divisor)])
    }
}

/// The range of each symbol, and relations between them.
#[derive(Clone, Default)]
pub(super) struct Knowledge {
    most: Vec<i64>,
    /// None of these is negative.
    pub facts: Vec<Linear>,
}

impl Knowledge {
    /// A new number from 0 to `most`.
    pub fn symbol(&mut self, most: i64) -> Linear {
        self.most.push(most);
        Linear { constant: 0, terms: [(self.most.len() - 1, 1)].into() }
    }

    fn least_by_ranges(&self, value: &Linear) -> i64 {
        let lowest = |&(symbol, multiple): &(Symbol, i64)| multiple.min(0).saturating_mul(self.most[symbol]);
        value.terms.iter().map(lowest).fold(value.constant, i64::saturating_add)
    }

    /// A lower bound. Taking away a multiple of a fact cannot raise a value, and may cancel its symbols.
    pub fn least(&self, value: &Linear) -> i64 {
        let mut least = self.least_by_ranges(value);
        for fact in &self.facts {
            for &(symbol, multiple) in &value.terms {
                let in_fact = fact.terms.iter().find(|term| term.0 == symbol);
                if let Some(times) = in_fact.map(|term| multiple / term.1).filter(|&times| times > 0) {
                    least = least.max(self.least_by_ranges(&value.plus(-times, fact)));
                }
            }
        }
        least
    }

    /// An upper bound.
    pub fn most(&self, value: &Linear) -> i64 {
        self.least(&Linear::default().plus(-1, value)).saturating_neg()
    }
}
