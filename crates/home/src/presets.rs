//! The kinds of device. Checks, errors, listings, names, controls and virtual devices all read this table,
//! so a new kind is one more entry in [`KINDS`].

use crate::{
    Access, Choices, Property, Range, Values,
    action::{Effect, Fixed},
    property::Role,
};

/// The `status` of a lock whose bolt is at neither end, as when it has jammed.
pub const NOT_FULLY_LOCKED: &str = "not_fully_locked";

#[derive(Debug)]
pub(crate) struct Preset {
    pub name: &'static str,
    /// What people are shown, in English and in Chinese.
    pub title: [&'static str; 2],
    /// Everyday words for it, beside its name. None is narrower than the kind: a switch need not be a socket.
    pub words: &'static [&'static str],
    /// The two values of `status`, the resting one first.
    pub statuses: Option<[&'static str; 2]>,
    /// Values of `status` that it may report, and that no command leads to.
    pub faults: &'static [&'static str],
    pub properties: &'static [PresetProperty],
    /// Its actions beside those of its properties.
    pub verbs: &'static [Verb],
    /// For a device that declares none.
    pub events: &'static [&'static str],
    /// It may report readings that it has not declared.
    pub takes_any_reading: bool,
    pub is_guarded: bool,
    pub travels: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Presence {
    /// Unless the device leaves it out.
    Usual,
    /// Only if the device takes it.
    Optional,
    /// Taken but never shown: a scene may be from when the device passed for a switch.
    Unlisted,
}

#[derive(Debug)]
pub(crate) struct PresetProperty {
    pub property: Property<'static>,
    pub presence: Presence,
    /// Everyday words for it, beside its name.
    pub words: &'static [&'static str],
}

#[derive(Debug)]
pub(crate) struct Verb {
    pub name: &'static str,
    pub effect: Effect<'static>,
    pub presence: Presence,
}

const fn verb(name: &'static str, effect: Effect<'static>) -> Verb {
    Verb { name, effect, presence: Presence::Usual }
}

const fn property(name: &'static str, values: Values<'static>) -> PresetProperty {
    PresetProperty { property: Property::plain(name, values), presence: Presence::Usual, words: &[] }
}

const fn number(name: &'static str, [min, max, step]: [f64; 3], unit: &'static str) -> PresetProperty {
    property(name, Values::Number { range: Some(Range { min, max, step }), unit })
}

const fn percent(name: &'static str) -> PresetProperty {
    number(name, [0.0, 100.0, 1.0], "%")
}

const fn choice(name: &'static str, values: &'static [&'static str]) -> PresetProperty {
    property(name, Values::Choice(Choices::preset(values)))
}

const fn reading(name: &'static str, unit: &'static str) -> PresetProperty {
    property(name, Values::Number { range: None, unit }).read_only().optional()
}

impl PresetProperty {
    const fn usually(mut self, value: f64) -> Self {
        self.property.usual = value;
        self
    }

    const fn role(mut self, role: Role) -> Self {
        self.property.role = role;
        self
    }

    const fn adjustable(mut self) -> Self {
        self.property.is_adjustable = true;
        self
    }

    const fn read_only(mut self) -> Self {
        self.property.access = Access::ReadOnly;
        self
    }

    const fn optional(self) -> Self {
        Self { presence: Presence::Optional, ..self }
    }

    const fn called(self, words: &'static [&'static str]) -> Self {
        Self { words, ..self }
    }
}

const fn temperature(range: [f64; 3], usual: f64) -> PresetProperty {
    number("temperature", range, "°C").usually(usual).role(Role::Target).called(&["温度", "temp"])
}

const fn mode(values: &'static [&'static str]) -> PresetProperty {
    choice("mode", values).role(Role::Target).called(&["模式", "hvac mode"])
}

const POSITION: PresetProperty =
    percent("position").usually(100.0).role(Role::Opening).called(&["位置", "开度"]);
