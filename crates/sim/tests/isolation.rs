//! A board that cannot exchange metadata must not hold up the syncs of the others.

use std::{sync::Arc, time::Duration};

use harmony_home::{Command, Home};
use harmony_link::{Outcome, Request, drivers::VirtualDevices};
use harmony_sim::{Conditions, Fault, Scenario, SimulatedHome};
use tokio::{
    sync::oneshot,
    time::{Instant, sleep},
};

const HOME: &[u8] = b"{ boards: [
    { id: 'shed', devices: [{ id: 'pump', kind: 'switch' }] },
    { id: 'porch', devices: [{ id: 'lamp', kind: 'light' }] },
] }";
const SHED: Option<usize> = Some(0);
const PORCH: Option<usize> = Some(1);
const ROUND_TRIP: Duration = Duration::from_millis(40);

async fn start() -> SimulatedHome {
    let home = Arc::new(Home::parse("home", HOME).unwrap());
    let boards = SimulatedHome::start(home, VirtualDevices::default(), 1, 2000).await.unwrap();
    let conditions = Conditions { latency: ROUND_TRIP / 2, ..Conditions::default() };
    boards.play(&Scenario { conditions, ..Scenario::default() });
    sleep(Duration::from_secs(1)).await;
    boards
}

fn toggle(boards: &SimulatedHome, device_id: &str) -> oneshot::Receiver<Outcome> {
    let command = Command::new("toggle");
    let request =
        Request { device_id: device_id.to_owned(), command, is_in_scene: false, is_behind_gateway: false };
    let (sender, outcome) = oneshot::channel();
    boards.hub().submit(request, move |ended| drop(sender.send(ended)));
    outcome
}

/// Drops off the network and comes back, after which it needs an exchange.
async fn reconnect(boards: &SimulatedHome, board: Option<usize>) {
    boards.inject(board, Fault::Leave);
    sleep(Duration::from_millis(100)).await;
    boards.inject(board, Fault::Heal);
}

/// Commands both boards together, as a scene does, for 20 s.
async fn assert_the_porch_is_not_held_up(boards: &SimulatedHome) {
    for round in 0..40 {
        let start = Instant::now();
        let _pump = toggle(boards, "pump");
        assert_eq!(toggle(boards, "lamp").await.unwrap().name(), "confirmed", "round {round}");
        assert_eq!(start.elapsed(), ROUND_TRIP, "round {round}");
        sleep(Duration::from_millis(500) - ROUND_TRIP).await;
    }
}

#[tokio::test(start_paused = true)]
async fn beside_a_board_that_came_back_and_never_spoke() {
    let boards = start().await;
    reconnect(&boards, SHED).await;
    boards.inject(SHED, Fault::Cut);
    assert_the_porch_is_not_held_up(&boards).await;
}

#[tokio::test(start_paused = true)]
async fn beside_a_board_that_fell_silent_and_came_back_unnoticed() {
    let boards = start().await;
    boards.inject(SHED, Fault::Cut);
    assert_eq!(toggle(&boards, "pump").await.unwrap().name(), "unknown");
    for fault in [Fault::Leave, Fault::Heal, Fault::Cut] {
        boards.inject(SHED, fault);
    }
    assert_the_porch_is_not_held_up(&boards).await;
}

#[tokio::test(start_paused = true)]
async fn when_it_comes_back_together_with_a_dead_board() {
    let boards = start().await;
    tokio::join!(reconnect(&boards, SHED), reconnect(&boards, PORCH));
    boards.inject(SHED, Fault::Cut);
    sleep(Duration::from_millis(300)).await;
    assert_the_porch_is_not_held_up(&boards).await;
}
