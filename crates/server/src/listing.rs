//! Going through a large home without holding the link up, or all of it in memory at once.

use std::sync::Arc;

use harmony_home::Device;
use harmony_link::{Hub, Millis};
use serde::{Serialize, Serializer};

use crate::{Engine, Invocation};

/// How many devices are looked at each time that the link's lock is taken.
const AT_A_TIME: usize = 32;

/// In order of id.
pub(crate) fn visible_devices(call: &Invocation) -> Vec<Arc<Device>> {
    let catalog = call.engine.catalog();
    let visible = call.caller.scope.filter(&catalog);
    catalog.devices().iter().filter(|device| visible(device)).cloned().collect()
}

pub(crate) fn each_device<'a, T: 'a>(
    engine: &'a Engine,
    devices: &'a [impl AsRef<Device>],
    show: impl Fn(&Hub, Millis, &Device) -> T + 'a,
) -> impl Iterator<Item = T> + 'a {
    devices.chunks(AT_A_TIME).flat_map(move |some| {
        engine.hub(|hub, now| some.iter().map(|device| show(hub, now, device.as_ref())).collect::<Vec<T>>())
    })
}

pub(crate) fn json_array(items: impl Iterator<Item = impl Serialize>) -> String {
    let mut text = Vec::new();
    serde_json::Serializer::new(&mut text).collect_seq(items).expect("the items are plain data");
    String::from_utf8(text).expect("JSON is UTF-8")
}

pub(crate) fn json_object(fields: impl Iterator<Item = (impl Serialize, impl Serialize)>) -> String {
    let mut text = Vec::new();
    serde_json::Serializer::new(&mut text).collect_map(fields).expect("the keys are text");
    String::from_utf8(text).expect("JSON is UTF-8")
}
