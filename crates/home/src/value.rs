//! Reading a caller's loose value for one property.

use serde_json::Value;

use crate::{
    Choices, Code, Failure, Property, Range, Rgb, Values,
    command::says_something,
    fold::{fold, fold_simplified},
    number,
    property::Role,
    quantity::{amount_of, place_in},
    quoted,
};

/// A number with no range stays where JSON and a device's integers are exact.
const LARGEST: f64 = 1e15;
const MAX_WORD_BYTES: usize = 256;

const YES: &[&str] = &["true", "on", "yes", "1", "enabled", "开", "打开", "开启", "是"];
const NO: &[&str] = &["false", "off", "no", "0", "disabled", "关", "关闭", "关掉", "否"];

/// Other words for a choice, accepted wherever a property has that choice.
const CHOICE_WORDS: &[(&str, &[&str])] = &[
    ("auto", &["automatic", "自动", "自动风"]),
    ("cool", &["cooling", "制冷", "冷风", "冷气"]),
    ("heat", &["heating", "制热", "暖风", "暖气"]),
    ("dry", &["dehumidify", "除湿", "抽湿"]),
    ("fan", &["fan only", "送风", "通风"]),
    ("low", &["低", "低速", "低风", "低档", "小风"]),
    ("medium", &["mid", "middle", "中", "中速", "中风", "中档"]),
    ("high", &["高", "高速", "高风", "高档", "大风"]),
    ("eco", &["节能", "省电"]),
    ("comfort", &["舒适"]),
    ("sleep", &["睡眠"]),
    ("away", &["离家", "外出"]),
    ("manual", &["手动"]),
    ("normal", &["标准", "正常"]),
    ("natural", &["自然", "自然风"]),
    ("on", YES),
    ("off", NO),
];

pub(crate) fn bad_value(error: String) -> Failure {
    Failure::new(Code::BadValue, error)
}

/// What a value should have been, as the end of "needs …".
pub(crate) struct Wanted(String);

impl Wanted {
    fn value(what: impl std::fmt::Display) -> Self {
        Self(format!("a value that is {what}"))
    }

    pub fn failure(self, subject: &str, given: Option<&Value>) -> Failure {
        let given = match given.filter(|value| says_something(value)) {
            None => "none".to_owned(),
            Some(Value::String(text)) => quoted(text),
            Some(Value::Array(_) | Value::Object(_)) => "a list or an object".to_owned(),
            Some(scalar) => scalar.to_string(),
        };
        bad_value(format!("{subject} needs {}, but got {given}.", self.0))
    }
}

/// The value as a state holds it.
pub(crate) fn read_value(property: Property, value: Option<&Value>) -> Result<Value, Wanted> {
    let text = value.and_then(as_text);
    let text = text.as_deref();
    match property.values {
        Values::Number { .. } => read_number(property, value).map(number),
        Values::Choice(choices) => {
            let wanted = || match property.name {
                "mode" => Wanted(format!("the argument mode, one of: {}", choices.listed())),
                _ => Wanted::value(format_args!("one of: {}", choices.listed())),
            };
            text.and_then(|text| read_choice(choices, text)).map(Value::from).ok_or_else(wanted)
        }
        Values::Boolean => {
            text.and_then(read_flag).map(Value::from).ok_or_else(|| Wanted::value("true or false"))
        }
        Values::Color => {
            // A lamp cannot show black, and would take it for some other colour.
            let is_shown = |color: &Rgb| *color != Rgb::BLACK || property.role == Role::Independent;
            let color = value.and_then(Value::as_str).and_then(Rgb::from_words).filter(is_shown);
            let wanted =
                || Wanted::value("a colour that it can show, as #rrggbb or a word such as red or 蓝色");
            color.map(|color| color.to_string().into()).ok_or_else(wanted)
        }
        Values::Text { max_length } => {
            let is_plain = |text: &&str| {
                text.chars().nth(max_length).is_none()
                    && !text.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'))
            };
            let wanted = || {
                Wanted::value(format_args!("text of at most {max_length} characters, with no control codes"))
            };
            text.filter(is_plain).map(Value::from).ok_or_else(wanted)
        }
    }
}

