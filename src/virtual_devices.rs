//! The export that lets virtual devices outlive a bridge.

use std::{path::Path, time::Duration};

use harmony_link::drivers;
use napi_derive_ohos::napi;
use napi_ohos::{Error, Result};

/// Simulated hardware. Its devices keep their state for as long as this object lives.
#[napi]
pub struct VirtualDevices {
    pub(crate) devices: drivers::VirtualDevices,
}

#[napi]
impl VirtualDevices {
    /// With a file, each command that a device carries out is appended to it.
    #[napi(constructor, catch_unwind)]
    pub fn new(trace_file: Option<String>) -> Result<Self> {
        let devices = match trace_file {
            Some(file) => drivers::VirtualDevices::traced(Path::new(&file))
                .map_err(|error| Error::from_reason(error.to_string()))?,
            None => drivers::VirtualDevices::default(),
        };
        Ok(Self { devices })
    }

    /// Makes this moment `at_ms` 0 in the trace.
    #[napi(catch_unwind)]
    pub fn start_clock(&self) {
        self.devices.start_clock();
    }

    /// Makes one board's devices take `delayMs` over each command, or fail it.
    #[napi(catch_unwind)]
    pub fn set_fault(&self, board_id: String, delay_ms: u32, failing: bool) {
        self.devices.set_fault(&board_id, Duration::from_millis(delay_ms.into()), failing);
    }
}
