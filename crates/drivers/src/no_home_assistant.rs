//! In place of the Home Assistant driver, in a build without it. A board that needs it is refused.

use harmony_home::Board;
use harmony_link::Link;
use tokio::sync::mpsc;

use crate::BoardError;

pub(crate) fn check(board: &Board) -> Result<(), BoardError> {
    if board.home_assistant.is_some() { Err(BoardError::NoHomeAssistant) } else { Ok(()) }
}

#[derive(Default)]
pub(crate) struct Instance {}

impl Instance {
    pub fn disturbed_by(&self, _: &Board) -> Vec<String> {
        Vec::new()
    }

    pub fn let_go(&mut self, _: &Board) {}

    pub fn take_up(&mut self, _: &Link, _: &Board, _: &mpsc::Sender<()>) {}
}
