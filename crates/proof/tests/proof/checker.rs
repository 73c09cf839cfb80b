//! The checker, given each kind of wrong story.

use harmony_home::{Code, Failure, State};
use harmony_link::Outcome;
use harmony_proof::{Asked, Checker, Layout, Promise, ms};
use harmony_sim::Fault;
use serde_json::json;

/// Commands 0 and 1 have been asked of device 0, with a timeout of 2 s.
fn judge(story: impl FnOnce(&mut Checker)) -> Vec<Promise> {
    let mut checker = Checker::new(ms(2000));
    checker.asked(ms(0), Asked { hub: 1, ..Asked::default() });
    checker.asked(ms(0), Asked { hub: 1, ..Asked::default() });
    story(&mut checker);
    checker.violations.iter().map(|violation| violation.promise).collect()
}

fn confirmed(position: usize) -> Outcome {
    let state: State = serde_json::from_value(json!({ "status": "on", "temperature": position })).unwrap();
    Outcome::Confirmed(harmony_link::Confirmation { state, ..Default::default() })
}

fn failure() -> Failure {
    Failure::new(Code::Timeout, "")
}

fn unknown(may_still_run: bool) -> Outcome {
    Outcome::Unknown { failure: failure(), may_still_run }
}

fn ran_then_told(outcome: Outcome) -> Vec<Promise> {
    judge(|checker| {
        checker.did(ms(1), 0, 0);
        checker.told(ms(2), 0, &outcome);
    })
}

#[test]
fn true_answers_pass_and_untrue_ones_do_not() {
    assert_eq!(ran_then_told(confirmed(0)), []);
    assert_eq!(ran_then_told(unknown(false)), []);
    assert_eq!(ran_then_told(confirmed(1)), [Promise::Truth]);
    assert_eq!(ran_then_told(Outcome::Refused(failure())), [Promise::Truth]);
    assert_eq!(ran_then_told(Outcome::Offline(failure())), [Promise::Truth]);
    assert_eq!(judge(|checker| checker.told(ms(1), 0, &confirmed(0))), [Promise::Truth]);
    assert_eq!(judge(|checker| checker.did(ms(1), 1, 0)), [Promise::Truth]);
}

#[test]
fn runs_that_are_repeated_swapped_or_late_are_caught() {
    let run =
        |serials: [usize; 2]| judge(|checker| serials.into_iter().for_each(|it| checker.did(ms(1), 0, it)));
    assert_eq!(run([0, 1]), []);
    assert_eq!(run([0, 0]), [Promise::AtMostOnce]);
    assert_eq!(run([1, 0]), [Promise::InOrder]);
    assert_eq!(judge(|checker| checker.did(ms(2010), 0, 0)), [Promise::NeverLate]);
    let after_the_answer = judge(|checker| {
        checker.told(ms(1), 0, &unknown(false));
        checker.did(ms(1), 0, 0);
    });
    assert_eq!(after_the_answer, [Promise::NeverLate]);
}

#[test]
fn a_late_or_missing_answer_is_caught_unless_the_hub_was_away() {
    assert_eq!(judge(|checker| checker.told(ms(2010), 0, &unknown(false))), [Promise::Answered]);
    assert_eq!(judge(|checker| checker.check_all_answered(ms(2010))), [Promise::Answered]);
    let while_suspended = judge(|checker| {
        checker.excuse(1, ms(5000));
        checker.check_all_answered(ms(2010));
    });
    assert_eq!(while_suspended, []);
}

#[test]
fn a_home_that_has_not_recovered_is_caught() {
    let mut world = crate::home(Layout::star(1, 1));
    world.inject(1, Fault::Mute);
    world.turn_by_hand(0);
    world.check_recovery();
    // Once for the stale view, and once for the command.
    assert_eq!(world.checker.tally.broken(Promise::Recovers), 2);
}

#[test]
fn only_may_still_run_excuses_a_start_after_the_answer() {
    let start_after = |outcome: Outcome| {
        judge(|checker| {
            let serial = checker.asked(ms(0), Asked { is_behind_gateway: true, ..Asked::default() });
            checker.told(ms(1), serial, &outcome);
            checker.did(ms(9000), 0, serial);
        })
    };
    assert_eq!(start_after(unknown(true)), []);
    assert_eq!(start_after(unknown(false)), [Promise::NeverLate]);
}

#[test]
fn a_run_without_approval_or_after_a_withdrawal_is_caught() {
    let run_after = |story: fn(&mut Checker)| {
        judge(|checker| {
            checker.asked(ms(0), Asked { needs_approval: true, waits_for_person: true, ..Asked::default() });
            story(checker);
            checker.did(ms(30_000), 0, 2);
        })
    };
    assert_eq!(run_after(|checker| checker.approved(2)), []);
    assert_eq!(run_after(|_| {}), [Promise::Consent]);
    let withdrawn = run_after(|checker| {
        checker.approved(2);
        checker.withdrawn(2);
    });
    assert_eq!(withdrawn, [Promise::Consent]);
}

#[test]
fn a_repeat_must_not_run_and_must_tell_the_truth_about_the_first() {
    let repeat = |story: fn(&mut Checker)| {
        judge(|checker| {
            checker.did(ms(1), 0, 0);
            checker.asked(ms(2), Asked { repeat_of: Some(0), ..Asked::default() });
            story(checker);
        })
    };
    assert_eq!(repeat(|checker| checker.told_as_repeat(ms(3), 2, &confirmed(0))), []);
    assert_eq!(
        repeat(|checker| checker.told_as_repeat(ms(3), 2, &Outcome::Refused(failure()))),
        [Promise::Truth]
    );
    assert_eq!(repeat(|checker| checker.did(ms(3), 0, 2)), [Promise::AtMostOnce]);
}

#[test]
fn superseded_is_true_only_after_a_later_command() {
    let superseded = Outcome::Refused(Failure::new(Code::Superseded, ""));
    assert_eq!(judge(|checker| checker.told(ms(1), 0, &superseded)), []);
    assert_eq!(judge(|checker| checker.told(ms(1), 1, &superseded)), [Promise::Truth]);
}
