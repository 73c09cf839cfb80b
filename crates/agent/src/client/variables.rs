//! `${KEY}`, `${env:KEY}` and `${KEY:-default}` in a server's entry.

use harmony_home::quoted;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum VariableError {
    #[error("the environment variable {0} is not set")]
    Unset(String),
    #[error("only an editor can ask for the input {}; use ${{NAME}} and set that variable", quoted(.0))]
    Input(String),
}

/// A value is never expanded again, and whatever is no variable stays as it is written.
pub(super) fn expand(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, VariableError> {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        let Some((inside, after)) = after.split_once('}') else { break };
        expanded += before;
        expanded += &value_of(inside, lookup)?;
        rest = after;
    }
    Ok(expanded + rest)
}

fn value_of(inside: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<String, VariableError> {
    if let Some(input) = inside.strip_prefix("input:") {
        return Err(VariableError::Input(input.to_owned()));
    }
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
    let name = name.strip_prefix("env:").unwrap_or(name);
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name {
        return Ok(format!("${{{inside}}}"));
    }
    let value = match name {
        "userHome" => lookup("HOME").or_else(|| lookup("USERPROFILE")),
        _ => lookup(name),
    };
    match default {
        Some(default) => Ok(value.filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned())),
        None => value.ok_or_else(|| VariableError::Unset(name.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{RngSeed, TestRunner},
    };

    use super::*;

    #[test]
    fn each_piece_is_expanded_once_whatever_stands_beside_it() {
        let pieces = vec![
            ("${KEY}", "${EMPTY}x"),
            ("${env:KEY}", "${EMPTY}x"),
            ("${EMPTY}", ""),
            ("${EMPTY:-a:-b}", "a:-b"),
            ("${env:UNSET:-}", ""),
            ("${1}", "${1}"),
            ("${file%.*}", "${file%.*}"),
            ("$KEY", "$KEY"),
            ("灯}", "灯}"),
        ];
        let lookup = |name: &str| match name {
            "KEY" => Some("${EMPTY}x".to_owned()),
            "EMPTY" => Some(String::new()),
            _ => None,
        };
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
        let texts = prop::collection::vec(prop::sample::select(pieces), 0..6);
        let check = |chosen: Vec<(&str, &str)>| {
            let (text, expected): (String, String) = chosen.into_iter().unzip();
            prop_assert_eq!(expand(&format!("{text}${{"), &lookup), Ok(expected + "${"));
            prop_assert_eq!(expand(&(text + "${UNSET}"), &lookup), Err(VariableError::Unset("UNSET".into())));
            Ok(())
        };
        TestRunner::new(config).run(&texts, check).unwrap();
    }
}
