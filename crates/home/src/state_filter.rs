//! Choosing devices by what they last reported: "which are on?", "what needs a battery?".

use serde_json::Value;

use crate::{
    Code, Device, Failure, Kind, NOT_FULLY_LOCKED, Property, State, Values, fold::fold_simplified,
    quantity::amount_of, quoted,
};

const MAX_WORD_BYTES: usize = 128;
/// Statuses that are no kind's own `status`.
const DERIVED: &[&str] = &["playing", "online", "offline"];
/// What a caller sends who must send something.
const ANY: &[&str] = &["all", "any", "全部", "所有"];

/// Other words for a status. Chinese has one word for on and open, and one for off and closed.
const OTHER_WORDS: &[(&[&str], &[&str])] = &[
    (&["on"], &["turned on", "switched on", "powered on", "lit", "亮", "亮着", "开机"]),
    (&["on", "cleaning"], &["running", "运行", "运行中", "工作中"]),
    (&["off"], &["turned off", "switched off", "powered off", "熄灭", "关机"]),
    (&["on", "open"], &["开", "开着", "开了", "打开", "开启", "已打开", "已开启", "没关", "未关"]),
    (&["off", "closed"], &["关", "关着", "关了", "关闭", "关掉", "关上", "已关闭", "没开"]),
    (&["open"], &["opened", "拉开"]),
    (&["closed"], &["close", "shut", "拉上", "合上"]),
    (&["locked"], &["锁着", "锁了", "上锁", "已锁", "已上锁", "锁上"]),
    (&["unlocked"], &["not locked", "没锁", "未锁", "未上锁", "解锁", "已解锁"]),
    (&[NOT_FULLY_LOCKED], &["jammed", "卡住"]),
    (&["cleaning"], &["清扫", "清扫中", "打扫中"]),
    (&["docked"], &["充电中"]),
    (&["paused"], &["暂停"]),
    (&["returning"], &["回充", "回充中"]),
    (&["error"], &["故障"]),
    (&["playing"], &["播放", "播放中"]),
    (&["online"], &["available", "reachable", "connected", "在线"]),
    (&["offline"], &["unavailable", "unreachable", "disconnected", "离线", "掉线", "不在线"]),
];

/// In this order, a device's fit to several conditions is the least of its fits to each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Differs,
    /// It could fit, but it is offline or has given no such reading.
    Unknown,
    Fits,
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Fits } else { Self::Differs }
    }
}

#[derive(Debug)]
pub struct StateFilter {
    /// Any one of these will do. With none, the status does not matter.
    statuses: Vec<String>,
    /// The status is no word that we know, and only a device's own report can make it one.
    is_foreign: bool,
    battery_below: Option<f64>,
}

impl StateFilter {
    /// `None` where the arguments leave no device out.
    pub fn read(status: Option<&str>, battery_below: Option<&Value>) -> Result<Option<Self>, Failure> {
        let battery_below = battery_below.map(|value| {
            let error = "Send battery_below as a percentage, such as 20.";
            percentage(value).filter(|it| *it >= 0.0).ok_or_else(|| Failure::new(Code::BadRequest, error))
        });
        let mut filter =
            Self { statuses: Vec::new(), is_foreign: false, battery_below: battery_below.transpose()? };
        if let Some(word) = status {
            let meant = statuses_meant(word);
            filter.is_foreign = meant.is_none();
            filter.statuses = meant.unwrap_or_else(|| vec![word.trim().to_owned()]);
        }
        Ok((filter.asks_status() || filter.asks_battery()).then_some(filter))
    }

    /// Asked of one kind, "on" and "open" mean whatever that kind calls them, so that an unlocked door is never "none".
    pub fn of_kind(mut self, kind: Option<Kind>) -> Self {
        let Some([resting, active]) = kind.and_then(|kind| kind.0.statuses) else { return self };
        for (words, own) in [(["on", "open"], active), (["off", "closed"], resting)] {
            if self.statuses.iter().any(|status| words.contains(&status.as_str())) {
                self.statuses.push(own.to_owned());
            }
        }
        self
    }

    pub fn asks_status(&self) -> bool {
        !self.statuses.is_empty()
    }

    pub fn asks_battery(&self) -> bool {
        self.battery_below.is_some()
    }

    /// Why the filter is refused if no device fits it. A misspelt word must not read as "there are none".
    pub fn objection_to_none(&self) -> Option<Failure> {
        let word = self.statuses.first().filter(|_| self.is_foreign)?;
        let known = known_statuses().join(", ");
        let error = format!("There is no status {}. Use one of: {known}.", quoted(word));
        Some(Failure::new(Code::BadRequest, error))
    }

    pub fn fit(&self, device: &Device, is_online: bool, state: &State) -> Fit {
        let by_status = self.statuses.iter().map(|status| status_fit(status, device, is_online, state)).max();
        let by_battery = self.battery_below.map(|limit| battery_fit(limit, device, state));
        by_status.unwrap_or(Fit::Fits).min(by_battery.unwrap_or(Fit::Fits))
    }

