//! What the hub knows, for those who ask without sending a command.

use std::{collections::HashMap, sync::Arc};

use harmony_home::{Catalog, Device, State};

use super::{Happening, Hub, directory::Owner};
use crate::Millis;

#[derive(Debug, Default)]
pub struct DeviceView<'a> {
    pub online: bool,
    /// The last reported state, if there has been one.
    pub state: Option<&'a State>,
    /// Unknown when the report is from before the board's present boot was heard, or a gateway did not date it.
    pub age_ms: Option<Millis>,
    pub is_disputed: bool,
    /// The state is what an earlier run of the hub last heard.
    pub is_remembered: bool,
}

#[derive(Debug)]
pub struct Remembered {
    pub state: State,
    /// How old it was when this peer's clock began, if that is known.
    pub age_at_start: Option<Millis>,
}

impl Hub {
    pub fn catalog(&self) -> Arc<Catalog> {
        self.directory.catalog().clone()
    }

    /// Those that are still held, oldest first. If the first is not `number + 1`, the reader fell behind.
    pub fn happenings_after(&self, number: u64) -> impl Iterator<Item = &Arc<Happening>> {
        self.happenings.after(number)
    }

    /// Whether a board is known to have more, which are on their way.
    pub fn awaits_happenings(&self) -> bool {
        self.remotes.values().any(|remote| remote.feed.is_behind())
    }

    /// The number of the newest happening, or 0.
    pub fn last_happening(&self) -> u64 {
        self.happenings.last()
    }

    pub(crate) fn remember(&mut self, states: HashMap<String, Remembered>) {
        self.remembered = states;
    }

    pub fn device(&self, now: Millis, device_id: &str) -> DeviceView<'_> {
        let mut view = self.reported(now, device_id);
        if view.age_ms.is_some() {
            return view;
        }
        let Some(remembered) = self.remembered.get(device_id) else { return view };
        // A lamp that is there can be asked, and its old state would only mislead. A sensor may be silent for hours.
        let fits = |device: &Arc<Device>| {
            (!view.online || device.has_only_readings()) && device.check_state(&remembered.state).is_ok()
        };
        if view.state.is_none() && self.directory.catalog().get(device_id).is_some_and(fits) {
            view.state = Some(&remembered.state);
            view.is_remembered = true;
        }
        if view.state == Some(&remembered.state) {
            view.age_ms = remembered.age_at_start.map(|age| age + now);
        }
        view
    }

    fn reported(&self, now: Millis, device_id: &str) -> DeviceView<'_> {
        let remote = match self.directory.owner(device_id) {
            Owner::Board(install) => &self.remotes[&install],
            owner => return DeviceView { is_disputed: owner == Owner::Disputed, ..DeviceView::default() },
        };
        let status = remote.inventory.status(device_id);
        let reported = status.filter(|(_, status)| !status.state.is_empty());
        DeviceView {
            online: remote.is_online() && status.is_some_and(|(_, status)| status.available),
            state: reported.map(|(_, status)| &status.state),
            age_ms: reported.and_then(|(boot, status)| remote.age(now, boot, status)),
            ..DeviceView::default()
        }
    }
}
