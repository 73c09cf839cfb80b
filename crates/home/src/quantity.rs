//! Numbers as models and speech recognisers write them: `50`, `"50%"`, `"二十六度半"`, `"max"`.

use serde_json::Value;

use crate::{
    Property,
    fold::lower_simplified,
    numerals::{chinese_integer, decimal, digit},
    property::Role,
};

const MAX_BYTES: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    Percent,
    Celsius,
    Kelvin,
}

impl Unit {
    fn symbol(self) -> &'static str {
        match self {
            Self::Percent => "%",
            Self::Celsius => "°C",
            Self::Kelvin => "K",
        }
    }
}

/// A spelling comes before any shorter one that it ends with.
const SUFFIXES: &[(Unit, &[&str])] = &[
    (Unit::Percent, &["%", "percent", "per cent", "个百分点", "趴"]),
    (Unit::Kelvin, &["kelvins", "kelvin", "k", "开尔文", "开"]),
    (
        Unit::Celsius,
        &["degrees celsius", "degree celsius", "degrees c", "celsius", "degrees", "degree", "deg"],
    ),
    (Unit::Celsius, &["°c", "° c", "°", "度c", "c", "摄氏度", "度"]),
];
const ANGLE_WORDS: &[&str] = &["度", "degrees", "degree", "deg"];
const PREFIXES: &[(Unit, &str)] = &[(Unit::Percent, "百分之"), (Unit::Celsius, "摄氏")];
const SIGNS: &[(f64, &[&str])] =
    &[(-1.0, &["-", "−", "负", "零下", "minus ", "negative "]), (1.0, &["+", "正", "plus "])];

/// A place in a range, whatever its numbers are.
#[derive(Clone, Copy)]
enum Place {
    Top,
    Bottom,
    Share(f64),
}

/// Each with the one property that its words fit, if they do not fit all.
const PLACES: &[(Place, Option<&str>, &[&str])] = &[
    (Place::Top, None, &["max", "maximum", "highest", "最大", "最高"]),
    (Place::Bottom, None, &["min", "minimum", "lowest", "最小", "最低"]),
    (Place::Top, Some("brightness"), &["brightest", "最亮", "全亮"]),
    (Place::Bottom, Some("brightness"), &["dimmest", "最暗"]),
    (Place::Top, Some("position"), &["fully open", "全开"]),
    (Place::Bottom, Some("position"), &["fully closed", "全关"]),
    (Place::Share(0.5), Some("position"), &["half open", "半开"]),
    (Place::Top, Some("speed"), &["fastest", "最快"]),
    (Place::Bottom, Some("speed"), &["slowest", "最慢"]),
    (Place::Share(1.0), None, &["full"]),
    (Place::Share(0.75), None, &["three quarters"]),
    (Place::Share(0.5), None, &["half", "a half", "one half", "halfway", "half way", "一半", "半"]),
    (Place::Share(0.25), None, &["quarter", "a quarter", "one quarter"]),
];

/// The value that a word such as 最亮 or "half" sets a property to.
pub(crate) fn place_in(property: Property, value: &Value) -> Option<f64> {
    let range = property.range()?;
    let text = plain(value.as_str()?)?.replace('-', " ");
    let named = PLACES.iter().find(|(_, only, words)| {
        words.contains(&text.as_str()) && only.is_none_or(|name| name == property.name)
    });
    match named.map(|(place, ..)| *place).or_else(|| fraction(&text).map(Place::Share))? {
        Place::Top => Some(range.nearest(range.max)),
        // The dimmest light is still on.
        Place::Bottom if property.role == Role::Level && range.min == 0.0 => Some(range.nearest(range.step)),
        Place::Bottom => Some(range.min),
        Place::Share(share) => {
            let amount = share * range.max;
            (property.unit() == Unit::Percent.symbol() && amount >= range.min).then(|| range.nearest(amount))
        }
    }
}

