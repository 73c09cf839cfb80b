//! Telling the app of each change of state and each event, in order and no faster than it listens.

use std::{sync::Arc, time::UNIX_EPOCH};

use harmony_home::State;
use harmony_hub::wall_time;
use harmony_link::{Happening, Link, Millis, What};
use serde::Serialize;
use tokio::sync::{Notify, broadcast::error::RecvError};

use crate::{App, Message};

/// `Happening` in ArkTS.
#[derive(Serialize)]
struct Told<'a> {
    number: u64,
    /// Milliseconds since 1970.
    time: u64,
    #[serde(flatten)]
    news: News<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum News<'a> {
    State {
        device_id: &'a str,
        changed: &'a State,
    },
    Event {
        device_id: &'a str,
        event: &'a str,
    },
    Gap {
        #[serde(skip_serializing_if = "Option::is_none")]
        board_id: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        lost: Option<u64>,
    },
}

/// Tells of all that follows `last_told`. What waits is in the hub's ring, so a slow app costs nothing more.
/// A batch is all that the ring has, since one page from a board can fill half of it.
pub(crate) async fn tell_happenings(app: Arc<dyn App>, link: Link, mut last_told: u64, heard: Arc<Notify>) {
    let mut changes = link.changes();
    loop {
        let batch = link.read(|hub, _| hub.happenings_after(last_told).cloned().collect());
        let batch: Vec<Arc<Happening>> = batch.unwrap_or_default();
        if let Some(last) = batch.last() {
            app.tell(Message::Happened { happenings_json: as_json(&batch, last_told, link.now()) });
            last_told = last.number;
            heard.notified().await;
        } else if changes.recv().await == Err(RecvError::Closed) {
            return;
        }
        changes = changes.resubscribe();
    }
}

fn as_json(batch: &[Arc<Happening>], last_told: u64, now: Millis) -> String {
    let wall_now = wall_time().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let mut told = Vec::new();
    let mut expected = last_told + 1;
    for happening in batch {
        let number = happening.number;
        let time = wall_now.saturating_sub(now.saturating_sub(happening.at));
        if number > expected {
            let news = News::Gap { board_id: None, lost: Some(number - expected) };
            told.push(Told { number: number - 1, time, news });
        }
        let news = match &happening.what {
            What::State { device_id, changed } => News::State { device_id, changed },
            What::Event { device_id, name } => News::Event { device_id, event: name },
            What::Gap { board_id, lost } => News::Gap { board_id: Some(board_id), lost: *lost },
        };
        told.push(Told { number, time, news });
        expected = number + 1;
    }
    serde_json::to_string(&told).expect("happenings are plain data")
}
