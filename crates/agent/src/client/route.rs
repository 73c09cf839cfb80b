//! How to reach a server, and which of its tools to use.

use std::collections::BTreeMap;

use harmony_home::Secret;
use reqwest::{Url, header::HeaderMap};

use super::InProcess;
use crate::ServerError;

#[derive(Clone)]
pub enum Route {
    Program {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, Secret>,
        cwd: Option<String>,
        tools: ToolFilter,
    },
    /// `is_sse` is `None` where the file does not say which of the two transports it speaks.
    Http {
        url: Url,
        headers: HeaderMap,
        is_sse: Option<bool>,
        tools: ToolFilter,
    },
    /// Streamable HTTP, through a client that has its own credentials and trust.
    Prepared {
        url: Url,
        http: reqwest::Client,
    },
    InProcess(InProcess),
    /// Its entry has this mistake, which costs no other server.
    Unusable(String),
}

impl Route {
    pub(super) fn offers(&self, tool: &str) -> bool {
        match self {
            Self::Program { tools, .. } | Self::Http { tools, .. } => tools.lets_through(tool),
            Self::Prepared { .. } | Self::InProcess(_) | Self::Unusable(_) => true,
        }
    }

    /// Some servers keep their key in the URL, so an error gives only its origin.
    pub(super) fn without_secrets(&self, error: ServerError) -> ServerError {
        match (self, error) {
            (Self::Http { url, .. } | Self::Prepared { url, .. }, ServerError::Transport(words)) => {
                ServerError::Transport(words.replace(url.as_str(), &url.origin().ascii_serialization()))
            }
            (_, error) => error,
        }
    }
}

/// Names of tools, in which `*` stands for any text. The default lets every tool through.
#[derive(Clone, Default)]
pub struct ToolFilter {
    /// A tool must be on each of these lists.
    pub(super) allowed: Vec<Vec<String>>,
    pub(super) denied: Vec<String>,
}

impl ToolFilter {
    fn lets_through(&self, tool: &str) -> bool {
        let is_on = |list: &Vec<String>| list.iter().any(|pattern| fits(pattern.trim(), tool));
        self.allowed.iter().all(is_on) && !is_on(&self.denied)
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}
