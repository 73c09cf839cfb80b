//! What `init` prints when it has written the files.

use std::{
    fmt::{self, Display, Formatter},
    path::PathBuf,
    sync::Arc,
};

use harmony_home::Device;
use serde_json::json;

const PORT: u16 = 8765;
const MOST_LISTED: usize = 20;

pub struct NextSteps {
    pub home_file: PathBuf,
    pub data_dir: PathBuf,
    pub token_name: String,
    pub token: String,
    /// `None` if the gateway was not asked.
    pub devices: Option<Vec<Arc<Device>>>,
}

impl Display for NextSteps {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { token_name, token, .. } = self;
        let home_file = self.home_file.to_string_lossy();
        let data_dir = self.data_dir.to_string_lossy();
        let files = format!("--home {} --data-dir {}", for_shell(&home_file), for_shell(&data_dir));
        if let Some(devices) = &self.devices {
            list(f, devices)?;
        }
        writeln!(f, "Wrote {home_file}, and made the operator's token {token_name:?} in {data_dir}.\n")?;

        // A switch may feed anything, so only a lamp is offered.
        match self.devices.iter().flatten().find(|device| device.kind.name() == "light") {
            Some(lamp) => {
                let arguments = format!(r#"{{"device_id": {}, "action": "on"}}"#, json!(lamp.id));
                writeln!(f, "Switch on a lamp:")?;
                writeln!(f, "  harmony-mcp call control_device {} {files}\n", for_shell(&arguments))?;
            }
            None => writeln!(f, "See what there is:\n  harmony-mcp call get_all_devices {files}\n")?,
        }
        writeln!(f, "Run the hub, with its status page at http://127.0.0.1:{PORT}/:")?;
        writeln!(f, "  harmony-mcp serve {files} --http {PORT}\n")?;

        let url = format!("http://127.0.0.1:{PORT}/mcp");
        let program = std::env::current_exe().map_or("harmony-mcp".into(), |it| it.display().to_string());
        let by_url = json!({ "url": url, "headers": { "Authorization": format!("Bearer {token}") } });
        let by_relay =
            json!({ "command": program, "args": ["relay", url], "env": { "HARMONY_MCP_TOKEN": token } });
        writeln!(f, "Then paste this into your MCP client's settings. The token is shown only this once.")?;
        writeln!(f, "  {}", json!({ "mcpServers": { "home": by_url } }))?;
        writeln!(f, "For one that only starts programs, as Claude Desktop does:")?;
        writeln!(f, "  {}", json!({ "mcpServers": { "home": by_relay } }))
    }
}

fn list(f: &mut Formatter<'_>, devices: &[Arc<Device>]) -> fmt::Result {
    if devices.is_empty() {
        return writeln!(f, "The gateway answers, and has no device yet. One that it gains is imported.\n");
    }
    writeln!(f, "The gateway answers. Devices: {}.", devices.len())?;
    for device in devices.iter().take(MOST_LISTED) {
        let name = device.name.as_deref().filter(|name| *name != device.id);
        let details: Vec<&str> =
            [Some(device.kind.name()), name, device.room.as_deref()].into_iter().flatten().collect();
        writeln!(f, "  {} ({})", device.id, details.join(", "))?;
    }
    if devices.len() > MOST_LISTED {
        writeln!(f, "  and {} more", devices.len() - MOST_LISTED)?;
    }
    writeln!(f)
}

fn for_shell(word: &str) -> String {
    shlex::try_quote(word).expect("neither a path nor JSON holds a NUL").into_owned()
}
