//! `harmony-mcp doctor`. It commands no device and changes no file.

mod boards;
mod clock;
mod findings;
mod folder;
mod gateways;
mod home_file;
#[cfg(unix)]
mod permissions;
mod placement;
mod saved;

use std::process::ExitCode;

use anyhow::Result;
use findings::Findings;
use placement::Placement;

use crate::{hub, signals::Signals, trial};

#[derive(clap::Args)]
#[group(skip)]
#[command(
    after_help = "Run it as the hub's user, with the hub's --home and --data-dir. It exits 1 on a fault."
)]
pub struct Options {
    #[command(flatten)]
    hub: hub::Options,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    // Caught, so that no signal leaves the copy of the folder behind.
    let signals = Signals::catch()?;
    let examination = async {
        let mut findings = Findings::default();
        examine(options.hub, &mut findings).await?;
        findings.conclude();
        Ok(if findings.faults == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    };
    signals.guard(examination).await
}

async fn examine(mut options: hub::Options, findings: &mut Findings) -> Result<()> {
    let home = home_file::check(options.home.as_deref(), findings);
    let stored = folder::check(options.data_dir.as_deref(), findings);
    clock::check(home.as_ref(), stored.newest_record, findings);
    let Some(home) = home else { return Ok(()) };

    let faults_before = findings.faults;
    gateways::check(&home, findings).await;
    let are_gateways_sound = findings.faults == faults_before;

    let copy = folder::copy_for_trial(&stored)?;
    options.data_dir = Some(copy.path().to_owned());
    let placement = placement::check(&home, copy.path(), options.board, findings);
    let (Placement::Hub(hosted) | Placement::Node(hosted)) = &placement;
    options.board = hosted.clone();
    let mut trial = match trial::run(options).await {
        Ok(trial) => trial,
        Err(error) => {
            findings.fault("Hub", format!("it cannot start: {error:#}"), "Mend that, and run doctor again.");
            return Ok(());
        }
    };
    if let Placement::Node(own) = &placement {
        trial.home.boards.retain(|board| board.board_id.as_ref().is_some_and(|id| own.contains(id)));
        let is_own = |id: &String| trial.home.boards.iter().any(|board| board.devices.contains(id));
        trial.home.offline_devices.retain(|device| is_own(&device.id));
    }
    let are_boards_sound = boards::check(&trial.home, findings);
    // Otherwise every device behind the fault would seem to have gone.
    if are_gateways_sound && are_boards_sound {
        boards::check_devices(&home, &trial.home, findings);
        saved::check(&stored, &trial.home, findings);
    }
    for warning in &trial.warnings {
        findings.warning_of_hub(warning);
    }
    Ok(())
}
