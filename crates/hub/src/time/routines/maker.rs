//! Whose rights a routine runs with, and who else may know of it.

use harmony_home::{Catalog, Routine, SceneAction, Scenes, Target};
use serde::{Deserialize, Serialize};

use crate::{Caller, Role, Scope, Tokens};

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Maker {
    pub name: String,
    role: Role,
    #[serde(flatten)]
    scope: Scope,
    /// The hash of their token, whose rights then count in place of these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

impl Maker {
    pub(super) fn of(caller: &Caller) -> Self {
        let token = caller.token_hash().map(str::to_owned);
        Self { name: caller.name.clone(), role: caller.role, scope: caller.scope.clone(), token }
    }

    /// As [`Caller::identity`].
    pub fn identity(&self) -> &str {
        self.token.as_deref().unwrap_or(&self.name)
    }

    pub(super) fn rests_on_tokens(&self) -> bool {
        self.token.is_some() || self.name == Caller::ANONYMOUS
    }

    /// A caller of this name with the maker's rights as they are now. `None` if they may no longer command, or
    /// no longer see a device of `watched`.
    pub fn as_caller<'a>(
        &self,
        name: String,
        mut watched: impl Iterator<Item = &'a str>,
        tokens: &Tokens,
        catalog: &Catalog,
    ) -> Option<Caller> {
        let caller = match &self.token {
            Some(hash) => {
                let token = tokens.find(hash).ok()??;
                Caller::new(name, token.role, token.scope).with_token(hash.clone())
            }
            None => Caller::new(name, self.role, self.scope.clone()),
        };
        if watched.any(|id| catalog.get(id).is_some_and(|device| !caller.scope.filter(catalog)(device))) {
            return None;
        }
        let is_open_house = || {
            tokens.is_empty() && catalog.devices().iter().chain(catalog.settings()).all(|it| it.is_virtual)
        };
        (caller.role >= Role::Operator && (self.name != Caller::ANONYMOUS || is_open_house()))
            .then_some(caller)
    }
}

/// Whom and what a routine or a notification concerns. This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Reach {
    #[serde(skip_serializing_if = "Option::is_none")]
    maker: Option<String>,
    /// Empty where it is for nobody with a limited token, but its maker.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    devices: Vec<String>,
    /// Those of its trigger and conditions. When it fires tells of them, so even its maker must be able to see them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    watched: Vec<String>,
}

impl Reach {
    const MOST_DEVICES: usize = 256;

    pub fn of(routine: &Routine, maker: Option<&Maker>, scenes: &Scenes, catalog: &Catalog) -> Self {
        let mut devices: Vec<&str> = routine.watched_devices().collect();
        for command in routine.actions_in(scenes).unwrap_or_default().iter().filter_map(SceneAction::command)
        {
            match &command.target {
                Target::Device(id) => devices.push(id),
                Target::Group(group) => {
                    let members = group.members(catalog, &|_| true, command.wish()).unwrap_or_default();
                    devices.extend(members.into_iter().map(|device| device.id.as_str()));
                }
            }
            if devices.len() > Self::MOST_DEVICES {
                devices.clear();
                break;
            }
        }
        let devices = devices.into_iter().map(str::to_owned).collect();
        let watched = routine.watched_devices().map(str::to_owned).collect();
        Self { maker: maker.map(|maker| maker.identity().to_owned()), devices, watched }
    }

    /// Whether the caller may also know when it has fired.
    pub fn is_told_to(&self, caller: &Caller, catalog: &Catalog) -> bool {
        let visible = caller.scope.filter(catalog);
        let is_hidden = |id: &String| catalog.get(id).is_some_and(|device| !visible(device));
        !self.watched.iter().any(is_hidden) && self.is_shown_to(caller, catalog)
    }

    pub fn is_shown_to(&self, caller: &Caller, catalog: &Catalog) -> bool {
        if caller.scope.is_whole_home() || self.maker.as_deref() == Some(caller.identity()) {
            return true;
        }
        let visible = caller.scope.filter(catalog);
        !self.devices.is_empty()
            && self.devices.iter().all(|id| catalog.get(id).is_some_and(|device| visible(device)))
    }
}
