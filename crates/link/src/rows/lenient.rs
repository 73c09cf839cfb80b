//! Reading a row's parts one by one, so that a part from a later release costs only itself.

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error};
use serde_json::value::RawValue;

fn parse<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Option<T> {
    serde_json::from_str(raw.get()).ok()
}

/// For a field whose absence claims nothing: an unreadable value counts as absent.
pub(super) fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(parse(<&RawValue>::deserialize(deserializer)?).unwrap_or_default())
}

/// For a list whose items stand alone: the unreadable ones are left out.
pub(super) fn readable_items<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    let items: Vec<&RawValue> = or_default(deserializer)?;
    Ok(items.into_iter().filter_map(parse).collect())
}

/// An order or a verdict.
#[derive(Debug)]
pub(crate) enum Entry<T> {
    Readable(T),
    /// Its number is all that could be read, which is enough to end its command.
    Unreadable {
        seq: u64,
    },
}

impl<T: Serialize> Serialize for Entry<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Readable(entry) => entry.serialize(serializer),
            Self::Unreadable { .. } => Err(S::Error::custom("only a reader makes an unreadable entry")),
        }
    }
}

/// An entry without so much as a number is left out.
pub(super) fn entries<'de, D, T>(deserializer: D) -> Result<Vec<Entry<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de>,
{
    #[derive(Deserialize)]
    struct Numbered {
        seq: u64,
    }
    let read = |raw: &'de RawValue| match parse(raw) {
        _ if !raw.get().starts_with('{') => None,
        Some(entry) => Some(Entry::Readable(entry)),
        None => parse(raw).map(|Numbered { seq }| Entry::Unreadable { seq }),
    };
    Ok(Vec::<&RawValue>::deserialize(deserializer)?.into_iter().filter_map(read).collect())
}
