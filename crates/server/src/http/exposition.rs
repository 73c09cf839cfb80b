//! Prometheus's text format.

use std::fmt::{Display, Write};

pub(super) const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
const PREFIX: &str = "harmony_mcp_";

#[derive(Default)]
pub(super) struct Exposition {
    pub text: String,
}

/// The samples of one metric, which must stand together.
pub(super) struct Family<'a> {
    text: &'a mut String,
    name: &'static str,
}

impl Exposition {
    pub fn family(&mut self, name: &'static str, kind: &str, help: &str) -> Family<'_> {
        let _ = writeln!(self.text, "# HELP {PREFIX}{name} {help}\n# TYPE {PREFIX}{name} {kind}");
        Family { text: &mut self.text, name }
    }

    pub fn gauge(&mut self, name: &'static str, help: &str, value: impl Display) {
        self.family(name, "gauge", help).plain("", value);
    }
}

impl Family<'_> {
    pub fn plain(&mut self, suffix: &str, value: impl Display) {
        let _ = writeln!(self.text, "{PREFIX}{}{suffix} {value}", self.name);
    }

    pub fn labelled(&mut self, suffix: &str, label: &str, text: &str, value: impl Display) {
        let text = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let _ = writeln!(self.text, "{PREFIX}{}{suffix}{{{label}=\"{text}\"}} {value}", self.name);
    }
}
