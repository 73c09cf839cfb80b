//! A whole home in one process: a hub and its boards, on the simulated network, in Tokio's time.

use std::{sync::Arc, time::Duration};

use harmony_drivers::{Connecting, host_board};
use harmony_home::Home;
use harmony_link::{
    Call, CallId, Clock, Config, Event, Inbox, Link, Millis, Platform, Terms, drivers::VirtualDevices,
};
use harmony_platforms::StoreQuota;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until},
};

use crate::{Fault, Network, Place, Scenario, Traffic};

const HUB: Place = 0;

/// Clones share the home, which runs for as long as the runtime does.
#[derive(Clone)]
pub struct SimulatedHome {
    hub: Link,
    shared: Arc<Shared>,
}

struct Shared {
    home: Arc<Home>,
    devices: VirtualDevices,
    origin: Instant,
    world: Mutex<World>,
    has_sooner_work: Notify,
}

struct World {
    network: Network,
    apps: Vec<App>,
    wakes_at: Option<Duration>,
}

#[derive(Default)]
struct App {
    /// Counts starts, so that nothing an earlier run asked for lands after a reboot.
    run: u32,
    link: Option<Link>,
    inbox: Option<Inbox>,
    /// What a suspended app will be told when it wakes.
    backlog: Option<Vec<Event>>,
    slowness: Duration,
    is_jammed: bool,
}

struct Connection {
    shared: Arc<Shared>,
    place: Place,
    run: u32,
}

impl Platform for Connection {
    fn call(&mut self, id: CallId, call: Call) {
        self.shared.with_world(|world, now| {
            if world.apps[self.place].run == self.run {
                world.network.perform(now, self.place, id, call);
            }
        });
    }

    fn terms(&self) -> Terms {
        // Every simulated board is this process's own.
        Terms { admits_strangers: false, ..StoreQuota::terms() }
    }

    fn clock(&self) -> Clock {
        Clock::of_runtime()
    }
}

impl Shared {
    fn with_world<T>(&self, change: impl FnOnce(&mut World, Duration) -> T) -> T {
        let mut world = self.world.lock();
        let now = self.origin.elapsed();
        let result = change(&mut world, now);
        world.network.advance(now);
        while let Some((place, event)) = world.network.next_event() {
            match &mut world.apps[place] {
                App { backlog: Some(backlog), .. } => backlog.push(event),
                App { inbox: Some(inbox), .. } => inbox.deliver(event),
                _ => {}
            }
        }
        if world.network.next_due().is_some_and(|due| world.wakes_at.is_none_or(|set| due < set)) {
            self.has_sooner_work.notify_one();
        }
        result
    }

    async fn keep_time(self: Arc<Self>) {
        loop {
            let due = self.with_world(|world, now| {
                world.network.advance(now);
                world.wakes_at = world.network.next_due();
                world.wakes_at
            });
            tokio::select! {
                () = sleep_until(self.origin + due.unwrap_or_default()), if due.is_some() => {}
                () = self.has_sooner_work.notified() => {}
            }
        }
    }

    fn start_app(self: &Arc<Self>, place: Place, config: Config) -> Link {
        let app = &mut self.world.lock().apps[place];
        let (inbox, mailbox) = Inbox::new();
        let link = Link::start(config, Connection { shared: self.clone(), place, run: app.run }, mailbox);
        app.inbox = Some(inbox);
        app.link.insert(link).clone()
    }

    fn start_node(self: &Arc<Self>, place: Place) -> Result<(Link, Connecting), String> {
        let board = &self.home.boards[place - 1];
        let link = self.start_app(place, Config::new(None, Some(board.id.clone())));
        let connecting = host_board(&link, board, &self.devices).map_err(|error| error.to_string())?;
        Ok((link, connecting))
    }

    async fn wake_after(self: Arc<Self>, place: Place, pause: Duration) {
        sleep(pause).await;
        let app = &mut self.world.lock().apps[place];
        let missed = app.backlog.take().unwrap_or_default();
        if let Some(inbox) = &app.inbox {
            for event in missed {
                inbox.deliver(event);
            }
        }
    }

