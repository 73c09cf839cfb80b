//! Starting the link over the home's broker, beside the store or in its place.

use harmony_home::Home;
use harmony_hub::NodeIdentity;
use harmony_link::{Config, Id, Link, Mailbox};
use harmony_platforms::{Beside, BrokerPlatform, BrokerSettings, Part};

use crate::{Error, app::AppPlatform};

fn settings(home: &Home, config: &Config) -> Result<BrokerSettings, Error> {
    let part = if config.hub_of.is_some() { Part::Hub } else { Part::Board };
    BrokerSettings::of(&home.link, part)
        .ok_or_else(|| Error::bad_config("the home file's link has no broker"))
}

pub(crate) fn beside(
    home: &Home,
    config: Config,
    store: AppPlatform,
    events: Mailbox,
) -> Result<Link, Error> {
    let (platform, mailbox) =
        Beside::open(store, events, settings(home, &config)?).map_err(Error::bad_config)?;
    Ok(Link::start(config, platform, mailbox))
}

pub(crate) fn alone(home: &Home, config: Config, identity: Option<&NodeIdentity>) -> Result<Link, Error> {
    let network_id = identity.map_or_else(|| Id::random().to_string(), |it| it.network_id.clone());
    let (platform, mailbox) =
        BrokerPlatform::open(settings(home, &config)?, network_id).map_err(Error::bad_config)?;
    Ok(Link::start(config, platform, mailbox))
}
