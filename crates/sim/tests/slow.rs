//! Virtual devices on a board whose drivers are slow.

use std::{sync::Arc, time::Duration};

use harmony_home::{Code, Command, Home};
use harmony_link::{Millis, Outcome, Request, drivers::VirtualDevices};
use harmony_sim::{Fault, SimulatedHome};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep},
};

const HOME: &[u8] = b"{ boards: [{ id: 'hall', devices: [
    { id: 'blind', kind: 'curtain' }, { id: 'door', kind: 'lock' },
] }] }";

async fn start(timeout_ms: Option<Millis>, each_ms: u64) -> SimulatedHome {
    let home = Arc::new(Home::parse("home", HOME).unwrap());
    let boards = SimulatedHome::start(home, VirtualDevices::default(), 1, timeout_ms).await.unwrap();
    boards.inject(Some(0), Fault::Slow(Duration::from_millis(each_ms)));
    boards
}

fn ask(boards: &SimulatedHome, device_id: &str, action: &str) -> oneshot::Receiver<Outcome> {
    let command = Command::new(action);
    let request =
        Request { device_id: device_id.to_owned(), command, is_in_scene: false, is_behind_gateway: false };
    let (sender, outcome) = oneshot::channel();
    boards.hub().submit(request, move |ended| drop(sender.send(ended)));
    outcome
}

#[tokio::test(start_paused = true)]
async fn a_curtains_commands_take_turns_but_stop_does_not_wait() {
    let boards = start(None, 800).await;
    for outcome in [ask(&boards, "blind", "open"), ask(&boards, "blind", "close")] {
        assert_eq!(outcome.await.unwrap().name(), "confirmed");
    }

    let opening = ask(&boards, "blind", "open");
    sleep(Duration::from_millis(100)).await;
    let asked_at = Instant::now();
    assert_eq!(ask(&boards, "blind", "stop").await.unwrap().name(), "confirmed");
    assert_eq!(asked_at.elapsed(), Duration::from_millis(800));
    let interrupted = opening.await.unwrap();
    assert_eq!((interrupted.name(), interrupted.failure().unwrap().code), ("unknown", Code::Superseded));
}

#[tokio::test(start_paused = true)]
async fn only_a_lock_is_waited_for_longer_and_only_if_no_timeout_is_given() {
    for (timeout_ms, lock) in [(None, "confirmed"), (Some(2000), "unknown")] {
        let boards = start(timeout_ms, 5000).await;
        assert_eq!(ask(&boards, "door", "unlock").await.unwrap().name(), lock);
        assert_eq!(ask(&boards, "blind", "open").await.unwrap().name(), "unknown");
    }
}
