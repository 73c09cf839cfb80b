//! What goes wrong with the hub, its machine, its disk and its clock.

use harmony_routines::Millis;

use super::{Happening, World};
use crate::year::{Count, DAY, HOUR, MINUTE, SECOND, plan::span};

/// Of writes and firings, one in this many has a fault aimed at it. Faults at random times would hardly ever hit one.
const AIM_AT_ONE_IN: u32 = 250;

impl World {
    /// Before, during or just after something that takes this long.
    pub(super) fn aim_fault(&mut self, takes: Millis) {
        if self.rng.u32(..AIM_AT_ONE_IN) == 0 {
            let wait = self.rng.i64(0..=takes * 3 / 2);
            self.after(wait, Happening::Fault);
        }
    }

    pub(super) fn fault(&mut self) {
        match self.rng.u8(..20) {
            0..6 => self.kill(false, false),
            6..8 => self.kill(true, false),
            8..12 => self.kill(true, true),
            12..14 => self.suspend(),
            14..16 => self.disk_slow_until = self.now + span(&mut self.rng, MINUTE, 6 * HOUR),
            16 => self.disk_full_until = self.now + span(&mut self.rng, SECOND, HOUR),
            _ => {
                let error = self.wrong_clock();
                self.set_clock(error);
            }
        }
    }

    fn outage(&mut self) -> Millis {
        let longest = if self.rng.u8(..50) == 0 { 10 * DAY } else { 2 * HOUR };
        span(&mut self.rng, 200, longest)
    }

    fn kill(&mut self, reboots: bool, cuts_power: bool) {
        if self.hub.take().is_none() {
            return;
        }
        self.checker.totals.add(Count::Kills);
        self.happenings.retain(|_, happening| !happening.is_of_hub());
        let written = self.disk.written();
        if cuts_power {
            self.checker.totals.add(Count::PowerCuts);
            self.disk.cut_power(&mut self.rng);
        }
        self.checker.killed(written, self.disk.written());
        if reboots {
            self.reboot();
        }
        let outage = self.outage();
        self.after(outage, Happening::Start);
    }

    fn reboot(&mut self) {
        self.checker.totals.add(Count::Reboots);
        self.boot += 1;
        self.booted_at = self.now;
        let error = match self.rng.u8(..6) {
            0 => -self.now,
            1 => -span(&mut self.rng, 10 * SECOND, 30 * DAY),
            _ => return,
        };
        self.clock_error = error;
        self.correct_later();
        // People save timers on a board that has no time yet, too.
        let wait = span(&mut self.rng, SECOND, HOUR);
        self.after(wait, Happening::Save);
    }

    fn suspend(&mut self) {
        self.checker.totals.add(Count::Suspensions);
        self.look();
        self.now += self.outage();
    }

    fn wrong_clock(&mut self) -> Millis {
        let size = span(&mut self.rng, 2 * SECOND, 8 * 365 * DAY);
        if self.rng.bool() { size } else { -size }
    }

    fn correct_later(&mut self) {
        let wait = span(&mut self.rng, 5 * SECOND, 3 * DAY);
        self.after(wait, Happening::ClockCorrected);
    }

    /// The runner looked at most a second ago, and does so again within a second.
    pub(super) fn set_clock(&mut self, error: Millis) {
        if (error - self.clock_error).abs() < SECOND {
            return;
        }
        self.checker.totals.add(Count::Jumps);
        self.look();
        self.clock_error = error;
        let wait = self.rng.i64(0..=SECOND);
        self.after(wait, Happening::Look);
        if error != 0 {
            self.correct_later();
        }
    }
}
