//! What the listings share: the size of a page, its cursor, and the least that is said of a device.

use harmony_home::{Device, Failure, State};
use harmony_link::DeviceView;
use serde_json::{Map, Value};

use super::arguments::bad_request;

const PAGE_BYTES: usize = 16 << 10;
/// Set aside for the page's other fields, the longest cursor included.
const FRAME_BYTES: usize = 640;
pub(super) const LISTS_BYTES: usize = PAGE_BYTES - FRAME_BYTES;
const CURSOR_PREFIX: &str = "after:";
/// No id or name has one.
const CURSOR_SEPARATOR: char = '\n';

/// The last id and name shown, so that devices and scenes that come or go between pages shift nothing.
pub(super) struct Cursor<'a> {
    pub device: &'a str,
    /// `None` once every scene has been shown.
    pub scene: Option<&'a str>,
}

impl<'a> Cursor<'a> {
    pub const START: Self = Self { device: "", scene: Some("") };

    pub fn parse(text: &'a str) -> Result<Self, Failure> {
        let place = text
            .strip_prefix(CURSOR_PREFIX)
            .ok_or_else(|| bad_request("Send a next_cursor unchanged, or no cursor."))?;
        Ok(match place.split_once(CURSOR_SEPARATOR) {
            Some((device, scene)) => Self { device, scene: Some(scene) },
            None => Self { device: place, scene: None },
        })
    }

    pub fn text(&self) -> String {
        match self.scene {
            Some(scene) => format!("{CURSOR_PREFIX}{}{CURSOR_SEPARATOR}{scene}", self.device),
            None => format!("{CURSOR_PREFIX}{}", self.device),
        }
    }
}

pub(super) fn bytes_in_list(item: &Value) -> usize {
    item.to_string().len() + 1
}

/// Which device it is, beside `fields`.
pub(super) fn short_entry(device: &Device, view: &DeviceView, fields: State) -> Map<String, Value> {
    let mut entry = fields;
    entry.insert("device_id".into(), device.id.as_str().into());
    entry.insert("device_name".into(), device.display_name().into());
    entry.insert("device_type".into(), device.kind.name().into());
    entry.insert("room".into(), device.room.as_deref().into());
    entry.insert("online".into(), view.online.into());
    let flags = [("virtual", device.is_virtual), ("conflict", view.is_disputed)];
    entry.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| (flag.into(), true.into())));
    entry
}
