//! The app as the bridge sees it: two ArkTS callbacks, and hilog.

use harmony_bridge::{App, Level, as_printf_format};
use harmony_link::{Call, CallId};
use napi_ohos::{
    Status,
    threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode::NonBlocking},
};

use crate::{seam::Message, values::PlatformCall};

/// Its queue is unbounded, so a call never waits. It keeps the event loop alive until it is dropped.
pub type Callback<T> = ThreadsafeFunction<T, (), T, Status, true, false>;

pub struct ArkTs {
    pub on_call: Callback<PlatformCall>,
    pub on_message: Callback<Message>,
}

impl App for ArkTs {
    fn call_platform(&self, id: CallId, call: Call) {
        self.on_call.call(Ok(PlatformCall::new(id, call)), NonBlocking);
    }

    fn tell(&self, message: harmony_bridge::Message) {
        self.on_message.call(Ok(message.into()), NonBlocking);
    }

    #[cfg(target_env = "ohos")]
    fn log(level: Level, text: &str) {
        use ohos_hilog_binding::{Hilog, LogOptions};
        let hilog = Hilog::new();
        let format = as_printf_format(text);
        hilog.with_options(LogOptions { domain: 0x4d43, tag: "harmony-mcp" });
        match level {
            Level::ERROR => hilog.error(format),
            Level::WARN => hilog.warn(format),
            Level::INFO => hilog.info(format),
            _ => hilog.debug(format),
        }
    }

    #[cfg(not(target_env = "ohos"))]
    fn log(level: Level, text: &str) {
        crate::node_shim::print_like_hilog(format!("harmony-mcp {level}: {}\n", as_printf_format(text)));
    }
}
