//! Giving each server's tools names that no other has.

use std::collections::{HashMap, HashSet};

use rmcp::model::Tool;

use super::server::Server;

/// The longest name that every model provider takes.
const MAX_NAME_BYTES: usize = 64;
/// Kept free at the end of a name for a number.
const SUFFIX_BYTES: usize = 6;

/// A tool, under a name that no other has.
#[derive(Clone)]
pub struct Offered {
    pub name: String,
    pub server: String,
    pub tool: Tool,
}

/// A tool keeps its own name unless another server has one of that name; then it is `SERVER__TOOL`.
pub(super) fn name_tools(servers: &[Server]) -> Vec<(&Server, Offered)> {
    let mut all = Vec::new();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for server in servers {
        for tool in server.tools.lock().iter() {
            *uses.entry(tool.name.to_string()).or_default() += 1;
            all.push((
                server,
                Offered { name: tool.name.to_string(), server: server.name.clone(), tool: tool.clone() },
            ));
        }
    }
    let mut taken: HashSet<String> = uses.keys().cloned().collect();
    for (_, offered) in &mut all {
        if uses[&offered.name] > 1 || plain(&offered.name) != offered.name {
            offered.name = free_name(&plain(&format!("{}__{}", offered.server, offered.name)), &taken);
            taken.insert(offered.name.clone());
        }
    }
    all
}

fn free_name(wanted: &str, taken: &HashSet<String>) -> String {
    let stem = &wanted[..wanted.len().min(MAX_NAME_BYTES - SUFFIX_BYTES)];
    let numbered = (2..).map(|number| format!("{stem}_{number}"));
    let mut names = std::iter::once(wanted.to_owned()).chain(numbered);
    names.find(|name| !taken.contains(name)).expect("numbers do not run out")
}

fn plain(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .take(MAX_NAME_BYTES)
        .collect()
}
