//! The questions for a person at a terminal.

use std::io;

use anyhow::{Context, Result, ensure};

use super::gateway::Kind;

pub fn address() -> Result<(Kind, String)> {
    eprintln!("Where are your devices? Give one of these:");
    eprintln!("  zigbee2mqtt's MQTT broker, such as mqtt://127.0.0.1:1883");
    eprintln!("  a Home Assistant, such as http://homeassistant.local:8123");
    loop {
        let address = line("Address: ")?;
        match Kind::of_address(&address) {
            Some(kind) => return Ok((kind, address)),
            None => eprintln!(
                "Start it with mqtt:// or mqtts:// for a broker, http:// or https:// for Home Assistant."
            ),
        }
    }
}

pub fn username() -> Result<String> {
    eprintln!("The broker wants a user. zigbee2mqtt's own is under mqtt in its configuration.yaml.");
    line("User: ")
}

pub fn password() -> Result<String> {
    unseen("Password (not shown): ")
}

pub fn home_assistant_token() -> Result<String> {
    eprintln!(
        "In Home Assistant, as an administrator, open your profile, then Security, and create a long-lived access token."
    );
    unseen("Token (not shown): ")
}

fn line(prompt: &str) -> Result<String> {
    eprint!("{prompt}");
    let mut line = String::new();
    ensure!(io::stdin().read_line(&mut line)? > 0, "the input ended, so nothing was written");
    Ok(line.trim().to_owned())
}

fn unseen(prompt: &str) -> Result<String> {
    rpassword::prompt_password(prompt).context("the terminal gave no answer, so nothing was written")
}
