//! The `mcpServers` file, as desktop clients write it.

use std::collections::BTreeMap;

use harmony_home::{Document, FileError, Secret};
use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};
use serde::Deserialize;

use super::InProcess;
use crate::ServerError;

/// How to reach a server.
#[derive(Clone)]
pub enum Route {
    Program {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, Secret>,
        cwd: Option<String>,
    },
    /// `is_sse` is `None` where the file does not say which of the two transports it speaks.
    Http {
        url: Url,
        headers: HeaderMap,
        is_sse: Option<bool>,
    },
    InProcess(InProcess),
}

impl Route {
    /// Some servers keep their key in the URL, so an error gives only its origin.
    pub(super) fn without_secrets(&self, error: ServerError) -> ServerError {
        match (self, error) {
            (Self::Http { url, .. }, ServerError::Transport(words)) => {
                ServerError::Transport(words.replace(url.as_str(), &url.origin().ascii_serialization()))
            }
            (_, error) => error,
        }
    }
}

/// A URL or a header may hold a secret, so no error repeats one.
#[derive(Debug, thiserror::Error)]
enum EntryError {
    #[error("a server has either a command or a url")]
    NoSingleRoute,
    #[error("the url must start with http:// or https://")]
    BadUrl,
    #[error("the header {0:?} has a character that no header may")]
    BadHeader(String),
}

/// Clients keep settings of their own in this file, so unknown keys are passed over.
#[derive(Deserialize)]
struct File {
    #[serde(rename = "mcpServers", alias = "servers", deserialize_with = "harmony_home::unique_keys")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, Secret>,
    cwd: Option<String>,
    #[serde(alias = "baseUrl", alias = "serverUrl", alias = "httpUrl")]
    url: Option<Secret>,
    headers: BTreeMap<String, Secret>,
    #[serde(alias = "transport", alias = "transportType")]
    r#type: Option<String>,
    disabled: bool,
    is_active: Option<bool>,
}

/// Each server that is switched on, by name. `name` is how errors refer to the file.
pub fn read_servers(name: &str, bytes: &[u8]) -> Result<Vec<(String, Route)>, FileError> {
    let document = Document::new(name, bytes)?;
    let entries = document
        .parse::<File>()?
        .servers
        .into_iter()
        .filter(|(_, entry)| !entry.disabled && entry.is_active != Some(false));
    entries
        .map(|(server, entry)| match entry.into_route() {
            Ok(route) => Ok((server, route)),
            Err(cause) => Err(document.error_at(&["mcpServers", &server], cause.to_string())),
        })
        .collect()
}

impl Entry {
    fn into_route(self) -> Result<Route, EntryError> {
        let Self { command, args, env, cwd, url, headers, r#type, .. } = self;
        let command = command.filter(|it| !it.is_empty());
        let url = url.filter(|it| !it.expose().is_empty());
        match (command, url) {
            (Some(command), None) => Ok(Route::Program { command, args, env, cwd }),
            (None, Some(url)) => Ok(Route::Http {
                url: http_url(&url).ok_or(EntryError::BadUrl)?,
                headers: headers.into_iter().map(header).collect::<Result<_, _>>()?,
                is_sse: r#type.map(|name| name.eq_ignore_ascii_case("sse")),
            }),
            _ => Err(EntryError::NoSingleRoute),
        }
    }
}

fn http_url(url: &Secret) -> Option<Url> {
    Url::parse(url.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn header((name, value): (String, Secret)) -> Result<(HeaderName, HeaderValue), EntryError> {
    let bad = || EntryError::BadHeader(name.clone());
    let mut value = HeaderValue::try_from(value.expose().trim()).map_err(|_| bad())?;
    value.set_sensitive(true);
    Ok((HeaderName::try_from(&name).map_err(|_| bad())?, value))
}
