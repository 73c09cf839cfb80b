//! Whole links over the local platform. Its clock cannot be paused, and no test here waits on it.

use std::sync::Arc;

use harmony_home::{Command, Driver, Home};
use harmony_link::{Clock, Config, Link, Outcome, Platform, Request, drivers::VirtualDevices};
use harmony_platforms::LocalNetwork;

const HOME: &[u8] = b"{ boards: [
    { id: 'porch', devices: [{ id: 'lamp', kind: 'light' }] },
    { id: 'shed', devices: [{ id: 'pump', kind: 'switch' }] },
] }";

struct Running {
    network: LocalNetwork,
    home: Arc<Home>,
    hub: Link,
}

impl Running {
    fn hub() -> Self {
        let network = LocalNetwork::default();
        let home = Arc::new(Home::parse("home", HOME).unwrap());
        let (platform, mailbox) = network.join("hub");
        let hub = Link::start(Config::new(Some(home.clone()), None), platform, mailbox);
        Self { network, home, hub }
    }

    fn start_board(&self, index: usize) -> Link {
        let board = &self.home.boards[index];
        let (platform, mailbox) = self.network.join(&board.id);
        let link = Link::start(Config::new(None, Some(board.id.clone())), platform, mailbox);
        for hosted in &board.devices {
            let Driver::Virtual(initial) = &hosted.driver else { panic!("the home is all virtual") };
            VirtualDevices::default().attach(&link, &board.id, &hosted.device, initial).unwrap();
        }
        link
    }

    async fn ask(&self, device_id: &str, action: &str) -> Outcome {
        let command = Command::new(action);
        let request = Request {
            device_id: device_id.to_owned(),
            command,
            is_in_scene: false,
            is_behind_gateway: false,
        };
        let (sender, outcome) = tokio::sync::oneshot::channel();
        self.hub.submit(request, move |ended| drop(sender.send(ended)));
        outcome.await.unwrap()
    }
}

#[tokio::test]
async fn boards_announce_themselves_and_confirm_each_command_once() {
    let running = Running::hub();
    let _boards = [running.start_board(0), running.start_board(1)];
    running.hub.ready().await;
    let boards = running.hub.read(|hub, now| hub.boards(now)).unwrap();
    let seen: Vec<_> = boards.iter().map(|board| (board.device_name.as_deref(), board.online)).collect();
    assert_eq!(seen, [(Some("porch"), true), (Some("shed"), true)]);

    // More than the 32 syncs that the link allows itself to leave unfinished.
    for status in ["on", "off"].repeat(50) {
        let Outcome::Confirmed(confirmation) = running.ask("pump", "toggle").await else {
            panic!("unconfirmed")
        };
        assert_eq!(confirmation.state["status"], status);
    }
}

#[tokio::test]
async fn a_board_that_stops_is_offline_and_its_successor_takes_over() {
    let running = Running::hub();
    let porch = running.start_board(0);
    let _shed = running.start_board(1);
    running.hub.ready().await;
    let mut changes = running.hub.changes();
    porch.stop();
    while running.hub.read(|hub, now| hub.device(now, "lamp").online).unwrap() {
        changes.recv().await.unwrap();
    }
    assert_eq!(running.ask("lamp", "on").await.name(), "offline");
    assert_eq!(running.ask("pump", "on").await.name(), "confirmed");

    let _porch = running.start_board(0);
    while !running.hub.read(|hub, now| hub.device(now, "lamp").online).unwrap() {
        changes.recv().await.unwrap();
    }
    assert_eq!(running.ask("lamp", "on").await.name(), "confirmed");
}

#[cfg(target_os = "linux")]
#[tokio::test(start_paused = true)]
async fn its_clock_is_the_systems_and_not_the_runtimes() {
    let (platform, _mailbox) = LocalNetwork::default().join("hub");
    let own = platform.clock();
    let runtime = Clock::of_runtime();
    // To the runtime this is a suspend: time passes and its clock does not move.
    std::thread::sleep(std::time::Duration::from_millis(5));
    assert_eq!(runtime.now(), 0);
    assert!(own.now() >= 5);
}
