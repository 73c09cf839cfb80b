//! A running bridge. Every method hands its work to another thread and returns.

use harmony_bridge::{Bridge, HandlerEnd, Setup};
use harmony_link::{Event, Neighbour};
use napi_derive_ohos::napi;
use napi_ohos::Result;

use crate::{
    app::{ArkTs, Callback},
    seam::{Message, Request},
    values::{Bytes, PlatformCall, into_rows},
    virtual_devices::VirtualDevices,
};

#[napi]
pub struct NativeBridge {
    bridge: Bridge,
}

#[napi]
impl NativeBridge {
    /// Neither callback may throw. Both are held until `acknowledgeStop`.
    #[napi(constructor, catch_unwind)]
    pub fn new(
        options: String,
        home: Option<Bytes>,
        virtual_devices: Option<&VirtualDevices>,
        #[napi(ts_arg_type = "(error: Error | null, call: PlatformCall) => void")] on_call: Callback<
            PlatformCall,
        >,
        #[napi(ts_arg_type = "(error: Error | null, message: Message) => void")] on_message: Callback<
            Message,
        >,
    ) -> Result<Self> {
        let virtual_devices = virtual_devices.map(|shared| shared.devices.clone()).unwrap_or_default();
        let setup = Setup { options, home: home.map(Vec::from), virtual_devices };
        Ok(Self { bridge: Bridge::start(setup, ArkTs { on_call, on_message })? })
    }

    #[napi(catch_unwind)]
    pub fn request(&self, id: u32, request: Request) {
        self.bridge.request(id, request.into());
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.bridge.close();
    }

    /// Says that `stopped` has arrived.
    #[napi(catch_unwind)]
    pub fn acknowledge_stop(&self) {
        self.bridge.acknowledge_stop();
    }

    #[napi(catch_unwind)]
    pub fn may_begin(&self, run: u32) -> bool {
        self.bridge.may_begin(run)
    }

    /// The run that this one interrupts, if any.
    #[napi(catch_unwind)]
    pub fn take_over(&self, run: u32) -> Option<u32> {
        self.bridge.take_over(run)
    }

    #[napi(catch_unwind)]
    pub fn handler_returned(&self, run: u32, result_json: String) {
        self.bridge.end_handler(run, HandlerEnd::Returned(result_json));
    }

    #[napi(catch_unwind)]
    pub fn handler_threw(&self, run: u32, message: String) {
        self.bridge.end_handler(run, HandlerEnd::Threw(message));
    }

    /// `rows` holds each key followed by its value.
    #[napi(catch_unwind)]
    pub fn call_succeeded(&self, call: u32, rows: Vec<String>) {
        self.bridge.deliver(Event::Reply { call, result: Ok(into_rows(rows)) });
    }

    #[napi(catch_unwind)]
    pub fn call_failed(&self, call: u32, cause: String) {
        self.bridge.deliver(Event::Reply { call, result: Err(cause) });
    }

    #[napi(catch_unwind)]
    pub fn rows_arrived(&self, rows: Vec<String>) {
        self.bridge.deliver(Event::Arrived(into_rows(rows)));
    }

    #[napi(catch_unwind)]
    pub fn push_ended(&self, failed: bool) {
        self.bridge.deliver(Event::PushEnded { failed });
    }

    #[napi(catch_unwind)]
    pub fn neighbours_changed(&self) {
        self.bridge.deliver(Event::NeighboursChanged);
    }

    #[napi(catch_unwind)]
    pub fn neighbours_listed(
        &self,
        own_device_id: String,
        own_network_id: String,
        network_ids: Vec<String>,
        names: Vec<String>,
    ) {
        let neighbours = network_ids
            .into_iter()
            .zip(names)
            .map(|(network_id, name)| Neighbour { network_id, name: Some(name) })
            .collect();
        self.bridge.deliver(Event::Neighbours { own_device_id, own_network_id, neighbours });
    }

    #[napi(catch_unwind)]
    pub fn service_died(&self) {
        self.bridge.deliver(Event::ServiceDied);
    }
}
