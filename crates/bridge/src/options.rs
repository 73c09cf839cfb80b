//! `MCPBridge`'s options, and the part that they give this board.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use harmony_home::{Board, Home, quoted};
use harmony_link::{Config, MAX_TIMEOUT_MS, drivers::VirtualDevices};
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
    home_name: Option<String>,
    timeout_ms: Option<u64>,
    data_dir: Option<PathBuf>,
    assistant: Option<Box<RawValue>>,
    /// The system's, which ArkTS adds.
    system_time_zone: Option<String>,
}

pub(crate) struct Plan {
    pub home: Arc<Home>,
    pub link: Config,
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

    fn hosts(&self, board: &Board) -> bool {
        self.is_whole_home() || self.board_id.as_ref() == Some(&board.id)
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
        let hosted: Vec<Board> = home.boards.iter().filter(|board| options.hosts(board)).cloned().collect();
        if let Some(id) = &options.board_id
            && hosted.is_empty()
            && self.home.is_some()
        {
            tracing::warn!("the home file has no board {}, so this one starts with no devices", quoted(id));
        }
        let hub_of = (options.role != Some(Role::Node)).then(|| home.clone());
        Ok(Plan {
            home,
            link: Config { timeout_ms, ..Config::new(hub_of, board_id) },
            hosted,
            data_dir: options.data_dir,
            assistant: options.assistant,
        })
    }
}
