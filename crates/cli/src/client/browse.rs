//! `tools`, `call`, `resources` and `prompts`.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::{Result, anyhow, ensure};
use harmony_agent::{Client, Offered, result_text};
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::{Context, Task, terminal::printable};
use crate::signals::exit_code;

fn json_object(text: &str) -> Result<Map<String, Value>> {
    serde_json::from_str(text).map_err(|error| anyhow!("it is not a JSON object: {error}"))
}

fn print_line(name: &str, description: Option<&str>) -> io::Result<()> {
    let summary = description.and_then(|text| text.lines().next()).unwrap_or_default();
    writeln!(io::stdout(), "{}", printable(&format!("{name}\t{summary}")))
}

#[derive(clap::Args)]
pub struct Tools {
    /// Print their whole definitions
    #[arg(long)]
    json: bool,
}

impl Tools {
    async fn print(self, client: &Client) -> Result<ExitCode> {
        let tools = client.tools().await;
        // Where some tools are left, the log has said why each missing server is missing.
        let troubles = client.troubles();
        ensure!(!tools.is_empty() || troubles.is_empty(), "{}", troubles.join("\n"));
        if self.json {
            writeln!(io::stdout(), "{:#}", tools.into_iter().map(definition).collect::<Value>())?;
        } else {
            for offered in tools {
                print_line(&offered.name, offered.tool.description.as_deref())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn definition(Offered { name, server, tool }: Offered) -> Value {
    let mut definition = json!(tool);
    definition["name"] = name.into();
    definition["server"] = server.into();
    definition
}

impl Task for Tools {
    async fn run(self, context: &Context) -> Result<ExitCode> {
        context.signals.guard(self.print(&context.client)).await
    }
}

#[derive(clap::Args)]
pub struct Call {
    /// Its name, as `tools` prints it
    tool: String,
    /// Its arguments, such as '{"device_id": "卧室灯", "action": "on"}'
    #[arg(value_name = "JSON", value_parser = json_object)]
    arguments: Option<Map<String, Value>>,
}

impl Task for Call {
    async fn run(self, Context { client, signals, .. }: &Context) -> Result<ExitCode> {
        if let Err(signal) = signals.unless_stopped(client.tools()).await {
            return Ok(exit_code(signal));
        }
        let cancel = CancellationToken::new();
        let mut call = std::pin::pin!(client.call(&self.tool, self.arguments.unwrap_or_default(), &cancel));
        match signals.unless_stopped(&mut call).await {
            Ok(ended) => {
                writeln!(io::stdout(), "{}", printable(&result_text(&ended)))?;
                let is_success = ended.is_ok_and(|result| result.is_error != Some(true));
                Ok(if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
            }
            Err(signal) => {
                let _withdrawal = client.withdraw_forms();
                cancel.cancel();
                // It ends once the server has been told.
                let _ = call.await;
                Ok(exit_code(signal))
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Resources {
    /// The one to print, such as harmony://boards
    uri: Option<String>,
    /// Which server to ask, where several have it
    #[arg(long, value_name = "NAME", requires = "uri")]
    server: Option<String>,
}

impl Resources {
    async fn print(self, client: &Client) -> Result<ExitCode> {
        if let Some(uri) = &self.uri {
            for content in client.read_resource(self.server.as_deref(), uri).await?.contents {
                let content = json!(content);
                let text = content["text"].as_str().map_or_else(|| content.to_string(), printable);
                writeln!(io::stdout(), "{text}")?;
            }
        } else {
            client.tools().await;
            for (server, resource) in client.resources().await {
                print_line(&format!("{}\t{server}", resource.uri), resource.description.as_deref())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Task for Resources {
    async fn run(self, context: &Context) -> Result<ExitCode> {
        context.signals.guard(self.print(&context.client)).await
    }
}

#[derive(clap::Args)]
pub struct Prompts {
    /// The one to print
    name: Option<String>,
    /// Its arguments
    #[arg(value_name = "JSON", value_parser = json_object)]
    arguments: Option<Map<String, Value>>,
    /// Which server to ask, where several have it
    #[arg(long, value_name = "NAME", requires = "name")]
    server: Option<String>,
}

impl Prompts {
    async fn print(self, client: &Client) -> Result<ExitCode> {
        if let Some(name) = &self.name {
            let arguments = self.arguments.unwrap_or_default();
            let prompt = client.get_prompt(self.server.as_deref(), name, arguments).await?;
            writeln!(io::stdout(), "{:#}", json!(prompt.messages))?;
        } else {
            client.tools().await;
            for (server, prompt) in client.prompts().await {
                print_line(&format!("{}\t{server}", prompt.name), prompt.description.as_deref())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Task for Prompts {
    async fn run(self, context: &Context) -> Result<ExitCode> {
        context.signals.guard(self.print(&context.client)).await
    }
}
