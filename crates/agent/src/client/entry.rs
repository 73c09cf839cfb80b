//! One server's entry in an `mcpServers` file, in the words of any client.

use std::{collections::BTreeMap, env};

use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde_json::{Map, Value};

use super::{
    Route, ToolFilter,
    variables::{VariableError, expand},
};

/// Each key that can switch a server off, with the value that does.
const SWITCHES: &[(&str, bool)] = &[("disabled", true), ("enabled", false), ("isActive", false)];
const URLS: &[&str] = &["httpUrl", "url", "baseUrl", "serverUrl"];
const TYPES: &[&str] = &["type", "transport", "transportType"];
const DENIED_TOOLS: &[&str] = &["disabledTools", "disabled_tools", "excludeTools"];
const ALLOWED_TOOLS: &[&str] = &["enabledTools", "enabled_tools", "includeTools", "allowedTools"];

pub(super) struct Mistake {
    pub field: Option<&'static str>,
    pub cause: Cause,
}

/// Any value may hold a secret, so none of these repeats one.
#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("a server has either a command or a url")]
    NoSingleRoute,
    #[error("the url must start with http:// or https://")]
    BadUrl,
    #[error("the header {0:?} has a character that no header may")]
    BadHeader(String),
    #[error(transparent)]
    Variable(#[from] VariableError),
}

fn at<E: Into<Cause>>(field: &'static str) -> impl Fn(E) -> Mistake {
    move |cause| Mistake { field: Some(field), cause: cause.into() }
}

/// `None` if it is switched off, whatever else it says.
pub(super) fn read_entry(entry: &Value) -> Result<Option<Route>, Mistake> {
    let Value::Object(fields) = entry else {
        return Err(Mistake { field: None, cause: Cause::Expected("an object with a command or a url") });
    };
    let mut entry = Entry { fields, env: BTreeMap::new() };
    for (key, off) in SWITCHES {
        if entry.read(key, flag)? == Some(*off) {
            return Ok(None);
        }
    }
    entry.env = entry.expanded_map("env")?;
    entry.route().map(Some)
}

struct Entry<'a> {
    fields: &'a Map<String, Value>,
    /// Its own variables, which its other fields may use.
    env: BTreeMap<String, String>,
}

