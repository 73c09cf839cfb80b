//! Listing, making and revoking tokens from the page. The app has methods of its own for that.

use std::time::Duration;

use harmony_home::Language;
use harmony_hub::{
    TokenError,
    audit::{Ending, Origin},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Viewed,
    phrases::say,
    tokens::{client_settings, may_manage},
};
use crate::{Invocation, Role, Scope, TokenInfo};

/// A misspelt limit must not make an unlimited token.
#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum TokenRequest {
    List {},
    Create { name: String, role: Role, rooms: Vec<String>, url: String },
    Revoke { name: String },
}

/// It waits for the disk.
pub(crate) fn manage_tokens(call: &Invocation, request: TokenRequest, language: Language) -> Viewed<Value> {
    if !may_manage(&call.caller) {
        return Err(say(language, "tokens_forbidden"));
    }
    let tokens = call.engine.tokens();
    let in_words = |error: TokenError| {
        let key = match error {
            TokenError::BadName | TokenError::BlankLimit => "token_bad_name",
            TokenError::NameTaken(_) => "token_name_taken",
            TokenError::NoSuchToken(_) => "token_gone",
            TokenError::Store(_) => "not_stored",
        };
        say(language, key)
    };
    match request {
        TokenRequest::List {} => {
            let catalog = call.engine.catalog();
            let line = |token: TokenInfo| {
                let mut facts = vec![say(language, &token.role.to_string())];
                facts.extend(token.scope.rooms.iter().map(String::as_str));
                facts.extend(token.scope.devices.iter().map(|id| catalog.display_name(id)));
                json!({ "name": token.name, "facts": facts.join(" · ") })
            };
            Ok(tokens.list().map_err(in_words)?.into_iter().map(line).collect())
        }
        TokenRequest::Create { name, role, rooms, url } => {
            let details = json!({ "name": name.trim(), "role": role, "rooms": rooms });
            let token =
                tokens.create(name.trim(), role, Scope { rooms, devices: Vec::new() }).map_err(in_words)?;
            record(call, "create_token", &details);
            Ok(json!({ "settings": client_settings(&url, &token), "token": token }))
        }
        TokenRequest::Revoke { name } => {
            let mut owners = tokens.list().map_err(in_words)?;
            owners.retain(|token| token.role == Role::Owner && token.scope.is_whole_home());
            if matches!(&owners[..], [only] if only.name == name) {
                return Err(say(language, "last_owner"));
            }
            tokens.revoke(&name).map_err(in_words)?;
            record(call, "revoke_token", &json!({ "name": name }));
            Ok(Value::Null)
        }
    }
}

fn record(call: &Invocation, deed: &str, details: &Value) {
    let origin = Origin::new(deed, &details.as_object().cloned().unwrap_or_default());
    let ending = Ending::new("answered", Value::Null, None);
    call.engine.service().audit().record(&call.caller, &origin, &ending, Duration::ZERO);
}
