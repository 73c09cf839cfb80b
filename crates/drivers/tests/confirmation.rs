//! The confirmer against a seeded gateway that caches, hopes, loses and reorders, judged by the device.

use std::{collections::BTreeMap, time::Duration};

use harmony_drivers::{
    confirmation::{Basis, Confirmer, Fields, MessageId, Report, Sent, Step},
    reconnection::Backoff,
};
use harmony_home::State;
use harmony_link::{JobEnd, Millis};

const FIELD: &str = "level";
const TIMEOUT: Millis = 2000;
const SEEDS: u64 = 400;
const COMMANDS: usize = 30;

fn fields() -> Fields {
    Fields::from([FIELD.to_owned()])
}

fn state(level: u8) -> State {
    State::from_iter([(FIELD.to_owned(), level.into())])
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Obeyed,
    Rejected,
    Lost,
}

enum Event {
    CommandArrives { id: MessageId, level: u8, fate: Fate },
    QuestionArrives(MessageId),
    UnrelatedReport,
}

struct World {
    random: fastrand::Rng,
    confirmer: Confirmer,
    now: Millis,
    /// By time, and then by the order of their making.
    events: BTreeMap<(Millis, u64), Event>,
    event_count: u64,
    /// Without receipts, frames keep their order.
    has_receipts: bool,
    is_faulty: bool,
    last_arrival: Millis,
    device: u8,
    cache: u8,
    sends: usize,
    questions: usize,
}

impl World {
    fn new(seed: u64, is_faulty: bool) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            confirmer: Confirmer::default(),
            now: 0,
            events: BTreeMap::new(),
            event_count: 0,
            has_receipts: seed.is_multiple_of(2),
            is_faulty,
            last_arrival: 0,
            device: 0,
            cache: 0,
            sends: 0,
            questions: 0,
        }
    }

    fn goes_wrong(&mut self, one_in: u8) -> bool {
        self.is_faulty && self.random.u8(..one_in) == 0
    }

    fn schedule(&mut self, at: Millis, event: Event) {
        self.event_count += 1;
        self.events.insert((at, self.event_count), event);
    }

    fn transmit(&mut self, event: Event) {
        let delay = if self.goes_wrong(6) { self.random.u64(..3 * TIMEOUT) } else { self.random.u64(1..50) };
        let earliest = if self.has_receipts { 0 } else { self.last_arrival };
        self.last_arrival = earliest.max(self.now + delay);
        self.schedule(self.last_arrival, event);
    }

    fn show(&mut self, level: u8) {
        let changed = if level == self.cache { Fields::new() } else { fields() };
        self.cache = level;
        let report = Report { state: state(level), changed, unseen: Fields::new(), is_restated: true };
        self.confirmer.on_report(self.now, &report);
    }

    fn happen(&mut self, event: Event) {
        match event {
            Event::CommandArrives { id, level, fate } => {
                match fate {
                    Fate::Obeyed => self.device = level,
                    Fate::Rejected => {}
                    Fate::Lost => self.confirmer.on_command_failed(self.now),
                }
                if self.has_receipts {
                    self.show(if fate == Fate::Lost { self.cache } else { level });
                    self.confirmer.on_answer(self.now, id, &fields(), &state(self.device));
                }
            }
            Event::QuestionArrives(_) if self.goes_wrong(5) => {}
            Event::QuestionArrives(id) => {
                self.show(self.device);
                self.confirmer.on_answer(self.now, id, &fields(), &state(self.device));
            }
            Event::UnrelatedReport => self.show(self.cache),
        }
    }

    fn send(&mut self, id: MessageId, level: u8) {
        let fate = match (self.goes_wrong(3), self.random.bool()) {
            (false, _) => Fate::Obeyed,
            (true, true) => Fate::Rejected,
            (true, false) => Fate::Lost,
        };
        self.sends += 1;
        self.transmit(Event::CommandArrives { id, level, fate });
        let sent = Sent {
            id,
            wanted: state(level),
            before: state(self.cache),
            has_receipt: self.has_receipts,
            asked_with_it: if self.has_receipts { fields() } else { Fields::new() },
            ..Sent::default()
        };
        self.questions += usize::from(self.has_receipts);
        self.confirmer.on_sent(self.now, sent);
    }

    /// Runs one command to its end, which must come before its deadline.
    fn command(&mut self, level: u8) -> JobEnd {
        let deadline = self.now + TIMEOUT;
        self.sends = 0;
        self.questions = 0;
        let report_at = self.now + self.random.u64(..100);
        self.schedule(report_at, Event::UnrelatedReport);
        self.confirmer.start_command(self.now, deadline, fields(), Basis::default());
        loop {
            assert!(self.now < deadline, "there is no verdict");
            while let Some(step) = self.confirmer.poll(self.now) {
                match step {
                    Step::Ask(id, _) => {
                        self.questions += 1;
                        self.transmit(Event::QuestionArrives(id));
                    }
                    Step::Send(id) => self.send(id, level),
                    Step::End(end) => return end,
                }
            }
            let wake_at = self.confirmer.wake_at(self.now).expect("a job has a time to give up");
            match self.events.first_entry().filter(|entry| entry.key().0 <= wake_at) {
                Some(entry) => {
                    self.now = entry.key().0;
                    let event = entry.remove();
                    self.happen(event);
                }
                None => self.now = wake_at,
            }
        }
    }

    fn could_still_change(&self) -> bool {
        let changes = |event: &Event| matches!(event, Event::CommandArrives { level, fate: Fate::Obeyed, .. } if *level != self.device);
        self.events.values().any(changes)
    }
}

