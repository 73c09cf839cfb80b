//! Implementations of [`harmony_link::Platform`]. They carry rows, and know nothing of what is in them.

mod local;

pub use local::{LocalNetwork, LocalPlatform};
