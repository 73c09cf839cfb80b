//! Reading a cover's answer, whose direction only zigbee2mqtt knows.
//!
//! zigbee2mqtt turns each answer into a position, but publishes that apart from the answer, before
//! or after it. Once two answers in a row agree, the position that it shows is the first one's.

#[derive(Default)]
pub(super) struct Lift {
    last_answer: Option<f64>,
    has_shown_position: bool,
}

impl Lift {
    /// For when what zigbee2mqtt shows may have become its hope, or be old.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    pub fn on_position_shown(&mut self) {
        self.has_shown_position = true;
    }

    /// The cover's position, if this answer settles it.
    pub fn on_answer(&mut self, answer: f64, shown: Option<f64>) -> Option<f64> {
        let is_steady = self.last_answer.replace(answer) == Some(answer) && self.has_shown_position;
        shown.filter(|shown| is_steady && (*shown == answer || *shown == 100.0 - answer))
    }
}
