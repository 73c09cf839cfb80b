//! Keeping a running hub in step with its home file.

use std::sync::Arc;

use anyhow::{Error, Result, bail};
use harmony_home::Home;
use harmony_server::Engine;

use crate::{
    home_watcher::HomeWatcher,
    hub::{Running, take_system_zone},
    local_boards::LocalBoards,
};

/// Follows each edit, one at a time, for as long as it is polled.
pub async fn keep_following(mut watcher: HomeWatcher, running: Running) {
    let Running { engine, mut boards, home: mut current } = running;
    loop {
        let followed = match watcher.next().await {
            Ok(home) => follow(&engine, boards.as_mut(), &mut current, home).await,
            Err(mistake) => Err(mistake),
        };
        if let Err(mistake) = followed {
            tracing::error!(
                "the edit of the home file is not in use, and the home goes on as it was: {mistake:#}"
            );
            engine.report_home_mistake(format!("{mistake:#}"));
        }
    }
}

async fn follow(
    engine: &Engine,
    boards: Option<&mut LocalBoards>,
    current: &mut Arc<Home>,
    mut home: Home,
) -> Result<()> {
    let Some(boards) = boards else {
        bail!("a hub that runs with --network keeps the home that it started with; restart it");
    };
    take_system_zone(&mut home);
    let has_other_broker = home.link.broker != current.link.broker;
    // A board that comes with the first broker is meant for another machine.
    let takes_new_boards = current.link.broker.is_some() || !has_other_broker;
    home.link.broker.clone_from(&current.link.broker);
    let home = Arc::new(home);
    let changes = boards.prepare(&home, takes_new_boards).await?;
    let disturbed = changes.disturbed();
    let applied =
        engine.change_home(home.clone(), disturbed, boards.apply(changes)).await.map_err(Error::msg)?;
    if let Err(error) = applied {
        tracing::error!("a device of the home file is not hosted: {error:#}");
    }
    if current.is_all_virtual() && !home.is_all_virtual() && engine.tokens().is_empty() {
        tracing::info!("the home has real devices now, so clients over HTTP need a token");
    }
    if has_other_broker {
        tracing::warn!(
            "the broker under link changes only with a restart; the rest of the edit is in use. \
             With a broker, the hub hosts only the boards that --board names"
        );
    }
    tracing::info!(
        "the home file was read again. Boards: {}. Devices: {}. Scenes: {}. Routines: {}",
        home.boards.len(),
        home.devices().count(),
        home.scenes.iter().count(),
        home.time.routines.len()
    );
    *current = home;
    Ok(())
}
