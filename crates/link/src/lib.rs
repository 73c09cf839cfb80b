//! The command protocol between hubs and boards, as `docs/protocol.md` describes it.
//!
//! [`Peer`] is the whole protocol as a state machine that does no I/O and is told the time.
//! [`Link`] runs one over a [`Platform`] on Tokio.

mod clock;
pub mod drivers;
mod hub;
mod link;
mod node;
mod peer;
mod platform;
mod quota;
mod roster;
mod rows;
mod safeguards;
mod seal;
mod store;

pub use clock::{Clock, system_uptime};
pub use hub::{
    Absence, BoardView, Change, Confirmation, DeviceView, Evidence, Happening, Hub, MAX_IN_FLIGHT,
    MOST_HAPPENINGS, Outcome, Remembered, Request, Ticket, What,
};
pub use link::{Inbox, Link, Mailbox};
pub use node::{HostError, Interrupters, Job, JobEnd, JobId, JoinStatus, MAX_ANNOUNCEMENT_BYTES, Report};
pub use peer::{Config, DEFAULT_TIMEOUT_MS, LOCK_TIMEOUT_MS, MAX_TIMEOUT_MS, Output, Peer};
pub use platform::{Call, CallId, Event, Neighbour, Platform, Push, Row, STORE_ID, Terms};
pub use quota::{Claim, Grant, Quota, Unlimited};
pub use rows::Id;
pub use safeguards::{Safeguard, Safeguards};
pub use seal::{BadJoinCode, JoinCode, Keyring, Member};

/// Milliseconds on a peer's own monotonic clock, counted from its start.
pub type Millis = u64;
