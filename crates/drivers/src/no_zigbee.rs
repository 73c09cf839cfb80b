//! In place of the zigbee2mqtt driver, in a build without it. A board that needs it is refused.

use harmony_home::{Board, Driver};
use harmony_link::Link;
use tokio::sync::mpsc;

use crate::BoardError;

pub(crate) struct Plans;

impl Plans {
    pub fn of(board: &Board, _room: usize) -> Result<Self, BoardError> {
        let has_entries = board.devices.iter().any(|it| matches!(it.driver, Driver::Zigbee2Mqtt { .. }));
        if board.import.is_some() || has_entries { Err(BoardError::NoMqtt) } else { Ok(Self) }
    }
}

#[derive(Default)]
pub(crate) struct Brokers {}

impl Brokers {
    pub async fn disturbed_by(&self, _: &mut Plans) -> Vec<String> {
        Vec::new()
    }

    pub fn let_go(&mut self, _: &Board, _: &Plans) {}

    pub fn take_up(&mut self, _: &Link, _: Plans, _: &mpsc::Sender<()>) {}
}
