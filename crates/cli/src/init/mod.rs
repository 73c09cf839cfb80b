//! `harmony-mcp init`.

mod gateway;
mod interview;
mod next_steps;

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::{self, Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use gateway::{Gateway, Kind};
use harmony_home::{Device, Token};
use harmony_server::{Role, Scope, Tokens};
use next_steps::NextSteps;
use tempfile::NamedTempFile;

use crate::{
    client::printable,
    hub::{self, read_file, unless_blank},
    trial::{
        self,
        broker::{self, BrokerError},
        zigbee2mqtt::{self, Obstacle},
    },
};

const TOKEN_NAME: &str = "assistant";

#[derive(clap::Args)]
#[command(after_help = "At a terminal it asks for what the flags leave out. It never overwrites a file.")]
pub struct Options {
    /// The home file to write
    #[arg(long, value_name = "FILE", env = unless_blank("HARMONY_MCP_HOME"), default_value = "home.json5")]
    home: PathBuf,
    /// Where the token's hash goes [default: data, beside the home file]
    #[arg(long, value_name = "DIR", env = unless_blank("HARMONY_MCP_DATA_DIR"))]
    data_dir: Option<PathBuf>,
    /// zigbee2mqtt's MQTT broker, such as mqtt://127.0.0.1:1883
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// The broker's user
    #[arg(long, value_name = "NAME", requires = "broker")]
    username: Option<String>,
    /// A file whose first line is that user's password
    #[arg(long, value_name = "FILE", requires = "username")]
    password_file: Option<PathBuf>,
    /// zigbee2mqtt's base topic [default: the one that is found]
    #[arg(long, value_name = "TOPIC", requires = "broker")]
    base_topic: Option<String>,
    /// A Home Assistant, such as http://homeassistant.local:8123
    #[arg(long, value_name = "URL", conflicts_with = "broker")]
    home_assistant: Option<String>,
    /// A file with its long-lived access token
    #[arg(long, value_name = "FILE", requires = "home_assistant")]
    token_file: Option<PathBuf>,
    /// Also trust the gateway's private authority, or self-signed certificate, in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Write the files without connecting to the gateway
    #[arg(long)]
    no_check: bool,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let home_file = path::absolute(&options.home)?;
    ensure!(
        home_file.symlink_metadata().is_err(),
        "{} is there already, and is left as it is. Name another with --home, or check it with `harmony-mcp doctor`",
        home_file.display()
    );
    let folder = home_file.parent().context("--home must name a file")?;
    let data_dir = path::absolute(options.data_dir.clone().unwrap_or_else(|| folder.join("data")))?;

    let is_named = options.broker.is_some() || options.home_assistant.is_some();
    let (gateway, devices) = loop {
        let mut gateway = options.gateway()?;
        match find_devices(&mut gateway, options.no_check).await {
            Ok(devices) => break (gateway, devices),
            Err(error) if is_named => bail!("{}\nNothing was written.", printable(&format!("{error:#}"))),
            Err(error) => eprintln!("{}\n", printable(&format!("That did not work: {error:#}"))),
        }
    };

    fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    let draft = draft_in(folder, &gateway)?;
    let tokens = Tokens::new(Some(&data_dir));
    let token_name = free_name(&tokens)?;
    let token = tokens.create(&token_name, Role::Operator, Scope::default())?;
    if let Err(refusal) = draft.persist_noclobber(&home_file) {
        tokens.revoke(&token_name)?;
        return Err(refusal.error).context(home_file.display().to_string());
    }
    let next_steps = NextSteps { home_file, data_dir, token_name, token, devices };
    write!(io::stdout(), "{}", printable(&next_steps.to_string()))?;
    Ok(ExitCode::SUCCESS)
}

impl Options {
    fn gateway(&self) -> Result<Gateway> {
        let is_person = io::stdin().is_terminal();
        let (kind, address) = match (&self.broker, &self.home_assistant) {
            (Some(address), _) => (Kind::Zigbee2Mqtt, address.clone()),
            (_, Some(address)) => (Kind::HomeAssistant, address.clone()),
            _ if is_person => interview::address()?,
            _ => bail!(
                "there is no terminal to ask at. Give --broker URL, or --home-assistant URL --token-file FILE"
            ),
        };
        let mut gateway = Gateway::new(kind, &address);
        gateway.username.clone_from(&self.username);
        gateway.base_topic.clone_from(&self.base_topic);
        if let Some(file) = &self.ca_file {
            let file = path::absolute(file)?.into_os_string().into_string();
            gateway.ca_file = Some(file.map_err(|_| anyhow!("the path of --ca-file is not UTF-8"))?);
        }
        gateway.secret = match (&self.password_file, &self.token_file) {
            (Some(file), _) => Some(read_password(file)?),
            (_, Some(file)) => {
                let (name, bytes) = read_file(file)?;
                Some(Token::parse(&name, &bytes)?.expose().to_owned())
            }
            _ if kind == Kind::HomeAssistant => {
                ensure!(
                    is_person,
                    "there is no terminal to ask for Home Assistant's token at. Give --token-file FILE"
                );
                Some(interview::home_assistant_token()?)
            }
            _ if is_person && self.username.is_some() => Some(interview::password()?),
            _ => None,
        };
        Ok(gateway)
    }
}

/// Spaces may be part of it; what an editor adds is not.
fn read_password(file: &Path) -> Result<String> {
    let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
    let line = text.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    ensure!(!line.is_empty(), "{}: its first line must be the password", file.display());
    Ok(line.to_owned())
}

/// Only its owner may read it, and it is removed when it is dropped.
fn draft_in(folder: &Path, gateway: &Gateway) -> Result<NamedTempFile> {
    let write = || {
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(gateway.home_file().as_bytes())?;
        draft.as_file().sync_all().map(|()| draft)
    };
    write().with_context(|| format!("nothing can be written in {}", folder.display()))
}

/// `None` if it is not to connect.
async fn find_devices(gateway: &mut Gateway, no_check: bool) -> Result<Option<Vec<Arc<Device>>>> {
    gateway.home()?;
    if no_check {
        return Ok(None);
    }
    if gateway.kind == Kind::Zigbee2Mqtt {
        reach_zigbee2mqtt(gateway).await?;
    }
    let draft = draft_in(&std::env::temp_dir(), gateway)?;
    let mut options = hub::Options::default();
    options.home = Some(draft.path().to_owned());
    let trial = trial::run(options).await?;
    if let Some(trouble) = trial.home.boards.iter().find_map(|board| board.trouble.as_ref()) {
        bail!("{}", trial.warnings.last().unwrap_or(trouble));
    }
    for warning in &trial.warnings {
        eprintln!("Note: {}", printable(warning));
    }
    let mut devices = trial.home.catalog.devices().to_vec();
    // The first lamp is the one to try.
    devices.sort_by_key(|device| trial.home.offline_devices.iter().any(|offline| offline.id == device.id));
    Ok(Some(devices))
}

/// Fills in the credentials and the base topic where they turn out to be needed.
async fn reach_zigbee2mqtt(gateway: &mut Gateway) -> Result<()> {
    loop {
        let home = gateway.home()?;
        let (broker, base) = home.boards[0].import.as_ref().expect("the file names a zigbee2mqtt");
        match zigbee2mqtt::examine(broker, base).await {
            Ok(_) => return Ok(()),
            Err(Obstacle::Broker(BrokerError::Refused(_))) if broker.username.is_none() => {
                ensure!(
                    io::stdin().is_terminal(),
                    "the broker wants a user. Give --username and --password-file"
                );
                gateway.username = Some(interview::username()?);
                gateway.secret = Some(interview::password()?);
            }
            Err(Obstacle::Absent { mut other_bases, .. })
                if other_bases.len() == 1 && gateway.base_topic.is_none() =>
            {
                gateway.base_topic = other_bases.pop();
            }
            Err(obstacle) => bail!("{}: {obstacle}. {}", broker::name_of(broker), obstacle.remedy()),
        }
    }
}

/// The folder may have served another home.
fn free_name(tokens: &Tokens) -> Result<String> {
    let taken = tokens.list()?;
    let mut name = TOKEN_NAME.to_owned();
    let mut number = 1;
    while taken.iter().any(|token| token.name == name) {
        number += 1;
        name = format!("{TOKEN_NAME}-{number}");
    }
    Ok(name)
}
