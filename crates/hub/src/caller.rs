//! Who is calling, and what they may do.

use std::{sync::Arc, time::Duration};

use harmony_home::{Catalog, Device};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{Arrivals, Place, Share};

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reads.
    Viewer,
    /// Controls.
    #[default]
    Operator,
    /// Approves and edits.
    Owner,
}

impl std::str::FromStr for Role {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        serde_json::from_value(name.into())
            .map_err(|_| format!("the role {name:?} is not viewer, operator or owner"))
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The devices that a caller is limited to: those in `rooms`, which may be zones, and `devices` by id. Empty is no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    #[serde(default)]
    pub rooms: Vec<String>,
    #[serde(default)]
    pub devices: Vec<String>,
}

impl Scope {
    pub fn is_whole_home(&self) -> bool {
        self.rooms.is_empty() && self.devices.is_empty()
    }

    pub fn filter<'a>(&'a self, catalog: &'a Catalog) -> impl Fn(&Device) -> bool + 'a {
        let rooms = self.room_names(catalog);
        // A token that was made for a former id follows the device.
        let ids: Vec<&String> = self.devices.iter().filter_map(|id| Some(&catalog.get(id)?.id)).collect();
        move |device| {
            let room = || device.room.as_deref().and_then(|room| catalog.room_name(room));
            self.is_whole_home()
                || ids.contains(&&device.id)
                || (!rooms.is_empty() && room().is_some_and(|room| rooms.contains(&room)))
        }
    }

    /// The proper names of its rooms, and of those of its zones.
    pub(crate) fn room_names<'a>(&self, catalog: &'a Catalog) -> Vec<&'a str> {
        self.rooms.iter().flat_map(|name| catalog.room_names(name)).collect()
    }
}

/// Counts a call. Where that is over the limit, gives how long to wait.
type RateLimit = Box<dyn Fn() -> Option<Duration> + Send + Sync>;

pub struct Caller {
    /// What the audit calls them.
    pub name: String,
    pub role: Role,
    pub scope: Scope,
    share: Share,
    rate_limit: Option<RateLimit>,
    token_hash: Option<String>,
    arrivals: Arrivals,
    withdrawal: Mutex<CancellationToken>,
}

impl Caller {
    /// The name of whoever comes over loopback without a token, while no device is real.
    pub const ANONYMOUS: &str = "(loopback)";

    pub fn new(name: String, role: Role, scope: Scope) -> Self {
        Self {
            name,
            role,
            scope,
            share: Share::unpaced(),
            rate_limit: None,
            token_hash: None,
            arrivals: Arrivals::default(),
            withdrawal: Mutex::default(),
        }
    }

    /// One who showed the hub's token with this hash, and whose rights end with it.
    pub fn with_token(self, hash: String) -> Self {
        Self { token_hash: Some(hash), ..self }
    }

    /// One of several who reach the hub over a network, and must leave the others their turns.
    pub fn paced(self) -> Self {
        Self { share: Share::paced(), ..self }
    }

    pub fn share(&self) -> &Share {
        &self.share
    }

    pub fn with_rate_limit(self, count: impl Fn() -> Option<Duration> + Send + Sync + 'static) -> Self {
        Self { rate_limit: Some(Box::new(count)), ..self }
    }

    /// Keeps their idempotency keys apart from others', even from an earlier token's of the same name.
    pub fn identity(&self) -> &str {
        self.token_hash.as_deref().unwrap_or(&self.name)
    }

    pub(crate) fn token_hash(&self) -> Option<&str> {
        self.token_hash.as_deref()
    }

    /// Counts a call against their rate limit. Where it is over, gives how long to wait.
    pub fn wait_needed(&self) -> Option<Duration> {
        self.rate_limit.as_ref().and_then(|count| count())
    }

    /// A place behind the calls of theirs that have been read so far.
    pub fn take_place(&self) -> Place {
        self.arrivals.take_place()
    }

    /// Ends this caller's calls that wait for a person, so that nothing of them starts. Its other calls go on.
    pub fn withdraw_questions(&self) {
        std::mem::take(&mut *self.withdrawal.lock()).cancel();
    }

    /// Fires at the next [`Self::withdraw_questions`].
    pub fn next_withdrawal(&self) -> CancellationToken {
        self.withdrawal.lock().clone()
    }

    /// One who is trusted by where they are: on stdio, or in the app.
    pub fn local(place: &str) -> Arc<Self> {
        // No token's name has brackets, so none can pass for this caller.
        Arc::new(Self::new(format!("({place})"), Role::Owner, Scope::default()))
    }
}
