//! `harmony-mcp check`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::Result;

use crate::hub::read_home;

#[derive(clap::Args)]
pub struct Options {
    /// The home file
    file: PathBuf,
}

pub fn run(options: Options) -> Result<()> {
    let home = read_home(&options.file)?;
    let boards = home.boards.len();
    let devices = home.devices().count();
    let scenes = home.scenes.iter().count();
    let simulated = home.devices().filter(|device| device.is_virtual).count();
    Ok(writeln!(
        io::stdout(),
        "No mistakes. Boards: {boards}. Devices: {devices}, of which virtual: {simulated}. Scenes: {scenes}."
    )?)
}
