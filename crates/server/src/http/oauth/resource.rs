//! RFC 9728's description of the hub. A client takes it only if it names the URL that the client used.

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri, header::HOST},
    response::Response,
    routing::get,
};
use reqwest::Url;
use serde_json::json;

use super::SetupError;
use crate::http::{Shared, json_response};

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
const ENDPOINTS: [&str; 2] = ["/mcp", "/sse"];

/// What the settings say of the hub's public URL.
pub(super) enum Resource {
    /// That of one endpoint. The others are beside it, and each is a resource.
    /// A provider compares them as text, so they end in a slash if that one does.
    Endpoints { url: String, base: String, slash: &'static str },
    /// Any other, such as the hub's origin, which is then the one resource.
    Single { url: String, metadata_url: Url },
    /// Nothing: the audience is a client id. Each request then says how the hub was reached.
    Unknown,
}

fn web_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_quotable = !text.contains(|it: char| it.is_whitespace() || it == '"' || it == '\\');
    (matches!(url.scheme(), "http" | "https") && is_quotable).then_some(url)
}

/// The endpoint that a request belongs to, whatever a proxy has put before it.
fn endpoint_of(path: &str) -> Option<&'static str> {
    let path = path.trim_end_matches('/');
    if path.ends_with("/messages") {
        return Some("/sse");
    }
    ENDPOINTS.into_iter().find(|endpoint| path.ends_with(endpoint))
}

impl Resource {
    pub fn new(audience: &str, resource: Option<&str>) -> Result<Self, SetupError> {
        let text = resource.unwrap_or(audience);
        let Some(mut parsed) = web_url(text) else {
            return resource.map_or(Ok(Self::Unknown), |text| Err(SetupError::Resource(text.to_owned())));
        };
        let url = text.to_owned();
        let slash = if text.ends_with('/') { "/" } else { "" };
        for endpoint in ENDPOINTS {
            let ending = format!("{endpoint}{slash}");
            if let Some(base) = text.strip_suffix(&ending).filter(|_| parsed.path().ends_with(&ending)) {
                return Ok(Self::Endpoints { url, base: base.to_owned(), slash });
            }
        }
        let path = format!("{METADATA_PATH}{}", parsed.path().trim_end_matches('/'));
        parsed.set_path(&path);
        Ok(Self::Single { url, metadata_url: parsed })
    }

    /// Those that a token may name. None comes from a request, whose sender could name another hub.
    pub fn urls(&self) -> Vec<String> {
        match self {
            Self::Endpoints { base, .. } => {
                let spellings = |endpoint| [format!("{base}{endpoint}"), format!("{base}{endpoint}/")];
                ENDPOINTS.into_iter().flat_map(spellings).collect()
            }
            Self::Single { url, .. } => vec![url.clone()],
            Self::Unknown => Vec::new(),
        }
    }

    /// For a client that was refused at `path`. Without one, it looks in the well-known place.
    pub fn metadata_url(&self, path: &str) -> Option<Url> {
        match self {
            // It is under the hub's own prefix, since a proxy may pass on nothing else.
            Self::Endpoints { base, .. } => {
                web_url(&format!("{base}{METADATA_PATH}{}", endpoint_of(path).unwrap_or_default()))
            }
            Self::Single { metadata_url, .. } => Some(metadata_url.clone()),
            Self::Unknown => None,
        }
    }

    /// The resource whose metadata is at `path`.
    fn described_at(&self, path: &str, origin: &str) -> String {
        match (self, endpoint_of(path)) {
            (Self::Endpoints { base, slash, .. }, Some(endpoint)) => format!("{base}{endpoint}{slash}"),
            (Self::Endpoints { url, .. } | Self::Single { url, .. }, _) => url.clone(),
            (Self::Unknown, _) => format!("{origin}{}", path.replacen(METADATA_PATH, "", 1)),
        }
    }
}

async fn metadata(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, StatusCode> {
    let oauth = shared.gate.oauth.as_ref().ok_or(StatusCode::NOT_FOUND)?;
    let scheme = if shared.settings.tls_cert.is_some() { "https" } else { "http" };
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let metadata = json!({
        "resource": oauth.resource.described_at(uri.path(), &format!("{scheme}://{host}")),
        "authorization_servers": [oauth.expected.issuer],
        "scopes_supported": oauth.scopes.all(),
        "bearer_methods_supported": ["header"],
    });
    Ok(json_response(StatusCode::OK, metadata.to_string()))
}

pub(in crate::http) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route(METADATA_PATH, get(metadata))
        .route(&format!("{METADATA_PATH}/{{*path}}"), get(metadata))
}
