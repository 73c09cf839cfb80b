//! The words that a board understands in an order. A hub sends it no others.

use std::{collections::BTreeSet, fmt, sync::LazyLock};

use harmony_home::{Command, Device, quoted};
use serde::{Deserialize, Serialize};

use super::{OrderType, lenient};

/// The fields of an order beside `seq`, `type`, `device`, `action` and `deadline`.
const ARGUMENTS: [&str; 3] = ["mode", "settings", "value"];

/// Release 0.1, which is frozen: nothing is ever added here.
static FIRST_RELEASE: LazyLock<Vocabulary> = LazyLock::new(|| Vocabulary {
    types: words(["harmony.device.control", "harmony.device.query", "harmony.scene.activate"]),
    actions: words([
        "adjust_brightness",
        "adjust_temperature",
        "close",
        "get_status",
        "lock",
        "off",
        "on",
        "open",
        "set_brightness",
        "set_color_temperature",
        "set_mode",
        "set_position",
        "set_speed",
        "set_temperature",
        "toggle",
        "unlock",
    ]),
    arguments: words(["mode", "value"]),
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Vocabulary {
    #[serde(deserialize_with = "lenient::readable_items")]
    types: Vec<String>,
    #[serde(deserialize_with = "lenient::readable_items")]
    actions: Vec<String>,
    #[serde(deserialize_with = "lenient::readable_items")]
    arguments: Vec<String>,
}

/// A word of an order that its board does not understand.
#[derive(Debug)]
pub(crate) enum UnknownWord<'a> {
    Type(&'a str),
    Action(&'a str),
    Argument(&'a str),
}

impl fmt::Display for UnknownWord<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type(word) => write!(f, "commands of the type {}", quoted(word)),
            Self::Action(word) => write!(f, "the action {}", quoted(word)),
            Self::Argument(word) => write!(f, "the argument {}", quoted(word)),
        }
    }
}

fn words(all: impl IntoIterator<Item = impl Ord + Into<String>>) -> Vec<String> {
    all.into_iter().collect::<BTreeSet<_>>().into_iter().map(Into::into).collect()
}

impl Vocabulary {
    /// What a board that does not say is taken to understand.
    pub fn of_first_release() -> &'static Self {
        &FIRST_RELEASE
    }

    /// What this release understands when it hosts these devices.
    pub fn for_devices<'a>(devices: impl Iterator<Item = &'a Device>) -> Self {
        Self {
            types: words(OrderType::ALL.map(<&str>::from)),
            actions: words(devices.flat_map(Device::all_actions)),
            arguments: words(ARGUMENTS),
        }
    }

    pub fn first_unknown<'a>(&self, order_type: OrderType, command: &'a Command) -> Option<UnknownWord<'a>> {
        // Taken apart in full, so that a new field of a command cannot travel without a word for it.
        let Command { action, value, mode, settings } = command;
        let arguments = [
            mode.as_ref().and(Some("mode")),
            value.and(Some("value")),
            (!settings.is_empty()).then_some("settings"),
        ];
        let lacks = |known: &[String], word: &str| !known.iter().any(|it| it == word);
        let order_type = order_type.into();
        if lacks(&self.types, order_type) {
            Some(UnknownWord::Type(order_type))
        } else if lacks(&self.actions, action) {
            Some(UnknownWord::Action(action))
        } else {
            arguments
                .into_iter()
                .flatten()
                .find(|word| lacks(&self.arguments, word))
                .map(UnknownWord::Argument)
        }
    }
}
