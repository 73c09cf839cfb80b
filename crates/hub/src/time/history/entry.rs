//! An entry on its way to the store. Its body is a stored format.

use harmony_home::State;
use harmony_link::{Happening, Millis, What};
use serde::Serialize;

use super::GapCause;

const USUAL_BYTES: usize = 96;

#[derive(Default, Serialize)]
pub(super) struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<&'a State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<GapCause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    board_id: Option<&'a str>,
}

impl Body<'_> {
    pub fn gap(cause: GapCause) -> Self {
        Self { gap: Some(cause), ..Self::default() }
    }
}

/// It waits as one piece of text, which takes a tenth of the room, and which another thread can free cheaply.
pub(super) struct Entry {
    pub at: Millis,
    /// The device's id, and then the body. A gap has no device.
    text: String,
    body_from: usize,
}

impl Entry {
    pub fn new(happening: &Happening, by: Option<&str>) -> Self {
        let (device, body) = match &happening.what {
            What::State { device_id, changed } => {
                (&**device_id, Body { state: Some(changed), by, ..Body::default() })
            }
            What::Event { device_id, name } => (&**device_id, Body { event: Some(name), ..Body::default() }),
            What::Gap { board_id, .. } => {
                ("", Body { board_id: Some(board_id), ..Body::gap(GapCause::Lost) })
            }
        };
        let mut text = Vec::with_capacity(USUAL_BYTES);
        text.extend(device.as_bytes());
        serde_json::to_writer(&mut text, &body).expect("a body is plain data");
        Self {
            at: happening.at,
            text: String::from_utf8(text).expect("JSON is UTF-8"),
            body_from: device.len(),
        }
    }

    pub fn device(&self) -> &str {
        &self.text[..self.body_from]
    }

    pub fn body(&self) -> &str {
        &self.text[self.body_from..]
    }
}
