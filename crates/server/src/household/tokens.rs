//! Who may manage tokens, and the settings that a client needs for one.

use serde_json::json;

use crate::{Caller, Role};

/// Whoever signs in with a provider may not make a token that would outlast that provider's say.
pub(super) fn may_manage(caller: &Caller) -> bool {
    caller.role == Role::Owner && caller.scope.is_whole_home() && !caller.name.starts_with("oauth:")
}

pub(super) fn client_settings(url: &str, token: &str) -> String {
    let server = json!({ "url": url, "headers": { "Authorization": format!("Bearer {token}") } });
    format!("{:#}", json!({ "mcpServers": { "home": server } }))
}