const SPEED: PresetProperty = percent("speed").usually(50.0).role(Role::Level).called(&["风速", "fan speed"]);
const ROOM_TEMPERATURE: PresetProperty = reading("current_temperature", "°C").usually(22.0);
const PRESET: PresetProperty = choice("preset", &["none", "eco", "comfort", "sleep", "away"])
    .optional()
    .called(&["预设", "preset mode"]);

const ON: Verb = verb("on", Effect::On);
const OFF: Verb = verb("off", Effect::Off);
const OPEN: Verb = verb("open", Effect::On);
const CLOSE: Verb = verb("close", Effect::Off);
const TOGGLE: Verb = verb("toggle", Effect::Toggle);
const STOP: Verb = verb("stop", Effect::Stop);
const FORMER_TOGGLE: Verb = Verb { presence: Presence::Unlisted, ..TOGGLE };

/// What a device of any kind may have.
pub(crate) static ANY_KIND: &[PresetProperty] = &[
    reading("battery", "%").usually(100.0),
    property("battery_low", Values::Boolean).read_only().optional(),
    reading("power", "W"),
    reading("energy", "kWh"),
];

const BARE: Preset = Preset {
    name: "",
    title: ["", ""],
    words: &[],
    statuses: None,
    faults: &[],
    properties: &[],
    verbs: &[],
    events: &[],
    takes_any_reading: false,
    is_guarded: false,
    travels: false,
};

const SWITCHED: Preset = Preset { statuses: Some(["off", "on"]), verbs: &[ON, OFF], ..BARE };

const GATE: Preset = Preset {
    statuses: Some(["closed", "open"]),
    properties: &[POSITION.optional()],
    verbs: &[OPEN, ON, CLOSE, OFF, Verb { presence: Presence::Optional, ..STOP }, FORMER_TOGGLE],
    is_guarded: true,
    travels: true,
    ..BARE
};

