//! The boards, and why any is away.

use harmony_home::Language;
use harmony_link::{Absence, BoardView};
use serde::Serialize;

use super::phrases::say;
use crate::{Invocation, resources};

#[derive(Serialize)]
pub(crate) struct BoardLine {
    name: String,
    online: bool,
    devices: usize,
    /// Such as "3 devices · Sealed".
    facts: String,
    /// Empty while all is well.
    reason: &'static str,
    /// These two are for whoever mends it, and in English.
    conflicts: Vec<String>,
    trouble: Option<String>,
}

pub(crate) fn lines(call: &Invocation, language: Language) -> Vec<BoardLine> {
    resources::boards(call).into_iter().map(|board| line(board, language)).collect()
}

fn line(board: BoardView, language: Language) -> BoardLine {
    let count = board.devices.len();
    let english = if count == 1 { "1 device".to_owned() } else { format!("{count} devices") };
    let mut facts = language.pick(english, format!("{count} 台设备"));
    if let Some(is_sealed) = board.sealed {
        facts = format!("{facts} · {}", say(language, if is_sealed { "sealed" } else { "unsealed" }));
    }
    BoardLine {
        reason: reason_of(&board).map_or("", |key| say(language, key)),
        name: board.board_id.or(board.device_name).unwrap_or_default(),
        online: board.online,
        devices: count,
        facts,
        conflicts: board.conflicts,
        trouble: board.trouble,
    }
}

fn reason_of(board: &BoardView) -> Option<&'static str> {
    Some(match board.absence {
        Some(Absence::WrongCode) => "board_wrong_code",
        Some(Absence::NeedsCode) => "board_needs_code",
        Some(Absence::BrokerIsAway) => "board_no_broker",
        None if board.board_id.is_none() => "board_only_paired",
        None if !board.online && board.last_heard_ms.is_none() => "board_never_heard",
        None if !board.online => "board_silent",
        None if !board.conflicts.is_empty() => "board_conflict",
        None if board.trouble.is_some() => "board_gateway",
        None => return None,
    })
}
