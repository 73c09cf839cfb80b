//! This release beside release 0.1, in both directions.

use std::sync::Arc;

use harmony_home::{Code, Device, Home, State};
use harmony_link::{Evidence, Interrupters, JobEnd, Outcome, Report, Request, Row};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    ByHand, STORED,
    first_release::{self, Confirm, Ending, Verdict},
    pair::{Pair, altered, body, dim, find, may_still_run, sentence, state, to_device, to_lamp},
    read_rows, seeded, started, stored, waiting_hub,
};

const EXTENDED: &str = include_str!("../../../../tests/stored/v1/rows-extended.txt");
const WRITTEN_NOW: &str = include_str!("../../../../tests/stored/v1/rows-events.txt");

fn held_by_gateway(_: State) -> JobEnd {
    JobEnd::MayStillRun("it is asleep".to_owned())
}

pub fn with_first_release_board() -> Pair {
    Pair::meeting(ByHand::node(), |board| *board = body(&stored("board_")[0]))
}

fn as_an_old_hub_reads_it(driver: fn(State) -> JobEnd) -> Verdict {
    let mut node = started(ByHand::node());
    node.driver = Box::new(driver);
    let answer = node.exchange(15, &stored("cmd_"));
    first_release::read::<Confirm>(find(&answer, "confirm_").unwrap()).verdicts.remove(0)
}

#[test]
fn this_release_writes_its_sample() {
    let curtain = json!({ "id": "blind", "kind": "curtain", "events": ["blocked"] });
    let mut pair = Pair::meeting(ByHand::node().with(curtain), |_| {});
    pair.ask(dim(40));
    pair.node.driver = Box::new(JobEnd::DoneSaysGateway);
    pair.ask(dim(60));
    pair.node.driver = Box::new(held_by_gateway);
    pair.ask(dim(80));
    pair.report(Report::Recalled { state: state(json!({ "brightness": 10 })), age_ms: Some(60_000) });
    pair.report(Report::Recalled { state: state(json!({ "brightness": 20 })), age_ms: None });
    pair.report(Report::Unreachable { cause: Some("its gateway is down".to_owned()) });
    pair.node.peer.report_event(pair.now, "blind", "blocked").unwrap();
    pair.talk();
    pair.node.jobs = Some(Vec::new());
    for action in ["open", "close", "stop", "open"] {
        pair.submit(to_device("blind", json!({ "action": action })));
    }
    pair.talk();
    let job = |pair: &mut Pair| pair.node.jobs.as_mut().unwrap().remove(0).id;
    let opening = job(&mut pair);
    pair.node.peer.under_way(pair.now, opening, state(json!({ "position": 10 })));
    pair.talk();
    pair.node.peer.yield_to(opening, Interrupters::AnyMotion);
    pair.talk();
    let stopping = job(&mut pair);
    pair.node.peer.finish(pair.now, stopping, JobEnd::Done(state(json!({ "position": 20 }))));
    pair.talk();
    let opening = job(&mut pair);
    pair.now += 1750;
    pair.node.peer.under_way(pair.now, opening, state(json!({ "position": 30 })));
    pair.node.peer.finish(pair.now, opening, JobEnd::Unconfirmed("it has not arrived".to_owned()));
    pair.talk();
    let text: String = pair.written.iter().map(|row| format!("{} {}\n", row.key, row.value)).collect();
    assert!(text == WRITTEN_NOW, "it wrote:\n{text}");
}

#[test]
fn the_old_conversation_has_only_gained_fields() {
    let mut pair = Pair::new();
    pair.ask(dim(40));
    let without = |rows: &[Row], prefix, parent: &str, field| {
        altered(rows, prefix, |body| {
            body.pointer_mut(parent).and_then(Value::as_object_mut).unwrap().remove(field).unwrap();
        })
    };
    let mut stripped = pair.written.clone();
    for (prefix, parent, field) in [
        ("board_", "", "understands"),
        ("board_", "", "sends_events"),
        ("cmd_", "", "events"),
        ("confirm_", "", "events"),
        ("confirm_", "/verdicts/0", "previous"),
    ] {
        stripped = without(&stripped, prefix, parent, field);
    }
    let parsed = |rows: &[Row]| -> Vec<_> {
        rows.iter().map(|row| (row.key.clone(), serde_json::from_str::<Value>(&row.value).unwrap())).collect()
    };
    assert_eq!(parsed(&stripped), parsed(&read_rows(STORED)));
}

