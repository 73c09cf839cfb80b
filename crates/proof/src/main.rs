//! Runs the simulation from the command line. It exits with 1 if the checker found a violation.

use std::{error::Error, path::PathBuf, process::ExitCode};

use clap::{Args, Parser};
use harmony_link::Safeguard;
use harmony_proof::{
    Design, Detail,
    figures::{self, Campaign, Footprint, LossPoint, SAFEGUARDS, Trial},
    judge, ms, year,
};

const SCHEDULES: u64 = 10_000;
const SABOTAGED_SCHEDULES: u64 = 100;
const YEARS: u64 = 200;
const SABOTAGED_YEARS: u64 = 8;
const SABOTAGED_DAYS: i64 = 30;
const COMMANDS_PER_POINT: u64 = 100_000;
/// Enough to fill the hub's ring of happenings.
const FEW_COMMANDS: u64 = 3000;
const MANY_COMMANDS: u64 = 1_000_000;

/// Deterministic simulation of harmony-mcp's command protocol
#[derive(Parser)]
enum Task {
    /// Plays one schedule and prints its timeline
    Replay {
        seed: u64,
        /// Shows every platform call and event too
        #[arg(long)]
        rows: bool,
        #[command(flatten)]
        subject: Subject,
    },
    /// Plays many schedules, and prints the timeline of the first that fails
    Campaign {
        #[arg(long, default_value_t = SCHEDULES)]
        schedules: u64,
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
        #[command(flatten)]
        subject: Subject,
    },
    /// Measures confirmation from 0 to 50% loss, beside the baseline
    Loss {
        /// For each point
        #[arg(long, default_value_t = COMMANDS_PER_POINT, value_parser = clap::value_parser!(u64).range(1..))]
        commands: u64,
    },
    /// Measures keys, tombstones and memory after a thousand commands and after many
    Bounds {
        #[arg(long, default_value_t = MANY_COMMANDS)]
        commands: u64,
    },
    /// Plays years of routines, and then a few months with each safeguard removed
    Year {
        #[arg(long, default_value_t = YEARS, value_parser = clap::value_parser!(u64).range(1..))]
        seeds: u64,
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
    },
    /// Judges a run of real processes, as scripts/bench network records one
    Judge {
        /// What a caller asked and heard
        calls: PathBuf,
        /// What the devices did: each board's --trace
        #[arg(required = true)]
        traces: Vec<PathBuf>,
        /// The hub's timeout, and an allowance for the way to and from its caller
        #[arg(long)]
        limit_ms: u64,
    },
    /// Prints every table of docs/guarantees.md and draws its plot
    Figures {
        #[arg(long, default_value_t = SCHEDULES)]
        schedules: u64,
        #[arg(long, default_value = "docs/loss.svg")]
        plot: PathBuf,
    },
}

#[derive(Args)]
#[group(multiple = false)]
struct Subject {
    /// Removes a safeguard, such as Deadline or Supersede
    #[arg(long, value_parser = safeguard)]
    without: Option<Safeguard>,
    /// Runs the obvious bridge in place of the link
    #[arg(long)]
    baseline: bool,
    /// Gives boards join codes, and adds a dishonest board and carrier
    #[arg(long)]
    sealed: bool,
}

impl Subject {
    fn design(&self) -> Design {
        match self.without {
            Some(safeguard) => Design::LinkWithout(safeguard),
            None if self.baseline => Design::Obvious,
            None if self.sealed => Design::Sealed,
            None => Design::Link,
        }
    }
}

