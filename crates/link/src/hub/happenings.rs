//! What has happened in the home, in the order that this hub learnt of it.

use std::{collections::VecDeque, sync::Arc};

use harmony_home::State;

use crate::Millis;

/// Twice what one row of a board can bring.
pub const MOST_HAPPENINGS: usize = 2048;
const MOST_BYTES: usize = 2 << 20;
/// About what a map spends on a field, beside its text.
const FIELD_BYTES: usize = 96;

#[derive(Clone, Debug, PartialEq)]
pub struct Happening {
    /// Counts from 1 in each run of a hub, and skips none.
    pub number: u64,
    /// When it happened, or when a gap was noticed, on the hub's clock.
    pub at: Millis,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    /// The fields that changed. One that is no longer known is null.
    State {
        device_id: Arc<str>,
        changed: State,
    },
    Event {
        device_id: Arc<str>,
        name: String,
    },
    /// This many of the board's changes and events will never come. `None` if nobody knows how many, or
    /// whether any.
    Gap {
        board_id: String,
        lost: Option<u64>,
    },
}

impl What {
    pub(super) fn device_id(&self) -> Option<&str> {
        match self {
            Self::State { device_id, .. } | Self::Event { device_id, .. } => Some(device_id),
            Self::Gap { .. } => None,
        }
    }

    /// Only a state can be large.
    fn bytes(&self) -> usize {
        let Self::State { changed, .. } = self else { return 0 };
        changed
            .iter()
            .map(|(field, value)| FIELD_BYTES + field.len() + value.as_str().map_or(0, str::len))
            .sum()
    }
}

#[derive(Debug, Default)]
pub(super) struct Happenings {
    ring: VecDeque<Arc<Happening>>,
    bytes: usize,
    last: u64,
    has_news: bool,
}

impl Happenings {
    pub fn add(&mut self, at: Millis, what: What) {
        self.bytes += what.bytes();
        while (self.ring.len() >= MOST_HAPPENINGS || self.bytes > MOST_BYTES)
            && let Some(oldest) = self.ring.pop_front()
        {
            self.bytes -= oldest.what.bytes();
        }
        self.last += 1;
        self.has_news = true;
        self.ring.push_back(Arc::new(Happening { number: self.last, at, what }));
    }

    pub fn after(&self, number: u64) -> impl Iterator<Item = &Arc<Happening>> {
        let wanted = self.last.saturating_sub(number).min(self.ring.len() as u64) as usize;
        self.ring.range(self.ring.len() - wanted..)
    }

    pub fn last(&self) -> u64 {
        self.last
    }

    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }
}
