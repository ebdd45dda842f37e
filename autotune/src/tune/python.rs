//! Wisdom for Python's operators, whose layouts are not the packed ones that the reports time.

use anyhow::Result;
use fsspmdm::{Complex, Element, Layout, Operator, Scalar};

use super::measure::Bench;

impl<Real: Scalar> Bench<'_, Real> {
    /// Tunes what an operator creates if it is given one of `widths` as its `n`, or none.
    pub fn prepare_for_python(&self, a: &Operator, widths: &[usize]) -> Result<()> {
        // `about` shares its wisdom with `any`, and builds less.
        for layout in widths.iter().map(|&n| Layout::about(n)).chain(Layout::CLASSES) {
            if self.product.is_complex(a) {
                self.record::<Complex<Real>>(a, layout)?;
            } else {
                self.record::<Real>(a, layout)?;
            }
        }
        Ok(())
    }

    fn record<T: Element>(&self, a: &Operator, layout: Layout) -> Result<()> {
        if let Some(wisdom) = self.wisdom {
            let builder = self.product.builder_for::<T>(a, layout, self.scaling.converted());
            builder.effort(self.effort).wisdom(wisdom).create()?;
        }
        Ok(())
    }
}