    /// Starts the app after `pause`, and again until the platform lets it, as a supervisor would.
    async fn restart(self: Arc<Self>, place: Place, run: u32, mut pause: Duration) {
        loop {
            if !pause.is_zero() {
                sleep(pause).await;
            }
            if self.world.lock().apps[place].run != run {
                return;
            }
            let Ok((link, _)) = self.start_node(place) else { return };
            if link.started().await.is_ok() {
                return;
            }
            link.stop();
            pause = Duration::from_millis(100);
        }
    }
}

impl SimulatedHome {
    /// Starts every board on a perfect link, and waits until all have announced themselves.
    pub async fn start(
        home: Arc<Home>,
        devices: VirtualDevices,
        seed: u64,
        timeout_ms: impl Into<Option<Millis>>,
    ) -> Result<Self, String> {
        let timeout_ms = timeout_ms.into();
        let names = ["hub".to_owned()].into_iter().chain(home.boards.iter().map(|board| board.id.clone()));
        let apps = (0..=home.boards.len()).map(|_| App::default()).collect();
        let world = Mutex::new(World { network: Network::new(seed, names), apps, wakes_at: None });
        let shared = Arc::new(Shared {
            home: home.clone(),
            devices,
            origin: Instant::now(),
            world,
            has_sooner_work: Notify::new(),
        });
        tokio::spawn(shared.clone().keep_time());
        let hub = shared.start_app(HUB, Config { timeout_ms, ..Config::new(Some(home.clone()), None) });
        hub.started().await?;
        let mut gateways = Vec::new();
        for place in 1..=home.boards.len() {
            let (_, connecting) = shared.start_node(place)?;
            gateways.push(connecting);
        }
        for connecting in gateways {
            connecting.settled().await;
        }
        // On the perfect link, what the brokers said has reached the hub before any timer fires.
        if !home.is_all_virtual() {
            sleep(Duration::from_millis(10)).await;
        }
        hub.ready().await;
        Ok(Self { hub, shared })
    }

    pub fn hub(&self) -> &Link {
        &self.hub
    }

    /// The running app of the board at this index in the home.
    pub fn node(&self, board: usize) -> Option<Link> {
        self.shared.world.lock().apps[board + 1].link.clone()
    }

    /// The platform calls of a board, or of the hub for `None`.
    pub fn traffic(&self, board: Option<usize>) -> Traffic {
        self.shared.world.lock().network.traffic(board.map_or(HUB, |index| index + 1))
    }

    /// Applies the scenario's conditions, and its events with `at` counted from now.
    pub fn play(&self, scenario: &Scenario) {
        self.shared.world.lock().network.conditions = scenario.conditions;
        self.shared.devices.start_clock();
        let home = self.clone();
        let start = Instant::now();
        let (at_once, later): (Vec<_>, Vec<_>) =
            scenario.events.iter().copied().partition(|event| event.at.is_zero());
        for event in at_once {
            self.inject(event.board, event.fault);
        }
        tokio::spawn(async move {
            for event in later {
                sleep_until(start + event.at).await;
                home.inject(event.board, event.fault);
            }
        });
    }

    /// Does `fault` now to the board at this index in the home, or to the hub for `None`.
    pub fn inject(&self, board: Option<usize>, fault: Fault) {
        let place = board.map_or(HUB, |index| index + 1);
        let shared = &self.shared;
        shared.with_world(|world, now| {
            world.network.inject(now, place, fault);
            let Some(board) = board else { return };
            let app = &mut world.apps[place];
            match fault {
                Fault::Reboot | Fault::Reinstall | Fault::Down(_) => {
                    if let Some(link) = app.link.take() {
                        link.stop();
                    }
                    app.run += 1;
                    app.inbox = None;
                    app.backlog = None;
                    let pause = if let Fault::Down(lasts) = fault { lasts } else { Duration::ZERO };
                    tokio::spawn(shared.clone().restart(place, app.run, pause));
                }
                Fault::Suspend(lasts) => {
                    app.backlog.get_or_insert_default();
                    tokio::spawn(shared.clone().wake_after(place, lasts));
                }
                Fault::Slow(each) => app.slowness = each,
                Fault::Jam => app.is_jammed = true,
                Fault::Heal => {
                    app.slowness = Duration::ZERO;
                    app.is_jammed = false;
                }
                _ => {}
            }
            shared.devices.set_fault(&shared.home.boards[board].id, app.slowness, app.is_jammed);
        });
    }
}
