//! The engine over simulated boards, in virtual time.

mod approval;
mod audit;
mod described;
mod events;
mod fixture;
#[cfg(feature = "http")]
mod grants;
mod keys;
mod messages;
mod order;
#[cfg(feature = "app-tools")]
mod registry;
mod relabelling;
mod scenes;
#[cfg(feature = "http")]
mod sessions;
mod shares;
mod subscriptions;
mod tools;
mod waves;
mod which;
