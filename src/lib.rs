//! `libharmony_mcp.so`. These exports are plumbing for `ets/`, not an API: each converts its
//! arguments, makes one call and converts back.

// N-API symbols exist only inside a JavaScript VM, so this edge is tested from tests/.
#![cfg(not(test))]
// napi-derive's generated glue is unsafe, and this crate is the one place where that belongs.
#![allow(unsafe_code)]

mod app;
mod files;
mod native_bridge;
#[cfg(not(target_env = "ohos"))]
mod node_shim;
mod seam;
mod values;
mod virtual_devices;
