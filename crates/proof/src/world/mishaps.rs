//! What can be done to a board. The network does its own part of each fault.

use std::time::Duration;

use harmony_sim::{Fault, Place};

use super::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    Fault(Fault),
    /// A reinstall that keeps the board's network id.
    Wipe,
    /// A reboot that waits for the worst moment.
    Crash(Moment),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    BetweenPutAndSync,
    BetweenActingAndConfirming,
    /// With some of one poll's outputs carried out and the rest lost.
    AmidOutputs,
    /// With a key or its answer on the way to the disk.
    BeforeAWriteLands,
}

impl From<Fault> for Mishap {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl World {
    pub fn inject(&mut self, place: Place, mishap: impl Into<Mishap>) {
        match mishap.into() {
            Mishap::Fault(fault) => {
                self.tell(place, || format!("!! {fault:?}"));
                self.network.inject(self.now, place, fault);
                self.affect_app(place, fault);
            }
            Mishap::Wipe => {
                self.tell(place, || "!! Wipe".to_owned());
                self.network.wipe(place);
                self.affect_app(place, Fault::Reinstall);
            }
            Mishap::Crash(moment) => self.boards[place].crashes_at = Some(moment),
        }
    }

    fn affect_app(&mut self, place: Place, fault: Fault) {
        let board = &mut self.boards[place];
        match fault {
            Fault::Reboot | Fault::Reinstall => {
                if fault == Fault::Reinstall {
                    board.installs += 1;
                    board.disk = Default::default();
                    board.first_calls.clear();
                }
                self.restart(place, Duration::ZERO);
            }
            Fault::Down(lasts) => self.restart(place, lasts),
            Fault::Suspend(lasts) => {
                if let Some(app) = &mut board.app {
                    app.suspended_until = app.suspended_until.max(self.now + lasts);
                    self.checker.excuse(app.run, app.suspended_until);
                }
            }
            Fault::Skew { ms } => board.wall_clock_error += ms,
            Fault::Slow(each) => board.slowness = each,
            Fault::Jam => board.is_jammed = true,
            Fault::Heal => {
                board.slowness = Duration::ZERO;
                board.is_jammed = false;
                board.crashes_at = None;
            }
            _ => {}
        }
    }

    /// Ends the wait of every crash whose moment has not come.
    pub fn call_off_crashes(&mut self) {
        for board in &mut self.boards {
            board.crashes_at = None;
        }
    }

    /// Reboots the board if it has been waiting for this moment.
    pub(super) fn crashes(&mut self, place: Place, moment: Moment) -> bool {
        let is_now = self.boards[place].crashes_at == Some(moment)
            && (moment != Moment::AmidOutputs || self.rng.bool());
        if is_now {
            self.boards[place].crashes_at = None;
            self.tell(place, || format!("!! Crash {moment:?}"));
            self.restart(place, Duration::ZERO);
        }
        is_now
    }
}
