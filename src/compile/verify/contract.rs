//! What a kernel's caller promises: the memory that it may touch, and what its arguments hold.

use std::ops::Range;

use super::linear::{Knowledge, Linear};

/// An index into [`Contract::regions`].
pub(crate) type RegionId = usize;

/// What an integer register holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Content {
    #[default]
    Unknown,
    Number(Linear),
    /// `bytes` on from the start of a row, which is row `most_row` at the latest.
    Pointer {
        region: RegionId,
        bytes: Linear,
        most_row: i64,
    },
    /// The number of some row.
    RowNumber(RegionId),
    /// The bytes from the first row to a row no later than this one.
    RowOffset(RegionId, i64),
}

/// Rows of memory with gaps between them that may not be touched.
#[derive(Clone, Default)]
pub(crate) struct Region {
    pub rows: usize,
    pub row_bytes: Linear,
    /// Bytes between rows; `None` if the kernel learns that as a [`Content::RowOffset`].
    pub stride: Option<usize>,
    pub is_writable: bool,
    /// If there are [`Contract::members`] like it, the bytes from each to the next.
    pub step: Option<Linear>,
    /// What integer loads from these bytes give.
    pub fields: Vec<(Range<usize>, Content)>,
}

impl Region {
    /// Contiguous memory to read.
    pub fn flat(bytes: Linear) -> Self {
        Self { rows: 1, row_bytes: bytes, ..Self::default() }
    }

    /// A structure of so many bytes to read, with these words at these offsets.
    pub fn record(bytes: usize, words: impl IntoIterator<Item = (usize, Content)>) -> Self {
        let fields = words.into_iter().map(|(offset, value)| (offset..offset + 8, value)).collect();
        Self { fields, ..Self::flat(Linear::of(bytes)) }
    }

    pub fn writable(self) -> Self {
        Self { is_writable: true, ..self }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Contract {
    pub regions: Vec<Region>,
    pub arguments: [Content; 4],
    /// The length of every series of regions.
    pub members: Option<Linear>,
    pub(super) knowledge: Knowledge,
}

impl Contract {
    /// A number that differs from call to call. No kernel's is near the default limit.
    pub fn number(&mut self, least: usize, most: Option<usize>) -> Linear {
        self.knowledge.symbol(most.map_or(1 << 62, |most| (most - least) as i64)).shifted(least as i64)
    }

    pub fn add(&mut self, mut region: Region) -> RegionId {
        region.fields.sort_by_key(|field| field.0.start);
        self.regions.push(region);
        self.regions.len() - 1
    }
}

impl Content {
    pub fn start_of(region: RegionId) -> Self {
        Self::Pointer { region, bytes: Linear::default(), most_row: 0 }
    }

    /// `self + factor·amount`.
    pub(super) fn plus(&self, factor: i64, amount: &Linear) -> Self {
        match *self {
            Self::Number(ref number) => Self::Number(number.plus(factor, amount)),
            Self::Pointer { region, ref bytes, most_row } => {
                Self::Pointer { region, bytes: bytes.plus(factor, amount), most_row }
            }
            _ if factor == 0 || amount.as_constant() == Some(0) => self.clone(),
            _ => Self::Unknown,
        }
    }

    /// What was added to `earlier` to give this, if that is all that changed.
    pub(super) fn since(&self, earlier: &Self) -> Option<Linear> {
        let change = match (self, earlier) {
            (Self::Number(now), Self::Number(then))
            | (Self::Pointer { bytes: now, .. }, Self::Pointer { bytes: then, .. }) => now.plus(-1, then),
            _ => Linear::default(),
        };
        (earlier.plus(1, &change) == *self).then_some(change)
    }
}