/// The number that a value gives in this unit, which may be a device's own.
pub(crate) fn amount_of(value: &Value, unit: &str) -> Option<f64> {
    let in_known_unit = Quantity::read(value).and_then(|quantity| quantity.in_unit(unit));
    in_known_unit.or_else(|| {
        let text = value.as_str()?.trim();
        let words = if unit == "°" { ANGLE_WORDS } else { &[] };
        let bare = words.iter().chain([&unit]).find_map(|word| text.strip_suffix(word))?;
        Quantity::parse(bare)?.in_unit("")
    })
}

/// 四分之三, from above nothing up to the whole.
fn fraction(text: &str) -> Option<f64> {
    let (parts, taken) = text.split_once("分之")?;
    let share = f64::from(chinese_integer(taken)?) / f64::from(chinese_integer(parts)?);
    (share > 0.0 && share <= 1.0).then_some(share)
}

/// The number that the text says, whatever its unit.
pub fn spoken_number(text: &str) -> Option<f64> {
    Quantity::parse(text).map(|quantity| quantity.amount)
}

fn plain(text: &str) -> Option<String> {
    // Compatibility forms would turn 5² into 52, so only width is folded for digits.
    let is_odd_digit = |c: char| c.is_numeric() && !c.is_ascii_digit() && !matches!(c, '０'..='９' | '〇');
    if text.len() > MAX_BYTES || text.contains(is_odd_digit) {
        return None;
    }
    Some(lower_simplified(text).trim().trim_end_matches('。').to_owned())
}

#[derive(Debug, PartialEq)]
pub(crate) struct Quantity {
    amount: f64,
    unit: Option<Unit>,
}

impl Quantity {
    pub fn read(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) => Some(Self { amount: number.as_f64()?, unit: None }),
            Value::String(text) => Self::parse(text),
            _ => None,
        }
    }

    pub fn in_unit(self, unit: &str) -> Option<f64> {
        self.unit.is_none_or(|own| own.symbol() == unit).then_some(self.amount)
    }

    fn parse(text: &str) -> Option<Self> {
        let text = plain(text)?;
        let mut signs = SIGNS.iter().flat_map(|(sign, words)| words.iter().map(move |word| (*sign, word)));
        let (sign, text) =
            signs.find_map(|(sign, word)| Some((sign, text.strip_prefix(word)?))).unwrap_or((1.0, &text));
        if let Some(percent) = tenths_of_whole(text) {
            return Some(Self { amount: sign * percent, unit: Some(Unit::Percent) });
        }
        let (tenths, text) = split_tenths(text);
        let before = PREFIXES.iter().find_map(|(unit, word)| Some((*unit, text.strip_prefix(word)?)));
        let text = before.map_or(text, |(_, rest)| rest);
        let mut spellings =
            SUFFIXES.iter().flat_map(|(unit, words)| words.iter().map(move |word| (*unit, word)));
        let after = spellings.find_map(|(unit, word)| Some((unit, text.strip_suffix(word)?)));
        let text = after.map_or(text, |(_, rest)| rest).trim();
        let unit = match (before, after) {
            (Some((one, _)), Some((other, _))) if one != other => return None,
            _ => before.or(after).map(|(unit, _)| unit),
        };
        Some(Self { amount: sign * (decimal(text)? + tenths), unit })
    }
}

/// Takes the fraction off 二十六度半, 26度5 or 半度.
fn split_tenths(text: &str) -> (f64, &str) {
    let mut chars = text.chars();
    let tenths = chars.next_back().and_then(|last| if last == '半' { Some(5) } else { digit(last) });
    match tenths {
        _ if matches!(text, "半度" | "half a degree") => (0.5, "0度"),
        Some(tenths) if chars.as_str().ends_with('度') => (f64::from(tenths) / 10.0, chars.as_str()),
        _ => (0.0, text),
    }
}

/// 八成, 八成五 or 八成半, in percent.
fn tenths_of_whole(text: &str) -> Option<f64> {
    let (tenths, rest) = text.split_once('成')?;
    let tenths = chinese_integer(tenths).filter(|tenths| *tenths <= 10)?;
    let units = match rest {
        "" => 0,
        "半" => 5,
        _ => chinese_integer(rest).filter(|units| *units < 10)?,
    };
    Some(f64::from(tenths * 10 + units))
}