fn as_text(value: &Value) -> Option<std::borrow::Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(amount) if amount.is_f64() => Some(number(amount.as_f64()?).to_string().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

pub(crate) fn read_number(property: Property, value: Option<&Value>) -> Result<f64, Wanted> {
    let amount =
        value.and_then(|value| amount_of(value, property.unit()).or_else(|| place_in(property, value)));
    let unit = spaced_unit(property);
    match (amount, property.range()) {
        (Some(amount), _) if amount == 0.0 && property.is_level() => Ok(0.0),
        (Some(amount), Some(range)) if range.holds(amount) => Ok(range.nearest(amount)),
        (Some(amount), None) if amount.abs() < LARGEST => Ok(amount),
        (_, Some(Range { min, max, step })) => {
            Err(Wanted::value(format_args!("a number from {min} to {max}{unit} in steps of {step}")))
        }
        (_, None) => Err(Wanted::value(format_args!(
            "a number{}",
            if unit.is_empty() { unit } else { format!(" in{unit}") }
        ))),
    }
}

/// No word such as "half" is taken: it may be of the range, or of the present value.
pub(crate) fn read_change(property: Property, value: Option<&Value>) -> Result<f64, Wanted> {
    value.and_then(|value| amount_of(value, property.unit())).ok_or_else(|| {
        let step = property.range().map_or(1.0, |range| range.step);
        Wanted::value(format_args!("a signed number in{}, such as {step} or -{step}", spaced_unit(property)))
    })
}

fn spaced_unit(property: Property) -> String {
    match property.unit() {
        "" => String::new(),
        unit => format!(" {unit}"),
    }
}

fn read_flag(text: &str) -> Option<bool> {
    let word = (text.len() <= MAX_WORD_BYTES).then(|| text.trim().to_lowercase())?;
    let word = if word.is_ascii() { word } else { fold_simplified(&word) };
    if YES.contains(&word.as_str()) { Some(true) } else { NO.contains(&word.as_str()).then_some(false) }
}

/// A looser spelling counts only where it fits one choice.
fn read_choice<'a>(choices: Choices<'a>, spoken: &str) -> Option<&'a str> {
    if let Some(exact) = choices.iter().find(|choice| *choice == spoken.trim()) {
        return Some(exact);
    }
    if spoken.len() > MAX_WORD_BYTES {
        return None;
    }
    let only = |mut meant: Vec<&'a str>| meant.pop().filter(|_| meant.is_empty());
    let named = choices.iter().filter(|choice| choice.eq_ignore_ascii_case(spoken.trim())).collect();
    let folded =
        || choices.iter().filter(|choice| folds_safely(choice) && fold(choice) == fold(spoken)).collect();
    if !folds_safely(spoken) {
        return only(named);
    }
    only(named)
        .or_else(|| only(folded()))
        .or_else(|| only(choices_meant(choices, spoken, fold)))
        .or_else(|| only(choices_meant(choices, spoken, fold_simplified)))
}

/// Folding drops hyphens and points, which would make `A-` into `A` and `1.5` into `15`.
fn folds_safely(text: &str) -> bool {
    let parts: Vec<&str> = text.trim().trim_end_matches('.').split(['-', '.']).collect();
    parts.windows(2).all(|pair| pair[0].ends_with(char::is_alphabetic) && !pair[1].is_empty())
}

fn choices_meant<'a>(choices: Choices<'a>, spoken: &str, fold: fn(&str) -> String) -> Vec<&'a str> {
    let folded = fold(spoken);
    let bare = folded.trim_end_matches("模式").trim_end_matches("mode");
    let means = |choice: &&str| {
        let known = CHOICE_WORDS.iter().filter(|(name, _)| name.eq_ignore_ascii_case(choice));
        let mut synonyms = known.flat_map(|(_, words)| *words);
        fold(choice) == folded || fold(choice) == bare || synonyms.any(|word| fold(word) == bare)
    };
    choices.iter().filter(|choice| folds_safely(choice)).filter(means).collect()
}
