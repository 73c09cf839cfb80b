//! The behaviours of `docs/simulation.md`, by their numbers there.

use std::time::Duration;

use harmony_link::{Call, Event, Push, Row};
use harmony_sim::{Fault, Network, Place, PlatformError};

const A: Place = 0;
const B: Place = 1;
const C: Place = 2;

struct Boards {
    network: Network,
    now: Duration,
}

impl Boards {
    fn new() -> Self {
        let mut boards =
            Self { network: Network::new(1, ["a", "b", "c"].map(String::from)), now: Duration::ZERO };
        for place in [A, B, C] {
            boards.call(place, Call::Open).unwrap();
        }
        // So that all have exchanged metadata.
        for place in [A, B, C] {
            boards.push_to(place, Vec::new(), None);
        }
        boards.told();
        boards
    }

    fn call(&mut self, place: Place, call: Call) -> Result<Vec<Row>, PlatformError> {
        let result = self.network.attempt(self.now, place, call);
        self.network.advance(self.now);
        result
    }

    fn put(&mut self, place: Place, key: &str, value: &str) -> Result<Vec<Row>, PlatformError> {
        self.call(place, Call::Write { rows: vec![Row { key: key.into(), value: value.into() }], push: None })
    }

    fn push_to(&mut self, from: Place, network_ids: Vec<String>, key_prefix: Option<&'static str>) -> bool {
        self.call(from, Call::Write { rows: Vec::new(), push: Some(Push { network_ids, key_prefix }) })
            .is_ok()
    }

    fn push(&mut self, from: Place, to: Place, key_prefix: Option<&'static str>) -> bool {
        self.push_to(from, vec![self.network.network_id(to).to_owned()], key_prefix)
    }

    fn inject(&mut self, place: Place, fault: Fault) {
        self.network.inject(self.now, place, fault);
        self.network.advance(self.now);
    }

    fn wait(&mut self, ms: u64) {
        self.now += Duration::from_millis(ms);
        self.network.advance(self.now);
    }

    fn holds(&mut self, place: Place, key: &str) -> bool {
        self.network.store(place).get(key).is_some()
    }

    /// The rows and the ends of pushes that apps have been told of since the last look.
    fn told(&mut self) -> Vec<String> {
        let events = std::iter::from_fn(|| self.network.next_event());
        events
            .filter_map(|(place, event)| match event {
                Event::Arrived(rows) => Some(
                    rows.iter()
                        .fold(format!("{place}:"), |text, row| format!("{text} {}={}", row.key, row.value)),
                ),
                Event::PushEnded { failed } => {
                    Some(format!("{place}: {}", if failed { "failed" } else { "sent" }))
                }
                _ => None,
            })
            .collect()
    }
}

#[test]
fn b1_b5_b10_a_push_carries_the_latest_of_new_local_rows_oldest_first() {
    let mut boards = Boards::new();
    for (key, value) in [("x", "1"), ("y", "2"), ("x", "3")] {
        boards.put(A, key, value).unwrap();
    }
    boards.wait(60_000);
    assert!(!boards.holds(B, "x"));
    boards.push(A, B, None);
    boards.push(A, B, None);
    boards.push(B, C, None);
    assert_eq!(boards.told(), ["1: y=2 x=3", "0: sent", "0: sent", "1: sent"]);
}

#[test]
fn b4_b20_no_target_is_everyone_and_an_old_id_is_nobody() {
    let mut boards = Boards::new();
    let old = boards.network.network_id(B).to_owned();
    boards.put(A, "x", "1").unwrap();
    boards.inject(B, Fault::Rotate);
    assert!(!boards.push_to(A, vec![old], None));
    assert!(boards.push_to(A, Vec::new(), None) && boards.holds(B, "x") && boards.holds(C, "x"));
}

#[test]
fn b6_b8_b12_a_prefix_push_carries_any_tombstone_and_never_completes() {
    let mut boards = Boards::new();
    for key in ["hello_a", "other", "gone"] {
        boards.put(A, key, "1").unwrap();
    }
    boards.network.store(A).delete("gone");
    boards.push(A, B, Some("hello_"));
    assert_eq!((boards.told(), boards.network.store(B).size()), (vec!["1: hello_a=1".to_owned()], (2, 1)));
    boards.push(A, B, None);
    assert_eq!(boards.told(), ["1: hello_a=1 other=1", "0: sent"]);
}

