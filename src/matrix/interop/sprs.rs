//! sprs's matrices as A.

use std::ops::Deref;

use sprs::{CsMatBase, SpIndex};

use crate::base::error::{Error, Result};
use crate::base::scalar::Element;
use crate::matrix::operator::Operator;

impl<T: Element, I: SpIndex, P: SpIndex, Starts, Indices, Values> TryFrom<&CsMatBase<T, I, Starts, Indices, Values, P>>
    for Operator
where
    Starts: Deref<Target = [P]>,
    Indices: Deref<Target = [I]>,
    Values: Deref<Target = [T]>,
{
    type Error = Error;

    fn try_from(matrix: &CsMatBase<T, I, Starts, Indices, Values, P>) -> Result<Self> {
        Self::from_sprs(matrix.view())
    }
}
