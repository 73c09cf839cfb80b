//! The command service: a caller and a plan in, outcomes out. It owns order, approval,
//! idempotency and the audit, and knows nothing of MCP.
//!
//! [`Dispatcher`] makes every decision, as a state machine that does no I/O and is told the time.
//! [`CommandService`] runs one on Tokio, over a link and a data folder.

mod accepted;
mod approval;
mod arrivals;
pub mod audit;
mod board_book;
mod caller;
#[cfg(feature = "time")]
mod causes;
mod device_book;
mod dispatcher;
#[cfg(feature = "time")]
mod inspection;
mod keys;
mod lookout;
mod meter;
mod node_identity;
mod paused_devices;
mod pending_approvals;
mod plan;
mod report;
mod saved_devices;
mod saved_scenes;
mod scene_book;
mod service;
mod share;
mod shared_file;
mod storage;
mod tally;
#[cfg(feature = "time")]
pub mod time;
mod tokens;
mod undo;
mod wall_clock;

pub use accepted::{Accepted, Attendant, Progress};
pub use approval::{APPROVAL_PATIENCE, Decision, Question};
pub use arrivals::{Arrivals, Place};
pub use board_book::{BoardBook, BoardError, KnownBoard, Standing};
pub use caller::{Caller, Role, Scope};
pub use device_book::DeviceBook;
pub use dispatcher::{
    Call, CallId, Dispatcher, Effect, MOST_LAG, MOST_OPEN_CALLS, STORE_PATIENCE, StepId, Withdrawal, WriteId,
};
#[cfg(feature = "time")]
pub use inspection::Inspection;
pub use keys::{KEYS_KEPT_FOR, Key, KeyRecord};
pub use meter::{Counted, Meter};
pub use node_identity::NodeIdentity;
pub use paused_devices::PausedDevices;
pub use pending_approvals::{Approver, OpenPage, PendingApprovals};
pub use plan::{Plan, Planner, Shape, Step};
pub use report::{Reply, Report, StepReport};
pub use saved_devices::{DeviceChange, LabelChange};
pub use scene_book::SceneBook;
pub use service::{CommandService, Source};
pub use share::Share;
pub use storage::StoreError;
pub use tally::{Latencies, Tally};
pub use tokens::{TokenError, TokenInfo, Tokens, random_hex, sha256_hex};
pub use wall_clock::{rfc3339_millis, wall_time};
