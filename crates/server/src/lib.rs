//! The MCP engine of a hub: its tools, resources and prompts, and the ways to reach them.

mod approval;
mod arrival;
mod engine;
mod events;
mod home_change;
mod household;
#[cfg(feature = "http")]
mod http;
mod listing;
mod mcp;
mod outline;
mod overview;
mod parked_calls;
mod prompts;
#[cfg(any(feature = "http", feature = "xiaozhi"))]
mod rate_limit;
mod registry;
mod resources;
mod stdio;
mod subscriptions;
mod system;
#[cfg(feature = "time")]
mod time;
mod tools;
mod trouble;
#[cfg(feature = "xiaozhi")]
pub mod xiaozhi;

pub use engine::{Engine, Settings};
pub use harmony_hub::{Approver, Caller, Question, Role, Scope, TokenInfo, Tokens, audit::read_audit};
pub use household::View;
#[cfg(feature = "http")]
pub use http::{HttpSettings, Listener};
pub use mcp::{Connection, MAX_MESSAGE_BYTES, objection_to};
pub use overview::Overview;
pub use registry::{Answer, Entry, Invocation, Prompt, Registry, Resource, Tool};
pub use rmcp;
pub use stdio::{Lines, serve_stdio, serve_stdio_if_used};
#[cfg(feature = "time")]
pub use time::Notifications;
