//! Errors that cross to ArkTS, each with a stable code.

#[derive(Debug)]
pub struct Error {
    pub code: &'static str,
    pub message: String,
}

impl Error {
    fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    /// The options, the home file or the data folder.
    pub(crate) fn bad_config(cause: impl ToString) -> Self {
        Self::new("bad_config", cause)
    }

    pub(crate) fn bad_request(cause: impl ToString) -> Self {
        Self::new("bad_request", cause)
    }

    pub(crate) fn not_a_hub() -> Self {
        Self::bad_request("this bridge is a node; only a hub answers this")
    }

    pub(crate) fn platform(cause: impl ToString) -> Self {
        Self::new("platform_error", cause)
    }

    #[cfg(feature = "agent")]
    pub(crate) fn speech(cause: impl ToString) -> Self {
        Self::new("speech_failed", cause)
    }

    /// A part that was left out when the library was built.
    #[allow(dead_code, reason = "unused when every feature is built")]
    pub(crate) fn not_built(feature: &str) -> Self {
        Self::new("unsupported", format!("this library was built without the feature {feature}"))
    }

    pub(crate) fn closed() -> Self {
        Self::new("closed", "the bridge was closed")
    }

    pub fn panicked(payload: &(dyn std::any::Any + Send)) -> Self {
        let text = payload
            .downcast_ref::<&str>()
            .copied()
            .or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        let error =
            Self::new("internal", format!("the library has a bug: {}", text.unwrap_or("it panicked")));
        tracing::error!("{}", error.message);
        error
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::bad_request(error)
    }
}
