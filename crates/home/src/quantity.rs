//! Numbers as models and speech recognisers write them: `50`, `"50%"`, `"二十六度半"`.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

const MAX_BYTES: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unit {
    Percent,
    Celsius,
    Kelvin,
}

impl Unit {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Percent => "%",
            Self::Celsius => "°C",
            Self::Kelvin => "K",
        }
    }
}

/// A spelling comes before any shorter one that it ends with.
const SUFFIXES: &[(Unit, &[&str])] = &[
    (Unit::Percent, &["%", "percent", "per cent"]),
    (Unit::Kelvin, &["kelvins", "kelvin", "k", "开尔文", "开"]),
    (
        Unit::Celsius,
        &["degrees celsius", "degree celsius", "degrees c", "celsius", "degrees", "degree", "deg"],
    ),
    (Unit::Celsius, &["°c", "° c", "°", "度c", "c", "摄氏度", "攝氏度", "度"]),
];
const PREFIXES: &[(Unit, &str)] = &[(Unit::Percent, "百分之"), (Unit::Celsius, "摄氏")];
const SIGNS: &[(f64, &str)] =
    &[(-1.0, "-"), (-1.0, "−"), (-1.0, "负"), (-1.0, "負"), (-1.0, "零下"), (1.0, "+"), (1.0, "正")];

#[derive(Debug, PartialEq)]
pub(crate) struct Quantity {
    pub amount: f64,
    pub unit: Option<Unit>,
}

impl Quantity {
    pub fn read(value: &Value) -> Option<Self> {
        match value {
            Value::Number(number) => Some(Self { amount: number.as_f64()?, unit: None }),
            Value::String(text) if text.len() <= MAX_BYTES => Self::parse(text),
            _ => None,
        }
    }

    pub fn in_unit(self, unit: Unit) -> Option<f64> {
        self.unit.is_none_or(|own| own == unit).then_some(self.amount)
    }

    fn parse(text: &str) -> Option<Self> {
        // Compatibility forms would turn 5² into 52, so only width is folded for digits.
        if text.chars().any(|c| c.is_numeric() && !c.is_ascii_digit() && !matches!(c, '０'..='９' | '〇'))
        {
            return None;
        }
        let text = text.nfkc().collect::<String>().to_lowercase();
        let text = text.trim().trim_end_matches('。');
        let (sign, text) = SIGNS
            .iter()
            .find_map(|(sign, word)| Some((*sign, text.strip_prefix(word)?)))
            .unwrap_or((1.0, text));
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
        _ if text == "半度" => (0.5, "0度"),
        Some(tenths) if chars.as_str().ends_with('度') => (f64::from(tenths) / 10.0, chars.as_str()),
        _ => (0.0, text),
    }
}

fn decimal(text: &str) -> Option<f64> {
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return text.parse().ok();
    }
    match text.split_once(['点', '點']) {
        Some((whole, fraction)) => format!("{}.{}", integer(whole)?, digits(fraction)?).parse().ok(),
        None => integer(text).map(f64::from),
    }
}

fn digit(c: char) -> Option<u32> {
    match c {
        '〇' => Some(0),
        '两' | '兩' => Some(2),
        _ => c
            .to_digit(10)
            .or_else(|| "零一二三四五六七八九".chars().zip(0..).find(|(d, _)| *d == c).map(|(_, n)| n)),
    }
}

fn digits(text: &str) -> Option<String> {
    text.chars()
        .map(|c| char::from_digit(digit(c)?, 10))
        .collect::<Option<String>>()
        .filter(|all| !all.is_empty())
}

/// Whole numbers below 100,000 in Chinese numerals, with the spoken short form 三千五 for 3500.
fn integer(text: &str) -> Option<u32> {
    // 二六 is read digit by digit, but 两三 means "two or three".
    if let Some(plain) = digits(text).filter(|plain| plain.len() == 1 || !text.contains(['两', '兩'])) {
        return plain.parse().ok();
    }
    const NO_PLACE_YET: u32 = 100_000;
    let mut total = 0;
    let mut pending = None;
    let mut last_place = NO_PLACE_YET;
    let mut skipped = false;
    for c in text.chars() {
        let place = match c {
            '十' => 10,
            '百' => 100,
            '千' => 1000,
            '万' => 10_000,
            _ => {
                match (digit(c)?, pending) {
                    (0, None) => skipped = true,
                    (value, None) => pending = Some(value),
                    _ => return None,
                }
                continue;
            }
        };
        if place >= last_place {
            return None;
        }
        let may_stand_alone = place == 10 || (place == 100 && text == "百");
        total += place * pending.take().or(may_stand_alone.then_some(1))?;
        last_place = place;
        skipped = false;
    }
    (last_place < NO_PLACE_YET)
        .then(|| total + pending.unwrap_or(0) * if skipped { 1 } else { last_place / 10 })
}
