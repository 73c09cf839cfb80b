//! Trying a home out without commanding anything, as `init` and `doctor` do.

pub mod broker;
mod warnings;
pub mod zigbee2mqtt;

use std::time::Duration;

use anyhow::Result;
use harmony_link::BoardView;
use harmony_server::Overview;
use tokio::time::{Instant, sleep};
use warnings::Warnings;

use crate::hub::{self, Lifetime};

/// A hub starts without a slow gateway, and this is longer than a driver waits for one.
const PATIENCE: Duration = Duration::from_secs(6);
const LOOK_EVERY: Duration = Duration::from_millis(50);
const MOST_NAMED: usize = 10;

/// What a hub found.
pub struct Trial {
    pub home: Overview,
    /// What it would have logged. A driver says more there than it tells a caller.
    pub warnings: Vec<String>,
}

/// Runs a hub until each board has shown its devices or its trouble.
pub async fn run(options: hub::Options) -> Result<Trial> {
    let warnings = Warnings::catch();
    let engine = options.start(Lifetime::OneCommand).await?;
    let deadline = Instant::now() + PATIENCE;
    let has_spoken = |board: &BoardView| {
        board.trouble.is_some() || (board.online && (!board.devices.is_empty() || !warnings.all().is_empty()))
    };
    while !engine.overview().boards.iter().all(has_spoken) && Instant::now() < deadline {
        sleep(LOOK_EVERY).await;
    }
    let home = engine.overview();
    engine.close().await;
    Ok(Trial { home, warnings: warnings.all() })
}

/// The first few, and how many more there are.
pub fn some_of(names: impl IntoIterator<Item = String>) -> String {
    let mut names: Vec<String> = names.into_iter().collect();
    if names.len() > MOST_NAMED {
        let rest = names.split_off(MOST_NAMED);
        names.push(format!("and {} more", rest.len()));
    }
    names.join(", ")
}
