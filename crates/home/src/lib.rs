//! What a home is: its devices, what they can do, what people call them, and its scenes.
//! Nothing here does I/O.

mod action;
mod catalog;
mod command;
mod device;
mod document;
mod failure;
mod file;
mod fold;
mod home;
mod intent;
mod kind;
mod lenient;
mod likely;
mod mistakes;
mod names;
mod numerals;
mod quantity;
mod scene;
mod spoken_scene;
mod state;
mod suggest;
mod traditional;

pub use action::action_named;
pub use catalog::{Catalog, Visible};
pub use command::{Command, GET_STATUS};
pub use device::{Device, Range};
pub use document::{Document, FileError, MAX_FILE_BYTES};
pub use failure::{Code, Failure, quoted};
pub use file::{Broker, DeviceEntry, Room, Secret, json_schema, unique_keys};
pub use fold::fold;
pub use home::{Board, Driver, Home, Hosted};
pub use intent::Intent;
pub use kind::{Kind, NOT_FULLY_LOCKED};
pub use mistakes::{LabelError, SceneError, StateError};
pub use quantity::spoken_number;
pub use scene::{Scene, SceneAction, Scenes};
pub use state::{State, number};
pub use suggest::nearest_name;
