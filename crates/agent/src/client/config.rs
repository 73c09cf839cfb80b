//! The `mcpServers` file, as desktop clients write it.

use std::collections::BTreeMap;

use harmony_home::{Document, FileError};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Route,
    entry::{Mistake, read_entry},
};

/// Clients keep settings of their own in this file, so unknown keys are passed over.
#[derive(Deserialize)]
#[serde(expecting = "an object with mcpServers")]
struct File {
    #[serde(rename = "mcpServers")]
    usual: Option<Section>,
    servers: Option<Section>,
    context_servers: Option<Section>,
}

#[derive(Deserialize)]
struct Section(#[serde(deserialize_with = "harmony_home::unique_keys")] BTreeMap<String, Value>);

/// Each server that is switched on, by name. `name` is how errors refer to the file.
///
/// An entry with a mistake is given as a route that a client names among its troubles.
pub fn read_servers(name: &str, bytes: &[u8]) -> Result<Vec<(String, Route)>, FileError> {
    let document = Document::new(name, bytes)?;
    let File { usual, servers, context_servers } = document.parse()?;
    let sections = [("mcpServers", usual), ("servers", servers), ("context_servers", context_servers)];
    if sections.iter().all(|(_, section)| section.is_none()) {
        return Err(document.error_at(&[], "the file has no mcpServers"));
    }
    let mut entries = BTreeMap::new();
    for (key, section) in sections {
        for (server, entry) in section.into_iter().flat_map(|section| section.0) {
            entries.entry(server).or_insert((key, entry));
        }
    }
    let mut routes = Vec::new();
    for (server, (key, entry)) in entries {
        match read_entry(&entry) {
            Ok(None) => {}
            Ok(Some(route)) => routes.push((server, route)),
            Err(Mistake { field, cause }) => {
                let path: Vec<&str> = [key, &server].into_iter().chain(field).collect();
                let mistake = document.error_at(&path, cause).to_string();
                routes.push((server, Route::Unusable(mistake)));
            }
        }
    }
    Ok(routes)
}
