//! A slice of the campaign, the same with each safeguard removed, and the published figures.

use harmony_proof::{
    Design, Detail, Promise, Schedule,
    figures::{COMMANDS_PER_SCHEDULE, Campaign, Footprint, SAFEGUARDS, Trial, replay},
};

#[test]
fn no_schedule_breaks_a_promise() {
    let campaign = Campaign::run(Design::Link, 0..150);
    if let Some(seed) = campaign.failing_seeds.first() {
        panic!("{}\nseed {seed} failed", replay(Design::Link, *seed, Detail::Story).account());
    }
    // A slice in which everything failed, or nothing did, would show little.
    for outcome in ["confirmed", "refused", "offline", "unknown"] {
        assert!(campaign.tally.outcomes[outcome] > 2000, "{:?}", campaign.tally);
    }
    assert_eq!(
        campaign.tally.notes.values().filter(|count| **count > 200).count(),
        9,
        "{:?}",
        campaign.tally
    );
}

#[test]
fn no_liar_breaks_a_promise_of_a_sealed_board() {
    let campaign = Campaign::run(Design::Sealed, 0..25);
    if let Some(seed) = campaign.failing_seeds.first() {
        panic!("{}\nseed {seed} failed", replay(Design::Sealed, *seed, Detail::Story).account());
    }
    let tally = campaign.tally;
    assert!(tally.notes["Deceits"] > 500 && tally.truly_confirmed > 2000, "{tally:?}");
}

#[test]
fn schedules_that_few_others_resemble_keep_every_promise() {
    // A driver that is still at work when faults end; a greeting in flight when its peer gets a new id.
    for seed in [1998, 5906] {
        let schedule = Schedule::of_single_commands(seed, COMMANDS_PER_SCHEDULE);
        assert_eq!(schedule.play(Design::Link, Detail::Nothing).checker.violations, []);
    }
}

#[test]
fn each_safeguard_is_needed_for_its_guarantee() {
    for (safeguard, promise) in SAFEGUARDS {
        let breaks = |seed| {
            replay(Design::LinkWithout(safeguard), seed, Detail::Nothing).checker.tally.broken(promise) > 0
        };
        assert!((0..100).any(breaks), "{promise:?} held without {safeguard:?}");
    }
}

#[test]
fn the_obvious_bridge_breaks_all_five() {
    let tally = Campaign::run(Design::Obvious, 0..20).tally;
    for promise in
        [Promise::Truth, Promise::AtMostOnce, Promise::NeverLate, Promise::InOrder, Promise::Bounded]
    {
        assert!(tally.broken(promise) > 0, "{promise:?} held");
    }
}

#[test]
fn the_obvious_bridge_works_on_a_good_day() {
    let tally = Trial { loss: 0.0, ..Trial::FAR }.run(Design::Obvious, 200);
    assert_eq!((tally.truly_confirmed, tally.broken(Promise::NeverLate)), (200, 0));
}

#[test]
fn a_seed_replays_exactly() {
    let timeline = |seed| replay(Design::Link, seed, Detail::Rows).timeline;
    for seed in 0..6 {
        assert!(timeline(seed) == timeline(seed), "seed {seed} ran differently the second time");
    }
    assert!(timeline(0) != timeline(1));
}

#[test]
fn a_failing_seed_tells_the_story_of_the_command() {
    let world = replay(Design::Obvious, 0, Detail::Story);
    let account = world.account();
    let violation = &world.checker.violations[0];
    let command = violation.what.split(' ').next().unwrap();
    assert!(account.contains(&format!("{command} is asked of ")), "{account}");
    assert!(account.contains(&format!("VIOLATION of {:?}: {command} ", violation.promise)), "{account}");
}

#[test]
fn nearly_every_command_is_confirmed_under_loss() {
    for (trial, least) in [(Trial::FAR, 9990), (Trial::QUEUED, 9900)] {
        let tally = trial.run(Design::Link, 10_000);
        assert!(tally.truly_confirmed >= least && tally.violations.is_empty(), "{trial:?}: {tally:?}");
    }
}

#[test]
fn keys_and_memory_do_not_grow_with_commands() {
    // By the first count the hub's ring of happenings is full.
    let [few, many] = [3000, 30_000].map(|commands| Footprint::after(Design::Link, commands));
    assert_eq!((many.keys, many.tombstones), (few.keys, 0));
    // Less than a byte for every five commands.
    assert!(many.heap_bytes < few.heap_bytes + 5000, "{few:?} {many:?}");

    let [few, many] = [1000, 2000].map(|commands| Footprint::after(Design::Obvious, commands));
    assert!(many.heap_bytes > few.heap_bytes + 5000, "the measure missed the baseline's growth");
}
