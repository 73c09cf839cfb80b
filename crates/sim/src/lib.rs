//! A strict model of the OpenHarmony services that the link uses. `docs/simulation.md` lists its
//! behaviours; the mocks in `tests/host/kit` follow the same list.
//!
//! [`Network`] is told the time, so the proof runs it in virtual time and [`SimulatedHome`] in Tokio's.

mod error;
mod file;
mod live;
mod network;
mod store;

pub use error::PlatformError;
pub use file::{Conditions, Fault, Scenario, Scheduled};
pub use live::SimulatedHome;
pub use network::{Network, Place, Traffic};
pub use store::Store;
