//! The exports that check a file, which need no running bridge.

use std::{
    panic::{UnwindSafe, catch_unwind},
    thread,
};

use napi_derive_ohos::napi;
use napi_ohos::{Env, Error, Result, bindgen_prelude::Object};

use crate::values::Bytes;

#[napi(catch_unwind, ts_return_type = "Promise<string>")]
pub fn list_boards(env: &Env, home: Option<Bytes>, home_name: Option<String>) -> Result<Object<'_>> {
    let home = home.map(Vec::from);
    in_background(env, move || harmony_bridge::board_ids(home.as_deref(), home_name.as_deref()))
}

#[napi(catch_unwind, ts_return_type = "Promise<string>")]
pub fn read_assistant_options(env: &Env, file: Bytes, name: String) -> Result<Object<'_>> {
    let file = Vec::from(file);
    in_background(env, move || harmony_bridge::read_assistant_options(&file, &name))
}

/// Gives a promise of what `read` gives on a thread of its own. napi-ohos's `AsyncTask` would pass no
/// resource name, on which Ark before OpenHarmony 5.0.3 writes out of bounds.
fn in_background(
    env: &Env,
    read: impl FnOnce() -> std::result::Result<String, harmony_bridge::Error> + Send + UnwindSafe + 'static,
) -> Result<Object<'_>> {
    let (deferred, promise) = env.create_deferred()?;
    thread::Builder::new().name("harmony-read".into()).spawn(move || {
        let result = catch_unwind(read).unwrap_or_else(|panic| Err(harmony_bridge::Error::panicked(&*panic)));
        deferred.resolve(move |_| result.map_err(|error| Error::from_reason(error.message)));
    })?;
    Ok(promise)
}
