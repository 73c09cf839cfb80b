//! The scheduler by example, in virtual time. `crates/proof` plays it whole years of faults.

mod bench;
mod calendar;
mod chains;
mod clocks;
mod outlook;
mod triggers;
mod waits;