pub(crate) static KINDS: &[Preset] = &[
    Preset {
        name: "light",
        title: ["Light", "灯"],
        words: &["lights", "lamp", "lamps", "灯", "灯光", "电灯", "燈"],
        properties: &[
            percent("brightness").usually(80.0).role(Role::Level).adjustable().called(&["亮度"]),
            number("color_temperature", [2700.0, 6500.0, 50.0], "K")
                .usually(4000.0)
                .role(Role::Target)
                .optional()
                .called(&["色温", "colour temperature", "color temp", "colour temp"]),
            property("color", Values::Color).role(Role::Target).optional().called(&["颜色", "colour"]),
        ],
        verbs: &[ON, OFF, TOGGLE],
        ..SWITCHED
    },
    Preset {
        name: "ac",
        title: ["Air conditioner", "空调"],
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
        properties: &[
            temperature([16.0, 30.0, 1.0], 26.0).adjustable(),
            mode(&["auto", "cool", "heat", "dry", "fan"]),
            ROOM_TEMPERATURE,
            choice("fan_mode", &["auto", "low", "medium", "high"]).optional().called(&[
                "风速",
                "风量",
                "fan",
                "fan speed",
            ]),
            choice("swing", &["off", "on"]).optional().called(&["扫风", "摆风", "swing mode"]),
            PRESET,
        ],
        ..SWITCHED
    },
    Preset {
        name: "curtain",
        title: ["Curtain", "窗帘"],
        words: &["curtains", "blind", "blinds", "drapes", "窗帘", "帘子", "窗簾"],
        properties: &[POSITION.adjustable(), percent("tilt").optional().called(&["角度", "倾角"])],
        verbs: &[ON, OPEN, OFF, CLOSE, STOP],
        travels: true,
        ..SWITCHED
    },
    Preset {
        name: "switch",
        title: ["Switch", "开关"],
        words: &["switches", "开关", "開關"],
        verbs: &[ON, OFF, TOGGLE],
        ..SWITCHED
    },
    Preset {
        name: "fan",
        title: ["Fan", "风扇"],
        words: &["fans", "风扇", "电扇", "电风扇", "風扇"],
        properties: &[SPEED, mode(&["normal", "natural", "sleep"]).optional()],
        ..SWITCHED
    },
    Preset {
        name: "lock",
        title: ["Lock", "门锁"],
        words: &["locks", "door lock", "锁", "门锁", "門鎖"],
        statuses: Some(["locked", "unlocked"]),
        faults: &[NOT_FULLY_LOCKED],
        verbs: &[verb("lock", Effect::Off), verb("unlock", Effect::On)],
        is_guarded: true,
        ..BARE
    },
    Preset {
        name: "sensor",
        title: ["Sensor", "传感器"],
        words: &["sensors", "传感器", "感应器", "傳感器"],
        properties: &[property("open", Values::Boolean).read_only().optional()],
        takes_any_reading: true,
        ..BARE
    },
    Preset {
        name: "thermostat",
        title: ["Thermostat", "温控器"],
        words: &["thermostats", "heating", "heater", "heaters", "温控器", "恒温器", "暖气"],
        properties: &[
            temperature([5.0, 35.0, 0.5], 20.0).adjustable(),
            mode(&["heat", "auto"]).optional(),
            ROOM_TEMPERATURE,
            PRESET,
        ],
        ..SWITCHED
    },
    Preset {
        name: "water_heater",
        title: ["Water heater", "热水器"],
        words: &["water heaters", "热水器"],
        properties: &[temperature([30.0, 75.0, 1.0], 50.0), ROOM_TEMPERATURE],
        ..SWITCHED
    },
    Preset {
        name: "humidifier",
        title: ["Humidifier", "加湿器"],
        words: &["humidifiers", "加湿器"],
        properties: &[
            percent("humidity").usually(50.0).role(Role::Target).called(&["湿度"]),
            reading("current_humidity", "%").usually(45.0),
        ],
        ..SWITCHED
    },
    Preset {
        name: "purifier",
        title: ["Purifier", "净化器"],
        words: &["purifiers", "air purifier", "air purifiers", "净化器", "空气净化器"],
        properties: &[SPEED, mode(&["auto", "manual", "sleep"]).optional()],
        ..SWITCHED
    },
    Preset {
        name: "media_player",
        title: ["Player", "播放器"],
        words: &["media players", "player", "players", "播放器"],
        properties: &[
            percent("volume").usually(30.0).adjustable().called(&["音量"]),
            property("muted", Values::Boolean).called(&["静音", "mute"]),
            property("playing", Values::Boolean).read_only().role(Role::Activity),
            choice("source", &["tv", "hdmi1", "hdmi2"]).optional().called(&["信号源", "输入源", "input"]),
        ],
        verbs: &[
            ON,
            OFF,
            verb("play", Effect::Leave("playing", Fixed::Flag(true))),
            verb("pause", Effect::Leave("playing", Fixed::Flag(false))),
            verb("next", Effect::Act),
            verb("previous", Effect::Act),
        ],
        ..SWITCHED
    },
    Preset {
        name: "vacuum",
        title: ["Vacuum", "扫地机"],
        words: &["vacuums", "robot vacuum", "扫地机", "扫地机器人", "吸尘器"],
        properties: &[choice("status", &["docked", "cleaning", "paused", "returning", "error"]).read_only()],
        verbs: &[
            verb("start", Effect::Leave("status", Fixed::Word("cleaning"))),
            verb("pause", Effect::Leave("status", Fixed::Word("paused"))),
            verb("dock", Effect::Leave("status", Fixed::Word("docked"))),
        ],
        ..BARE
    },
    Preset { name: "valve", title: ["Valve", "阀门"], words: &["valves", "阀", "阀门"], ..GATE },
    Preset {
        name: "garage_door",
        title: ["Garage door", "车库门"],
        words: &["garage doors", "车库门"],
        ..GATE
    },
    Preset {
        name: "siren",
        title: ["Siren", "警报器"],
        words: &["sirens", "警笛", "警号"],
        verbs: &[ON, OFF, FORMER_TOGGLE],
        is_guarded: true,
        ..SWITCHED
    },
    Preset {
        name: "button",
        title: ["Button", "按钮"],
        words: &["buttons", "按钮", "按键"],
        events: &["single", "double", "hold", "release"],
        ..BARE
    },
    Preset { name: "custom", title: ["Custom", "自定义"], ..BARE },
];