    /// Whether this field of a device's state says why it fits.
    pub fn rests_on(&self, device: &Device, field: &str) -> bool {
        match field {
            "battery" | "battery_low" => self.asks_battery(),
            "status" | "open" | "playing" => self.asks_status(),
            _ => self.asks_status() && device.level_name() == Some(field),
        }
    }
}

impl Device {
    /// Whether it says that it has a battery, or has reported one.
    pub fn has_battery(&self, state: &State) -> bool {
        let has = |name: &str| {
            self.property(name).is_some() || self.units.contains_key(name) || state.contains_key(name)
        };
        has("battery") || has("battery_low")
    }
}

fn statuses_of_kind(kind: Kind) -> Vec<&'static str> {
    statuses(kind, kind.0.statuses, kind.property("status").map(|preset| preset.property))
}

/// Every value of `status`, which is either switched between two words or a property like any other.
fn statuses<'a>(kind: Kind, words: Option<[&'a str; 2]>, property: Option<Property<'a>>) -> Vec<&'a str> {
    match (words, property.map(|property| property.values)) {
        (Some(words), _) => [&words, kind.0.faults].concat(),
        (None, Some(Values::Choice(choices))) => choices.iter().collect(),
        _ => Vec::new(),
    }
}

fn known_statuses() -> Vec<&'static str> {
    let mut known = Vec::new();
    for status in Kind::all().flat_map(statuses_of_kind).chain(DERIVED.iter().copied()) {
        if !known.contains(&status) {
            known.push(status);
        }
    }
    known
}

pub(crate) fn statuses_meant(word: &str) -> Option<Vec<String>> {
    if word.len() > MAX_WORD_BYTES {
        return None;
    }
    let folded = fold_simplified(word);
    let folded = folded.trim_end_matches('的');
    let is_meant = |word: &&str| fold_simplified(word) == folded;
    if ANY.iter().any(is_meant) {
        return Some(Vec::new());
    }
    if let Some(status) = known_statuses().into_iter().find(is_meant) {
        return Some(vec![status.to_owned()]);
    }
    let (statuses, _) = OTHER_WORDS.iter().find(|(_, words)| words.iter().any(is_meant))?;
    Some(statuses.iter().map(|status| (*status).to_owned()).collect())
}

fn status_fit(wanted: &str, device: &Device, is_online: bool, state: &State) -> Fit {
    // A flag of the state that says the same, and the `status` that a curtain has for it.
    let (flag, of_curtain) = match wanted {
        "online" => return is_online.into(),
        "offline" => return (!is_online).into(),
        "open" => (Some(("open", true)), Some("on")),
        "closed" => (Some(("open", false)), Some("off")),
        "playing" => (Some(("playing", true)), None),
        _ => (None, None),
    };
    let status = state.get("status").and_then(Value::as_str);
    let wanted = of_curtain.filter(|_| is_curtain(device)).unwrap_or(wanted);
    let flag = flag.filter(|(name, _)| device.property(name).is_some() || state.contains_key(*name));
    let fits = if let Some((name, value)) = flag {
        let is_silent = name == "playing" && status == Some("off");
        state.get(name).and_then(Value::as_bool).map(|it| it == value && !is_silent)
    } else if status.is_some_and(|it| it.eq_ignore_ascii_case(wanted)) {
        Some(true)
    } else if statuses(device.kind, device.status_words(), device.property("status")).contains(&wanted) {
        // Whoever asks which doors are unlocked wants to hear of one that has jammed.
        status.map(|it| wanted == "unlocked" && it == NOT_FULLY_LOCKED)
    } else {
        return Fit::Differs;
    };
    fits.filter(|_| is_online).map_or(Fit::Unknown, Fit::from)
}

/// It opens and closes, but its `status` is on or off.
fn is_curtain(device: &Device) -> bool {
    device.status_words() == Some(["off", "on"]) && device.kind.travels()
}

/// An offline device's last reading counts, since a flat battery is often why it is offline.
fn battery_fit(limit: f64, device: &Device, state: &State) -> Fit {
    let unit =
        device.units.get("battery").map(String::as_str).or(device.property("battery").map(Property::unit));
    let is_percentage = unit.is_none_or(|unit| ["", "%", "％", "percent"].contains(&unit));
    if let Some(charge) = state.get("battery").filter(|_| is_percentage).and_then(percentage) {
        return (charge < limit).into();
    }
    match state.get("battery_low").and_then(Value::as_bool) {
        Some(is_low) => is_low.into(),
        None if device.has_battery(state) => Fit::Unknown,
        None => Fit::Differs,
    }
}

fn percentage(value: &Value) -> Option<f64> {
    amount_of(value, "%")
}
