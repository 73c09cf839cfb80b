//! Why a call did not succeed, in words that let an assistant correct itself.

use serde::{Deserialize, Serialize};

/// The stable name of a failure. Callers match on this, never on the sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    UnknownDevice,
    AmbiguousDevice,
    UnknownRoom,
    UnknownScene,
    UnsupportedAction,
    BadValue,
    BadRequest,
    Forbidden,
    ApprovalRequired,
    RateLimited,
    Busy,
    DeviceError,
    Offline,
    Timeout,
    Superseded,
    UnknownRoutine,
    NothingToUndo,
    NotUnderstood,
    NoLastingHub,
}

impl Code {
    /// Why something was refused, in English and in Chinese.
    pub fn cause(self) -> [&'static str; 2] {
        match self {
            Self::ApprovalRequired => {
                ["it needs a person's approval, and got none", "需要有人批准，但没有得到批准"]
            }
            Self::Forbidden => ["you may not do that", "没有权限"],
            Self::Superseded => ["it has been changed since", "之后又有了新的改动"],
            Self::Busy | Self::RateLimited => ["the hub is busy", "中枢正忙"],
            Self::DeviceError => ["it reported an error", "设备报告了错误"],
            Self::UnknownDevice | Self::UnknownRoom | Self::UnknownScene => ["it was not found", "没有找到"],
            Self::AmbiguousDevice => ["two boards have such a device", "两块板上都有这个设备"],
            Self::BadValue | Self::UnsupportedAction => ["it cannot take that", "它不接受这个操作"],
            Self::NoLastingHub => ["no lasting hub is running to keep a timer", "没有常驻的中枢来执行定时"],
            Self::Offline => ["it is offline", "它不在线"],
            Self::Timeout => ["it ran out of time", "已超时"],
            _ => ["the request was withdrawn or refused", "请求已撤回或被拒绝"],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub code: Code,
    /// A sentence that says what to do next.
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidates: Option<Vec<String>>,
}

impl Failure {
    pub fn new(code: Code, error: impl Into<String>) -> Self {
        Self { code, error: error.into(), candidates: None }
    }

    pub fn cancelled() -> Self {
        Self::new(
            Code::BadRequest,
            "The call was cancelled before it ran. Send it again if it is still wanted.",
        )
    }

    pub fn no_device(error: impl Into<String>) -> Self {
        Self::new(Code::UnknownDevice, error).with_candidates(Vec::new())
    }

    pub fn none_left() -> Self {
        Self::no_device("except leaves no device to command. Leave fewer out.")
    }

    pub fn with_candidates(self, candidates: Vec<String>) -> Self {
        Self { candidates: Some(candidates), ..self }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.error)
    }
}

impl std::error::Error for Failure {}

/// A caller's text as it is shown inside a sentence: in quotes, escaped and cut short.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
