//! `harmony-mcp completions`.

use clap_complete::Shell;

const NAME: &str = "harmony-mcp";
/// clap_complete's script for bash spells a hyphen of the name in two ways, and so finds no subcommand.
const NAME_FOR_BASH: &str = "harmony_mcp";

pub fn script(shell: Shell, mut command: clap::Command) -> String {
    let name = if shell == Shell::Bash { NAME_FOR_BASH } else { NAME };
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, name, &mut script);
    // The lines that register it end in the name.
    String::from_utf8_lossy(&script).replace(&format!(" {name}\n"), &format!(" {NAME}\n"))
}