#[test]
fn release_0_1_reads_every_sample_and_every_kind_of_device() {
    let mut node = ByHand::node();
    for device in Home::demo().devices() {
        node.peer
            .host(0, Arc::new(Device { is_behind_gateway: true, ..Device::clone(device) }), None)
            .unwrap();
    }
    for row in
        [read_rows(STORED), read_rows(EXTENDED), read_rows(WRITTEN_NOW), node.exchange(0, &[])].concat()
    {
        first_release::assert_readable(&row);
    }
}

#[test]
fn a_hub_reads_each_later_sample() {
    for sample in [EXTENDED, WRITTEN_NOW] {
        let mut hub = started(ByHand::hub());
        for row in read_rows(sample).into_iter().filter(|row| row.value.contains(r#""network_id":"porch""#)) {
            hub.exchange(5, &[row]);
        }
        let view = hub.peer.hub().unwrap();
        assert_eq!(view.device(5, "lamp").state.unwrap()["brightness"], 20);
        assert!(view.last_happening() >= 4);
    }
}

#[test]
fn an_old_board_is_sent_the_very_bytes_that_it_knows() {
    let mut pair = with_first_release_board();
    pair.submit(dim(40));
    assert_eq!(pair.hub_turn(&[]), stored("cmd_"));
}

#[test]
fn an_old_hub_is_not_told_that_the_device_confirmed_when_only_a_gateway_did() {
    assert_eq!(as_an_old_hub_reads_it(JobEnd::Done).result, Ending::Done);
    let verdict = as_an_old_hub_reads_it(JobEnd::DoneSaysGateway);
    assert_eq!(verdict.result, Ending::Unknown);
    assert!(verdict.error.unwrap().contains("its gateway says that it was done"));
    assert_eq!(verdict.status.unwrap().state["brightness"], 40);
}

#[test]
fn an_old_hub_is_told_in_words_that_a_command_may_still_run() {
    let verdict = as_an_old_hub_reads_it(held_by_gateway);
    assert_eq!(verdict.result, Ending::Unknown);
    assert!(verdict.error.unwrap().contains("may still hold it"));
}

#[test]
fn a_new_hub_is_told_the_same_in_fields() {
    let mut pair = Pair::new();
    pair.node.driver = Box::new(JobEnd::DoneSaysGateway);
    assert!(matches!(pair.ask(dim(40)), Outcome::Confirmed(it) if it.evidence == Evidence::Gateway));
    pair.node.driver = Box::new(held_by_gateway);
    assert_eq!(pair.ask(dim(60)), Outcome::unknown("lamp", "it is asleep", true));
}

#[test]
fn any_real_device_of_an_old_board_may_still_run_an_unanswered_command() {
    let after_silence = |mut pair: Pair, request| {
        pair.submit(request);
        pair.hub_turn(&[]);
        pair.hub.exchange(3000, &[]);
        assert_eq!(pair.hub.outcomes[0].name(), "unknown");
        may_still_run(&pair.hub.outcomes[0])
    };
    let old_and_virtual = Pair::meeting(ByHand::node(), |board| {
        *board = body(&stored("board_")[0]);
        board["devices"][0]["virtual"] = true.into();
    });
    assert!(after_silence(with_first_release_board(), dim(40)));
    assert!(!after_silence(with_first_release_board(), to_lamp(json!({ "action": "get_status" }))));
    assert!(!after_silence(old_and_virtual, dim(40)));
    assert!(!after_silence(Pair::new(), dim(40)));

    let mut hub = waiting_hub();
    hub.exchange(
        20,
        &altered(&stored("confirm_"), "", |it| it["verdicts"][0] = json!({ "seq": 1, "result": "unknown" })),
    );
    assert!(may_still_run(&hub.outcomes[0]));
}

#[test]
fn an_old_boards_done_is_a_gateways_word_where_the_hub_knows_of_the_gateway() {
    let evidence =
        |mut pair: Pair, is_behind_gateway| match pair.ask(Request { is_behind_gateway, ..dim(40) }) {
            Outcome::Confirmed(confirmation) => confirmation.evidence,
            other => panic!("{other:?}"),
        };
    assert_eq!(evidence(with_first_release_board(), true), Evidence::Gateway);
    assert_eq!(evidence(with_first_release_board(), false), Evidence::Device);
    assert_eq!(evidence(Pair::new(), true), Evidence::Device);
}

#[test]
fn a_board_is_sent_nothing_that_it_does_not_understand() {
    let saying = |list: &'static str, words: Value| {
        Pair::meeting(ByHand::node(), |board| board["understands"][list] = words.clone())
    };
    let cases = [
        (with_first_release_board(), to_lamp(json!({ "action": "blink" })), "action \"blink\""),
        (saying("actions", json!(["off", 7])), dim(40), "action \"on\""),
        (saying("arguments", json!(["mode"])), dim(40), "argument \"value\""),
        (
            saying("types", json!(["harmony.device.control"])),
            Request { is_in_scene: true, ..dim(40) },
            "scene.activate",
        ),
    ];
    for (mut pair, request, word) in cases {
        pair.submit(request);
        assert_eq!(find(&pair.hub_turn(&[]), "cmd_"), None);
        let Some(Outcome::Refused(failure)) = pair.hub.outcomes.pop() else {
            panic!("{word} was not refused")
        };
        assert_eq!(failure.code, Code::UnsupportedAction);
        assert!(failure.error.contains(word), "{}", failure.error);
        assert_eq!(pair.ask(to_lamp(json!({ "action": "off" }))).name(), "confirmed");
    }
}

