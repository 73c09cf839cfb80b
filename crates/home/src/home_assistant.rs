//! How a home file names a Home Assistant.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Document, FileError, Secret, mistakes::DriverError};

/// People copy an address with any of these at its end.
const API_PATHS: [&str; 2] = ["/api/websocket", "/api"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HomeAssistantEntry {
    /// As a browser reaches it, such as `http://homeassistant.local:8123`.
    url: Secret,
    /// A long-lived access token. `token_file` keeps it out of this file.
    token: Option<Secret>,
    /// A file that holds the token. A relative path starts at the home file's folder.
    token_file: Option<Secret>,
    /// A PEM file with the certificate authority of an `https` address.
    ca_file: Option<String>,
    /// Default `exposed`.
    #[serde(default)]
    entities: Entities,
}

/// Which entities are imported, beside those that have an entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Entities {
    /// Those that are exposed to Assist.
    #[default]
    Exposed,
    /// Every one that fits a kind.
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Written(Secret),
    InFile(PathBuf),
}

/// How to reach a Home Assistant, and what to take from it.
#[derive(Clone, Debug, PartialEq)]
pub struct HomeAssistant {
    pub host: String,
    pub port: u16,
    pub tls: bool,
    /// What a proxy puts before `/api`. Usually empty.
    pub path_prefix: String,
    pub token: Token,
    pub ca_file: Option<PathBuf>,
    pub entities: Entities,
}

impl HomeAssistantEntry {
    pub(crate) fn checked(self) -> Result<HomeAssistant, DriverError> {
        let url = fluent_uri::Uri::parse(self.url.expose().trim()).map_err(|_| DriverError::BadUrl)?;
        let authority = url.authority().filter(|it| !it.host().is_empty() && !it.has_userinfo());
        let authority = authority.ok_or(DriverError::BadUrl)?;
        let (tls, usual_port) = match url.scheme().as_str().to_ascii_lowercase().as_str() {
            "http" | "ws" => (false, 80),
            "https" | "wss" => (true, 443),
            _ => return Err(DriverError::BadUrl),
        };
        if self.ca_file.is_some() && !tls {
            return Err(DriverError::AuthorityWithoutHttps);
        }
        let token = match (self.token, self.token_file) {
            (Some(token), None) => Token::Written(bare_token(token.expose()).ok_or(DriverError::BadToken)?),
            // The path is logged when it cannot be opened.
            (None, Some(path)) if is_like_token(path.expose()) => return Err(DriverError::TokenAsPath),
            (None, Some(path)) => Token::InFile(path.expose().trim().into()),
            _ => return Err(DriverError::NotOneToken),
        };
        let path = url.path().as_str().trim_end_matches('/');
        let path_prefix = API_PATHS.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path);
        Ok(HomeAssistant {
            host: authority.host().to_owned(),
            port: authority.port_to_u16().map_err(|_| DriverError::BadUrl)?.unwrap_or(usual_port),
            tls,
            path_prefix: path_prefix.to_owned(),
            token,
            ca_file: self.ca_file.map(PathBuf::from),
            entities: self.entities,
        })
    }
}

impl HomeAssistant {
    pub(crate) fn find_files_in(&mut self, folder: &Path) {
        if let Token::InFile(path) = &mut self.token {
            *path = folder.join(&path);
        }
        if let Some(path) = &mut self.ca_file {
            *path = folder.join(&path);
        }
    }
}

impl Token {
    /// The token in the bytes of a token file. `name` is how errors refer to the file.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Secret, FileError> {
        let document = Document::new(name, bytes)?;
        bare_token(document.text()).ok_or_else(|| document.error_in_whole(DriverError::BadToken))
    }
}

/// A token without what is copied along with it: space, quotes, and the header's `Bearer`.
fn bare_token(written: &str) -> Option<Secret> {
    let unquoted = written.trim().trim_matches(['"', '\'']);
    let token = unquoted.strip_prefix("Bearer ").unwrap_or(unquoted).trim();
    let is_one_word = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    is_one_word.then(|| Secret(token.to_owned()))
}

/// Its tokens are JSON Web Tokens, which start with an encoded `{"`.
fn is_like_token(text: &str) -> bool {
    bare_token(text).is_some_and(|it| it.expose().starts_with("eyJ") && it.expose().split('.').count() == 3)
}

/// Whether it is `domain.name`, in any case.
pub(crate) fn is_like_entity_id(id: &str) -> bool {
    let is_slug =
        |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_');
    id.split_once('.').is_some_and(|(domain, name)| is_slug(domain) && is_slug(name))
}

pub(crate) fn check_entity_id(id: &str) -> Result<(), DriverError> {
    if is_like_entity_id(id) && id == id.to_ascii_lowercase() { Ok(()) } else { Err(DriverError::NoEntityId) }
}
