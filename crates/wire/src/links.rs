//! What each host's link does to a packet. A packet crosses its sender's link, and then its receiver's.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

/// Counts from 1.
pub type Host = usize;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Link {
    delay_ms: f64,
    /// The most that is added to the delay. Each packet draws its own, so they overtake each other.
    jitter_ms: f64,
    /// The share that is lost of what the host sends.
    loss_out: f64,
    loss_in: f64,
}

#[derive(Deserialize)]
pub struct Change {
    host: Host,
    link: Link,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    carried: u64,
    dropped: u64,
}

pub struct Links {
    pub counts: Counts,
    by_host: BTreeMap<Host, Link>,
    random: fastrand::Rng,
}

impl Links {
    pub fn new(hosts: Host, seed: u64) -> Self {
        let by_host = (1..=hosts).map(|host| (host, Link::default())).collect();
        Self { counts: Counts::default(), by_host, random: fastrand::Rng::with_seed(seed) }
    }

    pub fn apply(&mut self, Change { host, link }: Change) -> Result<(), String> {
        *self.by_host.get_mut(&host).ok_or_else(|| format!("there is no host {host}"))? = link;
        Ok(())
    }

    /// None for a packet that is lost.
    pub fn delay_between(&mut self, sender: Host, receiver: Host) -> Option<Duration> {
        let outward = *self.by_host.get(&sender)?;
        let inward = *self.by_host.get(&receiver)?;
        if self.random.f64() < outward.loss_out || self.random.f64() < inward.loss_in {
            self.counts.dropped += 1;
            return None;
        }
        self.counts.carried += 1;
        Some(self.draw_delay(outward) + self.draw_delay(inward))
    }

    fn draw_delay(&mut self, link: Link) -> Duration {
        Duration::from_secs_f64((link.delay_ms + link.jitter_ms * self.random.f64()) / 1000.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_delays_its_own_host_and_can_be_cut_one_way() {
        let mut links = Links::new(3, 0);
        let link = Link { delay_ms: 250.0, loss_out: 1.0, ..Link::default() };
        links.apply(Change { host: 2, link }).unwrap();
        assert_eq!(links.delay_between(1, 2), Some(Duration::from_millis(250)));
        assert_eq!(links.delay_between(2, 1), None);
        assert_eq!(links.delay_between(1, 3), Some(Duration::ZERO));
        assert_eq!(links.delay_between(1, 4), None);
    }
}
