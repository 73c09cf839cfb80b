//! A JSON5 file that a person wrote, and errors that point into it.

use std::{borrow::Cow, fmt};

use json5::ErrorCode;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny};

use crate::lenient::Lenient;

pub const MAX_FILE_BYTES: usize = 8 << 20;
/// Input methods and word processors put in punctuation that looks right and is not.
const LOOKALIKES: &str = "，、：；“”‘’＂＇「」｛｝【】［］．。－−–";

/// A mistake in a file: its name, the place and the cause, on one line.
#[derive(Debug, PartialEq)]
pub struct FileError(String);

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for FileError {}

pub struct Document<'a> {
    name: &'a str,
    text: Cow<'a, str>,
}

impl<'a> Document<'a> {
    pub fn new(name: &'a str, bytes: &'a [u8]) -> Result<Self, FileError> {
        if bytes.len() > MAX_FILE_BYTES {
            return Err(FileError(format!(
                "{name}: the file is larger than the limit of {} MiB",
                MAX_FILE_BYTES >> 20
            )));
        }
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
        if is_garbled || text.contains('\0') {
            let line = text.split(['\u{fffd}', '\0']).next().unwrap_or_default().split('\n').count();
            return Err(FileError(format!(
                "{name}:{line}: the text is not UTF-8; save the file again with the encoding UTF-8"
            )));
        }
        if text.trim().is_empty() {
            return Err(FileError(format!("{name}: the file is empty")));
        }
        Ok(Self { name, text })
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// A mistake in the file as a whole.
    pub(crate) fn error_in_whole(&self, cause: impl fmt::Display) -> FileError {
        FileError(format!("{}: {cause}", self.name))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        json5::from_str(&self.text).map(|Lenient(value)| value).map_err(|error| {
            // Tracking the path slows parsing, so only a file that failed is read that way.
            let mut again = json5::Deserializer::from_str(&self.text);
            let tracked = serde_path_to_error::deserialize::<_, Lenient<T>>(&mut again);
            let path = tracked.err().map(|error| error.path().to_string()).unwrap_or_default();
            let message = error.to_string();
            let suffix = error.position().map(|at| format!(" at {at}")).unwrap_or_default();
            let cause = message.strip_suffix(&suffix).unwrap_or(&message);
            let path = path.trim_end_matches(['.', '?']);
            let hint = self.typing_hint(&error).map(|hint| format!("; {hint}")).unwrap_or_default();
            self.error(error.position(), path, &format!("{cause}{hint}"))
        })
    }

    /// An error at the value that `path` leads to, such as `["boards", "1", "id"]`.
    pub fn error_at(&self, path: &[&str], cause: impl fmt::Display) -> FileError {
        let found = Seek(path).deserialize(&mut json5::Deserializer::from_str(&self.text));
        let steps = path.iter().map(|step| match step.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) => format!(".{step}"),
        });
        let path: String = steps.collect();
        self.error(
            found.err().and_then(|error| error.position()),
            path.trim_start_matches('.'),
            &cause.to_string(),
        )
    }

    fn error(&self, at: Option<json5::Position>, path: &str, cause: &str) -> FileError {
        let place = at.map(|at| format!(":{}:{}", at.line + 1, at.column + 1)).unwrap_or_default();
        let separator = if path.is_empty() { "" } else { ": " };
        FileError(format!("{}{place}: {path}{separator}{cause}", self.name))
    }

    /// What a person most likely did, where the parser only says what it expected.
    fn typing_hint(&self, error: &json5::Error) -> Option<String> {
        let code = error.code()?;
        let at = error.position()?;
        let line = self.text.lines().nth(at.line)?;
        let (before, rest) =
            line.split_at(line.char_indices().nth(at.column).map_or(line.len(), |(at, _)| at));
        let found = rest.chars().next().unwrap_or('\n');
        let is_outside = matches!(code, ErrorCode::ExpectedOpeningBrace | ErrorCode::TrailingCharacters);
        let is_fence = |line: &str| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        if is_outside && self.text.lines().any(is_fence) {
            return Some(
                "this is Markdown, so take out the fence of ``` and all that is outside it".to_owned(),
            );
        }
        // A string that ends in a curly quote runs on, so the parser stumbles further along.
        let runs_on = matches!(code, ErrorCode::LineTerminatorInString | ErrorCode::ExpectedComma);
        let lookalike = match found {
            _ if LOOKALIKES.contains(found) => Some(found),
            _ => before.chars().rfind(|c| runs_on && *c == '”'),
        };
        match (lookalike, code) {
            (Some(c), _) => Some(format!("{c} is not JSON5 punctuation, so type its ASCII form")),
            (_, ErrorCode::ExpectedString) if found.is_alphanumeric() && !rest.starts_with("null") => {
                Some("put it in quotes".to_owned())
            }
            (_, ErrorCode::ExpectedOpeningBracket) => Some("a list is wanted here, in [ ]".to_owned()),
            _ if found == '#' => Some("a comment starts with //".to_owned()),
            _ => None,
        }
    }
}

/// Walks to a path and fails there, which makes the parser say where that is.
struct Seek<'p>(&'p [&'p str]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the path to go on")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if let Some((step, rest)) = self.0.split_first() {
            for _ in 0..step.parse().unwrap_or(0_usize) {
                items.next_element::<IgnoredAny>()?;
            }
            items.next_element_seed(Seek(rest))?;
        }
        Err(de::Error::custom("here"))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        if let Some((step, rest)) = self.0.split_first() {
            while let Some(key) = fields.next_key::<String>()? {
                if key.trim() == *step {
                    return fields.next_value_seed(Seek(rest));
                }
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Err(de::Error::custom("here"))
    }
}
