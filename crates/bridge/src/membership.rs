//! This board's place among the others: its link, its identity, and a hub's join codes.

use harmony_hub::{BoardBook, BoardError, NodeIdentity};
use harmony_link::{Config, Link, Mailbox};
use tokio::sync::Mutex;

use crate::{
    Error,
    app::AppPlatform,
    broker,
    options::{Carrier, Plan},
};

pub(crate) struct Membership {
    pub link: Link,
    /// A hub's. The lock is fair, so a removal never overtakes the addition before it.
    book: Option<Mutex<BoardBook>>,
    _identity: Option<NodeIdentity>,
}

impl Membership {
    pub fn start(plan: &Plan, store: AppPlatform, events: Mailbox) -> Result<Self, Error> {
        let data_dir = plan.data_dir.as_deref();
        let is_hub = plan.link.hub_of.is_some();
        let book = is_hub.then(|| BoardBook::open(data_dir)).transpose().map_err(Error::bad_config)?;
        let config = Config {
            keyring: book.as_ref().map(BoardBook::keyring).unwrap_or_default(),
            ..plan.link.clone()
        };
        let own_folder = data_dir.filter(|_| !is_hub && plan.carrier == Carrier::Broker);
        let identity = own_folder.map(NodeIdentity::claim).transpose().map_err(Error::bad_config)?;
        let link = match plan.carrier {
            Carrier::Store => Link::start(config, store, events),
            Carrier::Both => broker::beside(&plan.home, config, store, events)?,
            Carrier::Broker => broker::alone(&plan.home, config, identity.as_ref())?,
        };
        if let Some(book) = &book {
            book.follow(&link).map_err(Error::platform)?;
        }
        Ok(Self { link, book: book.map(Mutex::new), _identity: identity })
    }

    pub async fn add_board(&self, id: String) -> Result<String, Error> {
        self.on_disk(move |book| Ok(book.add(&id)?.expose())).await
    }

    pub async fn remove_board(&self, id: String) -> Result<(), Error> {
        self.on_disk(move |book| book.remove(&id)).await
    }

    pub async fn known_boards(&self) -> Result<String, Error> {
        Ok(serde_json::to_string(&self.on_disk(|book| Ok(book.list())).await?)?)
    }

    pub fn join_status(&self) -> Result<String, Error> {
        let status =
            self.link.join_status().ok_or_else(|| Error::bad_request("this bridge has no joinCode"))?;
        Ok(serde_json::to_string(&status)?)
    }

    /// Saves what the hub has just seen.
    pub async fn finish(&self) {
        let _ = self.known_boards().await;
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&BoardBook) -> Result<T, BoardError> + Send + 'static,
    ) -> Result<T, Error> {
        let turn = self.book.as_ref().ok_or_else(Error::not_a_hub)?.lock().await;
        let book = turn.clone();
        let done = tokio::task::spawn_blocking(move || work(&book)).await.map_err(|_| Error::closed())?;
        done.map_err(Error::bad_request)
    }
}
