//! The engine as an MCP server: rmcp, and what has to be added around it.

mod completion;
mod connection;
pub(crate) mod extent;
pub(crate) mod frame;
mod session;

pub use connection::Connection;
pub use frame::{MAX_MESSAGE_BYTES, objection_to};
pub(crate) use session::Session;
