//! `MCPBridge`'s options, and the part that they give this board.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use harmony_home::{Board, Home, Secret, quoted};
use harmony_link::{Config, JoinCode, MAX_TIMEOUT_MS, drivers::VirtualDevices};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Error;

const UNNAMED_HOME: &str = "home.json5";
const LONE_BOARD: &str = "hub";

pub struct Setup {
    /// The plain options, as JSON.
    pub options: String,
    /// The home file's bytes; the demo home without them.
    pub home: Option<Vec<u8>>,
    pub virtual_devices: VirtualDevices,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Hub,
    Node,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Options {
    role: Option<Role>,
    board_id: Option<String>,
    join_code: Option<Secret>,
    store: Option<bool>,
    home_name: Option<String>,
    timeout_ms: Option<u64>,
    data_dir: Option<PathBuf>,
    assistant: Option<Box<RawValue>>,
    /// The system's, which ArkTS adds.
    system_time_zone: Option<String>,
}

/// What takes this board's rows to the others.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Carrier {
    Store,
    Broker,
    Both,
}

pub(crate) struct Plan {
    pub home: Arc<Home>,
    pub link: Config,
    pub carrier: Carrier,
    /// The home file's boards whose devices are hosted here.
    pub hosted: Vec<Board>,
    pub data_dir: Option<PathBuf>,
    pub assistant: Option<Box<RawValue>>,
}

fn read_home(bytes: Option<&[u8]>, name: Option<&str>) -> Result<Home, Error> {
    bytes.map_or_else(
        || Ok(Home::demo()),
        |bytes| Home::parse(name.unwrap_or(UNNAMED_HOME), bytes).map_err(Error::bad_config),
    )
}

/// Checks a home file, and gives its boards' ids as JSON.
pub fn board_ids(home: Option<&[u8]>, name: Option<&str>) -> Result<String, Error> {
    let home = read_home(home, name)?;
    let ids: Vec<_> = home.boards.iter().map(|board| &board.id).collect();
    Ok(serde_json::to_string(&ids)?)
}

impl Options {
    fn is_whole_home(&self) -> bool {
        self.role.is_none() && self.board_id.is_none()
    }

    /// The id under which this board announces devices, if it does.
    fn board_id(&self) -> Result<Option<String>, Error> {
        match &self.board_id {
            None if self.is_whole_home() => Ok(Some(LONE_BOARD.to_owned())),
            None if self.role == Some(Role::Node) => Err(Error::bad_config("a node needs a boardId")),
            Some(id) if id.trim().is_empty() || id.len() > 128 => {
                Err(Error::bad_config("boardId must have 1 to 128 bytes"))
            }
            id => Ok(id.clone()),
        }
    }

    /// A home that was not read from a path, as one in an app's resources, keeps its files in the data folder.
    fn home_folder(&self) -> Option<&Path> {
        let folder = self.home_name.as_ref().and_then(|name| Path::new(name).parent());
        folder.filter(|folder| *folder != Path::new("")).or(self.data_dir.as_deref())
    }

    /// With a broker, the other boards are on other machines.
    fn hosts(&self, home: &Home, board: &Board) -> bool {
        (self.is_whole_home() && home.link.broker.is_none()) || self.board_id.as_ref() == Some(&board.id)
    }

    fn join_code(&self, home: &Home) -> Result<Option<JoinCode>, Error> {
        let is_node = self.role == Some(Role::Node);
        match &self.join_code {
            Some(_) if self.board_id.is_none() => {
                Err(Error::bad_config("a joinCode needs the boardId that it was made for"))
            }
            Some(_) if !is_node && self.store == Some(false) => {
                Err(Error::bad_config("over a broker alone, a bridge with a joinCode needs the role node"))
            }
            Some(code) => code
                .expose()
                .parse()
                .map(Some)
                .map_err(|cause| Error::bad_config(format!("joinCode: {cause}"))),
            None if is_node && self.store == Some(false) => {
                Err(Error::bad_config("a node needs a joinCode to use a broker"))
            }
            None if is_node && home.link.requires_sealing => {
                Err(Error::bad_config("the home file requires sealing, so a node needs a joinCode"))
            }
            None => Ok(None),
        }
    }

    fn carrier(&self, home: &Home) -> Result<Carrier, Error> {
        // A broker carries only sealed rows.
        let can_seal = self.role != Some(Role::Node) || self.join_code.is_some();
        match (self.store.unwrap_or(true), home.link.broker.is_some()) {
            (true, true) if can_seal => Ok(Carrier::Both),
            (true, _) => Ok(Carrier::Store),
            (false, true) => Ok(Carrier::Broker),
            (false, false) => {
                Err(Error::bad_config("store: false needs a home file whose link has a broker"))
            }
        }
    }
}

impl Setup {
    pub(crate) fn plan(&self) -> Result<Plan, Error> {
        let options: Options = serde_json::from_str(&self.options)
            .map_err(|error| Error::bad_config(format!("options: {error}")))?;
        let mut home = read_home(self.home.as_deref(), options.home_name.as_deref())?;
        if let Some(folder) = options.home_folder() {
            home.find_files_in(folder);
        }
        if let Some(name) = options.system_time_zone.as_ref().filter(|_| home.time.zone.is_none())
            && let Err(cause) = home.time.set_zone(name)
        {
            tracing::warn!("times are in UTC, since the home file has no time_zone and the system's {cause}");
        }
        let home = Arc::new(home);
        let timeout_ms = options.timeout_ms;
        if timeout_ms.is_some_and(|given| !(1..=MAX_TIMEOUT_MS).contains(&given)) {
            return Err(Error::bad_config(format!("timeoutMs must be from 1 to {MAX_TIMEOUT_MS}")));
        }
        let board_id = options.board_id()?;
        let hosted: Vec<Board> =
            home.boards.iter().filter(|board| options.hosts(&home, board)).cloned().collect();
        if let Some(id) = &options.board_id
            && hosted.is_empty()
            && self.home.is_some()
        {
            tracing::warn!("the home file has no board {}, so this one starts with no devices", quoted(id));
        }
        let hub_of = (options.role != Some(Role::Node)).then(|| home.clone());
        Ok(Plan {
            carrier: options.carrier(&home)?,
            link: Config {
                timeout_ms,
                join_code: options.join_code(&home)?,
                ..Config::new(hub_of, board_id)
            },
            home,
            hosted,
            data_dir: options.data_dir,
            assistant: options.assistant,
        })
    }
}
