//! The Rust half of `MCPBridge`: one board's link and engine on a thread of their own, driven
//! by messages. The N-API layer converts those messages and nothing more.

mod access;
mod app;
mod app_driver;
#[cfg_attr(not(feature = "agent"), path = "no_assistant.rs")]
mod assistant;
mod board;
mod bridge;
#[cfg_attr(not(feature = "mqtt"), path = "no_broker.rs")]
mod broker;
mod devices;
mod error;
mod handlers;
mod happenings;
mod interrupted;
mod logging;
mod membership;
mod offers;
mod options;
mod requests;
mod seam;
#[cfg_attr(not(feature = "xiaozhi"), path = "no_xiaozhi.rs")]
mod xiaozhi;

pub use app::App;
pub use assistant::read_assistant_options;
pub use bridge::{Bridge, RequestId};
pub use error::Error;
pub use handlers::{HandlerEnd, RunId};
pub use logging::{Level, as_printf_format};
pub use options::{Setup, board_ids};
pub use seam::{Bytes, Message, Request};
