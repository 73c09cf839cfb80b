//! Starting a hub from the command line's files.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Error, Result};
use harmony_home::{Home, MAX_FILE_BYTES};
use harmony_link::{Config, MAX_TIMEOUT_MS, drivers::VirtualDevices};
use harmony_platforms::LocalNetwork;
use harmony_server::{Engine, Settings};
use harmony_sim::{Scenario, SimulatedHome};
use jiff::tz::TimeZone;

use crate::{
    home_watcher::HomeWatcher,
    local_boards::LocalBoards,
    machines::{self, LinkedHub},
    reload,
    signals::Hangups,
};

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Options {
    /// The home, in JSON5 [default: a built-in demo home]
    #[arg(long, value_name = "FILE", env = unless_blank("HARMONY_MCP_HOME"))]
    pub home: Option<PathBuf>,
    /// With a link in the home file: host this board here, and not on a node; may be repeated
    #[arg(long, value_name = "ID", conflicts_with = "network")]
    pub board: Vec<String>,
    /// Run the boards on a simulated network that behaves as this file says [default: no simulation]
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
    /// Append a line to this file each time a virtual device carries out a command
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How long a command waits for its confirmation [default: 2000, and 10000 for a lock]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=MAX_TIMEOUT_MS))]
    timeout_ms: Option<u64>,
    /// Where tokens, saved scenes, routines, history and audit.jsonl live [default: nothing is stored]
    #[arg(long, value_name = "DIR", env = unless_blank("HARMONY_MCP_DATA_DIR"))]
    pub data_dir: Option<PathBuf>,
}

/// For clap's `env`, which would take a blank variable for a value. A service's file often has one.
pub fn unless_blank(variable: &'static str) -> Option<&'static str> {
    let is_blank = std::env::var(variable).is_ok_and(|value| value.trim().is_empty());
    (!is_blank).then_some(variable)
}

pub enum Lifetime {
    Lasting,
    OneCommand,
}

/// For a home whose file has no `time_zone`.
pub fn take_system_zone(home: &mut Home) {
    home.time.zone.get_or_insert_with(system_zone);
}

fn system_zone() -> TimeZone {
    TimeZone::try_system().unwrap_or_else(|error| {
        tracing::debug!(
            "times are in UTC, since the home file has no time_zone and the system has none: {error}"
        );
        TimeZone::UTC
    })
}

/// Reads one byte past the limit on files, which is enough for a parser to refuse a larger one.
pub fn read_file(path: &Path) -> Result<(String, Vec<u8>)> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| name.clone())?;
    Ok((name, bytes))
}

pub fn read_home(path: &Path) -> Result<Home> {
    let (name, bytes) = read_file(path)?;
    parse_home(path, &name, &bytes)
}

pub fn parse_home(path: &Path, name: &str, bytes: &[u8]) -> Result<Home> {
    let mut home = Home::parse(name, bytes)?;
    // A desktop client starts the hub in a folder of its own choosing.
    home.find_files_in(path.parent().unwrap_or(path));
    Ok(home)
}

fn demo_home() -> Home {
    tracing::info!("this is the demo home, which controls nothing real; name yours with --home FILE");
    Home::demo()
}

async fn decline_hangups(mut hangups: Hangups) {
    loop {
        hangups.next().await;
        tracing::info!("the demo home has no file to read again");
    }
}

fn read_scenario(path: &Path, home: &Home) -> Result<Scenario> {
    let (name, bytes) = read_file(path)?;
    Ok(Scenario::parse(&name, &bytes, home)?)
}

/// A hub that has started, with what an edit of its home file needs.
pub struct Running {
    pub engine: Engine,
    /// `None` where they run on a simulated network.
    pub boards: Option<LocalBoards>,
    pub home: Arc<Home>,
}

impl Options {
    pub fn names_a_home(&self) -> bool {
        self.home.is_some()
    }

    /// For a hub that reads its home file only once.
    pub async fn start(self, lifetime: Lifetime) -> Result<Engine> {
        let home = self.home.as_deref().map_or_else(|| Ok(demo_home()), read_home)?;
        Ok(self.start_with(home, lifetime).await?.engine)
    }

    /// For a hub that follows its home file for as long as the runtime lasts.
    pub async fn start_following(self) -> Result<Engine> {
        let Some(path) = &self.home else {
            tokio::spawn(decline_hangups(Hangups::catch()?));
            return self.start(Lifetime::Lasting).await;
        };
        let (home, watcher) = HomeWatcher::start(path)?;
        let running = self.start_with(home, Lifetime::Lasting).await?;
        let engine = running.engine.clone();
        tokio::spawn(reload::keep_following(watcher, running));
        Ok(engine)
    }

    /// Returns once every board has announced itself, which is when the network's faults begin.
    async fn start_with(self, mut home: Home, lifetime: Lifetime) -> Result<Running> {
        take_system_zone(&mut home);
        let home = Arc::new(home);
        let scenario = self.network.as_deref().map(|path| read_scenario(path, &home)).transpose()?;
        let devices = self
            .trace
            .as_deref()
            .map(VirtualDevices::traced)
            .transpose()
            .map_err(Error::msg)?
            .unwrap_or_default();
        let simulated = match &scenario {
            Some(scenario) => {
                let start =
                    SimulatedHome::start(home.clone(), devices.clone(), scenario.seed, self.timeout_ms);
                Some(start.await.map_err(Error::msg)?)
            }
            None => None,
        };
        let (hub, boards) = match &simulated {
            Some(simulated) => (simulated.hub().clone(), None),
            None => {
                let network = LocalNetwork::default();
                let config = Config { timeout_ms: self.timeout_ms, ..Config::new(Some(home.clone()), None) };
                let is_hosted = machines::hosted_here(&home, self.board)?;
                let linked = LinkedHub::start(config, &home, &network, self.data_dir.as_deref()).await?;
                let boards = LocalBoards::start(&linked.link, &network, &devices, &home, is_hosted).await?;
                let hub = linked.wait_for_boards().await;
                if matches!(lifetime, Lifetime::Lasting) {
                    machines::warn_of_boards_left_out(&hub);
                }
                (hub, Some(boards))
            }
        };
        let settings = Settings { data_dir: self.data_dir };
        let engine = match lifetime {
            Lifetime::Lasting => Engine::new(hub, &home, settings),
            Lifetime::OneCommand => Engine::for_one_command(hub, &home, settings),
        };
        let engine = engine.map_err(Error::msg)?;
        match simulated.zip(scenario) {
            Some((simulated, scenario)) => simulated.play(&scenario),
            None => devices.start_clock(),
        }
        Ok(Running { engine, boards, home })
    }
}
