//! Starting a hub from the command line's files.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Error, Result};
use harmony_drivers::host_board;
use harmony_home::{Home, MAX_FILE_BYTES};
use harmony_link::{Config, Link, MAX_TIMEOUT_MS, Millis, drivers::VirtualDevices};
use harmony_platforms::LocalNetwork;
use harmony_server::{Engine, Settings};
use harmony_sim::{Scenario, SimulatedHome};
use jiff::tz::TimeZone;

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Options {
    /// The home, in JSON5 [default: a built-in demo home]
    #[arg(long, value_name = "FILE", env = unless_blank("HARMONY_MCP_HOME"))]
    pub home: Option<PathBuf>,
    /// With a link in the home file: host this board here, and not on a node; may be repeated
    #[arg(long, value_name = "ID")]
    board: Vec<String>,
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
    let mut home = Home::parse(&name, &bytes)?;
    // A desktop client starts the hub in a folder of its own choosing.
    home.find_files_in(path.parent().unwrap_or(path));
    Ok(home)
}

fn read_scenario(path: &Path, home: &Home) -> Result<Scenario> {
    let (name, bytes) = read_file(path)?;
    Ok(Scenario::parse(&name, &bytes, home)?)
}

/// Runs the hub and every board of the home in this process, and gives the hub.
async fn start_locally(
    home: &Arc<Home>,
    devices: &VirtualDevices,
    timeout_ms: Option<Millis>,
    named: &[String],
    data_dir: Option<&Path>,
) -> Result<Link> {
    let network = LocalNetwork::default();
    let start = |name: &str, config: Config| {
        let (platform, mailbox) = network.join(name);
        Link::start(config, platform, mailbox)
    };
    let hub = crate::machines::start_hub(
        Config { timeout_ms, ..Config::new(Some(home.clone()), None) },
        home,
        &network,
        data_dir,
    )?;
    crate::machines::check_hosted(home, named)?;
    let hosted: Vec<_> =
        home.boards.iter().filter(|it| home.link.broker.is_none() || named.contains(&it.id)).collect();
    hub.started().await.map_err(Error::msg)?;
    let mut gateways = Vec::new();
    for board in &hosted {
        let link = start(&board.id, Config::new(None, Some(board.id.clone())));
        gateways.push(host_board(&link, board, devices).map_err(Error::msg)?);
    }
    for connecting in gateways {
        connecting.settled().await;
    }
    if !home.is_all_virtual() {
        // Lets what the gateways have said reach the hub, which needs only a few turns of the runtime.
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    hub.until(|hub| hub.are_ready(hosted.iter().map(|it| it.id.as_str()))).await;
    crate::machines::wait_for_boards(&hub).await;
    Ok(hub)
}

impl Options {
    pub fn names_a_home(&self) -> bool {
        self.home.is_some()
    }

    /// Returns once every board has announced itself, which is when the network's faults begin.
    pub async fn start(self, lifetime: Lifetime) -> Result<Engine> {
        let mut home = self.home.as_deref().map_or_else(|| Ok(Home::demo()), read_home)?;
        home.time.zone.get_or_insert_with(system_zone);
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
        let hub = match &simulated {
            Some(boards) => boards.hub().clone(),
            None => {
                start_locally(&home, &devices, self.timeout_ms, &self.board, self.data_dir.as_deref()).await?
            }
        };
        let settings = Settings { data_dir: self.data_dir };
        let engine = match lifetime {
            Lifetime::Lasting => Engine::new(hub, &home, settings),
            Lifetime::OneCommand => Engine::for_one_command(hub, &home, settings),
        };
        let engine = engine.map_err(Error::msg)?;
        match simulated.zip(scenario) {
            Some((boards, scenario)) => boards.play(&scenario),
            None => devices.start_clock(),
        }
        Ok(engine)
    }
}
