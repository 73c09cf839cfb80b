//! Reading a cover's answer, whose direction only zigbee2mqtt knows.
//!
//! zigbee2mqtt turns each answer into a position, but publishes that apart from the answer: before
//! it, after it, or with `debounce` much later. What it shows between two equal answers is either
//! their position or its hope for a command. It hopes only once, so what it shows twice is true.

#[derive(Default)]
pub(super) struct Lift {
    /// Whether the position is 100 less the answer, once that is learnt.
    is_reversed: Option<bool>,
    last_answer: Option<f64>,
    shown_since_answer: Option<f64>,
    /// What was shown between the last two answers, if they were equal.
    shown_before_answer: Option<f64>,
}

impl Lift {
    /// For when the cover may have moved, or zigbee2mqtt may hope anew. The direction is kept.
    pub fn forget_answers(&mut self) {
        *self = Self { is_reversed: self.is_reversed, ..Self::default() };
    }

    pub fn on_position_shown(&mut self, position: f64) {
        self.shown_since_answer = Some(position);
    }

    /// The cover's position, if this answer settles it.
    pub fn on_answer(&mut self, answer: f64) -> Option<f64> {
        let is_steady = self.last_answer.replace(answer) == Some(answer);
        let shown = self.shown_since_answer.take().filter(|_| is_steady);
        let shown_before = std::mem::replace(&mut self.shown_before_answer, shown);
        if let Some(shown) = shown.filter(|_| shown == shown_before) {
            return self.learn(answer, shown);
        }
        let position = if self.is_reversed? { 100.0 - answer } else { answer };
        (is_steady && shown.is_none_or(|shown| shown == position)).then_some(position)
    }

    fn learn(&mut self, answer: f64, position: f64) -> Option<f64> {
        match (position == answer, position == 100.0 - answer) {
            // Half way, both directions look alike.
            (true, true) => {}
            (false, false) => {
                self.is_reversed = None;
                return None;
            }
            (_, is_reversed) => self.is_reversed = Some(is_reversed),
        }
        Some(position)
    }
}