#[test]
fn b7_a_lost_push_fails_after_a_round_trip_and_its_row_leaves_with_the_next() {
    let mut boards = Boards::new();
    boards.network.conditions.loss = 1.0;
    boards.network.conditions.latency = Duration::from_millis(10);
    boards.put(A, "x", "1").unwrap();
    boards.push(A, B, None);
    boards.wait(19);
    assert!(boards.told().is_empty());
    boards.wait(1);
    assert_eq!(boards.told(), ["0: failed"]);
    boards.network.conditions.loss = 0.0;
    boards.push(A, B, None);
    boards.wait(10);
    assert!(boards.holds(B, "x"));
}

#[test]
fn b9_pushes_into_a_cut_hold_the_32_places_until_it_heals_or_for_30_s() {
    for heals in [true, false] {
        let mut boards = Boards::new();
        boards.put(A, "x", "1").unwrap();
        boards.inject(B, Fault::Cut);
        assert!((0..32).all(|_| boards.push(A, B, None)));
        boards.wait(29_999);
        assert!(!boards.push(A, C, None));
        if heals {
            boards.inject(B, Fault::Heal)
        } else {
            boards.wait(1)
        }
        assert_eq!((boards.push(A, C, None), boards.holds(B, "x")), (true, heals));
    }
}

#[test]
fn b13_b14_old_rows_come_again_and_an_app_that_is_down_is_not_told() {
    let mut boards = Boards::new();
    boards.put(A, "x", "1").unwrap();
    boards.push(A, B, None);
    boards.inject(B, Fault::Replay);
    boards.push(A, B, None);
    assert_eq!(boards.told(), ["1: x=1", "0: sent", "1: x=1", "0: sent"]);
    boards.inject(B, Fault::Reinstall);
    assert!(!boards.holds(B, "x"));
    boards.push(A, B, None);
    assert_eq!((boards.told(), boards.holds(B, "x")), (vec!["0: sent".to_owned()], true));
}

#[test]
fn b15_b16_a_large_push_is_told_in_packets_and_a_notification_may_be_dropped() {
    let mut boards = Boards::new();
    for n in 0..2001 {
        boards.put(A, &format!("k{n}"), "").unwrap();
    }
    boards.push(A, B, None);
    assert_eq!(boards.told()[1..], ["1: k2000=", "0: sent"]);
    boards.network.conditions.drop_notifications = 1.0;
    boards.push(A, C, None);
    assert_eq!((boards.told().len(), boards.holds(C, "k0")), (1, true));
}

#[test]
fn b17_calls_fail_while_the_service_is_dead() {
    let mut boards = Boards::new();
    boards.inject(A, Fault::RestartService(Duration::from_millis(500)));
    assert!(matches!(boards.network.next_event(), Some((A, Event::ServiceDied))));
    assert!(boards.put(A, "x", "1").is_err());
    boards.wait(500);
    assert!(boards.put(A, "x", "1").is_ok());
}

#[test]
fn b18_b19_keys_and_values_have_limits_and_a_scan_matches_by_prefix() {
    let mut boards = Boards::new();
    assert!(boards.put(A, " ", "").is_err() && boards.put(A, &"k".repeat(1025), "").is_err());
    assert!(boards.put(A, "k", &"v".repeat(4 << 20)).is_err());
    boards.put(A, " c_1 ", "a\0b").unwrap();
    boards.put(A, "c_10", "c").unwrap();
    let found = boards.call(A, Call::Scan { prefix: "c_1".into() }).unwrap();
    assert_eq!(found.iter().map(|row| &*row.value).collect::<Vec<_>>(), ["a", "c"]);
    assert!(boards.call(A, Call::Scan { prefix: String::new() }).is_err());
}

#[test]
fn b21_one_peer_that_needs_metadata_makes_all_wait_for_the_slowest() {
    // It does not matter whether the peer that needs it is the one that is cut off.
    for reconnected in [B, C] {
        let mut boards = Boards::new();
        boards.inject(B, Fault::Cut);
        boards.put(A, "x", "1").unwrap();
        boards.push_to(A, Vec::new(), None);
        assert!(boards.holds(C, "x"));

        boards.inject(reconnected, Fault::Rotate);
        boards.put(A, "y", "1").unwrap();
        boards.push_to(A, Vec::new(), None);
        boards.wait(29_999);
        assert!(!boards.holds(C, "y"));
        boards.wait(1);
        assert!(boards.holds(C, "y"));
    }
}

#[test]
fn b21_the_exchange_costs_one_round_trip_once() {
    let mut boards = Boards::new();
    boards.network.conditions.latency = Duration::from_millis(10);
    boards.inject(B, Fault::Rotate);
    for (key, takes) in [("x", 30), ("y", 10)] {
        boards.put(A, key, "1").unwrap();
        boards.push(A, B, None);
        for _ in 0..takes {
            assert!(!boards.holds(B, key));
            boards.wait(1);
        }
        assert!(boards.holds(B, key));
    }
}
