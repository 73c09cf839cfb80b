//! The built-in tools. [`definitions`] lists them.

mod arguments;
mod commands;
mod control;
mod definitions;
mod filtered;
#[cfg(feature = "time")]
mod history;
mod keys;
mod making;
#[cfg(feature = "time")]
mod obstacle;
mod paging;
mod query;
mod results;
#[cfg(feature = "time")]
mod routine_arguments;
#[cfg(feature = "time")]
mod routines;
#[cfg_attr(not(feature = "time"), path = "no_scene_rest.rs")]
mod scene_rest;
mod scene_steps;
mod scenes;
mod schema;
#[cfg(feature = "sentences")]
mod sentences;
mod targets;
#[cfg(feature = "time")]
mod time_definitions;
mod update;

pub(crate) use arguments::{Arguments, read_arguments};
pub(crate) use definitions::register;
use making::say_whether_stored;
pub(crate) use making::{Nature, object, read, tool};
pub(crate) use query::{listed_state, listing_entry, status_of, whole_status_of};
pub(crate) use results::{WHOLE_DETAILS, of_refusal};
#[cfg(feature = "sentences")]
pub(crate) use sentences::Memory as SentenceMemory;
pub(crate) use targets::is_shown;
#[cfg(feature = "time")]
pub(crate) use {obstacle::Obstacle, routines::View as RoutineView};
