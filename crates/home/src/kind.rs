//! The kinds of device. Checks, errors, listings, names and virtual devices all read this table,
//! so a new kind is one more entry in [`KINDS`].

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{Range, quantity::Unit, quoted};

/// The `status` of a lock whose bolt is at neither end, as when it has jammed.
pub const NOT_FULLY_LOCKED: &str = "not_fully_locked";

#[derive(Debug)]
pub(crate) struct Spec {
    name: &'static str,
    /// Everyday words for it, beside its name.
    pub words: &'static [&'static str],
    /// The two values of `status`, the resting one first. A kind without them has only readings.
    pub statuses: Option<[&'static str; 2]>,
    /// Values of `status` that it may report, and that no command leads to.
    pub faults: &'static [&'static str],
    pub properties: &'static [Property],
    pub modes: &'static [&'static str],
    pub actions: &'static [(&'static str, Effect)],
    /// Actions that a person approves unless the device says otherwise. A kind with any is
    /// never swept up by a command to a room or a kind.
    pub guarded: &'static [&'static str],
}

#[derive(Debug)]
pub(crate) struct Property {
    pub name: &'static str,
    pub unit: Unit,
    /// Without one, the property exists only on devices that declare a range for it.
    pub range: Option<Range>,
    /// Its value when nothing says otherwise; for a level, the value that `on` gives.
    pub usual: f64,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// Zero exactly when the device is off. `on` restores the last value.
    Level,
    /// A level that `on` always takes to the top.
    Opening,
    /// Kept while the device is off.
    Setting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    /// Takes an optional value for the device's [`Role::Level`].
    On,
    Off,
    Toggle,
    Set(&'static str),
    Adjust(&'static str),
    SetMode,
}

use Effect::{Adjust, Off, On, Set, SetMode, Toggle};

const fn percent(name: &'static str, usual: f64, role: Role) -> Property {
    Property {
        name,
        unit: Unit::Percent,
        range: Some(Range { min: 0.0, max: 100.0, step: 1.0 }),
        usual,
        role,
    }
}

const PLAIN: Spec = Spec {
    name: "",
    words: &[],
    statuses: Some(["off", "on"]),
    faults: &[],
    properties: &[],
    modes: &[],
    actions: &[],
    guarded: &[],
};

static KINDS: &[Spec] = &[
    Spec {
        name: "light",
        words: &["lights", "lamp", "lamps", "灯", "灯光", "电灯", "燈"],
        properties: &[
            percent("brightness", 80.0, Role::Level),
            Property {
                name: "color_temperature",
                unit: Unit::Kelvin,
                range: None,
                usual: 4000.0,
                role: Role::Setting,
            },
        ],
        actions: &[
            ("on", On),
            ("off", Off),
            ("toggle", Toggle),
            ("set_brightness", Set("brightness")),
            ("adjust_brightness", Adjust("brightness")),
            ("set_color_temperature", Set("color_temperature")),
        ],
        ..PLAIN
    },
    Spec {
        name: "ac",
        words: &[
            "acs",
            "a/c",
            "aircon",
            "air conditioner",
            "air conditioners",
            "air conditioning",
            "空调",
            "冷气",
            "空調",
        ],
        properties: &[Property {
            name: "temperature",
            unit: Unit::Celsius,
            range: Some(Range { min: 16.0, max: 30.0, step: 1.0 }),
            usual: 26.0,
            role: Role::Setting,
        }],
        modes: &["auto", "cool", "heat", "dry", "fan"],
        actions: &[
            ("on", On),
            ("off", Off),
            ("set_temperature", Set("temperature")),
            ("adjust_temperature", Adjust("temperature")),
            ("set_mode", SetMode),
        ],
        ..PLAIN
    },
    Spec {
        name: "curtain",
        words: &["curtains", "blind", "blinds", "drapes", "窗帘", "帘子", "窗簾"],
        properties: &[percent("position", 100.0, Role::Opening)],
        actions: &[("on", On), ("open", On), ("off", Off), ("close", Off), ("set_position", Set("position"))],
        ..PLAIN
    },
    Spec {
        name: "switch",
        // Not "socket" or 插座: a switch may as well be a water heater.
        words: &["switches", "开关", "開關"],
        actions: &[("on", On), ("off", Off), ("toggle", Toggle)],
        ..PLAIN
    },
    Spec {
        name: "fan",
        words: &["fans", "风扇", "电扇", "电风扇", "風扇"],
        properties: &[percent("speed", 50.0, Role::Level)],
        actions: &[("on", On), ("off", Off), ("set_speed", Set("speed"))],
        ..PLAIN
    },
    Spec {
        name: "lock",
        words: &["locks", "door lock", "锁", "门锁", "門鎖"],
        statuses: Some(["locked", "unlocked"]),
        faults: &[NOT_FULLY_LOCKED],
        actions: &[("lock", Off), ("unlock", On)],
        guarded: &["unlock"],
        ..PLAIN
    },
    Spec {
        name: "sensor", words: &["sensors", "传感器", "感应器", "傳感器"], statuses: None, ..PLAIN
    },
];

/// Other words for a mode, accepted wherever the device has that mode.
pub(crate) const MODE_WORDS: &[(&str, &[&str])] = &[
    ("auto", &["automatic", "自动"]),
    ("cool", &["cooling", "制冷", "冷风", "冷气"]),
    ("heat", &["heating", "制热", "暖风", "暖气"]),
    ("dry", &["dehumidify", "除湿", "抽湿"]),
    ("fan", &["fan only", "送风", "通风"]),
];

#[derive(Clone, Copy)]
pub struct Kind(pub(crate) &'static Spec);

impl Kind {
    pub fn all() -> impl Iterator<Item = Kind> {
        KINDS.iter().map(Kind)
    }

    pub fn named(name: &str) -> Option<Kind> {
        Self::all().find(|kind| kind.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Every action that a device of this kind could have.
    pub fn actions(self) -> impl Iterator<Item = &'static str> {
        self.0.actions.iter().map(|(name, _)| *name)
    }

    /// Whether a command to a whole room or kind must leave it alone.
    pub fn is_guarded(self) -> bool {
        !self.0.guarded.is_empty()
    }

    pub(crate) fn unknown(name: &str) -> String {
        let known: Vec<&str> = Self::all().map(Kind::name).collect();
        format!("There is no kind {}. Use one of: {}.", quoted(name), known.join(", "))
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl std::fmt::Debug for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Kind::named(&name).ok_or_else(|| D::Error::custom(Kind::unknown(&name)))
    }
}

impl schemars::JsonSchema for Kind {
    fn schema_name() -> Cow<'static, str> {
        "Kind".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "enum": Kind::all().map(Kind::name).collect::<Vec<_>>() })
    }
}
