//! The experiments behind the figures in the docs.

mod bounds;
mod campaign;
mod loss;
mod plot;
pub(crate) mod tables;

pub use bounds::Footprint;
pub use campaign::{COMMANDS_PER_SCHEDULE, Campaign, SAFEGUARDS, replay, schedule};
pub use loss::{LossPoint, Trial};
pub use plot::loss_plot;
pub use tables::{bounds_table, campaign_table, loss_table, sabotage_table};
