use std::{path::Path, sync::Arc, time::Duration};

use futures::FutureExt;
use harmony_home::Home;
use harmony_link::drivers::VirtualDevices;
use harmony_server::{Caller, Connection, Engine, Role, Scope, Settings};
use harmony_sim::{Scenario, SimulatedHome};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

pub const HOUSEHOLD: &str = include_str!("../../../../tests/cases/household.json5");
pub const BACK: Option<usize> = Some(1);
/// A board of [`Hub::lights`].
pub const ODD: Option<usize> = Some(1);

pub struct Hub {
    pub engine: Engine,
    pub boards: SimulatedHome,
    trace: tempfile::NamedTempFile,
}

pub fn caller(role: Role, rooms: &[&str]) -> Arc<Caller> {
    let scope = Scope { rooms: rooms.iter().map(|room| room.to_string()).collect(), devices: vec![] };
    Arc::new(Caller::new(format!("{role} of {rooms:?}"), role, scope))
}

pub async fn pause(ms: u64) {
    tokio::time::sleep(Duration::from_millis(ms)).await;
}

impl Hub {
    pub async fn household() -> Self {
        Self::start(HOUSEHOLD, None).await.unwrap()
    }

    /// Lights `l0`, `l1`… in the room `even` or `odd`, on the board of that name, and a `door`.
    pub async fn lights(count: usize) -> Self {
        let board = |name: &str, first: usize| {
            let light = |n| json!({ "id": format!("l{n}"), "kind": "light", "name": format!("lamp {n}"), "room": name });
            json!({ "id": name, "devices": (first..count).step_by(2).map(light).collect::<Value>() })
        };
        let hall = json!({ "id": "hall", "devices": [{ "id": "door", "kind": "lock", "name": "door" }] });
        let home = json!({ "boards": [board("even", 0), board("odd", 1), hall] });
        Self::start(&home.to_string(), None).await.unwrap()
    }

    /// Makes the call in a task of its own, at once.
    pub fn begin(
        &self,
        caller: &Arc<Caller>,
        tool: &'static str,
        arguments: Value,
    ) -> impl Future<Output = Value> + use<> {
        let engine = self.engine.clone();
        let caller = caller.clone();
        tokio::spawn(async move { engine.call(caller, tool, arguments).await }).map(Result::unwrap)
    }

    /// The link takes 20 ms each way.
    pub async fn start(home: &str, data_dir: Option<&Path>) -> Result<Self, String> {
        let home = Arc::new(Home::parse("home", home.as_bytes()).unwrap());
        let trace = tempfile::NamedTempFile::new().unwrap();
        let boards =
            SimulatedHome::start(home.clone(), VirtualDevices::traced(trace.path())?, 1, 2000).await?;
        boards.play(&Scenario::parse("network", b"{ latency_ms: 20 }", &home).unwrap());
        let engine =
            Engine::new(boards.hub().clone(), &home, Settings { data_dir: data_dir.map(Path::to_owned) })?;
        Ok(Self { engine, boards, trace })
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.engine.call(Caller::local("test"), tool, arguments).await
    }

    /// What the devices really did, as "device action".
    pub fn ran(&self) -> Vec<String> {
        let trace = std::fs::read_to_string(self.trace.path()).unwrap();
        let lines = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines
            .map(|line| {
                format!("{} {}", line["device_id"].as_str().unwrap(), line["action"].as_str().unwrap())
            })
            .collect()
    }

    pub fn connect(&self, caller: Arc<Caller>) -> Client {
        let (push, pushed) = mpsc::unbounded_channel();
        Client {
            connection: self
                .engine
                .connect(caller, move |text| drop(push.send(serde_json::from_str(&text).unwrap()))),
            pushed,
        }
    }

    pub async fn client(&self, caller: Arc<Caller>, version: &str, capabilities: Value) -> Client {
        let client = self.connect(caller);
        let params = json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } });
        assert_eq!(client.request("initialize", params).await["result"]["protocolVersion"], version);
        client
    }
}

pub struct Client {
    pub connection: Connection,
    pub pushed: mpsc::UnboundedReceiver<Value>,
}

impl Client {
    /// Sends at once; the future is the reply's text.
    pub fn send<B: AsRef<[u8]>>(&self, bytes: B) -> impl Future<Output = Option<String>> + use<B> {
        let (reply, replied) = oneshot::channel();
        self.connection.receive(bytes.as_ref(), move |text| drop(reply.send(text)));
        async { replied.await.unwrap() }
    }

    pub fn request(&self, method: &str, params: Value) -> impl Future<Output = Value> + use<> {
        let reply = self
            .send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }).to_string());
        async { serde_json::from_str(&reply.await.unwrap()).unwrap() }
    }

    pub fn drain(&mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.pushed.try_recv().ok()).collect()
    }
}

/// The `_meta` that a request of the 2026-07-28 revision carries.
pub fn stateless(capabilities: Value) -> Value {
    json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": capabilities })
}