#[test]
fn a_new_word_is_sent_only_to_the_boot_that_said_it() {
    let mut pair =
        Pair::meeting(ByHand::node(), |board| board["understands"]["actions"] = json!(["blink", "on"]));
    pair.submit(to_lamp(json!({ "action": "blink" })));
    pair.submit(dim(40));
    let sent = pair.hub_turn(&[]);
    assert_eq!(body(&sent[0])["commands"][0]["action"], "blink");

    // Another boot answers, which had long been up and has not announced itself yet.
    let mut answer = altered(&stored("confirm_"), "", |it| it["verdicts"] = json!([]));
    answer[0].value =
        answer[0].value.replace("0b\"", "0c\"").replace(r#""clock":15"#, r#""clock":900"#).into();
    pair.submit(to_lamp(json!({ "action": "blink" })));
    let resent = body(&pair.hub_turn(&answer)[0]);
    assert_eq!(resent["to_boot"], "000000000000000c");
    assert_eq!(resent["commands"].as_array().unwrap().len(), 1);
    assert_eq!(resent["commands"][0]["action"], "on");
    assert!(sentence(&pair.hub.outcomes[0]).contains("restarting"));
}

fn job_ends() -> impl Strategy<Value = JobEnd> {
    let fields =
        prop_oneof![Just(json!({ "status": "on" })), Just(json!({})), Just(json!({ "colour": [1] }))];
    (fields.prop_map(state), "\\PC{0,400}").prop_flat_map(|(fields, cause)| {
        prop::sample::select(vec![
            JobEnd::Done(fields.clone()),
            JobEnd::DoneSaysGateway(fields),
            JobEnd::Failed(cause.clone()),
            JobEnd::Unreachable(cause.clone()),
            JobEnd::Unconfirmed(cause.clone()),
            JobEnd::MayStillRun(cause),
            JobEnd::Late,
        ])
    })
}

fn reports() -> impl Strategy<Value = Report> {
    let level = || (0..=100).prop_map(|level| state(json!({ "brightness": level })));
    prop_oneof![
        level().prop_map(Report::Fresh),
        (level(), any::<Option<u64>>()).prop_map(|(state, age_ms)| Report::Recalled { state, age_ms }),
        any::<Option<String>>().prop_map(|cause| Report::Unreachable { cause }),
    ]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn release_0_1_reads_whatever_is_written_now(
        steps in prop::collection::vec((0..130_u64, any::<bool>(), job_ends(), reports()), 1..8),
    ) {
        let mut pair = Pair::new();
        for (brightness, is_in_scene, end, report) in steps {
            pair.node.driver = Box::new(move |_| end.clone());
            pair.ask(Request { is_in_scene, ..dim(brightness) });
            pair.report(report);
        }
        for row in &pair.written {
            first_release::assert_readable(row);
        }
    }
}
