//! The evidence for `docs/guarantees.md`.
//!
//! A [`Schedule`] is made from a seed and played in a [`World`], where the real state machines of the
//! command service and the link run over the simulated network in virtual time. The [`Checker`] judges the run by
//! what callers were told and what devices did, and the [`EventChecker`] by what hubs passed on. [`year`] does the same for routines.

mod bridge;
mod checker;
mod event_checker;
pub mod figures;
mod impostor;
pub mod judge;
mod layout;
mod obvious;
mod schedule;
mod tally;
mod timeline;
mod world;
pub mod year;

pub use bridge::Design;
pub use checker::{Asked, Checker, Record, Serial};
pub use event_checker::{EventChecker, Occurrence, Witness};
pub use layout::{Action, DeviceIndex, Layout, Role};
pub use schedule::Schedule;
pub use tally::{Promise, Tally, Violation};
pub use timeline::{Detail, Timeline};
pub use world::{Deceit, Intervention, Mishap, Moment, Order, OrderStep, Quirks, World};

pub const fn ms(count: u64) -> std::time::Duration {
    std::time::Duration::from_millis(count)
}
