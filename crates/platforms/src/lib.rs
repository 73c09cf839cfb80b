//! Implementations of [`harmony_link::Platform`]. They carry rows, and know nothing of what is in them.

#[cfg(feature = "broker")]
mod broker;
mod local;
mod store_quota;

#[cfg(feature = "broker")]
pub use broker::{Beside, BrokerPlatform, BrokerSettings, Part, rows_in_message};
pub use local::{LocalNetwork, LocalPlatform};
pub use store_quota::StoreQuota;