impl Entry<'_> {
    fn read<T>(&self, key: &'static str, read: fn(&Value) -> Result<T, Cause>) -> Result<Option<T>, Mistake> {
        let given = self.fields.get(key).filter(|value| !value.is_null() && *value != "");
        given.map(read).transpose().map_err(at(key))
    }

    fn expanded(&self, key: &'static str, text: &str) -> Result<String, Mistake> {
        expand(text, &|name| self.env.get(name).cloned().or_else(|| env::var(name).ok())).map_err(at(key))
    }

    fn expanded_text(&self, key: &'static str) -> Result<Option<String>, Mistake> {
        self.read(key, text)?.map(|text| self.expanded(key, text.trim())).transpose()
    }

    fn expanded_map(&self, key: &'static str) -> Result<BTreeMap<String, String>, Mistake> {
        let mut map = self.read(key, text_map)?.unwrap_or_default();
        for value in map.values_mut() {
            *value = self.expanded(key, value)?;
        }
        Ok(map)
    }

    fn route(self) -> Result<Route, Mistake> {
        let is_given = |key: &str| self.fields.get(key).is_some_and(|value| !value.is_null() && value != "");
        let url_key = URLS.iter().copied().find(|key| is_given(key));
        let types = TYPES.iter().filter_map(|key| self.fields.get(*key)?.as_str());
        let types: Vec<String> = types.map(|name| name.trim().to_lowercase()).collect();
        let says = |name: &str| !types.is_empty() && types.iter().all(|it| it == name);
        let denies = |name: &str| !types.is_empty() && types.iter().all(|it| it != name);
        match (is_given("command"), url_key) {
            (true, _) if url_key.is_none() || says("stdio") => self.program(),
            (has_command, Some(key)) if !has_command || denies("stdio") => {
                // Where its types disagree, the server itself is asked.
                self.http(key, (says("sse") || denies("sse")).then_some(says("sse")))
            }
            _ => Err(Mistake { field: None, cause: Cause::NoSingleRoute }),
        }
    }

    fn program(self) -> Result<Route, Mistake> {
        let mut words = Vec::new();
        for word in self.read("command", one_or_more)?.unwrap_or_default() {
            words.push(self.expanded("command", word.trim())?);
        }
        if words.is_empty() {
            return Err(Mistake { field: None, cause: Cause::NoSingleRoute });
        }
        for word in self.read("args", texts)?.unwrap_or_default() {
            words.push(self.expanded("args", &word)?);
        }
        Ok(Route::Program {
            command: words.remove(0),
            args: words,
            cwd: self.expanded_text("cwd")?,
            tools: self.tool_filter()?,
            env: self.env.into_iter().map(|(name, value)| (name, value.into())).collect(),
        })
    }

    fn http(&self, key: &'static str, is_sse: Option<bool>) -> Result<Route, Mistake> {
        let url = Url::parse(&self.expanded_text(key)?.unwrap_or_default()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Cause::BadUrl);
        let url = url.map_err(at(key))?;
        let mut headers = HeaderMap::new();
        for (name, value) in self.expanded_map("headers")? {
            let (name, value) = header(&name, &value).ok_or(Cause::BadHeader(name)).map_err(at("headers"))?;
            headers.insert(name, value);
        }
        Ok(Route::Http { url, headers, is_sse, tools: self.tool_filter()? })
    }

    /// A list that cannot be read is a mistake: passed over, it would let every tool through.
    fn tool_filter(&self) -> Result<ToolFilter, Mistake> {
        let mut filter = ToolFilter::default();
        for key in DENIED_TOOLS {
            filter.denied.extend(self.read(key, texts)?.unwrap_or_default());
        }
        for key in ALLOWED_TOOLS {
            filter.allowed.extend(self.read(key, texts)?);
        }
        match self.fields.get("tools") {
            Some(Value::Object(lists)) => {
                let list = |key| {
                    let given = lists.get(key).filter(|list| !list.is_null());
                    given.map(one_or_more).transpose().map_err(at("tools"))
                };
                filter.denied.extend(list("exclude")?.unwrap_or_default());
                filter.allowed.extend(list("include")?.filter(|names| !names.is_empty()));
            }
            // Some clients keep the tools' whole definitions here, which forbids nothing.
            Some(list) => filter.allowed.extend(texts(list).ok().filter(|names| !names.is_empty())),
            None => {}
        }
        Ok(filter)
    }
}

fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::try_from(value.trim()).ok()?;
    value.set_sensitive(true);
    Some((HeaderName::try_from(name).ok()?, value))
}

fn flag(value: &Value) -> Result<bool, Cause> {
    let written = value.as_str().and_then(|text| text.trim().to_lowercase().parse().ok());
    value.as_bool().or(written).ok_or(Cause::Expected("true or false"))
}

fn text(value: &Value) -> Result<String, Cause> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Cause::Expected("text")),
    }
}

fn texts(value: &Value) -> Result<Vec<String>, Cause> {
    let texts = value.as_array().and_then(|items| items.iter().map(|item| text(item).ok()).collect());
    texts.ok_or(Cause::Expected("a list of strings"))
}

fn one_or_more(value: &Value) -> Result<Vec<String>, Cause> {
    text(value).map(|one| vec![one]).or_else(|_| texts(value))
}

fn text_map(value: &Value) -> Result<BTreeMap<String, String>, Cause> {
    const WANTED: &str = "an object of strings";
    let mut map = BTreeMap::new();
    for (name, value) in value.as_object().ok_or(Cause::Expected(WANTED))? {
        if !value.is_null() {
            map.insert(name.clone(), text(value).map_err(|_| Cause::Expected(WANTED))?);
        }
    }
    Ok(map)
}
