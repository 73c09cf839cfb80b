//! Many schedules in a row.

use std::ops::Range;

use harmony_link::Safeguard;

use crate::{Design, Detail, Promise, Schedule, Tally, World};

/// A little over a thousand, since some fall while their hub is down and are skipped.
pub const COMMANDS_PER_SCHEDULE: usize = 1050;

/// Each safeguard, and the guarantee that rests on it.
pub const SAFEGUARDS: [(Safeguard, Promise); 26] = [
    (Safeguard::BootId, Promise::Truth),
    (Safeguard::DuplicateCheck, Promise::AtMostOnce),
    (Safeguard::Deadline, Promise::NeverLate),
    (Safeguard::Ordering, Promise::InOrder),
    (Safeguard::KeyReuse, Promise::Bounded),
    (Safeguard::Handover, Promise::InOrder),
    (Safeguard::Passing, Promise::InOrder),
    (Safeguard::Interruption, Promise::Truth),
    (Safeguard::UnderWay, Promise::Truth),
    (Safeguard::EventNumbers, Promise::EventsOnce),
    (Safeguard::EventStart, Promise::EventsOnce),
    (Safeguard::EventOrder, Promise::EventsInOrder),
    (Safeguard::EventHole, Promise::NoHiddenLoss),
    (Safeguard::OverflowGap, Promise::NoHiddenLoss),
    (Safeguard::RestartGap, Promise::NoHiddenLoss),
    (Safeguard::Approval, Promise::Consent),
    (Safeguard::Withdrawal, Promise::Consent),
    (Safeguard::Supersede, Promise::InOrder),
    (Safeguard::PlaceInLine, Promise::InOrder),
    (Safeguard::KeyCheck, Promise::AtMostOnce),
    (Safeguard::WriteAhead, Promise::AtMostOnce),
    (Safeguard::RestartDoubt, Promise::NeverLate),
    (Safeguard::GatewayDoubt, Promise::NeverLate),
    (Safeguard::Staleness, Promise::NeverLate),
    (Safeguard::Sealing, Promise::Truth),
    (Safeguard::Ownership, Promise::Truth),
];

#[derive(Debug)]
pub struct Campaign {
    pub design: Design,
    pub schedules: u64,
    pub tally: Tally,
    pub failing_seeds: Vec<u64>,
}

impl Campaign {
    pub fn run(design: Design, seeds: Range<u64>) -> Self {
        let mut campaign = Self { design, schedules: 0, tally: Tally::default(), failing_seeds: Vec::new() };
        for seed in seeds {
            let checker = replay(design, seed, Detail::Nothing).checker;
            campaign.schedules += 1;
            campaign.tally += &checker.tally;
            campaign.failing_seeds.extend(checker.violations.first().map(|_| seed));
        }
        campaign
    }
}

/// Plays the schedule that a campaign makes from this seed.
pub fn replay(design: Design, seed: u64, detail: Detail) -> World {
    schedule(design, seed).play(design, detail)
}

pub fn schedule(design: Design, seed: u64) -> Schedule {
    let schedule = Schedule::new(seed, COMMANDS_PER_SCHEDULE);
    if design.is_sealed() { schedule.with_liars() } else { schedule }
}