#[test]
fn a_confirmation_is_true_and_nothing_under_way_can_undo_it() {
    let mut confirmed = 0;
    let mut doubted = 0;
    for seed in 0..SEEDS {
        let mut world = World::new(seed, true);
        for count in 0..COMMANDS {
            // Every level is new, but for some that the cache holds and the device has left.
            let level = count as u8 + 1;
            if world.goes_wrong(4) {
                world.cache = level;
            }
            match world.command(level) {
                JobEnd::Done(_) => {
                    assert_eq!(world.device, level, "seed {seed}, command {count}");
                    assert!(!world.could_still_change(), "seed {seed}, command {count}");
                    confirmed += 1;
                }
                JobEnd::Unconfirmed(_) => {
                    assert!(!world.could_still_change(), "seed {seed}, command {count}")
                }
                JobEnd::MayStillRun(_) => doubted += 1,
                other => panic!("seed {seed}, command {count}: {other:?}"),
            }
            assert_eq!(world.sends, 1);
            assert!(world.questions < 20, "seed {seed}: {} questions", world.questions);
        }
    }
    assert!(confirmed > 2000 && doubted > 1000, "{confirmed} confirmed, {doubted} in doubt");
}

#[test]
fn a_healthy_device_is_confirmed_by_one_question() {
    for seed in 0..SEEDS {
        let mut world = World::new(seed, false);
        for _ in 0..COMMANDS {
            let level = world.random.u8(..3);
            assert_eq!(world.command(level), JobEnd::Done(state(level)), "seed {seed}");
            assert_eq!(world.questions, 1, "seed {seed}");
        }
    }
}

fn sent_to_device_that_cannot_be_asked(reports_needed: u32) -> Confirmer {
    let mut confirmer = Confirmer::default();
    confirmer.start_command(0, TIMEOUT, Fields::new(), Basis::default());
    let Some(Step::Send(id)) = confirmer.poll(0) else { panic!("it is not sent") };
    confirmer.on_sent(0, Sent { id, wanted: state(1), reports_needed, ..Sent::default() });
    confirmer
}

fn end_after(mut confirmer: Confirmer, reports: &[Report]) -> JobEnd {
    for report in reports {
        confirmer.on_report(10, report);
    }
    for now in 10..TIMEOUT {
        if let Some(Step::End(end)) = confirmer.poll(now) {
            return end;
        }
    }
    panic!("there is no verdict");
}

#[test]
fn the_gateways_word_counts_only_if_it_is_news_and_stands() {
    let change_to = |level| Report { state: state(level), changed: fields(), ..Report::default() };
    let carried_along = Report { state: state(1), ..Report::default() };
    let restated = Report { is_restated: true, ..carried_along.clone() };
    for (reports_needed, reports, is_confirmed) in [
        (1, vec![change_to(1)], true),
        (1, vec![carried_along.clone()], false),
        (1, vec![change_to(1), change_to(0)], false),
        (2, vec![change_to(1), carried_along], false),
        (2, vec![change_to(1), restated], true),
    ] {
        let end = end_after(sent_to_device_that_cannot_be_asked(reports_needed), &reports);
        match end {
            JobEnd::DoneSaysGateway(_) => assert!(is_confirmed, "{reports:?}"),
            JobEnd::MayStillRun(_) => assert!(!is_confirmed, "{reports:?}"),
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_command_that_needs_the_state_is_not_sent_to_a_silent_device() {
    let mut confirmer = Confirmer::default();
    confirmer.start_command(0, TIMEOUT, fields(), Basis { fields: fields(), is_required: true });
    let steps: Vec<Step> = (0..TIMEOUT).filter_map(|now| confirmer.poll(now)).collect();
    assert!(matches!(steps[..], [Step::Ask(..), Step::Ask(..), Step::End(JobEnd::Failed(_))]), "{steps:?}");
}

#[test]
fn only_a_connection_that_lasted_shortens_the_pause() {
    let mut backoff = Backoff::default();
    let mut pauses = Vec::new();
    for seconds in [0, 0, 1, 0, 0, 0, 0, 60] {
        pauses.push(backoff.next_pause(Duration::from_secs(seconds)).as_millis());
    }
    assert_eq!(pauses, [100, 200, 400, 800, 1600, 2000, 2000, 100]);
}
