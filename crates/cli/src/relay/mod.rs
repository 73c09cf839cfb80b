//! `harmony-mcp relay`: MCP on stdio for a desktop client, Streamable HTTP for the hub.
//!
//! One rule shapes it: a request is sent again only if it provably did not run, and only in time.

mod cancellation;
mod client;
mod deadline;
mod forwarder;
mod hub;
mod linger;
mod message;
mod queue;
mod session;
mod streams;

use std::{io, path::PathBuf, sync::Arc, thread, time::Duration};

use anyhow::Result;
use harmony_server::Lines;
use reqwest::Url;
use tokio::sync::mpsc;

use self::{client::Client, forwarder::Forwarder, hub::Hub, queue::Queue};

/// Even a request that is not to wait needs the time to connect.
const SHORTEST_WAIT_MS: u32 = 250;

#[derive(clap::Args)]
#[command(after_help = "The bearer token is taken from HARMONY_MCP_TOKEN.")]
pub struct Options {
    /// The hub's MCP endpoint, such as http://192.168.1.20:8765/mcp
    url: Url,
    /// Also trust the authorities, or the hub's self-signed certificate, in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// How long a request may wait to be sent, at least 250. After that it never is
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    wait_ms: u32,
    /// How long the hub may say nothing before a request's fate is unknown. It sends a keep-alive every 15 s
    #[arg(long, value_name = "N", default_value_t = 45_000, value_parser = clap::value_parser!(u32).range(1..))]
    silence_ms: u32,
}

/// Relays until stdin closes and the requests in flight have their answers or are withdrawn.
pub async fn run(options: Options) -> Result<()> {
    let silence = Duration::from_millis(options.silence_ms.into());
    let wait = Duration::from_millis(options.wait_ms.max(SHORTEST_WAIT_MS).into());
    let hub = Hub::new(options.url, options.ca_file.as_deref(), silence)?;
    let client = Arc::new(Client::new(wait));
    let (sender, input) = mpsc::unbounded_channel();
    // Reading runs ahead of sending, so that a cancellation catches a request that is still waiting.
    thread::spawn(move || {
        for line in Lines(io::stdin().lock()) {
            for message in client.read(&line) {
                let _ = sender.send(message);
            }
        }
    });
    Forwarder::new(hub).run(Queue::new(input)).await;
    Ok(())
}
