//! An OpenAI-compatible server: reaching it, retrying, and saying what to set when that fails.

use std::time::Duration;

use reqwest::{
    RequestBuilder, Response, StatusCode, Url,
    header::{HeaderValue, RETRY_AFTER},
};
use serde_json::Value;

use crate::{EndpointError, shortened};

const OPENAI: &str = "https://api.openai.com/v1";
const PAUSES_MS: [u64; 4] = [250, 1000, 2000, 4000];
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Between any two pieces of an answer. A board's own model can be slow to begin.
const SILENCE: Duration = Duration::from_secs(120);
const MAX_ERROR_BYTES: usize = 400;
const MAX_ERROR_BODY_BYTES: usize = 64 << 10;

/// What the user knows the settings as, so that an error can name the one to change.
#[derive(Clone, Copy, Debug)]
pub struct SettingNames {
    pub url: &'static str,
    pub key: &'static str,
    pub model: &'static str,
}

#[derive(Clone)]
pub struct Endpoint {
    http: reqwest::Client,
    base: Url,
    key: Option<String>,
    names: SettingNames,
}

impl Endpoint {
    /// A key alone means OpenAI. A URL alone means a server that wants no key.
    pub fn new(url: Option<&str>, key: Option<&str>, names: SettingNames) -> Result<Self, EndpointError> {
        let url = filled_in(url);
        let key = filled_in(key);
        if url.is_none() && key.is_none() {
            return Err(EndpointError::NotSet(names));
        }
        let base =
            Url::parse(url.unwrap_or(OPENAI)).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base = base.ok_or(EndpointError::BadUrl(names))?;
        if key.is_some_and(|key| !key.is_ascii() || HeaderValue::from_str(key).is_err()) {
            return Err(EndpointError::BadKey(names));
        }
        let http = harmony_tls::http_client(None)?
            .read_timeout(SILENCE)
            .build()
            .map_err(EndpointError::HttpClient)?;
        Ok(Self { http, base, key: key.map(str::to_owned), names })
    }

    /// Posts until the answer is not 429 or 5xx, or the retries are used up.
    pub(crate) async fn post(
        &self,
        route: &'static str,
        with_body: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, EndpointError> {
        let mut pauses = PAUSES_MS.into_iter().map(Duration::from_millis);
        loop {
            let response =
                with_body(self.request(route)).send().await.map_err(|error| self.unreachable(error))?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            let pause = pauses.next().map(|pause| pause.max(pause_asked_for(&response).unwrap_or_default()));
            match pause {
                Some(pause) if may_pass(status) && pause <= LONGEST_PAUSE => tokio::time::sleep(pause).await,
                _ => {
                    let body = read_at_most(response, MAX_ERROR_BODY_BYTES).await.unwrap_or_default();
                    return Err(self.refusal(route, status, &body));
                }
            }
        }
    }

    fn request(&self, route: &str) -> RequestBuilder {
        // People paste the whole address of the chat route.
        let root = self.base.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        let mut url = self.base.clone();
        url.set_path(&format!("{root}/{route}"));
        match &self.key {
            Some(key) => self.http.post(url).bearer_auth(key),
            None => self.http.post(url),
        }
    }

    fn unreachable(&self, error: reqwest::Error) -> EndpointError {
        let origin = self.base.origin().ascii_serialization();
        EndpointError::Unreachable { origin, cause: error.without_url(), names: self.names }
    }

    fn refusal(&self, route: &'static str, status: StatusCode, body: &[u8]) -> EndpointError {
        let SettingNames { url, key, model } = self.names;
        let advice = match status.as_u16() {
            401 | 403 if self.key.is_none() => format!("Set {key}."),
            401 | 403 => format!("Check {key}."),
            404 | 405 | 501 => format!("Check {url}, which usually ends in /v1, and {model}."),
            429 | 500.. => "Try again later.".to_owned(),
            _ => format!("Check {model}."),
        };
        let words = self.words_about_error(&serde_json::from_slice(body).unwrap_or_default());
        EndpointError::Refused { status, route, words, advice }
    }

    /// A server's own words about an error. Some repeat the key that they were sent.
    pub(crate) fn words_about_error(&self, body: &Value) -> Option<String> {
        let places = [&body["error"]["message"], &body["error"], &body["message"], &body["detail"]];
        let mut words = places.into_iter().find_map(Value::as_str)?.to_owned();
        if let Some(key) = &self.key {
            words = words.replace(key, "<key>");
        }
        Some(shortened(words.trim_end_matches('.'), MAX_ERROR_BYTES))
    }

    pub(crate) fn not_understood(&self, expected: &'static str) -> EndpointError {
        EndpointError::NotUnderstood { expected, names: self.names }
    }
}

pub(crate) fn filled_in(setting: Option<&str>) -> Option<&str> {
    setting.map(str::trim).filter(|text| !text.is_empty())
}

fn may_pass(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS
        || (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
}

fn pause_asked_for(response: &Response) -> Option<Duration> {
    let seconds = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
}

pub(crate) async fn read_at_most(mut response: Response, limit: usize) -> Result<Vec<u8>, EndpointError> {
    let mut body = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| EndpointError::BrokeOff(error.without_url()))?
    {
        if body.len() + chunk.len() > limit {
            return Err(EndpointError::TooLong(limit));
        }
        body.extend(chunk);
    }
    Ok(body)
}
