//! The hub's place in the events of one boot of one board.

use harmony_home::State;
use serde_json::value::RawValue;

use super::happenings::{Happenings, What};
use crate::{
    Millis, Safeguard, Safeguards,
    rows::{Cursor, Item, MAX_COUNTER, Page},
};

/// How long a board is asked for what is missing, after it last said that it had more.
const ASK_FOR: Millis = 2000;
/// Fewer changes than this wait for the next command, whose row acknowledges them at no cost.
const ACKNOWLEDGE_EVERY: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Feed {
    /// Set once the boot has announced itself. Until then its events are left with it.
    pub board_id: Option<String>,
    /// An earlier boot was heard, and may have taken events with it.
    pub follows_restart: bool,
    /// Every event up to this has been passed on, or is inside a gap. `None` until the board has said
    /// where this boot of the hub starts, so that no stored or replayed row counts as news.
    heard: Option<u64>,
    /// Events from before this may have been passed on already.
    not_before: Millis,
    /// The newest that the board is known to have had.
    last: u64,
    ask_until: Option<Millis>,
    /// How many events came unasked since the last commands row.
    unacknowledged: usize,
    has_unacknowledged_press: bool,
}

/// How a page came, and the two clocks at that moment.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub now: Millis,
    pub board_clock: Millis,
    /// It is in a confirmation for this boot of the hub.
    pub is_answer: bool,
    pub may_speak_of: &'a dyn Fn(&str) -> bool,
    pub safeguards: Safeguards,
}

impl Feed {
    pub fn after_restart() -> Self {
        Self { follows_restart: true, ..Self::default() }
    }

    /// For a board that may have been shut out at this time, and have had a feed before.
    pub fn after_expulsion(at: Millis) -> Self {
        Self { not_before: at, ..Self::after_restart() }
    }

    /// The board says that it has had this many.
    pub fn expect(&mut self, now: Millis, last: u64) {
        self.last = self.last.max(last);
        self.ask_until = (self.last > self.heard.unwrap_or(0)).then_some(now + ASK_FOR);
    }

    pub fn take(&mut self, page: &Page, arrival: Arrival, happenings: &mut Happenings) {
        if page.after.max(page.last) > MAX_COUNTER || page.dropped > page.after {
            return;
        }
        if self.board_id.is_some() {
            if self.heard.is_none() && page.start && arrival.is_answer {
                self.start(page.after, arrival.now, happenings);
            }
            self.read(page, arrival, happenings);
        }
        self.expect(arrival.now, page.last);
    }

    fn start(&mut self, after: u64, now: Millis, happenings: &mut Happenings) {
        self.heard = Some(after);
        if after > 0 {
            happenings.add(now, self.gap(None));
        }
    }

    fn read(&mut self, page: &Page, arrival: Arrival, happenings: &mut Happenings) {
        let Arrival { now, safeguards, .. } = arrival;
        let Some(mut heard) = self.heard else { return };
        if page.dropped > heard {
            if !safeguards.lacks(Safeguard::OverflowGap) {
                happenings.add(now, self.gap(Some(page.dropped - heard)));
            }
            heard = page.dropped;
        }
        let end = page.after + page.list.len() as u64;
        // Past a hole nothing is taken: the board still has what is missing, and will be asked.
        let has_hole = page.after > heard && !safeguards.lacks(Safeguard::EventHole);
        if !has_hole && end > heard {
            let seen =
                if safeguards.lacks(Safeguard::EventNumbers) { 0 } else { heard.saturating_sub(page.after) };
            let new = &page.list[seen as usize..];
            for index in 0..new.len() {
                let index =
                    if safeguards.lacks(Safeguard::EventOrder) { new.len() - 1 - index } else { index };
                self.pass_on(new[index], arrival, happenings);
            }
            heard = end;
        }
        self.heard = Some(heard);
    }

    fn pass_on(&mut self, text: &RawValue, arrival: Arrival, happenings: &mut Happenings) {
        let Some((board_time, what)) = self.read_item(text) else {
            return happenings.add(arrival.now, self.gap(Some(1)));
        };
        self.unacknowledged += usize::from(!arrival.is_answer);
        self.has_unacknowledged_press |= !matches!(what, What::State { .. });
        if what.device_id().is_some_and(|id| !(arrival.may_speak_of)(id)) {
            return;
        }
        let age = arrival.board_clock.saturating_sub(board_time);
        let at = arrival.now.saturating_sub(age);
        if at >= self.not_before {
            happenings.add(at, what);
        }
    }

    pub fn gap(&self, lost: Option<u64>) -> What {
        What::Gap { board_id: self.board_id.clone().unwrap_or_default(), lost }
    }

    pub fn advance(&mut self, now: Millis) {
        self.ask_until.take_if(|until| now >= *until);
    }

    pub fn holds_all(&self) -> bool {
        self.last <= self.heard.unwrap_or(0)
    }

    /// Whether the board is being asked for events that it has said it has.
    pub fn is_behind(&self) -> bool {
        self.board_id.is_some() && self.ask_until.is_some()
    }

    /// Whether the board should be sent a row even if there is no command for it.
    pub fn wants_row(&self) -> bool {
        let owes_acknowledgement = self.has_unacknowledged_press || self.unacknowledged >= ACKNOWLEDGE_EVERY;
        self.board_id.is_some() && (self.ask_until.is_some() || owes_acknowledgement)
    }

    /// The cursor of a row that is being written now.
    pub fn write(&mut self) -> Cursor {
        self.unacknowledged = 0;
        self.has_unacknowledged_press = false;
        Cursor { after: self.heard }
    }

    fn read_item(&self, text: &RawValue) -> Option<(Millis, What)> {
        let item: Item<State> = serde_json::from_str(text.get()).ok()?;
        let what = match (item.state, item.event) {
            (Some(changed), None) => What::State { device_id: item.device.into(), changed },
            (None, Some(name)) => What::Event { device_id: item.device.into(), name },
            (None, None) if item.device.is_empty() => self.gap(None),
            _ => return None,
        };
        Some((item.at, what))
    }
}
