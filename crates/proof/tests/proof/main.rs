//! Seeded tests in virtual time, built as one program.

mod checker;
mod commands;
mod curtains;
mod events;
mod guarantees;
mod idle;
mod isolation;
mod judge;
mod presence;
mod strangers;
mod year;

use harmony_proof::{Design, DeviceIndex, Layout, Record, World, ms};
use harmony_sim::Conditions;

const HUB: usize = 0;
const LATENCY_MS: u64 = 15;

/// A home whose boards have met, on a link with some latency and no faults.
fn home(layout: Layout) -> World {
    let mut world = World::settled(7, layout, Design::Link);
    world.network.conditions = Conditions { latency: ms(LATENCY_MS), ..Conditions::default() };
    world
}

/// Gives one command and waits for its answer.
fn ask(world: &mut World, device: DeviceIndex) -> Record {
    let serial = world.command(HUB, device).expect("the hub is up");
    let give_up_at = world.now() + ms(2100);
    while world.checker.record(serial).outcome.is_none() && world.now() < give_up_at {
        world.run_for(ms(5));
    }
    assert_eq!(world.checker.violations, []);
    world.checker.record(serial).clone()
}