fn safeguard(name: &str) -> Result<Safeguard, String> {
    let all = SAFEGUARDS.map(|(safeguard, _)| safeguard);
    let named = all.into_iter().find(|safeguard| format!("{safeguard:?}").eq_ignore_ascii_case(name));
    named.ok_or_else(|| format!("expected one of {all:?}"))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let is_sound = match Task::parse() {
        Task::Replay { seed, rows, subject } => {
            replay(subject.design(), seed, if rows { Detail::Rows } else { Detail::Story })
        }
        Task::Campaign { schedules, first_seed, subject } => {
            campaign(subject.design(), first_seed, schedules)
        }
        Task::Loss { commands } => are_sound(&loss(commands)),
        Task::Bounds { commands } => bounds(commands),
        Task::Year { seeds, first_seed } => years(first_seed, seeds),
        Task::Judge { calls, traces, limit_ms } => judge_files(calls, &traces, limit_ms)?,
        Task::Figures { schedules, plot } => {
            let points = loss(COMMANDS_PER_POINT);
            let svg = figures::loss_plot(&points[..Trial::curve().count()])?;
            std::fs::write(&plot, svg).map_err(|error| format!("{}: {error}", plot.display()))?;
            are_sound(&points)
                & bounds(MANY_COMMANDS)
                & sabotage()
                & campaign(Design::Link, 0, schedules)
                & campaign(Design::Sealed, 0, schedules / 5)
        }
    };
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn replay(design: Design, seed: u64, detail: Detail) -> bool {
    let world = figures::replay(design, seed, detail);
    println!("{}\n\n{}", figures::schedule(design, seed), world.account());
    world.checker.violations.is_empty()
}

fn campaign(design: Design, first_seed: u64, schedules: u64) -> bool {
    let campaign = Campaign::run(design, first_seed..first_seed.saturating_add(schedules));
    if let Some(seed) = campaign.failing_seeds.first() {
        replay(design, *seed, Detail::Story);
        println!("Failing seeds: {:?}\n", campaign.failing_seeds);
    }
    println!("{}", figures::campaign_table(&campaign));
    campaign.failing_seeds.is_empty()
}

fn judge_files(calls: PathBuf, traces: &[PathBuf], limit_ms: u64) -> Result<bool, Box<dyn Error>> {
    let read = |path: &PathBuf| {
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))
    };
    let traces: String = traces.iter().map(read).collect::<Result<_, _>>()?;
    let checker = judge::judge(&read(&calls)?, &traces, ms(limit_ms))?;
    for violation in &checker.violations {
        println!("{:?} at uptime_us {}: {}", violation.promise, violation.at.as_micros(), violation.what);
    }
    println!("{}", judge::verdict_tables(&checker));
    Ok(checker.violations.is_empty())
}

/// True if the checker caught the loss of every safeguard.
fn sabotage() -> bool {
    let run = |design| Campaign::run(design, 0..SABOTAGED_SCHEDULES);
    let mut campaigns = Vec::from(SAFEGUARDS.map(|(safeguard, _)| run(Design::LinkWithout(safeguard))));
    let is_caught = campaigns.iter().zip(SAFEGUARDS).all(|(it, (_, promise))| it.tally.broken(promise) > 0);
    campaigns.insert(0, run(Design::Link));
    campaigns.push(run(Design::Obvious));
    println!("{}", figures::sabotage_table(&campaigns));
    is_caught
}

/// True if no promise was broken, and the checker caught the loss of every safeguard.
fn years(first_seed: u64, count: u64) -> bool {
    let run =
        |count, days, removed| year::play_all(first_seed..first_seed.saturating_add(count), days, removed);
    let whole = run(count, 365, None);
    for violation in &whole.examples {
        println!("{violation}");
    }
    println!("{}", year::totals_table(&whole));
    let mut is_caught = true;
    let mut sabotaged = Vec::new();
    for (safeguard, breach) in year::SAFEGUARDS {
        let totals = run(SABOTAGED_YEARS, SABOTAGED_DAYS, Some(safeguard));
        is_caught &= totals.breaches(breach) > 0;
        sabotaged.push((safeguard, totals));
    }
    println!("{}", year::sabotage_table(&sabotaged));
    whole.examples.is_empty() && is_caught
}

/// The curve, and then the trial with queued commands.
fn loss(commands: u64) -> Vec<LossPoint> {
    let points: Vec<_> = Trial::curve().chain([Trial::QUEUED]).map(|trial| trial.compare(commands)).collect();
    println!("{}", figures::loss_table(&points));
    points
}

fn are_sound(points: &[LossPoint]) -> bool {
    points.iter().all(|point| point.link.violations.is_empty())
}

/// True if the link's keys did not grow.
fn bounds(commands: u64) -> bool {
    let [link, baseline] = [Design::Link, Design::Obvious]
        .map(|design| [FEW_COMMANDS, commands].map(|count| Footprint::after(design, count)));
    println!("{}", figures::bounds_table(&[link, baseline].concat()));
    link[1].keys <= link[0].keys
}
