//! How one firing ended. This is a stored format.

use harmony_home::{Code, Language};
use serde::{Deserialize, Serialize};

use crate::Millis;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// When it began, or for one that was missed, when it was due.
    pub time: Millis,
    pub result: RunResult,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
    /// The first few commands that were not confirmed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<FailedStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunResult {
    /// Its commands were given. `failed` says how they ended.
    Ran,
    Missed,
    Skipped,
    /// Some of it may have run, and the rest will not.
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedStep {
    pub device_id: String,
    pub outcome: String,
    pub code: Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Late,
    TimeLost,
    Unwatched,
    HubStopped,
    Paused,
    OutsideHours,
    ConditionFalse,
    ConditionUnknown,
    ClockInDoubt,
    Loop,
    TooOften,
    NotRecorded,
    NoRights,
    SceneGone,
    NotApproved,
    Refused,
}

impl Run {
    pub(crate) fn new(time: Millis, result: RunResult, why: Why) -> Self {
        Self { time, result, why: Some(why), failed: Vec::new() }
    }

    /// Whether people should hear of it, which they need not when it did as it was told.
    pub(crate) fn is_news(&self) -> bool {
        let is_as_told =
            matches!(self.why, None | Some(Why::Paused | Why::OutsideHours | Why::ConditionFalse));
        !is_as_told || !self.failed.is_empty()
    }
}

impl Why {
    pub fn in_words(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Late => (
                "its time passed while the hub was down or held up, or the clock jumped over it",
                "中枢停机、卡住或时钟跳变，已过了它的时间",
            ),
            Self::TimeLost => (
                "the machine restarted, and the clock had not been set to tell when it was due",
                "机器重启过，而此前时钟未校准，无法知道它何时到期",
            ),
            Self::Unwatched => (
                "its trigger happened while the device could not be heard, and was learnt of too late",
                "触发条件发生在设备失联期间，得知时已太迟",
            ),
            Self::HubStopped => ("the hub stopped while it was running", "执行期间中枢停止了"),
            Self::Paused => ("it is paused", "它已暂停"),
            Self::OutsideHours => ("it was outside its hours", "不在设定的时段内"),
            Self::ConditionFalse => ("a condition did not hold", "条件不满足"),
            Self::ConditionUnknown => {
                ("a device of its conditions is offline or has not reported", "条件中的设备离线或尚未上报")
            }
            Self::ClockInDoubt => ("the hub's clock cannot be believed yet", "中枢的时钟尚不可信"),
            Self::Loop => {
                ("routines were setting each other off, and were stopped", "自动化相互触发，已被制止")
            }
            Self::TooOften => ("it was triggered more than once a second", "触发过于频繁（每秒超过一次）"),
            Self::NotRecorded => ("the hub's disk could not record it", "中枢的磁盘无法记录它"),
            Self::NoRights => ("whoever made it no longer has the right", "创建者已没有相应权限"),
            Self::SceneGone => ("its scene no longer exists", "它的场景已不存在"),
            Self::NotApproved => {
                ("it needs a person's approval, and none was given", "需要有人批准，但未获批准")
            }
            Self::Refused => ("the hub was too busy or was stopping", "中枢繁忙或正在停止"),
        };
        language.pick(english, chinese)
    }
}
