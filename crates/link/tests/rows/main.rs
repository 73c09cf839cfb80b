//! The stored format: what each release wrote, and what this one makes of it.

mod by_hand;
mod events;
mod first_release;
mod motions;
mod pair;
mod releases;
mod reports;
mod sealed;
mod unknown_parts;

use by_hand::{ByHand, read_rows};
use harmony_link::Row;
use proptest::{prelude::*, test_runner::RngSeed};

/// One whole conversation as release 0.1 wrote it.
const STORED: &str = include_str!("../../../../tests/stored/v1/rows.txt");

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn stored(prefix: &str) -> Vec<Row> {
    read_rows(STORED).into_iter().filter(|row| row.key.starts_with(prefix)).collect()
}

fn started(mut side: ByHand) -> ByHand {
    side.exchange(0, &[]);
    side
}

/// A hub that has been introduced to the node and has sent it one command.
fn waiting_hub() -> ByHand {
    let mut hub = started(ByHand::hub());
    hub.exchange(5, &[stored("board_"), stored("status_")[..1].to_vec()].concat());
    hub.command_lamp(10);
    hub.exchange(10, &[]);
    hub
}

#[test]
fn a_hub_reads_the_stored_rows() {
    let mut hub = waiting_hub();
    hub.exchange(20, &stored("confirm_"));
    let view = hub.peer.hub().unwrap();
    assert_eq!((hub.outcomes[0].name(), view.catalog().devices()[0].display_name()), ("confirmed", "门灯"));
    assert_eq!(view.device(20, "lamp").state.unwrap()["brightness"], 40);
}

#[test]
fn a_node_runs_the_stored_command_once_and_only_in_time() {
    for (now, ran) in [(15, &["on 40"][..]), (2010, &[])] {
        let mut node = started(ByHand::node());
        node.exchange(now, &stored("cmd_"));
        node.exchange(now, &stored("cmd_"));
        assert_eq!(node.ran, ran);
    }
}

#[test]
fn an_unknown_field_is_passed_over_and_a_newer_version_is_not_read() {
    for (from, to, ran) in [(r#""seq":1"#, r#""seq":1,"later":[{}]"#, 1), (r#""v":1"#, r#""v":2"#, 0)] {
        let mut node = started(ByHand::node());
        let row = stored("cmd_").remove(0);
        node.exchange(15, &[Row { value: row.value.replace(from, to).into(), ..row }]);
        assert_eq!(node.ran.len(), ran, "{to}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn rows_in_any_order_and_number_run_the_command_at_most_once(picks in prop::collection::vec(any::<prop::sample::Index>(), 0..20)) {
        let mut node = started(ByHand::node());
        let rows = read_rows(STORED);
        let picked: Vec<Row> = picks.iter().map(|pick| pick.get(&rows).clone()).collect();
        for (rows, now) in picked.chunks(2).zip(15..) {
            node.exchange(now, rows);
        }
        prop_assert_eq!(node.ran.len(), usize::from(picked.iter().any(|row| row.key.starts_with("cmd_"))));
    }

    #[test]
    fn a_torn_confirmation_confirms_nothing_and_spoils_nothing(cut in any::<prop::sample::Index>()) {
        let mut hub = waiting_hub();
        let whole = stored("confirm_").remove(0);
        hub.exchange(20, &[Row { key: whole.key.clone(), value: whole.value[..cut.index(whole.value.len())].into() }]);
        prop_assert!(hub.outcomes.is_empty());
        hub.exchange(21, &[whole]);
        prop_assert_eq!(hub.outcomes[0].name(), "confirmed");
    }
}
