//! Times as a person says them, in the home's zone.

use std::sync::Arc;

use harmony_home::Language;
use harmony_routines::{Calendar, Millis};

use crate::Invocation;

pub(super) struct When {
    pub now: Millis,
    calendar: Arc<Calendar>,
    language: Language,
}

impl When {
    pub fn new(call: &Invocation, language: Language) -> Self {
        let book = &call.engine.0.time.keeper.routines;
        Self { calendar: book.calendar(), now: book.clock().now().wall, language }
    }

    pub fn clock(&self, time: Millis) -> String {
        self.calendar.local(time).strftime("%H:%M").to_string()
    }

    pub fn day(&self, time: Millis) -> String {
        let today = self.calendar.local(self.now).date();
        let day = self.calendar.local(time).date();
        let [english, chinese] = match day.duration_since(today).as_hours() / 24 {
            0 => ["Today", "今天"],
            -1 => ["Yesterday", "昨天"],
            1 => ["Tomorrow", "明天"],
            _ if day.year() == today.year() => ["%-d %b", "%-m月%-d日"],
            _ => ["%-d %b %Y", "%Y年%-m月%-d日"],
        };
        day.strftime(self.language.pick(english, chinese)).to_string()
    }

    pub fn moment(&self, time: Millis) -> String {
        format!("{} {}", self.day(time), self.clock(time))
    }

    /// In brackets. Empty without a start.
    pub fn stretch(&self, from: Option<Millis>, to: Option<Millis>) -> String {
        let Some(from) = from else { return String::new() };
        let end = match to {
            Some(to) if self.day(to) == self.day(from) => self.clock(to),
            Some(to) => self.moment(to),
            None => self.language.pick("now", "现在").to_owned(),
        };
        format!("({} – {end})", self.moment(from))
    }
}
