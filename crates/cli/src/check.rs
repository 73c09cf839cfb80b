//! `harmony-mcp check`.

use std::{
    collections::HashSet,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;
use harmony_home::{Driver, Home, Token, quoted};

use crate::hub::{read_file, read_home, unless_blank};

const MOST_NAMED: usize = 20;

#[derive(clap::Args)]
pub struct Options {
    /// The home file
    #[arg(env = unless_blank("HARMONY_MCP_HOME"))]
    file: PathBuf,
}

pub fn run(options: Options) -> Result<()> {
    let home = read_home(&options.file)?;
    if let Some(note) = note_on_guards(&home) {
        writeln!(io::stderr(), "Note: {note}")?;
    }
    if home.boards.iter().any(|board| board.home_assistant.is_some()) {
        writeln!(
            io::stderr(),
            "Note: check does not connect to Home Assistant, so its entities are not counted."
        )?;
    }
    for mistake in token_file_mistakes(&home) {
        writeln!(io::stderr(), "Note: Home Assistant will be offline until this is mended: {mistake:#}")?;
    }
    let boards = home.boards.len();
    let devices = home.devices().count();
    let scenes = home.scenes.iter().count();
    let simulated = home.devices().filter(|device| device.is_virtual).count();
    let routines = match home.time.routines.len() {
        0 => String::new(),
        count => format!(" Routines: {count}."),
    };
    Ok(writeln!(
        io::stdout(),
        "No mistakes. Boards: {boards}. Devices: {devices}, of which virtual: {simulated}. Scenes: {scenes}.{routines}"
    )?)
}

/// They are no mistakes of the home file, which may be meant for another machine.
fn token_file_mistakes(home: &Home) -> impl Iterator<Item = anyhow::Error> {
    home.boards.iter().filter_map(|board| {
        let Token::InFile(path) = &board.home_assistant.as_ref()?.token else { return None };
        read_file(path).and_then(|(name, bytes)| Ok(Token::parse(&name, &bytes)?)).err()
    })
}

/// What a Zigbee device really is, only its broker knows, and `check` connects to nothing.
fn note_on_guards(home: &Home) -> Option<String> {
    let mut open_to_correction = Vec::new();
    for hosted in home.boards.iter().flat_map(|board| &board.devices) {
        let device = &hosted.device;
        let may_be_guarded = matches!(device.kind.name(), "switch" | "curtain") && device.approval.is_none();
        if may_be_guarded && matches!(hosted.driver, Driver::Zigbee2Mqtt { .. }) {
            open_to_correction.push(device.id.as_str());
        }
    }
    if home.boards.iter().any(|board| board.import.is_some()) {
        let written: HashSet<&str> = home.devices().map(|device| device.id.as_str()).collect();
        for (_, scene) in home.scenes.iter() {
            let ids = scene.actions.iter().filter_map(|step| step.device_id());
            open_to_correction.extend(ids.filter(|id| !written.contains(id)));
        }
    }
    open_to_correction.sort_unstable();
    open_to_correction.dedup();
    let mut names: Vec<String> = open_to_correction.iter().take(MOST_NAMED).map(|id| quoted(id)).collect();
    if open_to_correction.len() > MOST_NAMED {
        names.push(format!("{} more", open_to_correction.len() - MOST_NAMED));
    }
    (!names.is_empty()).then(|| {
        format!(
            "zigbee2mqtt decides what these are: {}. One that is a valve, a siren or a garage door needs approval \
             and joins no group, and a setting is only for an owner. The hub's log names each, and approval: false \
             in its entry lifts the guard.",
            names.join(", ")
        )
    })
}
