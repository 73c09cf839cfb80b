//! Reading the machine's two clocks.

use std::{sync::Arc, time::UNIX_EPOCH};

use harmony_link::{Link, system_uptime};
use harmony_routines::{Clock, Millis, Now};

use crate::{random_hex, wall_time};

#[derive(Clone)]
pub(crate) struct Clocks {
    link: Link,
    /// The machine's uptime when the link's clock began.
    link_began: Millis,
    boot: Arc<str>,
}

impl Clocks {
    pub fn new(link: Link) -> Self {
        // Where a sandbox hides it, each run of the hub counts as a boot of its own.
        let boot =
            std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| random_hex(16));
        Self { link_began: system_uptime() as Millis - link.now() as Millis, link, boot: boot.trim().into() }
    }

    pub fn now(&self) -> Now {
        let wall = wall_time().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as Millis;
        Now { uptime: self.uptime_at(self.link.now()), wall }
    }

    pub fn uptime_at(&self, on_link: harmony_link::Millis) -> Millis {
        self.link_began + on_link as Millis
    }

    pub fn clock(&self, remembered: Option<Millis>) -> Clock {
        Clock::new(self.boot.to_string(), self.now(), remembered)
    }
}
