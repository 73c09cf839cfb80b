//! In place of `broker.rs`, in a build without the feature mqtt.

use harmony_home::Home;
use harmony_hub::NodeIdentity;
use harmony_link::{Config, Link, Mailbox};

use crate::{Error, app::AppPlatform};

pub(crate) fn beside(_: &Home, _: Config, _: AppPlatform, _: Mailbox) -> Result<Link, Error> {
    Err(Error::not_built("mqtt"))
}

pub(crate) fn alone(_: &Home, _: Config, _: Option<&NodeIdentity>) -> Result<Link, Error> {
    Err(Error::not_built("mqtt"))
}
