//! Giving a running engine its home file as it is now.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use harmony_home::Home;
use harmony_hub::PausedDevices;

use crate::{Engine, outline, registry::Notice, resources};

/// Beyond a command's own timeout: for a key on its way to the disk, and a large group's later waves.
const DRAIN_MARGIN: Duration = Duration::from_secs(10);

/// What the engine keeps of the home file. The link, the scenes and the routines have the rest.
pub(crate) struct HomeFacts {
    #[cfg(feature = "http")]
    pub is_all_virtual: bool,
    pub is_demo: bool,
    /// Why the file's last edit is not in use.
    pub mistake: Option<String>,
}

impl HomeFacts {
    pub fn of(home: &Home) -> Self {
        Self {
            #[cfg(feature = "http")]
            is_all_virtual: home.is_all_virtual(),
            is_demo: home.is_demo,
            mistake: None,
        }
    }
}

impl Engine {
    /// Makes `home` the home, with no session ended. After an error nothing has changed. Make one change at a time.
    ///
    /// `change_boards` is run once the `disturbed` devices have finished their commands, and must end when the hub
    /// has heard its result. Their later commands wait for it.
    pub async fn change_home<T>(
        &self,
        home: Arc<Home>,
        disturbed: BTreeSet<String>,
        change_boards: impl Future<Output = T>,
    ) -> Result<T, String> {
        #[cfg(feature = "time")]
        let poster = {
            let home = home.clone();
            let made = tokio::task::spawn_blocking(move || crate::time::poster_for(&home.time));
            made.await.map_err(|error| error.to_string())??
        };
        if cfg!(not(feature = "time")) && !home.time.routines.is_empty() {
            return Err(NO_TIME.to_owned());
        }
        let patience = Duration::from_millis(self.hub(|hub, _| hub.longest_timeout_ms())) + DRAIN_MARGIN;
        let paused = PausedDevices::drain(self.service(), &self.0.devices, disturbed, patience).await;
        // Before any real device is hosted, since it decides whether a caller needs a token.
        *self.0.home.lock() = HomeFacts::of(&home);
        self.0.link.set_home(home.clone());
        let changed = change_boards.await;
        drop(paused);
        self.0.scenes.set_written(home.scenes.clone()).await;
        #[cfg(feature = "time")]
        self.0.time.set_settings(home.time.clone(), poster).await;
        for uri in [resources::SCENES_URI, resources::BOARDS_URI, outline::URI] {
            self.tell_of_update(uri);
        }
        Ok(changed)
    }

    /// Tells callers why the home file's last edit is not in use, until the next [`Self::change_home`].
    pub fn report_home_mistake(&self, mistake: String) {
        self.0.home.lock().mistake = Some(mistake);
        self.tell_of_update(resources::BOARDS_URI);
    }

    fn tell_of_update(&self, uri: &str) {
        let _ = self.0.registry.notices.send(Notice::Updated(uri.into()));
    }
}

pub(crate) const NO_TIME: &str = "the home file's routines need a build with the feature time";
