//! What zigbee2mqtt's converters do for some models, and its list of devices does not say.
//!
//! `tests/zigbee/quirks.mjs` writes the table, by running those converters.

/// Lines of a quirk, a model and a property, with tabs between.
const TABLE: &str = include_str!("quirks.tsv");

fn properties_with(quirk: &str, model: &str) -> Vec<&'static str> {
    let start = format!("{quirk}\t{model}\t");
    TABLE.lines().filter_map(|line| line.strip_prefix(&start)).collect()
}

/// The properties that the model does not keep in the standard attribute, even if it has that.
pub(super) fn kept_elsewhere(model: &str) -> Vec<&'static str> {
    properties_with("elsewhere", model)
}

/// The properties that have no optimistic state, so that what is shown of them came from the device.
pub(super) fn never_hoped_for(model: &str) -> Vec<&'static str> {
    properties_with("unhoped", model)
}
