//! The platform's part in each fault. Stopping and starting apps is the runner's.

use std::time::Duration;

use harmony_link::Event;

use super::{Network, Place, new_id};
use crate::{Fault, Store};

impl Network {
    pub fn inject(&mut self, now: Duration, place: Place, fault: Fault) {
        let board = &mut self.boards[place];
        match fault {
            Fault::Cut => {
                board.is_deaf = true;
                board.is_mute = true;
            }
            Fault::Mute => board.is_mute = true,
            Fault::Deaf => board.is_deaf = true,
            Fault::Leave | Fault::Heal => {
                let had_left = std::mem::replace(&mut board.has_left, fault == Fault::Leave);
                if fault == Fault::Heal {
                    board.is_deaf = false;
                    board.is_mute = false;
                }
                if had_left != board.has_left {
                    self.outdate_metadata(place);
                    self.announce_change();
                }
                self.release_stalled(now);
            }
            Fault::Reboot | Fault::Down(_) => self.stop_app(place),
            Fault::Reinstall => {
                self.wipe(place);
                self.inject(now, place, Fault::Rotate);
            }
            Fault::Replay => self.forget_watermarks(place),
            Fault::Rotate => {
                board.network_id = new_id(&mut self.rng);
                self.outdate_metadata(place);
                self.announce_change();
            }
            Fault::RestartService(lasts) => {
                board.service_back_at = now + lasts;
                self.notify(place, Event::ServiceDied);
            }
            Fault::FillQueue(lasts) => board.queue_full_until = now + lasts,
            Fault::Corrupt => {
                let rows = board.store.damage(|value| match self.rng.u8(..3) {
                    0 => r#"{"v":999}"#.into(),
                    1 => value.chars().take(self.rng.usize(..=value.len() / 2)).collect::<String>().into(),
                    _ => value.replacen(r#"{"v":1,"#, r#"{"v":2,"#, 1).into(),
                });
                self.notify(place, Event::Arrived(rows));
            }
            Fault::Skew { .. } | Fault::Suspend(_) | Fault::Slow(_) | Fault::Jam => {}
        }
    }

    /// A reinstall that keeps the network id, which belongs to the board rather than the app.
    pub fn wipe(&mut self, place: Place) {
        self.stop_app(place);
        let board = &mut self.boards[place];
        board.store = Store::default();
        board.unfinished = 0;
        board.install += 1;
        board.device_id = new_id(&mut self.rng);
        self.forget_watermarks(place);
        self.outdate_metadata(place);
    }

    fn forget_watermarks(&mut self, place: Place) {
        for peer in &mut self.boards {
            peer.store.forget_watermarks(place);
        }
    }

    fn stop_app(&mut self, place: Place) {
        self.boards[place].is_subscribed = false;
        self.events.retain(|(to, _)| *to != place);
    }

    fn announce_change(&mut self) {
        for place in 0..self.boards.len() {
            self.notify(place, Event::NeighboursChanged);
        }
    }
}
