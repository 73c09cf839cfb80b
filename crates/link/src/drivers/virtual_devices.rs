//! Virtual devices: hardware that exists only in memory.

use std::{collections::HashMap, fs::File, io::Write, path::Path, sync::Arc, time::Duration};

use harmony_home::{Device, State, number};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use super::{Driver, Task};
use crate::{HostError, Interrupters, Job, JobEnd, Link, clock::monotonic_micros};

/// Like real hardware, the devices keep their state while the boards that host them restart.
#[derive(Clone)]
pub struct VirtualDevices(Arc<Mutex<Hardware>>);

struct Hardware {
    /// Each device's state, and its level before it was last turned off.
    devices: HashMap<String, (State, Option<f64>)>,
    faults: HashMap<String, Fault>,
    trace: Option<File>,
    /// Lets the traces of several processes be put in order.
    traces_uptime: bool,
    started: Instant,
}

#[derive(Clone, Copy, Default)]
struct Fault {
    delay: Duration,
    is_failing: bool,
}

impl Default for VirtualDevices {
    fn default() -> Self {
        let hardware = Hardware {
            devices: HashMap::new(),
            faults: HashMap::new(),
            trace: None,
            traces_uptime: std::env::var_os("HARMONY_MCP_TRACE_UPTIME").is_some(),
            started: Instant::now(),
        };
        Self(Arc::new(Mutex::new(hardware)))
    }
}

impl VirtualDevices {
    /// Devices that append a line to `trace` each time they carry out a command.
    pub fn traced(trace: &Path) -> Result<Self, String> {
        let file = File::options().create(true).append(true).open(trace);
        let devices = Self::default();
        devices.0.lock().trace =
            Some(file.map_err(|error| format!("{}: cannot write the trace: {error}", trace.display()))?);
        Ok(devices)
    }

    /// Makes this moment `at_ms` 0 in the trace.
    pub fn start_clock(&self) {
        self.0.lock().started = Instant::now();
    }

    /// Makes one board's devices take `delay` over each command, or fail it.
    pub fn set_fault(&self, board_id: &str, delay: Duration, is_failing: bool) {
        self.0.lock().faults.insert(board_id.to_owned(), Fault { delay, is_failing });
    }

    /// Makes the next [`Self::attach`] of this device its first.
    pub fn reset(&self, device_id: &str) {
        self.0.lock().devices.remove(device_id);
    }

    /// Hosts a device on `link`. It starts as `initial` only the first time.
    pub fn attach(
        &self,
        link: &Link,
        board_id: &str,
        device: &Arc<Device>,
        initial: &State,
    ) -> Result<(), HostError> {
        let state = self
            .0
            .lock()
            .devices
            .entry(device.id.clone())
            .or_insert_with(|| (initial.clone(), None))
            .0
            .clone();
        link.host(
            device.clone(),
            Some(state),
            Arc::new(OnBoard { devices: self.clone(), board_id: board_id.to_owned() }),
        )
    }
}

struct OnBoard {
    devices: VirtualDevices,
    board_id: String,
}

impl Driver for OnBoard {
    fn run(&self, task: Task) {
        let mut hardware = self.devices.0.lock();
        let fault = hardware.faults.get(&self.board_id).copied().unwrap_or_default();
        if !task.is_in_time() {
            return task.end(JobEnd::Late);
        }
        let end = if fault.is_failing {
            JobEnd::Failed("it is jammed".to_owned())
        } else {
            hardware.act(&self.board_id, &task)
        };
        if fault.delay.is_zero() {
            return task.end(end);
        }
        if !fault.is_failing && task.job.command.action != "stop" {
            task.yield_to(Interrupters::Stop);
        }
        tokio::spawn(async move {
            tokio::time::sleep(fault.delay).await;
            task.end(end);
        });
    }
}

impl Hardware {
    fn act(&mut self, board_id: &str, task: &Task) -> JobEnd {
        let Job { device, command, .. } = &task.job;
        if let Some(trace) = self.trace.as_mut().filter(|_| !command.is_query()) {
            let at_ms = self.started.elapsed().as_millis() as u64;
            let mut line = json!({
                "at_ms": at_ms, "board": board_id, "device_id": device.id, "action": command.action, "value": command.value.map(number),
            });
            if self.traces_uptime {
                line["uptime_us"] = monotonic_micros().into();
            }
            if let Some(mode) = &command.mode {
                line["mode"] = mode.as_str().into();
            }
            if !command.settings.is_empty() {
                line["settings"] = command.settings.clone().into();
            }
            if let Err(error) = trace.write_all(format!("{line}\n").as_bytes()) {
                return JobEnd::Failed(format!("the trace cannot be written: {error}"));
            }
        }
        let (state, last_level) = self.devices.entry(device.id.clone()).or_default();
        *last_level = device.level_of(state).or(*last_level);
        device.apply(state, command, *last_level);
        JobEnd::Done(state.clone())
    }
}
