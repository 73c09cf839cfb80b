//! The scopes that stand for the roles.

use super::SetupError;
use crate::Role;

const ROLES: [Role; 3] = [Role::Viewer, Role::Operator, Role::Owner];

pub(super) struct Scopes {
    /// Entra must be asked for `api://ID/harmony:viewer`, and then writes `harmony:viewer`.
    prefix: String,
}

impl Scopes {
    pub fn new(prefix: &str) -> Result<Self, SetupError> {
        // RFC 6749, 3.3.
        if !prefix.chars().all(|it| it.is_ascii_graphic() && it != '"' && it != '\\') {
            return Err(SetupError::ScopePrefix(prefix.to_owned()));
        }
        Ok(Self { prefix: prefix.to_owned() })
    }

    /// What a client asks the provider for.
    pub fn of(&self, role: Role) -> String {
        format!("{}harmony:{role}", self.prefix)
    }

    pub fn all(&self) -> [String; 3] {
        ROLES.map(|role| self.of(role))
    }

    pub fn highest_role<'a>(&self, granted: impl Iterator<Item = &'a str>) -> Option<Role> {
        granted.filter_map(|scope| self.role_of(scope)).max()
    }

    fn role_of(&self, scope: &str) -> Option<Role> {
        let unprefixed = scope.strip_prefix(&self.prefix).unwrap_or(scope);
        unprefixed.strip_prefix("harmony:")?.parse().ok()
    }
}
